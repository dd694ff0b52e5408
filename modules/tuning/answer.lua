-- What a solution is made from: a fit, in terms of the unknowns and clauses that the user wrote. It holds neither the
-- design nor a kernel's matrix.
local Errors = require "tuning.errors"
local Fit = require "solvers.fit"
local arrays = require "linalg.arrays"
local lazy = require "base.lazy"
local likelihood = require "losses.likelihood"
local noise = require "losses.noise"
local outputs = require "solvers.outputs"
local remarks = require "solvers.remarks"

---@class Answer
---@field states table<Unknown, State>
---@field bases (Basis|RbfBasis)[]
---@field values table<table, number> by clause
---@field chosen table<Auto, number>
---@field limits table<Auto, string>
---@field criterion? string
---@field score? number the value of the rule's formula
---@field rows integer
---@field rss number
---@field edf fun(): number
---@field variance fun(): number of the noise; with no residual degrees of freedom, its limit 0 as lambda falls
---@field errors Errors
---@field aic fun(): number? under squared losses, or one likelihood
---@field gap number
---@field steps integer
---@field solver string
---@field method string
---@field notes string[]
---@field closed? Loss what a loss that left a parameter to the noise has become
---@field correlation? number of the first loss that has one
---@field delta? number of Huber's loss
---@field unscaled? boolean whether the loss fixes the noise, so that there is no sigma
---@field theta? number of the negative binomial
---@field outputs? Columns|{ norm?: number } where the loss has several
---@field problem? Problem|table the one that it is of, where parameters have made that another than the one posed
---@field trouble? string why it is not to be trusted
---@field infeasible? boolean

-- Counts get a note where their errors ignore a ratio of variances above this.
local MOST_EXCESS = 2

local SEPARATES = "the fit separates the classes, so only the regularizer keeps the log odds finite"
local SPREAD = "the counts vary %.3g times as much as their law says, and %s; %s would model it"

---@param fit Fit
---@return table<table, number>
local function clause_values(fit)
  local values = {}
  for k, term in ipairs(fit.model.terms) do
    if term.loss.verify then term.loss.verify(fit:residual(k), noise.spread(term.b)) end
    for _, member in ipairs(term:costs() and term.members or {}) do
      values[member.clause] = #term.members == 1 and fit:value(k)
        or term.loss.value(
          arrays.rows(fit:residual(k), member.skip, member.count),
          member.weights,
          term.labels and arrays.rows(term.labels, member.skip, member.count)
        )
    end
  end
  return values
end

---Akaike's criterion, for normal noise of variance sigma^2 over each row's weight.
---@param errors Errors
---@param rss number
---@return number?
local function aic(errors, rss)
  local rows, sigma = errors.rows, errors.problem.sigma
  if not errors.squares or rows == 0 then return nil end
  local total = 2 * errors.fit.later_edf()
  if errors.problem.variance then total = total + 2 * (errors.problem.variance.edf - 1) end
  for _ in pairs(errors.problem.correlations or {}) do
    total = total + 2
  end
  for _, k in ipairs(Errors.losses_of(errors.problem)) do
    local term = errors.problem.terms[k]
    total = total - #term.b * math.log(errors:multiplier(k))
    if term.weights then total = total - arrays.log(term.weights):sum() end
  end
  if sigma then return total + rows * math.log(2 * math.pi * sigma ^ 2) + rss / sigma ^ 2 end
  return total + rows * math.log(2 * math.pi * rss / rows) + rows + 2
end

