-- A linear map that keeps its structure: a dense matrix; a sparse one, of which selections, bands and stencils are
-- cases; or an implicit one, which is a table of methods (see operators/). Operators are never changed once made.
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local patterns = require "linalg.patterns"
local sparse = require "linalg.sparse"

---@class Sparse
---@field rows integer
---@field cols integer
---@field entries integer

---An operator whose entries are not stored.
---@class Implicit
---@field rows integer
---@field cols integer
---@field apply fun(self: Implicit, X: Array, transpose?: boolean): Array
---@field dense fun(self: Implicit): Array
---@field take_rows fun(self: Implicit, indices: Array): Implicit
---@field scale_rows fun(self: Implicit, d: Array): Implicit

---@alias Operator Array|Sparse|Implicit|Free

local operator = { is_dense = arrays.is_array, selection = patterns.selection, kronecker = patterns.kronecker }
local is_dense = operator.is_dense

-- A Gram matrix is summed in pieces from this many entries for each column and for each row, and from that many in all.
local TALL, THICK, MANY_ENTRIES = 150, 6, 1e5

---@param A Operator
---@return boolean
local function is_implicit(A) return type(A) == "table" end

operator.is_implicit = is_implicit

---@param A Operator
---@return Free? A itself, if it is matrix-free: see operators/free.lua
local function free(A)
  return is_implicit(A) and A.free and A --[[@as Free]] or nil
end

operator.free = free

---@param A Operator
---@return Operator the same, but not matrix-free
function operator.stored(A)
  local own = free(A)
  return own and own:stored() or A
end

---@param A Operator
---@return Lattice?
function operator.lattice(A) return free(A) and A.lattice end

---@param A Operator
---@return boolean
function operator.is_sparse(A) return not (is_dense(A) or is_implicit(A)) end

-- A pass over an operator is worth avoiding above this many entries, and that many for each column: less takes no
-- longer than the calls around it.
local LARGE, LARGE_COLUMN = 1e5, 10

-- A sum is stored densely once dense parts fill this share of it, at which dense products are already the quicker.
local DENSE_SHARE = 0.25

-- Entries a row, on average, up to which a dense matrix may be a selection: one, with room for rounding.
local SELECTION_ENTRIES = 1.5

---@param n integer
---@return Sparse
function operator.identity(n) return patterns.stencil(n, n, { 1 }) end

---The k-th forward difference of n values; with `periodic`, of n values on a circle.
---@param n integer
---@param k integer
---@param periodic? boolean
---@return Sparse
function operator.difference(n, k, periodic)
  local taps = { (-1) ^ k }
  for i = 1, k do
    taps[i + 1] = -taps[i] * (k - i + 1) / i
  end
  if not periodic then return patterns.stencil(math.max(n - k, 0), n, taps) end
  local around = {}
  for i = 1, k do
    around[i] = (i - 1) % n + 1
  end
  local unrolled = patterns.selection(arrays.stack { arrays.range(1, n), arrays.array(around) }, n)
  return sparse.product(patterns.stencil(n, n + k, taps), unrolled)
end

---@param A Operator
---@return Array
function operator.dense(A)
  if is_implicit(A) then
    return (A --[[@as Implicit]]):dense()
  end
  if is_dense(A) then
    return A --[[@as Array]]
  end
  return patterns.to_dense(A)
end

---@param A Operator
---@return Sparse
function operator.sparse(A)
  A = operator.stored(A)
  if is_dense(A) then return patterns.from_dense(A) end
  return A --[[@as Sparse]]
end

---@param A Operator
---@return integer
function operator.entries(A) return (operator.is_sparse(A) or free(A)) and A.entries or A.rows * A.cols end

---The longest span of columns in one row.
---@param A Operator
---@return integer
function operator.width(A) return operator.is_sparse(A) and sparse.width(A) or A.cols end

---@param A Operator
---@return boolean
local function is_large(A) return operator.entries(A) > LARGE + LARGE_COLUMN * A.cols end

---Whether it is sparse, and stores just a diagonal of ones.
---@param A Operator
---@return boolean
function operator.is_identity(A) return operator.is_sparse(A) and sparse.is_identity(A) end

---A as a sparse matrix, if no row of it has two entries.
---@param A Operator
---@return Operator?
function operator.as_selection(A)
  -- The first row tells most dense matrices at once.
  if
    is_dense(A)
    and A.rows > 0
    and #arrays.where(arrays.abs(arrays.rows(A --[[@as Array]], 0, 1)), 0) > 1
  then
    return nil
  end
  local S = A
  if is_dense(A) then S = patterns.from_dense(A, SELECTION_ENTRIES / A.cols) end
  if S and operator.width(S) <= 1 then return S end
  return nil
end

---A X, or A'X.
---@param A Operator
---@param X Array
---@param transpose? boolean
---@return Array
function operator.apply(A, X, transpose)
  if is_dense(A) then return dense.product(A, X, transpose) end
  if is_implicit(A) then
    return (A --[[@as Implicit]]):apply(X, transpose)
  end
  return sparse.apply(A, X, transpose)
end

---A x + factor b, or the same with A'. A stencil does that in one pass.
---@param A Operator
---@param x Array
---@param transpose boolean
---@param b Array
---@param factor number
---@return Array
function operator.apply_onto(A, x, transpose, b, factor)
  if patterns.taps(A) then return sparse.apply_onto(A, x, transpose, b, factor) end
  return arrays.add(operator.apply(A, x, transpose), b, factor)
end

