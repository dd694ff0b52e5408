local side = require "tests.bench.side"
local X, y, eps, lambda = side.read "X", side.read "y", side.read "eps"[1], side.read "lambda"[1]

side.report(function()
  local z = variable(X.cols)
  return minimize { loss.insensitive(X * z - y, eps) + lambda * reg.l1(z), z:at_least(-1), z:at_most(1) }[z]
end, function(z) return z end)
