-- What the rows on a million scattered sites share. They have no peer: long double sums check the equations.
local million = {}

local function truth(X)
  local bump = exp(-30 * ((X:col(1) - 0.3) ^ 2 + (X:col(2) - 0.6) ^ 2))
  return sin(6 * X:col(1)) * cos(4 * X:col(2) + (X.cols > 2 and 2 * X:col(3) or 0)) + bump
end

function million.row(job, d, noise, seconds, megabytes)
  return {
    job = job,
    sizes = { 300000, 1000000 },
    make = function(rng, n)
      local X, at = rng:uniform(n, d), 0.02 + 0.96 * rng:uniform(1000, d)
      return { X = X, y = truth(X) + noise * rng:normal(n), at = at }, truth(at)
    end,
    verify = { script = "tests/bench/million.py", packages = { "numpy" } },
    tolerance = 1e-6,
    seconds = function(n) return seconds * n / 1e6 end,
    megabytes = megabytes,
  }
end

-- Times `fit` or `interpolate`, and leaves the answer for million.py.
function million.run(solve)
  local side = require "tests.bench.side"
  local X, y = side.read "X", side.read "y"
  side.report(function() return { solve(X, y, { kernel = kernel.duchon(2) }) } end, function(result)
    local g, s = table.unpack(result)
    for name, values in pairs { c = g.coefficients, d = g.polynomial, lambda = { solve == fit and s.lambda or 0 } } do
      data.write(("%s/%s.npy"):format(arg[1], name), data.vector(values))
    end
    return g(side.read "at")
  end)
end

return million
