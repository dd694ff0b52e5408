-- An rbf function at very many sites as a sparse basis, which every method and back end can take. Its coefficients u
-- are the values at some of the sites, the nodes. A site's value is kriged from its nearest nodes, and the smoothness
-- is |R u|^2, where R holds each node's surprise given its nearest predecessors (Vecchia, 1988). The function that is
-- returned is the rbf that interpolates u, so it has no seams; its errors stay in terms of u.
local Basis = require "spaces.basis"
local Cloud = require "kriging.cloud"
local Coarse = require "kriging.coarse"
local Estimated = require "kriging.estimated"
local Scattered = require "kriging.scattered"
local arrays = require "linalg.arrays"
local check = require "base.check"
local conjugate = require "kriging.conjugate"
local copy = require "base.copy"
local functionals = require "linalg.functionals"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local sparse = require "linalg.sparse"

---@class NodalBasis: Basis
---@field natural RbfBasis on the nodes, from coarse to fine
---@field cloud Cloud of those
---@field prior fun(): { R: Sparse, logdet: number, variances: Array }
---@field expanded table<Array, Array> what `expansion` has found
---@field system fun(): Scattered
local Nodal = Basis.class "rbf"

-- The residual to which the nodes' values are interpolated, and the most that a smooth kernel's rounding may leave.
local INTERPOLATED, WORST = 1e-8, 1e-3

-- A derivative is a central difference over this share of the nodes' spacing: small beside the spacing, and large
-- enough that a second difference keeps six digits.
local STEP = 1e-3

---@param rbf RbfBasis whose centers are the nodes, from coarse to fine
---@return NodalBasis
function Nodal.new(rbf)
  local cloud = Cloud.in_order(rbf)
  local self = { cloud = cloud, size = rbf.centers.rows, dimension = rbf.dimension, noise = rbf.polynomial.noise }
  self.natural = copy(rbf, { nodal = self })
  self.constant = cloud.P.cols > 0 and not cloud.map and 0 or nil
  self.prior = lazy(function() return Coarse.prior(cloud, self.size) end)
  self.expanded = setmetatable({}, { __mode = "k" })
  self.system = lazy(function() return Scattered.new(rbf) end)
  return setmetatable(self, Nodal)
end

---@param count integer
---@return Array, Array
function Nodal:polynomials(count) return arrays.cut(self.cloud.P, 0, 0, self.size, count), arrays.range(1, count) end

---@return Roughness
function Nodal:smoothness()
  local prior = self.prior()
  return { A = prior.R, kills = self.cloud.P.cols, logdet = -prior.logdet }
end

---Among the nodes the nearest few say nearly all. In a gap or beyond the edge, where they leave more variance than
---they do at any of the later nodes, they lie all on one side, and more are taken.
---@param X Array
---@return Operator B, Array D the variances that they leave
function Nodal:kriged(X)
  local sites, half = self.cloud:at(X), self.size // 2
  local B, D = Coarse.interpolation(self.cloud, self.size, sites)
  local far = arrays.where(D, arrays.rows(self.prior().variances, half, self.size - half):max())
  if #far == 0 then return B, D end
  local wide, left = Coarse.widely(self.cloud, self.size, self.cloud:at(X:take(far)))
  local rows = arrays.range(1, X.rows)
  rows = rows + arrays.accumulate(X.rows + arrays.range(1, #far) - far, far, X.rows)
  return operator.take_rows(operator.stack { B, wide }, rows), arrays.stack { D, left }:take(rows)
end

---Both ends of a difference are kriged from the same nodes.
---@param X Array
---@param orders Array by axis
---@param neighbours Sparse
---@return Sparse
function Nodal:differences(X, orders, neighbours)
  local cloud = self.cloud
  if orders:max() == 0 then return (cloud:krige(cloud:first(self.size), cloud:at(X), neighbours)) end
  local axis = orders:argmax()
  local lower = orders - arrays.marks(arrays.array { axis }, #orders)
  local along, ends = self.natural.centers:col(axis), {}
  local step = STEP * (along:max() - along:min()) * self.size ^ (-1 / self.dimension)
  for i, way in ipairs { 1, -1 } do
    local moved = arrays.place(X:copy(), X:col(axis) + way * step, 0, axis - 1)
    ends[i] = { self:differences(moved, lower, neighbours), 0, 0, way / (2 * step) }
  end
  return sparse.join(ends, X.rows, self.size)
end

---@param X Array
---@param functional? Functional
---@return Operator
function Nodal:design(X, functional)
  if X.rows == 0 then return operator.selection(arrays.zeros(0), self.size) end
  if not functional then return (self:kriged(X)) end
  if functional == functionals.MEANS then
    local nodes, weights = self.natural:nodes_in(X, self.size)
    return operator.compose(weights, (self:kriged(nodes)))
  end
  self.natural:need_derivative(functionals.order(functional))
  local _, _, neighbours = Coarse.widely(self.cloud, self.size, self.cloud:at(X))
  return self:differences(X, arrays.array(functional), neighbours)
end

---@return Operator the rows that bound its values
function Nodal:shape() return self:design(assert(self.natural.contacts)) end

---@return integer
function Nodal:row_cost() return Coarse.neighbours(self.cloud) end

---The coefficients of the rbf that takes the values u at the nodes.
---@param u Array
---@return Array
function Nodal:expansion(u)
  if self.expanded[u] then return self.expanded[u] end
  self.system():use(self.size)
  local z, residual = conjugate.coefficients(self.system(), 0, u, INTERPOLATED)
  if residual > WORST then
    local sentence = "the rbf passes through its %d nodes only to %.0e of their values: the kernel is too smooth for "
      .. "sites so close. Use a narrower or rougher one"
    check.fail(sentence, self.size, residual)
  end
  self.expanded[u] = z
  return z
end

---What the kernel's prior allows between the nodes.
---@return fun(scale: number): Kriging
function Nodal:remainder()
  ---@param _ Kriging
  ---@param X Array
  ---@return Array
  local function variance(_, X)
    return Basis.in_batches(X, self:row_cost(), function(rows) return select(2, self:kriged(rows)) end)
  end
  return function(scale)
    return Estimated.new { basis = self.natural, lambda = 0, scale = scale, plain_variance = variance }
  end
end

return Nodal
