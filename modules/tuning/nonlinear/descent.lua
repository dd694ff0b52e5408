-- The least over some parameters of a convex problem's own minimum. MINPACK's trust region goes down the landscape.
-- It assumes a smooth one, and zigzags along a kink; there, and once the objective is level to rounding, the linearized
-- problem's own steps go on.
local arrays = require "linalg.arrays"
local native = require "tuning.nonlinear.native"
local progress = require "base.progress"
local quadratic = require "tuning.nonlinear.quadratic"

---@class Descent
---@field landscape Landscape
---@field point Point the best so far
---@field steps integer
---@field radius? number for the next run of MINPACK
---@field damping number for the next of the other steps
---@field rough boolean whether derivatives from one side will do
---@field before number the length of the last step if that was a full one, and else 0
---@field why? string the last trial had no answer
local Descent = require "base.class"()

-- The longest valley of NIST's problems takes about a quarter of these.
local MOST_STEPS = 1000

-- The first radius, as a share of the parameters' own size. A longer first step can cross a pole or a change of sign.
local FIRST = 0.1

-- A run ends when a parameter's unit has changed by this factor. The next may take steps so many times the last.
local RESCALED, GROW = 2, 2

-- So many refusals take any step down to rounding.
local MOST_REFUSALS = 40

-- The first damping, which halves a step; the least, which leaves it whole; and the factor by which it changes.
local DAMPING, UNDAMPED, CHANGE = 1, 1e-16, 4

-- The shares of its promise below which a damped step is refused, and above which the next is damped less.
local REFUSED, GOOD = 1e-4, 0.5

-- A trial without an answer counts as so many times the height, from which MINPACK retreats the farthest.
local FAILED = 100

-- A step is the full one if it is off by less than this share of its length.
local FULL = 1e-3

-- Rough derivatives serve while steps are longer than this many standard errors.
local FAR = 0.1

-- The last steps do not shrink evenly: so many in a row may fail to.
local PATIENCE = 3

-- On a plateau a parameter is tried at so many multiples of its value, each this factor beyond the last.
local MOST_LEAPS, LEAP = 12, 10

-- Zero has no multiples. Those of this reach as far above 1 as they begin below it.
local NEAR_ZERO = LEAP ^ (-MOST_LEAPS / 2)

---Whether a full step is the last: the next would be shorter by as much again, and within the tolerance. The
---answer takes that step, unless it is short of rank.
---@param step Step
---@return boolean
function Descent:arrived(step)
  return step.size <= 1 or not step.redundant and step.size * step.length <= self.before
end

---@param at Array
---@return Point?
function Descent:try(at)
  local trial, why = self.landscape:point(at)
  self.why = why
  return trial
end

---@param trial Point
---@param slope Slope at the point that it leaves
function Descent:accept(trial, slope)
  local full, shift = slope.full(), (trial.at - self.point.at) * slope.units
  self.before = full and (shift - full.shift):norm() <= FULL * full.length and full.length or 0
  self.radius = GROW * shift:norm()
  self.rough = self.point.objective - trial.objective > FAR ^ 2 * trial.share
  self.point = trial
  self.steps = self.steps + 1
  progress.detail("parameters, step %d", self.steps)
end

---@return Slope
---@return Step? that is worth aiming for
function Descent:aim()
  local slope = self.landscape:slope(self.point, self.rough)
  local step = slope.full()
  local worth = step and step.gain > self.point.blur and not self:arrived(step)
  return slope, worth and self.steps < MOST_STEPS and step or nil
end

