-- The outcomes of a study's runs as columns, and the tables made from them.
local Plan = require "study.plan"
local check = require "base.check"
local native = require "data.native"
local tables = require "data.table"

local results = {}

---@class ResultColumn
---@field name string
---@field role "case"|"trial"|"result"
---@field type "number"|"text"
---@field values (number|string)[] NaN or "" where a run gave none

---@class Results
---@field columns ResultColumn[]
---@field failures { row: integer, message: string }[]

local LONGEST_VECTOR = 10000 -- each element is a column of every row

---The name of a result, and the index if the column is an element of a vector.
---@param column string
---@return string, number
function results.stem(column)
  local name, index = column:match "^(.+)%[(%d+)%]$"
  return name or column, tonumber(index) or 0
end

---What a run's result puts in its row, by column. A vector takes the columns `name[1]`, `name[2]`, ...
---@param name string
---@param value any
---@return table<string, number|string>?
---@return string? fault
function results.cells(name, value)
  if type(value) == "boolean" then value = value and 1 or 0 end
  if type(value) == "number" then return { [name] = value * 1.0 } end
  if Plan.is_text(value) then return { [name] = value } end
  local is_list = type(value) == "table" and not getmetatable(value) and #value > 0
  if not (is_list or native.is_array(value) and value.cols == 1) then
    local found = native.is_array(value) and "a matrix" or check.describe(value)
    return nil, "must be a number, a vector, UTF-8 text or a boolean, not " .. found
  end
  if #value > LONGEST_VECTOR then return nil, ("has %d values, and the limit is %d"):format(#value, LONGEST_VECTOR) end
  local cells = {}
  for k = 1, #value do
    if type(value[k]) ~= "number" then return nil, "must hold numbers, not " .. check.describe(value[k]) end
    cells[("%s[%d]"):format(name, k)] = value[k] * 1.0
  end
  return cells
end

---@param a string
---@param b string
---@return boolean
local function precedes(a, b)
  local a_name, a_index = results.stem(a)
  local b_name, b_index = results.stem(b)
  if a_name ~= b_name then return a_name < b_name end
  if a_index ~= b_index then return a_index < b_index end
  return a < b
end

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
  local names = check.sorted_keys(found)
  table.sort(names, precedes)
  for _, name in ipairs(names) do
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
      local v, stem = native.vector(column.values), results.stem(column.name)
      local name = stem .. "_se" .. column.name:sub(#stem + 1)
      add(column.name, function(first, last) return v:slice(first, last):mean() end)
      if trials > 1 and not taken[name] then
        add(name, function(first, last) return v:slice(first, last):std() / math.sqrt(trials) end)
      end
    end
  end
  return tables.from_pairs(list)
end

return results
