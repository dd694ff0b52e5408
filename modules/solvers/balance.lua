-- Where a search for a multiplier starts: at the value that balances its term against the main loss.
local arrays = require "linalg.arrays"
local noise = require "losses.noise"
local operator = require "linalg.operator"

-- Unregularized columns up to which they are projected out of the others' norms, at the cost of that many passes.
local MOST_FREE = 30

-- The singular value below which unit columns are dependent.
local DEPENDENT = 1e-10

---The squared norms of A's columns, less what the free ones explain. That part depends on the sites' origin and unit.
---@param A Operator
---@param free Array
---@return Array
local function unexplained(A, free)
  local squares = operator.column_squares(A)
  if not operator.is_dense(A) or #free == 0 or #free > math.min(MOST_FREE, A.rows - 1) then return squares end
  local P = operator.take_columns(A, free) --[[@as Array]]
  local U, sizes = arrays.scale_columns(P, arrays.reciprocal(squares:take(free) ^ 0.5)):svd()
  local kept = arrays.where(sizes, DEPENDENT)
  if #kept == 0 then return squares end
  return arrays.abs(squares - arrays.column_squares(arrays.take_columns(U, kept):t() * A))
end

---A term's squared column norms, over the coefficients of all blocks.
---@param model Model
---@param term Term
---@param against? Array[] another term's
---@return Array[] by block
local function column_squares(model, term, against)
  local squares = {}
  for j, block in ipairs(model.blocks) do
    squares[j] = arrays.zeros(block.size)
  end
  for _, piece in ipairs(term.pieces) do
    local free = against and arrays.zeros_of(against[piece.block]) or arrays.zeros(0)
    squares[piece.block] = unexplained(piece.A, free)
  end
  return squares
end

---How hard a term pulls for each unit of a column's norm, at residuals of that size.
---@param term Term
---@param size number
---@return number
local function pull(term, size)
  local norms = term.starts and math.max(#term.starts - 1, 1) or 1
  return (term.weights and arrays.typical(term.weights) or 1) * term.loss.steepness(size, math.max(#term.b, 1) / norms)
end

---The noise in data that an operator has smoothed, from their second differences. Where solves are dear, a search
---starts at residuals of that size.
---@param b Array
---@return number?
local function roughness(b)
  local size = #b > 2 and noise.of(arrays.sample_of(arrays.diff(b, 2))) / math.sqrt(6) or 0
  return size > noise.least(b) and size or nil
end

---The multiplier of term k at which it pulls on a coefficient as hard as the main loss does, when both are
---disturbed by the data's spread. Only coefficients that both reach count, so that it follows any change of unit.
---@param model Model
---@param k integer
---@return number
return function(model, k)
  if k == model.main then return 1 end
  local data, other = model:arranged()[model.main], model:arranged()[k]
  local by_block = column_squares(model, other)
  local ours = arrays.stack(column_squares(model, data, by_block))
  local theirs = arrays.stack(by_block)
  local shared = arrays.sign(ours) * arrays.sign(theirs)
  if shared:sum() == 0 then shared = arrays.ones(#ours) end
  local ratio = math.sqrt(arrays.typical(shared * theirs) / arrays.typical(shared * ours))
  local spread = noise.spread(model.terms[model.main].b)
  local size = spread * ratio * math.sqrt(math.max(arrays.sign(theirs):sum(), 1) / math.max(#other.b, 1))
  local misfit = model.iterates and roughness(model.terms[model.main].b) or spread
  local multiplier = pull(data, misfit) / (ratio * pull(other, size))
  return multiplier > 0 and multiplier < math.huge and multiplier or 1
end
