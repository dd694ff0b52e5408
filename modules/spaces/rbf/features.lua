-- An rbf space as a plain dense basis, for problems that the kernel back end cannot take. With Z an orthonormal
-- basis of the c that meet the side condition, c = Z u. Where smoothness is the only regularizer, c = Z L^-T u
-- for Z'G Z = L L' instead: the smoothness is then |u|^2, and directions that G has lost to rounding are gone.
local Basis = require "spaces.basis"
local Exact = require "kriging.exact"
local arrays = require "linalg.arrays"
local check_memory = require("base.native").check_memory
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---@class FeatureBasis: Basis
---@field natural RbfBasis
---@field count integer columns before the polynomial's
---@field smooth_rows? Array
---@field whitened? boolean
---@field source RbfBasis the centers that are really used
---@field map Array to their coefficients
local Features = Basis.class "rbf"

-- Pivots below this many roundings of a typical row are cut. What is left of the diagonal may be negative by that share
-- of the matrix, far above rounding, before the kernel counts as indefinite.
local ROUNDINGS, INDEFINITE = 4, 1e-9

-- Memory for each entry of the kernel's matrix and of the design: four copies of a double.
local BYTES = 32.0

---Z'G Z = L L', by pivoted Cholesky: L in pivot order, and that order.
---@param rbf RbfBasis
---@param saddle Saddle
---@return Array, Array
local function factor(rbf, saddle)
  local n = saddle.n - saddle.m
  local K = arrays.cut(saddle:projected(), saddle.m, saddle.m, n, n, "L")
  local diagonal = arrays.diagonal(K)
  local order, r = dense.pivoted_cholesky(K, ROUNDINGS * arrays.EPSILON * saddle.magnitude / math.sqrt(saddle.n))
  local L = arrays.cut(K, 0, 0, n, r, "L")
  if n > 0 and (diagonal:take(order) - arrays.row_products(L)):min() < -INDEFINITE * saddle.magnitude then
    rbf:refuse_indefinite()
  end
  return L, order
end

---A smooth kernel spans its whole space, to rounding, on a few centers.
---@param rbf RbfBasis
---@param chosen Array
---@param use Use
---@return FeatureBasis
local function on_some_centers(rbf, chosen, use)
  local few = rbf:on_centers(chosen)
  few.spanning = false
  local self = Features.new(few, use)
  local rows = arrays.stack { chosen, arrays.range(rbf.centers.rows + 1, rbf.size) }
  self.natural = rbf
  self.transform = arrays.accumulate(self.transform, rows, rbf.size)
  return self
end

---@param rbf RbfBasis
---@param use Use
---@return FeatureBasis
function Features.new(rbf, use)
  local n, m, uses = rbf.centers.rows, rbf.polynomial.size, {}
  for _, penalty in ipairs(use.penalties) do
    uses[penalty.smooths and "smoothness" or "coefficients"] = true
  end
  local self = { natural = rbf, source = rbf, dimension = rbf.dimension, noise = rbf.polynomial.noise }
  self.whitened = uses.smoothness and not uses.coefficients
  local chosen = self.whitened and rbf:pivots()
  if chosen then return on_some_centers(rbf, chosen, use) end
  check_memory(BYTES * n * (n + use.sites.rows), ("this problem on %d centers"):format(n))
  local saddle, U = rbf:system().saddle, nil
  if uses.smoothness then
    local L, order = factor(rbf, saddle)
    if self.whitened then
      local inverse = arrays.cut(L, 0, 0, L.cols, L.cols)
      dense.invert_triangle(inverse, false)
      U = arrays.accumulate(inverse:t(), arrays.rows(order, 0, L.cols), L.rows)
    else
      self.smooth_rows = arrays.accumulate(L, order, L.rows):t()
    end
  end
  U = U or arrays.eye(n - saddle.m)
  self.count = U.cols
  self.size = U.cols + m
  if m > 0 then self.constant = U.cols + 1 end
  self.transform = arrays.place(arrays.zeros(n + m, self.size), saddle:coefficients(U), 0, 0)
  arrays.place(self.transform, arrays.eye(m), n, U.cols)
  self.map = self.transform
  self.metric = arrays.stack { arrays.ones(U.cols), rbf.polynomial.metric }
  return setmetatable(self, Features)
end

---@param X Array
---@param functional? Functional
---@return Array
function Features:design(X, functional)
  return Basis.in_batches(
    X,
    self.source.size,
    function(rows) return self.source:design(rows, functional) * self.map end
  )
end

---What the kernel's prior allows between the centers is beyond the span of the basis.
---@return (fun(scale: number): Kriging)?
function Features:remainder()
  local basis = self.natural
  if not (self.whitened and (basis.group or self.finer)) then return nil end
  return function(scale) return Exact.beyond(basis, scale) end
end

---@return Roughness
function Features:ridge() return { A = operator.selection(arrays.range(1, self.count), self.size) } end

---@return Roughness
function Features:smoothness()
  local rows = self.smooth_rows
  if not rows then return self:ridge() end
  return { A = arrays.place(arrays.zeros(rows.rows, self.size), rows, 0, 0), definite = false }
end

return Features
