-- Linear functionals of one function, a row each: scale * map * (its values or a derivative at some sites, or its means
-- over some boxes). A variable has no sites, and its entries stand for the values. An expression has such parts.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

---What is taken at each site: a derivative, by its order along each axis, or `functionals.MEANS`. Nil is the value.
---@alias Functional integer[]

---@class Functionals
---@field scale number|Array
---@field map? Operator
---@field sites? Array
---@field derivative? Functional

local functionals = {}

-- Each site is then a box: its low corner and then its high one. Only a basis that `integrates` is given these.
functionals.MEANS = {}

-- Entries of a design that are made at once.
local BATCH = 1 << 22

-- Under a map, a sparse design is cheap to make whole: one with at most so many entries in a row.
local NARROW = 64

-- A basis's own sums beat its design for a few functions, where the design has this many columns for each.
local WIDE = 100

---@param functional? Functional
---@return integer the total order of its derivative
function functionals.order(functional)
  local total = 0
  for _, order in ipairs(functional or {}) do
    total = total + order
  end
  return total
end

---@param orders Array|number[] whole numbers, by axis
---@return Functional? nil if all are 0
function functionals.derivative(orders)
  local list = {}
  for axis, order in ipairs(orders) do
    list[axis] = math.floor(order)
  end
  return functionals.order(list) > 0 and list or nil
end

---The first derivative along one of d axes.
---@param axis integer
---@param d integer
---@return Functional?
function functionals.along(axis, d) return functionals.derivative(arrays.marks(arrays.array { axis }, d)) end

---The rows that act on the basis's coefficients.
---@param basis Basis
---@param part Functionals
---@return Operator
function functionals.design(basis, part)
  local map, sites = part.map, part.sites
  if not sites then return operator.scale_rows(map or operator.identity(basis.size), part.scale) end
  if not map then return operator.scale_rows((basis:design(sites, part.derivative)), part.scale) end
  local step = math.max(BATCH // basis:row_cost(), 1)
  if sites.rows <= step or basis:row_cost() <= NARROW then
    return operator.scale_rows(operator.compose(map, (basis:design(sites, part.derivative))), part.scale)
  end
  local total = arrays.zeros(map.rows, basis.size)
  for skip = 0, sites.rows - 1, step do
    local count = math.min(step, sites.rows - skip)
    local some = basis:design(arrays.rows(sites, skip, count), part.derivative)
    arrays.place(total, operator.dense(operator.compose(operator.columns(map, skip, count), some)), 0, 0, 1)
  end
  return operator.scale_rows(total, part.scale)
end

---About how many numbers a row of that design takes.
---@param basis Basis
---@param part Functionals
---@return number
function functionals.row_cost(basis, part)
  local reach = part.map and operator.entries(part.map) / math.max(part.map.rows, 1) or 1
  return math.min(reach * (part.sites and basis:row_cost() or 1), basis.size)
end

---@param basis Basis
---@param part Functionals
---@param Z Array
---@return Array
local function at_sites(basis, part, Z)
  local sites, k = assert(part.sites), part.derivative
  if not arrays.is_matrix(Z) then return basis:values(Z, sites, k) end
  if Z.cols * WIDE > basis:row_cost() or Z.cols == 0 then
    return basis.in_batches(sites, basis:row_cost(), function(rows) return operator.apply(basis:design(rows, k), Z) end)
  end
  local columns = {}
  for j = 1, Z.cols do
    columns[j] = basis:values(Z:col(j), sites, k)
  end
  return arrays.beside(columns)
end

---Their values for the function with the coefficients Z, or for one function in each of its columns.
---@param basis Basis
---@param part Functionals
---@param Z Array
---@return Array
function functionals.apply(basis, part, Z)
  local map = part.map
  if map and part.sites and part.sites.rows * Z.cols > BATCH and map.rows <= Z.cols then
    return operator.apply(functionals.design(basis, part), Z)
  end
  local values = part.sites and at_sites(basis, part, Z) or Z
  return operator.scale_rows(map and operator.apply(map, values) or values, part.scale) --[[@as Array]]
end

return functionals
