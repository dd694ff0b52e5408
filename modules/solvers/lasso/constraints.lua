-- The constraints that the lasso takes. A bound at zero on a coefficient is a kink with one side closed. A few
-- equalities are heavy rows of the design, whose right sides move until they are met: the method of multipliers.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

local constraints = {}

-- How much heavier than the data an equality is, on the average column. A move leaves about the inverse of its miss,
-- and the Gram matrix loses as many digits. Many equalities would leave the active set no room to move.
local HEAVY, MOST_EQUALITIES = 100, 20

---The side of zero to which each coefficient must keep: 1, -1, or 0 for either. Nil unless the bounds say just that.
---@param bounds LassoPart[] each is given its selection
---@param size integer
---@return Array?
function constraints.sides(bounds, size)
  local up, down = arrays.zeros(size), arrays.zeros(size)
  for _, part in ipairs(bounds) do
    local S = arrays.largest(part.b) == 0 and operator.as_selection(part.A)
    if not S then return nil end
    local entries = operator.apply(S, (part.kind == "at_least" and 1 or -1) * arrays.ones(size))
    up = up + operator.column_squares(S, arrays.positive_part(entries))
    down = down + operator.column_squares(S, arrays.positive_part(-entries))
    part.A = S
  end
  if arrays.sign(up):dot(arrays.sign(down)) > 0 then return nil end
  return arrays.sign(up - down)
end

---Makes designs of the equalities.
---@param equalities LassoPart[] each is given its weights, and its right side as its `goal`
---@param design LassoPart the one that they are weighed against
---@return boolean whether they are few enough
function constraints.weigh(equalities, design)
  local rows = 0
  for _, part in ipairs(equalities) do
    rows = rows + #part.b
    if rows > MOST_EQUALITIES then return false end
    local scale = arrays.reciprocal(operator.column_squares(design.A, design.weights))
    part.weights = HEAVY * part.A.cols * arrays.reciprocal(operator.row_squares(part.A, scale))
    part.goal = part.b
  end
  return true
end

---Moves the equalities' right sides against what z misses.
---@param equalities LassoPart[]
---@param z Array
---@return number the weighted squares of that
function constraints.move(equalities, z)
  local squares = 0
  for _, part in ipairs(equalities) do
    local miss = operator.apply(part.A, z) - part.goal
    part.b = part.b - miss
    squares = squares + arrays.squares(miss, part.weights)
  end
  return squares
end

---The duals with which the bounds resist a pull on the coefficients that they hold.
---@param bounds LassoPart[]
---@param pull Array
---@param y table<integer, Array> filled in, by term
function constraints.resist(bounds, pull, y)
  local squares = arrays.zeros(#pull)
  for _, part in ipairs(bounds) do
    squares = squares + operator.column_squares(part.A)
  end
  for _, part in ipairs(bounds) do
    y[part.index] = operator.apply(part.A, -pull * arrays.reciprocal(squares))
  end
end

return constraints
