-- Chooses one lambda. The criteria have local minima, so t = log lambda is first walked over the whole range in
-- which the fit changes. The determinant's slope along t is minus the penalized degrees of freedom, which shows
-- where that range ends at no extra cost.
local arrays = require "linalg.arrays"
local criteria = require "solvers.criteria"
local progress = require "base.progress"
local search = require "solvers.search"

---@class Line
---@field family Family
---@field multipliers fun(t: number): number[]
---@field start number
---@field low number
---@field high number
---@field step number of a scan
---@field tolerance number of a minimum's place
---@field bounded boolean whether low and high are known to hold the whole range
local Line = require "base.class"()

-- Degrees of freedom that count as none.
local NEGLIGIBLE = 1e-3

---@param family Family
---@param multipliers fun(t: number): number[]
---@param start number
---@param low? number
---@param high? number
---@return Line
function Line.new(family, multipliers, start, low, high)
  local self = { family = family, multipliers = multipliers, low = low or start - 50, high = high or start + 160 }
  self.start, self.bounded = math.min(math.max(start, self.low), self.high), low ~= nil
  self.step, self.tolerance = family.costly and 4.5 or 2, family.costly and 1e-2 or 1e-4
  return setmetatable(self, Line)
end

---@param score fun(family: Family, point: Point, t: number): number
---@return fun(t: number): Sample
function Line:sampler(score)
  return function(t)
    progress.count "choosing lambda, trial"
    local point = self.family:at(self.multipliers(t))
    local value = point and score(self.family, point, t)
    return { t = t, score = value == value and value or math.huge, determinant = point and point.determinant }
  end
end

