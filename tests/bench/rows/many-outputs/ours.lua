local side = require "tests.bench.side"
local X, Y = data.columns { side.read "x", side.read "y" }, side.read "z"
local at_x, at_y = side.read "at_x", side.read "at_y"

side.report(function() return interpolate(X, Y)(at_x, at_y) end, function(values) return values * data.ones(Y.cols) end)
