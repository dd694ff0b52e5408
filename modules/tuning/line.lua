-- The search along one t = log lambda. Scores have local minima, so t is first walked over the whole range in which
-- the fit changes. Under least squares the determinant's slope along t is minus the penalized degrees of freedom, which
-- shows where that range ends at no extra cost. Under kinks the regularizer's value shows it.
local clamp = require "base.clamp"
local samples = require "base.samples"

---@class Pace
---@field step number of a scan
---@field margin number the rise of the score at which a scan ends; at 0 it only goes downhill
---@field tolerance? number of a minimum's place, where the score is smooth
---@field halvings? integer or else how often the steps beside the best are halved
---@field interpolates? boolean whether a parabola is then drawn through the best

---@class Line
---@field sample fun(t: number): Sample
---@field samples Sample[] in order of t
---@field start number
---@field low number
---@field high number
---@field bounded boolean whether low and high are known to hold the whole range
local Line = require "base.class"()

-- Degrees of freedom that count as none, and scores that count as equal.
local NEGLIGIBLE, FLAT = 1e-3, 0.02

-- Each degree of freedom that is still to be given up may win this much of a score back: log n, under BIC.
local WON_BACK = 8

-- The most steps one way under kinks, and the most of them that may fail before any has not.
local MOST_STEPS, MOST_FAILURES = 60, 15

-- Long steps under kinks grow by this factor after that many, since the start was then far off.
local STRETCH, PLAIN_STEPS = 1.5, 3

-- A regularizer that grows by less than this factor in a step down has stopped holding the fit.
local SATURATED = 1.05

-- The stride toward a goal, and the most strides and the most samples that narrow it down under kinks.
local STRIDE, MOST_STRIDES, MOST_NARROWINGS = 2.5, 100, 25

---@param sample fun(t: number): Sample
---@param course { start: number, low: number, high: number, bounded?: boolean }
---@return Line
function Line.new(sample, course)
  local self =
    { sample = sample, samples = {}, low = course.low, high = course.high, bounded = course.bounded or false }
  self.start = clamp(course.start, course.low, course.high)
  return setmetatable(self, Line)
end

---@param t number
---@return Sample, integer place
function Line:at(t)
  local list, place = self.samples, 1
  while list[place] and list[place].t < t - samples.SAME do
    place = place + 1
  end
  if not (list[place] and list[place].t < t + samples.SAME) then table.insert(list, place, self.sample(t)) end
  return list[place], place
end

---If every sample failed, the start serves as well as any.
---@return Sample, integer place
function Line:best()
  local place = samples.best(self.samples)
  if self.samples[place].score == math.huge then return self:at(self.start) end
  return self.samples[place], place
end

---Whether the fit has stopped changing between two samples, one step apart. Ties and dependent columns can keep the
---degrees of freedom short of their capacity, but a pause far below it is only a gap in the spectrum.
---@param last Sample
---@param new Sample
---@param slope? number of the determinant in the step before
---@return boolean end_of_range, boolean flat, number? slope
local function ended(last, new, slope)
  local up = new.t > last.t
  if new.determinant then
    local own = (last.determinant - new.determinant) / (new.t - last.t)
    if up then return math.abs(own) < NEGLIGIBLE, false, own end
    return own > (new.capacity or math.huge) - NEGLIGIBLE,
      own > (new.capacity or 0) / 2 and math.abs(own - (slope or 0)) < NEGLIGIBLE,
      own
  end
  local spent = new.penalty > 0 and new.penalty <= SATURATED * last.penalty
  if up then spent = new.crushed or new.penalty <= last.penalty * math.exp((last.t - new.t) / 2) end
  return false, spent and math.abs(new.score - last.score) < FLAT
end

---@param sample Sample
---@param way 1|-1
---@return boolean
function Line:at_end(sample, way) return way * ((way == 1 and self.high or self.low) - sample.t) <= 2 * samples.SAME end

