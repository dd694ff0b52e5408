-- For an unknown behind an operator that is too large to factor: Stein's estimate of the error in the unknown itself,
-- as far as the data show it. With r the residuals, J the fit's response to the data, and B a fixed, rough inverse of
-- the operator, that is |B r|^2 + 2 sigma^2 trace(B J B'), up to a constant. Eldar, "Generalized SURE".
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local gcv = require "tuning.rules.gcv"

---@class Risk: Rule
local risk = { name = "risk", label = "estimated error in the unknown" }

-- The inverse has a ridge of this share of the noise's variance over the unknown's. From 0.3 to 1 it chooses alike; at
-- 10 it sees too little of what the operator damps, and leaves twice the error under a ridge.
local RIDGE = 0.5

-- The error is smooth in log lambda, and hardly changes within half a step of its least value.
local DOWNHILL = { step = 1, margin = 0, halvings = 0, interpolates = true }

-- A looser tolerance than any model's, which leaves it to the method how rough a fit that is only scored may be.
local ROUGH = 1e-3

---@class Trial
---@field sample Sample without its score
---@field r Array fitted less observed
---@field response Response
---@field gcv number
---@field variance number of the noise, as its residuals show it
---@field spread number of its unknowns
---@field inverse fun(ridge: number): function?

---@param search Search
---@param t number[]
---@return Trial
local function trial(search, t)
  local model, multipliers = search.model, search:multipliers(t)
  local known = model:keep(trial, function() return {} end)
  local key = ("%.9g "):rep(#multipliers):format(table.unpack(multipliers))
  if known[key] then return known[key] end
  local fit, main = assert(model:fit(multipliers, ROUGH)), model.terms[model.main]
  local own = { sample = search:located(fit), r = fit:residual(model.main), inverse = fit.inverse }
  if main.loss.family then own.r = own.r + main.loss.centre(main.labels) - main.labels end
  own.response = fit.response()
  own.gcv = gcv.score(fit, search.task)
  own.variance = fit:rss() / math.max(fit:rdf(), 1) + arrays.TINY
  own.spread = fit.z[1]:std()
  known[key] = own
  return own
end

---@param found Trial
---@param score number
---@return Sample
local function scored(found, score) return copy(found.sample, { score = score == score and score or math.huge }) end

---What all the scores share. The noise is that of the fit which GCV chooses, unless it is known.
---@param search Search
---@return { t: number[], variance: number, inverse: function, probe: Array }
local function calibrated(search)
  return search.model:keep(risk, function(model)
    local path = { origin = search.start, direction = arrays.ones(#search.start):totable(), start = 0 }
    local line = search:line(path, function(t) return scored(trial(search, t), trial(search, t).gcv) end)
    if not search.task.variance then line:scan(DOWNHILL.step, DOWNHILL.margin) end
    line:at(0)
    local t = search.point(path, line:best().t)
    local found, weights = trial(search, t), model.terms[model.main].weights or 1
    local variance, probe = search.task.variance or found.variance, found.response.probe[model.main]
    local ridge = RIDGE * variance * (weights * probe ^ 2):mean() / (found.spread ^ 2 + arrays.TINY)
    local inverse = found.inverse(ridge) or function(r) return weights ^ 0.5 * r end
    return { t = t, variance = variance, inverse = inverse, probe = inverse(probe) }
  end)
end

---@param search Search
---@param t number[]
---@return Sample
function risk.sample(search, t)
  local known, found = calibrated(search), trial(search, t)
  local followed = known.probe:dot(known.inverse(found.response.moved[search.model.main]))
  local total = arrays.squares(known.inverse(found.r)) / known.variance + 2 * followed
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
