local side = require "tests.bench.side"
local noisy, lambda = side.read "noisy", side.read "lambda"[1]

side.report(function()
  local x = variable(noisy.rows, noisy.cols)
  return minimize { loss.squared(x - noisy) + lambda * reg.tv(x) }[x]
end, function(x)
  local pixels = {}
  for j = 1, x.cols do table.move(x:col(j):totable(), 1, x.rows, #pixels + 1, pixels) end
  return pixels
end)
