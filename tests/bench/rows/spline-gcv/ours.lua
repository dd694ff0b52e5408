local side = require "tests.bench.side"
local x, y = side.read "x", side.read "y"

side.report(function() return fit(x, y, { lambda = "gcv" }) end, function(g) return g(side.read "at_x") end)
