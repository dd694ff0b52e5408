-- Reads the fields of a saved function. Each is checked, and a bad one is named.
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"

---@class Saved
---@field fields table
---@field place string where in the file
local Saved = require "base.class"()

---@param fields table
---@param place string
---@return Saved
function Saved.new(fields, place) return setmetatable({ fields = fields, place = place }, Saved) end

---@param condition any
---@param name string
function Saved:require(condition, name)
  if not condition then check.fail("its field %s%s is missing or wrong", self.place, name) end
end

---@param name string
---@return boolean
function Saved:has(name) return self.fields[name] ~= nil end

---@param name string
---@param kind string
---@return any
function Saved:typed(name, kind)
  self:require(type(self.fields[name]) == kind, name)
  return self.fields[name]
end

---@param name string
---@return number
function Saved:number(name) return self:typed(name, "number") end

---@param name string
---@return string
function Saved:text(name) return self:typed(name, "string") end

---@param name string
---@return boolean
function Saved:boolean(name) return self:typed(name, "boolean") end

---@param name string
---@return Saved
function Saved:part(name) return Saved.new(self:typed(name, "table"), self.place .. name .. ".") end

---@param name string
---@param least integer
---@param most integer
---@return integer
function Saved:integer(name, least, most)
  local whole = math.tointeger(self:number(name))
  self:require(whole and whole >= least and whole <= most, name)
  return whole --[[@as integer]]
end

---@param name string
---@return Saved[]
function Saved:parts(name)
  local list = {}
  for i, entry in ipairs(self:typed(name, "table")) do
    self:require(type(entry) == "table", name)
    list[i] = Saved.new(entry, ("%s%s[%d]."):format(self.place, name, i))
  end
  return list
end

---@param name string
---@param count integer
---@return string[]
function Saved:texts(name, count)
  local list = self:typed(name, "table")
  for i = 1, count do
    self:require(#list == count and type(list[i]) == "string", name)
  end
  return list
end

---@param name string
---@param length? integer
---@return Array
function Saved:vector(name, length)
  local v = self.fields[name]
  self:require(arrays.is_array(v) and #v == (length or #v), name)
  return v
end

---Whole numbers from 1.
---@param name string
---@param most integer
---@param length? integer
---@return Array
function Saved:indices(name, most, length)
  local v = self:vector(name, length)
  self:require(#arrays.where(v, 0, most) == #v and arrays.largest(v - arrays.floor(v)) == 0, name)
  return v
end

---@param name string
---@param rows? integer
---@param cols? integer
---@return Saved, integer, integer
function Saved:shaped(name, rows, cols)
  local part, most = self:part(name), (1 << 31) - 1
  return part, part:integer("rows", rows or 0, rows or most), part:integer("cols", cols or 0, cols or most)
end

---@param name string
---@param rows? integer
---@param cols? integer
---@return Array
function Saved:matrix(name, rows, cols)
  local part, m, n = self:shaped(name, rows, cols)
  return arrays.reshape(part:vector("values", m * n), m, n)
end

---A vector or a matrix.
---@param name string
---@param rows integer
---@return Array
function Saved:columns(name, rows)
  if arrays.is_array(self.fields[name]) then return self:vector(name, rows) end
  return self:matrix(name, rows)
end

---A dense or a sparse matrix.
---@param name string
---@param rows integer
---@param cols integer
---@return Operator
function Saved:operator(name, rows, cols)
  local part = self:shaped(name, rows, cols)
  if not part:has "i" then return self:matrix(name, rows, cols) end
  local values = part:vector "values"
  local i = part:indices("i", rows, #values)
  local j = part:indices("j", cols, #values)
  return operator.compose(operator.placement(i, rows), operator.selection(j, cols, values))
end

return Saved
