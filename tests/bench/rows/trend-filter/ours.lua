local side = require "tests.bench.side"
local y, lambda = side.read "y", side.read "lambda"[1]

side.report(function()
  local x = variable(#y)
  return minimize { loss.squared(x - y) + lambda * reg.tv(x, 2) }[x]
end, function(x) return x end)
