-- What the losses of a likelihood share. Each is a deviance, with the responses y for labels. Its residual is
-- eta less the link of a response that has been moved off the edge of its range, so that b has the size and shape of
-- eta, and a residual of 0 is the usual start of reweighted least squares.
local Smooth = require "losses.atoms.smooth"
local arrays = require "linalg.arrays"
local check = require "base.check"
local clamp = require "base.clamp"
local copy = require "base.copy"
local loss = require "losses.loss"
local memo = require "base.memo"
local samples = require "base.samples"

---@class Family
---@field centre fun(y: Array): Array that link of the response
---@field mean fun(eta: Array): Array
---@field variance fun(mu: Array): Array of a response of weight 1, over the dispersion
---@field deviance fun(eta: Array, y: Array): Array
---@field derivatives fun(eta: Array, y: Array): Array, Array half the deviance's slope and curvature
---@field skew? fun(eta: Array): Array the slope of that curvature's logarithm
---@field saturated fun(y: Array, w: Array, dispersion: number): number the log likelihood where the mean is y
---@field scaled? boolean whether the dispersion is to be estimated; else it is 1
---@field shapes? integer how many other parameters have been estimated
---@field endless? string what it means if eta runs off without end
---@field separable? boolean whether a perfect fit that does so is no answer at all
---@field wider? string what models counts that vary more than this law says

local likelihood = {}

-- The largest pseudo-residual. A row whose curvature has all but vanished gets more, which does not move the answer.
local FARTHEST = 1e3

-- The standard errors by which a ratio of variances is clearly above 1.
local CLEARLY = 3

-- The range in which a shape or a dispersion is sought, the step of its logarithm and the accuracy of that.
local LEAST, MOST, STEP, ACCURACY = 1e-8, 1e8, 2, 1e-5

---@param y Array
---@return Array
function likelihood.y_log_y(y) return y * arrays.log(y + arrays.TINY) end

---Raises for the first response that is out of range.
---@param who string
---@param y Array
---@param beyond Array positive where it is
---@param range string
function likelihood.refuse(who, y, beyond, range)
  local rows = arrays.where(beyond, 0)
  if #rows > 0 then check.fail("%s: the response in row %d is %g, and must be %s", who, rows[1], y[rows[1]], range) end
end

---The positive number with the least score, found by walking downhill.
---@param score fun(value: number): number
---@param start number
---@return number
function likelihood.best(score, start)
  ---@param t number
  ---@return Sample
  local function at(t) return { t = t, score = score(math.exp(t)) } end
  local middle = at(math.log(clamp(start, LEAST, MOST)))
  local low, high = at(middle.t - STEP), at(middle.t + STEP)
  while low.score < middle.score do
    if low.t < math.log(LEAST) then return LEAST end
    low, middle, high = at(low.t - STEP), low, middle
  end
  while high.score < middle.score do
    if high.t > math.log(MOST) then return MOST end
    low, middle, high = middle, high, at(high.t + STEP)
  end
  return math.exp(samples.narrow(at, low, middle, high, ACCURACY).t)
end

---The dispersion by restricted likelihood.
---@param family Family
---@param facts WorkingFacts
---@return number
function likelihood.dispersion(family, facts)
  if not family.scaled then return 1 end
  local y, w = assert(facts.labels), facts.weights or arrays.ones(#facts.r)
  local deviance = math.max(w:dot(family.deviance(facts.r + family.centre(y), y)), 0)
  local edf = math.min(facts.edf, #y - 1)
  ---@param phi number
  ---@return number
  local function score(phi) return deviance / phi - 2 * family.saturated(y, w, phi) - edf * math.log(phi) end
  local usual = deviance / (#y - edf)
  -- So small a dispersion is that of normal noise, and the likelihood's terms would cancel.
  if usual < math.sqrt(LEAST) then return usual end
  return likelihood.best(score, usual)
end

---@param family Family
---@param facts WorkingFacts
---@return number Pearson's chi-square for each residual degree of freedom
function likelihood.pearson(family, facts)
  local y = assert(facts.labels)
  local mu = family.mean(facts.r + family.centre(y))
  local deviations = arrays.sqrt(family.variance(arrays.abs(mu)) + arrays.EPSILON)
  return arrays.squares((y - mu) / deviations, facts.weights) / math.max(#y - facts.edf, 1)
end

---@param ratio number of variances
---@param facts WorkingFacts
---@return boolean
local function clearly_above_one(ratio, facts)
  return ratio > 1 + CLEARLY * math.sqrt(2 / math.max(#facts.r - facts.edf, 1))
end

---How many times more than their law says the counts vary, if they clearly do. A few rare events can swell Pearson's
---measure, and small counts the deviance, so the lesser is taken.
---@param family Family
---@param facts WorkingFacts
---@return number?
function likelihood.excess(family, facts)
  local y, rdf = assert(facts.labels), #facts.r - facts.edf
  -- Beside whole responses, weights may count equal rows. And a yes or no has no variance but its law's.
  local whole = (facts.weights or family.separable) and arrays.largest(y - arrays.floor(y)) == 0
  if not family.wider or whole or rdf < 1 then return nil end
  local deviance = family.deviance(facts.r + family.centre(y), y) * (facts.weights or 1)
  local ratio = math.min(likelihood.pearson(family, facts), deviance:sum() / rdf)
  return clearly_above_one(ratio, facts) and ratio or nil
end

---Half the slope and the curvature of each row's weighted deviance.
---@param family Family
---@param eta Array
---@param y Array
---@param weights? Array
---@return Array, Array
function likelihood.derivatives(family, eta, y, weights)
  local slope, curvature = family.derivatives(eta, y)
  curvature = arrays.greater(curvature, arrays.abs(slope) / FARTHEST + arrays.EPSILON)
  if not weights then return slope, curvature end
  return weights * slope, weights * curvature
end

---Newton's step as least squares.
---@param family Family
---@param r Array
---@param y Array
---@param weights? Array
---@return Array pseudo-residuals, Array weights, Array slopes half those of the rows, weighted
function likelihood.squares(family, r, y, weights)
  local slope, curvature = likelihood.derivatives(family, r + family.centre(y), y, weights)
  return slope / curvature, curvature, slope
end

---@param fields table the loss's own
---@param family Family
---@return Loss
function likelihood.new(fields, family)
  local own = { centre = family.centre }
  family = copy(family, { centre = memo(family.centre) })
  own.family = family
  function own.working(facts)
    local r, weights = likelihood.squares(family, facts.r, assert(facts.labels), facts.weights)
    local variance = facts.dispersed and likelihood.excess(family, facts) or likelihood.dispersion(family, facts)
    local moment = family.scaled and likelihood.pearson(family, facts)
    local heavy = moment and clearly_above_one(moment / variance, facts)
    return { r = r, weights = weights, variance = variance, moment = heavy and moment or nil, known = true }
  end
  function own.atoms(scale, term)
    local y = assert(term.labels)
    local centre = family.centre(y)
    local rows = {
      value = function(r) return family.deviance(r + centre, y) end,
      slope = function(r) return 2 * family.derivatives(r + centre, y) end,
      curvature = function(r) return 2 * select(2, family.derivatives(r + centre, y)) end,
    }
    return { Smooth.new(scale, rows) }
  end
  return loss.summed(copy(own, fields), function(r, y) return family.deviance(r + family.centre(y), y) end)
end

return likelihood
