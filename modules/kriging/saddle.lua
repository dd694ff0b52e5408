-- (G + lambda W^-1) c + P d = y with P'c = 0, in one n by n matrix.
--
-- With D = sqrt(W) and D P = [Q1 Q2] R, the side condition is c = D Q2 u, and u solves
-- (K + lambda I) u = Q2'D y for K = Q2'D G D Q2, which is positive definite.
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local check_memory = require("base.native").check_memory
local dense = require "linalg.dense"
local pencil = require "kriging.pencil"

---A symmetric matrix that is made on demand.
---@class KernelMatrix
---@field fill fun(A: Array) writes its lower triangle
---@field apply fun(c: Array): Array
---@field low_rank fun(most: integer): Array? L with G = L L' to rounding, if one has at most that many columns

---@class Saddle
---@field matrix KernelMatrix
---@field n integer
---@field m integer columns of P
---@field root? Array D
---@field reflectors Array
---@field tau Array
---@field R Array
---@field store { matrix?: Array, owner?: Pencil } holds the n by n matrix; systems used in turn may share one
---@field trace number of K, once a pencil has been made
---@field magnitude number the size of G, which sets the rounding in K
local Saddle = require "base.class"()

-- Sites from which a factor of low rank is worth trying.
local LOW_RANK_SITES = 300

-- A hundred times the remainder at which such a factor stops, relative to the matrix.
local LOW_RANK_ERROR = 1e-12

-- The sites for each column from which such a factor is quicker than one Cholesky factor, and than a reduction to a
-- band.
local RANK_FOR_ONE, RANK_FOR_MANY = 8, 3

-- Shifts to try, relative to the matrix: from below one rounding up to what the sum of a row's may be.
local SHIFTS = { 0, 1e-17, 1e-16, 1e-15, 1e-14, 1e-12 }

---The columns of P are independent. Where weights differ much, the heaviest rows come first.
---@param matrix? KernelMatrix none, if only the polynomial is wanted
---@param P Array
---@param weights? Array
---@param store? table
---@return Saddle
function Saddle.new(matrix, P, weights, store)
  local root = weights and arrays.sqrt(weights)
  local reflectors = root and arrays.scale_rows(P, root) or P:copy()
  local R, _, tau = Triangle.of(reflectors)
  local self = { matrix = matrix, n = P.rows, m = P.cols, root = root, reflectors = reflectors, tau = tau, R = R }
  self.store = store or {}
  return setmetatable(self, Saddle)
end

---Q'D B, as its first m rows and the rest.
---@param B Array
---@return Array, Array
function Saddle:split(B)
  local turned =
    dense.apply_q(self.root and arrays.scale_rows(B, self.root) or B:copy(), self.reflectors, self.tau, true)
  return arrays.rows(turned, 0, self.m), arrays.rows(turned, self.m, self.n - self.m)
end

---c = D Q2 u
---@param u Array
---@return Array
function Saddle:coefficients(u)
  local c = arrays.place(arrays.zeros(self.n, arrays.is_matrix(u) and u.cols or nil), u, self.m, 0)
  dense.apply_q(c, self.reflectors, self.tau, false)
  return self.root and arrays.scale_rows(c, self.root) or c
end

---The d for which P d is the weighted least-squares fit to y.
---@param y Array
---@return Array
function Saddle:polynomial(y) return dense.solve_triangle(self.R, "U", (self:split(y))) end

---Notes the sizes of K and of G from the diagonal of Q'D G D Q. The m heaviest rows go to the polynomial, and their
---rounding reaches K only at the weight of the next.
---@param top Array the first m entries
---@param rest Array
function Saddle:measure(top, rest)
  if self.root and self.n > self.m then top = top * (self.root[self.m + 1] / arrays.rows(self.root, 0, self.m)) ^ 2 end
  self.trace = rest:sum()
  self.magnitude = arrays.abs(top):sum() + arrays.abs(rest):sum()
end

