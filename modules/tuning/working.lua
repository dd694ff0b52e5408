-- Chooses lambda for any loss through its working model: the rule for least squares is applied to pseudo-data until
-- they settle (Oh, Nychka and Lee, 2007), and the real problem is then solved once.
--
-- But for a likelihood, the first rounds are Huber's, from data that are clipped toward their neighbours: a rule that
-- met a gross outlier would rather interpolate it, and it would then never show in the residuals.
local Fit = require "solvers.fit"
local Rounds = require "tuning.rounds"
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

local working = {}

-- By how much REML's score must be less with a dispersion than without: chance does that once in 1,000 fits.
local CLEARLY = 10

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

-- The first rounds end once the weights move the fit by a small part of its error.
---@type Phase
local FIRST = { loss_of = robust, most = 16, share = 1, still = 0.1 }

-- Under a kink the pseudo-data jump as the fit moves, so it goes only half the way, and never quite rests.
---@type Phase
local KINKED = { loss_of = own, most = 6, share = 0.5, still = 0.1 }

-- The last rounds of a likelihood fix lambda to a few digits.
---@type Phase
local LAPLACE = { loss_of = own, most = 16, share = 1, still = 1e-4, laplace = true }

---The least-squares fit that stands for a fit in its errors, and the noise's variance in it.
---@param fit Fit
---@param task Task
---@return Fit?, number
function working.at(fit, task)
  local residuals, multipliers = {}, {}
  for k, term in ipairs(fit.model.terms) do
    if term.role == "loss" and term.loss.robust then residuals[k] = fit:residual(k) end
    if term.role ~= "bound" then
      multipliers[#multipliers + 1] = fit.multipliers[k] / fit.multipliers[fit.model.main] + arrays.TINY
    end
  end
  local model, variance = fit:working(local_scales(fit.model, task, multipliers, residuals))
  return assert(model:fit(multipliers)):certified(), variance
end

---Finds the noise's local scale for each robust loss. One that aims for a quantile moves there from the middle.
---@param rounds Rounds
local function aim(rounds)
  local residuals = {}
  for k, term in pairs(rounds.terms) do
    if term.loss.robust then residuals[k] = rounds.fitted[k] - term.b end
  end
  local model = rounds.session:model(rounds.choice.setting, rounds.task)
  rounds.scales = local_scales(model, rounds.task, rounds.choice.multipliers, residuals)
  for k, r in pairs(residuals) do
    local errors, level = -r / rounds.scales[k], rounds.terms[k].loss.level
    local shift = level and losses.quantile(errors:take(arrays.order(errors)), level) or 0
    rounds.fitted[k] = rounds.fitted[k] + shift * rounds.scales[k]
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

---Whether the counts clearly vary more than the model could explain under their own law, as a random effect for each
---row would explain it.
---@param rounds Rounds
---@return boolean
local function overdispersed(rounds)
  local task, choice = rounds:viewing():with { tunes = false, trial = true }, rounds.choice
  local scores = {}
  for i, variance in ipairs { 1, rounds.spread } do
    local found = resolution.choose(rounds.session, task:with { variance = variance }, choice.setting, choice.values)
    scores[i] = found.score + (rounds.rows - rounds:fit():nullity()) * math.log(variance)
  end
  return scores[1] - scores[2] > CLEARLY
end

---Goes on from the working model's choice to that of Laplace's approximation, and takes that for the score.
---@param rounds Rounds
local function by_laplace(rounds)
  local main = rounds:fit().model.main
  local term = rounds.terms[main]
  if #rounds.task.autos > 0 and laplace.matters(rounds:fit(), rounds.spread) then rounds:settle(LAPLACE) end
  if not (term and term.loss.family and rounds:fit().factored()) then return end
  term = term:with { loss = own(term, rounds:facts(main)) }
  rounds.choice.score = laplace.score(rounds:fit(), term, rounds.fitted[main] - term.b)
end

---The rounds under Huber's loss or a likelihood, and then those under a loss with a kink.
---@param rounds Rounds
---@param kinked boolean
---@param likely boolean
local function approach(rounds, kinked, likely)
  -- On an iterative back end the scale would add a third to the time, and so many rows leave lambda little to gain.
  if not (kinked or rounds.choice.model:approximate()) then aim(rounds) end
  rounds:settle(FIRST)
  if rounds:dispersion() and not (rounds.doubt or overdispersed(rounds)) then
    rounds.dispersed = false
    rounds:settle(FIRST)
  end
  if rounds.doubt then return end
  rounds.wary = rounds.wary and likely
  if kinked then
    aim(rounds)
    -- Lambda has other units under another loss.
    rounds.choice.values = nil
    rounds:settle(KINKED)
  end
  rounds:refresh(own)
end

---The last choice, with what the rounds have found out about the losses.
---@param rounds Rounds
---@return Choice
local function outcome(rounds)
  local choice = copy(rounds.choice, { dispersion = rounds:dispersion(), near = {} })
  for k, term in ipairs(rounds.session.problem.terms) do
    local fitted = rounds.fitted[k]
    choice.near[k] = fitted and fitted - term.b
    if rounds.terms[k] and rounds.terms[k]:unclosed() and not choice.closed then
      choice.closed = term.loss.close(fitted and rounds:facts(k) or Fit.facts(term, term.b, 0))
    end
  end
  return choice
end

---@param session Session
---@param task Task
---@param setting Setting
---@param closed? Loss in place of those that leave a parameter to the noise
---@return Choice? nil if the working model is in doubt
function working.choose(session, task, setting, closed)
  local terms, pseudo, likely, kinked = {}, {}, false, false
  for k, term in ipairs(session.problem.terms) do
    if term.role == "loss" and not term.loss.quadratic then
      terms[k] = term:unclosed() and closed and term:with { loss = closed } or term
      pseudo[k] = first_pseudo(term)
      likely = likely or term:likely()
      kinked = kinked or not (terms[k]:unclosed() or term:likely())
    end
  end
  local rounds = Rounds.new(session, task, setting, terms, pseudo)
  if not next(terms) then return resolution.settle(session, rounds:viewing(), setting) end
  rounds.dispersed = likely and task.variance == 1 and task.options.default and #task.autos > 0
  rounds.wary = not doubts.overruled(session.problem, task.rule.name) and (#task.autos > 0 or not likely)
  rounds.wary = rounds.wary and not session:model(setting, rounds:viewing()):approximate()
  if rounds.wary and doubts.of_data(session.problem, pseudo) then return nil end
  -- The user's rule has only the last word.
  rounds.task = task:by "reml"
  if rounds:survey() then approach(rounds, kinked, likely) end
  rounds.task = task
  if not rounds.doubt and rounds:survey() and likely and task.rule.name == "reml" then by_laplace(rounds) end
  session:forget(rounds.pseudo)
  return not rounds.doubt and outcome(rounds) or nil
end

return working
