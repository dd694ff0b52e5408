local side = require "tests.bench.side"
local x, y = side.read "x", side.read "y"

side.report(function()
  local f = space.spline { knots = "all" }
  return minimize { loss.squared(f(x) - y) + auto() * reg.smoothness(f) }[f]
end, function(g) return g(side.read "at_x") end)
