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

---The whitened u of a kernel of low rank, which needs no n by n matrix: with Z'G Z = Q T'T Q', it is T Q'Z'c.
---@param saddle Saddle
---@return Array?
local function of_low_rank(saddle)
  local L = saddle.n >= 300 and saddle.matrix.low_rank(saddle.n // 3)
  if not L then return nil end
  local _, reflectors = saddle:split(L)
  local tau = dense.qr(reflectors, true)
  local pivots = arrays.abs(arrays.diagonal(reflectors))
  local r = #arrays.where(pivots, 1e-7)
  local rest = arrays.cut(reflectors, 0, 0, r, reflectors.cols, "U")
  local inverse = dense.solve_triangle(require("linalg.triangle").of(rest:t()), "U", arrays.eye(r))
  return dense.apply_q(arrays.place(arrays.zeros(reflectors.rows, r), inverse, 0, 0), reflectors, tau, false)
end

---@param rbf RbfBasis
---@param use Use
---@return FeatureBasis
function Features.new(rbf, use)
  local n, m, uses = rbf.centers.rows, rbf.polynomial.size, {}
  for _, penalty in ipairs(use.penalties) do
    uses[penalty.kind == "smoothness" and "smoothness" or "coefficients"] = true
  end
  local saddle = rbf:system().saddle
  local self = { natural = rbf, dimension = rbf.dimension, noise = rbf.polynomial.noise }
  self.whitened = uses.smoothness and not uses.coefficients
  local U = self.whitened and of_low_rank(saddle)
  local columns = U and U.cols or n
  require("base.native").check_memory(32.0 * columns * (n + use.sites.rows), ("this problem on %d centers"):format(n))
  if uses.smoothness and not U then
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
