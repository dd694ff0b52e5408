-- A model's answer at some multipliers. A method gives what it has found, and the rest is worked out when it is asked
-- for. direct.lua has a kind that a search can score before anything is solved for.
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local noise = require "losses.noise"
local remarks = require "solvers.remarks"
local squared = require "losses.squared"

---A function as it is returned.
---@class State
---@field basis Basis
---@field z Array
---@field low? Array what rounding took from z

---@class Fit
---@field model Model
---@field multipliers number[]
---@field z Array[] by block
---@field residuals table<integer, Array> by term, as far as they are known
---@field values table<integer, number> likewise, each without its multiplier
---@field natural table<integer, Array> by block, its function's own coefficients, where they do not follow from z
---@field low table<integer, Array> by block, what rounding took from z
---@field zeros table<integer, Array> by block, its function's own coefficients that are held at zero
---@field verdict? Verdict the certificate's, where least squares has not given its own
---@field lost integer directions that nothing determines
---@field gap number
---@field steps integer
---@field solver string
---@field why string
---@field notes string[]
---@field later_edf fun(precision?: number): number which holds no more than it needs
---@field infeasible? boolean
---@field trouble? string why it is not to be trusted, where the method can say
---@field stiff? fun(at_least: boolean): string? the trouble, if rounding kept a search from a smaller lambda
---@field squares? number the losses' weighted sum of squares, where the method knows it better than the residuals do
---@field response? fun(): Response how it follows its data, where no factor tells
---@field inverse? fun(ridge: number): RoughInverse? and then of its operator
---@field y? Array[][] the duals, by stage
---@field posterior? fun(blocks: integer[], variance: number): Posterior of a least-squares fit
local Fit = require "base.class"()

---@param fields table
---@return Fit
function Fit.new(fields)
  for _, name in ipairs { "residuals", "values", "natural", "low", "zeros", "notes" } do
    fields[name] = fields[name] or {}
  end
  fields.lost = fields.lost or 0
  fields.gap = fields.gap or fields.verdict.gap
  return setmetatable(fields, Fit)
end

---Whether no other method need be tried.
---@param tolerance number
---@return boolean
function Fit:settled(tolerance)
  return self.infeasible or not self.verdict or certificate.shortfall(self.verdict, tolerance) <= 1
end

---Whether such a fit could be returned, with a margin for the one at a lambda close by.
---@return boolean
function Fit:usable() return not self.infeasible and not remarks.on_cancellation(self, self.model.tolerance / 10) end

---The fit as it can be returned, or nil if nothing could be factored.
---@return Fit?
function Fit:certified() return self end

---@param k integer
---@return Array
function Fit:residual(k)
  self.residuals[k] = self.residuals[k] or self.model.terms[k]:residual(self.z)
  return self.residuals[k]
end

---A term's value, without its multiplier.
---@param k integer
---@return number
function Fit:value(k)
  local term = self.model.terms[k]
  self.values[k] = self.values[k] or term.loss.value(self:residual(k), term.weights, term.labels)
  return self.values[k]
end

---The sum of some terms' values, each times its multiplier.
---@param counts fun(term: Term, k: integer): boolean?
---@return number
function Fit:total(counts)
  local total = 0
  for k, term in ipairs(self.model.terms) do
    if counts(term, k) and self.multipliers[k] > 0 then total = total + self.multipliers[k] * self:value(k) end
  end
  return total
end

---@return number
function Fit:objective()
  return self:total(function(term) return term:costs() end)
end

---@return number
function Fit:loss()
  return self:total(function(term) return term.role == "loss" end)
end

---The losses' weighted sum of squared residuals, or their deviance, in units of the main one.
---@return number
function Fit:rss()
  if self.squares then return self.squares end
  local total, unit = 0, self.multipliers[self.model.main]
  for k, term in ipairs(self.model.terms) do
    local share = k == self.model.main and 1 or self.multipliers[k] / unit
    if term.loss.family or term.role == "loss" and term.loss.quadratic then
      total = total + share * self:value(k)
    elseif term.role == "loss" then
      total = total + share * arrays.squares(self:residual(k), term.weights)
    end
  end
  return total
end

---@return integer
function Fit:rows() return self.model.rows end

---@return number
function Fit:edf() return self.later_edf() end

---The rows less their degrees of freedom.
---@return number
function Fit:rdf() return self:rows() - self:edf() end

---@return Array[] by block
function Fit:coefficients() return self.z end

---@param j integer
---@return State
function Fit:state(j)
  local block, zeros = self.model.blocks[j], self.zeros[j]
  local basis, z = block.natural or block, self.natural[j] or self:coefficients()[j]
  if block.transform then z = block.transform * z end
  if block.expansion then z = block:expansion(z) end
  if zeros and block.transform then z = z * (1 - arrays.marks(zeros, #z)) + 0 end
  if zeros and basis.with_zeros then basis = basis:with_zeros(zeros) end
  return { basis = basis, z = z, low = self.low[j] }
end

---Whether a model has a working model: every regularizer is quadratic, and every loss is or has one.
---@param model Model|Problem
---@return boolean, Term? the term that has none
function Fit.workable(model)
  for _, term in ipairs(model.terms) do
    local fine = term.loss.quadratic or term.role == "bound" or term.role == "loss" and term.loss.working
    if not fine then return false, term end
  end
  return true
end

---Least squares on pseudo-data, without the inequalities.
---@param model Model
---@param pseudo table<integer, { b: Array, weights?: Array }> for the losses that are not quadratic
---@param purpose? table changes to the model's
---@return Model
function Fit.squares_on(model, pseudo, purpose)
  local forced = model.purpose.solver
  local changes = { bound = false, solver = forced and forced.name == "krylov" and forced or false }
  for key, value in pairs(purpose or {}) do
    changes[key] = value
  end
  return model:edited(function(term, k)
    if term.role == "bound" then return nil end
    if not pseudo[k] then return term end
    return term:with { loss = squared.new(), b = pseudo[k].b, weights = pseudo[k].weights or false, labels = false }
  end, changes)
end

---What a loss needs to know of its residuals for its working model.
---@param term Term
---@param r Array
---@param edf number
---@param scales? Array
---@return WorkingFacts
function Fit.facts(term, r, edf, scales)
  local facts = { r = r, b = term.b, weights = term.weights, labels = term.labels, edf = edf, scales = scales }
  facts.floor = noise.floor(term.b)
  return facts
end

---The least-squares model that agrees with this fit near its answer, and the variance of its data of weight 1.
---@param scales table<integer, Array> by loss, the noise's local scale, where its working model needs that
---@return Model, number
function Fit:working(scales)
  local model, pseudo, variance = self.model, {}, 0
  for k, term in ipairs(model.terms) do
    if term.role == "loss" then
      local r, share = self:residual(k), #term.b / model.rows
      local own = arrays.squares(r, term.weights) / math.max(share * self:rdf(), arrays.TINY)
      if not term.loss.quadratic then
        local working = term.loss.working(Fit.facts(term, r, share * self:edf(), scales[k]))
        pseudo[k] = { b = term.b + r - working.r, weights = working.weights }
        own = working.moment or working.variance
      end
      variance = variance + share * self.multipliers[k] * own
    end
  end
  return Fit.squares_on(model, pseudo, { solves = 1, leverages = false }), variance / self.multipliers[model.main]
end

return Fit
