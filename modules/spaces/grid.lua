-- Values at the nodes of a regular grid in one to three dimensions, multilinear between them.
local Basis = require "spaces.basis"
local Polynomial = require "spaces.polynomial"
local Spline = require "spaces.spline"
local arrays = require "linalg.arrays"
local check = require "base.check"
local check_memory = require("base.native").check_memory
local copy = require "base.copy"
local default_points = require "spaces.points"
local dense = require "linalg.dense"
local finer = require "spaces.nodes"
local native = require "spaces.native"
local operator = require "linalg.operator"

---@class Axis
---@field from number
---@field to number
---@field points integer
---@field periodic boolean if so `to` is `from` again, and is no node of its own

---@class GridBasis: Basis
---@field axes Axis[]
local Grid = Basis.class "grid"
Grid.constant = 0
Grid.regularizers = { ridge = true, smoothness = true, tv = true, shape = true }

-- Nodes are counted in 32 bits. A fit needs at least so much memory for each.
local MOST_NODES, BYTES = 1 << 30, 400.0

-- The order of a smoothness that names none.
local USUAL_ORDER = 2

---@param axis Axis
---@return number
local function spacing(axis) return (axis.to - axis.from) / (axis.periodic and axis.points or axis.points - 1) end

Grid.spacing = spacing

