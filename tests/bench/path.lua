-- What the rows of a lasso path share: their data, their objective and our side.
local samples = require "tests.bench.samples"
local side = require "tests.bench.side"

local path = {}

-- The answers are the coefficients at these places on the path, one after another.
local CHECKED = { 25, 50, 75, 100 }

-- Each has the loss, responses drawn at eta, and their mean where eta is 0.
path.squared = {
  loss = function(eta, y) return loss.squared(eta - y) end,
  draw = function(rng, eta) return eta + 3 * rng:normal(#eta) end,
  null = 0,
}
path.logistic = {
  loss = loss.logistic,
  draw = function(rng, eta) return (logistic(eta) - rng:uniform(#eta)):above(0) end,
  null = 0.5,
}

-- Completes a row. shape(n) gives the columns and how many of them count; lambda falls by the factor `depth`.
function path.row(family, row)
  function row.make(rng, n)
    local p, count = row.shape(n)
    local X, z = samples.correlated(rng, n, p, row.correlation), samples.sparse(rng, p, count)
    local y, truth = family.draw(rng, X * z), {}
    local largest = 2 * abs(X:t() * (y - family.null)):max()
    for k = 1, #CHECKED do
      table.move(z:totable(), 1, p, (k - 1) * p + 1, truth)
    end
    local lambda = data.geomspace(largest, largest / row.depth, 100)
    return { X = X, y = y, lambda = lambda, checked = data.vector(CHECKED) }, data.vector(truth)
  end
  function row.objective(inputs, answers)
    local sum, p = 0, inputs.X.cols
    for k, place in ipairs(CHECKED) do
      local z = answers:slice((k - 1) * p + 1, k * p)
      sum = sum + family.loss(inputs.X * z, inputs.y) + inputs.lambda[place] * reg.l1(z)
    end
    return sum
  end
  row.gap = 1e-12
  return row
end

function path.ours(family)
  local X, y, values = side.read "X", side.read "y", side.read "lambda"
  local z, lambda = variable(X.cols), auto()
  side.report(
    function() return sweep { family.loss(X * z, y) + lambda * reg.l1(z), over = lambda, values = values } end,
    function(solutions)
      local answers = {}
      for _, place in ipairs(CHECKED) do
        table.move(solutions[place][z]:totable(), 1, X.cols, #answers + 1, answers)
      end
      return answers
    end
  )
end

return path
