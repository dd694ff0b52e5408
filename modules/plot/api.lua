-- The public name `plot`. All that it does loads on first use.
local check = require "base.check"

local plot = {}

for name, module in pairs {
  band = "plot.layers",
  coefficients = "plot.paths",
  criterion = "plot.criterion",
  curve = "plot.functions",
  histogram = "plot.layers",
  image = "plot.layers",
  line = "plot.layers",
  panels = "plot.figure",
  points = "plot.layers",
  residuals = "plot.solutions",
  variogram = "plot.variogram",
} do
  plot[name] = function(...) return require(module)[name](...) end
end

getmetatable(check.namespace("plot", plot)).__call = function(_, spec) return require("plot.figure").plot(spec) end

return { plot = plot }
