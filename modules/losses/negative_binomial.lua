-- The negative binomial deviance, with the mean mu = exp(eta) and the variance mu + mu^2 / theta.
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local likelihood = require "losses.likelihood"
local log_gamma = require("losses.special").log_gamma
local poisson = require "losses.poisson"

local negative_binomial = { parameter = "optional", check = poisson.check }
negative_binomial.pair = "the log means and the counts, as in loss.negative_binomial(f(x), y)"

-- Where the search for theta starts; and beyond that one the counts are Poisson's, and the likelihood's terms cancel.
local USUAL_THETA, MOST_THETA = 1, 1e6

---@param theta number
---@return Family
local function family_at(theta)
  return copy(poisson.family, {
    variance = function(mu) return mu + mu ^ 2 / theta end,
    deviance = function(eta, y)
      local ratio = (y + theta) / (arrays.exp(eta) + theta)
      return 2 * (likelihood.y_log_y(y) - y * eta - (y + theta) * arrays.log(ratio))
    end,
    derivatives = function(eta, y)
      local mu = arrays.exp(eta)
      local share = theta / (mu + theta)
      return share * (mu - y), share * (y + theta) * mu / (mu + theta)
    end,
    skew = function(eta) return 1 - 2 * arrays.logistic(eta - math.log(theta)) end,
    saturated = function(y, w)
      local ways = log_gamma(y + theta) - log_gamma(y + 1) - log_gamma(arrays.array { theta })[1]
      return w:dot(ways + likelihood.y_log_y(y) + theta * math.log(theta) - likelihood.y_log_y(y + theta))
    end,
    wider = false,
  })
end

---Theta by restricted likelihood at the given means, with every row's leverage taken as the average.
---@param facts WorkingFacts
---@return Loss
local function close(facts)
  local y, w = assert(facts.labels), facts.weights or arrays.ones(#facts.r)
  local eta = facts.r + poisson.family.centre(y)
  ---@param theta number
  ---@return number
  local function score(theta)
    if theta > MOST_THETA then return math.huge end
    local family = family_at(theta)
    local _, curvature = family.derivatives(eta, y)
    local determinant = facts.edf * arrays.log(curvature + arrays.TINY):mean()
    return w:dot(family.deviance(eta, y)) - 2 * family.saturated(y, w, 1) + determinant
  end
  local theta = likelihood.best(score, USUAL_THETA)
  return likelihood.new({ kind = "negative_binomial", theta = theta }, copy(family_at(theta), { shapes = 1 }))
end

---@param theta? number nil leaves it to the data
---@return Loss
function negative_binomial.new(theta)
  if theta ~= nil then
    check.positive("loss.negative_binomial", "theta", theta)
    return likelihood.new({ kind = "negative_binomial", parameter = theta }, family_at(theta))
  end
  local open = likelihood.new({ kind = "negative_binomial", close = close }, family_at(USUAL_THETA))
  open.pilot = likelihood.new({ kind = "negative_binomial" }, family_at(USUAL_THETA))
  function open.value(r, weights, y)
    return close({ r = r, b = r, labels = y, weights = weights, edf = 0, floor = 0 }).value(r, weights, y)
  end
  return open
end

return negative_binomial
