-- How a fresh run of a study differs from its lock, a sentence for each difference.
local Plan = require "study.plan"
local check = require "base.check"
local stem = require("study.results").stem
local inputs = require "study.inputs"

-- A case's values may be computed, and so differ in their last digits on another processor.
local SAME_CASE = 1e-12

---@alias Say fun(format: string, ...: any)

---@param a CaseValue
---@param b number|string
---@param tolerance number
---@return boolean
local function agree(a, b, tolerance)
  if a == b or a ~= a and b ~= b or tolerance == math.huge then return true end
  if type(a) ~= "number" or type(b) ~= "number" then return Plan.text(a) == Plan.text(b) end
  local apart = math.abs(a - b)
  return apart < math.huge and apart <= tolerance * math.max(math.abs(a), math.abs(b))
end

---The script is matched whatever its name. A file that only `report` reads is hashed here.
---@param old Lock
---@param new Lock
---@param say Say
local function compare_inputs(old, new, say)
  local fresh, locked = {}, {}
  for _, input in ipairs(new.inputs) do
    fresh[input.role == "script" or input.path] = input
  end
  for _, input in ipairs(old.inputs) do
    local read = fresh[input.role == "script" or input.path]
    local path, now = (read or input).path, read and read.sha256 or inputs.hash(input.path)
    locked[path] = true
    if now ~= input.sha256 then
      local how = now == inputs.ABSENT and "is missing" or input.sha256 == inputs.ABSENT and "is new" or "has changed"
      say("input %s %s", path, how)
    end
  end
  for _, input in ipairs(new.inputs) do
    if not locked[input.path] then say("input %s is not in the lock", input.path) end
  end
end

---@param lock Lock
---@param role string
---@return table<string, (number|string)[]>
local function columns_of(lock, role)
  local found = {}
  for _, column in ipairs(lock.columns) do
    if column.role == role then found[column.name] = column.values end
  end
  return found
end

---@param lock Lock
---@return number[]
local function trials_of(lock)
  return select(2, next(columns_of(lock, "trial"))) --[[@as number[] ]]
end

---@param lock Lock
---@return fun(row: integer): string
local function labeller(lock)
  local cases, trials = columns_of(lock, "case"), trials_of(lock)
  local names = check.sorted_keys(cases)
  return function(row)
    local case = {}
    for name, values in pairs(cases) do
      case[name] = values[row]
    end
    return Plan.label(names, case, trials[row])
  end
end

---@param values CaseValue[]
---@return fun(value: number|string): integer? position
local function finder(values)
  local positions = {}
  for position, value in ipairs(values) do
    positions[Plan.text(value)] = position
  end
  return function(value)
    local text = Plan.text(value)
    for position = 1, positions[text] == nil and #values or 0 do
      local near = type(values[position]) == "number" and agree(values[position], value, SAME_CASE)
      positions[text] = positions[text] or near and position
    end
    return positions[text] or nil
  end
end

---@param old Lock
---@param plan StudyPlan
---@return table<integer, integer> the plan's run for each row of the lock that it has
local function match_rows(old, plan)
  local cases, trials = columns_of(old, "case"), trials_of(old)
  local runs, finders = {}, {}
  if table.concat(check.sorted_keys(cases), "\0") ~= table.concat(plan.names, "\0") then return runs end
  for _, name in ipairs(plan.names) do
    finders[name] = finder(plan.values[name])
  end
  for row, trial in ipairs(trials) do
    local case = trial >= 1 and trial <= plan.trials and trial % 1 == 0 and 0 or nil
    for _, name in ipairs(plan.names) do
      local position = finders[name](cases[name][row])
      case = case and position and case * #plan.values[name] + position - 1
    end
    runs[row] = case and case * plan.trials + math.floor(trial)
  end
  return runs
end

---@param was number|string
---@param now number|string
---@return string
local function change(was, now)
  local relative = type(was) == "number"
    and type(now) == "number"
    and math.abs(now - was) / math.max(math.abs(was), math.abs(now))
  local size = relative and relative == relative and (" (off by %.2g relative)"):format(relative) or ""
  return ("was %s, is %s%s"):format(check.describe(was), check.describe(now), size)
end

---@param lock Lock
---@return table<number, true>
local function failed_rows(lock)
  local rows = {}
  for _, failure in ipairs(lock.failures) do
    rows[failure.row] = true
  end
  return rows
end

---@param old Lock
---@param new Lock
---@param plan StudyPlan
---@param say Say
local function compare_results(old, new, plan, say)
  local was, now, shared = columns_of(old, "result"), columns_of(new, "result"), {}
  for _, name in ipairs(check.sorted_keys(was)) do
    if not now[name] then say("result '%s' is no longer returned", name) end
  end
  for _, name in ipairs(check.sorted_keys(now)) do
    if not was[name] then say("result '%s' is not in the lock", name) end
    shared[#shared + 1] = was[name] and name
  end
  local runs, matched, label = match_rows(old, plan), {}, labeller(old)
  local failed_before, fails = failed_rows(old), failed_rows(new)
  for row = 1, #old.columns[1].values do
    local run = runs[row]
    matched[run or 0] = true
    if not run then
      say("%s: no longer in the study", label(row))
    elseif fails[run] or failed_before[row] then
      say("%s: %s", label(row), fails[run] and "fails" or "failed when the lock was written")
    else
      for _, name in ipairs(shared) do
        local tolerance = plan.tolerances[name] or plan.tolerances[stem(name)] or plan.tolerance
        if not agree(was[name][row], now[name][run], tolerance) then
          say("%s: %s %s", label(row), name, change(was[name][row], now[name][run]))
        end
      end
    end
  end
  for run = 1, plan.count do
    if not matched[run] then say("%s: not in the lock", plan:describe(run)) end
  end
end

---@param old Lock
---@param new Lock
---@param plan StudyPlan that gave the new one
---@return string[]
return function(old, new, plan)
  local differences = {}
  local function say(format, ...) differences[#differences + 1] = format:format(...) end
  compare_inputs(old, new, say)
  for _, field in ipairs { "seed", "threads" } do
    if old[field] ~= new[field] then say("%s was %s, is %d", field, Plan.text(old[field]), new[field]) end
  end
  compare_results(old, new, plan, say)
  return differences
end
