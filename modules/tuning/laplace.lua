-- Laplace's approximation to REML, for the losses of a likelihood. REML on the working model is the same but for one
-- thing: it takes the weights as fixed, where they change with the fit and so with lambda.
local Fit = require "solvers.fit"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local likelihood = require "losses.likelihood"

local laplace = {}

-- The data's information for each degree of freedom beyond which that moves the fit by less than a hundredth of its
-- standard error.
local PLENTY = 300

-- A first order holds only while the weight changes little within eta's error. Larger shifts would pass for signal,
-- and send lambda to 0.
local MOST_VARIANCE = 2

---Whether the weights' change matters to a fit of the working model.
---@param fit DirectFit
---@param variance number
---@return boolean
function laplace.matters(fit, variance)
  local main = fit.model.terms[fit.model.main]
  return (main.weights and main.weights:sum() or #main.b) / variance < PLENTY * fit:edf()
    and not fit.model:approximate()
end

---Pseudo-data on which REML feels that change, to first order. log det H gains h W'/W for each unit of a row's eta,
---with h its leverage; and moving the row's pseudo-datum by d adds -2 W d / variance for the same.
---@param fit DirectFit of the working model
---@param terms table<integer, Term> the losses as they are written
---@param fitted table<integer, Array>
---@param variance number
---@return table<integer, { b: Array, weights?: Array }>?
function laplace.shifted(fit, terms, fitted, variance)
  local model = fit.model:with { purpose = copy(fit.model.purpose, { leverages = true, solves = 1 }) }
  local exact = model:fit(fit.multipliers) --[[@as DirectFit]]
  local pseudo = {}
  if not exact.factored() then return nil end
  for k, term in pairs(terms) do
    local own, family = model.terms[k], term.loss.family
    pseudo[k] = { b = own.b, weights = own.weights }
    if family and family.skew then
      local _, slack = exact:leverages(k)
      local uncertainty = variance * (1 - slack) / (fit.multipliers[k] * own.weights)
      uncertainty = arrays.lesser(uncertainty, MOST_VARIANCE)
      pseudo[k].b = own.b - family.skew(fitted[k] - term.b + family.centre(term.labels)) * uncertainty / 2
    end
  end
  return pseudo
end

---Twice the negative log likelihood of a loss, and its dispersion.
---@param term Term
---@param r Array
---@param edf number
---@return number, number
function laplace.misfit(term, r, edf)
  local family = assert(term.loss.family)
  local dispersion = likelihood.dispersion(family, Fit.facts(term, r, edf))
  local saturated = family.saturated(term.labels, term.weights or 0 * r + 1, dispersion)
  return term.loss.value(r, term.weights, term.labels) / dispersion - 2 * saturated, dispersion
end

---The approximation's value, where the main loss is the only one.
---@param fit DirectFit of the working model
---@param term Term
---@param r Array
---@return number?
function laplace.score(fit, term, r)
  local determinant = fit:determinant()
  if not determinant or fit.model.rows > #r then return nil end
  local misfit, dispersion = laplace.misfit(term, r, fit:edf())
  return misfit + (fit:objective() - fit:rss()) / dispersion + determinant - fit:nullity() * math.log(dispersion)
end

return laplace