---A B, which is sparse if both are.
---@param A Operator
---@param B Operator
---@return Operator
function operator.compose(A, B)
  local own = free(B) or not is_dense(B) and free(A)
  if own then return own.compose(A, B) end
  if is_dense(B) then
    return operator.apply(A, B --[[@as Array]])
  end
  if (is_large(A) or patterns.taps(B)) and operator.is_identity(B) then return A end
  if patterns.taps(A) and operator.is_identity(A) then return B end
  if is_dense(A) then return sparse.apply_right(A, B) end
  return sparse.product(A, B)
end

---@param A Sparse
---@param weights? Array
---@return Sparse
local function plain_gram(A, weights) return sparse.product(sparse.transpose(A), A, weights) end

---A' diag(w) A
---@param A Sparse
---@param weights? Array
---@return Sparse
function operator.gram(A, weights)
  local pieces, owners, long
  if A.entries > math.max(TALL * A.cols, THICK * A.rows, MANY_ENTRIES) then
    pieces, owners, long = sparse.gram_pieces(A, weights)
  end
  if not pieces or #long == A.rows then return plain_gram(A, weights) end
  local H = sparse.product(operator.placement(owners, A.cols), pieces)
  if #long == 0 then return H end
  local rest = plain_gram(operator.take_rows(A, long) --[[@as Sparse]], weights and weights:take(long))
  return sparse.join({ { H, 0, 0 }, { rest, 0, 0 } }, A.cols, A.cols)
end

---@param A Operator
---@return Operator
function operator.transpose(A)
  local own = free(A)
  if own then return own:transposed() end
  if is_dense(A) then return operator.dense(A):t() end
  return sparse.transpose(A)
end

---diag(d) A, for a number or a vector d.
---@param A Operator
---@param d number|Array
---@return Operator
function operator.scale_rows(A, d)
  if d == 1 then return A end
  if operator.is_sparse(A) then return sparse.scale_rows(A, d) end
  if type(d) == "number" then d = d * arrays.ones(A.rows) end
  if is_implicit(A) then
    return (A --[[@as Implicit]]):scale_rows(d)
  end
  return arrays.scale_rows(A, d)
end

---@param A Operator
---@param indices Array
---@return Operator
function operator.take_rows(A, indices)
  if is_implicit(A) then
    return (A --[[@as Implicit]]):take_rows(indices)
  end
  if is_dense(A) then return operator.dense(A):take(indices) end
  return sparse.take_rows(A, indices)
end

---The map that puts its argument's entries at the indices of a vector of length n.
---@param indices Array
---@param n integer
---@return Sparse
function operator.placement(indices, n) return sparse.transpose(patterns.selection(indices, n)) end

---@param A Operator
---@param indices Array
---@return Operator
function operator.take_columns(A, indices)
  if is_dense(A) then return arrays.take_columns(A, indices) end
  return operator.compose(A, operator.placement(indices, A.cols))
end

---`count` columns, after the first `skip`.
---@param A Operator
---@param skip integer
---@param count integer
---@return Operator
function operator.columns(A, skip, count)
  if count == A.cols then return A end
  if free(A) then return operator.take_columns(A, arrays.range(skip + 1, skip + count)) end
  if is_dense(A) then return arrays.cut(A, 0, skip, A.rows, count) end
  return sparse.columns(A, skip, count)
end

local known_squares = setmetatable({}, { __mode = "k" })

---@param A Operator
---@param weights? Array
---@return Array
function operator.column_squares(A, weights)
  local own = free(A)
  if own then return own:column_squares(weights) end
  local squares = is_dense(A) and arrays.column_squares or sparse.column_squares
  if weights or not is_large(A) or patterns.taps(A) then return squares(A, weights) end
  known_squares[A] = known_squares[A] or squares(A)
  return known_squares[A]:copy()
end

---@param A Operator
---@return Array
function operator.column_norms(A)
  if patterns.taps(A) and operator.is_identity(A) then return arrays.ones(A.cols) end
  return arrays.sqrt(operator.column_squares(A))
end

---@param A Operator
---@return number? the norm that a square stencil's columns share, or a difference's but at its ends
function operator.common_norm(A)
  local taps = patterns.taps(A)
  return taps and A.rows + #taps > A.cols and taps:norm() or nil
end

---@param A Operator
---@param weights? Array by column
---@return Array
function operator.row_squares(A, weights)
  if is_dense(A) then return arrays.row_products(A, A, weights) end
  return operator.column_squares(operator.transpose(A), weights)
end

---The sum of operators placed in a larger one. It is dense if the dense parts fill a fair share of it.
---@param parts { [1]: Operator, [2]: integer, [3]: integer }[] each with its row and column offset, sorted by row
---@param rows integer
---@param cols integer
---@return Operator
function operator.join(parts, rows, cols)
  if #parts == 1 and parts[1][1].rows == rows and parts[1][1].cols == cols then return parts[1][1] end
  local filled = 0
  for _, part in ipairs(parts) do
    if free(part[1]) then return part[1].join(parts, rows, cols) end
    if is_dense(part[1]) then filled = filled + operator.entries(part[1]) end
  end
  if filled > DENSE_SHARE * rows * cols then
    local whole = arrays.zeros(rows, cols)
    for _, part in ipairs(parts) do
      arrays.place(whole, operator.dense(part[1]), part[2], part[3], 1)
    end
    return whole
  end
  local converted = {}
  for i, part in ipairs(parts) do
    converted[i] = { operator.sparse(part[1]), part[2], part[3] }
  end
  return sparse.join(converted, rows, cols)
end

---The operators one below the other.
---@param list Operator[]
---@return Operator
function operator.stack(list)
  local parts, rows = {}, 0
  for i, A in ipairs(list) do
    parts[i] = { A, rows, 0 }
    rows = rows + A.rows
  end
  return operator.join(parts, rows, list[1].cols)
end

return operator
