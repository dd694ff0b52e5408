local side = require "tests.bench.side"
local x, y, Z, shifted = side.read "x", side.read "y", side.read "Z", side.read "shifted"

side.report(function()
  local f, slopes = space.rbf(kernel.thin_plate()), variable(3)
  return minimize { loss.squared(f(x, y) + Z * slopes - shifted) + auto() * reg.smoothness(f) }[f]
end, function(g) return g(side.read "at_x", side.read "at_y") end)
