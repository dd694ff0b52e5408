-- The rho of each stage of the splitting: how far a residual moves its dual in one step. It is kept near the size of
-- the duals over that of the residuals. A larger rho settles the residuals sooner and the pull later, so all lean
-- toward whichever holds the certificate back.
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local clamp = require "base.clamp"

---@class Paces
---@field rho table<integer, number> by stage, but for those that the transform solves
---@field lean number
local Paces = require "base.class"()

-- These were tuned on some twenty problems of deblurring and tomography; twice or half of one costs a tenth more steps.
-- How many times the residuals' part of the gap the pull's may be; and the multiples of the ratio that suit a
-- constraint and a square.
local PULL_SHARE, OF_CONSTRAINT, OF_SQUARE = 2, 2, 0.1

-- The most by which a look changes the lean, and a rho.
local MOST_LEANING, MOST_CHANGE = 2, 4

-- The pull falls in waves, so the lean stays above 1 for this many steps.
local PATIENCE = 400

-- Residuals count as at least this share of the unknown. Those of a flat answer would send rho beyond all bounds.
local LEAST_RESIDUAL = 1e-8

---@param stage FreeStage
---@param r Array
---@param x_size number the root mean square of x
---@return number
local function norm_of(stage, r, x_size) return math.max(r:norm(), LEAST_RESIDUAL * x_size * stage.sizes:norm()) end

---Each rho starts as an atom's slope over its residual; a constraint's, at the curvature that the rest have.
---@param stages FreeStage[]
---@param x Array
---@return Paces
function Paces.new(stages, x)
  local residuals, x_size = certificate.residuals(stages, x), x:norm() / math.sqrt(#x)
  local rho, curvature = {}, 0
  for k, stage in ipairs(stages) do
    local size = norm_of(stage, residuals[k], x_size) / math.sqrt(#stage.b)
    if size == 0 then size = 1 end
    rho[k] = stage.atoms[1]:cost(size * arrays.ones(#stage.b)) / (#stage.b * size ^ 2)
    curvature = curvature + rho[k] * arrays.squares(stage.sizes)
  end
  if curvature == 0 then curvature = 1 end
  for k, stage in ipairs(stages) do
    if rho[k] == 0 then rho[k] = curvature / (arrays.squares(stage.sizes) + arrays.TINY) end
    if stage.squares then rho[k] = nil end
  end
  return setmetatable({ rho = rho, lean = 1 }, Paces)
end

---@param look Look
---@return number how far the residuals lag behind the pull
local function lag_of(look)
  local verdict = look.verdict
  local leak = look.leak / verdict.excess
  local primal = math.max((1 - leak) * verdict.gap, certificate.STRICTER * verdict.violation)
  local lag = PULL_SHARE * primal / math.max(leak * verdict.gap, verdict.imbalance)
  return lag == lag and lag or 1
end

---A square's best rho is near the geometric mean of its own curvature and that of the rest, where theirs is less.
---@param stages FreeStage[]
---@param k integer
---@return number that mean over its own
function Paces:support(stages, k)
  local rest = 0
  for j, stage in ipairs(stages) do
    local atom = stage.atoms[1]
    if j ~= k then rest = rest + (atom.fixed and 2 * atom.scale:mean() or self.rho[j]) * arrays.squares(stage.sizes) end
  end
  local own = 2 * stages[k].atoms[1].scale:mean() * arrays.squares(stages[k].sizes)
  return math.min(math.sqrt(rest / (own + arrays.TINY)), 1)
end

---@param stages FreeStage[]
---@param look Look
---@param steps integer
---@return Paces
function Paces:balanced(stages, look, steps)
  local change = clamp(math.sqrt(lag_of(look)), 1 / MOST_LEANING, MOST_LEANING)
  local balanced = { rho = {}, lean = math.max(change * self.lean, math.min(1, PATIENCE / steps) ^ 2) }
  local x_size = look.x:norm() / math.sqrt(#look.x)
  for k, rho in pairs(self.rho) do
    local atom, size, share = stages[k].atoms[1], 0, balanced.lean
    if atom.constrains then share = OF_CONSTRAINT * share end
    if atom.fixed then share = OF_SQUARE * self:support(stages, k) end
    for _, y in ipairs(look.y[k]) do
      size = size + arrays.squares(y)
    end
    local wanted = share * math.sqrt(size) / norm_of(stages[k], look.verdict.residuals[k], x_size)
    -- An equality's residuals vanish, and so give no scale.
    if atom.equality then wanted = rho * change end
    balanced.rho[k] = wanted == wanted and clamp(wanted, rho / MOST_CHANGE, rho * MOST_CHANGE) or rho
  end
  return setmetatable(balanced, Paces)
end

return Paces
