-- What a solution is made from: a fit, in terms of the unknowns and clauses that the user wrote. It holds neither the
-- design nor a kernel's matrix, unless the errors need the working model.
local Fit = require "solvers.fit"
local arrays = require "linalg.arrays"
local lazy = require "base.lazy"
local noise = require "losses.noise"
local remarks = require "solvers.remarks"

---@class Answer
---@field states table<Unknown, State>
---@field bases Basis[]
---@field values table<table, number> by clause
---@field chosen table<Auto, number>
---@field limits table<Auto, string>
---@field criterion? string
---@field score? number
---@field rows integer
---@field rss number
---@field edf fun(): number
---@field variance fun(): number of the noise; with no residual degrees of freedom, its limit 0 as lambda falls
---@field posterior fun(unknowns: Unknown[]): Posterior?, string? or why there is none
---@field gap number
---@field steps integer
---@field solver string
---@field method string
---@field notes string[]
---@field closed? Loss what a loss that left a parameter to the noise has become
---@field delta? number of Huber's loss
---@field trouble? string why it is not to be trusted
---@field infeasible? boolean

-- Residual degrees of freedom that count as none.
local NO_FREEDOM = 1e-9

---@param fit Fit
---@return table<table, number>
local function clause_values(fit)
  local values = {}
  for k, term in ipairs(fit.model.terms) do
    if term.loss.verify then term.loss.verify(fit:residual(k), noise.spread(term.b)) end
    for _, member in ipairs(term:costs() and term.members or {}) do
      values[member.clause] = #term.members == 1 and fit:value(k)
        or term.loss.value(arrays.rows(fit:residual(k), member.skip, member.count), member.weights)
    end
  end
  return values
end

---The least-squares fit that gives the errors, and the variance of the noise in it; or else why there is none.
---@param problem Problem
---@param fit Fit
---@param task Task
---@param variance fun(): number
---@return fun(): { posterior?: function, variance: number, why?: string }
local function source_of(problem, fit, task, variance)
  local posterior = fit.posterior
  if posterior then
    return function() return { posterior = posterior, variance = variance() } end
  end
  local workable, kinked = Fit.workable(fit.model)
  if not workable then
    local why = assert(kinked).role == "loss" and "%s is no sum over the rows, so no least squares agree with it"
      or "%s picks which coefficients to keep, so the answer has no normal errors"
    why = why:format(assert(kinked).members[1].clause.name)
    return function() return { why = why } end
  end
  return lazy(function()
    local working, own = require("tuning.working").at(fit, task)
    if not working or working.lost > fit.lost then
      return { why = "without its inequalities the problem leaves some unknowns undetermined" }
    end
    local squared = fit.model.terms[fit.model.main].loss.quadratic
    return { posterior = working.posterior, variance = squared and problem.sigma and variance() or own }
  end)
end

---@param problem Problem
---@param fit Fit
---@param task Task
---@param answer Answer|table
---@return fun(unknowns: Unknown[]): Posterior?, string?
local function later_posterior(problem, fit, task, answer)
  local source, index = source_of(problem, fit, task, answer.variance), {}
  local rows, edf, known = answer.rows, answer.edf, problem.sigma ~= nil
  for j, unknown in ipairs(problem.unknowns) do
    index[unknown] = j
  end
  return function(unknowns)
    local found, blocks = source(), {}
    if found.why then return nil, found.why end
    for i, unknown in ipairs(unknowns) do
      blocks[i] = index[unknown]
    end
    local posterior = found.posterior(blocks, found.variance)
    local kriging = posterior.krigings[1]
    local noiseless = not posterior.covariance and kriging.scale == kriging.scale
    if known or noiseless or rows - edf() > NO_FREEDOM then return posterior end
    return nil, "the fit leaves no residual degrees of freedom, so the noise is unknown"
  end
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
    score = choice.score,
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
    return rows - edf() <= NO_FREEDOM and 0 or rss / (rows - edf())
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
  end
  answer.delta = answer.closed and answer.closed.delta or answer.delta
  answer.posterior = later_posterior(problem, fit, choice.task, answer)
  answer.trouble, answer.infeasible = remarks.on_verdict(fit)
  answer.trouble = answer.trouble or remarks.on_cancellation(fit, model.tolerance)
  for _, limit in pairs(choice.limits) do
    if limit == "lower" and fit.stiff then answer.trouble = answer.trouble or fit.stiff() end
  end
  return answer
end
