-- A sparse model on the first k centers, for heavy smoothing. Its unknowns u are the values there, with the precision
-- Q = R'R of Vecchia's approximation; B interpolates every center from its nearest among them, and leaves the variance
-- D. One factor of H = B'w B + lambda Q then gives the likelihood and the posterior, at a cost that n does not enter.
-- The sum of w D / lambda estimates the degrees of freedom that the model misses. Through Woodbury's identity it also
-- preconditions the full system, which then takes about 8 steps.
local Root = require("linalg.backends.sparse").Root
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local dense = require "linalg.dense"
local operator = require "linalg.operator"
local sparse = require "linalg.sparse"

---@class Coarse
---@field cloud Cloud
---@field weights Array
---@field size integer k
---@field B Sparse
---@field D Array
---@field R Sparse
---@field Q Sparse
---@field gram Sparse
---@field logdet number log det of the prior's covariance
---@field shared table
---@field most number the lambda past which only the polynomial is left, and the rounding in Q would swamp it
---@field bases table<Array, { U: Array, squares: Array, side: Array }> by columns, a fit that others are measured from
local Coarse = require "base.class"()

-- By dimension, the centers that a site is interpolated from besides one for each term of the polynomial, and those
-- that a center is conditioned on. More would fill in the factor, and gain less than more centers do.
local NEIGHBOURS, PREDECESSORS = { 6, 10, 20 }, { 12, 30, 40 }

-- For a standard error: the nearest centers by dimension, and the first, which join every neighbourhood.
local MORE_NEIGHBOURS, WIDE = { 16, 32, 48 }, 40

-- Relative to the kernel's size times the total weight, the lambda that leaves only the polynomial.
Coarse.MOST_LAMBDA = 1e3

---The variance that k centers leave at some sites, and their weights there.
---@param cloud Cloud
---@param k integer
---@param sites LocalSites
---@return Sparse, Array
function Coarse.interpolation(cloud, k, sites) return cloud:krige(cloud:first(k), sites, Coarse.neighbours(cloud)) end

---The same from more of them, for sites that may lie in a gap or beyond the edge.
---@param cloud Cloud
---@param k integer
---@param sites LocalSites
---@return Sparse B, Array D, Sparse neighbours
function Coarse.widely(cloud, k, sites)
  local known = cloud:first(k)
  local neighbours = cloud:neighbours(known, sites, MORE_NEIGHBOURS[sites[1].cols], WIDE)
  local B, D = cloud:krige(known, sites, neighbours)
  return B, D, neighbours
end

---@param cloud Cloud
---@return integer about how many centers a site is interpolated from
function Coarse.neighbours(cloud) return NEIGHBOURS[cloud.points.cols] + cloud.P.cols end

---The prior of the values at k centers: R, each one's variance given its predecessors, and the sum of their logarithms.
---@param cloud Cloud
---@param k integer
---@return { R: Sparse, variances: Array, logdet: number }
function Coarse.prior(cloud, k)
  local q = cloud.P.cols
  local W, d = cloud:krige(cloud:first(k), nil, PREDECESSORS[cloud.points.cols])
  local surprises = sparse.join({ { operator.identity(k), 0, 0 }, { W, 0, 0, -1 } }, k, k)
  local R = sparse.scale_rows(surprises, 1 / arrays.sqrt(d))
  return { R = R, variances = d, logdet = arrays.log(arrays.rows(d, q, k - q)):sum() }
end

---@param cloud Cloud
---@param weights Array
---@param k integer
---@return Coarse
function Coarse.new(cloud, weights, k)
  local prior = Coarse.prior(cloud, k)
  local self = { cloud = cloud, size = k, R = prior.R, Q = operator.gram(prior.R), logdet = prior.logdet }
  self.B, self.D = Coarse.interpolation(cloud, k, { cloud.points, cloud.P })
  return setmetatable(self, Coarse):reweighed(weights)
end

---@param weights Array
---@return Coarse
function Coarse:reweighed(weights)
  return copy(self, {
    weights = weights,
    gram = operator.gram(self.B, weights),
    shared = self.shared or {},
    bases = setmetatable({}, { __mode = "k" }),
    most = self.cloud.P.cols > 0 and Coarse.MOST_LAMBDA * self.cloud.size * weights:sum() or math.huge,
  })
