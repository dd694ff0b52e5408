-- The derivatives of some values by the parameters, from differences. A parameter's step is found from how the values
-- answer to it, so that its unit and its origin do not matter.
local arrays = require "linalg.arrays"
local check = require "base.check"

---@class Slopes
---@field statement Statement
---@field steps table<integer, number> by parameter, the last that served
---@field ranges Array by parameter, a change over which its slope was last seen to hold; 0 before that
local Slopes = require "base.class"()

---Values near some parameters.
---@class Probe
---@field at Array
---@field values Array there
---@field rounding number the norm of theirs
---@field evaluate fun(at: Array): Array?, string?

-- A first step, as a share of the parameter: the cube root of the rounding, which suits central differences.
local FIRST = 6e-6

-- A step changes by this factor, at most so many times: that spans units from 1e-30 to 1e30.
local FACTOR, MOST_TRIES = 30, 24

-- The second difference, as a share of the first, above which a step is too long. The error is about its square.
local BENT = 3e-4

-- A difference, in roundings, from which it has two digits, five and nine; and from which it is no longer small.
local SEEN, FAIR, CLEAR, GROSS = 1e2, 1e5, 1e9, 1e12

-- Over rounded values, the most that the second difference may be of the first. At a jump it is twice that.
local STAIRS = 0.1

-- So many steps, each this factor beyond the last, lead from the first to the parameter's own size.
local MOST_STRIDES, STRIDE = 8, 5

---@param statement Statement
---@return Slopes
function Slopes.new(statement)
  return setmetatable({ statement = statement, steps = {}, ranges = arrays.zeros(#statement.start) }, Slopes)
end

---@param probe Probe
---@param i integer
---@param h number
---@return Array? slope of the chord to that step
---@return string? why there is none
function Slopes:chord(probe, i, h)
  local wanted = probe.at[i] + h
  local at = self.statement:moved(probe.at, i, wanted)
  if at[i] ~= wanted or at[i] == probe.at[i] then return nil end
  local values, why = probe.evaluate(at)
  if not values then return nil, why end
  if arrays.flaws(values) then return nil, "a function has no value at some of its sites" end
  return (values - probe.values) / (at[i] - probe.at[i])
end

---To second order: from both sides, or from two steps to the side that has values.
---@param probe Probe
---@param i integer
---@param h number
---@return Array? slope
---@return number bend the norm of the second difference
---@return string? why there is none
function Slopes:parabola(probe, i, h)
  local above, why = self:chord(probe, i, h)
  local below, other = self:chord(probe, i, -h)
  if above and below then return (above + below) / 2, h * (above - below):norm() end
  local near = above or below
  local far = near and self:chord(probe, i, above and 2 * h or -2 * h)
  if not (near and far) then return nil, 0, why or other end
  return 2 * near - far, 2 * h * (far - near):norm()
end

---Values that were rounded, as another program prints them, are level over a short step. The straightest of the longer
---ones shows their slope.
---@param probe Probe
---@param i integer
---@param h number the shortest
---@return Array? nil if none is straight
function Slopes:over_stairs(probe, i, h)
  local found, least = nil, STAIRS
  for _ = 1, MOST_STRIDES do
    local slope, bend = self:parabola(probe, i, h)
    local change = slope and h * slope:norm() or 0
    if change > FAIR * probe.rounding and bend < least * change then
      found = slope
      least = bend / change
      self.steps[i] = h
    end
    h = STRIDE * h
  end
  return found
end

---@param probe Probe
---@param i integer
---@param rough? boolean whether one side will do
---@return Array
function Slopes:column(probe, i, rough)
  local size = math.abs(probe.at[i])
  local first = FIRST * (size > 0 and size or 1)
  local h = self.steps[i] or first
  local chord = rough and self:chord(probe, i, h / FACTOR)
  local roundings = chord and h / FACTOR * chord:norm() / probe.rounding or 0
  if chord and roundings > FAIR and roundings < GROSS then return chord end
  local found, direction, reason
  for _ = 1, MOST_TRIES do
    local slope, bend, why = self:parabola(probe, i, h)
    local change = slope and h * slope:norm() or 0
    local bent = bend > SEEN * probe.rounding and bend > BENT * change
    local lost = probe.at[i] + h == probe.at[i]
    local long = not lost and (not slope or bent and math.max(change, bend) > FAIR * probe.rounding)
    reason = reason or why
    if long and direction == FACTOR and found then break end
    if slope then
      found = slope
      self.steps[i] = change > 0 and h or nil
      self.ranges[i] = h * change / math.max(bend, probe.rounding)
    end
    local wish = long and 1 / FACTOR or change < CLEAR * probe.rounding and FACTOR or nil
    if not wish or direction and wish ~= direction then break end
    direction = wish
    h = h * wish
  end
  if found and not self.steps[i] then return self:over_stairs(probe, i, first) or found end
  if found then return found end
  local statement = self.statement
  local sentence = "%s: at %s, the least change of %s fails: %s"
  check.fail(
    sentence,
    statement.who,
    statement:describe(probe.at),
    statement.names[i],
    reason or "its bounds leave no room"
  ) ---@diagnostic disable-line: missing-return
end

---@param probe Probe
---@param rough? boolean
---@return Array a column for each parameter
function Slopes:matrix(probe, rough)
  local J = arrays.empty(#probe.values, #probe.at)
  for i = 1, #probe.at do
    arrays.place(J, self:column(probe, i, rough), 0, i - 1)
  end
  return J
end

return Slopes
