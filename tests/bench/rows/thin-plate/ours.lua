local side = require "tests.bench.side"
local x, y, z, lambda = side.read "x", side.read "y", side.read "z", side.read "lambda"[1]

side.report(function()
  local f = space.rbf(kernel.thin_plate())
  return minimize { loss.squared(f(x, y) - z) + lambda * reg.smoothness(f), solver = solver.direct() }[f]
end, function(g) return g(side.read "at_x", side.read "at_y") end)
