-- Variable projection (Golub and Pereyra, 1973; Kaufman, 1975): the least over some parameters of a convex problem's
-- own minimum. A step is the answer of the same problem with the parameters' derivatives as more columns, so it holds
-- for any loss and constraint. Levenberg's ridge on those columns keeps it within a trust region.
local progress = require "base.progress"

---The convex problem's answer at some parameters.
---@class Point
---@field at Array
---@field objective number
---@field blur number what the solver's tolerance and rounding leave open of that
---@field share number one row's part of it, which is what a step of one standard error gains

---@class Step
---@field to Array
---@field gain number that it promises
---@field length number in the units of the damping
---@field size number in units of the tolerance

---The linearized problem at a point.
---@class Slope
---@field step fun(damping: number): Step?
---@field size number of the parameters themselves, as a length

---@class Landscape
---@field point fun(at: Array): Point?, string? or why there is none
---@field slope fun(point: Point, rough: boolean): Slope rough derivatives cost half

local projection = {}

-- The longest valley of NIST's problems takes about a quarter of these.
local MOST_STEPS = 1000

-- The shares of its promise below which a step is refused, below which the radius shrinks, and above which it grows
-- (More, 1978); and the factors by which it does, the first after a trial that failed or rose.
local REFUSED, POOR, GOOD = 1e-4, 0.25, 0.75
local RETREAT, SHRINK, GROW = 0.25, 0.5, 2

-- The first radius, as a share of the parameters' own size. A longer first step can cross a pole or a change of sign.
local FIRST = 0.5

-- So many refusals take any step down to rounding.
local MOST_REFUSALS = 40

-- The factor by which a step may miss the radius, and the most solves that are spent on meeting it.
local SLACK, MOST_SOLVES = 1.3, 12

-- Rough derivatives serve while steps are longer than this many standard errors.
local FAR = 0.1

-- The last steps do not shrink evenly: so many in a row may fail to.
local PATIENCE = 3

---The best step of about that length at most. As much damping as the curvature along a step halves it.
---@param slope Slope
---@param radius number
---@return Step?
local function within(slope, radius)
  local step, low, high = slope.step(0), 0, math.huge
  if step and step.length <= SLACK * radius then return step end
  local damping = step and math.abs(step.gain) / step.length ^ 2 * (step.length / radius - 1) or REFUSED
  for _ = 1, MOST_SOLVES do
    step = slope.step(damping)
    local excess = step and step.length / radius or 1 / REFUSED
    if excess <= SLACK and excess >= 1 / SLACK then break end
    if excess > 1 then
      low = damping
    else
      high = damping
    end
    damping = damping * excess ^ 2
    if low > 0 and high < math.huge then damping = math.sqrt(low * high) end
  end
  return step
end

---One step that lowers the objective.
---@param landscape Landscape
---@param point Point
---@param slope Slope
---@param radius number
---@return Point? reached, number radius, string? why the last trial had no answer
local function advance(landscape, point, slope, radius)
  local trial, why
  for _ = 1, MOST_REFUSALS do
    local step = within(slope, radius)
    if not step or step.gain <= point.blur then break end
    trial, why = landscape.point(step.to)
    local kept = trial and (point.objective - trial.objective) / step.gain or 0
    if kept > GOOD then return trial, math.max(radius, GROW * step.length) end
    if kept > POOR then return trial, radius end
    if kept > REFUSED then return trial, SHRINK * step.length end
    radius = RETREAT * math.min(radius, step.length)
  end
  return nil, radius, why
end

---Whether a full step is the last: the next would be shorter by as much again, and within the tolerance.
---@param step Step
---@param before number the length of the full step before it, or 0
---@return boolean
local function arrived(step, before) return step.size <= 1 or step.size * step.length <= before end

---Near its least the objective changes by less than its rounding, and the derivatives still tell the way. Full steps
---go on while they get shorter.
---@param landscape Landscape
---@param point Point
---@param step Step
---@return Point
local function finish(landscape, point, step)
  local ceiling, shortest, idle = point.objective + point.blur, step.length, 0
  for _ = 1, MOST_STEPS do
    local trial = step.size > 1 and idle < PATIENCE and landscape.point(step.to)
    local following = trial and landscape.slope(trial, false).step(0)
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

---@param landscape Landscape
---@param point Point to start from
---@return Point reached but for a last step
---@return boolean? cornered whether it is a kink, where the derivatives do not vanish
---@return string? trouble
function projection.descend(landscape, point)
  local rough, radius, before = true, nil, 0
  for count = 1, MOST_STEPS do
    local _ <close> = progress.start("fitting the parameters, step " .. count)
    local slope = landscape.slope(point, rough)
    local full = slope.step(0)
    if full and not rough and arrived(full, before) then return point end
    radius = radius or slope.size > 0 and FIRST * slope.size or math.huge
    local reached, next_radius, why = advance(landscape, point, slope, radius)
    if not (reached or rough) then
      reached, next_radius, why = advance(landscape, point, slope, math.huge)
    end
    if reached then
      before = full and reached.at == full.to and full.length or 0
      rough = point.objective - reached.objective > FAR ^ 2 * point.share
      point = reached
      radius = next_radius
    elseif rough then
      rough = false
    else
      if full and full.gain <= point.blur then return finish(landscape, point, full) end
      if full and not why and full.gain <= #point.at * point.share then return point, true end
      return point, true, why and "every step from there fails: " .. why or "no step from there lowers the objective"
    end
  end
  return point, true, ("they still move after %d steps"):format(MOST_STEPS)
end

return projection
