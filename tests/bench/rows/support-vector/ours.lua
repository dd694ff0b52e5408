local side = require "tests.bench.side"
local x, y, z = side.read "x", side.read "y", side.read "z"
local width, eps, lambda = side.read "width"[1], side.read "eps"[1], side.read "lambda"[1]

side.report(function()
  local f = space.rbf(kernel.gaussian(width))
  return minimize { loss.insensitive(f(x, y) - z, eps) + lambda * reg.smoothness(f) }[f]
end, function(g) return g(side.read "at_x", side.read "at_y") end)
