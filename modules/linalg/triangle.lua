-- A dense factor H = R'R. It shares its interface with the banded and sparse factors.
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"

---A factor H = R'R of a positive definite matrix, where R is triangular up to scaling and order.
---@class Root
---@field size integer
---@field logdet number of H
---@field half fun(self: Root, B: Array): Array R^-T B
---@field back fun(self: Root, B: Array): Array R^-1 B
---@field forms? fun(self: Root, A: Sparse): Array? the diagonal of A H^-1 A', if there is a quick way to it
---@field inverse? fun(self: Root): Array R^-1, for a dense factor
---@field saved? fun(self: Root): table

---@class Triangle: Root
---@field matrix Array
---@field lower? boolean whether the matrix holds R'
---@field scale? Array the matrix factors diag(scale) H diag(scale)
---@field order? Array its columns are those of H in this order
local Triangle = require "base.class"()

-- A Cholesky factor is kept while cond(H) is below about the inverse square of this: a solve then has four
-- digits, which refinement can build on.
local LEAST_RCOND = 1e-6

---Nil if a pivot is zero.
---@param fields { matrix: Array, lower?: boolean, scale?: Array, order?: Array }
---@return Triangle?
function Triangle.new(fields)
  local self = setmetatable(fields, Triangle) --[[@as Triangle]]
  local pivots = arrays.abs(arrays.diagonal(self.matrix))
  if self.scale then pivots = pivots / self.scale end
  self.size = #pivots
  self.logdet = 2 * arrays.log(pivots):sum()
  if math.abs(self.logdet) < math.huge then return self end
  return nil
end

---Equilibrated Cholesky, which overwrites H. Nil unless H is well conditioned.
---@param H Array
---@return Triangle?
function Triangle.cholesky(H)
  local scale = arrays.reciprocal(arrays.sqrt(arrays.diagonal(H)))
  dense.scale_symmetric(H, scale)
  if not dense.cholesky(H) or dense.rcond(H, false) < LEAST_RCOND then return nil end
  return Triangle.new { matrix = H, lower = true, scale = scale }
end

---The upper triangle of A's QR factorization, square whatever A's height. A is overwritten.
---@param A Array
---@param pivot? boolean
---@return Array R, Array? order, Array tau
function Triangle.of(A, pivot)
  local tau, order = dense.qr(A, pivot)
  local R = arrays.cut(A, 0, 0, #tau, A.cols, "U")
  if #tau < A.cols then R = arrays.place(arrays.zeros(A.cols, A.cols), R, 0, 0) end
  return R, order, tau
end

---@param B Array
---@return Array
function Triangle:half(B)
  if self.scale then B = arrays.scale_rows(B, self.scale) end
  if self.order then B = B:take(self.order) end
  return dense.solve_triangle(self.matrix, self.lower and "L" or "U'", B)
end

---@param B Array
---@return Array
function Triangle:back(B)
  B = dense.solve_triangle(self.matrix, self.lower and "L'" or "U", B)
  if self.order then B = arrays.accumulate(B, self.order, self.size) end
  if self.scale then B = arrays.scale_rows(B, self.scale) end
  return B
end

---R^-1
---@return Array
function Triangle:inverse()
  local n = self.size
  local Z = arrays.cut(self.matrix, 0, 0, n, n, self.lower and "L" or "U")
  dense.invert_triangle(Z, not self.lower)
  if self.lower then Z = Z:t() end
  if self.order then Z = arrays.accumulate(Z, self.order, n) end
  if self.scale then Z = arrays.scale_rows(Z, self.scale) end
  return Z
end

return Triangle
