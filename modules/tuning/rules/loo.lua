-- Leave-one-out cross-validation. Under least squares a row's held-out residual is its own over 1 less its leverage;
-- any other problem is fitted again for each row.
local arrays = require "linalg.arrays"
local check = require "base.check"
local noises = require "tuning.noises"
local cv = require "tuning.rules.cv"

---@type Rule
local loo = { name = "loo", label = "leave-one-out loss per row", of_squares = true, leverages = true }

-- The most rows for which a problem is fitted again.
local MOST_ROWS = 1000

-- Rounding in 1 less a leverage, for a row that the fit needs. A heavy row's is truly small, so its guard is smaller.
local GUARD = 1e-16

---@param fit DirectFit
---@param task Task
---@return number
function loo.score(fit, task)
  ---@param k integer
  ---@return number
  local function held_out(k)
    if not fit.direct.system().data[k] then return 0 end
    local weights, r, slack = fit.model.terms[k].weights, fit:leverages(k)
    local guard = GUARD * (weights and weights:min() / weights or 1)
    return arrays.squares(r / (arrays.abs(slack) + guard))
  end
  local score = 0
  for _, noise in ipairs(noises.of(fit.model, task)) do
    local total = noises.total(noise, fit.multipliers, held_out) + cv.ROUNDINGS * fit.direct.rounding
    score = score + noise.rows / fit.model.rows * math.log(total)
  end
  return fit:rows() * score
end

---@param search Search
---@return Search by cross-validation with a fold for each row
local function refitting(search)
  local rows = search.model.rows
  if rows > MOST_ROWS then
    local sentence = '%s: "loo" refits this problem once for each row, which is limited to %d rows; use "cv"'
    check.fail(sentence, search.task.who, MOST_ROWS)
  end
  return search.new(search.model, search.task:by("cv", { folds = rows, quick = true }), search.base, search.axes)
end

---@param search Search
---@param t number[]
---@return Sample, Fit?
function loo.sample(search, t)
  if search.direct then return search:sample(t, loo.score) end
  return refitting(search):sample(t)
end

---@param search Search
---@param path Path
---@param line Line
---@return Sample
function loo.choose(search, path, line)
  if search.direct then return line:minimum(search:pace()) end
  return refitting(search):choose(path)
end

---@param sample Sample
---@param rows integer
---@return number
function loo.shown(sample, rows) return math.exp(sample.score / rows) / rows end

---@param score number
---@param rows integer
---@return number
function loo.formula(score, rows) return math.exp(score / rows) end

return loo