---One run of MINPACK. It knows no bounds and keeps its units, so a step that meets one or changes those is its last.
---@return boolean whether another is to follow
function Descent:run()
  local origin, slope, step = self.point, self:aim()
  if not step then return false end
  local units, floor = slope.units, origin.objective > 0 and 0 or origin.objective - GROW * step.gain
  local trial, refusals, again = nil, -1, false
  local function norm(x)
    refusals = refusals + 1
    if refusals > MOST_REFUSALS or arrays.flaws(x) then return nil end
    local wanted = origin.at + x / units
    local at = self.landscape:within(wanted, wanted - self.point.at)
    trial = refusals == 0 and origin or self:try(at)
    again = arrays.largest(at - wanted) > 0
    local height = trial and trial.objective - floor or FAILED * (self.point.objective - floor)
    return math.sqrt(math.max(height, 0))
  end
  local function jacobian()
    refusals = 0
    if trial ~= self.point then
      self:accept(assert(trial), slope)
      slope, step = self:aim()
    end
    again = step ~= nil and (again or arrays.largest(arrays.log(slope.units / units)) > math.log(RESCALED))
    if again or not step then return nil end
    return arrays.scale_columns(quadratic(step, self.point.objective - floor), slope.units / units)
  end
  local size = (units * origin.at):norm()
  local radius = self.radius or size > 0 and FIRST * size or step.length
  native.descend(norm, jacobian, #units, radius, origin.blur / (origin.objective - floor))
  if trial and trial.objective < self.point.objective then self:accept(trial, slope) end
  return again and self.point ~= origin
end

---One damped step that lowers the objective, if there is any.
---@param slope Slope
---@param damping number the least to try
---@return boolean
function Descent:damped(slope, damping)
  for _ = 1, MOST_REFUSALS do
    local step = slope.damped(damping)
    if step and step.gain <= self.point.blur then break end
    local trial = step and self:try(step.to)
    local kept = step and trial and (self.point.objective - trial.objective) / step.gain or 0
    if kept > REFUSED then
      self.damping = math.max(kept > GOOD and damping / CHANGE or damping, UNDAMPED)
      self:accept(assert(trial), slope)
      return true
    end
    damping = CHANGE * damping
  end
  return false
end

---Near its least the objective changes by less than its rounding, and the derivatives still tell the way. Full steps
---go on while they get shorter.
---@param step Step
---@return Point
function Descent:finish(step)
  local point, landscape = self.point, self.landscape
  local ceiling, shortest, idle = point.objective + point.blur, step.length, 0
  for _ = 1, MOST_STEPS do
    local trial = step.size > 1 and idle < PATIENCE and landscape:point(step.to)
    local following = trial and landscape:slope(trial, false).full()
    if not (trial and following) then break end
    step = following
    idle = idle + 1
    if step.length < shortest and trial.objective <= ceiling then
      point = trial
      shortest = step.length
      idle = 0
    end
  end
  return point
end

---The lowest point at multiples of one parameter, as far as the objective has not clearly risen.
---@param i integer
---@param from number
---@param factor number
---@return Point
function Descent:lowest(i, from, factor)
  local best, origin = self.point, self.point
  for power = 1, MOST_LEAPS do
    local at = self.landscape.statement:moved(origin.at, i, from * factor ^ power)
    local trial = at[i] ~= best.at[i] and self.landscape:point(at)
    if not trial or trial.objective > best.objective + best.share then break end
    if trial.objective < best.objective then best = trial end
  end
  return best
end

---Where rank is lost the derivatives show no way, though the parameter may only be far too small or too large: a rate
---of 1e-6 makes a decay a straight line.
---@return boolean whether another size or sign of one parameter is clearly lower
function Descent:leap()
  local origin, best = self.point, self.point
  for i, value in ipairs(origin.at) do
    local from = value ~= 0 and value or NEAR_ZERO
    for _, way in ipairs { { from, LEAP }, { from, 1 / LEAP }, { -from, LEAP }, { -from, 1 / LEAP } } do
      local found = self:lowest(i, way[1], way[2])
      if found.objective < best.objective then best = found end
    end
  end
  if origin.objective - best.objective <= origin.share + origin.blur then return false end
  self.point = best
  self.radius = nil
  self.before = 0
  self.steps = self.steps + 1
  return true
end

---The last resorts, where no step lowers the objective.
---@return boolean whether the search can go on
function Descent:restart()
  self.radius = nil
  self.damping = DAMPING
  return self.landscape:forget(self.point) or self:leap()
end

---@param landscape Landscape
---@param start Point
---@return Point reached but for a last step
---@return boolean? cornered whether it is a kink, where the derivatives do not vanish
---@return string? trouble
return function(landscape, start)
  local self = setmetatable({ landscape = landscape, point = start, steps = 0, rough = true, before = 0 }, Descent)
  self.damping = DAMPING
  while self.steps < MOST_STEPS do
    local running = landscape:smooth()
    while running do
      running = self:run()
    end
    local point = self.point
    local slope = landscape:slope(point, false)
    local full = slope.full()
    local level = full and (self:arrived(full) or full.gain <= point.blur)
    local moved = not level and (self:damped(slope, self.damping) or self:damped(slope, UNDAMPED))
    local flat = point.lost > 0 or not full or full.redundant
    if not (moved or flat and self:leap()) then
      if full and self:arrived(full) then return point end
      if full and level then return self:finish(full) end
      local trouble = self.why and "every step from there fails: " .. self.why
      if not trouble and full and full.gain <= #point.at * point.share then return point, true end
      if not self:restart() then return point, true, trouble or "no step from there lowers the objective" end
    end
  end
  return self.point, true, ("they still move after %d steps"):format(MOST_STEPS)
end
