-- Cross-validation: n log of the loss on the rows that each fold holds out. Under kinks every fold is a solve, so two
-- folds find the neighbourhood and the others only look closely.
local Fit = require "solvers.fit"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local folds = require "tuning.folds"
local noise = require "losses.noise"
local noises = require "tuning.noises"

---@class CrossValidation: Rule
local cv = { name = "cv", label = "held-out loss per row" }

-- A held-out residual may hold this many times the rounding of one in the fit.
cv.ROUNDINGS = 1e4

-- A held-out loss hardly feels the last digits of a fit: its tolerance where solves are dear, and where they are cheap.
local ROUGH, FINER = 1e-4, 1e-6

-- The default's folds where solves are cheap and where they are dear; how many of those are used from that many rows
-- on; and how many find the neighbourhood, from that many.
local FOLDS_CHEAP, FOLDS_DEAR, FOLDS_USED, PLENTY, SCOUTS, MANY = 10, 5, 3, 5000, 2, 500

-- A scout's pace; and the margins of the close look, from afar and from near by. Held-out losses are ragged, so a
-- thorough search looks well past the first rise.
local SCOUTING = { step = 2, margin = 4 }
local MARGIN_THOROUGH, MARGIN_NEAR, MARGIN_DEAR = 15, 4, 1

-- Errors count as at most this many times the data's robust spread, so that one wild value or far site cannot rule. A
-- loss of bounded slope can bear more, and so sees a peak that stands far above the noise.
local WILD, WILD_OF_ROBUST = 10, 300

-- Held-out errors below these shares of the data's spread and of their size are the solves' own.
local NO_ERROR_OF_SPREAD, NO_ERROR_OF_SIZE = 1e-7, 1e-13

-- A fit with a gap above this says nothing.
local MOST_GAP = 0.1

-- The step toward the largest lambda within a standard error, and how often its last one is halved.
local ONE_SE_STEP, ONE_SE_HALVINGS, ONE_SE_HALVINGS_SMOOTH = 0.25, 4, 10

-- Where even the smoothest fit separates the classes of some fold, the folds cannot speak for a rougher one.
-- It is this far above the balance in log lambda.
local SMOOTHEST = 25

---@param search Search
---@return integer|Array
local function folds_of(search)
  return search.task.options.folds or math.min(search.costly and FOLDS_DEAR or FOLDS_CHEAP, search.model.rows)
end

