-- The posterior of a large rbf fit, estimated from the coarse model or else from each site's neighbours.
local Exact = require "kriging.exact"
local Fine = require "kriging.fine"
local Posterior = require "kriging.posterior"
local Scattered = require "kriging.scattered"
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

---@class Estimated: Kriging
---@field system? Scattered
---@field new fun(fields: table): Estimated
local Estimated = Posterior.class()
Estimated.estimated = true

-- The most centers on which joint draws near an interpolant are conditioned.
local MOST_CENTERS = 8000

-- Up to this many centers for each of a coarse model's, neighbours can do better. Both overstate the variance, so
-- the lesser is taken.
local FEW = 20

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

---@param X Array
---@return Array
function Estimated:open(X)
  return self.basis:undetermined(X, self:prepared().cloud --[[@as any]])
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

---@param X Array
---@param count integer
---@param rng Random
---@return Array
function Estimated:plain_draws(X, count, rng)
  local system, basis = self:prepared(), self.basis
  local cloud, n = system.cloud, basis.centers.rows
  if system.model.size < n then
    return (system.model --[[@as Coarse]]):draw(self.lambda, cloud:at(X), count, rng)
  end
  local near
  for _, each in ipairs { 100, 50, 25 } do
    near = arrays.where(operator.column_squares(cloud:neighbours(cloud:first(n), cloud:at(X), each)), 0)
    if #near <= MOST_CENTERS then break end
  end
  local few = basis:on_centers(cloud.order:take(near))
  local fields = { basis = few, weights = system.weights:take(near), lambda = self.lambda, scale = self.scale }
  return Exact.new(fields):plain_draws(X, count, rng)
end

return Estimated
