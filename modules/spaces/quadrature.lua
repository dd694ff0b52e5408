-- Gauss-Legendre rules, and integrals of fitted functions.
local arrays = require "linalg.arrays"
local check = require "base.check"
local dense = require "linalg.dense"

local quadrature = {}

local rules = {}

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

---@param basis Basis
---@param axis integer
---@param a number
---@param b number
---@return Array
local function breaks_within(basis, axis, a, b)
  local breaks, period = basis:breaks(axis), basis.periods and basis.periods[axis]
  if period then breaks = a + require("spaces.native").wrap(breaks - a, period) end
  return sorted(arrays.stack { arrays.array { a, b }, breaks:take(arrays.where(breaks, a, b)) })
end

-- Evaluations after which halving the pieces stops.
local MOST_NODES = 2e7

---@param basis Basis
---@param z Array
---@param breaks Array[]
---@return number
local function by_halving(basis, z, breaks)
  local count, last, change = #breaks == 1 and 8 or 3, nil, math.huge
  while true do
    local size = 1
    for _, list in ipairs(breaks) do
      size = size * count * (#list - 1)
    end
    if last and size > math.max(MOST_NODES * 100 / math.max(basis:row_cost(), 100), 64 * basis.size) then break end
    local nodes, weights = quadrature.box(breaks, count)
    local values = basis:values(z, nodes)
    local total, scale = values:dot(weights), arrays.abs(values):dot(weights)
    if total ~= total then return total end
    last, change = total, last and math.abs(total - last) / math.max(scale, 1e-300) or math.huge
    if change <= (#breaks == 1 and 1e-12 or 1e-9) then break end
    for axis, list in ipairs(breaks) do
      breaks[axis] = sorted(arrays.stack { list, arrays.rows(list, 0, #list - 1) + arrays.diff(list) / 2 })
    end
  end
  if change > 1e-6 then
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
    low[axis], high[axis] = from, to
    return quadrature.integral(basis, z, low, high)
  end
  local breaks = {}
  for axis = 1, #a do
    local from, to, period = a[axis], b[axis], basis.periods and basis.periods[axis]
    if to < from then return -over(axis, to, from) end
    if period and to - from > period then
      local turns, rest = (to - from) // period, (to - from) % period
      return turns * over(axis, 0, period)
        + over(axis, 0, rest + from % period - period)
        - over(axis, 0, from % period - period)
    end
    breaks[axis] = breaks_within(basis, axis, from, to)
  end
  return by_halving(basis, z, breaks)
end

return quadrature
