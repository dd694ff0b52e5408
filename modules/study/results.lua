-- The outcomes of a study's runs as columns, and the tables made from them.
local Plan = require "study.plan"
local check = require "base.check"
local tables = require "data.table"
local vector = require("data.native").vector

local results = {}

---@class ResultColumn
---@field name string
---@field role "case"|"trial"|"result"
---@field type "number"|"text"
---@field values (number|string)[] NaN or "" where a run gave none

---@class Results
---@field columns ResultColumn[]
---@field failures { row: integer, message: string }[]

---@param name string
---@param role "case"|"trial"|"result"
---@param values table<integer, CaseValue>
---@param count integer
---@return ResultColumn
local function column_of(name, role, values, count)
  local numeric = true
  for _, value in pairs(values) do
    numeric = numeric and type(value) == "number"
  end
  for row = 1, count do
    local value = values[row]
    values[row] = numeric and (value or (0 / 0)) * 1.0 or value == nil and "" or Plan.text(value)
  end
  return { name = name, role = role, type = numeric and "number" or "text", values = values }
end

---@param plan StudyPlan
---@param outcomes RunOutcome[] one for each run
---@return Results
function results.gather(plan, outcomes)
  local cases, trials, found, failures = {}, {}, {}, {}
  local function put(into, row, values)
    for name, value in pairs(values) do
      into[name] = into[name] or {}
      into[name][row] = value
    end
  end
  for row = 1, plan.count do
    local case, trial = plan:case(row)
    put(cases, row, case)
    trials[row] = trial
    if type(outcomes[row]) == "string" then
      failures[#failures + 1] = { row = row, message = outcomes[row] }
    else
      put(found, row, outcomes[row])
    end
  end
  local columns = {}
  for k, name in ipairs(plan.names) do
    columns[k] = column_of(name, "case", cases[name], plan.count)
  end
  columns[#columns + 1] = column_of("trial", "trial", trials, plan.count)
  for _, name in ipairs(check.sorted_keys(found)) do
    columns[#columns + 1] = column_of(name, "result", found[name], plan.count)
  end
  return { columns = columns, failures = failures }
end

---@param all Results
---@return DataTable
function results.table(all)
  local list = {}
  for k, column in ipairs(all.columns) do
    list[k] = { column.name, column.values }
  end
  return tables.from_pairs(list)
end

---A row for each case: its values, then the mean over the trials of each numeric result, and its standard error.
---@param plan StudyPlan
---@param all Results
---@return DataTable
function results.summary(plan, all)
  local list, trials, taken = {}, plan.trials, {}
  local function add(name, of_rows)
    local values = {}
    for first = 1, plan.count, trials do
      values[#values + 1] = of_rows(first, first + trials - 1)
    end
    list[#list + 1] = { name, values }
  end
  for _, column in ipairs(all.columns) do
    taken[column.name] = true
  end
  for _, column in ipairs(all.columns) do
    if column.role == "case" then
      add(column.name, function(first) return column.values[first] end)
    elseif column.role == "result" and column.type == "number" then
      local v, name = vector(column.values), column.name .. "_se"
      add(column.name, function(first, last) return v:slice(first, last):mean() end)
      if trials > 1 and not taken[name] then
        add(name, function(first, last) return v:slice(first, last):std() / math.sqrt(trials) end)
      end
    end
  end
  return tables.from_pairs(list)
end

return results
