-- What the rows of least squares under bounds share: their data, their objective and our side.
local samples = require "tests.bench.samples"
local side = require "tests.bench.side"

local orthant = {}

-- Completes a row. Half of the true coefficients are zero, and the others sum to 1.
function orthant.row(row)
  row.sizes = { 4000 }
  function row.make(rng, n)
    local X, z = samples.correlated(rng, n, n // 4, 0.5), abs(samples.sparse(rng, n // 4, n // 8))
    return { X = X, y = X * z / z:sum() + 0.02 * rng:normal(n) }, z / z:sum()
  end
  function row.objective(inputs, z) return loss.squared(inputs.X * z - inputs.y) end
  return row
end

function orthant.ours(simplex)
  local X, y = side.read "X", side.read "y"
  local z = variable(X.cols)
  side.report(
    function() return minimize { loss.squared(X * z - y), z:at_least(0), simplex and z:sum():equals(1) or nil } end,
    function(s) return s[z] end
  )
end

return orthant
