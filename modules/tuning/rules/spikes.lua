-- Finds the readings that no unknown could explain, as a hot pixel in a blurred image: they lie far from a robust fit,
-- and stay there when lambda falls. A rule that took them for signal would choose a lambda that lets them in.
local arrays = require "linalg.arrays"
local huber = require "losses.huber"
local noise = require "losses.noise"

-- Normal noise does not come so many deviations out among any number of rows.
local FAR = 7

-- A spike keeps this share of its residual under regularizers that are so many times weaker. An edge does not.
local KEPT, WEAKER = 0.65, 10

---@param fit Fit of a squared loss, under about the right lambda
---@param tolerance number
---@return Array? by row of the main loss, the size of its spike
return function(fit, tolerance)
  local model = fit.model
  local main = model.terms[model.main]
  local roots = arrays.sqrt(main.weights or arrays.ones(#main.b))
  local residuals = roots * fit:residual(model.main)
  local limit = FAR * math.max(noise.of(arrays.sample_of(residuals)), noise.floor(main.b) * roots:mean())
  if arrays.largest(residuals) <= limit then return nil end
  local robust = (main.weights and main:scaled(roots) or main):with { loss = huber.new(limit), weights = false }
  local tamed, weaker = model:edited(function(term) return term == main and robust or term end), {}
  for k, term in ipairs(model.terms) do
    weaker[k] = fit.multipliers[k] / (term.role == "penalty" and WEAKER or 1)
  end
  local before = arrays.abs(assert(tamed:fit(fit.multipliers, tolerance)):residual(model.main))
  if before:max() <= limit then return nil end
  local r = assert(tamed:fit(weaker, tolerance)):residual(model.main)
  local stays = arrays.abs(r):above(arrays.greater(KEPT * before, limit))
  -- If the worst reading was signal, lambda was too large to tell.
  if stays[before:argmax()] == 0 then return nil end
  return -r * arrays.reciprocal(roots) * stays
end
