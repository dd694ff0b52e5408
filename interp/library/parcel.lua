-- A script's value in the form that values.c turns into a batten_value.
local check = require "base.check"
local lookup = require "help.lookup"
local native = require "data.native"
local tables = require "data.table"

---@class Parcel
---@field type string one of those in values.c
---@field name? string
---@field content any a plain value, an array, a list of parcels or a fitted function

local parcel = {}

local DEEPEST = 100 -- as in values.c

---@param value any
---@return boolean
function parcel.is_fitted(value)
  local class = lookup.class_of(value)
  return class ~= nil and class.name == "Fitted"
end

---@param text string
---@return string
local function c_text(text)
  if text:find "\0" then check.fail "text that holds a zero byte cannot be returned" end
  return text
end

---The documented fields of an object such as a solution, but for those that this one has no value for.
---@param object any
---@param class Entry
---@return table<string, any>
local function fields_of(object, class)
  local fields = {}
  for _, member in ipairs(class.members) do
    if member.kind == "value" then
      local known, value = pcall(function() return object[member.key] end)
      if known then fields[member.key] = value end
    end
  end
  return fields
end

---@param value any anything but an array, a fitted function, a number, text, a boolean or nil
---@return string type, any[] items, string[] names
local function taken_apart(value)
  local contents = tables.contents(value)
  if contents then return "table", contents.columns, contents.names end
  local class = lookup.class_of(value)
  local plain = class and fields_of(value, class) or value
  if type(plain) ~= "table" or class and next(plain) == nil then
    check.fail("%s cannot be returned; return its values", check.describe(value))
  end
  local count = 0
  for _ in next, plain do
    count = count + 1
  end
  local names, items = check.sorted_keys(plain), {}
  for k = 1, names[1] and #names or count do
    items[k] = rawget(plain, names[k] or k)
    if items[k] ~= nil then count = count - 1 end
  end
  if count > 0 then check.fail "a table that is returned must be a list without gaps, or have only names for keys" end
  return names[1] and "record" or "list", items, names
end

---@param value any
---@param functions Parcel[] gains the parcel of each fitted function
---@param depth? integer
---@return Parcel
function parcel.of(value, functions, depth)
  local kind = type(value)
  if kind == "number" then return { type = math.type(value), content = value } end
  if kind == "string" then return { type = kind, content = c_text(value) } end
  if kind == "nil" or kind == "boolean" then return { type = kind, content = value } end
  if native.is_array(value) then return { type = native.is_matrix(value) and "matrix" or "vector", content = value } end
  if parcel.is_fitted(value) then
    functions[#functions + 1] = { type = "function", content = value }
    return functions[#functions]
  end
  depth = depth or 0
  if depth > DEEPEST then check.fail("a value is nested more than %d deep, or holds itself", DEEPEST) end
  local container, items, names = taken_apart(value)
  local parcels = {}
  for k, item in ipairs(items) do
    parcels[k] = parcel.of(item, functions, depth + 1)
    parcels[k].name = names[k] and c_text(names[k])
  end
  return { type = container, content = parcels }
end

return parcel
