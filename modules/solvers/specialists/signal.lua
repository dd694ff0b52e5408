-- The total variation of a signal under a squared loss, solved exactly (solvers/signal.c).
local arrays = require "linalg.arrays"
local native = require "solvers.variation"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"

---If each row is scale (z[place + 1] - z[place]), the places and the scales.
---@param A Operator
---@return Array?, Array?
local function differences(A)
  local sparse = not operator.is_dense(A) and A or patterns.from_dense(A, 2.5 / A.cols)
  if not sparse or A.rows == 0 or sparse.entries ~= 2 * A.rows or operator.width(sparse) ~= 2 then return end
  local _, columns, values = patterns.triplets(sparse)
  local first, second = arrays.range(1, #values, 2), arrays.range(2, #values, 2)
  local scales = values:take(second)
  if arrays.largest(values:take(first) + scales) > 0 or arrays.abs(scales):min() == 0 then return end
  local from, to = columns:take(first), columns:take(second)
  return (from + to - 1) / 2, scales * (to - from)
end

---@param observed Observations
---@param penalty Rows
---@return VariationSolver?
---@return string
return function(observed, penalty)
  local places, scales = differences(penalty.A)
  local need = "a penalty on all first differences of the unknown, and on nothing else"
  if not (places and scales) or arrays.largest(penalty.b) > 0 then return nil, need end
  local gain = arrays.sign(scales)
  if penalty.weights then gain = gain * penalty.weights end
  local cost = arrays.accumulate(gain * scales, places, penalty.A.cols - 1)
  if cost:min() == 0 then return nil, need end

  local function minimize(lambda)
    local z, slope, tension, stretches = native.signal(observed.weight, observed.target, cost, lambda)
    local function edf() return stretches end
    return { z = z, slope = slope, tension = gain * tension:take(places), steps = 1, edf = edf }
  end
  return minimize, "a squared loss with the total variation of a signal"
end
