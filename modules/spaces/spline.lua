-- Splines of degree 2 order - 1 in one dimension, natural or periodic, with a coefficient per knot.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local differential = require "spaces.differential"
local finer = require "spaces.knots"
local native = require "spaces.native"
local operator = require "linalg.operator"
local placement = require "spaces.placement"
local quadrature = require "spaces.quadrature"

---@class SplineBasis: Basis
---@field knots Array
---@field order_wanted integer
---@field period? number
---@field span? number the least that a few neighbouring knots cover, where that left out many sites
---@field depth? integer how often gaps have been split for a bound on its shape, where they may be
---@field description { knots: Array, order: integer, period?: number }
local Spline = Basis.class "spline"
Spline.dimension = 1
Spline.constant = 0
Spline.regularizers = { ridge = true, smoothness = true, operator = true, shape = true, between = true }

-- Thinning is worth undoing if it took this many knots and this share of them, and its span is above that share of
-- their size, which is a few hundred roundings.
local FEWEST_THINNED, SHARE_THINNED, LEAST_SPAN = 5, 1 / 200, 1e-13

---Columns 1, n, 2, n - 1, ...: neighbours on a circle stay near each other, so a periodic matrix is a band.
---@param n integer
---@return Array
function Spline.folded_order(n)
  local up = arrays.range(1, n)
  return arrays.rows(arrays.flat(arrays.beside { up, n + 1 - up }:t()), 0, n)
end

