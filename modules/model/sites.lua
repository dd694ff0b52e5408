-- Sites as users write them: a vector, a vector per coordinate, a matrix or table with a row per site, or numbers.
local arrays = require "linalg.arrays"
local captions = require "data.captions"
local check = require "base.check"
local codes = require "data.codes"
local tables = require "data.table"

local sites = {}

---@param who string
---@param value any
---@return Array
local function as_array(who, value)
  if type(value) ~= "table" and not arrays.is_array(value) then
    check.fail("%s: sites must be numbers, vectors or a matrix, not %s", who, check.describe(value))
  end
  return arrays.array(value)
end

---Whether a value is a table of options, which no sites can be.
---@param value any
---@return boolean
function sites.is_options(value) return type(value) == "table" and not getmetatable(value) and #value == 0 end

---The sites as a matrix or a vector, which may be the caller's own array, and whether they were numbers.
---@param who string
---@param ... any
---@return Array, boolean single
function sites.of(who, ...)
  local count, columns, rows = select("#", ...), { ... }, nil
  if count == 0 then check.fail("%s: sites expected", who) end
  if count == 1 and type(columns[1]) ~= "number" then return as_array(who, columns[1]), false end
  local last = columns[count]
  if sites.is_options(last) and next(last) then check.no_more(who, "it takes only sites", last) end
  for k = 1, count do
    if type(columns[k]) ~= "number" then
      columns[k] = as_array(who, columns[k])
      rows = rows or columns[k].rows
      if columns[k].rows ~= rows then
        check.fail("%s: one coordinate has %d values and another has %d", who, rows, columns[k].rows)
      end
    end
  end
  if not rows then return arrays.array { columns }, true end
  for k = 1, count do
    if type(columns[k]) == "number" then columns[k] = columns[k] * arrays.ones(rows) end
  end
  return captions.carry(arrays.beside(columns), table.unpack(columns)), false
end

---@alias TakesText fun(axis: integer, texts: string[]): boolean

---One coordinate with its texts as codes, if it may have any.
---@param value any
---@param axis integer
---@param takes_text TakesText
---@return any
local function coded(value, axis, takes_text)
  if type(value) == "string" then return takes_text(axis, { value }) and codes.of(value) or value end
  local texts = type(value) == "table" and arrays.texts(value)
  if not (texts and takes_text(axis, texts)) then return value end
  return captions.carry(codes.of_list(texts), value)
end

---As `sites.of`, where some coordinates may be labels.
---@param who string
---@param takes_text? TakesText
---@param ... any
---@return Array, boolean single
function sites.labelled(who, takes_text, ...)
  if not takes_text then return sites.of(who, ...) end
  local given, axis = table.pack(...), 1
  for k = 1, given.n do
    local contents = tables.contents(given[k])
    if contents then
      local columns = {}
      for j, column in ipairs(contents.columns) do
        columns[j] = coded(column, axis + j - 1, takes_text)
      end
      given[k] = tables.new(contents.names, columns)
      axis = axis + #columns
    else
      given[k] = coded(given[k], axis, takes_text)
      axis = axis + (arrays.is_array(given[k]) and given[k].cols or 1)
    end
  end
  return sites.of(who, table.unpack(given, 1, given.n))
end

---The column names of a table.
---@param value any
---@return string[]?
function sites.names(value)
  local meta = type(value) == "table" and getmetatable(value)
  return meta and meta.__names and meta.__names(value) or nil
end

return sites
