-- -a^2 sum w log(1 - (r / a)^2): like the square for a small residual, and infinite from a on.
local arrays = require "linalg.arrays"
local check = require "base.check"
local loss = require "losses.loss"
local working = require "losses.working"

local log_barrier = { parameter = "required" }

-- The share of a beyond which the working model takes a residual to pull no harder: its slope is then ten times the
-- square's. A first fit by squares may well lie outside the barrier.
local STEEPEST = 0.95

---@param a number
---@return Loss
function log_barrier.new(a)
  check.positive("loss.log_barrier", "a", a)
  ---@param r Array
  ---@param weights? Array
  ---@return number
  local function value(r, weights)
    if arrays.largest(r) >= a then return math.huge end
    -- log(1 - u) as u log(w) / (1 - w) for the rounded w = 1 - u keeps the digits of a small u.
    local u = (r / a) ^ 2
    local w = 1 - u
    local ratio = arrays.is_zero(1 - w) - arrays.log(w) * arrays.reciprocal(1 - w)
    return a * a * (u * ratio):dot(weights or arrays.ones(#r))
  end
  ---@param scale Array
  ---@return ConvexAtom[]
  local function atoms(scale)
    local above = loss.box(scale, { low = 0, shift = a, barrier = a * a })
    return { above, loss.box(scale, { high = 0, shift = -a, barrier = a * a }) }
  end
  ---@param r Array
  ---@return Array
  local function slope(r) return 2 * r / (1 - arrays.clip(r / a, -STEEPEST, STEEPEST) ^ 2) end
  return loss.summed({
    kind = "log_barrier",
    parameter = a,
    reach = a,
    value = value,
    atoms = atoms,
    score = arrays.squares,
    steepness = function(size) return 2 * math.min(size, a) end,
    working = function(facts) return working.smooth(facts, slope) end,
  }, arrays.abs)
end

return log_barrier
