-- Does a task: by least squares where they can take the problem, else on its working model where it has one, and else
-- by real fits.
local Task = require "tuning.task"
local Term = require "solvers.term"
local copy = require "base.copy"
local resolution = require "tuning.resolution"
local uses_of = require "solvers.uses"

-- What stands for the multiplier of every regularizer, where a problem has no auto() but needs its noise estimated.
local COMMON = {}

---The working model takes the user's own rule only where real fits will not do: they are too dear, or a likelihood's,
---whose deviance vanishes long before its residual degrees of freedom do.
---@param session Session
---@param task Task
---@param setting Setting
---@param closed? Loss
---@return Choice?
local function on_working(session, task, setting, closed)
  local named = task.rule.name ~= "reml" and task.rule.of_squares
  local own = named and (Term.find(session.problem.terms, Term.likely) or session:model(setting, task):approximate())
  return require("tuning.working").choose(session, own and task or task:by "reml", setting, closed)
end

---The choice on the working model with every lambda open. It gives a loss's open parameter once for all lambdas.
---@param session Session
---@param setting Setting
---@return Choice|false
local function free_choice(session, setting)
  local key, task = "free " .. setting.attempt, session:task()
  if session.kept[key] ~= nil then return session.kept[key] end
  if #task.autos == 0 and Term.find(session.problem.terms, Term.penalizes) then
    local function common(term) return term:penalizes() and term:with { auto = COMMON } or term end
    task = task:with { autos = { COMMON }, view = function(model) return model:edited(common) end }
  end
  local choice = on_working(session, task, setting)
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
      return model:edited(function(term) return term:unclosed() and term:with { loss = session.kept[key] } or term end)
    end)
  end
end

---Chooses by fits of the problem itself, with a rule that is ready for them.
---@param session Session
---@param task Task
---@param setting Setting
---@param values? table<Auto, number> to start from
---@return Choice
local function by_real_fits(session, task, setting, values)
  if task:open() and not session.quadratic and not session:viewed(setting, task):direct() then
    task = task:on_kinks(session:viewed(setting, task))
  end
  if task:open() and task.rule.needs_sigma then
    local function by_reml() return resolution.choose(session, task:by "reml", setting) end
    task = task:with { sigma = require("tuning.pilot").sigma(session:viewed(setting, task), task, by_reml) }
  end
  return resolution.settle(session, task, setting, values)
end

---The problem itself at the working model's choice, to be solved from that one's residuals.
---@param session Session
---@param task Task
---@param first Choice
---@return Choice
local function adopted(session, task, first)
  local inner, near = task.view, first.near or {}
  ---@param model Model
  ---@return Model
  local function view(model)
    return (inner and inner(model) or model):edited(function(term, k) return term:with { near = near[k] } end)
  end
  task = task:with { autos = {}, given = copy(task.given, first.values), view = view }
  -- The working model has settled the bases, but has not seen the inequalities.
  local choose = Term.find(session.problem.terms, Term.bounds) and resolution.settle or resolution.choose
  local last = choose(session, task, first.setting)
  return copy(first, { model = last.model, multipliers = last.multipliers, setting = last.setting })
end

---An interpolant under inequalities has no loss to score it by, so its kernel is that of the one without them.
---@param session Session
---@param setting Setting
---@return Setting? nil unless equalities are the data of one function
local function unbounded(session, setting)
  local whole, terms = session.problem, {}
  for _, term in ipairs(whole.terms) do
    if term.role == "loss" then return nil end
    if not term:bounds() then terms[#terms + 1] = term end
  end
  if whole.unknowns[2] or not Term.find(terms, function(term) return term.role == "equality" end) then return nil end
  local problem = copy(whole, { terms = terms, distinct = false })
  problem.solver = nil
  local uses = uses_of(problem)
  local unknown = whole.unknowns[1]
  unknown.space.inherit(unknown.options, uses[1], session.uses[1])
  local free = session.new(problem, false, uses)
  if not free.quadratic then return nil end
  local found = resolution.choose(free, free:task(), free:first_setting(1)).setting
  return copy(setting, { parameters = found.parameters, options = found.options })
end

---@param session Session
---@param task Task
---@param setting Setting
---@return Choice
return function(session, task, setting)
  if session.quadratic then return by_real_fits(session, task, setting) end
  local tuned = task.tunes and unbounded(session, setting)
  if tuned then return by_real_fits(session, task:with { tunes = false }, tuned) end
  local terms, workable = session.problem.terms, Task.workable(session.problem)
  local unclosed, closed = Term.find(terms, Term.unclosed), nil
  -- A robust loss without a regularizer has a plainer way to its parameter, in pilot.lua.
  local shrunk = task.tunes or Term.find(terms, Term.penalizes) or Term.find(terms, Term.likely)
  local free = workable and unclosed and shrunk and free_choice(session, setting)
  if free then closed = free.closed end
  local first
  if workable and task:open() and next(task.given) then
    first = on_working(session, task, setting, closed)
  elseif workable and task:open() then
    first = free_choice(session, setting)
  end
  if unclosed then task = task:with { view = closing(session, task, closed) } end
  if not first then return by_real_fits(session, task, free and free.setting or setting) end
  task = task:with { tunes = false }
  if first.task.options.rule == task.options.rule then return adopted(session, task, first) end
  return by_real_fits(session, task, first.setting, first.values)
end
