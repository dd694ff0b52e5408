local side = require "tests.bench.side"
local X, y, delta = side.read "X", side.read "y", side.read "delta"[1]

side.report(function()
  local f = space.linear()
  return minimize { loss.huber(f(X) - y, delta) }[f]
end, function(g) return g.coefficients end)
