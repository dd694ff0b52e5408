-- The posterior of a large rbf fit, estimated from the coarse model or else from each site's neighbours.
local Basis = require "spaces.basis"
local Fine = require "spaces.scattered.fine"
local Kriging = require "spaces.kriging"
local Rbf = require "spaces.rbf"
local Scattered = require "spaces.scattered.system"
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"

---@class Estimated: Kriging
---@field system? Scattered
local Estimated = require "base.class"()
Estimated.estimated = true

-- The most centers on which joint draws near an interpolant are conditioned.
local MOST_CENTERS = 8000

-- Up to this many centers for each of a coarse model's, neighbours can do better. Both overstate the variance, so
-- the lesser is taken.
local FEW = 20

---@param fields table as for Kriging
---@return Estimated
function Estimated.new(fields) return setmetatable(fields, Estimated) end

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
function Estimated:variance(X)
  local system = self:prepared()
  return Basis.in_batches(X, 8, function(rows)
    local open = self.basis:undetermined(rows, system.cloud --[[@as any]])
    local sites = system.cloud:at(rows)
    local variance = system.model:variance(self.lambda, sites)
    if #system.weights <= FEW * system.model.size and system.model.size < #system.weights then
      variance = arrays.lesser(Fine.new(system.cloud, system.weights):variance(self.lambda, sites), variance)
    end
    return self.scale * variance + arrays.accumulate(math.huge * arrays.ones(#open), open, rows.rows)
  end)
end

---@param X Array
---@param count integer
---@param rng Random
---@return Array
function Estimated:draw(X, count, rng)
  local system, basis = self:prepared(), self.basis
  local cloud, n = system.cloud, basis.centers.rows
  if
    #basis:undetermined(X, cloud --[[@as any]]) > 0
  then
    check.fail "sample: the centers are collinear, coplanar or too few, so off them the variance is infinite"
  end
  if system.model.size < n then
    return math.sqrt(self.scale) * (system.model --[[@as Coarse]]):draw(self.lambda, cloud:at(X), count, rng)
  end
  local near
  for _, each in ipairs { 100, 50, 25 } do
    near = arrays.where(operator.column_squares(cloud:neighbours(cloud:first(n), cloud:at(X), each)), 0)
    if #near <= MOST_CENTERS then break end
  end
  local few = Rbf.new(basis.kernel, basis.centers:take(cloud.order:take(near)), basis.scale, basis.polynomial)
  local fields = { basis = few, weights = system.weights:take(near), lambda = self.lambda, scale = self.scale }
  return Kriging.new(fields):draw(X, count, rng)
end

return Estimated
