-- What the rows on one long signal share.
local samples = require "tests.bench.samples"

local signals = {}

-- The answers are this many of the entries, evenly spaced.
local SHOWN = 1000

-- `shape(t)` is the truth for t from 0 to 1, and `lambda(n)` the multiplier.
function signals.make(shape, lambda)
  return function(rng, n)
    local truth = shape(data.linspace(0, 1, n))
    local places = floor(data.linspace(1, n, SHOWN))
    local y = truth + 3 * samples.noise * rng:normal(n)
    return { y = y, lambda = data.vector { lambda and lambda(n) or 0 }, places = places }, truth:take(places)
  end
end

-- `state(u, y, lambda)` gives the problem.
function signals.ours(state)
  local side = require "tests.bench.side"
  local y, lambda = side.read "y", side.read "lambda"[1]
  side.report(function()
    local u = variable(#y)
    return minimize(state(u, y, lambda))[u]
  end, function(z) return z:take(side.read "places") end)
end

return signals
