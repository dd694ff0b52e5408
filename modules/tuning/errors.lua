-- What an answer's errors come from: the least-squares fit that stands for it, and the noise. The design and a kernel's
-- matrix are not kept; whatever needs them makes the model again.
local Fit = require "solvers.fit"
local Model = require "solvers.model"
local Session = require "tuning.session"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local noise = require "losses.noise"

---The least-squares fit that gives the errors, without its model.
---@class Source
---@field posterior fun(blocks: integer[], variance: number): Posterior
---@field variance number of its data of weight 1
---@field weights table<integer, number|Array> by loss of the problem, each times its multiplier
---@field edf fun(): number

---@class Errors
---@field problem Problem
---@field setting Setting
---@field task Task
---@field fit Fit|table the answer's, without its model, and with only the residuals that `scatter` needs
---@field losses Loss[] by term, with what was left to the noise filled in
---@field main integer
---@field rows integer
---@field dispersion number how many times more than their law says the counts vary
---@field repeats number the rows for each that is no copy
---@field squares boolean whether every loss is squared
---@field variance fun(): number of the noise, as least squares estimate it
---@field why? string there are no errors, as far as that is known
---@field source? Source
---@field noises table<integer, number>
local Errors = require "base.class"()

-- Residual degrees of freedom that count as none.
Errors.NO_FREEDOM = 1e-9

-- Residuals beyond this many robust deviations are not the bulk of the noise. Normal noise has none there, and of
-- Student's with 3 degrees of freedom the rest gives a 95% interval that holds 93%.
local BULK = 5

