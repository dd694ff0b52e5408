-- Schwarz's criterion: RSS / sigma^2 + edf log n.
local noises = require "tuning.noises"

---@type Rule
local bic = { name = "bic", label = "BIC", of_squares = true, needs_sigma = true }

---@param fit Fit
---@param task Task
---@return number
function bic.score(fit, task)
  noises.need_one(fit.model, task)
  return fit:rss() / task.sigma ^ 2 + fit:edf() * math.log(fit:rows())
end

---@param sample Sample
---@return number
function bic.shown(sample) return sample.score end

return bic
