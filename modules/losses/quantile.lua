-- The pinball loss of r = fitted - y, which a share tau of the data lie below.
local arrays = require "linalg.arrays"
local check = require "base.check"
local loss = require "losses.loss"
local working = require "losses.working"

local quantile = { parameter = "required", pair = "the fit, the data and tau, as in loss.quantile(f(x), y, 0.9)" }

---@param tau number
---@return Loss
function quantile.new(tau)
  if check.finite("loss.quantile", "tau", tau) <= 0 or tau >= 1 then
    check.fail("loss.quantile: tau must lie between 0 and 1, not %g", tau)
  end
  return loss.summed({
    kind = "quantile",
    parameter = tau,
    robust = true,
    level = tau,
    atoms = function(scale) return { loss.box(scale, { low = -tau, high = 1 - tau }) } end,
    steepness = function() return math.sqrt(tau * (1 - tau)) end,
    working = function(facts) return working.kinked(facts, tau, 1) end,
  }, function(r) return (1 - tau) * arrays.positive_part(r) + tau * arrays.positive_part(-r) end)
end

return quantile
