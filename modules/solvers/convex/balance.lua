-- Where a search for a multiplier starts: at the value that balances its term against the main loss.
local Kernel = require "solvers.convex.kernel"
local arrays = require "linalg.arrays"
local noise = require "solvers.noise"
local operator = require "linalg.operator"

-- Unregularized columns up to which they are projected out of the others' norms.
local MOST_FREE = 30

---The squared norms of A's columns, less what the free ones explain. That part depends on the sites' origin and unit.
---@param A Operator
---@param free Array
---@return Array
local function unexplained(A, free)
  local squares = operator.column_squares(A)
  if not operator.is_dense(A) or #free == 0 or #free > math.min(MOST_FREE, A.rows - 1) then return squares end
  local P = operator.take_columns(A, free) --[[@as Array]]
  local U, sizes = arrays.scale_columns(P, arrays.reciprocal(squares:take(free) ^ 0.5)):svd()
  local kept = arrays.where(sizes, 1e-10)
  if #kept == 0 then return squares end
  return arrays.abs(squares - arrays.column_squares(arrays.take_columns(U, kept):t() * A))
end

---A group's squared column norms, over the coefficients of all blocks.
---@param model ConvexModel
---@param group ConvexGroup
---@param against? Array[] another group's
---@return Array[] by block
local function column_squares(model, group, against)
  local squares = {}
  for j, block in ipairs(model.blocks) do
    squares[j] = arrays.zeros(block.size)
  end
  for _, piece in ipairs(group.pieces) do
    local free = against and arrays.where(against[piece.block], -1, 0) or arrays.zeros(0)
    squares[piece.block] = unexplained(piece.A, free)
  end
  local block = model.blocks[1] --[[@as ValueBasis]]
  if block.at_centers and group.role == "penalty" then squares[1] = squares[1] / Kernel.softness(block.natural) end
  return squares
end

---The geometric mean of the positive entries; 1 of none.
---@param v Array
---@return number
local function typical(v)
  v = v:take(arrays.where(v, 0))
  return #v > 0 and math.exp(arrays.log(v):mean()) or 1
end

---How hard a group pulls for each unit of a column's norm, at residuals of that size.
---@param group ConvexGroup
---@param size number
---@return number
local function pull(group, size)
  local cone = math.max(#group.b, 1) / (group.starts and math.max(#group.starts - 1, 1) or 1)
  return (group.weights and typical(group.weights) or 1) * group.g.slope(size, cone)
end

---The multiplier of group k at which it pulls on a coefficient as hard as the main loss does, when both are
---disturbed by the data's spread. Only coefficients that both reach count, so that it follows any change of unit.
---@param model ConvexModel
---@param main integer
---@param k integer
---@return number
return function(model, main, k)
  if k == main then return 1 end
  local data, other = model.groups[main], model.groups[k]
  local by_block = column_squares(model, other)
  local ours, theirs = arrays.stack(column_squares(model, data, by_block)), arrays.stack(by_block)
  local shared = arrays.sign(ours) * arrays.sign(theirs)
  if shared:sum() == 0 then shared = arrays.ones(#ours) end
  local ratio, spread =
    math.sqrt(typical(shared * theirs) / typical(shared * ours)), noise.spread(model.written[main].b)
  local size = spread * ratio * math.sqrt(math.max(arrays.sign(theirs):sum(), 1) / math.max(#other.b, 1))
  local multiplier = pull(data, spread) / (ratio * pull(other, size))
  return multiplier > 0 and multiplier < math.huge and multiplier or 1
end
