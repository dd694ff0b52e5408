-- Draws from a kriging at very many sites, in near-linear time and memory. The prior is drawn at the sites and the
-- centers together, from coarse to fine: the first few jointly, and each later one given its nearest predecessors. What
-- the fit would make of that draw's noisy values at the centers is then taken away (conditioning by kriging).
local Cloud = require "kriging.cloud"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local dense = require "linalg.dense"
local functionals = require "linalg.functionals"
local memory = require "base.native"
local native = require "kernels.native"

local simulation = {}

-- The sites that are drawn jointly. They hold the far covariances exactly, and all of a wide and smooth kernel.
local JOINT = 1500

-- By dimension, the predecessors on which a later site depends.
local PREDECESSORS = { 12, 24, 40 }

-- Memory for each site: its predecessors under a smooth kernel; and for each draw, the copies that are alive at once.
local BYTES, BYTES_A_DRAW = 1000.0, 40.0

-- What the subtractions leave of a covariance, relative to the prior's.
local ROUNDING = 8 * arrays.EPSILON

---Draws with a covariance that is positive semidefinite up to its rounding.
---@param C Array overwritten
---@param rounding number
---@param count integer
---@param rng Random
---@return Array
function simulation.joint(C, rounding, count, rng)
  local order, rank = dense.pivoted_cholesky(C, rounding)
  return arrays.accumulate(arrays.cut(C, 0, 0, C.rows, rank, "L"), order, C.rows) * rng:normal(rank, count)
end

---Draws at a few sites. A kernel that grows with distance has a covariance only once the polynomial through the
---anchors, which are the first sites, has been taken away.
---@param kernel Kernel
---@param sites LocalSites
---@param count integer
---@param rng Random
---@return Array
local function first_draws(kernel, sites, count, rng)
  local G, P = kernel:pairs(sites[1], sites[1]), sites[2]
  G = G + arrays.scale_rows(arrays.eye(G.rows), sites[3])
  local rounding, q = ROUNDING * arrays.largest(G), P.cols
  if q > 0 then
    local lagrange = arrays.rows(P, 0, q):t():solve(P:t())
    local side = arrays.cut(G, 0, 0, q, G.cols) - dense.product(arrays.cut(G, 0, 0, q, q), lagrange) / 2
    local cross = dense.product(lagrange, side, true)
    G = G - cross - cross:t()
  end
  return simulation.joint(G, rounding, count, rng)
end

---The cloud's order with each level shuffled. A level is listed as it sweeps across the sites, and draws in that order
---would extrapolate from one another, which a smooth kernel magnifies without bound.
---@param cloud Cloud
---@return Array
local function shuffled(cloud)
  local done, rng = cloud.P.cols, arrays.sampler()
  local levels = { arrays.range(1, done) }
  for _, last in ipairs(cloud.ends:totable()) do
    levels[#levels + 1] = done + rng:permutation(last - done)
    done = last
  end
  return arrays.stack(levels)
end

---Draws from the prior, up to a polynomial.
---@param basis RbfBasis
---@param X Array distinct sites
---@param count integer
---@param rng Random
---@return Array
local function prior_draws(basis, X, count, rng)
  local cloud = Cloud.of(copy(basis, { centers = X, points = basis:scaled(X), sizes = {} }))
  local order = shuffled(cloud)
  local nugget = cloud.jitter * arrays.ones(X.rows)
  local sites, joint = { cloud.points:take(order), cloud.P:take(order), nugget }, math.min(JOINT, X.rows)
  if basis.kernel.order == 0 then sites[2] = arrays.zeros(X.rows, 0) end
  local first = { arrays.rows(sites[1], 0, joint), arrays.rows(sites[2], 0, joint), arrays.rows(nugget, 0, joint) }
  local W, variances = cloud:krige(sites, nil, PREDECESSORS[cloud.points.cols])
  local draws = arrays.scale_rows(rng:normal(X.rows, count), arrays.sqrt(variances))
  arrays.place(draws, first_draws(basis.kernel, first, count, rng), 0, 0)
  native.recur(W, draws, joint)
  return arrays.accumulate(draws, cloud.order:take(order), X.rows)
end

---@param basis RbfBasis
---@return boolean whether its kernel and its sites have local systems
function simulation.serves(basis)
  return basis.kernel.profile ~= nil and not basis.representers and PREDECESSORS[basis.points.cols] ~= nil
end

---As `Kriging.plain_draws`.
---@param kriging Kriging
---@param X Array
---@param count integer
---@param rng Random
---@return Array
function simulation.draws(kriging, X, count, rng)
  local basis, n = kriging.basis, kriging.basis.centers.rows
  memory.check_memory((BYTES + BYTES_A_DRAW * count) * (n + X.rows), ("%d draws at %d sites"):format(count, X.rows))
  local all = arrays.stack { basis.centers, X }
  local group, first = arrays.distinct(all)
  local draws = prior_draws(basis, all:take(first), count, rng)
  local noise = kriging.lambda * arrays.reciprocal(kriging.weights or arrays.ones(n))
  local observed = draws:take(arrays.rows(group, 0, n)) + arrays.scale_rows(rng:normal(n, count), arrays.sqrt(noise))
  draws = draws:take(arrays.rows(group, n, X.rows))
  return arrays.add(draws, functionals.apply(basis, { sites = X, scale = 1 }, kriging:refit(observed)), -1)
end

return simulation
