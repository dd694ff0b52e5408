-- Decides whether a spline on fewer knots than sites has enough. It has not if its fit still moved by a fifth of
-- a standard error when it last grew. Two coarse fits can also agree by missing the same fine signal, so the
-- residuals are tested for that too.
local arrays = require "linalg.arrays"
local native = require "solvers.native"

local growth = {}

local MOVE, PROBES, PATTERN = 0.2, 1500, 4.5

---The most that the function moved, in standard errors.
---@param old State
---@param new State
---@param variance number
---@param spread number of the data
---@return number
local function movement(old, new, variance, spread)
  local knots = new.basis:breaks(1)
  local picks = arrays.spread(#knots - 1, math.min(#knots - 1, PROBES))
  local X = arrays.stack { knots:take(picks), (knots:take(picks) + knots:take(picks + 1)) / 2 }
  local errors = arrays.sqrt(arrays.abs(variance * new.posterior(variance).covariance:forms(new.basis:design(X))))
  return (arrays.abs(new.basis:values(new.z, X) - old.basis:values(old.z, X)) / (errors + 1e-8 * spread + 1e-300)):max()
end

---How many knots would resolve the pattern that the residuals show along a function's sites, if they show one.
---@param use Use
---@param residual? Array by site
---@param knots integer
---@return integer?
local function pattern(use, residual, knots)
  if not residual then return nil end
  local bins, score = native.leftover(residual:take(use.cache.order), use.cache.sorted, knots)
  return score > PATTERN and bins or nil
end

---The knots that a function should have next, or nil if it has enough.
---@param use Use
---@param old? State its fit before any function last grew
---@param new State
---@param facts { variance: number, spread: number, residual?: Array, searched: boolean }
---@return integer?
function growth.next_knots(use, old, new, facts)
  local size = new.basis.size
  if not old then return size * 3 // 2 end
  if old.basis.size < size then
    local moved = movement(old, new, facts.variance, facts.spread)
    -- The error of a spline falls at least as the square of its knots.
    if moved >= MOVE or moved ~= moved then
      return math.floor(size * math.min(math.max((moved / MOVE) ^ 0.25, 1.5), 4))
    end
  end
  local bins = facts.searched and pattern(use, facts.residual, size)
  return bins and math.min(math.max(bins, 2 * size), 8 * size) or nil
end

return growth
