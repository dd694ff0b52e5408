local side = require "tests.bench.side"
local x, group, y = side.read "x", side.read "group", side.read "y"

local function job()
  local f, g = space.spline { knots = 21 }, space.levels()
  return minimize { loss.squared(f(x) + g(group) - y) + auto() * reg.smoothness(f) + auto() * reg.ridge(g) }:predictor()
end

side.report(job, function(p) return p(side.read "at_x", side.read "at_group") end)
