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

local MOST_STEPS, ENOUGH = 40, 1e-11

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
---@return Array
function refine.apply(A, x) return sparse.add_extended(arrays.zeros(A.rows, 2), A, x) end

---A x - b
---@param group Rows
---@param maps Operator[]
---@param x Array
---@return Array
local function residual(group, maps, x)
  local r = arrays.place(arrays.zeros(#group.b, 2), group.b, 0, 0, -1)
  for i, piece in ipairs(group.pieces) do
    add_piece(r, piece, refine.apply(maps[i], x))
  end
  return r
end

---The size that the rows' values would have if nothing in them cancelled.
---@param group Rows
---@param maps Operator[]
---@param x Array
---@return number
local function magnitude(group, maps, x)
  local total = math.sqrt(arrays.squares(group.b, group.weights))
  for i, piece in ipairs(group.pieces) do
    local z = operator.apply(maps[i], x)
    total = total + math.sqrt(operator.column_squares(piece.A, group.weights):sum() / piece.A.cols * arrays.squares(z))
  end
  return total
end

---@class Refined
---@field x Array extended
---@field error number backward
---@field violation number of the equalities, relative to their size
---@field steps integer

---@param groups Rows[] with their weights
---@param maps Operator[][]
---@param factor Factor
---@param estimate Estimate from that factor
---@return Refined
function refine.solution(groups, maps, factor, estimate)
  local x = extended(estimate.x())
  local identity, moved, size = operator.identity(#x), {}, 0
  local least = 1e-300
  for k, group in ipairs(groups) do
    local own = group.role ~= "equality" and arrays.squares(group.b, group.weights) or 0
    size = size + factor.weights[k] * own + (group.role == "penalty" and estimate.values[k] or 0)
    least = math.max(least, LEAST_SCALE * math.sqrt(math.min(factor.weights[k], 1) * own))
  end
  local result, before = { x = x }, math.huge
  for step = 1, MOST_STEPS do
    local g, pull = arrays.zeros(#x, 2), 0
    result.violation, result.steps = 0, step
    for k, group in ipairs(groups) do
      local r = residual(group, maps[k], x)
      if group.role == "equality" then
        local off, scale = r:col(1), magnitude(group, maps[k], x:col(1))
        result.violation =
          math.max(result.violation, math.sqrt(arrays.squares(off, group.weights)) / math.max(scale, least))
        moved[k], pull = (moved[k] or 0) + off, pull + scale ^ 2
        sparse.add_extended(r, operator.identity(#off), extended(moved[k]))
      end
      sparse.scale_extended(r, -factor.weights[k], group.weights)
      for i, piece in ipairs(group.pieces) do
        sparse.add_extended(g, maps[k][i], add_piece(arrays.zeros(piece.A.cols, 2), piece, r, true), true)
      end
    end
    local change = factor:solve(g:col(1))
    local energy = math.abs(change:dot(g:col(1)))
    result.error = energy == 0 and 0 or math.sqrt(energy / (size + pull))
    if result.error >= before or result.error ~= result.error then break end
    sparse.add_extended(x, identity, extended(change))
    if result.error <= ENOUGH or result.error > 0.9 * before then break end
    before = result.error
  end
  return result
end

---A x - b for the rounded x.
---@param group Rows
---@param maps Operator[]
---@param x Array
---@return Array
function refine.residual(group, maps, x)
  local r
  for i, piece in ipairs(group.pieces) do
    local part = operator.apply(piece.A, operator.apply(maps[i], x))
    r = r and arrays.place(r, part, 0, 0, 1) or part
  end
  return arrays.place(r, group.b, 0, 0, -1)
end

return refine
