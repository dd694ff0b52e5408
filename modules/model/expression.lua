-- Expressions as a script sees them: their operators and methods, and the checks of what those are given.
local Matrix = require "linalg.sparse_matrix"
local affine = require "model.affine"
local arrays = require "linalg.arrays"
local check = require "base.check"
local misuse = require "model.misuse"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"
local terms = require "model.terms"

local carried, is, lift, mapped = affine.carried, affine.is, affine.lift, affine.mapped
local new, size_of, sum, taken = affine.new, affine.size_of, affine.sum, affine.taken

---@class Expression
local Expression = affine.Expression
local methods = { times = affine.times }

-- The share of its entries up to which a matrix that multiplies an expression is kept as a sparse one.
local SPARSE = 0.05

function Expression.__add(a, b) return sum(a, b, 1) end

function Expression.__sub(a, b) return sum(a, b, -1) end

function Expression.__unm(e) return e:times(-1) end

---An operator that acts on each column of an image.
---@param e Expression
---@param M Operator
---@return Expression
local function down_columns(e, M)
  if e.shape ~= "image" then return mapped(e, M) end
  return mapped(e, operator.kronecker(operator.identity(e.cols), operator.sparse(M)), "image", e.cols)
end

function Expression.__mul(a, b)
  local e, other = a, b
  if not is(a) then
    e, other = b, a
  end
  if is(other) or type(other) == "number" then return e:times(other) end
  local meta = getmetatable(other)
  if type(meta) == "table" and meta.__hint then check.fail(meta.__hint) end
  local stored = Matrix.stored_in(other)
  local A = stored or arrays.array(other)
  if not (stored or arrays.is_matrix(A)) then return e:times(A) end
  if e == a then check.fail "a matrix multiplies an expression from the left; e:times(A) goes element by element" end
  if A.cols ~= e.rows then
    local remedy = A.cols == e.length and ("; :reshape(%d) makes one column of them"):format(A.cols) or ""
    check.fail("cannot multiply a matrix of %d by %d and %s values%s", A.rows, A.cols, size_of(e), remedy)
  end
  return down_columns(e, stored or patterns.from_dense(A, SPARSE) or arrays.snapshot(A))
end

function Expression.__div(a, b)
  if is(b) then check.fail "dividing by an unknown is not affine" end
  return a:times(1 / (type(b) == "number" and b or arrays.array(b)))
end

function Expression.__pow()
  check.fail "a power of an unknown is not affine; for a sum of squares, write loss.squared(e)"
end

function Expression.__le()
  check.fail "a comparison cannot be a constraint in Lua: write e:equals(c), e:at_least(c) or e:at_most(c)"
end

Expression.__lt = Expression.__le

function Expression.__len(e) return e.rows end

function Expression.__diff(e, k)
  k = check.integer("diff", "the order", k or 1, 0)
  if k >= e.rows then check.fail("diff: %d values have no difference of order %d", e.rows, k) end
  local result = down_columns(e, operator.difference(e.rows, k))
  for i, part in ipairs(e.shape == "vector" and e.parts or {}) do
    local before = not part.sites and type(part.scale) == "number" and (part.differences or not part.map and 0)
    result.parts[i].differences = before and before + k or nil
  end
  return result
end

function Expression.__convolve(e, taps, options)
  local Convolution = require "linalg.operators.convolution"
  local A = Convolution.written(e.rows, e.cols, taps, options)
  local result = mapped(new(e.parts, false, e.length), A, e.shape == "image" and "image" or nil, e.cols)
  affine.refuse_infinite(e.constant)
  local function convolved(constant)
    return arrays.flat(Convolution.of_array(arrays.reshape(constant, e.rows, e.cols), taps, options))
  end
  return carried(result, e, convolved)
end

---@param e Expression
---@param indices any
---@param limit? integer
---@return Array
local function checked(e, indices, limit) return arrays.range(1, limit or e.rows):take(indices) end

