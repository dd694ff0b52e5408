-- For an unknown that is seen through a smoothing operator. REML takes its components along the singular vectors for
-- equally large, and so believes in much that the data hardly show. If they clearly shrink with the singular values s,
-- lambda is the one whose fit lies nearest the posterior mean under a prior that lets them.
local Search = require "tuning.search"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local operator = require "linalg.operator"

---@class Decay: Rule
local decay = { name = "decay", label = "log distance from the likeliest unknown" }

-- The variance of the data's components grows as s^(2 power). The first is REML's, and beyond the last a smoother
-- unknown no longer changes Tikhonov's best lambda.
local POWERS = { 1, 1.25, 1.5, 1.75, 2, 2.25, 2.5 }

-- By how much a score must beat REML's: the price of one parameter under AIC.
local CLEARLY = 2

-- The step in the logarithm of the s^2 at which signal and noise are equal.
local STEP = 0.25

---From the singular values: the variances are 1 + (s^2 / c)^power.
---@param search Search
---@param spectral SpectralBackend
---@return Array?
local function from_spectrum(search, spectral)
  local direct = assert(search.direct)
  local spectrum, values = spectral:spectrum(direct.system().layout.sides), spectral.values + arrays.TINY
  local limits, rows = spectral:limits(), search.model.rows - #spectral.free
  local low, high = math.log(limits.low), math.log(values:max())
  local cuts = arrays.linspace(low, high, math.max(math.ceil((high - low) / STEP), 2))
  local across = arrays.reshape(arrays.ones(#cuts), 1, #cuts)
  local logs = arrays.reshape(arrays.log(values), #values, 1) * across
  logs = logs - arrays.reshape(arrays.ones(#values), #values, 1) * cuts:t()
  local best, noise_share = math.huge, nil
  for i, power in ipairs(POWERS) do
    local shares = 1 / (1 + arrays.exp(power * logs))
    local squares = shares:t() * spectrum.signal ^ 2 + spectrum.rest + direct.rounding
    local scores = rows * arrays.log(squares) - arrays.log(shares):t() * arrays.ones(#values)
    local score = scores:min() - (i == 1 and CLEARLY or 0)
    if score < best then
      best, noise_share = score, i > 1 and shares:col(scores:argmin()) or nil
    end
  end
  if not noise_share then return nil end
  return spectral:unfold(spectral.V * ((1 - noise_share) * spectrum.signal / arrays.sqrt(values)), spectrum.level)
end

---From factorizations, where there are too many singular values: with variances (1 + s^2 / c)^2 the likelihood needs
---only the residuals and the determinant, and the mean is a fit plus the fit to its residuals.
---@param search Search
---@return Array?
local function from_fits(search)
  local direct, main = assert(search.direct), search.model.main
  ---@param fit DirectFit
  ---@return number
  local function twice(fit)
    return (fit:rows() - fit:nullity()) * math.log(fit:rss() + direct.rounding) + 2 * fit:determinant()
  end
  local plain = search:line(search:along(1)):minimum(Search.ROUGH)
  local line = search:scoring(search:along(1, { plain.t }), twice)
  local best = line:minimum(Search.ROUGH)
  -- The determinant has a constant, which is all that is left of it at the top of the range.
  line:extend(1, Search.ROUGH.step, math.huge)
  local constant = line.samples[#line.samples].determinant
  if best.limit or not constant or best.score - constant > plain.score - CLEARLY then return nil end
  local factor, estimate = (search.model:fit(search:multipliers { best.t }) --[[@as DirectFit]]):parts()
  local layout, x = direct.system().layout, estimate.x()
  local rest = copy(layout.sides, { [main] = layout.sides[main] - operator.apply(layout.slabs[main].A, x) })
  return x + factor:fit(rest).x()
end

---The task under this rule, if the data speak for it.
---@param model Model
---@param task Task
---@return Task?
function decay.task(model, task)
  local search = Search.of(model, task)
  local direct = search.direct
  if not direct or direct.system().layout.dual then return nil end
  local x
  if direct.spectral then
    x = from_spectrum(search, direct.spectral)
  else
    x = from_fits(search)
  end
  return x and task:with { rule = decay, target = direct.system().layout:coefficients(x)[1] }
end

---@param fit DirectFit
---@param task Task
---@return number
function decay.score(fit, task)
  return fit:rows() * math.log(arrays.squares(fit:coefficients()[1] - task.target) + arrays.TINY)
end

---@param sample Sample
---@param rows integer
---@return number
function decay.shown(sample, rows) return sample.score / rows / 2 end

return decay
