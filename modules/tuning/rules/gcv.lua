-- Generalized cross-validation: n log(RSS / (n - edf)^2), summed over the noises.
local arrays = require "linalg.arrays"
local noises = require "tuning.noises"
local reml = require "tuning.rules.reml"

---@type Rule
local gcv = { name = "gcv", label = "GCV score", of_squares = true }

-- The step in the logarithm of the loss's multiplier that gives the slopes.
local STEP = 1e-2

-- Under kinks the degrees of freedom are counts, so less than this many are none.
local NO_FREEDOM = 0.5

-- One loss's share of the degrees of freedom is a difference, which below this much for each row is mostly rounding.
local LEAST_SHARE = 1e-6

---@param fit DirectFit
---@param noise Noise
---@return number
local function score_of(fit, noise)
  local rdf = 0
  for _, k in ipairs(noise.terms) do
    rdf = rdf + select(2, fit:share(k))
  end
  if rdf <= LEAST_SHARE * noise.rows then return math.huge end
  local rss = noises.total(noise, fit.multipliers, function(k) return fit:value(k) end)
  return noise.rows * (math.log(rss + fit.direct.rounding) - 2 * math.log(rdf))
end

---@param fit Fit|DirectFit
---@param task Task
---@return number
function gcv.score(fit, task)
  if not fit.direct then noises.need_one(fit.model, task) end
  local list, total = noises.of(fit.model, task), 0
  if #list > 1 then
    for _, noise in ipairs(list) do
      total = total + score_of(fit --[[@as DirectFit]], noise)
    end
    return total
  end
  local rdf = fit:rdf()
  if rdf <= (fit.direct and 0 or NO_FREEDOM) then return math.huge end
  return fit:rows() * (math.log(fit:rss() + (fit.direct and fit.direct.rounding or arrays.TINY)) - 2 * math.log(rdf))
end

---@param fit DirectFit
---@param step number
---@return DirectFit the fit with every penalty's multiplier moved by that logarithm
local function moved(fit, step)
  local multipliers = {}
  for k, term in ipairs(fit.model.terms) do
    multipliers[k] = fit.multipliers[k] * math.exp(term.role == "penalty" and step or 0)
  end
  local other = fit.direct:solve(multipliers)
  return other:determinant() and other or fit
end

---Mixed derivatives commute: that of RSS or edf along one lambda is that of the penalty's value or trace along
---the loss's multiplier. So one central difference gives the whole gradient.
---@param search Search
---@param fit DirectFit
---@return Array rise, Array fall
function gcv.slopes(search, fit)
  local n, rdf = fit:rows(), fit:rdf()
  local up = moved(fit, STEP)
  local values_up, freed_up = reml.by_axis(search, function(k) return up:share(k) end)
  local down = moved(fit, -STEP)
  local values_down, freed_down = reml.by_axis(search, function(k) return down:share(k) end)
  local rss = (math.exp(STEP) * values_down - math.exp(-STEP) * values_up) / (2 * STEP)
  local edf = (freed_down - freed_up) / (2 * STEP)
  return n * rss / (fit:rss() + fit.direct.rounding), 2 * n * edf / rdf
end

---@param sample Sample
---@param rows integer
---@return number
function gcv.shown(sample, rows) return rows * math.exp(sample.score / rows) end

---@param score number
---@param rows integer
---@return number
function gcv.formula(score, rows) return rows * math.exp(score / rows) end

return gcv
