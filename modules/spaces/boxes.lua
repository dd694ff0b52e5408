-- Means over many boxes as weighted sums of a function's values. A set of boxes has a row for each: its low corner and
-- then its high one.
local arrays = require "linalg.arrays"
local check = require "base.check"
local native = require "spaces.native"
local operator = require "linalg.operator"
local quadrature = require "spaces.quadrature"

local boxes = {}

-- Gauss's nodes along a piece of a basis that is no polynomial there, in the order in which they are tried.
local COUNTS = { 2, 3, 5, 8, 12, 18, 27, 40 }

-- The change in the means at which they have settled, and the one above which they are refused when the nodes run out.
local SETTLED, UNSETTLED = 1e-9, 1e-4

-- The nodes after which no finer rule is tried: in all, and times the numbers in a row of the design.
local MOST_NODES, MOST_ENTRIES = 5e6, 1e9

---@param B Array
---@return Array low, Array high
function boxes.corners(B)
  local d = B.cols // 2
  return arrays.cut(B, 0, 0, B.rows, d), arrays.cut(B, 0, d, B.rows, d)
end

---The boxes between opposite corners, and their volumes, which each pair of ends in falling order negates.
---@param a Array
---@param b Array
---@return Array boxes, Array volumes
function boxes.between(a, b)
  local volumes, known = arrays.ones(a.rows), 0 * (b - a)
  for k = 1, a.cols do
    volumes = volumes * (b:col(k) - a:col(k))
  end
  return arrays.beside { arrays.lesser(a, b) + known, arrays.greater(a, b) + known }, volumes
end

---@param B Array
---@param count integer nodes along each axis of each piece
---@param breaks? Array[] by axis, rising
---@return Array nodes, Sparse weights a row for each box
function boxes.rule(B, count, breaks)
  local low, high = boxes.corners(B)
  local nodes, weights = quadrature.composite(arrays.array { 0, 1 }, count)
  local list = {}
  for axis = 1, low.cols do
    list[axis] = breaks and breaks[axis] or arrays.zeros(0)
  end
  return native.box_rule(low, high, list, nodes, weights)
end

---@param basis Basis
---@param B Array
---@return Array[]
local function breaks_of(basis, B)
  local flaws, breaks, d = arrays.flaws(B), {}, basis.dimension
  local known = flaws and B:take(arrays.zeros_of(flaws)) or B
  if known.rows == 0 then known = arrays.zeros(1, 2 * d) end
  for axis = 1, d do
    breaks[axis] = quadrature.breaks(basis, axis, known:col(axis):min(), known:col(d + axis):max())
  end
  return breaks
end

---A rule that is exact for a basis of piecewise polynomials. For any other it grows until some function of the basis,
---taken at random, has the same means.
---@param basis Basis
---@param B Array
---@return Array nodes, Sparse weights
function boxes.rule_for(basis, B)
  local breaks, degree = breaks_of(basis, B), basis:piece_degree()
  if degree then return boxes.rule(B, degree // 2 + 1, breaks) end
  local z, most = arrays.sampler():normal(basis.size), math.min(MOST_NODES, MOST_ENTRIES / basis:row_cost())
  local nodes, weights, last
  local change = math.huge
  for i, count in ipairs(COUNTS) do
    if i > 2 and nodes.rows * (count / COUNTS[i - 1]) ^ basis.dimension > most then break end
    nodes, weights = boxes.rule(B, count, breaks)
    local values = basis:values(z, nodes)
    local means = operator.apply(weights, values)
    local known = arrays.where(arrays.abs(means), -1)
    local size = arrays.largest(operator.apply(weights, arrays.abs(values)):take(known))
    if last then change = arrays.largest((means - last):take(known)) / math.max(size, arrays.TINY) end
    last = means
    if change <= SETTLED then break end
  end
  if change > UNSETTLED then
    check.fail "integral: the function is too rough for quadrature to settle; integrate fewer or smaller boxes"
  end
  return nodes, weights
end

return boxes
