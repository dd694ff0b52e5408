-- `variable` and `space`: what a problem solves for.
local Matrix = require "linalg.sparse_matrix"
local arity = require "base.arity"
local arrays = require "linalg.arrays"
local captions = require "data.captions"
local check = require "base.check"
local coordinates = require "model.coordinates"
local copy = require "base.copy"
local derivatives = require "model.derivatives"
local expression = require "model.expression"
local functionals = require "linalg.functionals"
local intervals = require "spaces.intervals"
local misuse = require "model.misuse"
local operator = require "linalg.operator"

---@class Unknown
---@field kind string "variable", or the name of its space
---@field space table the module that binds its basis
---@field options table
---@field is_function? boolean
---@field dimension? integer of the sites that it was first used at
---@field together? boolean whether those were one matrix
---@field names? string[] of its coordinates, by which it finds them in a table
local Function = require "base.class" "an unknown function"
Function.__hint = "an unknown function has values only at sites: write f(x), not f"

local unknowns = {}

-- The least that any solver needs for each entry of a variable: about a dozen vectors.
local BYTES_PER_ENTRY = 100.0

---@param value any
---@return boolean
function unknowns.is_function(value) return getmetatable(value) == Function end

---@param rows? integer
---@param cols? integer
---@return Expression
function unknowns.variable(rows, cols)
  local shape = cols ~= nil and "image" or rows ~= nil and "vector" or "number"
  rows = check.integer("variable", "the size", rows == nil and cols == nil and 1 or rows, 1)
  cols = check.integer("variable", "the number of columns", cols == nil and 1 or cols, 1)
  require("base.native").check_memory(BYTES_PER_ENTRY * rows * cols, "a variable of this size")
  local unknown =
    { kind = "variable", space = require "spaces.plain", options = { size = rows * cols, scalar = shape == "number" } }
  unknown.options.cols = cols > 1 and cols or nil
  return expression.new({ { unknown = unknown, scale = 1 } }, false, rows, shape, cols)
end

---@param f Unknown
---@param who string
---@param ... any
---@return Part values, boolean single
local function values_at(f, who, ...)
  local X, single, columns = coordinates.use(who, f, ...)
  if X.cols == 0 then check.fail("%s: the sites have no coordinates", who) end
  f.dimension = X.cols
  f.together = select("#", ...) == 1
  local part = { unknown = f, scale = 1, sites = arrays.snapshot(X), columns = columns }
  captions.carry(part.sites, X)
  return part, single
end

---@param ... any
---@return Expression
function Function:__call(...)
  local S = self.space.at_sparse and select("#", ...) == 1 and Matrix.stored_in(...)
  if S then
    self.dimension = S.cols
    return expression.new(self.space.at_sparse(S, self.options.intercept, { unknown = self, scale = 1 }), false, S.rows)
  end
  local part, single = values_at(self, "space." .. self.kind, ...)
  return expression.new({ part }, false, part.sites.rows, single and "number" or "vector")
end

---@param ... any
---@return Expression
function Function:derivative(...)
  if not unknowns.is_function(self) then check.fail "call derivative with a colon: f:derivative(x)" end
  local at, orders = derivatives.split(...)
  local part, single = values_at(self, "derivative", table.unpack(at, 1, at.n))
  part.derivative = derivatives.orders(orders, part.sites.cols)
  return expression.new({ part }, false, part.sites.rows, single and "number" or "vector")
end

---@param ... any
---@return Expression
function Function:gradient(...)
  if not unknowns.is_function(self) then check.fail "call gradient with a colon: f:gradient(sites)" end
  local values, parts = values_at(self, "gradient", ...), {}
  local n, d = values.sites.rows, values.sites.cols
  for axis = 1, d do
    local column = d > 1 and operator.placement(arrays.range((axis - 1) * n + 1, axis * n), n * d)
    parts[axis] = copy(values, { derivative = functionals.along(axis, d), map = column })
    parts[axis].columns = copy(values.columns, { own_map = column })
  end
  return expression.new(parts, false, n, d > 1 and "image" or "vector", d)
end

---How many coordinates a function has, as far as its uses so far or its space tell.
---@param f Unknown
---@return integer?
local function dimension_of(f)
  return f.dimension or f.space.dimension or f.space.coordinates and f.space.coordinates(f.options)
end

---@param a any
---@param b any
---@return Expression
function Function:integral(a, b)
  if not unknowns.is_function(self) then check.fail "call integral with a colon: f:integral(a, b)" end
  local known = dimension_of(self)
  local low, high, single = derivatives.corners(a, b, known, self.names)
  local at, map = intervals.between(low, high)
  local part = { unknown = self, scale = 1, sites = at, map = map, derivative = intervals.ANTIDERIVATIVE }
  if low.cols > 1 then self.dimension = low.cols end
  part.columns = { own_map = map, undecided = not known and low.cols == 1 and low.rows > 1 }
  return expression.new({ part }, false, low.rows, single and "number" or "vector")
end

misuse.refuse_operators(Function, Function.__hint)

for name, shape in pairs {
  at_least = { 0, "at_least" },
  at_most = { 0, "at_most" },
  increasing = { 1, "at_least" },
  decreasing = { 1, "at_most" },
  convex = { 2, "at_least" },
  concave = { 2, "at_most" },
} do
  Function[name] = function(f, argument)
    if not unknowns.is_function(f) then check.fail("call %s with a colon: f:%s(...)", name, name) end
    local fields = { name = name, order = shape[1] }
    if shape[1] == 0 and unknowns.is_function(argument) then
      return require("model.terms").between(f, argument, shape[2])
    end
    fields.level = shape[1] == 0 and check.finite(name, "the bound of a function", argument) or nil
    fields.axis = shape[1] > 0 and argument ~= nil and check.integer(name, "the axis", argument, 1, 3) or nil
    return require("model.terms").shape(f, fields, shape[2])
  end
end

---@return string
function Function:__tostring() return "an unknown function in " .. require("model.formulas").space(self) end

arity.guard("an unknown function", Function)

local space = {}
for kind, module in pairs(require "spaces.registry") do
  space[kind] = function(...)
    local class = require(module)
    return setmetatable({ kind = kind, space = class, options = class.options(...), is_function = true }, Function)
  end
end
unknowns.space = check.namespace("space", space)

return unknowns