---Q'D G D Q, in the lower triangle of the store's matrix.
---@return Array
function Saddle:projected()
  local A = self.store.matrix
  if not A or A.rows ~= self.n then
    self.store.owner = nil
    self.store.matrix = nil
    A = nil -- luacheck: ignore 311 (the old matrix must be free before the new is made)
    check_memory(8.0 * self.n * self.n, ("a dense fit to %d sites"):format(self.n))
    A = arrays.empty(self.n, self.n)
  end
  self.store.matrix = A
  self.store.owner = nil
  self.matrix.fill(A)
  if self.root then dense.scale_symmetric(A, self.root) end
  dense.reflect_symmetric(A, self.reflectors, self.tau)
  local diagonal = arrays.diagonal(A)
  self:measure(arrays.rows(diagonal, 0, self.m), arrays.rows(diagonal, self.m, self.n - self.m))
  return A
end

---Q'D L for G = L L', as its first m rows and the rest, if it has at most that many columns.
---@param most integer
---@return Array?, Array?
function Saddle:tall_factor(most)
  local L = self.n >= LOW_RANK_SITES and self.matrix.low_rank(most)
  if not L then return nil end
  local top, rest = self:split(L)
  self:measure(arrays.row_products(top), arrays.row_products(rest))
  return top, rest
end

---@param most integer
---@return Pencil?
function Saddle:low_rank(most)
  local _, rest = self:tall_factor(most)
  return rest and pencil.low_rank(rest)
end

---A factor of low rank cannot serve a lambda near its own error.
---@param any Pencil
---@param lambda number
---@return boolean
function Saddle:serves(any, lambda) return not any.approximate or lambda > LOW_RANK_ERROR * self.magnitude end

---For one lambda.
---@param lambda number
---@return Pencil
function Saddle:for_one(lambda)
  local quick = lambda > 0 and self:low_rank(self.n // RANK_FOR_ONE)
  if quick and self:serves(quick, lambda) then return quick end
  return pencil.cholesky(self:projected(), self.m)
end

---For many lambdas.
---@return Pencil
function Saddle:for_many() return self:low_rank(self.n // RANK_FOR_MANY) or pencil.banded(self:projected(), self.m) end

---For many lambdas, with the diagonal of Q2 (K + lambda I)^-1 Q2' for each: the reduction's Q takes K's place.
---@return Pencil, fun(shifted: Shifted): Array
function Saddle:with_diagonal()
  local A, m = self:projected(), self.m
  local reduced, tau = pencil.banded(A, m, 1)
  dense.form_q(A, m, tau)
  dense.apply_q(A, self.reflectors, self.tau, false)
  ---@param transpose boolean
  ---@param v Array
  ---@return Array
  local function turn(transpose, v)
    v = arrays.place(arrays.zeros(self.n, arrays.is_matrix(v) and v.cols or nil), v, m, 0)
    if transpose then
      v = dense.product(A, dense.apply_q(v, self.reflectors, self.tau, false), true)
    else
      v = dense.apply_q(A * v, self.reflectors, self.tau, true)
    end
    return arrays.rows(v, m, self.n - m)
  end
  reduced.into = function(z) return turn(true, z) end
  reduced.back = function(u) return turn(false, u) end
  return reduced, function(shifted) return dense.tridiagonal_forms(shifted.factor, A) end
end

---@param rcond number
---@return Pencil
function Saddle:truncated(rcond)
  check_memory(24.0 * self.n * self.n, ("solver.svd on %d sites"):format(self.n))
  return pencil.truncated(self:projected(), self.m, rcond)
end

---Factors K + lambda I with `any` pencil, or a new one. If rounding has made that indefinite, the shift is raised
---to the level of the rounding; refinement then makes up what it can of the difference.
---@param lambda number
---@param any? Pencil
---@param make? fun(): Pencil
---@return Pencil?, Shifted?, number shift
function Saddle:factor(lambda, any, make)
  for _, level in ipairs(SHIFTS) do
    local shift = level == 0 and lambda or lambda + level * self.magnitude
    if not any or any.spent then any = make and make() or self:for_one(lambda) end
    local shifted = any.at(shift)
    if shifted then return any, shifted, shift end
  end
  return nil, nil, lambda
end

return Saddle
