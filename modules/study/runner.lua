-- Does the runs of a plan in this process, so that none can tell which came before it.
local Plan = require "study.plan"
local State = require "study.state"
local check = require "base.check"
local explain = require "help.explain"
local native = require "study.native"
local random = require("data.native").random

---What a run returned, by name, or else the message that it raised.
---@alias RunOutcome table<string, number|string>|string

---@param plan StudyPlan
---@param returned any
---@return RunOutcome
local function outcome_of(plan, returned)
  local usage = "`run` must return a table of named results, as in { error = e }"
  if type(returned) ~= "table" or debug.getmetatable(returned) then
    return ("%s, not %s"):format(usage, check.describe(returned))
  end
  for name in next, returned do
    if not Plan.is_name(name) then return usage .. ", with no list in it and no space around a name" end
  end
  local results = {}
  for _, name in ipairs(check.sorted_keys(returned)) do
    local value = returned[name]
    if name == "trial" or plan.values[name] then
      return ("the result '%s' has the name of another column; rename it"):format(name)
    elseif type(value) == "boolean" then
      value = value and 1 or 0
    elseif type(value) ~= "number" and not Plan.is_text(value) then
      return ("the result '%s' must be a number, UTF-8 text or a boolean, not %s"):format(name, check.describe(value))
    end
    results[name] = type(value) == "number" and value * 1.0 or value
  end
  return results
end

---@param plan StudyPlan
---@return fun(index: integer): RunOutcome
return function(plan)
  local state = State.new(plan.run)
  return function(index)
    local case, trial = plan:case(index)
    math.randomseed(plan.seed, trial)
    setmetatable(case, { __index = { trial = trial } })
    local ok, returned = xpcall(plan.run, explain, case, random(plan.seed, trial))
    local outcome = ok and outcome_of(plan, returned) or tostring(returned)
    state:restore()
    native.poll()
    return outcome
  end
end
