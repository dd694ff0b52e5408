local side = require "tests.bench.side"
local x, y = side.read "x", side.read "y"

side.report(function()
  local f = space.spline()
  return minimize { loss.quantile(f(x), y, 0.9) + auto() * reg.smoothness(f) }[f]
end, function(g) return g(side.read "at_x") end)
