-- Choosing, sorting, grouping and splitting the rows of a table, a matrix, a vector or a list. Each finds indices,
-- and takes a copy of those rows.
local captions = require "data.captions"
local check = require "base.check"
local native = require "data.native"
local tables = require "data.table"
local texts = require "data.texts"

local select_rows = {}

---@alias HasRows DataTable|Array|any[]

---@param value any
---@return boolean
local function is_list(value)
  if type(value) ~= "table" then return false end
  return texts.reason(value) ~= nil or not getmetatable(value) and (#value > 0 or next(value) == nil)
end

---@param who string
---@param d any
---@return integer rows
local function count_rows(who, d)
  if not (tables.contents(d) or native.is_array(d) or is_list(d)) then
    check.fail("%s: a table of columns, an array or a list expected, got %s", who, check.describe(d))
  end
  return #d
end

---@param who string
---@param what string
---@param value any
---@return Array
local function vector_of(who, what, value)
  if not (native.is_array(value) or is_list(value)) then
    check.fail("%s: %s must be a vector or a list, not %s", who, what, check.describe(value))
  end
  local v = native.array(value)
  if v.cols ~= 1 then check.fail("%s: %s must be a vector, not a %d by %d matrix", who, what, v.rows, v.cols) end
  return v
end

---@param d any
---@param indices Array valid ones
---@return any
local function take(d, indices)
  if native.is_array(d) then return captions.carry(d:take(indices), d) end
  local t = tables.contents(d)
  if not t then return texts.take(d, indices) end
  local columns = {}
  for j, column in ipairs(t.columns) do
    columns[j] = native.is_array(column) and native.methods.take(column, indices) or texts.take(column, indices)
  end
  return tables.new(tables.names(d), columns, t.hint)
end

---@param d HasRows
---@param indices ArrayLike
---@return any
function select_rows.rows(d, indices)
  local n, places = count_rows("data.rows", d), vector_of("data.rows", "the indices", indices)
  local stray = native.stray_index(places, n)
  if stray then
    local hint = places[stray] == 0 and "; for a mask of 0 and 1, use data.where" or ""
    local message = "data.rows: %s, at position %d, is not one of the %d rows%s"
    check.fail(message, check.describe(places[stray]), stray, n, hint)
  end
  return take(d, places)
end

---The columns of a table, each looked up when it is first asked for.
---@param d DataTable
---@return table
local function columns_by_key(d)
  local copy = tables.view(d)
  return setmetatable({}, {
    __index = function(found, key)
      found[key] = copy[key]
      return found[key]
    end,
  })
end

---@param value any
---@return any
local function itself(value) return value end

---@param d HasRows
---@param test any
---@return Array
local function mask_of(d, test)
  local n = count_rows("data.where", d)
  if type(test) == "function" then
    if tables.contents(d) then
      return native.mask(test, n, columns_by_key(d --[[@as DataTable]]), true)
    end
    return native.mask(test, n, d)
  end
  if not (native.is_array(test) or is_list(test)) then
    local usage = 'a vector such as d.x:above(0), or a function such as function(row) return row.site == "a" end'
    check.fail("data.where: the test must be %s, not %s", usage, check.describe(test))
  end
  if #test ~= n then check.fail("data.where: the test has %d values, but there are %d rows", #test, n) end
  if is_list(test) and type(test[1]) == "boolean" then return native.mask(itself, n, test) end
  return vector_of("data.where", "the test", test)
end

---@param d HasRows
---@param test ArrayLike|boolean[]|fun(row: any): any
---@return any
function select_rows.where(d, test) return take(d, native.marked(mask_of(d, test))) end

---What rows are sorted or grouped by: a column, by name or number, or a value for each row.
---@param who string
---@param d any
---@param key any
---@return Array numbers that order as the labels do
---@return Column labels
local function key_of(who, d, key)
  local n, labels = count_rows(who, d), key
  if type(key) == "string" or type(key) == "number" then
    if tables.contents(d) then
      labels = d[key]
    elseif native.is_array(d) and type(key) == "number" then
      labels = d:col(key)
    else
      check.fail("%s: only a table has a column %s; give a value for each row", who, check.describe(key))
    end
  elseif not (native.is_array(key) or is_list(key)) then
    check.fail("%s: a column's name expected, or a value for each row, not %s", who, check.describe(key))
  end
  if #labels ~= n then
    local hint = "; it is one column's name, or a value for each row"
    check.fail("%s: the key has %d values, but there are %d rows%s", who, #labels, n, hint)
  end
  if is_list(labels) and (type(labels[1]) == "string" or texts.reason(labels)) then
    return native.ranks(labels), labels
  end
  labels = vector_of(who, "the key", labels)
  return labels, labels
end

---Stable sorts by each key, from the last to the first, leave the rows in the order of all.
---@param d HasRows
---@param ... string|integer|Column
---@return any
function select_rows.sort(d, ...)
  local keys, order = table.pack(...), nil
  while keys.n > 1 and keys[keys.n] == nil do
    keys.n = keys.n - 1
  end
  for k = math.max(keys.n, 1), 1, -1 do
    local is_options = type(keys[k]) == "table" and not getmetatable(keys[k]) and not is_list(keys[k])
    if is_options then check.no_more("data.sort", "to sort downwards, give -d.name as the key", keys[k]) end
    local numbers = key_of("data.sort", d, keys[k])
    if order then
      order = order:take(numbers:take(order):argsort())
    else
      order = numbers:argsort()
    end
  end
  return take(d, order)
end

---@param d HasRows
---@param key string|integer|Column
---@return fun(): any, any
function select_rows.groups(d, key)
  local numbers, labels = key_of("data.groups", d, key)
  local order = numbers:argsort()
  local ends = native.run_ends(numbers:take(order))
  local source, k = tables.contents(d) and tables.view(d --[[@as DataTable]]) or d, 0
  labels = take(labels, order:take(ends))
  return function()
    if k == #ends then return nil end
    k = k + 1
    return labels[k], take(source, order:slice(k > 1 and ends[k - 1] + 1 or 1, ends[k]))
  end
end

---@param d HasRows
---@param share number
---@param rng Random
---@return any, any
function select_rows.split(d, share, rng)
  local n = count_rows("data.split", d)
  if check.finite("data.split", "the share", share) < 0 or share > 1 then
    check.fail("data.split: the share must lie from 0 to 1, not %g", share)
  end
  if (getmetatable(rng) or {}).__name ~= "batten.random" then
    check.fail("data.split: a generator such as data.random(1) expected, got %s", check.describe(rng))
  end
  local is_second = rng:permutation(n):above(math.floor(share * n + 0.5))
  return take(d, native.marked(1 - is_second)), take(d, native.marked(is_second))
end

return select_rows
