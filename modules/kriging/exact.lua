-- The posterior covariance of an rbf fit under the prior `scale` G with a flat polynomial (universal kriging).
--
-- In the coordinates of saddle.lua let A = Q'D G D Q + lambda I, with blocks after m rows, and A22 = L L'.
-- For a site with kernel values g and monomials p: (t1, t2) = Q'D g, l = R^-T p, v = L^-1 (t2 - A21 l) and
-- h = A11 l / 2 - t1. Two sites have the covariance scale (G + l'h + h'l - v'v).
local Posterior = require "kriging.posterior"
local arrays = require "linalg.arrays"
local check = require "base.check"
local dense = require "linalg.dense"
local pencil = require "kriging.pencil"

---@class ExactKriging: Kriging
---@field factored? table
---@field new fun(fields: table): ExactKriging
local Kriging = Posterior.class()

---@return table
function Kriging:factor()
  if self.factored then return self.factored end
  local system = self.basis:system(self.weights)
  local saddle = system.saddle
  local n, m = saddle.n, saddle.m
  local _, shifted, shift = saddle:factor(
    self.lambda,
    nil,
    function() return pencil.cholesky(saddle:projected(), m) end
  )
  if not shifted then check.fail "the kernel matrix is too ill-conditioned for standard errors" end
  local A = assert(saddle.store.matrix)
  local lower = arrays.cut(A, 0, 0, m, m, "L")
  local corner = lower + lower:t() + arrays.scale_rows(arrays.eye(m), shift - arrays.diagonal(lower))
  self.factored = { system = system, A = A, corner = corner, side = arrays.cut(A, m, 0, n - m, m) }
  return self.factored
end

---@param X Array
---@return Array l, Array h, Array v a column per site
function Kriging:terms(X)
  local basis, factored = self.basis, self:factor()
  local system, p = factored.system, basis.polynomial:design(X)
  local t1, t2 = system.saddle:split(basis.kernel:pairs(system.points, basis:scaled(X)))
  local l = dense.solve_triangle(system.saddle.R, "U'", (system.map and p * system.map or p):t())
  return l, factored.corner * l / 2 - t1, dense.solve_triangle(factored.A, "L", t2 - factored.side * l)
end

---@param X Array
---@return Array
function Kriging:open(X) return self.basis:undetermined(X, self:factor().system) end

---@param X Array
---@return Array
function Kriging:plain_variance(X)
  local at_zero = self.basis.kernel:values(arrays.zeros(1))[1]
  return self.basis.in_batches(X, math.min(self.basis.size, 2048), function(rows)
    local l, h, v = self:terms(rows)
    return at_zero + 2 * arrays.row_products(l:t(), h:t()) - arrays.column_squares(v)
  end)
end

---@param X Array
---@param count integer
---@param rng Random
---@return Array
function Kriging:plain_draws(X, count, rng)
  require("base.native").check_memory(32.0 * X.rows * X.rows, ("sampling at %d sites"):format(X.rows))
  local points, l, h, v = self.basis:scaled(X), self:terms(X)
  local C, cross = self.basis.kernel:pairs(points, points), dense.product(l, h, true)
  local rounding = 8 * arrays.EPSILON * arrays.largest(C)
  C = C + cross + cross:t() - dense.gram(v)
  local order, r = dense.pivoted_cholesky(C, rounding)
  local root = arrays.accumulate(arrays.cut(C, 0, 0, X.rows, r, "L"), order, X.rows)
  return root * rng:normal(r, count)
end

return Kriging
