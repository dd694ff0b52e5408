-- Chooses what a space has besides its coefficients, such as a kernel's width or its axes' scales. Each trial makes
-- a new model and chooses its multipliers, so trials are few: a scan from wide to narrow, then a local search.
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local evidence = require "tuning.evidence"
local lazy = require "base.lazy"
local multipliers = require "tuning.multipliers"
local native = require "solvers.native"
local progress = require "base.progress"
local samples = require "base.samples"

---A space's parameters, as logarithms relative to its sites' extent.
---@class Tunable
---@field count integer
---@field low number
---@field high number
---@field together boolean whether moving all of them alike changes the kernel's reach
---@field autos Auto[]

---@class Trials
---@field session Session
---@field task Task
---@field setting Setting
---@field count integer
---@field best? Choice without its model
---@field hides fun(): boolean whether the best trial's residuals show something finer
local Trials = require "base.class"()

local parameters = {}

-- A scan starts at three quarters of the extent and steps by a factor of 2.5; a kernel's score has no narrower dip.
local FIRST, STEP = -0.3, 0.9

-- Before its own scan, a width stands at a third of the extent.
local USUAL = -1.2

-- How far below its range a scan goes on, while every trial has been too ill-conditioned to score.
local OVERRUN = 12

-- A score this far above the best has clearly passed a minimum: its likelihood is 150 times less.
local PASSED = 10

-- The accuracy in the logarithms: of one width, of a scan that a joint search follows, of that search, and of any
-- under kinks, whose scores are rough. That search's first step.
local ALONE, ROUGHLY, JOINTLY, UNDER_KINKS, FIRST_STEP = 3e-3, 0.3, 1e-2, 0.15, 0.7

-- One of several scales may be this much further out than a width alone, which takes its axis out of the fit.
local IDLE_AXIS = 3

-- Scores that count as equal; and the most that NLopt is told of a rise, which keeps its models finite.
local EQUAL, MOST_RISE = 1e-7, 1e4

---The parameters before any has been chosen.
---@param tunables table<integer, Tunable> by unknown
---@return table<integer, number[]>
function parameters.usual(tunables)
  local all = {}
  for j, tunable in pairs(tunables) do
    all[j] = ((tunable.together and USUAL or 0) * arrays.ones(tunable.count)):totable()
  end
  return all
end

---@param values table<integer, number[]>
---@return number score
function Trials:try(values)
  self.count = self.count + 1
  local _ <close> = progress.start("tuning the kernel, trial " .. self.count)
  local setting = copy(self.setting, { parameters = values })
  local model = self.session:viewed(setting, self.task)
  local choice = multipliers(model, self.task, self.best and self.best.values)
  if not self.best or choice.score < self.best.score - EQUAL then
    local tests = choice.score < math.huge and evidence.hidden(self.session, choice)
    self.hides = lazy(function() return tests and tests() or false end)
    self.best = copy(choice, { model = false, setting = setting })
  end
  return choice.score --[[@as number]]
end

---Moves one space's parameters together. A scan that has passed a clear minimum goes on only if the residuals show
---something finer.
---@param values table<integer, number[]>
---@param j integer
---@param tolerance number
---@return table<integer, number[]>
function Trials:scan(values, j, tolerance)
  local tunable, least, list = self.session.tunables[j], math.huge, {}
  ---@param t number
  ---@return table<integer, number[]>
  local function moved(t) return copy(values, { [j] = (t * arrays.ones(tunable.count)):totable() }) end
  ---@param t number
  ---@return Sample
  local function sample(t)
    local score = self:try(moved(t))
    least = math.min(least, score)
    return { t = t, score = score }
  end
  for t = math.min(FIRST, tunable.high), tunable.low - OVERRUN, -STEP do
    if t < tunable.low and least < math.huge then break end
    table.insert(list, 1, sample(t))
    if list[1].score > least + PASSED and list[1].score < math.huge and not self.hides() then break end
  end
  while samples.best(list) == #list and list[#list].t + STEP <= tunable.high and least < math.huge do
    list[#list + 1] = sample(list[#list].t + STEP)
  end
  -- The minimum may yet lie just inside the end.
  if samples.best(list) == #list and least < math.huge then
    table.insert(list, #list, sample(list[#list].t - STEP / 10))
  end
  return moved(samples.lowest(list, sample, tolerance).t)
end

---Powell's method on all the parameters.
---@param values table<integer, number[]>
---@param tolerance number
function Trials:descend(values, tolerance)
  local places, start, low, high = {}, {}, {}, {}
  for j in ipairs(self.session.uses) do
    local tunable = self.session.tunables[j]
    for i = 1, tunable and tunable.count or 0 do
      places[#places + 1] = { j, i }
      start[#places] = values[j][i]
      low[#places] = math.min(tunable.low, values[j][i]) - 1
      high[#places] = tunable.high + (tunable.count > 1 and IDLE_AXIS or 0) + 1
    end
  end
  local base = self:try(values)
  if base == math.huge then return end
  native.minimize(function(t)
    local moved = {}
    for at, place in ipairs(places) do
      moved[place[1]] = moved[place[1]] or {}
      moved[place[1]][place[2]] = t[at]
    end
    return math.min(self:try(moved) - base, MOST_RISE)
  end, start, low, high, tolerance, FIRST_STEP)
end

---@param session Session
---@param task Task
---@param setting Setting
---@return Choice
function parameters.choose(session, task, setting)
  local trials = { session = session, task = task:with { trial = true }, setting = setting, count = 0 }
  setmetatable(trials, Trials)
  local values, count = parameters.usual(session.tunables), 0
  local kinked = not (task.view and task.smooth or session.quadratic)
  for _, tunable in pairs(session.tunables) do
    count = count + (tunable.together and tunable.count or math.huge)
  end
  for j in ipairs(session.uses) do
    local tolerance = count > 1 and ROUGHLY or kinked and UNDER_KINKS or ALONE
    if session.tunables[j] and session.tunables[j].together then values = trials:scan(values, j, tolerance) end
  end
  if count > 1 then trials:descend(values, kinked and UNDER_KINKS or JOINTLY) end
  local best = assert(trials.best)
  local model = session:viewed(best.setting, task:with { autos = {} })
  if model:approximate() or kinked then
    return copy(multipliers(model, task, best.values), { setting = best.setting })
  end
  return copy(best, { model = model, task = task })
end

return parameters
