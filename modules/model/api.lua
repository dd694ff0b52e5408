-- The public names of the modelling layer. The solvers load on first use, to keep start-up short.
local check = require "base.check"
local clauses = require "model.clauses"
local reg = require "model.penalties"
local unknowns = require "model.unknowns"

require("data.formats").json = function() return (require "model.file") end

return {
  auto = require("model.auto").new,
  fit = function(...) return require("model.fit").fit(...) end,
  interpolate = function(...) return require("model.fit").interpolate(...) end,
  kernel = check.namespace("kernel", require "kernels.catalog"),
  loss = clauses.loss,
  minimize = function(spec) return require("model.minimize").minimize(spec) end,
  reg = reg,
  solver = require("model.solver").names,
  space = unknowns.space,
  sweep = function(spec) return require("model.minimize").sweep(spec) end,
  variable = unknowns.variable,
}