---What a fit under a likelihood has to say: the dispersion, Akaike's criterion, and remarks.
---@param answer Answer
---@param fit Fit
---@param dispersion? number that the choice of lambda found in counts
local function of_likelihood(answer, fit, dispersion)
  local term = fit.model.terms[fit.model.main]:with { pieces = false }
  local family, r = term.loss.family, fit:residual(fit.model.main)
  ---@cast family -?
  local measures = lazy(function() return { require("tuning.laplace").misfit(term, r, answer.edf()) } end)
  answer.variance = function() return measures()[2] end
  answer.aic = function()
    if answer.rows > #r then return nil end
    return measures()[1] + 2 * (answer.edf() + (family.shapes or 0) + (family.scaled and 1 or 0))
  end
  if fit.infeasible then return end
  local y = assert(term.labels)
  if term:has_classes() then
    local separates = not fit.trouble and arrays.largest(y - family.mean(r + family.centre(y))) < 0.5
    answer.notes[#answer.notes + 1] = separates and SEPARATES or nil
    return
  end
  -- The degrees of freedom may be dear, and most fits are far from a note without them.
  local suspect = family.wider and not dispersion and likelihood.pearson(family, Fit.facts(term, r, 0)) > 1
  local excess = suspect and likelihood.excess(family, Fit.facts(term, r, answer.edf() * #r / answer.rows))
  if dispersion then
    table.insert(answer.notes, SPREAD:format(dispersion, "lambda and the errors allow for that", family.wider))
  elseif excess and excess > MOST_EXCESS then
    table.insert(answer.notes, SPREAD:format(excess, "the errors are too small", family.wider))
  end
end

---@param choice Choice
---@param rows integer
---@return number?
local function formula(choice, rows)
  local rule = choice.task.rule
  if rule.goal or not choice.score then return nil end
  return rule.formula and rule.formula(choice.score, rows) or choice.score
end

---@param problem Problem
---@param fit Fit
---@param choice Choice
---@param tuned boolean whether anything was chosen
---@return Answer
return function(problem, fit, choice, tuned)
  local model, edf = fit.model, fit.later_edf
  local rows, rss, sigma = model.rows, model.rows > 0 and fit:rss() or 0, problem.sigma
  local answer = {
    states = {},
    bases = model.bases,
    values = clause_values(fit),
    chosen = choice.values,
    limits = choice.limits,
    criterion = tuned and choice.task.rule.name or nil,
    score = tuned and formula(choice, rows) or nil,
    rows = rows,
    rss = rss,
    edf = edf,
    gap = fit.gap,
    steps = fit.steps,
    solver = fit.solver,
    method = fit.why,
    notes = table.move(choice.notes or {}, 1, #(choice.notes or {}), #fit.notes + 1, { table.unpack(fit.notes) }),
  }
  answer.variance = lazy(function()
    if sigma then return sigma ^ 2 end
    return rows - edf() <= Errors.NO_FREEDOM and 0 or rss / (rows - edf())
  end)
  for j, block in ipairs(model.blocks) do
    answer.states[problem.unknowns[j]] = fit:state(j)
    answer.solver = block.solver or answer.solver
    answer.method = block.method or answer.method
    answer.notes[#answer.notes + 1] = block.remark
  end
  for k, term in ipairs(model.terms) do
    if problem.terms[k] and problem.terms[k].loss.close then answer.closed = term.loss end
    answer.delta = answer.delta or term.loss.delta
    answer.correlation = answer.correlation or term.raw and term.raw.series.rho
  end
  answer.delta = answer.closed and answer.closed.delta or answer.delta
  local loss = model.terms[model.main].loss
  answer.unscaled = loss.margins or loss.family and not loss.family.scaled
  answer.theta = answer.closed and answer.closed.theta
  local errors = Errors.new(problem, fit, choice, answer.variance)
  answer.errors = errors
  answer.aic = function() return aic(errors, rss) end
  if loss.family then of_likelihood(answer, fit, choice.dispersion) end
  answer.trouble, answer.infeasible = remarks.on_verdict(fit)
  answer.trouble = answer.trouble or remarks.on_cancellation(fit, model.tolerance)
  if model.terms[model.main].outputs and not answer.trouble then
    answer.outputs = outputs.solved(fit)
    answer.trouble = answer.outputs.trouble
  end
  for auto in pairs(fit.stiff and choice.values or {}) do
    local at_least = choice.limits[auto] == "lower"
    if at_least or not choice.task.rule.steers then answer.trouble = answer.trouble or fit.stiff(at_least) end
  end
  return answer
end
