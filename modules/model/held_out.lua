-- Each row's residual in a fit without its fold, at the same lambdas and on the same bases, with its standard error.
--
-- Under least squares, with h a row's leverage and r its residual, leaving it out adds r h / (1 - h) to the residual,
-- and the fit there has the variance h / (1 - h) times the row's own. Any other problem is fitted again; where its rows
-- are many it takes that step on its working model instead, in which one row then weighs little.
local Errors = require "tuning.errors"
local Form = require "model.form"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local expression = require "model.expression"
local folds = require "tuning.folds"
local held_series = require "model.held_series"
local labels = require "model.labels"
local missing = require "model.missing"
local note = require "base.note"
local progress = require "base.progress"

---By loss of the problem, a number for each of its rows in use.
---@alias ByLoss table<integer, Array>

-- The most rows for each of which a problem is fitted again: where a working model could stand in, and where none can.
local MOST_REFITS, MOST_REFITS_OF_KINKS = 200, 1000

-- Below this, 1 less a leverage is rounding: the other rows say nothing of that one. A kernel's is exact however small.
local NO_SLACK = 1e-11

-- The step in eta that gives the slope of a mean, to five digits.
local NUDGE = 1e-5

---The least-squares fit that stands for the answer.
---@class Standing
---@field model Model
---@field multipliers number[]
---@field variance number of its data of weight 1
---@field places table<integer, integer> by loss of the problem, its term here

---@param errors Errors
---@param fit Fit
---@return Standing?
local function standing(errors, fit)
  local working, variance = errors:working(fit)
  if not working then return nil end
  local places, own = {}, Errors.losses_of(working.model)
  for i, k in ipairs(Errors.losses_of(fit.model)) do
    places[k] = own[i]
  end
  return { model = working.model, multipliers = working.multipliers, variance = variance, places = places }
end

