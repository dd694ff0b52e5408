-- A loss on entries of the unknown plus its total variation. This file reads the loss; signal.lua and image.lua
-- read the penalty and solve.
local Specialist = require "solvers.specialist"
local arrays = require "linalg.arrays"
local image = require "solvers.variation.image"
local native = require "solvers.variation.native"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"
local signal = require "solvers.variation.signal"

---What these solvers read of a group, whose residual is A z - b.
---@class VariationRows
---@field kind string
---@field A Operator
---@field b Array
---@field weights? Array
---@field parameter? number
---@field image? { rows: integer, cols: integer, steps: number[], periodic: boolean? }

---A loss on a selection, gathered by entry: up to a constant, it is sum_j weight_j g(z_j - target_j).
---@class Observations
---@field absolute boolean whether g is the absolute value, and not the square
---@field delta? number within which that is rounded
---@field low? number
---@field high? number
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

local BOUNDS = { at_least = true, at_most = true }

---@param loss VariationRows
---@return Observations?
---@return string? # what is lacking
local function observe(loss)
  local A, absolute, lack = loss.A, loss.kind ~= "squared", "a loss on single entries of the unknown"
  local sparse = not operator.is_dense(A) and A or patterns.from_dense(A, 1.5 / A.cols)
  if not sparse then return nil, lack end
  local delta, weights = loss.kind == "huber" and loss.parameter or nil, loss.weights
  if delta then
    local sizes = operator.row_squares(sparse)
    if sizes:min() ~= sizes:max() then return nil, "one scale for all entries under Huber's loss" end
    delta = delta / math.sqrt(sizes[1])
    weights = 2 * loss.parameter * (weights or arrays.ones(#sizes))
  end
  local places, gain, weight, target, repeated = native.entries(sparse, loss.b, weights, absolute)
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
  return { absolute = absolute, delta = delta, weight = weight, target = target, duals = duals }
end

---The one value by which some rows bound every entry, in order.
---@param rows VariationRows
---@return number?
local function level_of(rows)
  local A, b = rows.A, rows.b
  if operator.is_dense(A) or A.rows ~= A.cols or operator.width(A) > 1 or b:min() ~= b:max() then return nil end
  local places = arrays.range(1, #b)
  return arrays.largest(operator.apply(A, places) - places) == 0 and operator.row_squares(A):max() == 1 and b[1] or nil
end

---The places of the loss and of the penalty among the groups, and by kind those of an image's bounds.
---@param groups VariationRows[]
---@return integer?, integer?, table<string, integer>?
local function roles(groups)
  local terms, bounds = {}, {}
  for k, group in ipairs(groups) do
    if BOUNDS[group.kind] and not bounds[group.kind] and level_of(group) then
      bounds[group.kind] = k
    else
      terms[#terms + 1] = k
    end
  end
  for i, k in ipairs(#terms == 2 and terms or {}) do
    local loss, penalty = groups[k], groups[terms[3 - i]]
    local robust = loss.kind == "absolute" or loss.kind == "huber"
    local suits = penalty.image and (robust or loss.kind == "squared") or loss.kind == "squared" and #groups == 2
    local varies = penalty.kind == "absolute" or BOUNDS[penalty.kind] or penalty.kind == "cone" and penalty.image
    if suits and varies and not loss.image then return k, terms[3 - i], bounds end
  end
end

---@param model { groups: VariationRows[] }
---@return { solve: function, knotted?: boolean }?
---@return string
local function recognize(model)
  local l, p, bounds = roles(model.groups)
  if not (l and p and bounds) then
    return nil,
      "one squared loss and one total variation; an image may have an absolute or Huber's loss, and constant bounds"
  end
  local penalty = model.groups[p]
  local observed, lack = observe(model.groups[l])
  if not observed then
    return nil, lack --[[@as string]]
  end
  observed.low = bounds.at_least and model.groups[bounds.at_least].b[1]
  observed.high = bounds.at_most and model.groups[bounds.at_most].b[1]
  if observed.low and observed.high and observed.low >= observed.high then return nil, "room between the bounds" end
  local minimize, phrase, knotted = (penalty.image and image or signal)(observed, penalty)
  if not minimize then return nil, phrase end

  local function solve(_, multipliers, tolerance)
    local found = minimize(multipliers[p] / multipliers[l], tolerance)
    local y = { [l] = multipliers[l] * observed.duals(found.slope), [p] = multipliers[p] * found.tension }
    -- A bound bears what is left over on the entries that touch it.
    local rest = next(bounds) and -operator.apply(model.groups[l].A, y[l], true) - operator.apply(penalty.A, y[p], true)
    for _, k in pairs(bounds) do
      y[k] = rest * (1 - arrays.abs(arrays.sign(found.z - model.groups[k].b)))
    end
    return { z = found.z, y = y, steps = found.steps, edf = found.edf }
  end
  return { solve = solve, knotted = knotted }, phrase
end

---@param model Model
---@return boolean
local function likely(model)
  for _, term in ipairs(model.terms) do
    if term.image or term.role == "bound" and #model.terms == 2 then return true end
  end
  return Specialist.plain(model)
end

local method = { name = "total_variation", likely = likely, recognize = recognize }
method.accepts = Specialist.accepting(method)

return method
