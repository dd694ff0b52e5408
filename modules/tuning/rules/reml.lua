-- Restricted maximum likelihood: (n - m) log(objective) + log det H - log det+ S. Where the noise's variance is known,
-- the objective over it takes the place of the first term. Correlated noise adds log det C.
local arrays = require "linalg.arrays"

---@class Reml: Rule
local reml = { name = "reml", label = "REML score", of_squares = true }

-- The step in log lambda of the differences that give an estimated score's slope and curvature.
local STEP = 0.25

-- A change in log lambda that is not worth another solve; and the curvature below which the score, as at the end of the
-- range, has no minimum to place.
local CLOSE, FLAT = 0.02, 0.5

---@param fit DirectFit
---@param task Task
---@return number
function reml.score(fit, task)
  local objective, determinant = fit:objective(), fit:determinant()
  for _, term in ipairs(fit.model.terms) do
    if term.role == "loss" then determinant = determinant + (term.logdet or 0) end
  end
  if task.variance then return objective / task.variance + determinant end
  return (fit:rows() - fit:nullity()) * math.log(objective + fit.direct.rounding) + determinant
end

---@param fit DirectFit
---@param task Task
---@param objective number
---@return number what the score's first term multiplies a change in the objective by
local function precision(fit, task, objective)
  if task.variance then return 1 / task.variance end
  return (fit:rows() - fit:nullity()) / (objective + fit.direct.rounding)
end

---By axis, the sums of two numbers for each term that it raises.
---@param search Search
---@param of fun(k: integer): number, number
---@return Array, Array
function reml.by_axis(search, of)
  local first, second = arrays.zeros(#search.axes), arrays.zeros(#search.axes)
  for k in ipairs(search.model.terms) do
    local a, b
    for j, raised in ipairs(search.axes) do
      if raised[k] then
        if not a then
          a, b = of(k)
        end
        first[j] = first[j] + a
        second[j] = second[j] + b
      end
    end
  end
  return first, second
end

---@param search Search
---@param fit DirectFit
---@return Array rise, Array fall
function reml.slopes(search, fit)
  local values, freed = reml.by_axis(search, function(k) return fit:share(k) end)
  return precision(fit, search.task, fit:objective()) * values, freed
end

---Compares the estimated score's slope at t with that of an exact fit, and takes over the difference.
---@param search Search
---@param t number
---@return (fun(t: number): number)? nil if that would hardly move lambda
function reml.bias(search, t)
  if search.model.terms[search.model.main].outputs then return nil end -- each would need its own exact fit
  local below, above = search:sample({ t - STEP }).score, search:sample({ t + STEP }).score
  local here, fit = search:sample { t }
  ---@cast fit DirectFit
  local curvature = (below + above - 2 * here.score) / STEP ^ 2
  local exact = curvature >= FLAT and curvature < math.huge and fit:certified()
  if not exact or exact.trouble then return nil end
  local _, freed = reml.slopes(search, fit)
  local raised = exact:total(function(_, k) return search.axes[1][k] end)
  local objective = exact:rss() + exact:total(function(term) return term.role == "penalty" end)
  local edf = exact.later_edf(CLOSE / 2 * curvature)
  local slope = precision(fit, search.task, objective) * raised - (freed[1] + edf - fit:edf())
  if math.abs(slope) < CLOSE * curvature then return nil end
  local tilt = slope - (above - below) / (2 * STEP)
  return function(at) return tilt * (at - t) end
end

---@param sample Sample
---@return number
function reml.shown(sample) return sample.score end

return reml
