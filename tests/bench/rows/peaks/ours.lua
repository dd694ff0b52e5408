local side = require "tests.bench.side"
local x, y = side.read "x", side.read "y"
local a, b, c = variable(), variable(), variable()

local function peak(at, width) return exp(-((x - at) / width) ^ 2) end

side.report(function()
  return minimize {
    function(p) return loss.squared(a * exp(-p.k * x) + b * peak(p.m1, p.w1) + c * peak(p.m2, p.w2) - y) end,
    start = { k = 0.009, m1 = 113, w1 = 20, m2 = 140, w2 = 20 },
  }
end, function(s)
  local p = s.parameters
  return { s[a], p.k, s[b], p.m1, p.w1, s[c], p.m2, p.w2 }
end)
