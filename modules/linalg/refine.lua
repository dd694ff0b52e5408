-- Iterative refinement of a least-squares solution against the original rows, with the solution, the residuals and
-- the gradient all in extended precision. Equalities are heavy rows whose right side moves by each violation
-- (the method of multipliers).
--
-- With g the gradient, x is the exact solution for a right side changed by sqrt(g'H^-1 g): that over the size of
-- the right side is the backward error.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"
local sparse = require "linalg.sparse"

local refine = {}

-- The backward error to stop at, three digits below the default tolerance; and the steps that reach it at a halving
-- each.
local ENOUGH, MOST_STEPS = 1e-11, 40

-- A step that leaves more than this share of the error shows that the factor can do no better.
local STALLED = 0.9

-- Equalities that force the solution to zero have no size of their own: this share of the data's stands in.
local LEAST_SCALE = 1e-4

---@param v Array
---@return Array
local function extended(v) return arrays.place(arrays.zeros(#v, 2), v, 0, 0) end

---@param y Array
---@param piece Piece
---@param x Array
---@param transpose? boolean
---@return Array y
local function add_piece(y, piece, x, transpose)
  if operator.is_implicit(piece.A) then -- it has no entries to multiply in extended precision
    local product = operator.apply(piece.A, x:col(1), transpose)
    return sparse.add_extended(y, operator.identity(#product), extended(product))
  end
  if piece.low then sparse.add_extended(y, piece.low, x, transpose) end
  return sparse.add_extended(y, piece.A, x, transpose)
end

---A x, for extended x.
---@param A Operator
---@param x Array
---@return Array which may be x itself
function refine.apply(A, x)
  if operator.is_identity(A) then return x end
  return sparse.add_extended(arrays.zeros(A.rows, 2), A, x)
end

---A x - b
---@param rows Rows
---@param maps Operator[]
---@param x Array
---@return Array
local function residual(rows, maps, x)
  local r = arrays.add(arrays.zeros(#rows.b, 2), rows.b, -1)
  for i, piece in ipairs(rows.pieces) do
    add_piece(r, piece, refine.apply(maps[i], x))
  end
  return r
end

---The size that the rows' values would have if nothing in them cancelled.
---@param rows Rows
---@param maps Operator[]
---@param x Array
---@return number
local function magnitude(rows, maps, x)
  local total = math.sqrt(arrays.squares(rows.b, rows.weights))
  for i, piece in ipairs(rows.pieces) do
    local z = operator.apply(maps[i], x)
    total = total + math.sqrt(operator.column_squares(piece.A, rows.weights):sum() / piece.A.cols * arrays.squares(z))
  end
  return total
end

---@class Refined
---@field x Array extended
---@field error number backward
---@field violation number of the equalities, relative to their size
---@field steps integer

---The right side's weighted sum of squares, and the least size that an equality is measured by.
---@param terms Rows[]
---@param weights number[]
---@param estimate Estimate
---@return number size, number least
local function sizes_of(terms, weights, estimate)
  local size, least = 0, arrays.TINY
  for k, rows in ipairs(terms) do
    if rows.role ~= "equality" then
      local own = arrays.squares(rows.b, rows.weights)
      size = size + weights[k] * own
      if rows.role == "penalty" then size = size + estimate.values[k] end
      least = math.max(least, LEAST_SCALE * math.sqrt(math.min(weights[k], 1) * own))
    end
  end
  return size, least
end

---Adds -A'W r to g.
---@param g Array extended
---@param rows Rows
---@param maps Operator[]
---@param weight number
---@param r Array extended, and overwritten
local function add_descent(g, rows, maps, weight, r)
  sparse.scale_extended(r, -weight, rows.weights)
  for i, piece in ipairs(rows.pieces) do
    local same = operator.is_identity(maps[i])
    local by_block = add_piece(same and g or arrays.zeros(piece.A.cols, 2), piece, r, true)
    if not same then sparse.add_extended(g, maps[i], by_block, true) end
  end
end

---@param terms Rows[] with their weights
---@param maps Operator[][]
---@param factor Factor
---@param estimate Estimate from that factor
---@return Refined
function refine.solution(terms, maps, factor, estimate)
  local x = extended(estimate.x())
  local identity = operator.identity(#x)
  local size, least = sizes_of(terms, factor.weights, estimate)
  local result = { x = x }
  local moved = {}
  local before = math.huge
  for step = 1, MOST_STEPS do
    local g = arrays.zeros(#x, 2)
    local equalities_size = 0
    result.violation = 0
    result.steps = step
    for k, rows in ipairs(terms) do
      local r = residual(rows, maps[k], x)
      if rows.role == "equality" then
        local off = r:col(1)
        local scale = magnitude(rows, maps[k], x:col(1))
        local violation = math.sqrt(arrays.squares(off, rows.weights)) / math.max(scale, least)
        result.violation = math.max(result.violation, violation)
        equalities_size = equalities_size + scale ^ 2
        moved[k] = arrays.plus(moved[k], off)
        sparse.add_extended(r, operator.identity(#off), extended(moved[k]))
      end
      add_descent(g, rows, maps[k], factor.weights[k], r)
    end
    local descent = g:col(1)
    local change = factor:solve(descent)
    local energy = math.abs(change:dot(descent))
    result.error = energy == 0 and 0 or math.sqrt(energy / (size + equalities_size))
    if result.error >= before or result.error ~= result.error then break end
    sparse.add_extended(x, identity, extended(change))
    if result.error <= ENOUGH or result.error > STALLED * before then break end
    before = result.error
  end
  return result
end

---A x - b for the rounded x.
---@param rows Rows
---@param maps Operator[]
---@param x Array
---@return Array
function refine.residual(rows, maps, x)
  local r
  for i, piece in ipairs(rows.pieces) do
    local part = operator.apply(piece.A, operator.is_identity(maps[i]) and x or operator.apply(maps[i], x))
    r = r and arrays.add(r, part) or part
  end
  return arrays.add(r, rows.b, -1)
end

return refine
