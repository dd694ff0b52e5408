-- From a problem to its answer: chooses all that it leaves open, solves it, and falls back on a surer form of its
-- unknowns if that fails.
local Answer = require "tuning.answer"
local Search = require "tuning.search"
local Session = require "tuning.session"
local Task = require "tuning.task"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local quiet = require "tuning.quiet"
local resolution = require "tuning.resolution"

local tune = { session = Session.new }

-- A sweep leaves out this many degrees of freedom at each end of its range, or under kinks this share of the loss.
local SWEEP_MARGIN, SWEEP_TRIM = 0.05, 1e-3

-- The points of a rule's profile: under least squares, and under kinks where solves are cheap and where they are dear.
local POINTS, POINTS_CHEAP, POINTS_DEAR = 60, 40, 20

-- What stands for the multiplier of every regularizer, where a problem has no auto() but needs its noise estimated.
local COMMON = {}

local QUIET = "the curve bends far more sharply in some places than in others, so sigma comes from the quiet rows, and "
  .. "the fit follows their noise closely"

local COPIES = "%d %s others exactly, in sites and response, as after a join or a resample; copies were counted once "
  .. "in choosing lambda, but the fit and its errors take all rows for new data"

---@param session Session
---@param given table<Auto, number>
---@return Task
local function task_for(session, given)
  return Task.new(session.problem, given, session.parameter_autos, next(session.tunables) ~= nil)
end

---@param problem Problem
---@param has fun(term: Term): any
---@return boolean
local function any_term(problem, has)
  for _, term in ipairs(problem.terms) do
    if has(term) then return true end
  end
  return false
end

---The task that the working model takes. It has the user's own rule only where real fits will not do: they are too
---dear, or a likelihood's, whose deviance vanishes long before its residual degrees of freedom do.
---@param session Session
---@param task Task
---@param setting Setting
---@return Task
local function for_working(session, task, setting)
  if task.rule.name == "reml" or not task.rule.of_squares then return task:by "reml" end
  local likely = any_term(session.problem, function(term) return term.loss.family end)
  return (likely or session:model(setting, task):approximate()) and task or task:by "reml"
end

---The choice on the working model with every lambda open. It gives a loss's open parameter once for all lambdas.
---@param session Session
---@param setting Setting
---@return Choice|{ closed?: Loss }|false
local function free_choice(session, setting)
  local key = "free " .. setting.attempt
  if session.kept[key] ~= nil then return session.kept[key] end
  local task = task_for(session, {})
  task = for_working(session, task, setting)
  if #task.autos == 0 then
    local function common(term) return term.role == "penalty" and term:with { auto = COMMON } or term end
    local penalized = any_term(session.problem, function(term) return term.role == "penalty" end)
    task = task:with { autos = { penalized and COMMON or nil }, view = function(model) return model:edited(common) end }
  end
  local choice = require("tuning.working").choose(session, task, setting)
  session.kept[key] = choice and copy(choice, { model = false }) or false
  return session.kept[key]
end

---What closes the losses that leave a parameter to the noise.
---@param session Session
---@param task Task
---@param known? Loss
---@return fun(model: Model): Model
local function closing(session, task, known)
  return function(model)
    return model:keep(closing, function()
      local sizes = {}
      for j, block in ipairs(model.blocks) do
        sizes[j] = block.available and block.size or 0
      end
      -- What too few knots took for noise says nothing of it on more. Scores compare only under one parameter.
      local key = "closed " .. table.concat(sizes, " ")
      session.kept[key] = known or session.kept[key] or require("tuning.pilot").closed(model, task)
      return model:edited(function(term) return term.loss.close and term:with { loss = session.kept[key] } or term end)
    end)
  end
end

---What gives the terms residuals to start from, after another view.
---@param view? fun(model: Model): Model
---@param near? table<integer, Array> by term
---@return (fun(model: Model): Model)?
local function starting(view, near)
  if not (near and next(near)) then return view end
  return function(model)
    return (view and view(model) or model):edited(function(term, k) return term:with { near = near[k] } end)
  end
end

---The task with its rule ready for the model that it will see.
---@param session Session
---@param task Task
---@param setting Setting
---@return Task
local function readied(session, task, setting)
  if not task:open() or session.quadratic and not task.rule.needs_sigma then return task end
  local model = session:viewed(setting, task)
  if not model:direct() then task = task:on_kinks(model) end
  if not task.rule.needs_sigma then return task end
  ---@return Fit
  local function by_reml()
    local choice = resolution.choose(session, task:by "reml", setting)
    return assert(choice.model:fit(choice.multipliers))
  end
  return task:with { sigma = require("tuning.pilot").sigma(model, task, by_reml) }
