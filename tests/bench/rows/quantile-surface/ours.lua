local side = require "tests.bench.side"
local x, y, z = side.read "x", side.read "y", side.read "z"

side.report(function()
  local f = space.rbf(kernel.thin_plate())
  return minimize { loss.quantile(f(x, y), z, 0.5) + auto() * reg.smoothness(f) }[f]
end, function(g) return g(side.read "at_x", side.read "at_y") end)
