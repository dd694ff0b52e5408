-- An rbf space as a plain dense basis, for problems that the kernel back end cannot take. With Z an orthonormal
-- basis of the c that meet the side condition, c = Z u. Where smoothness is the only regularizer, c = Z L^-T u
-- for Z'G Z = L L' instead: the smoothness is then |u|^2, and directions that G has lost to rounding are gone.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---@class FeatureBasis: Basis
---@field natural RbfBasis
---@field count integer columns before the polynomial's
---@field smooth_rows? Array
---@field whitened? boolean
local Features = Basis.class "rbf"

---Z'G Z = L L', by pivoted Cholesky: L in pivot order, and that order.
---@param rbf RbfBasis
---@param saddle Saddle
---@return Array, Array
local function factor(rbf, saddle)
  local n = saddle.n - saddle.m
  local K = arrays.cut(saddle:projected(), saddle.m, saddle.m, n, n, "L")
  local diagonal = arrays.diagonal(K)
  local order, r = dense.pivoted_cholesky(K, 4 * arrays.EPSILON * saddle.magnitude / math.sqrt(saddle.n))
  local L = arrays.cut(K, 0, 0, n, r, "L")
  if n > 0 and (diagonal:take(order) - arrays.row_products(L)):min() < -1e-9 * saddle.magnitude then
    rbf:refuse_indefinite()
  end
  return L, order
end

---@param rbf RbfBasis
---@param use Use
---@return FeatureBasis
function Features.new(rbf, use)
  local n, m, uses = rbf.centers.rows, rbf.polynomial.size, {}
  require("base.native").check_memory(32.0 * n * (n + use.sites.rows), ("this problem on %d centers"):format(n))
  for _, penalty in ipairs(use.penalties) do
    uses[penalty.kind == "smoothness" and "smoothness" or "coefficients"] = true
  end
  local saddle = rbf:system().saddle
  local self, U = { natural = rbf, dimension = rbf.dimension, noise = rbf.polynomial.noise }, arrays.eye(n - saddle.m)
  if uses.smoothness then
    local L, order = factor(rbf, saddle)
    if uses.coefficients then
      self.smooth_rows = arrays.accumulate(L, order, L.rows):t()
    else
      local inverse = dense.solve_triangle(arrays.cut(L, 0, 0, L.cols, L.cols), "L'", arrays.eye(L.cols))
      U, self.whitened = arrays.accumulate(inverse, arrays.rows(order, 0, L.cols), L.rows), true
    end
  end
  self.count, self.size, self.constant = U.cols, U.cols + m, m > 0 and U.cols + 1 or nil
  self.transform = arrays.place(arrays.zeros(n + m, self.size), saddle:coefficients(U), 0, 0)
  arrays.place(self.transform, arrays.eye(m), n, U.cols)
  self.metric = arrays.stack { arrays.ones(U.cols), rbf.polynomial.metric }
  return setmetatable(self, Features)
end

---@param X Array
---@param k? integer
---@return Array
function Features:design(X, k)
  return Basis.in_batches(X, self.natural.size, function(rows) return self.natural:design(rows, k) * self.transform end)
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
