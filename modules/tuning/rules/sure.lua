-- Stein's unbiased estimate of the risk, or Mallows' Cp: RSS / sigma^2 + 2 edf. It is the default where no row predicts
-- another.

---@type Rule
local sure = { name = "sure", label = "SURE", needs_sigma = true }

---@param fit Fit
---@param task Task
---@return number
function sure.score(fit, task) return fit:rss() / task.sigma ^ 2 + 2 * fit:edf() end

---@param sample Sample
---@return number
function sure.shown(sample) return sample.score end

return sure
