local side = require "tests.bench.side"
local x, y, at_x, lambda = side.read "x", side.read "y", side.read "at_x", side.read "lambda"[1]

side.report(function() return fit(x, y, { lambda = lambda })(at_x) end, function(values) return values end)
