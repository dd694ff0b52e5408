-- The posterior of a large rbf fit, estimated from the coarse model or else from each site's neighbours.
local Exact = require "kriging.exact"
local Fine = require "kriging.fine"
local Posterior = require "kriging.posterior"
local Scattered = require "kriging.scattered"
local arrays = require "linalg.arrays"
local check = require "base.check"
local conjugate = require "kriging.conjugate"
local dense = require "linalg.dense"
local functionals = require "linalg.functionals"
local operator = require "linalg.operator"
local simulation = require "kriging.simulation"

---@class Estimated: Kriging
---@field system? Scattered
---@field root? Root of the coarse model's posterior precision
---@field new fun(fields: table): Estimated
local Estimated = Posterior.class()
Estimated.estimated = true

-- The most centers on which joint draws near an interpolant are conditioned.
local MOST_CENTERS = 8000

-- Up to this many centers for each of a coarse model's, neighbours can do better. Both overstate the variance, so
-- the lesser is taken.
local FEW = 20

-- Each site's nearest centers: the first of these counts that keeps them all within MOST_CENTERS.
local NEAREST = { 100, 50, 25 }

-- Functionals that are taken at once: on a coarse model, and where each brings its own neighbours to one dense factor.
local BATCH_COARSE, BATCH_NEAR = 512, 4

-- The most draws that are each worth a solve of the full system, where a dense factor would be too large; and the
-- residual of that solve, which must be far below the posterior's share of the prior.
local MOST_SOLVED, DRAW_TOLERANCE = 200, 1e-5

---@return Scattered
function Estimated:prepared()
  if not self.system then
    local system = Scattered.new(self.basis, self.weights)
    system:use(system:size_for(self.lambda, 0.02, true))
    if system.model.size < #system.weights then system:surely(self.lambda) end
    self.system = system
  end
  return self.system
end

---@param of Array|Functionals[]
---@return Array
function Estimated:open(of)
  return self.basis:undetermined(of, self:prepared().cloud --[[@as any]])
end

---@param X Array
---@return Array
function Estimated:plain_variance(X)
  local system = self:prepared()
  return self.basis.in_batches(X, 8, function(rows)
    local sites = system.cloud:at(rows)
    local variance = system.model:variance(self.lambda, sites)
    if #system.weights <= FEW * system.model.size and system.model.size < #system.weights then
      variance = arrays.lesser(Fine.new(system.cloud, system.weights):variance(self.lambda, sites), variance)
    end
    return variance
  end)
end

---@param Y Array
---@return Array
function Estimated:refit(Y)
  local system, columns = self:prepared(), {}
  for j = 1, Y.cols do
    columns[j] = conjugate.coefficients(system, self.lambda, Y:col(j), DRAW_TOLERANCE)
  end
  return arrays.beside(columns)
end

---@return Coarse? the model, unless the fit is near an interpolant
function Estimated:coarse()
  local model = assert(self:prepared().model)
  return model.size < self.basis.centers.rows and model --[[@as Coarse]] or nil
end

---@return integer
function Estimated:batch() return self:coarse() and BATCH_COARSE or BATCH_NEAR end

---The exact kriging from just the centers near some sites.
---@param X Array
---@return ExactKriging
function Estimated:near(X)
  local system = self:prepared()
  local cloud, near = system.cloud, nil
  for _, each in ipairs(NEAREST) do
    near = arrays.where(operator.column_squares(cloud:neighbours(cloud:first(#system.weights), cloud:at(X), each)), 0)
    if #near <= MOST_CENTERS then break end
  end
  local few = self.basis:on_centers(cloud.order:take(near))
  return Exact.new { basis = few, weights = system.weights:take(near), lambda = self.lambda, scale = self.scale }
end

---The functionals as one map on their distinct sites.
---@param parts Functionals[]
---@return Array sites, Operator
local function gathered(parts)
  local sites, placed, count = {}, {}, 0
  for i, part in ipairs(parts) do
    sites[i] = assert(part.sites)
    placed[i] = { operator.scale_rows(assert(part.map), part.scale), 0, count }
    count = count + part.sites.rows
  end
  local X = arrays.stack(sites)
  local group, first = arrays.distinct(X)
  return X:take(first),
    operator.compose(operator.join(placed, placed[1][1].rows, count), operator.selection(group, #first))
end

---What a coarse model leaves is taken for independent between sites, as in its draws.
---@param parts Functionals[]
---@return Array, number rounding
function Estimated:plain_covariance(parts)
  local coarse, at_sites = self:coarse(), {}
  for i, part in ipairs(parts) do
    at_sites[i] = part
    if part.derivative == functionals.MEANS then
      local nodes, weights = self.basis:nodes_in(assert(part.sites), coarse and coarse.size or self.basis.centers.rows)
      at_sites[i] = { sites = nodes, map = operator.compose(assert(part.map), weights), scale = part.scale }
    end
  end
  local X, L = gathered(at_sites)
  if not coarse then return self:near(X):plain_covariance(parts) end
  for _, part in ipairs(at_sites) do
    if part.derivative then
      check.fail "solver.krylov estimates no errors for an rbf's derivatives; use space.spline or solver.direct()"
    end
  end
  local B, D = coarse:closely(self:prepared().cloud:at(X))
  self.root = self.root or assert(coarse:root(self.lambda))
  local W = self.root:half(operator.dense(operator.transpose(operator.compose(L, B))))
  local left = operator.gram(operator.sparse(operator.transpose(L)), D)
  return self.lambda * dense.gram(W) + operator.dense(left), 0
end

---@param X Array
---@param count integer
---@param rng Random
---@return Array
function Estimated:plain_draws(X, count, rng)
  local coarse = self:coarse()
  if coarse then return coarse:draw(self.lambda, self:prepared().cloud:at(X), count, rng) end
  local near = self:near(X)
  if near.basis.centers.rows > MOST_CENTERS and count <= MOST_SOLVED then
    return simulation.draws(self, X, count, rng)
  end
  return near:plain_draws(X, count, rng)
end

return Estimated
