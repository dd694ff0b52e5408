-- The search for a space's parameters, such as a kernel's width or its axes' scales, on one session. Each trial makes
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
---@field candidates? table[] options, of which one is to stand for the space's own; each holds `comparable` ones

---@class Trials
---@field session Session
---@field task Task
---@field setting Setting
---@field tunables table<integer, Tunable> by unknown
---@field kinked boolean whether its scores are rough
---@field count integer
---@field edf fun(): number of the last trial
---@field best? Choice without its model
---@field hides fun(): boolean whether the best trial's residuals show something finer
local Trials = require "base.class"()

-- A scan starts at three quarters of the extent and steps by a factor of 2.5; a kernel's score has no narrower dip.
local FIRST, STEP = -0.3, 0.9

-- How far below its range a scan goes on, while every trial has been too ill-conditioned to score.
local OVERRUN = 12

-- A score this far above the best has clearly passed a minimum: its likelihood is 150 times less.
local PASSED = 10

-- The accuracy in the logarithms: of one width, of a scan that a joint search follows, of that search, and of any
-- under kinks, whose scores are rough. That search's first step.
local ALONE, ROUGHLY, JOINTLY, UNDER_KINKS, FIRST_STEP = 3e-3, 0.3, 1e-2, 0.15, 0.7

-- Around a pilot's result: the first step, which is about its error; and an accuracy within which no fit differs.
local BESIDE, FOLLOWING = 0.25, 0.03

-- A gain in the score that is not worth more trials on many sites: it is a move by half a standard error.
local INDISTINCT = 0.25

-- One of several scales may be this much further out than a width alone, which takes its axis out of the fit.
local IDLE_AXIS = 3

-- Scores that count as equal; and the most that NLopt is told of a rise, which keeps its models finite.
local EQUAL, MOST_RISE = 1e-7, 1e4

---@param session Session
---@param task Task
---@param setting Setting
---@return Trials
function Trials.new(session, task, setting)
  local self = { session = session, task = task:with { trial = true }, setting = setting, count = 0, tunables = {} }
  self.kinked = not (task.view and task.smooth or session.quadratic)
  for j in ipairs(session.uses) do
    self.tunables[j] = session:tunable(setting, j)
  end
  return setmetatable(self, Trials)
end

---@param values table<integer, number[]>
---@return number score
function Trials:try(values)
  self.count = self.count + 1
  local _ <close> = progress.start("tuning the kernel, trial " .. self.count)
  local setting = copy(self.setting, { parameters = values })
  local model = self.session:viewed(setting, self.task)
  local choice = multipliers(model, self.task, self.best and self.best.values)
  function self.edf() return assert(self.session:viewed(setting, self.task):fit(choice.multipliers)):edf() end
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
  local tunable, least, list = self.tunables[j], math.huge, {}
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
    local tunable = self.tunables[j]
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

---Goes downhill from the only trial so far, moving one space's parameters together.
---@param values table<integer, number[]>
---@param j integer
function Trials:follow(values, j)
  local tunable, start = self.tunables[j], arrays.array(values[j])
  if not tunable.together then return end
  ---@param t number
  ---@return Sample
  local function sample(t) return { t = t, score = self:try(copy(values, { [j] = (start + t):totable() })) } end
  local list, step, before = { { t = 0, score = self.best.score } }, BESIDE, math.huge
  local low, high = tunable.low - start:min(), tunable.high - start:min()
  while self.best.score == math.huge and list[1].t > low - OVERRUN do
    table.insert(list, 1, sample(list[1].t - STEP))
  end
  while #list < 3 or self.best.score < before - INDISTINCT do
    local best = samples.best(list)
    before = self.best.score
    if best == 1 and list[1].t > low then
      table.insert(list, 1, sample(list[1].t - step))
    elseif best == #list and list[best].t < high then
      list[best + 1] = sample(math.min(list[best].t + step, high))
    else
      break
    end
    if #list > 2 then step = math.min(2 * step, STEP) end
  end
  local best = samples.best(list)
  if best == 1 or best == #list then return end
  local _, depth = samples.vertex(list[best - 1], list[best], list[best + 1])
  if not depth or depth < list[best].score - INDISTINCT then samples.lowest(list, sample, FOLLOWING) end
end

---@param roughly? boolean
---@return Choice the best trial, without its model
function Trials:search(roughly)
  local values, count = copy(self.setting.parameters), 0
  local coarse = roughly or self.kinked
  for j, tunable in pairs(self.tunables) do
    values[j] = self.session.usual(tunable)
    count = count + (tunable.together and tunable.count or math.huge)
  end
  for j in ipairs(self.session.uses) do
    local tolerance = count > 1 and ROUGHLY or coarse and UNDER_KINKS or ALONE
    if self.tunables[j] and self.tunables[j].together then values = self:scan(values, j, tolerance) end
  end
  if count == 0 then self:try(values) end
  if count > 1 then self:descend(values, coarse and UNDER_KINKS or JOINTLY) end
  return assert(self.best)
end

---The best trial as a choice that can be solved for.
---@param task Task
---@return Choice
function Trials:finished(task)
  local best = assert(self.best)
  local model = self.session:viewed(best.setting, task:with { autos = {} })
  if model:approximate() or self.kinked or #task.autos > 1 then
    return copy(multipliers(model, task, best.values), { setting = best.setting })
  end
  return copy(best, { model = model, task = task })
end

return Trials
