local side = require "tests.bench.side"
local g = fit(data.columns { side.read "x", side.read "y" }, side.read "z", { lambda = side.read "lambda"[1] })
local at_x, at_y = side.read "at_x", side.read "at_y"

side.report(function() return g(at_x, at_y) end, function(values) return values end)
