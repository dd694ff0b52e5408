-- The range of one lambda in which the fit changes, without the ends in which it hardly moves.
local arrays = require "linalg.arrays"

local range = {}

-- The step of the survey under kinks, and how often its top is halved: the last coefficient leaves there at once.
local STEP, HALVINGS = 1.5, 4

-- Near interpolation the loss falls without end, so changes below this share of its greatest value count as none.
local NO_LOSS = 1e-3

---@param line Line
---@return Sample[] those that did not fail
local function sound(line)
  local list = {}
  for _, sample in ipairs(line.samples) do
    if sample.sound then list[#list + 1] = sample end
  end
  return list[1] and list or line.samples
end

---Between `margin` degrees of freedom short of either end.
---@param list Sample[]
---@param margin number
---@return number, number
local function by_freedom(list, margin)
  local slopes, first, last = {}, 1, #list
  for i = 2, #list do
    slopes[i] = list[i].sound and (list[i - 1].determinant - list[i].determinant) / (list[i].t - list[i - 1].t) or 0
  end
  while last - first > 2 and slopes[last] < margin do
    last = last - 1
  end
  while last - first > 2 and slopes[first + 2] > slopes[2] - margin do
    first = first + 1
  end
  return list[first].t, list[last].t
end

---Where the loss makes all but a share `trim` of its change at the top, and comes within that share of its least value
---at the bottom, or a hundred times nearer if that is 0.
---@param list Sample[]
---@param trim number
---@return number, number
local function by_loss(list, trim)
  local first, last = 1, #list
  local bottom, top = list[first].loss or 0, list[last].loss or 0
  local close = trim * math.min(math.max(bottom, (top - bottom) / 100), top - bottom)
  while first < last - 1 and (list[first + 1].loss or 0) - bottom <= close do
    first = first + 1
  end
  while first < last - 1 and top - (list[last - 1].loss or 0) <= trim * (top - bottom) do
    last = last - 1
  end
  return list[first].t, list[last].t
end

---Also returns the line, whose samples each have their `loss` and their weighted `penalties`.
---@param search Search
---@param path Path
---@param margin number degrees of freedom to leave out at each end, under least squares
---@param trim number or else the share of the loss's change
---@return number low, number high, Line
function range.of(search, path, margin, trim)
  local worst = 0
  ---@param fit Fit
  ---@return number
  local function level(fit)
    worst = math.max(worst, fit:loss())
    return 100 * math.log(math.abs(fit:loss()) + NO_LOSS * worst + arrays.TINY)
  end
  local line = search:line(path, function(t)
    local sample, fit = search:sample(t, level)
    if sample.sound and fit then
      sample.loss = fit:loss()
      sample.penalties = fit:total(function(_, k) return search.axes[path.axis][k] end)
    end
    return sample
  end)
  line:scan(search.direct and search:pace().step or STEP, math.huge)
  if search.direct then
    local low, high = by_freedom(sound(line), margin)
    return low, high, line
  end
  local low, high = by_loss(sound(line), trim)
  for halving = 1, HALVINGS do
    line:at(high - STEP / 2 ^ halving)
    low, high = by_loss(sound(line), trim)
  end
  return low, high, line
end

return range
