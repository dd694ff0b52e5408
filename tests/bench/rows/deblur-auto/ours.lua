local inverse = require "tests.bench.inverse"
local side = require "tests.bench.side"
local seen, taps = side.read "seen", side.read "taps"

side.report(function()
  local x = variable(seen.rows, seen.cols)
  return minimize { loss.squared(convolve(x, taps, { edge = "reflect" }) - seen) + auto() * reg.tv(x) }[x]
end, function(x) return inverse.error(x, side.read "sharp") end)
