local side = require "tests.bench.side"
local X, y = side.read "X", side.read "y"

side.report(function()
  local f = space.linear()
  return minimize { loss.absolute(f(X) - y) }[f]
end, function(g) return g.coefficients end)
