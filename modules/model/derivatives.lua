-- Reads the arguments of `derivative` and `integral`, for unknown and fitted functions alike.
local arrays = require "linalg.arrays"
local check = require "base.check"
local coordinates = require "model.coordinates"
local copy = require "base.copy"
local expression = require "model.expression"
local functionals = require "linalg.functionals"
local intervals = require "spaces.intervals"
local operator = require "linalg.operator"

local derivatives = {}

local MOST_ORDER = 100

---The sites come first, in one argument or in one for each coordinate, and then the orders.
---@param ... any
---@return table sites, any orders
function derivatives.split(...)
  local given = table.pack(...)
  if given.n < 2 then return given, nil end
  if given.n > 2 and type(given[given.n]) == "number" then
    check.no_more(
      "derivative",
      "several coordinates are followed by a list of orders, as in (x, y, { 1, 0 })",
      given[given.n]
    )
  end
  given.n = given.n - 1
  return given, given[given.n + 1]
end

---@param given any
---@param d integer the sites' coordinates
---@return Functional?
function derivatives.orders(given, d)
  local listed = type(given) == "table" or arrays.is_array(given)
  if d > 1 and not listed then
    local sentence =
      "derivative: the sites have %d dimensions, so give an order for each, such as { 1%s }, or use gradient"
    check.fail(sentence, d, d > 4 and ", 0, ..." or (", 0"):rep(d - 1))
  end
  local list, orders = listed and given or { given or 1 }, {}
  if #list ~= d then
    check.fail("derivative: the last argument has %d orders, and the sites need %d, one for each coordinate", #list, d)
  end
  for axis = 1, d do
    orders[axis] = check.integer("derivative", "the order", list[axis], 0, MOST_ORDER)
  end
  return functionals.derivative(orders)
end

---One end of some boxes, with a row for each.
---@param given any
---@param d? integer
---@param names? string[]
---@return Array, boolean single
local function corner(given, d, names)
  if given == nil then check.fail "integral: two ends expected, as in f:integral(a, b)" end
  local X, single = coordinates.sites("integral", names, nil, given)
  local flaws = arrays.flaws(X)
  if flaws and #arrays.where(flaws, 0) > 0 then check.fail "integral: each end must be finite" end
  if X.cols == 1 and (not arrays.is_matrix(X) and X.rows == (d or 1) or single) then
    X = arrays.reshape(X, 1, X.rows)
    single = true
  end
  if X.cols ~= (d or X.cols) then
    local sentence = "integral: each end needs %d coordinate%s, in a list or in a row for each box, and one has %d"
    check.fail(sentence, d, d == 1 and "" or "s", X.cols == 1 and X.rows or X.cols)
  end
  return arrays.reshape(X, X.rows, X.cols), single
end

---The opposite corners of some intervals or boxes. One corner may serve them all.
---@param a any
---@param b any
---@param d? integer the function's coordinates, if they are known; two vectors are otherwise the ends of intervals
---@param names? string[] of those
---@return Array low, Array high, boolean single
function derivatives.corners(a, b, d, names)
  local low, one_low = corner(a, d, names)
  local high, one_high = corner(b, d, names)
  if not d and low.cols ~= high.cols then return derivatives.corners(a, b, math.max(low.cols, high.cols), names) end
  if one_low then low = low:take(arrays.ones(high.rows)) end
  if one_high then high = high:take(arrays.ones(low.rows)) end
  if low.rows ~= high.rows then check.fail("integral: %d lower ends but %d upper ones", low.rows, high.rows) end
  return low, high, one_low and one_high
end

---@param part Part
---@return boolean whether it was taken for intervals, and its function has since shown as many coordinates as those
local function is_one_box(part)
  local undecided = part.columns and part.columns.undecided and part.sites.cols == 1
  return undecided and 2 * (part.unknown.dimension or 1) == part.sites.rows or false
end

---@param value number|Array|false
---@return boolean
local function uniform(value) return not value or type(value) == "number" or value:min() == value:max() end

---Whether a part says the same in each row, once its integrals are one box.
---@param part Part
---@return boolean
local function repeats(part)
  if not uniform(part.scale) then return false end
  if is_one_box(part) then return part.map == part.columns.own_map end
  if part.map then return uniform(operator.apply(part.map, arrays.sampler():uniform(part.map.cols))) end
  return part.sites ~= nil and #select(2, arrays.distinct(part.sites)) == 1
end

---Two vectors that were written before anything told how many coordinates their function has may have proved to be one
---box. The expression, which had a row for each coordinate, then becomes the number that it was meant to be.
---@param e Expression changed in place
---@param by_row? boolean whether something else has an entry for each of its rows
function derivatives.settle(e, by_row)
  local boxed = false
  for _, part in ipairs(e.parts) do
    boxed = boxed or is_one_box(part)
  end
  if not boxed then return end
  local plain = not by_row and uniform(e.constant)
  local first = expression.taken(e, arrays.ones(1), "number")
  for i, part in ipairs(e.parts) do
    plain = plain and repeats(part)
    if is_one_box(part) then
      local corners = arrays.reshape(part.sites, 2, part.sites.rows // 2)
      local _, map = intervals.between(corners:slice(1, 1), corners:slice(2, 2))
      first.parts[i] = copy(first.parts[i], { sites = corners, map = map, columns = { own_map = map } })
    end
  end
  if not plain then
    check.fail(
      "integral: two vectors were taken for intervals, since the function had not been used yet. For one box, give its "
        .. "corners as rows: f:integral({ { 0, 0 } }, { { 1, 1 } })"
    )
  end
  for key, value in pairs(first) do
    rawset(e, key, value)
  end
end

return derivatives
