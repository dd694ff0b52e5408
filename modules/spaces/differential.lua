-- The smoothness of a differential operator L = a0 + a1 D + a2 D^2 + ...: the integral of (L f)^2 over a basis's range.
local arrays = require "linalg.arrays"
local check = require "base.check"
local clamp = require "base.clamp"
local operator = require "linalg.operator"
local placement = require "spaces.placement"
local quadrature = require "spaces.quadrature"

local differential = {}

-- Gauss's nodes between the breaks of a basis that is no polynomial there. They integrate a whole wave to rounding.
local NODES = 12

-- A gap between default knots spans at most this many radians of the fastest solution of L f = 0, which a cubic then
-- meets to about 1e-4 of its terms. There are that many such gaps at least and at most.
local RADIANS, FEWEST_GAPS, MOST_GAPS = 0.05, 20, 2000

-- The share of the outermost gaps within which a natural spline is to straighten.
local LAYER = 1e-3

-- The share of its terms below which L f is their rounding.
local ROUNDING = 1e-13

---A harmonic may solve the equation, and what is left of it is then rounding.
---@param A Operator
---@param placed { [1]: Operator }[] its terms
---@return Array
local function without_solutions(A, placed)
  local sizes = arrays.zeros(A.cols)
  for _, term in ipairs(placed) do
    sizes = sizes + operator.column_squares(term[1])
  end
  local left = arrays.where(operator.column_squares(A) - ROUNDING ^ 2 * sizes, 0)
  return arrays.scale_columns(operator.dense(A), arrays.marks(left, A.cols))
end

---@param basis Basis|SplineBasis
---@param clause Clause
---@return Roughness
function differential.rows(basis, clause)
  local a, degree = assert(clause.operator), basis:piece_degree()
  if basis.dimension > 1 or not basis.regularizers.operator then
    check.fail "reg.smoothness: an operator needs a spline, a polynomial or a Fourier series in one dimension"
  elseif basis.order_wanted and #a > 2 * basis.order_wanted then
    local sentence = "reg.smoothness: a spline of order %d has no derivative of order %d; raise its order"
    check.fail(sentence, basis.order_wanted, #a - 1)
  end
  local range = assert(basis:covers())
  local breaks = quadrature.breaks(basis, 1, range:min(), range:max())
  local nodes, weights = quadrature.composite(breaks, degree and degree + 1 or NODES)
  local placed, orders = {}, arrays.where(arrays.abs(a), 0)
  for i, place in ipairs(orders) do
    placed[i] = { operator.scale_rows(basis:design(nodes, { math.floor(place) - 1 }), a[place]), 0, 0 }
  end
  local rows = { A = operator.join(placed, #nodes, basis.size), weights = weights }
  if basis.nullity then
    rows.kills = math.min(math.floor(orders[1]) - 1, basis:nullity())
  elseif not degree then
    rows.A = without_solutions(rows.A, placed)
  end
  return rows
end

---About the size of the largest root of the operator's polynomial (Fujiwara's bound, without its factor 2).
---@param a Array
---@return number
local function rate_of(a)
  local rate = 0
  for k = 1, #a - 1 do
    rate = math.max(rate, math.abs(a[k] / a[#a]) ^ (1 / (#a - k)))
  end
  return rate
end

---Under an operator the best function is no polynomial between the sites, and is not straight at the ends. Long gaps
---get more knots, and so do the ends.
---@param knots Array
---@param order integer
---@param use Use
---@param period? number
---@return Array
function differential.knots(knots, order, use, period)
  local rate = 0
  for _, penalty in ipairs(use.penalties) do
    if penalty.operator then rate = math.max(rate, rate_of(penalty.operator)) end
  end
  if rate == 0 or #knots < 2 then return knots end
  local gaps, list = placement.gaps(knots, period), { knots }
  local step = gaps:sum() / clamp(gaps:sum() * rate / RADIANS, FEWEST_GAPS, MOST_GAPS)
  for _, i in ipairs(arrays.where(gaps, step)) do
    local pieces = math.ceil(gaps[i] / step)
    list[#list + 1] = knots[i] + gaps[i] * arrays.range(1, pieces - 1) / pieces
  end
  if not period and order > 1 then
    local layer = LAYER * arrays.range(1, order - 1)
    list[#list + 1] = knots[1] + math.min(gaps[1], step) * layer
    list[#list + 1] = knots[#knots] - math.min(gaps[#gaps], step) * layer
  end
  return placement.union(list, period)
end

return differential
