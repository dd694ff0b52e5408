-- Rounds on the working model of losses that are not quadratic (losses/working.lua). Each makes pseudo-data from the
-- fitted values, lets a rule for least squares choose on them, and moves the fitted values to that choice's.
local Fit = require "solvers.fit"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local doubts = require "tuning.doubts"
local laplace = require "tuning.laplace"
local resolution = require "tuning.resolution"

---@alias Pseudo table<integer, { b: Array, weights?: Array, gross?: Array }> by loss

---A kind of round.
---@class Phase
---@field loss_of fun(term: Term, facts: WorkingFacts): Loss whose working model a term takes
---@field most integer rounds
---@field share number of the way that the fitted values move in each
---@field still number the sum of a likelihood's squared steps, in units of the noise, at which its weights have settled
---@field laplace? boolean whether the rule feels how the weights change, and so chooses for good

---@class Rounds
---@field session Session
---@field task Task
---@field terms table<integer, Term> the losses that are not quadratic
---@field pseudo Pseudo
---@field choice Choice|table the latest
---@field wary boolean whether cross-validation can take over
---@field dispersed boolean whether counts may vary more than their law says
---@field fitted table<integer, Array> by such loss
---@field scales table<integer, Array>
---@field spread number the variance of the pseudo-data
---@field known? boolean whether the losses give it, and not only the residuals
---@field rows integer
---@field edf number
---@field moved number the weighted sum of the squared steps in eta in the last round
---@field doubt? boolean whether cross-validation should take over
local Rounds = require "base.class"()

-- Under a likelihood, the longest step in eta from the data. It keeps Newton's method from overshooting.
local LONGEST = 3

-- The share by which the noise and the degrees of freedom may still change once they have settled.
local SETTLED = 0.02

---@param a number
---@param b number
---@return boolean
local function alike(a, b) return math.abs(a - b) <= SETTLED * a end

---@param session Session
---@param task Task
---@param setting Setting
---@param terms table<integer, Term>
---@param pseudo Pseudo to start from
---@return Rounds
function Rounds.new(session, task, setting, terms, pseudo)
  local self = { session = session, task = task, terms = terms, pseudo = pseudo, fitted = {}, scales = {}, spread = 1 }
  self.choice = { setting = setting }
  return setmetatable(self, Rounds)
end

---@return number? how many times more than their law says the counts vary, where they do
function Rounds:dispersion() return self.dispersed and self.known and self.spread > 1 and self.spread or nil end

---@param pseudo? Pseudo in place of the present ones
---@return Task
function Rounds:viewing(pseudo)
  pseudo = pseudo or self.pseudo
  local inner = self.task.view
  ---@param model Model
  ---@return Model
  local function view(model)
    return model:keep(pseudo, function() return Fit.squares_on(inner and inner(model) or model, pseudo) end)
  end
  local variance = self.known and self.spread or not next(self.terms) and self.task.variance
  return self.task:with { view = view, smooth = true, variance = variance, sigma = math.sqrt(self.spread) }
end

---@return DirectFit the latest choice's, to the present pseudo-data
function Rounds:fit()
  return self.session:viewed(self.choice.setting, self:viewing()):fit(self.choice.multipliers) --[[@as DirectFit]]
end

---@param k integer
---@return WorkingFacts
function Rounds:facts(k)
  local term = self.terms[k]
  local facts = Fit.facts(term, self.fitted[k] - term.b, self.edf * #term.b / self.rows, self.scales[k])
  facts.dispersed = self.dispersed
  return facts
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
  self.session:forget(self.pseudo)
  self.choice = copy(self.choice, { model = false })
  self.pseudo = pseudo
  self.spread = variance / rows
  self.known = known and rows == self.rows
end

---Moves the fitted values toward the latest choice's.
---@param share number of the way
---@return boolean whether there is a fit to go on from
function Rounds:move(share)
  local fit = self:fit()
  if not fit.factored() then return false end
  self.rows = fit.model.rows
  self.edf = fit:edf()
  self.moved = 0
  for k, term in pairs(self.terms) do
    local fitted = fit:residual(k) + self.pseudo[k].b
    if self.fitted[k] then
      local step = share * (fitted - self.fitted[k])
      if term.loss.family and not term.loss.edged then
        local room = LONGEST + arrays.abs(self.fitted[k] - term.b) / 2
        step = arrays.lesser(arrays.greater(step, -room), room)
      end
      if term.loss.family then self.moved = self.moved + arrays.squares(step, self.pseudo[k].weights) end
      fitted = self.fitted[k] + step
    end
    self.fitted[k] = fitted
  end
  self.doubt = self.wary and doubts.of_fit(fit, self.terms, self.fitted)
  return not self.doubt
end

---A round that chooses the resolution and the parameters too, and scans the whole range of lambda.
---@return boolean whether there is a fit to go on from
function Rounds:survey()
  self.choice = resolution.settle(self.session, self:viewing(), self.choice.setting, self.choice.values)
  return self:move(1)
end

---Rounds in which lambda only follows the pseudo-data.
---@param phase Phase
function Rounds:settle(phase)
  for _ = 1, phase.most do
    local spread, edf = self.spread, self.edf
    self:refresh(phase.loss_of)
    local before = self.choice
    local shifted = phase.laplace and laplace.shifted(self:fit(), self.terms, self.fitted, self.spread) or nil
    local task = self:viewing(shifted):with { tunes = false, trial = not phase.laplace, resumed = before.values ~= nil }
    local found = resolution.choose(self.session, task, before.setting, before.values)
    self.session:forget(shifted)
    self.choice = copy(before, { values = found.values, multipliers = found.multipliers, limits = found.limits })
    if not self:move(phase.share) then return end
    local steady = alike(math.sqrt(spread), math.sqrt(self.spread)) and alike(edf + 1, self.edf + 1)
    if steady and self.moved <= phase.still * self.spread then return end
  end
end

return Rounds
