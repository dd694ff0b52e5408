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

-- Words in documents, as triplets: a word's frequency falls with its rank by Zipf's and Mandelbrot's law, each of some
-- topics has words of its own, and lengths are lognormal. An entry is a logarithm of the count times the word's rarity,
-- and each row has norm 1.
local function documents(rng, n, p, words)
  local TOPICS, OFFSET = 50, 10
  local lengths = words * exp(0.6 * rng:normal(n) - 0.18)
  local i, j, counts = {}, {}, {}
  for row = 1, n do
    local size, topic, seen = math.ceil(lengths[row]), rng:integers(1, TOPICS)[1], {}
    local ranks = floor(OFFSET * (1 + p / OFFSET) ^ rng:uniform(size) - OFFSET)
    for k, rank in ipairs(ranks) do
      local word = math.floor(k % 3 == 0 and (rank + 97 * topic) % p or rank) + 1
      if not seen[word] then
        seen[word] = #i + 1
        i[#i + 1], j[#i + 1], counts[#i + 1] = row, word, 0
      end
      counts[seen[word]] = counts[seen[word]] + 1
    end
  end
  i, j = data.vector(i), data.vector(j)
  local rarity = log(n / (1 + data.sparse(i, j, data.ones(#i), n, p):t() * data.ones(n)))
  local values = (1 + log(data.vector(counts))) * rarity:take(j)
  return i, j, values / sqrt(data.sparse(i, j, values ^ 2, n, p) * data.ones(p)):take(i)
end

-- The inputs that make up a design, and the coefficients that make its responses.
local function design(row, rng, n)
  local p, count = row.shape(n)
  if not row.words then
    return { X = samples.correlated(rng, n, p, row.correlation) }, samples.sparse(rng, p, count)
  end
  local i, j, values = documents(rng, n, p, row.words)
  local z = data.stack { row.signal * samples.sparse(rng, p // 10, count), data.zeros(p - p // 10) }
  return { i = i, j = j, values = values, size = data.vector { n, p } }, z
end

local function matrix(inputs)
  return inputs.X or data.sparse(inputs.i, inputs.j, inputs.values, inputs.size[1], inputs.size[2])
end

-- Completes a row. shape(n) gives the columns and how many of them count; lambda falls by the factor `depth`. With
-- `words`, the design is that of documents of about that length, and the coefficients have the size `signal`.
function path.row(family, row)
  function row.make(rng, n)
    local inputs, z = design(row, rng, n)
    local X, p = matrix(inputs), #z
    local y, truth = family.draw(rng, X * z), {}
    local largest = 2 * abs(X:t() * (y - family.null)):max()
    for k = 1, #CHECKED do
      table.move(z:totable(), 1, p, (k - 1) * p + 1, truth)
    end
    inputs.y = y
    inputs.lambda = data.geomspace(largest, largest / row.depth, 100)
    inputs.checked = data.vector(CHECKED)
    return inputs, data.vector(truth)
  end
  function row.objective(inputs, answers)
    local sum, X = 0, matrix(inputs)
    local p = X.cols
    for k, place in ipairs(CHECKED) do
      local z = answers:slice((k - 1) * p + 1, k * p)
      sum = sum + family.loss(X * z, inputs.y) + inputs.lambda[place] * reg.l1(z)
    end
    return sum
  end
  row.gap = 1e-12
  return row
end

function path.documents()
  return matrix { i = side.read "i", j = side.read "j", values = side.read "values", size = side.read "size" }
end

function path.ours(family, X)
  X = X or side.read "X"
  local y, values = side.read "y", side.read "lambda"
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