---The places of a model's losses. A working model has them in the same order.
---@param model Model|Problem
---@return integer[]
function Errors.losses_of(model)
  local list = {}
  for k, term in ipairs(model.terms) do
    if term.role == "loss" then list[#list + 1] = k end
  end
  return list
end

---@param problem Problem
---@param fit Fit of least squares
---@param variance number
---@return Source
local function source_of(problem, fit, variance)
  local weights, places = {}, Errors.losses_of(problem)
  for i, k in ipairs(Errors.losses_of(fit.model)) do
    weights[places[i]] = fit.multipliers[k] * (fit.model.terms[k].weights or 1)
  end
  return { posterior = fit.posterior, variance = variance, weights = weights, edf = fit.later_edf }
end

---@param fit Fit
---@return string?
local function refusal(fit)
  local main = fit.model.terms[fit.model.main]
  if fit.infeasible then return "the problem is infeasible" end
  if fit.multipliers[fit.model.main] == 0 then return "the bound on the loss is slack, so the data have no say" end
  if main.loss.margins or main.loss.partial and arrays.largest(main.b) == 0 then
    return main.members[1].clause.name .. " has margins and no data, so its residuals say nothing of the noise"
  end
  local _, kinked = Fit.workable(fit.model)
  if not kinked then return nil end
  local name = kinked.members[1].clause.name
  if kinked.role == "loss" then return name .. " is no sum over the rows, so no least squares agree with it" end
  return name .. " is a regularizer that is not quadratic, so the answer has no normal errors; try a bootstrap"
end

---@param problem Problem
---@param fit Fit
---@param choice Choice
---@param variance fun(): number
---@return Errors
function Errors.new(problem, fit, choice, variance)
  local model = fit.model
  local self = { problem = problem, setting = choice.setting, task = choice.task:with { view = false } }
  self.main = model.main
  self.dispersion = choice.dispersion or 1
  self.repeats = choice.repeats or 1
  self.rows = model.rows
  self.variance = variance
  self.noises = {}
  self.losses = {}
  self.squares = true
  for k, term in ipairs(model.terms) do
    self.losses[k] = term.loss
    if term.role == "loss" and not term.loss.quadratic then self.squares = false end
  end
  self.fit = copy(fit, { model = false, y = false, stiff = false, residuals = {} })
  self.why = refusal(fit)
  for _, k in ipairs(not (self.squares or self.why) and Errors.losses_of(model) or {}) do
    self.fit.residuals[k] = fit:residual(k)
  end
  return setmetatable(self, Errors)
end

---The answer's fit on its model, which is made again. A bound on a term is now that term's multiplier.
---@param leverages? boolean whether they will be asked for
---@return Fit
function Errors:remade(leverages)
  local problem = self.problem
  local session = Session.new(problem)
  local bases, blocks = session:bind(self.setting)
  local purpose = { solves = 1, solver = problem.solver, leverages = leverages }
  local model = Model.new(problem, session.uses, bases, blocks, purpose)
  model = model:edited(function(term, k) return term.loss.close and term:with { loss = self.losses[k] } or term end)
  return copy(self.fit, { model = model, residuals = copy(self.fit.residuals) })
end

---A term's multiplier relative to the main one's, which is 1 unless that term is bounded.
---@param k integer
---@return number
function Errors:multiplier(k) return self.fit.multipliers[k] / self.fit.multipliers[self.main] end

---The variance of a new observation of weight 1 under one loss; under a robust one, that of the bulk of the noise.
---@param k? integer the main loss by default
---@return number
function Errors:noise(k)
  k = k or self.main
  local term = self.problem.terms[k]
  if term.role ~= "loss" then return self.variance() end
  if self.squares or self.problem.sigma then return self.variance() / self:multiplier(k) end
  return self:scatter(k)
end

---The same as that loss's own residuals show it.
---@param k integer
---@return number
function Errors:scatter(k)
  if self.noises[k] then return self.noises[k] end
  local term, share = self.problem.terms[k], self.fit.later_edf() / self.rows
  local r = self.fit.residuals[k]
  if term.weights then r = arrays.sqrt(term.weights) * r end
  if self.losses[k].robust then
    local centred = r - r:median()
    local reach = BULK * math.max(noise.of(centred, share * #r), noise.floor(term.b))
    r = r:take(arrays.where(arrays.abs(centred), -1, reach))
  end
  self.noises[k] = arrays.squares(r) / math.max(#r * (1 - share), Errors.NO_FREEDOM)
  return self.noises[k]
end

---The least-squares fit that stands for the answer, and the variance of its data of weight 1.
---@param fit Fit as it was remade; one of least squares stands for itself, and needs no model
---@return Fit?, number? nil if there is none
function Errors:working(fit)
  if self.why then return nil end
  if fit.posterior then return fit, self.variance() * fit.multipliers[self.main] end
  local working, variance = require("tuning.working").at(fit, self.task)
  if not working or working.lost > fit.lost then
    self.why = "without its inequalities the problem leaves some unknowns undetermined"
    return nil
  end
  if self.squares then return working, self.variance() end
  local seen = self.problem.sigma and self:scatter(self.main) or 0
  if seen > 0 then variance = variance * self.variance() / seen end
  return working, self.dispersion * variance
end

---@return Source? nil if there is none, and `why` then says why
function Errors:least_squares()
  if self.source or self.why then return self.source end
  local working, variance =
    self:working(self.fit.posterior and copy(self.fit, { model = self.problem }) or self:remade())
  self.source = working and source_of(self.problem, working, assert(variance))
  return self.source
end

---The joint posterior of some unknowns, or else why there is none.
---@param blocks integer[] their places in the problem
---@return Posterior?, string?
function Errors:posterior(blocks)
  local source = self:least_squares()
  if not source then return nil, self.why end
  local posterior = source.posterior(blocks, self.repeats * source.variance)
  local kriging = posterior.krigings[1]
  local noiseless = not posterior.covariance and kriging.scale == kriging.scale
  if not (self.problem.sigma or noiseless or self.rows - self.fit.later_edf() > Errors.NO_FREEDOM) then
    return nil, "the fit leaves no residual degrees of freedom, so the noise is unknown; give it as the option sigma"
  end
  if self.losses[self.main].family then return posterior end
  local variance = self.problem.variance
  posterior.noise = self:noise(variance and variance.term)
  posterior.varying = variance and copy(variance, { unknown = false })
  for place, j in ipairs(blocks) do
    if variance and self.problem.unknowns[j] == variance.unknown then posterior.varying.place = place end
  end
  return posterior
end

return Errors
