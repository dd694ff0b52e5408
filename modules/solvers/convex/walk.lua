-- A search along t = log lambda where every sample is a convex solve, and so is dear. A sample has a score, in units
-- of -2 log likelihood, and the regularizer's value, which tells the flat end where the fit is at its smoothest
-- from the one where it is at its roughest. Where constraints keep the regularizer from falling to 0, the smooth end
-- is known by its having crushed the loss. A perfect sample has no error left to remove.
local progress = require "base.progress"
local search = require "solvers.search"

---@class Walk
---@field sample fun(t: number): Sample|{ penalty: number, crushed: boolean, perfect?: boolean }
---@field samples table[] in order of t
local Walk = require "base.class"()

local MOST_STEPS, MOST_FAILURES, FLAT = 60, 15, 0.02

---@param sample fun(t: number): table
---@return Walk
function Walk.new(sample) return setmetatable({ sample = sample, samples = {} }, Walk) end

---@param t number
---@return table
function Walk:at(t)
  local place = 1
  while self.samples[place] and self.samples[place].t < t - 1e-9 do
    place = place + 1
  end
  if not (self.samples[place] and self.samples[place].t < t + 1e-9) then
    progress.count "choosing lambda, trial"
    table.insert(self.samples, place, self.sample(t))
  end
  return self.samples[place]
end

---If every sample failed, the start serves as well as any.
---@return table sample, integer place
function Walk:best()
  local place = search.best(self.samples)
  while self.samples[place].score == math.huge and place > 1 and self.samples[place].t > 0 do
    place = place - 1
  end
  return self.samples[place], place
end

---Goes on from one end until the score has risen by `margin` over the best, or the fit has stopped changing.
---@param way 1|-1
---@param step number
---@param margin number
function Walk:extend(way, step, margin)
  local last, flats = self.samples[way == 1 and #self.samples or 1], 0
  for count = 1, MOST_STEPS do
    if last.score > self:best().score + margin and last.score < math.huge or flats >= 2 then return end
    local new = self:at(last.t + way * step * (count > 3 and step > 1 and 1.5 or 1))
    if new.score == math.huge and (last.score < math.huge or count >= MOST_FAILURES) then return end
    local ended = way == 1 and (new.crushed or new.penalty <= last.penalty * math.exp(-step / 2))
      or way == -1 and new.penalty > 0 and new.penalty <= 1.05 * last.penalty
    flats, last = ended and math.abs(new.score - last.score) < FLAT and flats + 1 or 0, new
  end
end

---@param step number
---@param margin number
---@param start? number
function Walk:bracket(step, margin, start)
  self:at(start or 0)
  self:extend(1, step, margin)
  if not self:best().perfect then self:extend(-1, step, margin) end
end

---Halves the gaps on both sides of the best sample, `times` over.
---@param times integer
function Walk:subdivide(times)
  for _ = 1, times do
    local best, place = self:best()
    local before, after = self.samples[place - 1], self.samples[place + 1]
    if before then self:at((before.t + best.t) / 2) end
    if after then self:at((after.t + best.t) / 2) end
  end
end

---"upper" or "lower" if the score stays at its best all the way to that end.
---@return string?
function Walk:limit()
  local best, samples = self:best(), self.samples
  return samples[#samples].score < best.score + FLAT and "upper"
    or samples[1].score < best.score + FLAT and "lower"
    or nil
end

---The lowest point of the parabola through the best sample and its neighbours.
---@return number
function Walk:vertex()
  local best, place = self:best()
  local before, after = self.samples[place - 1], self.samples[place + 1]
  return before and after and not self:limit() and search.vertex(before, best, after) or best.t
end

---The range in which the loss makes all but a share `trim` of its change at the top, and comes within that share of
---its least value at the bottom, or a hundred times nearer if that is 0.
---@param trim number
---@return number low, number high
function Walk:range(trim)
  local samples, first = self.samples, 1
  while first < #samples and samples[first].score == math.huge do
    first = first + 1
  end
  local last = #samples
  while last > first and samples[last].score == math.huge do
    last = last - 1
  end
  local bottom, top = samples[first].loss, samples[last].loss
  local close = trim * math.min(math.max(bottom, (top - bottom) / 100), top - bottom)
  while first < last - 1 and samples[first + 1].loss - bottom <= close do
    first = first + 1
  end
  while first < last - 1 and top - samples[last - 1].loss <= trim * (top - bottom) do
    last = last - 1
  end
  return samples[first].t, samples[last].t
end

return Walk
