-- The total variation of a signal under a squared loss, solved exactly (solvers/signal.c and trend.c). A monotone
-- signal is the limit in which only the falls cost, and without bound (signal_rising.c).
local arrays = require "linalg.arrays"
local native = require "solvers.variation.native"
local operator = require "linalg.operator"

-- The weight that ties a missing entry to its last value, as a share of the least that a datum has.
local TIE, MOST_TIES = 1e-8, 12

---The ties keep every set of knots solvable, and are moved until they no longer pull: the proximal point method.
---They start on straight lines across the gaps, which settles what the objective leaves open.
---@param observed Observations
---@param cost Array
---@return fun(lambda: number): VariationAnswer with a tension for each cost
local function trend(observed, cost)
  local present, last = observed.weight, 0 * cost
  local missing, weight, start = 1 - arrays.sign(present), present, observed.target
  local tie = missing:max() * TIE * present:take(arrays.where(present, 0)):min()
  if tie > 0 then
    weight = present + tie * missing
    start = start + missing * native.signal(present, start, arrays.ones(#start - 1), 1e-6 * tie * start:std() + 1e-300)
  end
  return function(lambda)
    local found, target, rank = { steps = 0 }, start, 0
    for _ = 1, MOST_TIES do
      local steps
      found.z, found.slope, last, rank, steps = native.trend(weight, target, cost, lambda, last, present)
      found.steps = found.steps + steps
      local move = tie > 0 and missing * (found.z - target)
      if not move or tie * move:norm() <= 1e-14 * (weight * found.slope):norm() then break end
      target = target + move
    end
    found.tension, found.edf = last, function() return rank end
    return found
  end
end

---@param observed Observations
---@param penalty VariationRows
---@return VariationSolver?
---@return string
---@return boolean? knotted whether it is a trend filter
return function(observed, penalty)
  local places, gain, cost = native.differences(operator.sparse(penalty.A), penalty.b, penalty.weights)
  if not places then return nil, "a penalty on all differences of one order up to 4, and on nothing else" end
  local order = #observed.weight - #cost
  if penalty.kind ~= "absolute" then
    if order > 1 or gain:min() ~= gain:max() or #gain ~= #cost then return nil, "first differences of one sign" end
    local way = penalty.kind == "at_least" and gain[1] or -gain[1]
    return function(lambda)
      local z, slope, tension, levels = native.rising(observed.weight, way * observed.target)
      tension = way / lambda * gain * (tension / cost):take(places)
      return { z = way * z + 0, slope = way * slope, tension = tension, steps = 1, edf = function() return levels end }
    end,
      "a squared loss on a monotone signal"
  elseif order > 1 then
    if #arrays.where(observed.weight, 0) < order then return nil, "as many values as the order of the differences" end
    local filter = trend(observed, cost)
    return function(lambda)
      local found = filter(lambda)
      found.tension = gain * found.tension:take(places)
      return found
    end,
      "a squared loss with a trend filter",
      true
  end

  local function minimize(lambda)
    local z, slope, tension, stretches = native.signal(observed.weight, observed.target, cost, lambda)
    local function edf() return stretches end
    return { z = z, slope = slope, tension = gain * tension:take(places), steps = 1, edf = edf }
  end
  return minimize, "a squared loss with the total variation of a signal"
end
