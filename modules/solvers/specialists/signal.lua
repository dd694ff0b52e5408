-- The total variation of a signal under a squared loss, solved exactly (solvers/signal.c).
local native = require "solvers.variation"
local operator = require "linalg.operator"

---@param observed Observations
---@param penalty VariationRows
---@return VariationSolver?
---@return string
return function(observed, penalty)
  local places, gain, cost = native.differences(operator.sparse(penalty.A), penalty.b, penalty.weights)
  if not places then return nil, "a penalty on all first differences of the unknown, and on nothing else" end

  local function minimize(lambda)
    local z, slope, tension, stretches = native.signal(observed.weight, observed.target, cost, lambda)
    local function edf() return stretches end
    return { z = z, slope = slope, tension = gain * tension:take(places), steps = 1, edf = edf }
  end
  return minimize, "a squared loss with the total variation of a signal"
end
