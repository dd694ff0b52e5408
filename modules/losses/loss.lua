-- A loss is a convex function of a term's residuals. Regularizers and constraints are losses too, in another role.
local Box = require "losses.atoms.box"

---@class Loss
---@field kind string for the specialists, which alone may ask
---@field key? string equal for two whose rows may share a term
---@field parameter? number the one that is printed
---@field sense? integer of an inequality: 1 if its rows are to be at least zero, and -1 if at most
---@field quadratic? boolean whether least squares can take it as it is
---@field smooth? boolean whether it is made of quadratic pieces without a kink, so that Newton's method can take it
---@field value fun(r: Array, weights?: Array, labels?: Array): number
---@field steepness fun(size: number, rows: integer): number about how steep it is at residuals of that size
---@field atoms? fun(scale: Array, term: Term): ConvexAtom[] whose sum it is, where each row is multiplied by its scale
---@field split? fun(multiplier: number, term: Term): ConvexAtom[] in their place for the first-order method, on
---rows that are not arranged
---@field working? fun(facts: WorkingFacts): Working the least-squares problem that agrees with it near a fit
---@field level? number the quantile of the noise that it aims for
---@field score? fun(r: Array, weights?: Array): number what judges held-out rows, if not its value
---@field robust? boolean whether its slope is bounded
---@field delta? number where it turns from a square into a line
---@field close? fun(facts: WorkingFacts): Loss the same with the parameter that was left to the noise
---@field pilot? Loss what stands in for it until then
---@field verify? fun(r: Array, spread: number) raises unless a user's slope is the derivative of their value there
---@field arrange? fun(term: Term): Term the term with its rows as the atoms need them
---@field epigraph? fun(term: Term, block: integer): Term[] terms with atoms that stand for it, given one more unknown
---@field reach? number the residual beyond which it is infinite
---@field grouped? boolean whether it takes labels
---@field centre? fun(y: Array): Array if it takes responses for labels: what its residual is measured from
---@field family? Family if it is a deviance
---@field edged? boolean whether that is infinite beyond some eta, where Newton's steps would take it
---@field theta? number its shape, if that came from the data
---@field margins? boolean whether it only asks for a side, so that its residuals say nothing of the noise
---@field partial? boolean whether its value is to be asked even of residuals that are not finite

---A file of this folder, as registry.lua lists it.
---@class LossFile
---@field new fun(parameter?: any, options?: table): Loss
---@field options? string[] those that it takes besides weights
---@field check? fun(y: Array, who: string) raises for a response that cannot be
---@field classes? boolean whether its responses may be two texts
---@field parameter? "required"|"optional"
---@field pair? string how to call it, if it takes the fit and the data and not their difference

local loss = {}

loss.box = Box.new

---A loss that is the weighted sum of a function of each residual.
---@param fields table its other fields
---@param g fun(r: Array, labels?: Array): Array
---@return Loss
function loss.summed(fields, g)
  fields.key = fields.key or ("%s %a"):format(fields.kind, fields.parameter or 0)
  fields.steepness = fields.steepness or function() return 1 end
  fields.value = fields.value
    or function(r, weights, labels)
      local rows = g(r, labels)
      return weights and weights:dot(rows) or rows:sum()
    end
  return fields
end

return loss
