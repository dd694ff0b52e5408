-- A loss on entries of the unknown plus its total variation. This file reads the loss; signal.lua and image.lua
-- read the penalty and solve.
local image = require "solvers.specialists.image"
local native = require "solvers.variation"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"
local signal = require "solvers.specialists.signal"

---What these solvers read of a group, whose residual is A z - b.
---@class VariationRows
---@field kind string
---@field A Operator
---@field b Array
---@field weights? Array
---@field image? { rows: integer, cols: integer, steps: number[], periodic: boolean? }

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

---@param loss VariationRows
---@return Observations?
---@return string? # what is lacking
local function observe(loss)
  local A, absolute, lack = loss.A, loss.kind == "absolute", "a loss on single entries of the unknown"
  local sparse = not operator.is_dense(A) and A or patterns.from_dense(A, 1.5 / A.cols)
  if not sparse then return nil, lack end
  local places, gain, weight, target, repeated = native.entries(sparse, loss.b, loss.weights, absolute)
  if not places then return nil, lack end
  if repeated and absolute then return nil, "at most one value for each entry under an absolute loss" end

  -- Rows that share an entry also pull against each other, by their residuals at its target. What the target's
  -- rounding leaves over is taken out, so that those pulls cancel.
  local scatter
  if repeated then
    scatter = 2 * (operator.apply(sparse, target) - loss.b) * (loss.weights or 1)
    scatter = scatter - gain * operator.apply(sparse, scatter, true):take(places) / weight:take(places)
  end
  local function duals(slope)
    local y = gain * slope:take(places)
    return scatter and y + scatter or y
  end
  return { absolute = absolute, weight = weight, target = target, duals = duals }
end

---The places of the loss and of the penalty among the groups.
---@param groups VariationRows[]
---@return integer?, integer?
local function roles(groups)
  if #groups ~= 2 then return end
  for k, loss in ipairs(groups) do
    local penalty = groups[3 - k]
    local suits = loss.kind == "squared" or loss.kind == "absolute" and penalty.image
    local varies = penalty.kind == "absolute" or penalty.kind == "cone" and penalty.image
    if suits and varies and not loss.image then return k, 3 - k end
  end
end

---@param model { groups: VariationRows[] }
---@return { solve: function }?
---@return string
local function recognize(model)
  local l, p = roles(model.groups)
  if not (l and p) then
    return nil, "one squared loss (for an image, or an absolute one), one total variation, and no constraint"
  end
  local penalty = model.groups[p]
  local observed, lack = observe(model.groups[l])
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
