-- Poisson's deviance, with the mean exp(eta), or eta itself.
local Counts = require "losses.atoms.counts"
local Smooth = require "losses.atoms.smooth"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local likelihood = require "losses.likelihood"
local log_gamma = require("losses.special").log_gamma
local loss = require "losses.loss"

local poisson = { pair = "the log means and the counts, as in loss.poisson(f(x), y)", options = { "link" } }

-- Under the identity link a working model takes the mean to be at least this, and a count of 0 has a barrier this weak.
local LEAST_MEAN, NO_COUNT = 0.01, 1e-12

---@type Family
poisson.family = {
  centre = function(y) return arrays.log(y + 0.5) end,
  mean = arrays.exp,
  variance = function(mu) return mu end,
  deviance = function(eta, y) return 2 * (likelihood.y_log_y(y) - y * eta - y + arrays.exp(eta)) end,
  derivatives = function(eta, y)
    local mu = arrays.exp(eta)
    return mu - y, mu
  end,
  skew = function(eta) return arrays.ones(#eta) end,
  saturated = function(y, w) return w:dot(likelihood.y_log_y(y) - y - log_gamma(y + 1)) end,
  endless = "all the counts of some group are zero, so its log mean has no finite best value",
  wider = "loss.negative_binomial",
}

-- The curvature is its expectation, since the observed one is 0 at a count of 0.
local linear = copy(poisson.family, {
  centre = function(y) return y + 0.5 end,
  mean = function(eta) return eta end,
  deviance = function(mu, y)
    -- A solver leaves a mean of 0 within its tolerance, on either side.
    local logs = arrays.log(mu * arrays.sign(y) + arrays.is_zero(y))
    return 2 * (likelihood.y_log_y(y) - y * logs - y + mu)
  end,
  derivatives = function(mu, y)
    local precision = 1 / arrays.greater(mu, LEAST_MEAN)
    return (mu - y) * precision, precision
  end,
  skew = false,
  endless = false,
})

---On rows mu / centre - 1: the barrier -2 y log mu, and the line 2 mu with what the deviance has besides.
---@param scale Array
---@param term Term
---@return ConvexAtom[]
local function linear_atoms(scale, term)
  local y = assert(term.labels)
  local centre = linear.centre(y)
  local level = linear.deviance(centre, y)
  local line = {
    value = function(r) return 2 * centre * r + level end,
    slope = function() return 2 * centre end,
    curvature = function(r) return 0 * r end,
  }
  return { loss.box(2 * scale * (y + NO_COUNT), { high = 0, shift = -1, barrier = 1 }), Smooth.new(scale, line) }
end

---@param y Array
---@param who string
function poisson.check(y, who) likelihood.refuse(who, y, -y, "a count, which is not negative") end

---@param options { link?: string }
---@return Loss
function poisson.new(_, options)
  local link = options.link or "log"
  if link == "log" then return likelihood.new({ kind = "poisson" }, poisson.family) end
  if link ~= "identity" then
    check.fail('loss.poisson: the link is "log" or "identity", not %s', check.describe(link))
  end
  ---@param term Term
  ---@return Term
  local function arrange(term) return term:scaled(1 / linear.centre(term.labels)) end
  local fields = { kind = "poisson", key = "poisson identity", edged = true, arrange = arrange, atoms = linear_atoms }
  function fields.split(multiplier, term)
    return { Counts.new(multiplier * (term.weights or arrays.ones(#term.b)), term.labels, linear.centre(term.labels)) }
  end
  return likelihood.new(fields, linear)
end

return poisson
