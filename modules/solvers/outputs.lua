-- Several outputs on one model. Its loss has their data as `outputs`, and for its own a blend in which the features of
-- each show, so that the basis grows fine enough for all. They share the multipliers, and each has its own noise.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

---The outputs' fits, a column or an element each.
---@class Columns
---@field Z Array the function's own coefficients
---@field rss Array
---@field norms? Array in the kernel's norm, squared
---@field trouble? string

local outputs = {}

-- The most outputs that have a say in a score. More would not move lambda by a percent.
local MOST_SCORED = 50

-- An objective within this many times the usual rounding is that of an exact fit.
local EXACT = 100

---@param model Model
---@param column number
---@return Model with that output for its data
local function of_column(model, column)
  local main = model.terms[model.main]
  return model:edited(
    function(term) return term == main and term:with { b = main.outputs:col(column), outputs = false } or term end
  )
end

---The outputs that have a say. One that the regularizer leaves free, such as a constant, is fitted exactly at any
---lambda, and its score would only ask for the largest.
---@param fit Fit
---@return Model[]
local function scored(fit)
  local model, list = fit.model, {}
  local low, high = arrays.column_ranges(model.terms[model.main].outputs)
  local varying = arrays.where(high - low, 0)
  for _, place in ipairs(arrays.spread(#varying, math.min(#varying, MOST_SCORED))) do
    local alone = of_column(model, varying[place])
    local own = alone:fit(fit.multipliers) --[[@as DirectFit]]
    if not own:determinant() or own:objective() > EXACT * own.direct.rounding then list[#list + 1] = alone end
    alone:forget()
  end
  return list[1] and list or { of_column(model, 1) }
end

---A fit's score, or the mean of those of its outputs. Each is a logarithm, so their units do not matter.
---@param score fun(fit: Fit, task: Task): number
---@param fit Fit
---@param task Task
---@return number
function outputs.score(score, fit, task)
  if not fit.model.terms[fit.model.main].outputs then return score(fit, task) end
  local models, total = fit.model:keep(scored, function() return scored(fit) end), 0
  for _, model in ipairs(models) do
    local own = model:fit(fit.multipliers) --[[@as DirectFit]]
    if not own:determinant() then return math.huge end
    total = total + score(own, task)
    model:forget()
  end
  return total / #models
end

---All at once, on the factor that a dense smoother has at hand.
---@param fit Fit
---@param last { smoother: DenseSmoother, omega: Array, centers: Array }
---@return Columns
local function together(fit, last)
  local model, omega, centers = fit.model, last.omega, last.centers
  local term, lambda = model.terms[model.main], fit.multipliers[3 - model.main]
  local F, B = term.pieces[1].A, term.outputs --[[@as Array]]
  local means = operator.apply(F, term.weights and arrays.scale_rows(B, term.weights) or B, true)
  means = arrays.scale_rows(means, 1 / omega)
  local found = last.smoother:solve_columns(lambda, means:take(centers))
  local c = arrays.accumulate(found.c, centers, #omega)
  local rss = lambda ^ 2 * arrays.column_squares(c, 1 / omega)
  if F.rows > #omega then rss = rss + arrays.column_squares(B - operator.apply(F, means), term.weights) end
  return { Z = arrays.stack { c, found.d }, rss = rss, norms = found.norms, trouble = found.trouble }
end

---@param fit Fit
---@return Columns
local function in_turn(fit)
  local model = fit.model
  local count = model.terms[model.main].outputs.cols
  local found, columns = { rss = arrays.zeros(count) }, {}
  found.norms = model.blocks[1].smoother and arrays.zeros(count)
  for j = 1, count do
    local own = assert(assert(of_column(model, j):fit(fit.multipliers)):certified())
    columns[j] = own:state(1).z
    found.rss[j] = own:rss()
    found.trouble = found.trouble or own.trouble
    if found.norms then found.norms[j] = own:value(3 - model.main) end
  end
  found.Z = arrays.beside(columns)
  return found
end

---@param fit Fit of one function to the blend, under at most one regularizer
---@return Columns|{ norm?: number } with the blend's own squared norm
function outputs.solved(fit)
  local block = fit.model.blocks[1] --[[@as DualBlock]]
  local last = block.smoother and block.last --[[@as any]]
  local at_once = last and last.smoother.solve_columns and fit.solver ~= "svd"
  local found = at_once and together(fit, last) or in_turn(fit) --[[@as table]]
  found.norm = found.norms and fit:value(3 - fit.model.main)
  return found
end

return outputs
