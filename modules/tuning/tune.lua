-- From a problem to its answer: chooses all that it leaves open, solves it, and falls back on a surer form of its
-- unknowns if that fails.
local Answer = require "tuning.answer"
local Search = require "tuning.search"
local Session = require "tuning.session"
local Task = require "tuning.task"
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local check = require "base.check"
local choose = require "tuning.choose"
local copy = require "base.copy"
local quiet = require "tuning.quiet"

local tune = { session = Session.new }

-- A sweep leaves out this many degrees of freedom at each end of its range, or under kinks this share of the loss.
local SWEEP_MARGIN, SWEEP_TRIM = 0.05, 1e-3

-- The points of a rule's profile: under least squares, and under kinks where solves are cheap and where they are dear.
local POINTS, POINTS_CHEAP, POINTS_DEAR = 60, 40, 20

local QUIET = "the curve bends far more sharply in some places than in others, so sigma comes from the quiet rows, and "
  .. "the fit follows their noise closely"

local COPIES = "%d %s others exactly, in sites and response, as after a join or a resample; copies were counted once "
  .. "in choosing lambda, and the errors allow for them"

---The session in which a task is done. Copies of rows agree with each other, which a rule would take for data without
---noise, so it sees each once. A wanted edf is the whole fit's.
---@param session Session
---@param task Task
---@return Session
local function chooser(session, task)
  local needs_noise = task:open() or Term.find(session.problem.terms, Term.unclosed)
  return needs_noise and not task.options.edf and session:distinct() or session
end

---@param session Session
---@param given table<Auto, number>
---@param attempt integer
---@return Choice
local function choose_without_copies(session, given, attempt)
  local task = session:task(given)
  local own = chooser(session, task)
  local choice = choose(own, own:task(given), own:first_setting(attempt))
  if own == session then return choice end
  local terms = choice.model.terms
  local model = session:model(choice.setting, task:with { autos = {}, tunes = false })
  if not session.quadratic then
    model = model:edited(function(term, k) return term.loss.close and term:with { loss = terms[k].loss } or term end)
  end
  local notes = { table.unpack(choice.notes or {}) }
  notes[#notes + 1] = COPIES:format(own.problem.copies, own.problem.copies == 1 and "row repeats" or "rows repeat")
  local multipliers = model:multipliers(copy(given, choice.values))
  local repeats = model.rows / (model.rows - own.problem.copies)
  return copy(choice, { model = model, multipliers = multipliers, notes = notes, repeats = repeats })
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

---Each search for parameters starts where the session's last one ended.
---@param session Session
---@param given table<Auto, number>
---@return Answer, Choice
local function solve_nonlinear(session, given)
  local statement = assert(session.problem.statement)
  local function tuner(problem) return tune.solve(Session.new(problem), given) end
  local answer, choice =
    require "tuning.nonlinear.rounds"(statement, session.kept.start or statement.start, given, tuner)
  local parameters = assert(answer.problem).parameters
  local sound = not (answer.trouble or next(parameters.undetermined))
  session.kept.start = sound and parameters.values or nil
  return answer, choice
end

---@param session Session
---@param given? table<Auto, number> values for some of the autos
---@return Answer, Choice
function tune.solve(session, given)
  given = given or {}
  if session.problem.statement then return solve_nonlinear(session, given) end
  local task = session:task(given)
  -- Only REML's one lambda is corrected against the full system, and so comes out as the first forms would have it.
  local corrected = session.quadratic and task.rule.name == "reml" and #task.autos == 1
  local several = Term.find(session.problem.terms, function(term) return term.outputs end)
  local attempt = corrected and not (session.many or several) and 0 or 1
  while true do
    local choice = choose_without_copies(session, given, attempt)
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
  if session.problem.statement then session = Session.new(tune.solve(session).errors.problem) end
  local task, setting, values = session:task(), session:first_setting(1), {}
  local model = session:model(setting, task)
  local plain = #task.autos == 1 and not task.tunes and (session.quadratic or not Task.workable(session.problem))
  plain = plain and not Term.find(session.problem.terms, Term.unclosed)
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
  session = chooser(session, session:task())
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
