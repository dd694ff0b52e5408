-- Chooses the multipliers of one model. Where its scores are estimates, the search is repeated while the back end finds
-- its approximation too rough, and while an exact fit shows the score to be off.
local Search = require "tuning.search"
local Term = require "solvers.term"
local joint = require "tuning.joint"
local operator = require "linalg.operator"

---@class Choice
---@field values table<Auto, number> of the task's autos
---@field limits table<Auto, string> the ends of their ranges that some are at
---@field model Model as the rule saw it
---@field multipliers number[]
---@field score? number
---@field setting Setting
---@field task Task
---@field notes? string[]
---@field closed? Loss what the working model made of one that left a parameter to the noise
---@field near? table<integer, Array> by term, residuals close to those of the answer
---@field dispersion? number how many times more than their law says the counts vary, where they do
---@field repeats? number the rows for each that is no copy, where some are
---@field unsettled? boolean whether a basis stopped growing while its fit still moved

-- Each correction costs an exact solve, and leaves a tenth of the error before it.
local MOST_CORRECTIONS = 4

---Whether no lambda can help, since the constraints alone cannot be met.
---@param search Search
---@param t number[]
---@return boolean
local function hopeless(search, t)
  local model = search.model
  local function limits(term) return not term:costs() or term.loss.reach end
  local limited = model.purpose.bound or Term.find(model.terms, limits)
  local fit = limited and not search.direct and model:fit(search:multipliers(t), 1e-6)
  return fit and fit.infeasible or false
end

---What a choice scores, for comparing widths. A rule with a goal has no score to compare.
---@param search Search
---@param t number[]
---@return number
local function compared(search, t)
  local task = search.task
  if task.rule.goal then task = search.direct and task:by "reml" or task:by("cv", { default = true }) end
  return Search.new(search.model, task, search.base, search.axes):sample(t).score
end

---@param search Search
---@param start? number[]
---@param bias? fun(t: number): number
---@return number[] t, table<integer, string> limits, number? score
local function once(search, start, bias)
  if #search.axes == 0 or hopeless(search, start or search.start) then return start or search.start, {} end
  if #search.axes > 1 then
    local best, limits = joint.choose(search, start)
    return best.t, limits, best.score
  end
  -- Under least squares the whole range is scanned, so an earlier choice matters only where samples are dear.
  local follows = search.costly or search.task.resumed or not search.direct
  local best = search:choose(search:along(1, follows and start or nil, start ~= nil), bias)
  return { best.t }, { best.limit }, not search.task.rule.goal and best.score or nil
end

---Whether the default is to choose the lambda of one unknown that the data show only through an operator.
---@param model Model
---@param task Task
---@return boolean
local function inverts(model, task)
  if not (task.options.default and task.rule.name == "reml" and #task.autos == 1) or task.trial then return false end
  local main, penalty = model.terms[model.main], model.terms[3 - model.main]
  if #model.blocks > 1 or #model.terms ~= 2 or penalty.role ~= "penalty" or task.variance then return false end
  main = main.raw or main
  return #main.parts == 1 and main.parts[1].map ~= nil and operator.width(main.parts[1].map) > 1
end

---@param model Model
---@param task Task
---@param earlier? table<Auto, number> values to start from
---@return Choice|table without its setting
return function(model, task, earlier)
  task = inverts(model, task) and require("tuning.rules.decay").task(model, task) or task
  local demand = { thorough = not task.rule.steers, final = not task.trial }
  local search, t, limits, score, bias
  local corrections = 0
  repeat
    search = Search.of(model, task)
    t, limits, score = once(search, bias and t or not t and earlier and search:place(earlier) or nil, bias)
    local estimated = #t > 0 and model:approximate() and search.direct
    local fit = estimated and model:fit(search:multipliers(t)) --[[@as DirectFit]]
    local again = fit and fit:sharpen(demand)
    if again then
      bias = nil
    elseif fit and #t == 1 and demand.final and task.rule.bias and corrections < MOST_CORRECTIONS then
      local corrected = task.rule.bias(search, t[1])
      corrections = corrections + 1
      bias = corrected
      again = corrected ~= nil
    end
  until not again
  local choice = { values = search:values(t), limits = {}, model = model, multipliers = search:multipliers(t) }
  choice.task = task
  choice.score = score or task.trial and compared(search, t) or nil
  for j, auto in ipairs(task.autos) do
    choice.limits[auto] = limits[j]
  end
  return choice
end
