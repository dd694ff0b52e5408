-- Chooses lambda for any loss through its working model (losses/working.lua): the rule for least squares is applied to
-- pseudo-data until they settle (Oh, Nychka and Lee, 2007), and the real problem is then solved once.
--
-- The first rounds are Huber's whatever the loss, from data that are clipped toward their neighbours: a rule that met
-- a gross outlier would rather interpolate it, and it would then never show in the residuals.
local Fit = require "solvers.fit"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local doubts = require "tuning.doubts"
local huber = require "losses.huber"
local laplace = require "tuning.laplace"
local likelihood = require "losses.likelihood"
local local_scales = require "tuning.scales"
local losses = require "losses.working"
local neighbours = require "tuning.neighbours"
local resolution = require "tuning.resolution"

---@class Rounds
---@field session Session
---@field task Task
---@field terms table<integer, Term> the losses that are not quadratic
---@field fitted table<integer, Array> by such loss
---@field scales table<integer, Array>
---@field pseudo table<integer, { b: Array, weights?: Array }>
---@field variance? number of the pseudo-data, if the losses give it
---@field spread number the same, as the residuals show it
---@field edf number
---@field wary? boolean whether cross-validation can take over
---@field doubt? boolean whether it should
---@field likely? boolean whether some loss is a deviance
---@field moved number the weighted sum of the squared steps of those losses' fitted values in the last round
---@field choice Choice|table the latest
local Rounds = require "base.class"()

local working = {}

-- The most rounds under Huber's loss and under the problem's own; and the change in the logarithms of the noise and of
-- the degrees of freedom at which they have settled.
local MOST_ROBUST, MOST_OWN, SETTLED = 16, 6, 0.02

-- Under a likelihood: the longest step in eta from the data, which keeps Newton's method from overshooting; and the
-- sum of the squared steps, in units of the noise, at which the weights have settled, and then lambda.
local LONGEST, STILL, EXACT = 3, 0.1, 1e-4

-- A deviance this much above the working model's is a likelihood 150 times less.
local SURPRISE = 10

-- Under a kink the pseudo-data jump as the fit moves, so it goes only this share of the way in each round.
local DAMPING = 0.5

