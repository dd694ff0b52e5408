-- A study's declaration, checked, and the numbering of its runs. A run is one trial of one case. The first name in
-- sorted order varies slowest, and the trial fastest.
local check = require "base.check"
local is_array = require("data.native").is_array

---@alias CaseValue number|string|boolean

---@class StudyPlan
---@field title? string
---@field description? string
---@field seed integer
---@field trials integer
---@field threads integer
---@field names string[] of the cases' values, sorted
---@field values table<string, CaseValue[]>
---@field count integer of runs
---@field tolerances table<string, number> by result
---@field tolerance number for the other results
---@field run fun(case: table, rng: any): table
---@field report? fun(results: DataTable, summary: DataTable)
local Plan = require "base.class"()

local OPTIONS = { "title", "description", "seed", "trials", "cases", "run", "report", "tolerance", "threads" }
local MOST_RUNS, MOST_THREADS, TOLERANCE = 1000000, 1024, 1e-6
local EXACT = 1 << 53 -- a lock holds doubles

---Whether every file of a study can hold the value as text.
---@param value any
---@return boolean
function Plan.is_text(value) return type(value) == "string" and utf8.len(value) ~= nil and not value:find "\0" end

---@param name any
---@return boolean
function Plan.is_name(name) return Plan.is_text(name) and name ~= "" and not (name:find "^%s" or name:find "%s$") end

---A value as text. A number reads back exactly.
---@param value CaseValue
---@return string
function Plan.text(value)
  if type(value) ~= "number" then return tostring(value) end
  if value - value ~= 0 then return value > 0 and "Inf" or value < 0 and "-Inf" or "NaN" end
  local short = ("%.15g"):format(value)
  return tonumber(short) == value and short or ("%.17g"):format(value)
end

---@param name string
---@param list any
---@return CaseValue[]
local function values_of(name, list)
  if is_array(list) and list.cols == 1 then list = require("data.native").vector(list):totable() end
  if type(list) ~= "table" or #list == 0 or #check.sorted_keys(list) > 0 then
    check.fail("study: cases.%s must be a list of one or more values, as in { 1, 2, 5 }", name)
  end
  local values, seen = {}, {}
  for position in next, list do
    local value = list[position]
    if math.type(position) ~= "integer" or position < 1 or position > 1 and list[position - 1] == nil then
      check.fail("study: cases.%s has a gap: a value before number %s is nil", name, check.describe(position))
    elseif not (type(value) == "boolean" or type(value) == "number" and value == value or Plan.is_text(value)) then
      check.fail(
        "study: cases.%s[%d] must be a number, UTF-8 text or a boolean, not %s; list names, and look them up in `run`",
        name,
        position,
        check.describe(value)
      )
    elseif seen[Plan.text(value)] then
      check.fail("study: cases.%s lists %s twice; `trials` repeats a case", name, check.describe(value))
    end
    values[position], seen[Plan.text(value)] = value, true
  end
  return values
end

---@param cases any
function Plan:read_cases(cases)
  local usage = 'study: `cases` must name lists of values, as in cases = { n = { 10, 100 }, loss = { "huber" } }'
  if type(cases) ~= "table" then check.fail(usage) end
  for name in next, cases do
    if not Plan.is_name(name) then check.fail(usage) end
    if name == "trial" then check.fail "study: 'trial' cannot name a case's value; set `trials` to their number" end
  end
  local count = self.trials + 0.0
  self.names, self.values = check.sorted_keys(cases), {}
  for _, name in ipairs(self.names) do
    self.values[name] = values_of(name, cases[name])
    count = count * #self.values[name]
  end
  if count > MOST_RUNS then
    check.fail("study: cases times trials make %.15g runs, and the limit is %d; split the study", count, MOST_RUNS)
  end
  self.count = math.floor(count)
end

---@param given any a number, or a table of them by result with the one for the others first
function Plan:read_tolerance(given)
  self.tolerance, self.tolerances = TOLERANCE, {}
  for name, value in pairs(type(given) == "table" and given or { given }) do
    if type(value) ~= "number" or value ~= value or value < 0 or name ~= 1 and type(name) ~= "string" then
      check.fail("study: a tolerance must be a number, zero or more, not %s", check.describe(value))
    elseif name == 1 then
      self.tolerance = value
    else
      self.tolerances[name] = value
    end
  end
end

---@param declaration any
---@return StudyPlan
function Plan.new(declaration)
  local given = check.options("study", declaration, OPTIONS)
  local function option(name, default) return given[name] == nil and default or given[name] end
  if type(given.run) ~= "function" then
    check.fail("study: `run` must be a function(case, rng), not %s", check.describe(given.run))
  elseif given.report ~= nil and type(given.report) ~= "function" then
    check.fail("study: `report` must be a function(results), not %s", check.describe(given.report))
  end
  for _, name in ipairs { "title", "description" } do
    if not Plan.is_text(option(name, "")) then
      check.fail("study: `%s` must be UTF-8 text, not %s", name, check.describe(given[name]))
    end
  end
  local plan = setmetatable({
    title = given.title,
    description = given.description,
    run = given.run,
    report = given.report,
    seed = check.integer("study", "seed", option("seed", 1), -EXACT, EXACT),
    trials = check.integer("study", "trials", option("trials", 1), 1),
    threads = check.integer("study", "threads", option("threads", 1), 1, MOST_THREADS),
  }, Plan)
  plan:read_cases(option("cases", {}))
  plan:read_tolerance(given.tolerance)
  return plan
end

---@param index integer of a run, from 1
---@return table<string, CaseValue> case
---@return integer trial
function Plan:case(index)
  local case, rest = {}, (index - 1) // self.trials
  for k = #self.names, 1, -1 do
    local values = self.values[self.names[k]]
    case[self.names[k]], rest = values[rest % #values + 1], rest // #values
  end
  return case, (index - 1) % self.trials + 1
end

---How messages name a run, as in `loss = "huber", n = 10, trial 3`.
---@param names string[]
---@param case table<string, CaseValue>
---@param trial number
---@return string
function Plan.label(names, case, trial)
  local parts = {}
  for k, name in ipairs(names) do
    parts[k] = ("%s = %s"):format(name, check.describe(case[name]))
  end
  parts[#parts + 1] = "trial " .. Plan.text(trial)
  return table.concat(parts, ", ")
end

---@param index integer
---@return string
function Plan:describe(index) return Plan.label(self.names, self:case(index)) end

---Text that differs between any two plans whose runs differ.
---@return string
function Plan:identity()
  local parts = { ("%d %d %d"):format(self.seed, self.trials, self.threads) }
  for _, name in ipairs(self.names) do
    parts[#parts + 1] = ("%q:"):format(name)
    for _, value in ipairs(self.values[name]) do
      parts[#parts + 1] = ("%q"):format(value)
    end
  end
  return table.concat(parts, " ")
end

return Plan
