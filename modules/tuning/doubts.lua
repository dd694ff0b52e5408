-- When a loss's working model is not to choose lambda. It is a model for many rows, each with noise of its own
-- and of about one size; elsewhere cross-validation does better.
local arrays = require "linalg.arrays"
local neighbours = require "tuning.neighbours"
local noise = require "losses.noise"

local doubts = {}

-- The most degrees of freedom a row; and the greatest share of the residuals beyond so many times Huber's delta.
local MOST_EDF, MOST_FAR, FAR = 0.4, 0.25, 3

-- With fewer rows than this, folds would do no better.
local FEWEST = 10

-- Residuals below this share of the data are rounding.
local ROUNDING = 1e-13

-- Laplace's approximation fails, and sends lambda to 0, where a fit all but separates the data: some eta is then
-- this far from them, and the weights hold less than that much information for each degree of freedom.
local RUNAWAY, LEAST_INFORMATION = 8, 1

---@param problem Problem
---@param rule string the one that the working model would apply
---@return boolean whether the user has asked for it by name
function doubts.overruled(problem, rule)
  for _, auto in ipairs(problem.autos) do
    if auto.rule == rule then return true end
  end
  return false
end

---Two losses that fit one unknown to the same data would pass for replicates without noise, and a narrow peak for
---outliers.
---@param problem Problem
---@param starts table<integer, { gross?: Array }> by loss, 1 for each row that looks like a gross outlier
---@return boolean
function doubts.of_data(problem, starts)
  local seen = {}
  for k, term in ipairs(problem.terms) do
    for _, part in ipairs(term.role == "loss" and term.parts or {}) do
      local key = ("%p %d %a"):format(part.unknown, #term.b, arrays.abs(term.b):sum())
      if seen[key] and seen[key] ~= term then return true end
      seen[key] = term
    end
    local gross = starts[k] and starts[k].gross
    if gross and neighbours.clustered(term, gross) then return true end
  end
  return false
end

---@param fit DirectFit of the working model
---@param terms table<integer, Term> the losses that it stands for
---@param fitted table<integer, Array>
---@return boolean
function doubts.of_fit(fit, terms, fitted)
  local main = terms[fit.model.main]
  if main and main.loss.family then
    local far = arrays.largest(fitted[fit.model.main] - main.b) > RUNAWAY and not main.loss.edged
    return far and fit.model.terms[fit.model.main].weights:sum() < LEAST_INFORMATION * fit:edf()
  end
  if fit:rows() < FEWEST then return false end
  local exact = true
  for k, term in pairs(terms) do
    local r = fitted[k] - term.b
    exact = exact and arrays.largest(r) <= ROUNDING * arrays.largest(term.b)
    if term.loss.delta or term.loss.close then
      r = r - r:median()
      if #arrays.where(arrays.abs(r), FAR * noise.huber(r, term.b)) > MOST_FAR * #r then return true end
    end
  end
  return not exact and fit:edf() > MOST_EDF * fit:rows() and fit:capacity() > fit:edf() / 2
end

return doubts
