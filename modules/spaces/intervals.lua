-- Integrals of a function of one coordinate, as part of an expression. Until the basis is known such a part holds the
-- antiderivative at pairs of sites, a and then b, and its map takes only their differences. With the basis it becomes
-- values at the nodes of a quadrature, which is all that the rest of Batten has to know.
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local native = require "spaces.native"
local operator = require "linalg.operator"
local quadrature = require "spaces.quadrature"

local intervals = {}

-- The order of derivative that marks such a part.
intervals.ANTIDERIVATIVE = -1

-- The best function for an integral is a polynomial of one degree more than the spline's. So many pieces of each
-- interval match it to 3e-4.
local PIECES = 8

-- Gauss's nodes in each piece of a basis that is no polynomial there; the change at which halving the pieces has
-- settled; and the nodes after which it stops.
local NODES, SETTLED, MOST_NODES = 8, 1e-9, 1e6

---@param part Part
---@return boolean
function intervals.is(part) return part.derivative == intervals.ANTIDERIVATIVE end

---@param a Array
---@param b Array
---@return Array sites, Operator map
function intervals.between(a, b)
  local sites = arrays.flat(arrays.beside({ a, b }):t())
  return sites, operator.take_rows(operator.difference(#sites, 1), arrays.range(1, #sites, 2))
end

---@param sites Array
---@return Array a, Array b
local function ends_of(sites)
  sites = arrays.flat(sites)
  return sites:take(arrays.range(1, #sites, 2)), sites:take(arrays.range(2, #sites, 2))
end

---The sites that a basis under smoothness needs for these integrals.
---@param sites Array
---@return Array
function intervals.filled(sites)
  local a, b = ends_of(sites)
  local list = { arrays.flat(sites) }
  for i = 1, PIECES - 1 do
    list[i + 1] = a + i / PIECES * (b - a)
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

---A part with its integrals, if it has any, as weighted values. An interval with a missing end is missing.
---@generic P: Part
---@param part P
---@param basis Basis
---@return P
function intervals.resolved(part, basis)
  if not intervals.is(part) then return part end
  local a, b = ends_of(part.sites)
  local way = arrays.sign(b - a + 0 * (b - a))
  local known = arrays.where(way, -2)
  local ends = arrays.stack { a:take(known), b:take(known) }
  if #known == 0 then ends = arrays.zeros(1) end
  local breaks = quadrature.within(quadrature.breaks(basis, 1, ends:min(), ends:max()), ends)
  if #breaks == 1 then breaks = arrays.stack { breaks, breaks } end
  local count
  breaks, count = pieces_for(basis, breaks)
  local nodes, weights = quadrature.composite(breaks, count)
  local covered = operator.scale_rows(native.covered(breaks, a, b, count), way)
  local map = operator.take_columns(part.map, arrays.range(2, 2 * #a, 2))
  map = operator.compose(map, operator.compose(covered, operator.scale_rows(operator.identity(#nodes), weights)))
  local resolved = copy(part, { sites = nodes, map = map })
  resolved.derivative = nil
  return resolved
end

return intervals
