-- data.sparse: a sparse matrix as a script sees it. It is never changed, so an expression shares its entries.
local arity = require "base.arity"
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"
local show = require "data.show"

---@class SparseMatrix
---@field stored Sparse
---@field [string] any
local Matrix = { __name = "a sparse matrix", __multiplies = true }
local methods = {}

-- The most rows or columns that an index of the stored form can count.
local LONGEST = (1 << 31) - 1

local SHOWN = { "row", "column", "value" }

---@param stored Operator a sparse one
---@return SparseMatrix
function Matrix.of(stored) return setmetatable({ stored = stored }, Matrix) end

---@param value any
---@return Sparse? its entries, if it is a sparse matrix
function Matrix.stored_in(value) return getmetatable(value) == Matrix and value.stored or nil end

---@param who string
---@param name "row"|"column"
---@param indices Array
---@param given any how many there are
---@return integer
local function side(who, name, indices, given)
  if given == nil and #indices == 0 then check.fail("%s: without entries, the rows and columns must be given", who) end
  local count = given ~= nil and check.integer(who, ("the number of %ss"):format(name), given, 0, LONGEST)
  local stray = arrays.stray_index(indices, count or LONGEST)
  if stray then
    local hint = indices[stray] == 0 and "; indices start at 1" or ""
    local sentence = "%s: the %s of entry %d is %s, and not a whole number from 1 to %d%s"
    check.fail(sentence, who, name, stray, show.number(indices[stray]), count or LONGEST, hint)
  end
  return count or math.floor(indices:max())
end

---@param who string
---@param i ArrayLike
---@param j ArrayLike
---@param values ArrayLike|number
---@param rows? integer
---@param cols? integer
---@return SparseMatrix
function Matrix.new(who, i, j, values, rows, cols)
  if values == nil then check.fail("%s takes the rows, the columns and the values of the entries", who) end
  if (rows == nil) ~= (cols == nil) then check.fail("%s: give both the rows and the columns, or neither", who) end
  i = arrays.array(i)
  j = arrays.array(j)
  values = type(values) == "number" and values * arrays.ones(#i) or arrays.array(values)
  if #j ~= #i or #values ~= #i or i.cols * j.cols * values.cols ~= 1 then
    check.fail("%s: three vectors of one length expected, got %d rows, %d columns and %d values", who, #i, #j, #values)
  end
  return Matrix.of(patterns.from_triplets(i, j, values, side(who, "row", i, rows), side(who, "column", j, cols)))
end

---@param A SparseMatrix
---@return SparseMatrix
function methods.t(A) return Matrix.of(operator.transpose(A.stored)) end

---@param A SparseMatrix
---@return Array
function methods.dense(A) return operator.dense(A.stored) end

---@param A SparseMatrix
---@param indices ArrayLike
---@return SparseMatrix
function methods.take(A, indices)
  return Matrix.of(operator.take_rows(A.stored, arrays.range(1, A.stored.rows):take(indices)))
end

---@param A SparseMatrix
---@return Array rows, Array columns, Array values
function methods.triplets(A) return patterns.triplets(A.stored) end

for name, method in pairs(methods) do
  methods[name] = function(A, ...)
    if getmetatable(A) ~= Matrix then check.fail("call %s with a colon: A:%s(...)", name, name) end
    return method(A, ...)
  end
end
arity.guard(Matrix.__name, methods)

Matrix.__array = methods.dense

function Matrix.__index(A, key)
  if key == "rows" or key == "cols" or key == "entries" then return A.stored[key] end
  if methods[key] then return methods[key] end
  check.fail("a sparse matrix has no '%s'; A:dense() is an array, which may", tostring(key))
end

function Matrix.__newindex() check.fail "a sparse matrix cannot be changed; make another with data.sparse" end

function Matrix.__len(A) return A.rows end

function Matrix.__mul(a, b)
  if type(a) == "number" then return Matrix.of(operator.scale_rows(b.stored, a)) end
  if type(b) == "number" then return b * a end
  local meta = getmetatable(b)
  if type(meta) == "table" and meta.__symbolic then return meta.__mul(a, b) end
  local A, B = Matrix.stored_in(a) or arrays.array(a), Matrix.stored_in(b) or arrays.array(b)
  if operator.is_dense(A) and not arrays.is_matrix(A) then
    check.fail "'*': a sparse matrix multiplies a vector from the left; write A:t() * v"
  end
  if A.cols ~= B.rows then
    check.fail("'*': a matrix of %d by %d needs %d rows on the right, not %d", A.rows, A.cols, A.cols, B.rows)
  end
  local product = operator.compose(A, B)
  return operator.is_dense(product) and product or Matrix.of(product)
end

function Matrix.__div(A, by)
  if type(by) ~= "number" then check.fail "'/': a sparse matrix is divided only by a number" end
  return A * (1 / by)
end

function Matrix.__unm(A) return A * -1 end

function Matrix.__add(a, b)
  local A, B = Matrix.stored_in(a), Matrix.stored_in(b)
  if not (A and B) then check.fail "a sparse matrix adds only to another; A:dense() is an array" end
  ---@cast A -?
  ---@cast B -?
  if A.rows ~= B.rows or A.cols ~= B.cols then
    check.fail("the sizes differ: %d by %d and %d by %d", A.rows, A.cols, B.rows, B.cols)
  end
  return Matrix.of(operator.join({ { A, 0, 0 }, { B, 0, 0 } }, A.rows, A.cols))
end

function Matrix.__sub(a, b) return a + -b end

function Matrix.__tostring(A)
  local count, listed = A.entries, { A:triplets() }
  local title = ("a sparse matrix of %d by %d, with %d %s"):format(
    A.rows,
    A.cols,
    count,
    count == 1 and "entry" or "entries"
  )
  if count == 0 then return title end
  return show.grid(title, count, #SHOWN, function(k, j) return show.number(listed[j][k]) end, SHOWN)
end

return Matrix
