-- The default rule where derivatives are data. The least smooth prior that admits a derivative makes it as rough as a
-- random walk. If the true one is smooth, REML then finds no room for noise between neighbouring rows, and passes
-- through them. GCV assumes no prior, so it takes over where a smoother fit predicts clearly better.
local Search = require "tuning.search"
local copy = require "base.copy"
local functionals = require "linalg.functionals"
local multipliers = require "tuning.multipliers"

-- By how much GCV's score must fall. Where the truth is as rough as the prior, it seldom falls by as much.
local CLEARLY = 10

---@param problem Problem
---@return boolean
local function has_derivatives(problem)
  for _, term in ipairs(problem.terms) do
    for _, part in ipairs(term.role == "loss" and term.parts or {}) do
      if functionals.order(part.derivative) > 0 then return true end
    end
  end
  return false
end

---@param session Session
---@param choice Choice
---@return Choice that one, or GCV's on the same bases
return function(session, choice)
  local model, task = choice.model, choice.task
  local open = task.options.default and task.rule.name == "reml" and #task.autos > 0 and not task.variance
  if not (open and has_derivatives(session.problem)) or task.view or not model:direct() then return choice end
  local by_gcv = task:by "gcv"
  local search = Search.of(model, by_gcv)
  local first, fit = search:sample(assert(search:place(choice.values)))
  local edf = first.sound and assert(fit):edf() or math.huge
  local other = multipliers(model, by_gcv, choice.values)
  local better = other.score and other.score < first.score - CLEARLY
  -- A rougher fit would be GCV's own failing, as under correlated noise.
  if not (better and assert(model:fit(other.multipliers)):edf() < edf) then return choice end
  return copy(other, { setting = choice.setting })
end