---@param knots Array
---@param order integer
---@param period? number
---@return SplineBasis
local function new(knots, order, period)
  local self = { knots = knots, size = #knots, period = period, periods = { period }, order_wanted = order }
  self.description = { knots = knots, order = math.min(order, #knots), period = period }
  self.order = period and Spline.folded_order(#knots)
  return setmetatable(self, Spline)
end

---@param options? table
---@return table
function Spline.options(options)
  options = check.options("space.spline", options, { "order", "period", "knots" })
  local result = { order = check.integer("space.spline", "the order", options.order or 2, 1, 8), knots = options.knots }
  result.period = options.period ~= nil and check.positive("space.spline", "the period", options.period) or nil
  if type(result.knots) == "number" then
    result.knots = check.integer("space.spline", "the number of knots", result.knots, 2)
  elseif type(result.knots) == "table" or arrays.is_array(result.knots) then
    result.knots = arrays.flat(arrays.array(result.knots))
    if #result.knots == 0 or arrays.flaws(result.knots) then
      check.fail "space.spline: the knots must be finite numbers"
    end
  elseif result.knots ~= nil and result.knots ~= "all" then
    check.fail('space.spline: knots must be "all", a count or a vector, not %s', check.describe(result.knots))
  end
  return result
end

---Whether the answer is to be the best of all functions: the knots are left to Batten, and the spline's order is the
---one that its smoothness calls for.
---@param options table
---@param use Use
---@return boolean
local function whole_space(options, use)
  return not options.knots and Basis.only_smoothness(use, options.order) == options.order
end

---@param options table
---@param use Use
---@return table?, integer?
function Spline.growing(options, use)
  local free = copy(options, { knots = false })
  if options.knots ~= "all" or use.sites.cols > 1 or not whole_space(free, use) then return nil end
  return free, #placement.sites(use, options.period)
end

---The knots before any are thinned.
---@param options table
---@param use Use
---@param resolution Resolution|table
---@return Array knots, integer? available the sites, if the knots are fewer and may grow
local function knots_for(options, use, resolution)
  local sites, wanted, period = placement.sites(use, options.period), options.knots, options.period
  if arrays.is_array(wanted) then return placement.given(wanted, sites, period) end
  if type(wanted) == "number" then return placement.quantiles(sites, wanted, period) end
  if wanted == "all" then return sites end
  if resolution.layout then return resolution.layout end
  local count = placement.first_count(sites, options.order, use)
  count = resolution.count or count and (resolution.size or count) or #sites
  local knots = placement.fewer(sites, count, use, period)
  if whole_space(options, use) then knots = placement.for_derivatives(knots, options.order, use, period) end
  if not options.knots then knots = differential.knots(knots, options.order, use, period) end
  return knots, count < #sites and #sites or nil
end

---@param options table
---@param use Use
---@param setting BasisSetting
---@return SplineBasis
function Spline.bind(options, use, setting)
  Basis.need_one_dimension(use, "spline")
  local resolution, order, period = setting.resolution or {}, options.order, options.period
  local knots, available = knots_for(options, use, resolution)
  local kept, span = knots, 0
  if use.penalized and order > 1 then
    kept, span = placement.thinned(knots, order, period, resolution.span)
  end
  local self = new(placement.enough(kept, order, period), order, period)
  local thinned = #knots - #kept >= math.max(FEWEST_THINNED, SHARE_THINNED * #knots)
  if thinned and span > LEAST_SPAN * arrays.largest(knots) and not resolution.layout then self.span = span end
  self.available = available
  if use.shaped and whole_space(options, use) then self.depth = resolution.depth or 0 end
  if self.span or self.available or self.depth then self.finer = finer end
  if #placement.sites(use, period) == 1 and not period then self.description.order = 1 end
  if self.size < order then
    local sentence = "%d distinct knots cannot determine a polynomial of degree %d: the lowest degree that fits is used"
    self.note = sentence:format(self.size, order - 1)
  end
  return self
end

---@param more Array
---@return SplineBasis
function Spline:with_knots(more)
  return new(placement.union({ self.knots, more }, self.period), self.order_wanted, self.period)
end

---@return integer
function Spline:row_cost() return 4 * self.description.order end

---@param X Array
---@param orders? Functional
---@return Sparse
function Spline:design(X, orders) return native.spline_design(self.description, X, orders and orders[1]) end

---@param count integer
---@return Array, Array
function Spline:polynomials(count)
  return self.period and arrays.ones(self.size, 1) or native.spline_powers(self.description, count),
    arrays.spread(self.size, count)
end

---Gauss's rule is exact for the square of a derivative between knots. It runs from the first knot as origin, so
---that nodes keep their digits however far the sites are from zero.
---@param k? integer
---@return Roughness
function Spline:smoothness(k)
  k = k or self.order_wanted
  if k >= 2 * self.order_wanted then
    check.fail(
      "reg.smoothness: a spline of order %d has no derivative of order %d; raise its order",
      self.order_wanted,
      k
    )
  end
  local order, knots = self.description.order, self.knots - self.knots[1]
  local breaks = self.period and arrays.stack { knots, arrays.array { self.period } } or knots
  local nodes, weights = quadrature.composite(breaks, math.max(2 * order - k, 1))
  local A = native.spline_design({ knots = knots, order = order, period = self.period }, nodes, k)
  return { A = A, weights = weights, kills = math.min(k, self:nullity()) }
end

---How many of the `polynomials` a smoothness can leave free.
---@return integer
function Spline:nullity() return self.period and 1 or self.description.order end

---@param z Array
---@return Array
function Spline:coefficients(z) return self.period and z:copy() or native.spline_expand(self.description, z) end

---All the B-spline coefficients, of which those at the ends follow from their neighbours.
---@return Roughness
function Spline:ridge()
  local n, extra = self.size, self.period and 0 or self.description.order - 1
  local parts = { { operator.identity(n), extra, 0 } }
  local j = 1
  while extra > 0 and j <= n do
    local unit = arrays.zeros(n)
    unit[j] = 1
    local column = self:coefficients(unit)
    column[j + extra] = 0
    table.insert(parts, 1, { operator.sparse(column), 0, j - 1 })
    j = j == extra + 1 and math.max(j + 1, n - extra) or j + 1
  end
  return { A = operator.join(parts, n + 2 * extra, n) }
end

---A spline lies within its B-spline coefficients, and so does each derivative within its own.
---@param order integer
---@return Operator
function Spline:shape(order)
  local A = self:ridge().A
  if order >= 1 then A = operator.compose(operator.difference(A.rows, 1), A) end
  if order < 2 then return A end
  local natural = self.description.order
  -- The coefficients of x itself are the places at which the others act.
  local places = natural == 1 and self.knots or self:coefficients(self:polynomials(2):col(2))
  A = operator.compose(operator.difference(A.rows, 1), operator.scale_rows(A, 1 / arrays.diff(places)))
  return natural == 2 and operator.take_rows(A, arrays.range(2, A.rows - 1)) or A -- a natural cubic's ends are straight
end

---@return Array
function Spline:breaks() return self.knots end

---@param place fun(value: number, axis: integer): string
---@return string
function Spline:describe(place)
  return ("%s spline of degree %d, %d knots%s from %s to %s"):format(
    self.period and "periodic" or "natural",
    2 * self.description.order - 1,
    self.size,
    self.available and (" among %d sites"):format(self.available) or "",
    place(self.knots[1], 1),
    place(self.knots[#self.knots], 1)
  )
end

---@return integer
function Spline:piece_degree() return 2 * self.description.order - 1 end

---@return Array
function Spline:covers() return self.period and arrays.array { 0, self.period } or self.knots end

---@return table
function Spline:saved() return self.description end

---@param saved Saved
---@return SplineBasis
function Spline.restore(saved)
  local knots, order = saved:vector "knots", saved:integer("order", 1, 8)
  local period = saved:has "period" and saved:number "period" or nil
  saved:require(#knots >= math.max(period and 2 * order or order, 2) and arrays.diff(knots):min() > 0, "knots")
  saved:require(not period or knots[1] >= 0 and knots[#knots] < period, "period")
  return new(knots, order, period)
end

return Spline
