-- A problem with its models: it makes the bases for any setting, and keeps what the next lambda of a sweep can use.
local Model = require "solvers.model"
local Task = require "tuning.task"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local uses_of = require "solvers.uses"

---@class Session
---@field problem Problem
---@field uses Use[]
---@field tunables table<integer, Tunable> by unknown
---@field parameter_autos Auto[] those that stand for widths and scales
---@field quadratic boolean whether least squares can take the problem as it is
---@field many boolean whether more than one answer is coming
---@field models table<string, Model> by setting
---@field attempts integer the most forms that an unknown has
---@field kept table what tuning has found out once for all lambdas
local Session = require "base.class"()

-- About how many lambdas a search tries.
local SOLVES = 30

-- Entries from which a model's memory is worth a full collection before the next is made.
local LARGE = 1e5

-- Before its own scan, a width stands at a third of the extent.
local USUAL = -1.2

local LEAST_SQUARES = { direct = true, svd = true, krylov = true }

---@param problem Problem
---@param many? boolean
---@param uses? Use[] the problem's, if they are at hand
---@return Session
function Session.new(problem, many, uses)
  local self = { problem = problem, uses = uses or uses_of(problem), many = many or false, attempts = 1, kept = {} }
  self.tunables, self.parameter_autos, self.models = {}, {}, {}
  self.quadratic = #self.uses > 0 and self.uses[1].quadratic and not (problem.bound or problem.iterates)
  self.quadratic = self.quadratic and (not problem.solver or LEAST_SQUARES[problem.solver.name]) or false
  for j, unknown in ipairs(problem.unknowns) do
    local tunable = unknown.space.tunable and unknown.space.tunable(unknown.options, self.uses[j])
    self.tunables[j] = tunable
    for _, auto in ipairs(tunable and tunable.autos or {}) do
      table.insert(self.parameter_autos, auto)
    end
  end
  return setmetatable(self, Session)
end

---@param given? table<Auto, number> values for some of the autos
---@return Task to choose all else that is open
function Session:task(given)
  return Task.new(self.problem, given or {}, self.parameter_autos, next(self.tunables) ~= nil)
end

---@return Session? that of the problem without its copied rows, if it has any
function Session:distinct()
  if self.kept.distinct == nil then
    local problem = self.problem.distinct and self.problem.distinct()
    self.kept.distinct = problem and Session.new(problem, self.many) or false
  end
  return self.kept.distinct or nil
end

---A space's parameters before any has been chosen.
---@param tunable Tunable
---@return number[]
function Session.usual(tunable) return ((tunable.together and USUAL or 0) * arrays.ones(tunable.count)):totable() end

---@param attempt integer
---@return Setting
function Session:first_setting(attempt)
  local setting = { resolutions = {}, parameters = {}, options = {}, attempt = attempt }
  for j, tunable in pairs(self.tunables) do
    setting.parameters[j] = Session.usual(tunable)
    if tunable.candidates then setting = self:with_options(setting, j, tunable.candidates[1]) end
  end
  return setting
end

---@param setting Setting
---@param j integer
---@return table the options under which an unknown is bound
function Session:options(setting, j) return setting.options[j] or self.problem.unknowns[j].options end

---@param setting Setting
---@param j integer
---@return Tunable? what is open under those
function Session:tunable(setting, j)
  if not setting.options[j] then return self.tunables[j] end
  return self.problem.unknowns[j].space.tunable(setting.options[j], self.uses[j])
end

---The setting with other options for an unknown, and their usual parameters.
---@param setting Setting
---@param j integer
---@param options table
---@return Setting
function Session:with_options(setting, j, options)
  setting = copy(setting, { options = copy(setting.options, { [j] = options }) })
  local tunable = self:tunable(setting, j)
  setting.parameters = copy(setting.parameters, { [j] = tunable and Session.usual(tunable) or false })
  return setting
end

---@param setting Setting
---@return boolean whether some unknown has a surer form than the setting's
function Session:has_fallback(setting) return math.max(setting.attempt, 1) < self.attempts end

---@param setting Setting
---@return Basis[] bases, Basis[] blocks
function Session:bind(setting)
  local bases, blocks, size = {}, {}, 0
  for j, unknown in ipairs(self.problem.unknowns) do
    local own = { resolution = setting.resolutions[j], parameters = setting.parameters[j] }
    bases[j] = unknown.space.bind(self:options(setting, j), self.uses[j], own)
    size = size + bases[j].size
  end
  local krylov = false
  self.attempts = 1
  for j, basis in ipairs(bases) do
    local forms = basis.forms and basis:forms(self.uses[j], size - basis.size)
    local form = forms and (forms[math.min(setting.attempt, #forms)] or forms[1])
    blocks[j] = form and form(basis, self.uses[j], setting.resolutions[j]) or basis
    self.attempts = math.max(self.attempts, forms and #forms or 1)
    krylov = krylov or blocks[j].solver == "krylov"
  end
  if self.uses[1].solver == "krylov" and not krylov then
    check.fail("%s: solver.krylov cannot do this problem: it needs an rbf function", self.problem.who)
  end
  return bases, blocks
end

---@param setting Setting
---@return string
function Session:key(setting)
  local words = { tostring(setting.attempt) }
  for j in ipairs(self.uses) do
    local own = setting.resolutions[j] or { size = 0 }
    words[#words + 1] = ("%d %a %p"):format(own.size, own.span or 0, setting.options[j])
    if own.layout then words[#words + 1] = ("%a"):format(own.layout:dot(arrays.sqrt(arrays.range(1, #own.layout)))) end
    for _, t in ipairs(setting.parameters[j] or {}) do
      words[#words + 1] = ("%a"):format(t)
    end
  end
  return table.concat(words, " ")
end

---@param setting Setting
---@param task Task
---@return Model
function Session:model(setting, task)
  local key, problem = self:key(setting), self.problem
  if self.models[key] then return self.models[key] end
  local _, last = next(self.models)
  if last and (not self.many or task.trial) then
    local large = last.rows > LARGE
    self.models, last = {}, nil -- luacheck: ignore 311 (its design is as large as the next one's)
    if large then collectgarbage() end
  end
  local searched = #task.autos > 0 or self.many or task.smooth or task.trial and problem.terms[1].outputs
  local purpose = { solves = searched and SOLVES or 1, solver = problem.solver, bound = problem.bound }
  purpose.leverages = task.rule.leverages and task:open()
  local bases, blocks = self:bind(setting)
  self.models[key] = Model.new(problem, self.uses, bases, blocks, purpose)
  return self.models[key]
end

---The model as a task's rule sees it.
---@param setting Setting
---@param task Task
---@return Model
function Session:viewed(setting, task)
  local model = self:model(setting, task)
  return task.view and task.view(model) or model
end

---Lets go of what the models have kept under a key.
---@param key any
function Session:forget(key)
  for _, model in pairs(key and self.models or {}) do
    model.kept[key] = nil
  end
end

return Session
