-- The total variation of a signal under a squared loss, solved exactly (solvers/signal.c and trend.c).
local native = require "solvers.variation"
local operator = require "linalg.operator"

---@param observed Observations
---@param penalty VariationRows
---@return VariationSolver?
---@return string
return function(observed, penalty)
  local places, gain, cost = native.differences(operator.sparse(penalty.A), penalty.b, penalty.weights)
  if not places then return nil, "a penalty on all differences of one order up to 4, and on nothing else" end
  local order = #observed.weight - #cost
  if order > 1 then
    if observed.weight:min() == 0 then return nil, "a value for every entry under differences of a higher order" end
    local last = 0 * cost
    return function(lambda)
      local z, slope, tension, knots, steps = native.trend(observed.weight, observed.target, cost, lambda, last)
      local function edf() return knots + order end
      last = tension
      return { z = z, slope = slope, tension = gain * tension:take(places), steps = steps, edf = edf }
    end,
      "a squared loss with a trend filter"
  end

  local function minimize(lambda)
    local z, slope, tension, stretches = native.signal(observed.weight, observed.target, cost, lambda)
    local function edf() return stretches end
    return { z = z, slope = slope, tension = gain * tension:take(places), steps = 1, edf = edf }
  end
  return minimize, "a squared loss with the total variation of a signal"
end
