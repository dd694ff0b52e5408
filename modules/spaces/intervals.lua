-- Integrals over intervals or boxes, as part of an expression. Until the basis is known such a part holds the
-- antiderivative at pairs of opposite corners, a and then b, and its map takes only their differences. It then becomes
-- means over the boxes, if the basis has those, or else values at the nodes of a quadrature.
local arrays = require "linalg.arrays"
local boxes = require "spaces.boxes"
local check = require "base.check"
local copy = require "base.copy"
local functionals = require "linalg.functionals"
local native = require "spaces.native"
local operator = require "linalg.operator"
local quadrature = require "spaces.quadrature"

local intervals = {}

-- What such a part has for its derivative.
intervals.ANTIDERIVATIVE = {}

-- The best function for an integral is a polynomial of one degree more than the spline's. So many pieces of each
-- interval match it to 5e-4: straight ones, in a spline of order 1, and any others.
local STRAIGHT_PIECES, PIECES = 48, 8

-- Gauss's nodes in each piece of a basis that is no polynomial there; the change at which halving the pieces has
-- settled; and the nodes after which it stops.
local NODES, SETTLED, MOST_NODES = 8, 1e-9, 1e6

---@param part Functionals
---@return boolean
function intervals.is(part) return part.derivative == intervals.ANTIDERIVATIVE end

---@param a Array
---@param b Array
---@return Array sites, Operator map
function intervals.between(a, b)
  local count = 2 * a.rows
  local sites = arrays.stack({ a, b }):take(arrays.flat(arrays.reshape(arrays.range(1, count), a.rows, 2):t()))
  local differences = count > 0 and operator.difference(count, 1) or operator.identity(0)
  return sites, operator.take_rows(differences, arrays.range(1, count, 2))
end

---@param sites Array
---@return Array a, Array b
local function ends_of(sites)
  return sites:take(arrays.range(1, sites.rows, 2)), sites:take(arrays.range(2, sites.rows, 2))
end

---@param part Functionals
---@return Array boxes, Array volumes
function intervals.boxes(part) return boxes.between(ends_of(assert(part.sites))) end

---The sites that a basis under smoothness needs for these integrals.
---@param sites Array
---@param order? integer of the spline, if it is one
---@return Array
function intervals.filled(sites, order)
  local a, b = ends_of(sites)
  local pieces = order == 1 and STRAIGHT_PIECES or PIECES
  local list = { sites }
  for i = 1, pieces - 1 do
    list[i + 1] = a + i / pieces * (b - a)
  end
  return arrays.stack(list)
end

---Halves the pieces until some function of the basis, taken at random, has the same integral over each.
---@param basis Basis
---@param breaks Array
---@return Array breaks, integer count of nodes in each
local function pieces_for(basis, breaks)
  local degree = basis:piece_degree()
  if degree then return breaks, degree // 2 + 1 end
  local z = arrays.sampler():normal(basis.size)
  ---@param at Array
  ---@param count integer
  ---@return Array, number size
  local function integrals(at, count)
    local nodes, weights = quadrature.composite(at, count)
    local terms = basis:values(z, nodes) * weights
    return arrays.reshape(terms, count, #at - 1):t() * arrays.ones(count), arrays.abs(terms):sum()
  end
  while NODES * #breaks < MOST_NODES do
    local finer, size = integrals(breaks, 2 * NODES)
    local rough = arrays.where(arrays.abs(integrals(breaks, NODES) - finer), SETTLED * size / #finer)
    local halved = quadrature.within((breaks:take(rough) + breaks:take(rough + 1)) / 2, breaks)
    if #halved == #breaks then return breaks, NODES end
    breaks = halved
  end
  error(check.fail "integral: the function is too rough for quadrature to settle; integrate a shorter range")
end

---A rule for all of some intervals, each of which ends at a break.
---@param basis Basis
---@param ends Array finite
---@return Array breaks, integer count of nodes in each piece
local function shared_pieces(basis, ends)
  if #ends == 0 then ends = arrays.zeros(1) end
  local breaks = quadrature.within(quadrature.breaks(basis, 1, ends:min(), ends:max()), ends)
  if #breaks == 1 then breaks = arrays.stack { breaks, breaks } end
  return pieces_for(basis, breaks)
end

---@param basis Basis
---@param a Array
---@param b Array
---@return Array nodes, Operator weights
local function on_a_line(basis, a, b)
  local way = arrays.sign(b - a + 0 * (b - a))
  local known = arrays.where(way, -2)
  local breaks, count = shared_pieces(basis, arrays.stack { a:take(known), b:take(known) })
  local nodes, weights = quadrature.composite(breaks, count)
  local covered = operator.scale_rows(native.covered(breaks, a, b, count), way)
  return nodes, operator.compose(covered, operator.scale_rows(operator.identity(#nodes), weights))
end

---A part with its integrals, if it has any, as weighted means or values. A box with a missing end is missing.
---@generic P: Functionals
---@param part P
---@param basis Basis
---@return P
function intervals.resolved(part, basis)
  if not intervals.is(part) then return part end
  local sites, volumes = intervals.boxes(part)
  local weights, functional = operator.scale_rows(operator.identity(#volumes), volumes), nil
  if basis.integrates then
    functional = functionals.MEANS
  elseif basis.dimension == 1 then
    local a, b = ends_of(part.sites)
    sites, weights = on_a_line(basis, arrays.flat(a), arrays.flat(b))
  else
    sites, weights = boxes.rule_for(basis, sites)
    weights = operator.scale_rows(weights, volumes)
  end
  local map = operator.compose(operator.take_columns(part.map, arrays.range(2, 2 * #volumes, 2)), weights)
  return copy(part, { sites = sites, map = map, derivative = functional or false })
end

---Each piece is integrated once, however many intervals hold it.
---@param basis Basis
---@param z Array
---@param a Array finite
---@param b Array
---@return Array
local function by_running_sums(basis, z, a, b)
  local breaks, count = shared_pieces(basis, arrays.stack { a, b })
  local nodes, weights = quadrature.composite(breaks, count)
  local pieces = arrays.reshape(basis:values(z, nodes) * weights, count, #breaks - 1):t() * arrays.ones(count)
  local sums = arrays.stack { arrays.zeros(1), pieces:cumsum() }
  local at = sums:take(arrays.distinct(arrays.stack { breaks, a, b }))
  return arrays.rows(at, #breaks + #a, #b) - arrays.rows(at, #breaks, #a)
end

---The integrals of the function with coefficients z between finite corners, a row each.
---@param basis Basis
---@param z Array
---@param a Array
---@param b Array
---@return Array
function intervals.values(basis, z, a, b)
  if a.rows == 0 then return arrays.zeros(0) end
  if a.rows == 1 and not (basis.integrates or basis.dimension > 1 and basis:piece_degree()) then
    return arrays.array { quadrature.integral(basis, z, a:row(1):totable(), b:row(1):totable()) }
  end
  if basis.dimension == 1 and not basis.integrates then
    return by_running_sums(basis, z, arrays.flat(a), arrays.flat(b))
  end
  local sites, map = intervals.between(a, b)
  local part = { sites = sites, map = map, scale = 1, derivative = intervals.ANTIDERIVATIVE }
  return functionals.apply(basis, intervals.resolved(part, basis), z)
end

return intervals
