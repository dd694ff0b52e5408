-- First estimates of the noise, for what needs it before lambda is chosen: BIC, SURE, and Huber's delta where the
-- working model cannot give it.
local Fit = require "solvers.fit"
local Search = require "tuning.search"
local Task = require "tuning.task"
local balance = require "solvers.balance"
local cv = require "tuning.rules.cv"
local noise = require "losses.noise"

local pilot = {}

-- The fewest rows that folds can be made of.
local FEWEST = 5

-- The accuracy of a fit of which only the residuals' median is wanted.
local ROUGH = 1e-6

---@param model Model
---@return number[] multipliers at which every term is in balance with the main loss
---@return boolean penalized
local function balanced(model)
  local list, penalized = {}, false
  for k, term in ipairs(model.terms) do
    list[k] = term:costs() and balance(model, k) or 1
    penalized = penalized or term.role == "penalty" and not term.loss.pilot
  end
  return list, penalized
end

---A loss's held-out errors at the best common multiple of the balanced regularizers. Those of the fit itself would
---shrink with lambda.
---@param model Model
---@param task Task
---@param k integer
---@return WorkingFacts
local function held_out(model, task, k)
  local search = Search.of_penalties(model, task:by("cv", { default = true }), (balanced(model)))
  return cv.errors(search, k)
end

---@param r Array
---@param term Term
---@param weights? Array
---@return number
local function size_of(r, term, weights) return math.max(noise.of(r * (weights or 1) ^ 0.5), noise.least(term.b)) end

---From a signal's differences; or from the residuals of the fit by REML; or from held-out errors.
---@param model Model
---@param task Task
---@param by_reml fun(): Choice
---@return number
function pilot.sigma(model, task, by_reml)
  local main = model.terms[model.main]
  local sigma = task.variance and math.sqrt(task.variance) or noise.of_signal(main)
  if sigma then return sigma end
  if model.quadratic then
    local choice = by_reml()
    local fit = assert(choice.model:fit(choice.multipliers))
    return size_of(fit:residual(model.main), main, main.weights) * math.sqrt(model.rows / math.max(fit:rdf(), 1))
  end
  if Task.isolated(model) then return size_of(main.b, main, main.weights) end
  local facts = held_out(model, task, model.main)
  return size_of(facts.r, main, facts.weights)
end

---The first loss that leaves a parameter to the noise, with that parameter from a fit under its stand-in.
---@param model Model
---@param task Task
---@return Loss
function pilot.closed(model, task)
  local first
  local standing = model:edited(function(term, k)
    first = first or term.loss.pilot and k
    return term.loss.pilot and term:with { loss = term.loss.pilot } or term
  end, { bound = false, solver = false })
  local term = model.terms[first]
  local multipliers, penalized = balanced(standing)
  if penalized and term.role == "loss" and #term.b >= FEWEST then
    return term.loss.close(held_out(standing, task, first))
  end
  local fit = standing:fit(multipliers, ROUGH)
  if not fit then return term.loss.close(Fit.facts(term, term.b - term.b:median(), 0)) end
  local facts = Fit.facts(term, fit:residual(first), not fit.infeasible and fit:edf() or 0)
  facts.spent = facts.edf
  return term.loss.close(facts)
end

return pilot
