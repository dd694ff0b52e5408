local inverse = require "tests.bench.inverse"
local side = require "tests.bench.side"
local sharp, sums = side.read "sharp", side.read "sums"
local A = inverse.projector(sharp.rows, 60)

side.report(function()
  local x = variable(sharp.rows, sharp.cols)
  return minimize { loss.squared(A * x:reshape(A.cols) - sums) + 20 * reg.tv(x), x:at_least(0) }[x]
end, function(x) return inverse.error(x, sharp) end)