---@param search Search
---@return table what does not change with lambda
local function constants(search)
  local model, default = search.model, search.task.options.default
  return model:keep(default and "default cv" or "cv", function()
    local known = { wild = {}, floor = arrays.TINY, enough = 0, done = {} }
    for k, term in ipairs(model.terms) do
      if term.role == "loss" then
        local spread, score = noise.spread(term.b), term.loss.score or term.loss.value
        local least = NO_ERROR_OF_SPREAD * spread + NO_ERROR_OF_SIZE * math.abs(term.b:median())
        known.floor = known.floor
          + (term.labels and least or math.abs(score(least * arrays.ones(#term.b), term.weights)))
        if default and not (term.loss.partial or term.labels) then known.wild[k] = WILD * spread end
        -- Once every held-out class is right, a smaller lambda only makes the fit surer of itself.
        if k == model.main and term:has_classes() then known.enough = term.weights and term.weights:min() or 1 end
        if term.loss.robust then known.wild[k] = WILD_OF_ROBUST * spread end
      end
    end
    if search.direct then known.floor = cv.ROUNDINGS * search.direct.rounding end
    return known
  end)
end

---One fold's sample, whose score is its held-out loss.
---@param search Search
---@param fold Fold
---@param multipliers number[]
---@return Sample|table
local function held_out(search, fold, multipliers)
  local fit = fold.model:fit(multipliers, not search.direct and (search.costly and ROUGH or FINER) or nil)
  local sample, wild = search:located(fit), constants(search).wild
  if not (fit and sample.sound) or fit.trouble or fit.verdict and fit.gap >= MOST_GAP then
    sample.sound = false
    return sample
  end
  local loss = 0
  sample.held = {}
  sample.by_term = {}
  for k in ipairs(fold.model.terms) do
    local held = fold.held[k]
    if held then
      local r = held:residual(fit:coefficients())
      sample.held[k] = not search.direct and { r = r, weights = held.weights, labels = held.labels } or nil
      if wild[k] then r = arrays.clip(r, -wild[k], wild[k]) end
      sample.by_term[k] = (held.loss.score or held.loss.value)(r, held.weights, held.labels)
      loss = loss + multipliers[k] * sample.by_term[k]
    end
  end
  sample.sound = loss == loss
  if sample.sound then sample.score = loss end
  return sample
end

---The logarithm of the held-out loss, as a mean over the noises.
---@param search Search
---@param multipliers number[]
---@param by_term Array the losses, summed over the folds
---@return number
local function mean_log(search, multipliers, by_term)
  local known, sum = constants(search), 0
  for _, own in ipairs(noises.of(search.model, search.task)) do
    local total = math.abs(noises.total(own, multipliers, function(k) return by_term[k] end))
    sum = sum + own.rows * math.log(math.max(total, own.main and known.enough or 0) + known.floor)
  end
  return sum / search.model.rows
end

---@param search Search
---@param t number[]
---@param count? integer how many of the folds to use
---@param given? integer|Array in place of the task's folds
---@return Sample
function cv.sample(search, t, count, given)
  given = given or folds_of(search)
  local known, multipliers = constants(search), search:multipliers(t)
  local fold_of, all = folds.of(search.model, given)
  count = math.min(count or all, all)
  local sample = { losses = arrays.zeros(count), held = {}, sound = true, folds = all }
  local by_term = arrays.zeros(#multipliers)
  for fold = 1, count do
    local key = ("%s %d "):format(type(given) == "number" and given or "labels", fold) .. table.concat(multipliers, " ")
    local own = known.done[key] or held_out(search, fold_of(fold), multipliers)
    if not search.direct then known.done[key] = own end
    sample.losses[fold] = own.score
    sample.held[fold] = own.held
    for k, loss in pairs(own.by_term or {}) do
      by_term[k] = by_term[k] + loss
    end
    sample.sound = sample.sound and own.sound
    sample.by_axis = own.by_axis and (sample.by_axis or 0) + own.by_axis
    sample.crushed = sample.crushed or own.crushed
    sample.determinant = sample.determinant or own.determinant
    sample.capacity = sample.capacity or own.capacity
  end
  local total = math.max(math.abs(sample.losses:sum()), known.enough)
  local rows = search.model.rows * count / all
  sample.score = sample.sound and rows * mean_log(search, multipliers, by_term) or math.huge
  sample.perfect = not search.direct and total < known.floor / 100
  return sample
end

---A first look, in long strides.
---@param search Search
---@param path Path
---@param given? integer
---@param closely? boolean whether its score is to be compared with others
---@return Sample
local function scout(search, path, given, closely)
  local count = (search.model.rows >= MANY or not given) and SCOUTS or nil
  local line = search:line(path, function(t) return cv.sample(search, t, count, given) end)
  return line:minimum {
    step = SCOUTING.step,
    margin = SCOUTING.margin,
    halvings = closely and 1 or 0,
    interpolates = closely,
  }
end

---A loss's held-out errors at about the best lambda, with their weights and labels.
---@param search Search
---@param k integer
---@return WorkingFacts
function cv.errors(search, k)
  local term, lists = search.model.terms[k], { r = {}, weights = {}, labels = {} }
  for _, held in pairs(scout(search, search:along(1), math.min(FOLDS_DEAR, search.model.rows)).held) do
    for name, list in pairs(held[k] and lists or {}) do
      list[#list + 1] = held[k][name]
    end
  end
  local facts = Fit.facts(term, term.b - term.b:median(), 0)
  for name, list in pairs(lists.r[1] and lists or {}) do
    facts[name] = list[1] and arrays.stack(list)
  end
  return facts
end

---The largest lambda whose held-out loss is within a standard error of the best.
---@param line Line
---@param best Sample
---@param rows integer
---@param halvings integer
---@return Sample
local function within_one_error(line, best, rows, halvings)
  local losses = assert(best.losses)
  local bound = best.score + rows * math.log(1 + losses:std() * math.sqrt(#losses) / losses:sum())
  line:extend(1, ONE_SE_STEP, bound - best.score)
  local place
  for _ = 0, halvings do
    if place and line.samples[place + 1] then line:at((line.samples[place].t + line.samples[place + 1].t) / 2) end
    place = #line.samples
    while place > 1 and line.samples[place].score > bound do
      place = place - 1
    end
  end
  local limit = place == #line.samples and "upper" or nil
  return { t = line.samples[place].t, score = best.score, limit = limit }
end

---@param search Search
---@param path Path
---@param line Line
---@return Sample
function cv.choose(search, path, line)
  local options, pace, rows = search.task.options, search:pace(), search.model.rows
  local classes = search.model.terms[search.model.main]:has_classes()
  if search.task.trial and not search.direct then return scout(search, path, math.min(FOLDS_DEAR, rows), true) end
  if options.default and path.axis and classes and Fit.workable(search.model) then
    local smoothest = line:at(search.start[path.axis] + SMOOTHEST)
    if not smoothest.sound then return { t = smoothest.t, score = smoothest.score, limit = "upper" } end
    -- Among fits that separate the classes, held-out losses have dips that lead nowhere.
    if smoothest.score < line:at(path.start).score then path = copy(path, { start = smoothest.t }) end
  end
  if not search.direct then
    local start = search.costly and not path.near and scout(search, path).t or path.start
    local count = options.default and rows >= PLENTY and FOLDS_USED or nil
    local margin = search.costly and MARGIN_DEAR or path.near and MARGIN_NEAR or MARGIN_THOROUGH
    line = search:line(copy(path, { start = start }), function(t) return cv.sample(search, t, count) end)
    pace = { step = 1, margin = margin, halvings = (options.default or options.quick) and 0 or 2, interpolates = true }
  end
  local best = line:minimum(pace)
  if not options.one_se or best.score == math.huge then return best end
  return within_one_error(line, best, rows, search.direct and ONE_SE_HALVINGS_SMOOTH or ONE_SE_HALVINGS)
end

---@param sample Sample|table
---@param rows integer
---@return number, number
function cv.shown(sample, rows)
  local losses = sample.losses * sample.folds / rows
  return losses:mean(), losses:std() / math.sqrt(#losses)
end

---@param score number
---@param rows integer
---@return number
function cv.formula(score, rows) return math.exp(score / rows) end

return cv
