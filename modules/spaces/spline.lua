-- Splines of degree 2 order - 1 in one dimension, natural or periodic, with a coefficient per knot.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local check = require "base.check"
local finer = require "spaces.knots"
local native = require "spaces.native"
local operator = require "linalg.operator"

---@class SplineBasis: Basis
---@field knots Array
---@field order_wanted integer
---@field period? number
---@field span? number the least that a few neighbouring knots cover, where that left out many sites
---@field description { knots: Array, order: integer, period?: number }
local Spline = Basis.class "spline"
Spline.dimension = 1
Spline.constant = 0
Spline.regularizers = { ridge = true, smoothness = true, shape = true }

-- Distinct sites above which fewer knots may serve, and the knots to try first: alone, and in an additive model.
local MOST_KNOTS, MOST_ADDITIVE_KNOTS = 2000, 300
local FIRST_KNOTS, FIRST_ADDITIVE_KNOTS = 160, 32

-- By order, lower limits of the same kind: on closer knots the highest derivatives, which carry the function beyond
-- the data, would be mostly rounding.
local MOST_STABLE_KNOTS = { [5] = 300, [6] = 100, [7] = 50, [8] = 36 }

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

---The distinct values of the sorted x. Around a period, values that only the wrapping's rounding parts are one.
---@param x Array
---@param period? number
---@param magnitude number of the values before wrapping
---@return Array
local function distinct(x, period, magnitude)
  if not period then return native.thin_knots(x, 0, 1, 0) end
  local near = 4 * arrays.EPSILON * (magnitude + period)
  x = native.thin_knots(x, near, 1, 0)
  return #x > 1 and x[1] + period - x[#x] <= near and arrays.rows(x, 0, #x - 1) or x
end

---The sites in order, which the problem's test of its residuals needs too.
---@param options table
---@param use Use
---@return Array
local function distinct_sites(options, use)
  local found = use.cache
  if not found.distinct then
    local x = options.period and native.wrap(use.sites, options.period) or use.sites
    found.order = arrays.order(x)
    found.sorted = arrays.flat(x):take(found.order)
    found.distinct = distinct(found.sorted, options.period, options.period and arrays.largest(use.sites) or 0)
  end
  return found.distinct
end

---@param given Array
---@param sites Array
---@param period? number
---@return Array
local function given_knots(given, sites, period)
  local x = period and native.wrap(given, period) or given
  if not period and sites[1] < x:min() then x = arrays.stack { x, arrays.array { sites[1] } } end
  if not period and sites[#sites] > x:max() then x = arrays.stack { x, arrays.array { sites[#sites] } } end
  return distinct(x:take(arrays.order(x)), period, arrays.largest(given))
end

---Knots so crowded that a derivative across them would be mostly rounding are thinned: the fit cannot bend at that
---scale, unless the problem finds otherwise and asks for a shorter span. Too few are made up with others.
---@param knots Array
---@param options table
---@param use Use
---@param shorter? number
---@return Array, number? span
local function usable(knots, options, use, shorter)
  local order, period, span = options.order, options.period, nil
  if use.penalized and order > 1 then
    -- A few far sites, such as one date of zero, must not make the others look crowded.
    local stray = #knots // 20
    local length = period or math.min(knots[#knots] - knots[1], 10 * (knots[#knots - stray] - knots[1 + stray]))
    span = shorter or math.min(1e-9 ^ (1 / (order - 1)), 0.05 / #knots) * length
    knots = native.thin_knots(knots, 0, order, span)
    if period and #knots > 1 and knots[1] + period - knots[#knots] < span then
      knots = arrays.rows(knots, 0, #knots - 1)
    end
  end
  while period and #knots < 2 * order do
    local gaps = arrays.diff(arrays.stack { knots, arrays.array { knots[1] + period } })
    local more = arrays.stack { knots, native.wrap(knots + gaps / 2, period) }
    knots = more:take(arrays.order(more))
  end
  return #knots > 1 and knots or arrays.array { knots[1], knots[1] + math.max(math.abs(knots[1]), 1) }, span
end

---@param options table
---@param use Use
---@param setting BasisSetting
---@return SplineBasis
function Spline.bind(options, use, setting)
  local resolution = setting.resolution or {}
  Basis.need_one_dimension(use, "spline")
  local sites, wanted, count = distinct_sites(options, use), options.knots, nil
  local stable = MOST_STABLE_KNOTS[options.order] or MOST_KNOTS
  local most = math.min(use.additive and MOST_ADDITIVE_KNOTS or MOST_KNOTS, stable)
  local reduced = not wanted and use.penalized and not use.pinned and #sites > most or false
  if reduced then
    count = resolution.size or math.min(use.additive and FIRST_ADDITIVE_KNOTS or FIRST_KNOTS, stable // 2)
  elseif type(wanted) == "number" then
    count = wanted
  end
  local knots = arrays.is_array(wanted) and given_knots(wanted --[[@as Array]], sites, options.period) or sites
  if count and count < #sites then knots = Spline.placed(sites, count, reduced, options.period) end
  local kept, span = usable(knots, options, use, resolution.span)
  local self = new(kept, options.order, options.period)
  self.span = #knots - #kept >= math.max(5, #knots / 200) and span > 1e-13 * arrays.largest(knots) and span or nil
  self.available = reduced and count < #sites and #sites or nil
  self.finer = (self.span or self.available) and finer or nil
  if #sites == 1 and not options.period then self.description.order = 1 end
  if self.size < options.order then
    local sentence = "%d distinct knots cannot determine a polynomial of degree %d: the lowest degree that fits is used"
    self.note = sentence:format(self.size, options.order - 1)
  end
  return self
end

---`count` knots at quantiles of the sites. Where Batten picks the count, quantiles alone would leave thin tails
---and lone sites with hardly a knot, so the sites are ranked by their number and their distance together.
---@param sites Array
---@param count integer
---@param blend boolean
---@param period? number
---@return Array
function Spline.placed(sites, count, blend, period)
  if period and not blend then return sites:take(arrays.rows(arrays.spread(#sites + 1, count + 1), 0, count)) end
  return blend and native.blended_knots(sites, count) or sites:take(arrays.spread(#sites, count))
end

---@return integer
function Spline:row_cost() return 4 * self.description.order end

---@param X Array
---@param k? integer
---@return Sparse
function Spline:design(X, k) return native.spline_design(self.description, X, k) end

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
  local nodes, weights = require("spaces.quadrature").composite(breaks, math.max(2 * order - k, 1))
  local A = native.spline_design({ knots = knots, order = order, period = self.period }, nodes, k)
  return { A = A, weights = weights, kills = math.min(k, self.period and 1 or order) }
end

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