---@param fit Fit
---@param squares Standing
---@return ByLoss residuals, ByLoss variances of the fit
local function by_leverages(fit, squares)
  local model = squares.model:with { purpose = copy(squares.model.purpose, { leverages = true }) }
  local direct = model:fit(squares.multipliers) --[[@as DirectFit]]
  if not direct.factored() then check.fail "held_out: the problem is too ill-conditioned for leverages; give folds" end
  local dual, variance = direct.direct.system().layout.dual, squares.variance
  -- An interpolant is scored at the least lambda, and REML then gives the noise that goes with it.
  if dual and variance == 0 then variance = direct:objective() / (direct:rows() - direct:nullity()) end
  local residuals, variances = {}, {}
  for k, place in pairs(squares.places) do
    local weights = model.terms[place].weights or arrays.ones(#model.terms[place].b)
    local r, slack = direct:leverages(place)
    slack = slack + 0 / arrays.marks(arrays.where(slack, dual and 0 or NO_SLACK), #slack)
    r = r / arrays.sqrt(weights)
    local odds = arrays.positive_part(1 - slack) / slack
    if fit.posterior then
      residuals[k] = r / slack
    else
      residuals[k] = fit:residual(k) + odds * r
    end
    variances[k] = variance * odds / (squares.multipliers[place] * weights)
  end
  return residuals, variances
end

---@param model Model without a fold
---@param multipliers number[]
---@param lost integer directions that all the rows leave undetermined
---@return Fit? nil if the other rows leave more
local function refit(model, multipliers, lost)
  local fit = model:fit(multipliers)
  fit = fit and fit:certified()
  if not fit or fit.lost > lost then return nil end
  if fit.trouble or not fit:settled(model.tolerance) then
    check.fail("held_out: without one of the folds, %s", fit.trouble or "the solver stopped short of the tolerance")
  end
  return fit
end

---@param fit Fit
---@param dealt ByLoss
---@return ByLoss
local function blank(fit, dealt)
  local values = {}
  for k in pairs(dealt) do
    values[k] = arrays.zeros(#fit.model.terms[k].b)
  end
  return values
end

---@param total Array
---@param rows Array
---@param values? Array missing if there are none
local function enter(total, rows, values)
  arrays.place(total, arrays.accumulate(values or (0 / arrays.zeros(#rows)), rows, #total), 0, 0, 1)
end

---@param problem Problem
---@param fit Fit
---@return Basis[], integer[] their places
local function bases_of(problem, fit)
  local bases, blocks = {}, {}
  for j in ipairs(problem.unknowns) do
    bases[j] = fit:state(j).basis
    blocks[j] = j
  end
  return bases, blocks
end

---Each row of a loss with correlated noise, left out alone.
---@param problem Problem
---@param k integer
---@param fit Fit
---@param squares Standing
---@return Array residuals, Array variances of the fit
local function along_series(problem, k, fit, squares)
  local working = fit.posterior and fit or assert(assert(squares.model:fit(squares.multipliers)):certified())
  local raw, multiplier = assert(fit.model.terms[k].raw), squares.multipliers[squares.places[k]]
  local bases, blocks = bases_of(problem, working)
  local form, posterior = Form.of_members(raw, problem.unknowns, bases)[1], working.posterior(blocks, multiplier)
  local r, variances = held_series.singly(raw, form, raw:residual(fit:coefficients()), posterior)
  return r, squares.variance / multiplier * variances
end

---The variances at some rows of a loss, under a fit that has not seen them.
---@param problem Problem
---@param k integer
---@param rows Array rising
---@param fit Fit
---@param variance number
---@return Array
local function variances_at(problem, k, rows, fit, variance)
  local term, list = problem.terms[k], {}
  local bases, blocks = bases_of(problem, fit)
  local posterior = fit.posterior(blocks, variance)
  if term.raw then
    return held_series.of_fold(term.raw, Form.of_members(term.raw, problem.unknowns, bases)[1], rows, posterior)
  end
  for i, form in ipairs(Form.of_members(term, problem.unknowns, bases)) do
    local skip = term.members[i].skip
    list[i] = form:take(rows:take(arrays.where(rows, skip, skip + form.length)) - skip):variances(posterior)
  end
  return arrays.stack(list)
end

---@param problem Problem
---@param fit Fit
---@param given integer|Array
---@param squares? Standing nil if no variances are wanted
---@return ByLoss residuals, ByLoss? variances of the fit
local function by_folds(problem, fit, given, squares)
  local dealt, count = folds.deal(fit.model, given)
  local residuals, variances, also = blank(fit, dealt), blank(fit, dealt), {}
  for k, place in pairs(squares and squares.places or {}) do
    also[place] = dealt[k]
  end
  local task <close> = progress.start "held_out"
  for number = 1, count do
    task:advance(number, count)
    local fold = folds.without(fit.model, dealt, number, true)
    local own = refit(fold.model, fit.multipliers, fit.lost)
    local working = own
    if own and squares and not fit.posterior then
      working = refit(folds.without(squares.model, also, number, true).model, squares.multipliers, fit.lost)
    end
    for k, held in pairs(fold.held) do
      local rows = assert(held.origin)
      enter(residuals[k], rows, own and held:residual(own:coefficients()))
      if squares then
        enter(variances[k], rows, working and variances_at(problem, k, rows, working, squares.variance))
      end
    end
  end
  return residuals, squares and variances
end

---@param problem Problem
---@param fit Fit
---@param rows integer
---@param squares? Standing
---@return ByLoss residuals, ByLoss? variances of the fit
local function one_by_one(problem, fit, rows, squares)
  if not squares then
    if rows <= MOST_REFITS_OF_KINKS then return by_folds(problem, fit, rows) end
    local sentence = "held_out: this problem is fitted again for each row, which is limited to %d rows; give folds"
    check.fail(sentence .. ", as in s:held_out(10)", MOST_REFITS_OF_KINKS)
  end
  local residuals, variances = by_leverages(fit, assert(squares))
  for k, term in ipairs(problem.terms) do
    if term.raw and residuals[k] then
      residuals[k], variances[k] = along_series(problem, k, fit, assert(squares))
    end
  end
  if not fit.posterior and rows <= MOST_REFITS then residuals = by_folds(problem, fit, rows) end
  return residuals, variances
end

---The losses' values one below the other, each aligned with its rows as they were written.
---@param problem Problem
---@param values ByLoss
---@param signed boolean whether they are residuals, which are to be fitted less observed
---@return Array
local function as_written(problem, values, signed)
  local list = {}
  for k, term in ipairs(problem.terms) do
    for _, member in ipairs(folds.shared(term) and term.members or {}) do
      local own = arrays.rows(values[k], member.skip, member.count)
      if signed and not member.clause.responses then own = expression.orientation(member.clause.expression) * own end
      list[#list + 1] = missing.restored(own, member.kept, member.written)
    end
  end
  return arrays.stack(list)
end

---Puts a loss's residuals on the scale of its responses, if it has any, and adds the noise to the variances.
---@param answer Answer
---@param k integer
---@param residuals ByLoss
---@param variances? ByLoss
local function as_observed(answer, k, residuals, variances)
  local term, family = answer.errors.problem.terms[k], answer.errors.losses[k].family
  local noise
  if family then
    local eta = residuals[k] + family.centre(term.labels)
    local mu = family.mean(eta)
    residuals[k] = mu - term.labels
    noise = answer.errors.dispersion * answer.variance() * family.variance(arrays.abs(mu))
    if variances then variances[k] = variances[k] * ((family.mean(eta + NUDGE) - mu) / NUDGE) ^ 2 end
  end
  if variances then
    variances[k] = variances[k] + (noise or answer.errors:noise(k)) / ((term.raw or term).weights or 1)
  end
end

---@param answer Answer
---@param given any a count of folds, a label for each row, or nil
---@return Array residuals, Array? errors nil where the answer has none
return function(answer, given)
  local errors, rows = answer.errors, 0
  local problem = errors.problem
  if given ~= nil then given = labels.folds("held_out", given) end
  for _, term in ipairs(problem.terms) do
    if folds.shared(term) then rows = rows + #term.b end
  end
  if rows == 0 then check.fail "held_out: the problem has no loss with several rows to hold out" end
  if answer.infeasible then check.fail "held_out: the problem is infeasible" end
  local fit = errors:remade()
  fit.model = fit.model:with { who = "held_out" }
  local squares = standing(errors, fit)
  local residuals, variances
  if given then
    residuals, variances = by_folds(problem, fit, given, squares)
  else
    residuals, variances = one_by_one(problem, fit, rows, squares)
  end
  for k in pairs(residuals) do
    as_observed(answer, k, residuals, variances)
  end
  local r = as_written(problem, residuals, true)
  local unknown = rows - #arrays.where(arrays.abs(r), -1)
  if unknown == rows then check.fail "held_out: without any one fold, the other rows leave the fit undetermined" end
  if unknown > 0 then
    note(("%d held-out residuals are missing: without their fold, the fit is undetermined"):format(unknown))
  end
  if not variances then return r, nil end
  return r, arrays.sqrt(as_written(problem, variances, false))
end
