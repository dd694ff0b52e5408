-- What a factor would tell of a fit, found without one: how it follows noise in its data, by one fixed random probe
-- (Ramani, Blu and Unser, "Monte-Carlo SURE"), and its posterior, by draws.
local Covariance = require "linalg.covariance"
local arrays = require "linalg.arrays"
local clamp = require "base.clamp"
local copy = require "base.copy"
local lazy = require "base.lazy"
local noise = require "losses.noise"
local note = require "base.note"
local operator = require "linalg.operator"

---@class Response
---@field probe Array[] by loss, the noise, of variance 1 on a row of weight 1
---@field moved Array[] by loss, the change in the fitted values for each unit of it
---@field edf number

local response = {}

-- A probe moves the data by this share of the residuals: little beside the noise, and much beside the solver's error.
-- Residuals count as at least that share of the data's spread.
local PROBE_SIZE, LEAST_RESIDUAL = 0.3, 1e-3

-- Draws that estimate a posterior: as many as these numbers hold, within these limits; and the accuracy of each.
local DRAWN, FEWEST_DRAWS, MOST_DRAWS, DRAW_ACCURACY = 1 << 24, 50, 400, 1e-4

-- The accuracy of a column of the covariance, where there are fewer of those than draws, and the most steps for one.
local COLUMN_ACCURACY, MOST_COLUMN_STEPS = 1e-8, 5000

---@param term Term
---@return Array the noise of each row, if that of a row of weight 1 is 1
local function deviations(term)
  local family = term.loss.family
  local y = term.labels --[[@as Array]]
  local variances = 1 ---@type Array|number
  if family and term.loss.edged then
    variances = family.variance(y)
  elseif family then
    variances = 1 / select(2, family.derivatives(family.centre(y), y))
  end
  return (variances / (term.weights or 1)) ^ 0.5 * arrays.ones(#term.b)
end

---@param solve fun(stages: FreeStage[]): Array the answer for other data
---@param stages FreeStage[]
---@param terms Term[]
---@param x Array
---@return Response
function response.of(solve, stages, terms, x)
  local rng, shaken, found = arrays.sampler(), copy(stages), { probe = {}, moved = {}, edf = 0 }
  local scaled, size = {}, math.huge
  for k, term in ipairs(terms) do
    if term.role == "loss" then
      local r, spread = operator.apply(stages[k].A, x) - term.b, deviations(term)
      local signs, weights = arrays.sign(rng:uniform(#r) - 0.5), arrays.sign(spread) * arrays.reciprocal(spread)
      found.probe[k] = signs * spread
      scaled[k] = signs * weights
      local least = LEAST_RESIDUAL * noise.spread(arrays.sample_of(term.b)) / (spread:mean() + arrays.TINY)
      size = math.min(size, PROBE_SIZE * math.max(noise.of(arrays.sample_of(r * weights)), least))
    end
  end
  if size == math.huge then return found end
  for k, probe in pairs(found.probe) do
    shaken[k] = copy(stages[k], { b = stages[k].b + size * probe })
  end
  local change = (solve(shaken) - x) / size
  for k, stage in ipairs(stages) do
    if scaled[k] then
      found.moved[k] = operator.apply(stage.A, change)
      found.edf = found.edf + scaled[k]:dot(found.moved[k])
    end
  end
  return found
end

---@param backend MatrixFree
---@param multipliers number[]
---@param places Array of a few unknowns
---@return Array a root of their covariance, by a solve for each
local function exact_root(backend, multipliers, places)
  local C = arrays.empty(#places, #places)
  for i = 1, #places do
    local unit = arrays.marks(arrays.rows(places, i - 1, 1), backend.size)
    arrays.place(C, backend:solve(multipliers, unit, COLUMN_ACCURACY, MOST_COLUMN_STEPS):take(places), 0, i - 1)
  end
  local scales = arrays.sqrt(arrays.abs(arrays.diagonal(C)))
  local inverse = arrays.reciprocal(scales)
  local U, sizes = arrays.scale_rows(arrays.scale_columns(C, inverse), inverse):svd()
  return arrays.scale_rows(arrays.scale_columns(U, arrays.sqrt(sizes)), scales)
end

---@param backend MatrixFree
---@param multipliers number[]
---@return fun(blocks: integer[], variance: number): Posterior
function response.posterior(backend, multipliers)
  local drawn = lazy(function()
    local count, rng = math.floor(clamp(DRAWN // backend.size, FEWEST_DRAWS, MOST_DRAWS)), arrays.sampler()
    local draws = arrays.empty(backend.size, count)
    for i = 1, count do
      arrays.place(draws, backend:draw(multipliers, rng, DRAW_ACCURACY) / math.sqrt(count), 0, i - 1)
    end
    local sentence = "the problem is too large to factor, so its errors are estimated from %d draws, to about %.0f%%"
    note(sentence:format(count, 100 / math.sqrt(2 * count)))
    return draws
  end)
  return function(blocks, variance)
    local places = {}
    for i, j in ipairs(blocks) do
      places[i] = backend.blocks[j].skip + arrays.range(1, backend.blocks[j].size)
    end
    local all = arrays.stack(places)
    local root = #all < FEWEST_DRAWS and exact_root(backend, multipliers, all) or drawn():take(all)
    return { covariance = Covariance.new { root = root }, variance = variance, krigings = {} }
  end
end

return response