end

---Chooses for a problem that least squares cannot take as it is.
---@param session Session
---@param task Task
---@param setting Setting
---@return Choice
local function choose_convex(session, task, setting)
  local problem = session.problem
  local workable = Task.workable(problem)
  local penalized = any_term(problem, function(term) return term.role == "penalty" end)
  local open = any_term(problem, function(term) return term.loss.close end)
  local first, closed
  local likely = any_term(problem, function(term) return term.loss.family end)
  if workable and open and (penalized or task.tunes or likely) then
    closed = (free_choice(session, setting) or {}).closed
  end
  if workable and task:open() and not next(task.given) then
    first = free_choice(session, setting)
  elseif workable and task:open() then
    local own = for_working(session, task, setting)
    first = require("tuning.working").choose(session, own, setting, closed)
  end
  if open then task = task:with { view = closing(session, task, closed) } end
  if not first then
    setting = closed and free_choice(session, setting).setting or setting
    return resolution.settle(session, readied(session, task, setting), setting)
  end
  task = task:with { tunes = false }
  if first.task.options.rule ~= task.options.rule then
    return resolution.settle(session, readied(session, task, first.setting), first.setting, first.values)
  end
  local fixed = task:with { autos = {}, given = copy(task.given, first.values), view = starting(task.view, first.near) }
  -- The working model has settled the bases, but has not seen the inequalities.
  local bounded = any_term(problem, function(term) return term.role == "bound" end)
  local last = (bounded and resolution.settle or resolution.choose)(session, fixed, first.setting)
  return copy(first, { model = last.model, multipliers = last.multipliers, setting = last.setting })
end

---@param session Session
---@param given table<Auto, number>
---@param attempt integer
---@return Choice
local function choose_on_all(session, given, attempt)
  local task, setting = task_for(session, given), session:first_setting(attempt)
  if not session.quadratic then return choose_convex(session, task, setting) end
  return resolution.settle(session, readied(session, task, setting), setting)
end

---The session in which a task is done. Copies of rows agree with each other, which a rule would take for data without
---noise, so it sees each once. A wanted edf is the whole fit's.
---@param session Session
---@param task Task
---@return Session
local function chooser(session, task)
  local needs_noise = task:open() or any_term(session.problem, function(term) return term.loss.close end)
  return needs_noise and not task.options.edf and session:distinct() or session
end

