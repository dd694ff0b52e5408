-- The total variation of a signal, solved exactly: under a squared loss (signal.c and trend.c) or a robust one
-- (signal_robust.c). A monotone signal is the limit in which only the falls cost, and without bound (signal_rising.c).
local arrays = require "linalg.arrays"
local native = require "solvers.variation.native"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"

---A penalty's rows as differences of one order.
---@class Differences
---@field cost Array by difference
---@field gain Array|number by row, what turns its difference's tension into its dual
---@field duals fun(tension: Array): Array which does that

-- The weight that ties a missing entry to its last value, as a share of the least that a datum has. Each move of the
-- ties gains about that factor, so few of the most are used.
local TIE, MOST_TIES = 1e-8, 12

-- A total variation this much lighter than the ties leaves the data as they are, and only fills the gaps.
local FILLING = 1e-6

-- The ties no longer pull at this share of the data's pull, which is its rounding.
local SLACK = 1e-14

---The ties keep every set of knots solvable, and are moved until they no longer pull: the proximal point method.
---They start on straight lines across the gaps, which settles what the objective leaves open.
---@param observed Observations
---@param differences Differences
---@return VariationSolver
local function trend(observed, differences)
  local present, cost = observed.weight, differences.cost
  local missing = arrays.is_zero(present)
  local tie = missing:max() * TIE * present:take(arrays.where(present, 0)):min()
  local weight, start = present, observed.target
  if tie > 0 then
    local lambda = FILLING * tie * start:std() + arrays.TINY
    weight = present + tie * missing
    start = start + missing * native.signal(present, start, arrays.ones(#start - 1), lambda)
  end
  local tension = 0 * cost -- each solve starts from the last one's
  return function(lambda)
    local target = start
    local total = 0
    local z, slope, rank, steps
    for _ = 1, MOST_TIES do
      z, slope, tension, rank, steps = native.trend(weight, target, cost, lambda, tension, present)
      total = total + steps
      if tie == 0 then break end
      local move = missing * (z - target)
      if tie * move:norm() <= SLACK * (weight * slope):norm() then break end
      target = target + move
    end
    local by_row = differences.duals(tension)
    return { z = z, slope = slope, tension = by_row, steps = total, edf = function() return rank end }
  end
end

---@param observed Observations
---@param differences Differences
---@param way number 1 if the signal rises, -1 if it falls
---@return VariationSolver
local function monotone(observed, differences, way)
  return function(lambda)
    local target = arrays.times(observed.target, way)
    local z, slope, tension, levels = native.rising(observed.weight, target, differences.cost, lambda)
    if way < 0 then z = 0 - z end -- where -z would turn 0 into -0
    local by_row = differences.duals(arrays.times(tension, way))
    return { z = z, slope = arrays.times(slope, way), tension = by_row, steps = 1, edf = function() return levels end }
  end
end

---@param observed Observations
---@param differences Differences
---@return VariationSolver
local function stepwise(observed, differences)
  return function(lambda)
    local z, slope, tension, stretches = native.signal(observed.weight, observed.target, differences.cost, lambda)
    local by_row = differences.duals(tension)
    return { z = z, slope = slope, tension = by_row, steps = 1, edf = function() return stretches end }
  end
end

---@param observed Observations
---@param differences Differences
---@param way? number 1 if the signal rises, -1 if it falls
---@return VariationSolver
local function robust(observed, differences, way)
  local weight, target, cost = observed.weight, observed.target, differences.cost
  local low, high = -1, 1
  if observed.level then
    low = -observed.level
    high = 1 - observed.level
  end
  local fall, rise = 1, 1
  if way then
    fall = way > 0 and math.huge or 0
    rise = way > 0 and 0 or math.huge
  end
  return function(lambda)
    local z, slope, tension, stretches =
      native.robust(weight, target, cost, lambda, low, high, observed.delta or 0, observed.slack or 0, fall, rise)
    local by_row = differences.duals(tension)
    return { z = z, slope = slope, tension = by_row, steps = 1, edf = function() return stretches end }
  end
end

---@param penalty VariationRows
---@return Differences?
local function differences_of(penalty)
  local A, weights = operator.sparse(penalty.A), penalty.weights
  local taps = patterns.taps(A)
  if not taps then
    local places, gain, cost = native.differences(A, penalty.b, weights)
    return places and { cost = cost, gain = gain, duals = function(tension) return gain * tension:take(places) end }
  end
  -- One row tells what they all are.
  if #taps ~= A.cols - A.rows + 1 or A.entries ~= A.rows * #taps or arrays.largest(penalty.b) > 0 then return nil end
  local places, sign, size = native.differences(patterns.stencil(1, #taps, taps), arrays.zeros(1))
  if not places or #size > 1 then return nil end
  local gain = weights and arrays.times(weights, sign[1]) or sign[1]
  local cost = weights and arrays.times(weights, size[1]) or arrays.constant(A.rows, size[1])
  return { cost = cost, gain = gain, duals = function(tension) return arrays.times(tension, gain) end }
end

---@param observed Observations
---@param penalty VariationRows
---@return VariationSolver?
---@return string
---@return boolean? knotted whether it is a trend filter
return function(observed, penalty)
  local differences = differences_of(penalty)
  if not differences then return nil, "a penalty on all differences of one order up to 4, and on nothing else" end
  local order = #observed.weight - #differences.cost
  if penalty.kind ~= "absolute" then
    local gains = type(differences.gain) == "number" and arrays.array { differences.gain } or differences.gain
    ---@cast gains Array
    if order > 1 or gains:min() ~= gains:max() or #penalty.b ~= #differences.cost then
      return nil, "first differences of one sign"
    end
    local way = penalty.kind == "at_least" and gains[1] or -gains[1]
    if observed.absolute then return robust(observed, differences, way), "a robust loss on a monotone signal" end
    return monotone(observed, differences, way), "a squared loss on a monotone signal"
  end
  if observed.absolute then
    if order > 1 then return nil, "one squared loss for a trend filter" end
    return robust(observed, differences), "a robust loss with the total variation of a signal"
  end
  if order <= 1 then return stepwise(observed, differences), "a squared loss with the total variation of a signal" end
  if #arrays.where(observed.weight, 0) < order then return nil, "as many values as the order of the differences" end
  return trend(observed, differences), "a squared loss with a trend filter", true
end