---The multipliers of the terms that a working model keeps.
---@param model Model
---@param multipliers number[]
---@return number[]
local function without_bounds(model, multipliers)
  local kept = {}
  for k, term in ipairs(model.terms) do
    if term.role ~= "bound" then kept[#kept + 1] = multipliers[k] / multipliers[model.main] + arrays.TINY end
  end
  return kept
end

---The least-squares fit that stands for a fit in its errors, and the noise's variance in it.
---@param fit Fit
---@param task Task
---@return Fit?, number
function working.at(fit, task)
  local residuals, multipliers = {}, without_bounds(fit.model, fit.multipliers)
  for k, term in ipairs(fit.model.terms) do
    if term.role == "loss" and term.loss.level then residuals[k] = fit:residual(k) end
  end
  local model, variance = fit:working(local_scales(fit.model, task, multipliers, residuals))
  return assert(model:fit(multipliers)):certified(), variance
end

---@return Task on the present pseudo-data
function Rounds:viewing()
  local pseudo, inner = self.pseudo, self.task.view
  ---@param model Model
  ---@return Model
  local function view(model)
    return model:keep(pseudo, function() return Fit.squares_on(inner and inner(model) or model, pseudo) end)
  end
  local variance = self.variance or not next(self.terms) and self.task.variance
  return self.task:with { view = view, smooth = true, variance = variance, sigma = math.sqrt(self.spread) }
end

---Whether the latest choice is so far from the fitted values that a likelihood is much worse there than its working
---model says. Where classes are well apart, that model costs little anywhere.
---@return boolean
function Rounds:misled()
  local fit = self.choice.model:fit(self.choice.multipliers) --[[@as DirectFit]]
  local surprise = 0
  for k, term in pairs(fit.factored() and self.terms or {}) do
    if term.loss.family then
      local pseudo, loss = self.pseudo[k], term.loss.pilot or term.loss
      local r, before = fit:residual(k), self.fitted[k] - pseudo.b
      local promised = arrays.squares(r, pseudo.weights) - arrays.squares(before, pseudo.weights)
      local now = loss.value(r + pseudo.b - term.b, term.weights, term.labels)
      surprise = surprise + now - loss.value(self.fitted[k] - term.b, term.weights, term.labels) - promised
    end
  end
  return surprise > SURPRISE * self.spread
end

---Chooses on the present pseudo-data, and moves the fitted values.
---@param thoroughly boolean whether the resolution and the parameters are chosen too
---@param share number of the way that they move
---@return boolean whether there was a fit to go on from
function Rounds:choose(thoroughly, share)
  local task, before = self:viewing(), self.choice
  local setting, values = before.setting, before.values
  self.choice = copy(before, { model = false })
  self.session:forget(before.pseudo)
  if thoroughly then
    self.choice = resolution.settle(self.session, task, setting, values)
    if self.likely and values and self:misled() then
      self.choice = resolution.settle(self.session, task:with { tunes = false, resumed = true }, setting, values)
    end
  else
    local trial = task:with { tunes = false, trial = true, resumed = values ~= nil }
    self.choice = resolution.choose(self.session, trial, setting, values)
  end
  self.choice.pseudo = self.pseudo
  local fit = self.choice.model:fit(self.choice.multipliers) --[[@as DirectFit]]
  if not fit.factored() then return false end
  self:move(fit, share)
  self.doubt = self.wary and doubts.of_fit(fit, self.terms, self.fitted)
  return not self.doubt
end

---@param fit DirectFit to the present pseudo-data
---@param share number of the way to it that the fitted values go
function Rounds:move(fit, share)
  self.edf = fit:edf()
  self.moved = 0
  for k, term in pairs(self.terms) do
    local fitted = fit:residual(k) + self.pseudo[k].b
    local step = self.fitted[k] and share * (fitted - self.fitted[k])
    if step and term.loss.family and not term.loss.edged then
      local room = LONGEST + arrays.abs(self.fitted[k] - term.b) / 2
      step = arrays.lesser(arrays.greater(step, -room), room)
    end
    if step and term.loss.family then self.moved = self.moved + arrays.squares(step, self.pseudo[k].weights) end
    self.fitted[k] = step and self.fitted[k] + step or fitted
  end
end

---@param k integer
---@return WorkingFacts
function Rounds:facts(k)
  local term = self.terms[k]
  return Fit.facts(term, self.fitted[k] - term.b, self.edf * #term.b / self.choice.model.rows, self.scales[k])
end

---New pseudo-data from the fitted values.
---@param loss_of fun(term: Term, facts: WorkingFacts): Loss
function Rounds:refresh(loss_of)
  local pseudo, variance, rows, known = {}, 0, 0, true
  for k, term in pairs(self.terms) do
    local facts = self:facts(k)
    local found = loss_of(term, facts).working(facts)
    pseudo[k] = { b = self.fitted[k] - found.r, weights = found.weights }
    variance = variance + #term.b * self.choice.multipliers[k] * found.variance
    rows = rows + #term.b
    known = known and found.known == true
  end
  self.pseudo = pseudo
  self.spread = variance / rows
  self.variance = known and rows == self.choice.model.rows and self.spread or nil
end

---@param loss_of fun(term: Term, facts: WorkingFacts): Loss
---@param most integer
---@param share number
function Rounds:settle(loss_of, most, share)
  local last
  for _ = 1, most do
    self:refresh(loss_of)
    if not self:choose(false, share) then return end
    local state = arrays.log(arrays.array { math.sqrt(self.spread) + arrays.TINY, self.edf + 1 })
    local settled = last and arrays.largest(state - last) < SETTLED
    if settled and self.moved <= STILL * self.spread then return end
    last = state
  end
end

---@param term Term
---@param facts WorkingFacts
---@return Loss
local function own(term, facts) return term.loss.close and term.loss.close(facts) or term.loss end

---@param term Term
---@param facts WorkingFacts
---@return Loss Huber's, for the residuals as they are: an outlier then moves the fit by about a held-out error at most
local function robust(term, facts)
  if term.loss.family then return own(term, facts) end
  return huber.new().close(facts)
end

---Goes on from the working model's choice to that of Laplace's approximation, and takes that for the score.
function Rounds:correct()
  local fit = self.choice.model:fit(self.choice.multipliers) --[[@as DirectFit]]
  local open = #self.task.autos > 0 and self.task.rule.name == "reml"
  for _ = 1, open and laplace.matters(fit, self.spread) and MOST_ROBUST or 0 do
    self.session:forget(self.pseudo)
    self:refresh(own)
    local before, plain, pseudo = self.choice, self:viewing(), self.pseudo
    local model = self.session:viewed(before.setting, plain)
    self.pseudo = laplace.shifted(
      model:fit(before.multipliers) --[[@as DirectFit]],
      self.terms,
      self.fitted,
      self.spread
    ) or pseudo
    local task = self:viewing():with { tunes = false, resumed = true }
    local found = resolution.choose(self.session, task, before.setting, before.values)
    self.session:forget(self.pseudo)
    self.pseudo = pseudo
    local next = model:fit(found.multipliers) --[[@as DirectFit]]
    if not next.factored() then break end
    fit = next
    self.choice = copy(before, { values = found.values, multipliers = found.multipliers, limits = found.limits })
    self:move(fit, 1)
    self.doubt = self.wary and doubts.of_fit(fit, self.terms, self.fitted)
    if self.doubt or self.moved <= EXACT * self.spread then break end
  end
  local main = fit.model.main
  local term = self.terms[main]
  if self.choice.task.rule.name ~= "reml" or not (term and term.loss.family) then return end
  term = term:with { loss = own(term, self:facts(main)) }
  self.choice.score = laplace.score(fit, term, self.fitted[main] - term.b)
end

---Moves each fit that aims for a quantile from the middle of the noise to that quantile of it.
---@param model Model
function Rounds:aim(model)
  local residuals = {}
  for k, term in pairs(self.terms) do
    if term.loss.level then residuals[k] = self.fitted[k] - term.b end
  end
  self.scales = local_scales(model, self.task, self.choice.multipliers, residuals)
  for k, r in pairs(residuals) do
    local errors = -r / self.scales[k]
    local level = losses.quantile(errors:take(arrays.order(errors)), self.terms[k].loss.level)
    self.fitted[k] = self.fitted[k] + level * self.scales[k]
  end
end

---@param term Term
---@return { b: Array, weights?: Array, gross?: Array }
local function first_pseudo(term)
  local family = term.loss.family
  if not family then
    local b, gross = neighbours.clipped(term)
    return { b = b, gross = gross, weights = term.weights and 0 * term.b + term.weights:mean() }
  end
  local r, weights = likelihood.squares(family, 0 * term.b, term.labels, term.weights)
  return { b = term.b - r, weights = weights }
end

---@param session Session
---@param task Task
---@param setting Setting
---@param closed? Loss in place of those that leave a parameter to the noise
---@return Choice|{ closed?: Loss }|nil with that loss, if it was not given; nil if the working model is in doubt
function working.choose(session, task, setting, closed)
  local self = { session = session, task = task, terms = {}, fitted = {}, scales = {}, pseudo = {}, spread = 1 }
  self.choice = { setting = setting }
  setmetatable(self, Rounds)
  local kinked, open = false, nil
  for k, term in ipairs(session.problem.terms) do
    if term.role == "loss" and not term.loss.quadratic then
      self.terms[k] = term.loss.close and closed and term:with { loss = closed } or term
      self.pseudo[k] = first_pseudo(term)
      self.likely = self.likely or term.loss.family ~= nil
      kinked = kinked or not (self.terms[k].loss.close or term.loss.family)
      open = open or self.terms[k].loss.close and k
    end
  end
  if not next(self.terms) then return resolution.settle(session, self:viewing(), setting) end
  self.wary = not doubts.overruled(session.problem, task.rule.name) and (#task.autos > 0 or not self.likely)
  self.wary = self.wary and not session:model(setting, self:viewing()):approximate()
  if self.wary and doubts.of_data(session.problem, self.pseudo) then return nil end
  self.task = task:by "reml"
  local fitted = self:choose(true, 1)
  if fitted then self:settle(robust, MOST_ROBUST, 1) end
  if self.doubt then return nil end
  self.wary = self.wary and self.likely
  if fitted and kinked then
    self:aim(session:model(self.choice.setting, task))
    -- Lambda has other units under another loss.
    self.choice.values = nil
    self:settle(own, MOST_OWN, DAMPING)
  end
  self.task = task
  if fitted then self:refresh(own) end
  if self:choose(true, 1) and self.likely then self:correct() end
  local choice = self.choice
  session:forget(self.pseudo)
  if self.doubt then return nil end
  choice.near = {}
  for k, term in pairs(self.terms) do
    choice.near[k] = term.loss.family and self.fitted[k] and self.fitted[k] - term.b
  end
  if open then
    local term = self.terms[open]
    choice.closed = self.fitted[open] and robust(term, self:facts(open)) or term.loss.close(Fit.facts(term, term.b, 0))
  end
  return choice
end

return working