end

---@param lambda number
---@return SparseRoot?
function Coarse:root(lambda)
  lambda = math.min(lambda, self.most)
  return (Root.new(sparse.join({ { self.gram, 0, 0 }, { self.Q, 0, 0, lambda } }, self.size, self.size), self.shared))
end

---The model's values for each column of Y, and the weighted Gram matrix of the residuals.
---@param root SparseRoot
---@param lambda number
---@param Y Array
---@return Array U, Array
function Coarse:fit(root, lambda, Y)
  local B, w = self.B, self.weights
  if not self.bases[Y] then
    local U = root:back(root:half(sparse.apply(B, arrays.scale_rows(Y, w), true)))
    local residuals = Y - sparse.apply(B, U)
    local weighted = arrays.scale_rows(residuals, w)
    self.bases[Y] =
      { U = U, squares = dense.product(residuals, weighted, true), side = sparse.apply(B, weighted, true) }
  end
  local base = self.bases[Y]
  local pull = sparse.apply(self.R, sparse.apply(self.R, base.U), true)
  local change = root:back(root:half(base.side - math.min(lambda, self.most) * pull))
  local gain = dense.product(change, sparse.apply(self.gram, change) / 2 - base.side, true)
  return base.U + change, base.squares + gain + gain:t()
end

---@param lambda number
---@return Approximation?
function Coarse:at(lambda)
  local root, B, w, k = self:root(lambda), self.B, self.weights, self.size
  if not root then return nil end
  local own = { missed = math.min(w:dot(self.D) / lambda, k / 2, (#w - k) / 2) }
  local held = math.min(lambda, self.most)
  own.logdet = self.logdet + root.logdet + (#w - k) * math.log(lambda) - arrays.log(w):sum()
  own.logdet = own.logdet + (k - self.cloud.P.cols) * math.log(lambda / held)
  function own.apply(r)
    local u = root:back(root:half(sparse.apply(B, arrays.scale_rows(r, w), true)))
    return arrays.scale_rows(r - sparse.apply(B, u), w) / lambda
  end
  function own.diagonal() return w / lambda * (1 - w * root:forms(B)) end
  function own.rdf() return #w - k + held * assert(root:forms(self.R)):sum() end
  function own.grams(Y)
    local U, squares = self:fit(root, lambda, Y)
    local roughness = sparse.apply(self.R, U)
    return squares / lambda + dense.product(roughness, roughness, true), squares
  end
  return own
end

---@param sites LocalSites
---@return Sparse B, Array D, Sparse neighbours
function Coarse:closely(sites) return Coarse.widely(self.cloud, self.size, sites) end

---The posterior variance at some sites, in units of G. The first centers serve every site, and their columns of H^-1
---are solved for. The rest need its entries between near centers, which a factor on that pattern gives.
---@param lambda number
---@param sites LocalSites
---@return Array
function Coarse:variance(lambda, sites)
  local B, D, neighbours = self:closely(sites)
  local k, wide = self.size, self.cloud.P.cols + WIDE
  local function near(A) return sparse.join({ { operator.columns(A, wide, k - wide), 0, wide } }, A.rows, k) end
  local H, N = assert(self:root(lambda)).H, near(B)
  local root = assert(Root.new(sparse.join({ { H, 0, 0 }, { operator.gram(near(neighbours)), 0, 0, 0 } }, k, k)))
  local columns = root:back(root:half(arrays.place(arrays.zeros(k, wide), arrays.eye(wide), 0, 0)))
  local across = sparse.apply(B, columns) + sparse.apply(N, columns)
  local forms = require("linalg.covariance").new({ inner = root }):inner_forms(N)
  return lambda * (forms + arrays.row_products(operator.dense(operator.columns(B, 0, wide)), across)) + D
end

---Draws from the posterior about its mean, in units of G.
---@param lambda number
---@param sites LocalSites
---@param count integer
---@param rng Random
---@return Array
function Coarse:draw(lambda, sites, count, rng)
  local B, D = self:closely(sites)
  local u = assert(self:root(lambda)):back(rng:normal(self.size, count))
  return math.sqrt(lambda) * sparse.apply(B, u) + arrays.scale_rows(rng:normal(#D, count), arrays.sqrt(D))
end

return Coarse
