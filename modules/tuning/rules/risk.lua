-- For an unknown behind an operator that is too large to factor: Stein's estimate of the error in the unknown itself,
-- as far as the data show it. With r the residuals, J the fit's response to the data, and B a fixed, rough inverse of
-- the operator, that is |B r|^2 + 2 sigma^2 trace(B J B'), up to a constant. Eldar, "Generalized SURE".
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local noise = require "losses.noise"
local spikes_of = require "tuning.rules.spikes"

---@class Risk: Rule
local risk = { name = "risk", label = "estimated error in the unknown" }

-- The inverse has a ridge of this share of the noise's variance over the unknown's. At ten times that it sees too
-- little of what the operator damps, and at a tenth too much of the noise there.
local RIDGE = 0.03

-- Data are taken to have at least this share of their spread in noise. Without noise lambda would fall for ever.
local LEAST_NOISE = 3e-4

-- The error is smooth in log lambda, and hardly changes within half a step of its least value.
local DOWNHILL = { step = 1, margin = 0, halvings = 0, interpolates = true }

-- A looser tolerance than any model's, which leaves it to the method how rough a fit that is only scored may be.
local ROUGH = 1e-3

-- A fit with a gap above this says nothing.
local MOST_GAP = 0.1

---@class Trial
---@field sample Sample without its score
---@field r Array fitted less observed
---@field probe Array noise, of variance 1 on a row of weight 1
---@field moved Array how the fitted values follow it
---@field rss number with the least noise added
---@field rdf number
---@field spread number of its unknowns
---@field inverse fun(ridge: number): RoughInverse?

---@param model Model
---@return number the variance of the least noise on a row of weight 1
local function least_variance(model)
  local main = model.terms[model.main]
  local rounding = main.loss.family and 0 or noise.floor(main.b)
  local least = math.max(LEAST_NOISE * noise.spread(arrays.sample_of(main.b)), rounding)
  return least ^ 2 * (main.weights and main.weights:mean() or 1)
end

---@param search Search
---@return Array|false what is taken off the data before fits are held against them
local function spikes(search)
  return search.model:keep(spikes, function(model)
    if not model.terms[model.main].loss.quadratic then return false end
    return spikes_of(assert(model:fit(search:multipliers(search.start), ROUGH)), ROUGH) or false
  end)
end

---@param search Search
---@param t number[]
---@return Trial
local function trial(search, t)
  local model, multipliers = search.model, search:multipliers(t)
  local known = model:keep(trial, function() return {} end)
  local key = ("%.9g "):rep(#multipliers):format(table.unpack(multipliers))
  if known[key] then return known[key] end
  local wild = spikes(search)
  local fit, main = assert(model:fit(multipliers, ROUGH)), model.terms[model.main]
  local own = { sample = search:located(fit), r = fit:residual(model.main), inverse = fit.inverse }
  own.sample.sound = own.sample.sound and fit.gap < MOST_GAP
  if main.loss.family then own.r = own.r + main.loss.centre(main.labels) - main.labels end
  own.probe = model:keep("probe", function() return fit.response().probe[model.main] end)
  own.moved = fit.response().moved[model.main]
  if wild then own.r = own.r + wild end
  own.rss = (wild and arrays.squares(own.r, main.weights) or fit:rss()) + model.rows * least_variance(model)
  own.rdf = math.max(fit:rdf(), 1)
  own.spread = arrays.stack(fit.z):std()
  known[key] = own
  return own
end

---@param found Trial
---@param score number
---@return Sample
local function scored(found, score)
  return copy(found.sample, { score = found.sample.sound and score == score and score or math.huge })
end

---@param search Search
---@return number[] the place of least GCV, roughly
local function by_gcv(search)
  local path = { origin = search.start, direction = arrays.ones(#search.start):totable(), start = 0 }
  local line = search:line(path, function(t)
    local found = trial(search, t)
    return scored(found, search.model.rows * math.log(found.rss / found.rdf ^ 2))
  end)
  line:scan(DOWNHILL.step, DOWNHILL.margin)
  return search.point(path, line:best().t)
end

---The noise, from the part of a fit's residuals that the operator hides: there they hold nothing of the unknown.
---@param model Model
---@param found Trial
---@param inverse RoughInverse
---@return number
local function hidden_variance(model, found, inverse)
  local weights = model.terms[model.main].weights
  local left = arrays.squares(inverse.hidden(found.probe - found.moved), weights)
  return math.max(arrays.squares(inverse.hidden(found.r), weights) / (left + arrays.TINY), least_variance(model))
end

---What all the scores share.
---@param search Search
---@return { t: number[], variance: number, back: function, probe: Array }
local function calibrated(search)
  return search.model:keep(risk, function(model)
    local given, weights = search.task.variance, model.terms[model.main].weights or 1
    local t = given and search.start or by_gcv(search)
    local found = trial(search, t)
    local variance = (given or found.rss / found.rdf) * (weights * found.probe ^ 2):mean()
    local inverse = found.inverse(RIDGE * variance / (found.spread ^ 2 + arrays.EPSILON * variance + arrays.TINY))
    -- Where no transform tells what is hidden, the error is that of the fitted values.
    inverse = inverse or { back = function(r) return weights ^ 0.5 * r end, hidden = function(r) return r end }
    variance = given or hidden_variance(model, found, inverse)
    return { t = t, variance = variance, back = inverse.back, probe = inverse.back(found.probe) }
  end)
end

---@param search Search
---@param t number[]
---@return Sample
function risk.sample(search, t)
  local known, found = calibrated(search), trial(search, t)
  local total = arrays.squares(known.back(found.r)) / known.variance + 2 * known.probe:dot(known.back(found.moved))
  return scored(found, search.model.rows * total / arrays.squares(known.probe))
end

---@param search Search
---@param path Path
---@return Sample
function risk.choose(search, path)
  if #search.axes == 1 then path = copy(path, { start = calibrated(search).t[1] }) end
  return search:line(path):minimum(DOWNHILL)
end

---@param sample Sample
---@return number
function risk.shown(sample) return sample.score end

return risk
