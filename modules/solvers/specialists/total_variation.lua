-- A loss on entries of the unknown plus its total variation. This file reads the loss; signal.lua and image.lua
-- read the penalty and solve.
local arrays = require "linalg.arrays"
local image = require "solvers.specialists.image"
local patterns = require "linalg.patterns"
local signal = require "solvers.specialists.signal"

---A loss on a selection, gathered by entry: up to a constant, it is sum_j weight_j g(z_j - target_j).
---@class Observations
---@field absolute boolean whether g is the absolute value, and not the square
---@field weight Array 0 where an entry is missing
---@field target Array
---@field duals fun(slope: Array): Array the rows' duals at multiplier 1, given each entry's slope of g

---@class VariationAnswer
---@field z Array
---@field slope Array of g, by entry
---@field tension Array the penalty's duals at multiplier 1
---@field steps integer
---@field edf fun(): number

---Minimizes the loss plus lambda times the penalty.
---@alias VariationSolver fun(lambda: number, tolerance: number): VariationAnswer

---The column and the value of the one non-zero entry in each row, or nil if A is not like that.
---@param A Operator
---@return Array?, Array?
local function selected(A)
  local sparse = not arrays.is_array(A) and A or patterns.from_dense(A, 1.5 / A.cols)
  if not sparse or A.rows == 0 or sparse.entries < A.rows or sparse.entries > 2 * A.rows then return end
  local rows, columns, values = patterns.triplets(sparse)
  local kept = arrays.where(arrays.abs(values), 0)
  if #kept ~= A.rows then return end
  if #kept < #rows then
    rows, columns, values = rows:take(kept), columns:take(kept), values:take(kept)
  end
  if arrays.largest(rows - arrays.range(1, A.rows)) == 0 then return columns, values end
end

---@param loss Rows
---@param size integer
---@return Observations?
---@return string? # what is lacking
local function observe(loss, size)
  local columns, values = selected(loss.A)
  if not (columns and values) then return nil, "a loss on single entries of the unknown" end
  local absolute = loss.kind == "absolute"
  local targets, gain = loss.b / values, absolute and arrays.sign(values) or values
  if loss.weights then gain = gain * loss.weights end
  local weights = gain * values
  local weight = arrays.accumulate(weights, columns, size)
  local repeated = #arrays.where(weight, 0) < #columns
  if repeated and absolute then return nil, "at most one value for each entry under an absolute loss" end

  local target, scatter
  if repeated then
    local share = weights * arrays.reciprocal(weight):take(columns)
    target = arrays.accumulate(share * targets, columns, size)
    target = target + arrays.accumulate(share * (targets - target:take(columns)), columns, size)
    scatter = 2 * (target:take(columns) - targets)
  else
    target = arrays.accumulate(targets, columns, size)
  end
  local function duals(slope) return gain * (scatter and slope:take(columns) + scatter or slope:take(columns)) end
  return { absolute = absolute, weight = weight, target = target, duals = duals }
end

---The places of the loss and of the penalty among the groups.
---@param groups Rows[]
---@return integer?, integer?
local function places(groups)
  if #groups ~= 2 then return end
  for k, loss in ipairs(groups) do
    local penalty = groups[3 - k]
    local suits = loss.kind == "squared" or loss.kind == "absolute" and penalty.image
    local varies = penalty.kind == "absolute" or penalty.kind == "cone" and penalty.image
    if suits and varies and not loss.image then return k, 3 - k end
  end
end

---@param model Model
---@return Specialist?
---@return string
local function recognize(model)
  local l, p = places(model.groups)
  if not (l and p) then
    return nil, "one squared loss (for an image, or an absolute one), one total variation, and no constraint"
  end
  local penalty = model.groups[p]
  local observed, lack = observe(model.groups[l], model.size)
  if not observed then
    return nil, lack --[[@as string]]
  end
  local minimize, phrase = (penalty.image and image or signal)(observed, penalty)
  if not minimize then return nil, phrase end

  local function solve(_, multipliers, tolerance)
    local found = minimize(multipliers[p] / multipliers[l], tolerance)
    local y = { [l] = multipliers[l] * observed.duals(found.slope), [p] = multipliers[p] * found.tension }
    return { z = found.z, y = y, steps = found.steps, edf = found.edf }
  end
  return { solve = solve }, phrase
end

return { name = "total_variation", recognize = recognize }