---Whole rows, as of a matrix.
---@param e Expression
---@param indices ArrayLike
---@return Expression
function methods.take(e, indices)
  if e.shape == "image" then return down_columns(e, operator.selection(checked(e, indices), e.rows)) end
  return taken(e, checked(e, indices))
end

---@param e Expression
---@param first integer
---@param last? integer
---@return Expression
function methods.slice(e, first, last)
  first = check.integer("slice", "the first index", first, 1, e.rows)
  return e:take(arrays.range(first, check.integer("slice", "the last index", last or e.rows, first, e.rows)))
end

---@param e Expression
---@param i integer
---@param j integer
---@return Expression
function methods.get(e, i, j)
  i = check.integer("get", "the row", i, 1, e.rows)
  j = check.integer("get", "the column", j, 1, e.cols)
  return taken(e, arrays.array { i + (j - 1) * e.rows }, "number")
end

---@param e Expression
---@param i integer
---@return Expression
function methods.row(e, i)
  return taken(e, arrays.range(check.integer("row", "the row", i, 1, e.rows), e.length, e.rows))
end

---@param e Expression
---@param j integer
---@return Expression
function methods.col(e, j)
  j = check.integer("col", "the column", j, 1, e.cols)
  return taken(e, arrays.range((j - 1) * e.rows + 1, j * e.rows))
end

---@param e Expression
---@return Expression
function methods.t(e)
  local order = arrays.flat(arrays.reshape(arrays.range(1, e.length), e.rows, e.cols):t())
  return taken(e, order, "image", e.rows)
end

---@param e Expression
---@param rows integer
---@param cols? integer
---@return Expression
function methods.reshape(e, rows, cols)
  rows = check.integer("reshape", "the number of rows", rows, 0)
  cols = check.integer("reshape", "the number of columns", cols == nil and 1 or cols, 1)
  local result = new(e.parts, false, rows, cols > 1 and "image" or "vector", cols)
  if 1.0 * rows * cols ~= e.length then
    check.fail("reshape: %s values cannot become %s", size_of(e), size_of(result))
  end
  return carried(result, e, function(constant) return constant end)
end

---@param e Expression
---@param other ArrayLike
---@return Expression
function methods.dot(e, other)
  if is(other) then check.fail "a product of unknowns is not affine: for a sum of squares, write loss.squared(e)" end
  local by = lift(other)
  if by.length ~= e.length then check.fail("dot: %s values and %s values", size_of(e), size_of(by)) end
  return mapped(e, patterns.from_dense(arrays.reshape(by.constant, 1, e.length)), "number")
end

---@param e Expression
---@return Expression
function methods.sum(e) return e:dot(arrays.ones(e.length)) end

---@param e Expression
---@return Expression
function methods.mean(e) return e:sum() / e.length end

for _, kind in ipairs { "equals", "at_least", "at_most" } do
  methods[kind] = function(e, value) return terms.constraint(e, kind, value) end
end

function Expression.__index(e, key)
  if key == "parts" then return affine.list_parts(e) end
  if type(key) ~= "number" then
    return methods[key]
      or check.fail("an expression has no '%s'; %s", tostring(key), check.suggest(key, check.sorted_keys(methods)))
  end
  if e.shape == "image" then check.fail "an image has two indices: use e:get(i, j), e:row(i) or e:col(j)" end
  if key == e.length + 1 then return nil end
  if not math.tointeger(key) or key < 1 or key > e.length then
    check.fail("index %s is not a whole number from 1 to %d", check.describe(key), e.length)
  end
  return taken(e, arrays.array { key }, "number")
end

function Expression.__newindex() check.fail "an expression cannot be assigned to; write e[1]:equals(0)" end

misuse.refuse_operators(Expression, "this operation on an unknown is not affine")
misuse.require_colon(methods, Expression, "e")

function Expression.__tostring(e) return require("model.formulas").expression(e) end

return affine
