-- Remembers which columns of a table an array came from, so that a plot can name its axes and a function its
-- coordinates.
local native = require "data.native"

local captions = {}

---@alias Caption { name?: string, dates?: boolean }

---@type table<Array, Caption[]>
local known = setmetatable({}, { __mode = "k" })

---The caption of one column of an array, which is empty if nothing is known.
---@param array any
---@param column? integer
---@return Caption
function captions.of(array, column)
  return known[array] and known[array][column or 1] or { dates = native.is_dates(array) }
end

---Records that a value holds these columns of a table.
---@generic T
---@param value T
---@param names string[]
---@param columns Column[]
---@return T
function captions.name(value, names, columns)
  local list = {}
  for j, name in ipairs(names) do
    list[j] = { name = name, dates = native.is_dates(columns[j]) }
  end
  known[value] = list
  return value
end

---Gives an array the captions of the values whose columns it holds side by side.
---@param array Array
---@param ... any
---@return Array
function captions.carry(array, ...)
  if select("#", ...) == 1 then
    known[array] = known[...] or native.is_dates(...) and { captions.of(...) } or nil
    return array
  end
  local list = {}
  for _, source in ipairs { ... } do
    for column = 1, native.is_array(source) and source.cols or 1 do
      list[#list + 1] = captions.of(source, column)
    end
  end
  known[array] = #list == array.cols and list or nil
  return array
end

return captions
