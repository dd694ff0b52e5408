-- Held-out rows of a loss with correlated noise. Deleting a row joins its neighbours across the gap, and they still
-- carry part of its noise into the fit. With a the row, and m what the rows that remain predict of it as if it were
-- noise, the held-out residual has the noise's variance plus var(a - m) - var(m) under the fit without it.
local Form = require "model.form"
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

local held_series = {}

-- Below this, 1 less a leverage is rounding: the other rows say nothing of that one.
local NO_SLACK = 1e-11

---@param form Form
---@param M Operator
---@param rows Array
---@param posterior Posterior
---@return Array of those rows of m
---@return Array and of a - m
local function variances(form, M, rows, posterior)
  local taken = operator.take_rows(M, rows)
  local picked = operator.selection(rows, form.length)
  local rest = operator.join({ { picked, 0, 0 }, { operator.scale_rows(taken, -1), 0, 0 } }, #rows, form.length)
  ---@param map Operator
  ---@return Array
  local function of(map) return Form.new(Term.through(map, form.parts), #rows, form.bases):variances(posterior) end
  return of(taken), of(rest)
end

---What a fit adds to the noise's variance at rows that it has not seen. It may be negative.
---@param raw Term
---@param form Form of its rows
---@param rows Array
---@param posterior Posterior
---@return Array
function held_series.of_fold(raw, form, rows, posterior)
  local M = raw.series:interpolation(raw.weights, arrays.others(rows, form.length))
  local predicted, rest = variances(form, M, rows, posterior)
  return rest - predicted
end

---The same for each row left out alone, from the fit to all: deleting a row is giving it an unknown of its own.
---@param raw Term
---@param form Form
---@param r Array its residuals
---@param posterior Posterior in units of the loss's noise
---@return Array residuals, Array variances
function held_series.singly(raw, form, r, posterior)
  local M, left = raw.series:interpolation(raw.weights)
  local precision, own = (raw.weights or 1) / left, form:variances(posterior)
  local predicted, rest = variances(form, M, arrays.range(1, #r), posterior)
  local shared, slack = (own + rest - predicted) / 2, 1 - precision * rest
  slack = slack + 0 / arrays.marks(arrays.where(slack, NO_SLACK), #slack)
  local moves = precision * shared * (r - operator.apply(M, r)) / slack
  return r + moves, shared * (2 - precision * shared) / slack - own
end

return held_series
