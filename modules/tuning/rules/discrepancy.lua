-- Morozov's principle: the lambda at which the residuals are as large as the noise, RSS = n sigma^2.
local arrays = require "linalg.arrays"

---@type Rule
local discrepancy = { name = "discrepancy", goal = true, steers = true }

-- Under kinks a fit may interpolate over a whole range, where the logarithm must stay finite.
local LEAST_SHARE = 1e-6

---@param fit Fit|DirectFit
---@param task Task
---@return number
function discrepancy.score(fit, task)
  return math.log(fit:rss() / (fit:rows() * task.options.sigma ^ 2) + (fit.direct and arrays.TINY or LEAST_SHARE))
end

---@param line Line
---@return Sample
function discrepancy.choose(_, _, line) return line:crossing() end

return discrepancy
