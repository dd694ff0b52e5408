-- `variable` and `space`: what a problem solves for.
local arity = require "base.arity"
local arrays = require "linalg.arrays"
local captions = require "data.captions"
local check = require "base.check"
local coordinates = require "model.coordinates"
local expression = require "model.expression"
local intervals = require "spaces.intervals"
local misuse = require "model.misuse"
local sites = require "model.sites"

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
---@param derivative? integer
---@param ... any
---@return Expression
local function at_sites(f, who, derivative, ...)
  local X, single, columns = coordinates.use(who, f, ...)
  if derivative and X.cols > 1 then
    check.fail("%s: a derivative as data needs sites in 1 dimension, and these have %d", who, X.cols)
  end
  if X.cols == 0 then check.fail("%s: the sites have no coordinates", who) end
  f.dimension = X.cols
  f.together = select("#", ...) == 1
  local part = { unknown = f, scale = 1, derivative = derivative, sites = arrays.snapshot(X), columns = columns }
  captions.carry(part.sites, X)
  return expression.new({ part }, false, X.rows, single and "number" or "vector")
end

---@param ... any
---@return Expression
function Function:__call(...) return at_sites(self, "space." .. self.kind, nil, ...) end

---@param at any
---@param k? integer
---@return Expression
function Function:derivative(at, k)
  if not unknowns.is_function(self) then check.fail "call derivative with a colon: f:derivative(x)" end
  k = check.integer("derivative", "the order", k or 1, 0, 100)
  return at_sites(self, "derivative", k > 0 and k or nil, at)
end

---@param a any
---@param b any
---@return Expression
function Function:integral(a, b)
  if not unknowns.is_function(self) then check.fail "call integral with a colon: f:integral(a, b)" end
  local ends, single = sites.of("integral", a, b)
  if ends.cols ~= 2 or (self.dimension or 1) > 1 then
    check.fail "integral: as an expression it needs a function of one coordinate, and ends that are numbers or vectors"
  end
  local at, map = intervals.between(ends:col(1), ends:col(2))
  return expression.mapped(at_sites(self, "integral", intervals.ANTIDERIVATIVE, at), map, single and "number" or nil)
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
