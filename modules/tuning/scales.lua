-- The size of the noise along the sites, which the working model of a robust loss needs.
local Fit = require "solvers.fit"
local Search = require "tuning.search"
local arrays = require "linalg.arrays"
local losses = require "losses.working"
local noise = require "losses.noise"

-- Residuals are taken as this share of the noise larger before their logarithms are smoothed, which keeps those that
-- happen to be tiny from ruling the scale; and as at most that many times the noise, which keeps outliers from it.
local SCALE_FLOOR, SCALE_CEILING = 0.3, 10

---The noise's local scale for each robust loss: the exponential of a smooth of its residuals'
---logarithms, in the model's own spaces, shrunk as far as chance would explain it.
---@param model Model
---@param task Task
---@param multipliers number[]
---@param residuals table<integer, Array> of those losses
---@return table<integer, Array>
return function(model, task, multipliers, residuals)
  local pseudo, explained, scales = {}, {}, {}
  if not next(residuals) then return scales end
  for k, term in ipairs(model.terms) do
    pseudo[k] = term.role == "loss" and { b = 0 * term.b } or nil
    if residuals[k] then
      local r = arrays.abs(residuals[k] - residuals[k]:median())
      explained[k] = (term.weights or 1) ^ (-losses.precision_power(r, term.weights, 0) / 2)
      r = r / explained[k]
      local size = math.max(noise.of(r), noise.floor(term.b))
      local logs = arrays.log(arrays.lesser(r / size, SCALE_CEILING) + SCALE_FLOOR)
      pseudo[k].b = logs - logs:mean()
    end
  end
  local smoother = Fit.squares_on(model, pseudo, { solves = 30, leverages = false })
    :edited(function(term) return term.role == "loss" and term or term:with { b = 0 * term.b } end)
  local search = Search.of_penalties(smoother, task:by("reml"):with { variance = false }, multipliers)
  local t = #smoother.terms > 1 and search:line(search:along(1)):minimum(Search.ROUGH).t or 0
  local sample, fit = search:sample { t }
  for k in pairs(residuals) do
    local smooth = 0 * pseudo[k].b
    if sample.sound and fit and fit:rdf() > 1 then
      smooth = fit:residual(k) + pseudo[k].b
      local chance = fit:edf() * fit:rss() / fit:rdf() * #smooth / smoother.rows
      smooth = math.max(1 - chance / (arrays.squares(smooth) + arrays.TINY) / 2, 0) * smooth
    end
    scales[k] = arrays.exp(smooth) * explained[k] / arrays.typical(explained[k] * arrays.ones(#smooth))
  end
  return scales
end
