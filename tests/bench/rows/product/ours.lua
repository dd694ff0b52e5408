local side = require "tests.bench.side"
local x, y, z = side.read "x", side.read "y", side.read "z"

local function job()
  local f = space.product { space.spline { knots = 16 }, space.spline { knots = 16 } }
  local penalty = auto() * reg.smoothness(f, { along = 1 }) + auto() * reg.smoothness(f, { along = 2 })
  return minimize { loss.squared(f(x, y) - z) + penalty }[f]
end

side.report(job, function(g) return g(side.read "at_x", side.read "at_y") end)
