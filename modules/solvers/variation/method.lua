-- A loss on entries of the unknown plus its total variation. This file reads the loss; signal.lua and image.lua
-- read the penalty and solve.
local Specialist = require "solvers.specialist"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local image = require "solvers.variation.image"
local native = require "solvers.variation.native"
local operator = require "linalg.operator"
local signal = require "solvers.variation.signal"

---What these solvers read of a term, whose residual is A z - b.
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
---@field slack? number within which it is 0, and by which it is less beyond
---@field level? number the quantile whose loss it is instead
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
local IMAGE_LOSSES = { squared = true, absolute = true, huber = true }
local SIGNAL_LOSSES = { squared = true, absolute = true, huber = true, quantile = true, insensitive = true }

-- By loss, the field of the observations that its parameter gives, in the unknown's units.
local WIDTHS = { huber = "delta", insensitive = "slack" }

---@param loss VariationRows
---@return Observations?
---@return string? # what is lacking
local function observe(loss)
  local lack = "a loss on single entries of the unknown"
  local sparse = loss.A
  if operator.is_dense(sparse) then
    local selection = operator.as_selection(sparse)
    if not selection then return nil, lack end
    sparse = selection
  end
  local absolute = loss.kind ~= "squared"
  local weights = loss.weights
  local shape = { absolute = absolute, level = loss.kind == "quantile" and loss.parameter or nil }
  if WIDTHS[loss.kind] then
    local sizes = operator.row_squares(sparse)
    if sizes:min() ~= sizes:max() then return nil, "one scale for all entries under a loss with a width" end
    shape[WIDTHS[loss.kind]] = loss.parameter / math.sqrt(sizes[1])
  end
  if shape.delta then weights = 2 * loss.parameter * (weights or arrays.ones(#loss.b)) end
  if operator.is_identity(sparse) then
    local function weighed(slope) return arrays.times(slope, weights or 1) end
    local weight = weights or arrays.ones(#loss.b)
    return copy(shape, { weight = weight, target = loss.b, duals = weighed }), nil
  end
  local places, gain, weight, target, repeated = native.entries(sparse, loss.b, weights, absolute)
  if not places then return nil, lack end
  if shape.level and gain:min() < 0 then return nil, "the unknown on the side of the fit under a quantile loss" end
  if repeated and absolute then return nil, "at most one value for each entry under an absolute loss" end

  -- Rows that share an entry also pull against each other, by their residuals at its target. What the target's
  -- rounding leaves over is taken out, so that those pulls cancel.
  local scatter
  if repeated then
    scatter = 2 * (operator.apply(sparse, target) - loss.b) * (loss.weights or 1)
    scatter = scatter - gain * operator.apply(sparse, scatter, true):take(places) / weight:take(places)
  end
  local function duals(slope) return arrays.plus(scatter, gain * slope:take(places)) end
  return copy(shape, { weight = weight, target = target, duals = duals }), nil
end

---Whether some rows bound every entry, in order, by one value.
---@param rows VariationRows
---@return boolean
local function is_level(rows)
  if not (BOUNDS[rows.kind] and operator.is_identity(rows.A)) then return false end
  return rows.b:min() == rows.b:max()
end

---@param loss VariationRows
---@param penalty VariationRows
---@param bounded boolean whether there are bounds besides
---@return boolean
local function suit(loss, penalty, bounded)
  if loss.image then return false end
  local varies = penalty.kind == "absolute" or BOUNDS[penalty.kind]
  if not penalty.image then return varies and SIGNAL_LOSSES[loss.kind] and not bounded end
  return (varies or penalty.kind == "cone") and IMAGE_LOSSES[loss.kind]
end

---The places among the terms of the loss, of the penalty, and by kind of an image's bounds.
---@param terms VariationRows[]
---@return { loss: integer, penalty: integer, bounds: table<string, integer> }?
local function roles_of(terms)
  local others, bounds = {}, {}
  for k, term in ipairs(terms) do
    if not bounds[term.kind] and is_level(term) then
      bounds[term.kind] = k
    else
      table.insert(others, k)
    end
  end
  if #others ~= 2 then return nil end
  local first, second = others[1], others[2]
  local bounded = next(bounds) ~= nil
  if suit(terms[first], terms[second], bounded) then return { loss = first, penalty = second, bounds = bounds } end
  if suit(terms[second], terms[first], bounded) then return { loss = second, penalty = first, bounds = bounds } end
  return nil
end

---@param flat { terms: VariationRows[] }
---@return { solve: function, knotted?: boolean }?
---@return string?
local function recognize(flat)
  local terms = flat.terms
  local roles = roles_of(terms)
  if not roles then
    return nil,
      "one squared, absolute or Huber's loss and one total variation; a signal may have a quantile or insensitive "
        .. "loss instead, and an image constant bounds too"
  end
  local l, p, bounds = roles.loss, roles.penalty, roles.bounds
  local observed, lack = observe(terms[l])
  if not observed then return nil, lack end
  observed.low = bounds.at_least and terms[bounds.at_least].b[1]
  observed.high = bounds.at_most and terms[bounds.at_most].b[1]
  if observed.low and observed.high and observed.low >= observed.high then return nil, "room between the bounds" end
  local solver_for = terms[p].image and image or signal
  local minimize, phrase, knotted = solver_for(observed, terms[p])
  if not minimize then return nil, phrase end

  local function solve(_, multipliers, tolerance)
    local found = minimize(multipliers[p] / multipliers[l], tolerance)
    local y = {}
    y[l] = arrays.times(observed.duals(found.slope), multipliers[l])
    if observed.slack then
      local above = arrays.positive_part(y[l])
      y[l] = { above, y[l] - above }
    end
    y[p] = arrays.times(found.tension, multipliers[p])
    if next(bounds) then
      -- A bound bears what is left over on the entries that touch it.
      local rest = -operator.apply(terms[l].A, y[l], true) - operator.apply(terms[p].A, y[p], true)
      for _, k in pairs(bounds) do
        y[k] = rest * arrays.is_zero(arrays.abs(found.z - terms[k].b))
      end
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
  return Specialist.plain(model, #model.blocks == 1 and SIGNAL_LOSSES or nil)
end

local method = { name = "total_variation", likely = likely, recognize = recognize }
method.accepts = Specialist.accepting(method)

return method
