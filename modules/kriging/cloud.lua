-- The centers of a large rbf in order from coarse to fine, so that every leading part of them is evenly spread, and
-- kriging among them from near neighbours. The first few are anchors: they determine the polynomial, and join every
-- neighbourhood in case its own sites do not. A random order, or Schwarz's method on two levels, preconditions
-- clustered sites far worse.
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local lazy = require "base.lazy"
local native = require "kernels.native"
local operator = require "linalg.operator"

---@class Cloud
---@field basis RbfBasis
---@field order Array of the centers
---@field ends Array counts at which the order is even
---@field points Array in that order, and scaled
---@field P Array the polynomial's independent columns there
---@field map? Array from their coefficients to the polynomial's
---@field volume number log |det P| on the anchors
---@field size number of the kernel's values, but for those of the few far sites that the polynomial takes up
---@field near fun(): Sparse each center's nearest predecessors
---@field jitter number a nugget that keeps a flat kernel's local systems above rounding
---@field decays boolean whether the kernel has fallen away well within the sites' extent
local Cloud = require "base.class"()

-- The nugget as a share of the kernel at 0: a few thousand roundings.
local JITTER = 1e-12

-- A kernel decays if at this share of the sites' extent it is below that share of its value at 0.
local REACH, FALLEN = 1 / 4, 1 / 2

-- The most neighbours to which a smooth kernel's are doubled: a local system costs their cube.
local MOST_DOUBLED = 128

-- Residuals have a pattern if they agree with this many predecessors by this many standard deviations; chance does
-- that a few times in a million.
local PREDECESSORS, SIGNIFICANT = 4, 4.5

---@alias LocalSites { [1]: Array, [2]: Array, [3]: Array? } points, polynomial and nugget

---Rows of P of about the greatest volume, by Gram-Schmidt.
---@param P Array
---@return Array rows, number log of the volume
local function anchors_of(P)
  local rows, volume, Q, left = {}, 0, arrays.zeros(P.cols, P.cols), arrays.row_products(P)
  for k = 1, P.cols do
    rows[k] = left:argmax()
    local direction = P:row(rows[k])
    for _ = 1, 2 do
      direction = direction - Q * (Q:t() * direction)
    end
    volume = volume + math.log(direction:norm())
    arrays.place(Q, direction / direction:norm(), 0, k - 1)
    left = left - (P * Q:col(k)) ^ 2
    left[rows[k]] = -math.huge
  end
  return arrays.array(rows), volume
end

local known = setmetatable({}, { __mode = "k" })

---@param basis RbfBasis
---@param shared table what does not depend on the kernel
---@return Cloud
local function with_kernel(basis, shared)
  local low, high = arrays.column_ranges(basis.points)
  local G = basis.kernel:values(arrays.array { 0, REACH * (high - low):norm() })
  local own = { basis = basis, jitter = JITTER * math.abs(G[1]), size = basis:kernel_size(shared.P.cols) }
  own.decays = basis.kernel.order == 0 and G[2] < FALLEN * G[1]
  return setmetatable(copy(shared, own), Cloud)
end

---Of centers that stand in such an order already.
---@param basis RbfBasis
---@return Cloud
function Cloud.in_order(basis)
  local P, map = basis:own_polynomial()
  return with_kernel(basis, { order = arrays.range(1, P.rows), points = basis.points, P = P, map = map })
end

---Kernels of every width on the same points share one order.
---@param basis RbfBasis
---@return Cloud
function Cloud.of(basis)
  local shared = known[basis.points]
  if not shared or shared.polynomial ~= basis.polynomial then
    local P, map = basis:own_polynomial()
    local anchors, volume = anchors_of(P)
    local order, ends = native.coarse_to_fine(basis.points, anchors)
    shared = { order = order, ends = ends, points = basis.points:take(order), P = P:take(order), map = map }
    shared.volume = volume
    shared.polynomial = basis.polynomial
    shared.near = lazy(function() return native.nearest(shared.points, nil, PREDECESSORS, 0) end)
    known[basis.points] = shared
  end
  return with_kernel(basis, shared)
end

---Whether each residual agrees with those of its nearest predecessors, as it would if a fit were too coarse to see
---some signal at all.
---@param r Array in the cloud's order
---@return boolean
function Cloud:patterned(r)
  r = r / math.max(arrays.largest(r), arrays.TINY)
  local products = r * operator.apply(self.near(), r)
  return products:sum() > SIGNIFICANT * products:norm()
end

---The first k centers.
---@param k integer
---@param nugget? Array
---@return LocalSites
function Cloud:first(k, nugget)
  if self.jitter > 0 then nugget = (nugget or arrays.zeros(k)) + self.jitter end
  return { arrays.rows(self.points, 0, k), arrays.rows(self.P, 0, k), nugget }
end

---Any sites.
---@param X Array
---@return LocalSites
function Cloud:at(X)
  local P = self.basis.polynomial:design(X)
  return { self.basis:scaled(X), self.map and P * self.map or P }
end

---For each wanted site, `count` known ones near it and the anchors. Without `wanted`, for each known site among the
---earlier ones.
---@param known_sites LocalSites
---@param wanted? LocalSites
---@param count integer for a rough kernel; near sites screen far ones less under a smooth one, which gets more
---@param wide? integer more of the first centers to take, for sites that may lie in a gap or beyond the edge
---@return Sparse
function Cloud:neighbours(known_sites, wanted, count, wide)
  local kernel, anchors = self.basis.kernel, math.min(self.P.cols + (wide or 0), known_sites[1].rows)
  local smooth = kernel.smooth == math.huge or kernel.name == "wendland"
  if smooth then count = math.max(math.min(2 * count, MOST_DOUBLED), count) end
  return native.nearest(known_sites[1], wanted and wanted[1], count, anchors)
end

---The weights that predict each wanted site from its neighbours, and the variances of their errors.
---@param known_sites LocalSites
---@param wanted? LocalSites
---@param neighbours Sparse|integer or how many to find
---@return Sparse, Array
function Cloud:krige(known_sites, wanted, neighbours)
  local own = type(neighbours) == "number" and self:neighbours(known_sites, wanted, neighbours)
  local basis = self.basis
  return native.krige(basis.kernel, known_sites, wanted or known_sites, basis.polynomial.degree, own or neighbours, own)
end

return Cloud
