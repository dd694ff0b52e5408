-- Does the runs of a plan in this process, so that none can tell which came before it.
local Plan = require "study.plan"
local State = require "study.state"
local arrays = require "data.native"
local check = require "base.check"
local explain = require "help.explain"
local native = require "study.native"
local results = require "study.results"

---What a run returned, by name, or else the message that it raised.
---@alias RunOutcome table<string, number|string>|string

---@param plan StudyPlan
---@param returned any
---@return RunOutcome
local function outcome_of(plan, returned)
  local usage = "`run` must return a table of named results, as in { error = e }, or a vector"
  if arrays.is_array(returned) then returned = { value = returned } end
  if type(returned) ~= "table" or debug.getmetatable(returned) then
    return ("%s, not %s"):format(usage, check.describe(returned))
  end
  for name in next, returned do
    if not Plan.is_name(name) then return usage .. ", with no list in it and no space around a name" end
  end
  local outcome = {}
  for _, name in ipairs(check.sorted_keys(returned)) do
    local cells, fault = results.cells(name, returned[name])
    if not cells then return ("the result '%s' %s"):format(name, fault) end
    for column, value in pairs(cells) do
      if name == "trial" or plan.values[name] or plan.values[column] or outcome[column] then
        return ("the result '%s' has the name of another column; rename it"):format(name)
      end
      outcome[column] = value
    end
  end
  return outcome
end

---@param plan StudyPlan
---@return fun(index: integer): RunOutcome
return function(plan)
  local state = State.new(plan.run)
  return function(index)
    local case, trial = plan:case(index)
    math.randomseed(plan.seed, trial)
    setmetatable(case, { __index = { trial = trial } })
    local ok, returned = xpcall(plan.run, explain, case, arrays.random(plan.seed, trial))
    local outcome = ok and outcome_of(plan, returned) or tostring(returned)
    state:restore()
    native.poll()
    return outcome
  end
end
