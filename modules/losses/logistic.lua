-- The binomial deviance, with the mean 1 / (1 + exp(-eta)). A row's weight is its number of trials.
local arrays = require "linalg.arrays"
local likelihood = require "losses.likelihood"
local log_gamma = require("losses.special").log_gamma
local memo = require "base.memo"

local logistic = { pair = "the log odds and the responses, as in loss.logistic(f(x), y)", classes = true }

local entropy = memo(function(y) return -likelihood.y_log_y(y) - likelihood.y_log_y(1 - y) end)

---@type Family
local family = {
  centre = function(y) return arrays.log((y + 0.5) / (1.5 - y)) end,
  mean = arrays.logistic,
  variance = function(mu) return mu * (1 - mu) end,
  deviance = function(eta, y)
    local soft = arrays.log(1 + arrays.exp(-arrays.abs(eta)))
    return 2 * (arrays.greater(eta, 0) - y * eta + soft - entropy(y))
  end,
  derivatives = function(eta, y)
    local mu = arrays.logistic(eta)
    return mu - y, mu * (1 - mu)
  end,
  skew = function(eta) return 1 - 2 * arrays.logistic(eta) end,
  saturated = function(y, w)
    local ways = log_gamma(w + 1) - log_gamma(w * y + 1) - log_gamma(w * (1 - y) + 1)
    return ways:sum() - w:dot(entropy(y))
  end,
  separable = true,
  wider = "a random effect for each row",
  endless = "the classes are separated, so the log odds have no finite best value",
}

---@param y Array
function logistic.check(y) likelihood.refuse("loss.logistic", y, arrays.abs(y - 0.5) - 0.5, "between 0 and 1") end

---@return Loss
function logistic.new() return likelihood.new({ kind = "logistic" }, family) end

return logistic
