-- Matrix-free operators, whose products are far cheaper than their entries; and products and sums that hold one.
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"

---The image on which an operator acts alike at every pixel.
---@alias Lattice { rows: integer, cols: integer, periodic: boolean }

---@class Free: Implicit
---@field free true
---@field entries number about how many it would have
---@field lattice? Lattice of its columns
---@field product fun(self: Free, x: Array, transpose?: boolean): Array with one vector
---@field transposed fun(self: Free): Free
---@field column_squares fun(self: Free, weights?: Array): Array as if no two paths led from a column to a row
---@field formed fun(self: Free): Operator
local Free = { free = true }

-- The most entries that are formed for a problem that has to be factored: 1.2 GB of them.
local MOST_ENTRIES = 1e8

---@return any a class of such operators
function Free.class()
  local class = require "base.class"()
  for name, method in pairs(Free) do
    class[name] = method
  end
  return class
end

---@param X Array
---@param transpose? boolean
---@return Array
function Free:apply(X, transpose)
  if not arrays.is_matrix(X) then return self:product(X, transpose) end
  local Y = arrays.empty(transpose and self.cols or self.rows, X.cols)
  for j = 1, X.cols do
    arrays.place(Y, self:product(X:col(j), transpose), 0, j - 1)
  end
  return Y
end

---@return Operator the same with its entries
function Free:stored()
  if self.cols <= self.entries / self.rows and self.rows * self.cols <= MOST_ENTRIES then
    return self:apply(arrays.eye(self.cols))
  end
  if self.entries > MOST_ENTRIES then
    local sentence = "this needs the %.2g entries of a convolution's matrix, and the limit is %g; "
      .. "help 'solver.first_order' tells which problems need none"
    check.fail(sentence, self.entries, MOST_ENTRIES)
  end
  return self:formed()
end

---@return Operator the same before its rows are picked or scaled
function Free:core() return self end

---@return Array
function Free:dense() return operator.dense(self:stored()) end

---@param indices Array
---@return Free
function Free:take_rows(indices) return self.compose(operator.selection(indices, self.rows), self) end

---@param d Array
---@return Free
function Free:scale_rows(d) return self.compose(operator.selection(arrays.range(1, #d), #d, d), self) end

---@class Product: Free
---@field left Operator
---@field right Operator
local Product

---@class FreeSum: Free
---@field parts { [1]: Operator, [2]: integer, [3]: integer }[]
local Sum

---@param A Operator
---@param B Operator
---@return Free
function Free.compose(A, B)
  local self = { left = A, right = B, rows = A.rows, cols = B.cols }
  self.entries = math.min(1.0 * operator.entries(A) * operator.entries(B) / math.max(B.rows, 1), 1.0 * A.rows * B.cols)
  self.lattice = operator.lattice(B) or B.rows == B.cols and operator.lattice(A) or nil
  return setmetatable(self, Product)
end

---@param parts { [1]: Operator, [2]: integer, [3]: integer }[]
---@param rows integer
---@param cols integer
---@return Free
function Free.join(parts, rows, cols)
  local self = { parts = parts, rows = rows, cols = cols, entries = 0 }
  for _, part in ipairs(parts) do
    self.entries = self.entries + operator.entries(part[1])
    self.lattice = self.lattice or part[1].cols == cols and operator.lattice(part[1]) or nil
  end
  return setmetatable(self, Sum)
end

Product = Free.class()
Sum = Free.class()

---@param x Array
---@param transpose? boolean
---@return Array
function Product:product(x, transpose)
  if transpose then return operator.apply(self.right, operator.apply(self.left, x, true), true) end
  return operator.apply(self.left, operator.apply(self.right, x))
end

---@return Operator
function Product:core()
  local inner = operator.is_sparse(self.left) and operator.width(self.left) <= 1 and operator.free(self.right)
  return inner and inner:core() or self
end

---@return Free
function Product:transposed() return Free.compose(operator.transpose(self.right), operator.transpose(self.left)) end

---@param weights? Array
---@return Array
function Product:column_squares(weights)
  return operator.column_squares(self.right, operator.column_squares(self.left, weights))
end

---@return Operator
function Product:formed()
  if self.rows < self.entries / self.cols + 1 then return self:apply(arrays.eye(self.rows), true):t() end
  return operator.compose(operator.stored(self.left), operator.stored(self.right))
end

---@param x Array
---@param transpose? boolean
---@return Array
function Sum:product(x, transpose)
  local total = arrays.zeros(transpose and self.cols or self.rows)
  local from, to = transpose and 2 or 3, transpose and 3 or 2
  for _, part in ipairs(self.parts) do
    local own = arrays.rows(x, part[from], transpose and part[1].rows or part[1].cols)
    arrays.place(total, operator.apply(part[1], own, transpose), part[to], 0, 1)
  end
  return total
end

---@return Free
function Sum:transposed()
  local parts = {}
  for i, part in ipairs(self.parts) do
    parts[i] = { operator.transpose(part[1]), part[3], part[2] }
  end
  table.sort(parts, function(a, b) return a[2] < b[2] end)
  return Free.join(parts, self.cols, self.rows)
end

---@param weights? Array
---@return Array
function Sum:column_squares(weights)
  local total = arrays.zeros(self.cols)
  for _, part in ipairs(self.parts) do
    local own = weights and arrays.rows(weights, part[2], part[1].rows)
    arrays.place(total, operator.column_squares(part[1], own), part[3], 0, 1)
  end
  return total
end

---@return Operator
function Sum:formed()
  local parts = {}
  for i, part in ipairs(self.parts) do
    parts[i] = { operator.stored(part[1]), part[2], part[3] }
  end
  return operator.join(parts, self.rows, self.cols)
end

return Free