---Steps one way from the last sample until the fit stops changing. Where each step is costly, it also stops once
---the score has risen by more than the remaining degrees of freedom could win back.
---@param samples Sample[]
---@param sample fun(t: number): Sample
---@param way 1|-1
function Line:walk(samples, sample, way)
  local last, slope, still = samples[way == 1 and #samples or 1], 0, 0
  while way == 1 and last.t < self.high or way == -1 and last.t > self.low do
    local new, before = sample(math.min(math.max(last.t + way * self.step, self.low), self.high)), slope
    if last.determinant and not new.determinant then return end
    table.insert(samples, way == 1 and #samples + 1 or 1, new)
    if last.determinant then
      slope = (last.determinant - new.determinant) / (new.t - last.t)
      still = math.abs(slope - before) < NEGLIGIBLE and still + 1 or 0
      local rise = self.family.costly and new.score - samples[search.best(samples)].score or 0
      if way == 1 and (math.abs(slope) < NEGLIGIBLE or rise > 20 + 8 * math.abs(slope)) then return end
      if way == -1 and (slope > self.family.capacity - NEGLIGIBLE or still >= 2 and not self.bounded or rise > 20) then
        return
      end
    elseif way == -1 then
      return
    end
    last = new
  end
end

---@param sample fun(t: number): Sample
---@return Sample[]
function Line:scan(sample)
  local samples = { sample(self.start) }
  self:walk(samples, sample, 1)
  self:walk(samples, sample, -1)
  return samples
end

---@param samples Sample[]
---@param best Sample
---@return Sample
local function marked(samples, best)
  best.limit = best.t >= samples[#samples].t and "upper" or best.t <= samples[1].t and "lower" or nil
  return best
end

---@param score fun(family: Family, point: Point, t: number): number
---@return Sample
function Line:minimum(score)
  local sample = self:sampler(score)
  local samples = self:scan(sample)
  return marked(samples, search.lowest(samples, sample, self.tolerance))
end

---Where a score that rises with lambda crosses zero, or the end of the range that comes nearest.
---@param score fun(family: Family, point: Point): number
---@return Sample
function Line:crossing(score)
  local sample = self:sampler(score)
  local last = sample(self.start)
  local way, still = last.score < 0 and 1 or -1, 0
  while
    still < (self.bounded and math.huge or 3) and (way == 1 and last.t < self.high or way == -1 and last.t > self.low)
  do
    local new = sample(math.min(math.max(last.t + 3 * way, self.low), self.high))
    if new.score == math.huge then break end
    if new.score * last.score <= 0 then return search.root(sample, last, new) end
    still, last = math.abs(new.score - last.score) < 1e-6 and still + 1 or 0, new
  end
  last.limit = way == 1 and "upper" or "lower"
  return last
end

---The range in which the fit changes: between `margin` degrees of freedom short of either end.
---@param margin number
---@return number low, number high
function Line:range(margin)
  local samples, slopes = self:scan(self:sampler(function() return 0 end)), {}
  while #samples > 1 and not samples[1].determinant do
    table.remove(samples, 1)
  end
  for i = 2, #samples do
    slopes[i] = (samples[i - 1].determinant - samples[i].determinant) / (samples[i].t - samples[i - 1].t)
  end
  local first, last = 1, #samples
  while last - first > 2 and slopes[last] < margin do
    last = last - 1
  end
  while last - first > 2 and slopes[first + 2] > slopes[2] - margin do
    first = first + 1
  end
  return samples[first].t, samples[last].t
end

---The corner is where log loss against log regularizer bends most. With u the ratio of the two terms of the
---objective and v = -d log(regularizer) / dt, the curvature is u (1 - v - u v) / (v (1 + u^2)^(3/2)).
---@return Sample
function Line:corner()
  local h = 1e-2
  ---@param t number
  ---@return number
  local function roughness(t)
    local point = self.family:at(self.multipliers(t))
    return point and math.log(point.objective - point.loss) - t or 0 / 0
  end
  self.low, self.high = self:range(0.2)
  self.start, self.step = self.low, self.step / 4
  local sample = self:sampler(function(_, point, t)
    local u, v = (point.objective - point.loss) / point.loss, (roughness(t - h) - roughness(t + h)) / (2 * h)
    return v > 1e-6 and -u * (1 - v - u * v) / (v * (1 + u * u) ^ 1.5) or math.huge
  end)
  local samples, count = {}, math.ceil((self.high - self.low) / self.step)
  for i = 0, count do
    samples[i + 1] = sample(self.low + (self.high - self.low) * i / math.max(count, 1))
  end
  -- The curve also bends where it ends, at the interpolant. That is no corner if there is one further on.
  local first = 1
  while first < #samples and samples[first + 1].score >= samples[first].score do
    first = first + 1
  end
  local rest = table.move(samples, first, #samples, 1, {})
  local inner = search.best(rest)
  if inner > 1 and inner < #rest and rest[inner].score < 0 then samples = rest end
  return marked(samples, search.lowest(samples, sample, 1e-3))
end

---The last sample whose score is within the bound, and the one after it if there is one.
---@param samples Sample[]
---@param bound number
---@return Sample, Sample?
local function last_within(samples, bound)
  for i = #samples, 1, -1 do
    if samples[i].score <= bound then return samples[i], samples[i + 1] end
  end
  return samples[search.best(samples)]
end

---Cross-validation scores a whole grid in each pass over the folds: first the range, then around its best.
---@param rule Auto
---@return Sample
function Line:validated(rule)
  local family, samples = self.family, {}
  ---@param low number
  ---@param high number
  ---@param count integer
  local function pass(low, high, count)
    local ts, list = arrays.linspace(low, high, count), {}
    for i = 1, count do
      list[i] = self.multipliers(ts[i])
    end
    local losses = family:held_out(rule.folds, list)
    for i = #samples, 1, -1 do
      if samples[i].t >= low and samples[i].t <= high then table.remove(samples, i) end
    end
    for i = 1, count do
      samples[#samples + 1] = { t = ts[i], score = criteria.held_out(family, losses:col(i)), losses = losses:col(i) }
    end
    table.sort(samples, function(a, b) return a.t < b.t end)
  end
  local low, high = self:range(NEGLIGIBLE)
  pass(low, high, math.ceil((high - low) / (family.costly and 3 or 1)) + 2)
  local at, fine = search.best(samples), family.costly and 7 or 13
  if at > 1 and at < #samples then pass(samples[at - 1].t, samples[at + 1].t, fine) end
  at = search.best(samples)
  local best = samples[at]
  local t = at > 1 and at < #samples and search.vertex(samples[at - 1], best, samples[at + 1]) or best.t
  if rule.one_se then
    local bound = criteria.held_out(family, best.losses + best.losses:std() / math.sqrt(rule.folds))
    local within, beyond = last_within(samples, bound)
    if beyond then
      pass(within.t, beyond.t, fine)
      within, beyond = last_within(samples, bound)
    end
    t = beyond and within.t + (beyond.t - within.t) * (bound - within.score) / (beyond.score - within.score) or within.t
  end
  return marked(samples, { t = t, score = best.score })
end

---@param rule Auto
---@param name string
---@return Sample
function Line:choose(rule, name)
  if name == "cv" then return self:validated(rule) end
  if name == "lcurve" then return self:corner() end
  if name == "edf" then
    return self:crossing(
      function(family, point) return math.log(rule.edf / math.max(family.rows - point.freedom(), 1e-300)) end
    )
  end
  if name == "discrepancy" then
    return self:crossing(
      function(family, point) return math.log((point.loss + 1e-300) / (family.rows * rule.sigma ^ 2)) end
    )
  end
  return self:minimum(criteria[name])
end

return Line
