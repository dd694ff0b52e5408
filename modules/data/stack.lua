-- data.stack: tables, arrays or lists, one below the other.
local captions = require "data.captions"
local check = require "base.check"
local native = require "data.native"
local tables = require "data.table"
local texts = require "data.texts"

local stack = {}

---@param part Column
---@return "text"|"dates"|"numbers"|nil kind nil if it has no values, and so goes with any other
local function kind_of(part)
  if not native.is_array(part) then return #part > 0 and "text" or nil end
  ---@cast part Array
  local starts_with_value = part.rows * part.cols > 0 and part:get(1, 1) == part:get(1, 1)
  if not starts_with_value and part:missing():sum() == part.rows * part.cols then return nil end
  return native.is_dates(part) and "dates" or "numbers"
end

---@param parts Column[]
---@param model string[] one of them
---@return string[]
local function join_texts(parts, model)
  local whole = {}
  for _, part in ipairs(parts) do
    if native.is_array(part) then part = native.take_list({ "" }, native.ones(#part)) end
    table.move(part, 1, #part, #whole + 1, whole)
  end
  return texts.column(whole, texts.reason(model))
end

---@param what string
---@param parts Column[]
---@return Column
local function join(what, parts)
  local kind, first = nil, 1
  for k, part in ipairs(parts) do
    local own = kind_of(part)
    if own and kind and own ~= kind then
      check.fail("data.stack: %s holds %s in entry %d, but %s in entry %d", what, kind, first, own, k)
    elseif own and not kind then
      kind = own
      first = k
    end
  end
  if kind == "text" then return join_texts(parts, parts[first] --[=[@as string[]]=]) end
  local arrays = {}
  for _, part in ipairs(parts) do
    if #part > 0 then arrays[#arrays + 1] = part end
  end
  if #arrays == 0 then arrays[1] = native.is_array(parts[1]) and parts[1] or native.zeros(0) end
  local whole = native.stack_arrays(arrays)
  return kind == "dates" and native.mark_dates(whole) or whole
end

---The columns of one entry, in the order of the names.
---@param names string[]
---@param d any
---@param k integer its place in the list
---@return Column[]
local function matching_columns(names, d, k)
  local t = tables.contents(d)
  if not t then check.fail("data.stack: entry 1 is a table, but entry %d is %s", k, check.describe(d)) end
  ---@cast t TableContents
  if table.concat(t.names, "\0") == table.concat(names, "\0") then return t.columns end
  local places, columns, is_used = tables.places(t.names, names), {}, {}
  local message = "data.stack: entry %d has no column '%s', which entry %d has; add it, or drop it with data.except"
  for j, name in ipairs(names) do
    if not places[j] then check.fail(message, k, name, 1) end
    columns[j] = t.columns[places[j]]
    is_used[places[j]] = true
  end
  for j, name in ipairs(t.names) do
    if not is_used[j] then check.fail(message, 1, name, k) end
  end
  return columns
end

---@param list DataTable[]
---@return DataTable
local function join_tables(list)
  local names, entries, columns = tables.names(list[1]), {}, {}
  for k = 1, #list do
    entries[k] = matching_columns(names, list[k], k)
  end
  for j, name in ipairs(names) do
    local parts = {}
    for k, entry in ipairs(entries) do
      parts[k] = entry[j]
    end
    columns[j] = join(("column '%s'"):format(name), parts)
  end
  return tables.new(names, columns)
end

---@param list HasRows[]
---@return any
function stack.stack(list)
  if type(list) ~= "table" or getmetatable(list) or #list == 0 then
    check.fail "data.stack: a list of tables or of arrays expected, as in data.stack{ d, e }"
  end
  check.options("data.stack", list, {}, true)
  if tables.contents(list[1]) then return join_tables(list) end
  local parts = {}
  for k = 1, #list do
    if tables.contents(list[k]) then check.fail("data.stack: entry %d is a table, but entry 1 is not", k) end
    parts[k] = native.texts(list[k]) and list[k] or native.array(list[k])
  end
  local whole = join("the list", parts)
  for _, part in ipairs(parts) do
    for j = 1, native.is_array(whole) and whole.cols or 0 do
      if captions.of(part, j).name ~= captions.of(parts[1], j).name then return whole end
    end
  end
  return native.is_array(whole) and captions.of(parts[1]).name and captions.carry(whole, parts[1]) or whole
end

return stack
