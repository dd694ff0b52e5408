-- Where a function of one coordinate takes a value. Only its values are used, so any space will do. Each piece is
-- sampled, and any gap in which the function could reach the level, at the steepest slope seen in its piece, becomes a
-- piece in turn. That parts close roots and closes in on touching ones.
local arrays = require "linalg.arrays"
local quadrature = require "spaces.quadrature"

-- The gaps that a piece is cut into. A spline's piece turns far less often.
local GAPS = 8

-- The fewest pieces to start from; and for a basis without breaks, how many for each of its coefficients.
local FEWEST_PIECES, PIECES_PER_TERM = 256, 2

-- A value counts as the level within this share of the function's size, or that many times its rounding.
local NEAR, ROUNDINGS = 1e-12, 100

-- A root keeps a few gaps open in each round. Far more for each first piece are the function's own rounding.
local MOST_OPEN = 20

---Besides the basis's breaks, Chebyshev's points: a polynomial turns fastest near its ends.
---@param basis Basis
---@param low number
---@param high number
---@return Array
local function first_breaks(basis, low, high)
  local own = quadrature.breaks(basis, 1, low, high)
  local count = FEWEST_PIECES + (#own > 2 and 0 or PIECES_PER_TERM * basis.size)
  local shares = (1 - arrays.cos(arrays.linspace(0, math.pi, count + 1))) / 2
  return quadrature.within(low + (high - low) * shares, own)
end

---Samples some pieces.
---@param f fun(x: Array): Array
---@param starts Array
---@param lengths Array
---@return Array[] x, Array[] values each by place within the piece
local function sampled(f, starts, lengths)
  local x, values = {}, {}
  for k = 0, GAPS do
    x[k + 1] = starts + k / GAPS * lengths
  end
  local all = f(arrays.stack(x))
  for k = 0, GAPS do
    values[k + 1] = arrays.rows(all, k * #starts, #starts)
  end
  return x, values
end

---The gaps that may hide a root, or the end of a stretch at the level.
---@param x Array[]
---@param values Array[]
---@param near number
---@return Array starts, Array lengths
local function open_gaps(x, values, near)
  local change, starts, lengths = 0 * values[1], {}, {}
  for k = 1, GAPS do
    change = arrays.greater(change, arrays.abs(values[k + 1] - values[k]))
  end
  for k = 1, GAPS do
    local left, right, length = arrays.abs(values[k]), arrays.abs(values[k + 1]), x[k + 1] - x[k]
    local margin = arrays.lesser(change + near - arrays.lesser(left, right), arrays.greater(left, right) - near)
    margin = arrays.lesser(margin, change - near / 4)
    margin = arrays.lesser(margin, length - GAPS * arrays.EPSILON * arrays.abs(x[k]))
    local open = arrays.where(margin + 0 * (left + right), 0)
    starts[k] = x[k]:take(open)
    lengths[k] = length:take(open)
  end
  return arrays.stack(starts), arrays.stack(lengths)
end

---One site for each change of sign, and the middle of each run of samples at the level.
---@param x Array
---@param values Array
---@param near number
---@return Array
local function crossings(x, values, near)
  local order = arrays.where(arrays.abs(values), -1)
  order = order:take(arrays.order(x:take(order)))
  x = x:take(order)
  values = values:take(order)
  local off = arrays.where(arrays.abs(values), near)
  local places = arrays.stack { arrays.zeros(1), off, arrays.array { #x + 1 } }
  local signs = arrays.stack { arrays.zeros(1), arrays.sign(values:take(off)), arrays.zeros(1) }
  local found = arrays.where(arrays.greater(arrays.diff(places), arrays.abs(arrays.diff(signs))), 1)
  return x:take(places:take(found) + 1) / 2 + x:take(places:take(found + 1) - 1) / 2
end

---@param basis Basis
---@param z Array
---@param level number
---@param low number
---@param high number
---@return Array rising
return function(basis, z, level, low, high)
  ---@param x Array
  ---@return Array
  local function f(x) return basis:values(z, arrays.lesser(x, high)) - level end
  local breaks = first_breaks(basis, low, high)
  local all_x, all_values = { breaks }, { f(breaks) }
  local sizes = arrays.abs(all_values[1] + level)
  local near = NEAR * arrays.largest(sizes:take(arrays.where(sizes, -1, 1 / arrays.TINY)))
  if basis.rounding then near = near + ROUNDINGS * basis:rounding(z) end
  local starts, lengths = arrays.rows(breaks, 0, #breaks - 1), arrays.diff(breaks)
  while #starts > 0 and #starts <= MOST_OPEN * #breaks do
    local x, values = sampled(f, starts, lengths)
    table.move(x, 2, GAPS, #all_x + 1, all_x)
    table.move(values, 2, GAPS, #all_values + 1, all_values)
    starts, lengths = open_gaps(x, values, near)
  end
  return crossings(arrays.stack(all_x), arrays.stack(all_values), near)
end
