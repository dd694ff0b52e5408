-- Hansen's L-curve: the sharpest bend of log loss against log regularizer. The circle through three samples finds it,
-- and under least squares the exact curvature then places it.
local range = require "tuning.range"
local samples = require "base.samples"

---@type Rule
local lcurve = { name = "lcurve", goal = true }

-- The step in log lambda; the degrees of freedom, or the share of the loss, that the ends of the range leave out; and
-- how far apart in the logarithms the three samples must be for their circle to be more than rounding.
local STEP, MARGIN, TRIM, APART = 0.375, 0.2, 1e-6, 0.05

-- The step of the difference that gives the regularizer's slope, the least slope that is more than its rounding, and
-- the accuracy of the corner's place.
local DIFFERENCE, LEAST_SLOPE, TOLERANCE = 1e-2, 1e-6, 1e-3

-- The L has a steep leg where the loss is at least this many times the weighted regularizer.
local STEEP = 2

---The stretch in which the L turns from its steep leg to its flat one: where its slope, which is the loss over the
---weighted regularizer, falls most. There are other corners too, most where the fit nearly interpolates.
---@param points { slope: number }[]
---@return integer first, integer last
local function turn_of(points)
  local first, last, most, steepest = 1, 0, 1, 1
  for i, point in ipairs(points) do
    if point.slope > points[steepest].slope then steepest = i end
    local fall = points[steepest].slope / point.slope
    if points[steepest].slope > STEEP and fall > most then
      first, last, most = steepest, i, fall
    end
  end
  return first, last
end

---@param a table
---@param b table
---@param c table
---@return number the signed curvature of the circle through them
local function bend(a, b, c)
  ---@type fun(p: table, q: table): number
  local function distance(p, q) return math.sqrt((p.x - q.x) ^ 2 + (p.y - q.y) ^ 2) end
  local area = (b.x - a.x) * (c.y - b.y) - (b.y - a.y) * (c.x - b.x)
  return 2 * area / (distance(a, b) * distance(b, c) * distance(c, a))
end

---With u the ratio of the two terms of the objective and v = -d log(regularizer) / dt, the curvature is
---u (1 - v - u v) / (v (1 + u^2)^(3/2)).
---@param survey Line
---@return fun(t: number): Sample whose score is minus that
local function straightness(survey)
  return function(t)
    local below, here, above = survey.sample(t - DIFFERENCE), survey.sample(t), survey.sample(t + DIFFERENCE)
    if not (below.sound and here.sound and above.sound) then return { t = t, score = math.huge } end
    local u = here.penalties / here.loss
    local v = 1 + math.log(below.penalties / above.penalties) / (2 * DIFFERENCE)
    return { t = t, score = v > LEAST_SLOPE and -u * (1 - v - u * v) / (v * (1 + u * u) ^ 1.5) or math.huge }
  end
end

---@param survey Line
---@param low number
---@param high number
---@return table[]
local function points_of(survey, low, high)
  local points = {}
  for t = low, high, STEP do
    local sample, last = survey:at(t), points[#points]
    local point = sample.sound and { t = t, x = math.log(sample.loss), y = math.log(sample.penalties) - t }
    local finite = point and sample.penalty ~= 0 and (point.x + point.y) * 0 == 0
    if point and finite and (not last or math.abs(point.x - last.x) + math.abs(point.y - last.y) > APART) then
      point.slope = sample.loss / sample.penalties
      points[#points + 1] = point
    end
  end
  return points
end

---@param search Search
---@param path Path
---@return Sample
function lcurve.choose(search, path)
  local low, high, survey = range.of(search, path, MARGIN, TRIM)
  local points = points_of(survey, low, high)
  local first, last = turn_of(points)
  if last == 0 and search.direct then
    first, last = 1, #points
  end
  local best, place = { t = low, score = 0, limit = "lower" }, nil
  for i = math.max(first, 2), math.min(last, #points - 1) do
    local score = -bend(points[i - 1], points[i], points[i + 1])
    if score < best.score then
      best, place = { t = points[i].t, score = score }, i
    end
  end
  if not (search.direct and place) then return best end
  local sample, near = straightness(survey), {}
  for i, t in ipairs {
    points[place - 1].t - STEP,
    points[place - 1].t,
    best.t,
    points[place + 1].t,
    points[place + 1].t + STEP,
  } do
    near[i] = sample(t)
  end
  return samples.lowest(near, sample, TOLERANCE)
end

return lcurve
