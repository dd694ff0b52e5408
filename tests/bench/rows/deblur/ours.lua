local side = require "tests.bench.side"
local seen, taps, lambda = side.read "seen", side.read "taps", side.read "lambda"[1]

side.report(function()
  local x = variable(seen.rows, seen.cols)
  local misfit = loss.squared(convolve(x, taps, { edge = "periodic" }) - seen)
  return minimize { misfit + lambda * reg.tv(x), tolerance = 3e-5 }[x]
end, function(x) return x:reshape(x.rows * x.cols) end)