---@param session Session
---@param given table<Auto, number>
---@param attempt integer
---@return Choice
local function choose(session, given, attempt)
  local task = task_for(session, given)
  local own = chooser(session, task)
  local choice = choose_on_all(own, given, attempt)
  if own == session then return choice end
  local terms = choice.model.terms
  local model = session:model(choice.setting, task:with { autos = {}, tunes = false })
  if not session.quadratic then
    model = model:edited(function(term, k) return term.loss.close and term:with { loss = terms[k].loss } or term end)
  end
  local notes = { table.unpack(choice.notes or {}) }
  notes[#notes + 1] = COPIES:format(own.problem.copies, own.problem.copies == 1 and "row repeats" or "rows repeat")
  return copy(choice, { model = model, multipliers = model:multipliers(copy(given, choice.values)), notes = notes })
end

---The choice on the first forms, if it was made on one that stands in for them.
---@param session Session
---@param task Task
---@param choice Choice
---@return Choice?
local function scouted(session, task, choice)
  local stood = false
  for _, block in ipairs(choice.model.blocks) do
    stood = stood or block.stands_in == true
  end
  if not stood then return nil end
  local setting = copy(choice.setting, { attempt = 1 })
  local model = session:model(setting, task:with { autos = {}, tunes = false })
  local fit = model:fit(choice.multipliers) --[[@as DirectFit]]
  local exact = not session:distinct() and fit:determinant() and choice.task.rule.score(fit, choice.task)
  return copy(choice, { model = model, setting = setting, score = exact or choice.score })
end

---@param session Session
---@param given? table<Auto, number> values for some of the autos
---@return Answer, Choice
function tune.solve(session, given)
  given = given or {}
  local task = task_for(session, given)
  -- Only REML's one lambda is corrected against the full system, and so comes out as the first forms would have it.
  local corrected = session.quadratic and task.rule.name == "reml" and #task.autos == 1
  local several = any_term(session.problem, function(term) return term.outputs end)
  local attempt = corrected and not (session.many or several) and 0 or 1
  while true do
    local choice = choose(session, given, attempt)
    local sigma = quiet(choice)
    if sigma then
      local answer, again = tune.solve(Session.new(copy(session.problem, { sigma = sigma })), given)
      table.insert(answer.notes, QUIET)
      return answer, again
    end
    local exact = scouted(session, task, choice)
    choice = exact or choice
    local fit = choice.model:fit(choice.multipliers)
    fit = fit and fit:certified()
    local answer = fit and Answer(session.problem, fit, choice, task:open())
    local spare = exact or session:has_fallback(choice.setting)
    if answer and not (spare and (answer.trouble or choice.unsettled)) then return answer, choice end
    if not spare then break end
    attempt = exact and 1 or math.max(attempt, 1) + 1
  end
  local sentence = "%s: the problem is ill-conditioned, or leaves some of its unknowns undetermined. Add a "
    .. "regularizer, or use a larger lambda or a smaller basis"
  check.fail(sentence, session.problem.who) ---@diagnostic disable-line: missing-return
end

---Whether a problem leaves anything to be chosen: a lambda, its noise, or a function's basis.
---@param problem Problem
---@return boolean
function tune.open(problem)
  for _, unknown in ipairs(problem.unknowns) do
    if unknown.is_function then return true end
  end
  return any_term(problem, function(term) return term.auto or term.loss.close or term.raw or term.varies end)
end

---The fit of a problem without autos, on bases that have been chosen.
---@param problem Problem
---@param setting? Setting the first by default
---@return Fit?, string? why there is none
function tune.held(problem, setting)
  local session = Session.new(problem)
  local model = session:model(setting or session:first_setting(1), task_for(session, {}):with { tunes = false })
  local fit = model:fit(model:multipliers {})
  fit = fit and fit:certified()
  if not fit then return nil, "the problem is ill-conditioned" end
  if fit.infeasible then return nil, "the constraints are infeasible" end
  return fit
end

---The search for one auto, with the others as they were chosen.
---@param model Model
---@param task Task
---@param values table<Auto, number>
---@param over Auto
---@return Search, Path
local function search_over(model, task, values, over)
  local search = Search.of(model, task:with { autos = { over }, given = copy(values, { [over] = false }) })
  return search, search:along(1, values[over] and search:place(values), true)
end

---The values of one auto between which the fit changes.
---@param session Session
---@param over Auto
---@return number low, number high
function tune.range(session, over)
  local task, setting, values = task_for(session, {}), session:first_setting(1), {}
  local model = session:model(setting, task)
  local plain = #task.autos == 1 and not task.tunes and (session.quadratic or not Task.workable(session.problem))
  plain = plain and not any_term(session.problem, function(term) return term.loss.close end)
  for _, block in ipairs(model.blocks) do
    plain = plain and not block.finer
  end
  if not plain then
    local _, choice = tune.solve(session)
    model, values = choice.model, choice.values
  end
  local search, path = search_over(model, task:by "reml", values, over)
  local first = search.model:fit(search:multipliers { path.start })
  local low, high = path.start, path.start
  if not (first and first.infeasible) then
    low, high = require("tuning.range").of(search, path, SWEEP_MARGIN, SWEEP_TRIM)
  end
  low, high = search:values({ low })[over], search:values({ high })[over]
  return math.min(low, high), math.max(low, high)
end

---A rule's samples across the range of one lambda.
---@class Profile
---@field rule Rule
---@field rows integer
---@field [integer] Sample|{ lambda: number }

---The score that chose a problem's lambda, on the model that it saw, with the other lambdas as they were chosen.
---@param problem Problem
---@param over Auto
---@return Profile
function tune.profile(problem, over)
  local session = Session.new(problem)
  session = chooser(session, task_for(session, {}))
  local _, choice = tune.solve(session)
  local task = choice.task
  local search, path = search_over(session:viewed(choice.setting, task), task, choice.values, over)
  local low, high = require("tuning.range").of(search, path, SWEEP_MARGIN, SWEEP_TRIM)
  local count = search.direct and POINTS or search.costly and POINTS_DEAR or POINTS_CHEAP
  local profile = { rule = task.rule, rows = search.model.rows }
  for i, t in ipairs(arrays.linspace(math.min(low, path.start - 1), math.max(high, path.start + 1), count)) do
    profile[i] = search:sample { t }
    profile[i].lambda = search:values({ t })[over]
  end
  return profile
end

return tune