---@param axes Axis[]
---@return GridBasis
local function new(axes)
  local self = { axes = axes, dimension = #axes, size = 1.0, periods = {} }
  for k, axis in ipairs(axes) do
    if axis.from >= axis.to then
      check.fail("space.grid: from must be less than to, but axis %d runs from %g to %g", k, axis.from, axis.to)
    elseif axis.to - axis.from == math.huge then
      check.fail("space.grid: axis %d is too long: from %g to %g overflows", k, axis.from, axis.to)
    end
    self.size = self.size * axis.points
    if axis.periodic then self.periods[k] = axis.to - axis.from end
  end
  if self.size > MOST_NODES then
    check.fail("space.grid: %.3g nodes are more than memory or the limit of %d allows", self.size, MOST_NODES)
  end
  self.size = math.tointeger(self.size)
  return setmetatable(self, Grid)
end

---@param options? table
---@return table
function Grid.options(options)
  options = check.options("space.grid", options, { "from", "to", "points", "periodic" })
  local checks = {
    from = function(value) return check.finite("space.grid", "from", value) end,
    to = function(value) return check.finite("space.grid", "to", value) end,
    points = function(value) return check.integer("space.grid", "points", value, 2) end,
    periodic = function(value) return check.boolean("space.grid", "periodic", value, false) end,
  }
  local result = {}
  for _, name in ipairs(check.sorted_keys(options)) do
    local given = options[name]
    if type(given) == "table" or arrays.is_array(given) then
      if #given ~= (result.dimension or #given) or #given < 1 or #given > 3 then
        check.fail("space.grid: %s has %d entries; each list needs one for each of 1 to 3 axes", name, #given)
      end
      result.dimension = #given
      result[name] = {}
      for k = 1, #given do
        result[name][k] = checks[name](given[k])
      end
    else
      local value = checks[name](given)
      result[name] = { value, value, value }
    end
  end
  return result
end

---@param options table
---@return integer? how many its options call for
function Grid.coordinates(options) return options.dimension end

---Under a lower order, finer grids have no limit to approach: they make ever sharper spikes at the sites.
---@param use Use
---@return boolean
local function converges(use) return 2 * (Basis.only_smoothness(use, USUAL_ORDER) or 0) > use.sites.cols end

---@param options table
---@param use Use
---@return table?, number?
function Grid.growing(options, use)
  if not (options.points and converges(use)) then return nil end
  local size = 1.0
  for k = 1, math.min(use.sites.cols, #options.points) do
    size = size * options.points[k]
  end
  return copy(options, { points = false }), size
end

---@param options table
---@param use Use
---@param setting BasisSetting
---@return GridBasis
function Grid.bind(options, use, setting)
  local points = options.points or setting.resolution and setting.resolution.layout
  local d, axes, reach = use.sites.cols, {}, 1
  if d ~= (options.dimension or math.min(d, 3)) then
    check.fail("space.grid: the grid has %s dimensions, but the sites have %d", options.dimension or "at most 3", d)
  end
  local low, high = arrays.column_ranges(use.sites)
  for k = 1, d do
    if low[k] == high[k] and not (options.from or options.to) then
      check.fail("space.grid: every site has %g on axis %d, so the data have no range; give from and to", low[k], k)
    end
    axes[k] =
      { from = (options.from or low)[k], to = (options.to or high)[k], periodic = (options.periodic or {})[k] or false }
  end
  points = points or default_points(use, axes)
  for k, axis in ipairs(axes) do
    axis.points = math.tointeger(points[k])
  end
  local self = new(axes)
  check_memory(BYTES * self.size, ("a grid of %d nodes"):format(self.size))
  for _, penalty in ipairs(use.penalties) do
    reach = math.max(reach, penalty.smooths and (penalty.order or USUAL_ORDER) or 1)
  end
  if d > 1 then
    self.order = native.grid_dissection(self, reach)
  elseif axes[1].periodic then
    self.order = Spline.folded_order(self.size)
  end
  if not options.points and converges(use) then self.finer = finer end
  return self
end

---@return integer
function Grid:row_cost() return 2 << self.dimension end

---@param X Array
---@param orders? Functional
---@return Sparse
function Grid:design(X, orders)
  local k = orders and math.max(table.unpack(orders)) or 0
  if k > 1 then
    check.fail("a grid function is linear between its nodes and has no derivative of order %d; a spline has", k)
  end
  local B, outside = native.grid_design(self, X, orders or arrays.zeros(self.dimension))
  if outside > 0 then
    local site, spans = {}, {}
    for j, along in ipairs(self.axes) do
      site[j] = ("%.15g"):format(X:get(outside, j))
      spans[j] = ("[%.15g, %.15g]"):format(along.from, along.to)
    end
    check.fail(
      "the site (%s) is outside the grid %s; widen from and to",
      table.concat(site, ", "),
      table.concat(spans, " x ")
    )
  end
  return B
end

---@param X Array
---@return Array
function Grid:within(X)
  local B, outside = native.grid_design(self, X, arrays.zeros(self.dimension))
  if outside == 0 then return X end
  return arrays.scale_rows(X, 1 + 0 * operator.apply(B, arrays.ones(self.size)))
end

---The exponents of the polynomials of degree below k that the grid can hold, by rising degree.
---@param k integer
---@return integer[][]
function Grid:exponents(k)
  local list = {}
  for total = 0, k - 1 do
    for _, exponents in ipairs(Polynomial.exponents(self.dimension, total)) do
      local fits = true
      for j, axis in ipairs(self.axes) do
        fits = fits and exponents[j] < (axis.periodic and 1 or axis.points)
      end
      list[#list + 1] = fits and exponents or nil
    end
  end
  return list
end

---The polynomial with exponents e is fixed at the node whose place along each axis is the e-th of a few.
---@param count integer
---@return Array, Array
function Grid:polynomials(count)
  local k = 1
  while #self:exponents(k) < count do
    k = k + 1
  end
  local columns, pins = {}, {}
  for i, exponents in ipairs(self:exponents(k)) do
    local column, pin = arrays.ones(1), 1
    for j, axis in ipairs(self.axes) do
      pin = pin + #column * (arrays.spread(axis.points, math.min(k, axis.points))[exponents[j] + 1] - 1)
      column = arrays.flat(dense.product(column, arrays.linspace(-1, 1, axis.points) ^ exponents[j], false, true))
    end
    columns[i] = column
    pins[i] = pin
  end
  return arrays.beside(columns), arrays.array(pins)
end

---@param k? integer
---@return Roughness
function Grid:smoothness(k)
  k = k or USUAL_ORDER
  local rows, weights = {}, {}
  for i, orders in ipairs(Polynomial.exponents(self.dimension, k)) do
    local A, weight = operator.identity(1), Polynomial.multinomial(orders)
    for j, axis in ipairs(self.axes) do
      A = operator.kronecker(operator.difference(axis.points, orders[j], axis.periodic), A)
      weight = weight * spacing(axis) ^ (1 - 2 * orders[j])
    end
    rows[i] = A
    weights[i] = weight * arrays.ones(A.rows)
  end
  return { A = operator.stack(rows), weights = arrays.stack(weights), kills = #self:exponents(k) }
end

---@param order integer
---@param along? integer
---@return Operator
function Grid:shape(order, along)
  local list = {}
  local last = along or self.dimension
  if order == 0 then last = 1 end
  for axis = along or 1, last do
    local A = operator.identity(1)
    for j, own in ipairs(self.axes) do
      A = operator.kronecker(operator.difference(own.points, j == axis and order or 0), A)
    end
    list[#list + 1] = A
  end
  return operator.stack(list)
end

---@param k integer
---@return Array
function Grid:breaks(k)
  local axis = self.axes[k]
  return arrays.linspace(axis.from, axis.to, axis.points + (axis.periodic and 1 or 0))
end

---@param place fun(value: number, axis: integer): string
---@return string
function Grid:describe(place)
  local points, ranges = {}, {}
  for k, axis in ipairs(self.axes) do
    points[k] = ("%d"):format(axis.points)
    ranges[k] = ("[%s, %s]"):format(place(axis.from, k), place(axis.to, k))
  end
  return ("grid of %s nodes on %s"):format(table.concat(points, " by "), table.concat(ranges, " by "))
end

---@return integer
function Grid:piece_degree() return 1 end -- luacheck: ignore self

---@return Array
function Grid:covers()
  local from, to = {}, {}
  for k, axis in ipairs(self.axes) do
    from[k] = axis.from
    to[k] = axis.to
  end
  return arrays.array { from, to }
end

---@return table
function Grid:saved() return { axes = self.axes } end

---@param saved Saved
---@return GridBasis
function Grid.restore(saved)
  local axes = {}
  for k, axis in ipairs(saved:parts "axes") do
    axes[k] = { from = axis:number "from", to = axis:number "to", periodic = axis:boolean "periodic" }
    axes[k].points = axis:integer("points", 2, MOST_NODES)
  end
  saved:require(#axes >= 1 and #axes <= 3, "axes")
  return new(axes)
end

return Grid
