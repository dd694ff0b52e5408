-- Gauss-Legendre rules, and integrals of fitted functions.
local arrays = require "linalg.arrays"
local check = require "base.check"
local check_memory = require("base.native").check_memory
local dense = require "linalg.dense"
local native = require "spaces.native"

local quadrature = {}

local rules = {}

-- The memory that the samples or nodes between two breaks take, with their working copies.
local BYTES_PER_BREAK = 1000.0

---The rule on [0, 1], from the eigenvectors of the Jacobi matrix (Golub and Welsch).
---@param count integer
---@return { nodes: Array, weights: Array }
local function rule(count)
  if not rules[count] then
    local J = arrays.zeros(count, count)
    for i = 1, count - 1 do
      J:set(i + 1, i, i / math.sqrt(4 * i * i - 1))
    end
    rules[count] = { nodes = (1 + dense.eigenvectors(J)) / 2, weights = J:row(1) ^ 2 }
  end
  return rules[count]
end

---A rule that is exact for degree 2 count - 1 between each pair of neighbouring breaks.
---@param breaks Array
---@param count integer
---@return Array nodes, Array weights
function quadrature.composite(breaks, count)
  local unit, lengths = rule(count), arrays.diff(breaks)
  local starts = dense.product(arrays.ones(count), arrays.rows(breaks, 0, #lengths), false, true)
  local nodes = starts + dense.product(unit.nodes, lengths, false, true)
  return arrays.flat(nodes), arrays.flat(dense.product(unit.weights, lengths, false, true))
end

---The product of one rule per axis.
---@param breaks Array[]
---@param count integer
---@return Array nodes, Array weights
function quadrature.box(breaks, count)
  local nodes, weights = {}, arrays.ones(1)
  for axis, list in ipairs(breaks) do
    local along
    nodes[axis], along = quadrature.composite(list, count)
    weights = arrays.flat(dense.product(weights, along, false, true))
  end
  return arrays.mesh(table.unpack(nodes)), weights
end

---@param v Array
---@return Array
local function sorted(v) return v:take(arrays.order(v)) end

---The ends, and those of the values that lie between them: rising and distinct.
---@param values Array
---@param ends Array
---@return Array
function quadrature.within(values, ends)
  local inside = values:take(arrays.where(values, ends:min(), ends:max()))
  return native.thin_knots(sorted(arrays.stack { ends, inside }), 0, 1, 0)
end

---A basis's breaks from a to b, with those two.
---@param basis Basis
---@param axis integer
---@param a number
---@param b number
---@return Array
function quadrature.breaks(basis, axis, a, b)
  local breaks, period = arrays.flat(basis:breaks(axis)), basis.periods and basis.periods[axis]
  if period then
    local turns = (b - a) // period + 1
    check_memory(BYTES_PER_BREAK * turns * #breaks, ("a range of %g periods"):format(turns))
    local mesh = arrays.mesh(native.wrap(breaks - a, period), a + period * (arrays.range(1, math.floor(turns)) - 1))
    breaks = mesh:col(1) + mesh:col(2)
  end
  return quadrature.within(breaks, arrays.array { a, b })
end

-- Evaluations after which halving the pieces stops, where a row of the design has at most that many numbers. A basis
-- gets so many for each coefficient in any case.
local MOST_NODES, CHEAP_ROW, NODES_PER_TERM = 2e7, 100, 64

-- Gauss's nodes along a piece, and the change at which the sum has settled: on a line, and in a box,
-- where nodes are dear.
local LINE, BOX = { nodes = 8, settled = 1e-12 }, { nodes = 3, settled = 1e-9 }

-- A sum that still changed by more than this when halving stopped is refused.
local UNSETTLED = 1e-6

---@param basis Basis
---@param z Array
---@param breaks Array[]
---@return number
local function by_halving(basis, z, breaks)
  local pace = #breaks == 1 and LINE or BOX
  local count, last, change = pace.nodes, nil, math.huge
  local most = math.max(MOST_NODES * CHEAP_ROW / math.max(basis:row_cost(), CHEAP_ROW), NODES_PER_TERM * basis.size)
  while true do
    local size = 1
    for _, list in ipairs(breaks) do
      size = size * count * (#list - 1)
    end
    if last and size > most then break end
    local nodes, weights = quadrature.box(breaks, count)
    local values = basis:values(z, nodes)
    local total, scale = values:dot(weights), arrays.abs(values):dot(weights)
    if total ~= total then return total end
    if last then change = math.abs(total - last) / math.max(scale, arrays.TINY) end
    last = total
    if change <= pace.settled then break end
    for axis, list in ipairs(breaks) do
      breaks[axis] = sorted(arrays.stack { list, arrays.rows(list, 0, #list - 1) + arrays.diff(list) / 2 })
    end
  end
  if change > UNSETTLED then
    check.fail "integral: the function is too rough for quadrature to settle; integrate a shorter range"
  end
  return last --[[@as number]]
end

---The integral over the box from a to b.
---@param basis Basis
---@param z Array
---@param a number[]
---@param b number[]
---@return number
function quadrature.integral(basis, z, a, b)
  ---@param axis integer
  ---@param from number
  ---@param to number
  ---@return number
  local function over(axis, from, to)
    local low, high = { table.unpack(a) }, { table.unpack(b) }
    low[axis] = from
    high[axis] = to
    return quadrature.integral(basis, z, low, high)
  end
  local breaks = {}
  for axis = 1, #a do
    local from, to, period = a[axis], b[axis], basis.periods and basis.periods[axis]
    if to == from then return 0 end
    if to < from then return -over(axis, to, from) end
    if period and to - from > period then
      local turns, rest = (to - from) // period, (to - from) % period
      return turns * over(axis, 0, period)
        + over(axis, 0, rest + from % period - period)
        - over(axis, 0, from % period - period)
    end
    breaks[axis] = quadrature.breaks(basis, axis, from, to)
  end
  return by_halving(basis, z, breaks)
end

return quadrature