---Goes on from one end until the fit stops changing, or the score has risen by more than could be won back.
---@param way 1|-1
---@param step number
---@param margin number
---@param hopeless? fun(last: Sample, way: 1|-1): boolean whether nothing beyond a sample can be good enough
function Line:extend(way, step, margin, hopeless)
  local last = self.samples[way == 1 and #self.samples or 1]
  local flats, slope = 0, nil
  for count = 1, last.determinant and math.maxinteger or MOST_STEPS do
    if self:at_end(last, way) or hopeless and hopeless(last, way) then return end
    local reserve = way == 1 and margin > 0 and last.determinant and WON_BACK * math.abs(slope or math.huge) or 0
    if last.sound and last.score < math.huge and last.score > self:best().score + margin + reserve then return end
    local stretched = last.penalty and step > 1 and count > PLAIN_STEPS
    local new, place = self:at(clamp(last.t + way * step * (stretched and STRETCH or 1), self.low, self.high))
    if not new.sound and (last.sound or count >= MOST_FAILURES) then
      table.remove(self.samples, place)
      return
    end
    if last.sound then
      local done, flat
      done, flat, slope = ended(last, new, slope)
      flats = flat and flats + 1 or 0
      if done or flats >= 2 and not self.bounded then return end
    end
    last = new
  end
end

---@param step number
---@param margin number
---@param hopeless? fun(last: Sample, way: 1|-1): boolean
function Line:scan(step, margin, hopeless)
  self:at(self.start)
  self:extend(1, step, margin, hopeless)
  if not self:best().perfect then self:extend(-1, step, margin, hopeless) end
end

---Halves the gaps on both sides of the best sample, `times` over.
---@param times integer
function Line:subdivide(times)
  for _ = 1, times do
    local best, place = self:best()
    local before, after = self.samples[place - 1], self.samples[place + 1]
    if before then self:at((before.t + best.t) / 2) end
    if after then self:at((after.t + best.t) / 2) end
  end
end

---The end of the range that a sample is at. Under kinks that is one up to which the score stays as good.
---@param best Sample
---@return "upper"|"lower"|nil
function Line:limit(best)
  local first, last = self.samples[1], self.samples[#self.samples]
  local flat = best.determinant and -math.huge or FLAT
  if best.t >= last.t or last.score < best.score + flat then return "upper" end
  if best.t <= first.t or first.score < best.score + flat then return "lower" end
  return nil
end

---@param pace Pace
---@return Sample
function Line:minimum(pace)
  self:scan(pace.step, pace.margin)
  local best, place
  if pace.tolerance then
    best = samples.lowest({ table.unpack(self.samples) }, function(t) return (self:at(t)) end, pace.tolerance)
  else
    self:subdivide(pace.halvings)
    best, place = self:best()
  end
  local found = { t = best.t, score = best.score, limit = self:limit(best), losses = best.losses, held = best.held }
  if pace.interpolates and not found.limit then
    found.t = samples.vertex(self.samples[place - 1], best, self.samples[place + 1]) or best.t
  end
  return found
end

---Where a score that rises with lambda crosses zero, or the end of the range that comes nearest.
---@return Sample
function Line:crossing()
  local last = self:at(self.start)
  local way, flats = last.score < 0 and 1 or -1, 0
  for _ = 1, MOST_STRIDES do
    if self:at_end(last, way) then break end
    local new = self:at(clamp(last.t + STRIDE * way, self.low, self.high))
    if new.score == math.huge then break end
    if new.score * last.score <= 0 then
      samples.root(function(t) return (self:at(t)) end, last, new, new.penalty and MOST_NARROWINGS)
      for _, sample in ipairs(self.samples) do
        if math.abs(sample.score) < math.abs(new.score) then new = sample end
      end
      return new
    end
    local still = math.abs(new.score - last.score) < 1e-6
    if new.penalty then still = still and last.sound and select(2, ended(last, new)) end
    flats = still and flats + (new.penalty and 3 or 1) or 0
    if flats >= 3 and not self.bounded then break end
    last = new
  end
  return { t = last.t, score = last.score, limit = way == 1 and "upper" or "lower" }
end

return Line
