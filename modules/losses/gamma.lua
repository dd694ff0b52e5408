-- The gamma deviance, with the mean mu = exp(eta) and a variance in proportion to mu^2.
local arrays = require "linalg.arrays"
local likelihood = require "losses.likelihood"
local log_gamma = require("losses.special").log_gamma

local gamma = { pair = "the log means and the responses, as in loss.gamma(f(x), y)" }

---@type Family
local family = {
  centre = arrays.log,
  mean = arrays.exp,
  variance = function(mu) return mu ^ 2 end,
  deviance = function(eta, y)
    local r = arrays.log(y) - eta
    return 2 * (arrays.exp(r) - 1 - r)
  end,
  derivatives = function(eta, y)
    local ratio = arrays.exp(arrays.log(y) - eta)
    return 1 - ratio, ratio
  end,
  skew = function(eta) return arrays.zeros(#eta) - 1 end,
  saturated = function(y, w, dispersion)
    local shape = w / dispersion
    return (likelihood.y_log_y(shape) - shape - log_gamma(shape) - arrays.log(y)):sum()
  end,
  scaled = true,
}

---@param y Array
function gamma.check(y) likelihood.refuse("loss.gamma", y, 1 - arrays.sign(y), "positive") end

---@return Loss
function gamma.new() return likelihood.new({ kind = "gamma" }, family) end

return gamma
