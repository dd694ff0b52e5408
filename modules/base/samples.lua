-- Searches along one variable, which is the logarithm of something. A sample is { t = ..., score = ... }.
local samples = {}

-- Places that count as one.
samples.SAME = 1e-9

---@class Sample
---@field t number
---@field score number
---@field sound? boolean whether there was a fit to score
---@field determinant? number of REML, under least squares
---@field capacity? number and the most that its slope can be
---@field by_axis? Array under kinks, the value of the regularizers that each axis raises
---@field penalty? number on a line, that of those which move
---@field crushed? boolean and whether they are so far above any loss that it no longer counts
---@field perfect? boolean whether no error is left to remove
---@field losses? Array held out, by fold
---@field held? table[] the held-out errors, by fold and term
---@field loss? number in a survey of the range
---@field penalties? number likewise, with their multipliers
---@field limit? "lower"|"upper" the end of the range that it is at

---The index of the least score. A near tie goes to the last, which is the smoother fit.
---@param list Sample[]
---@return integer
function samples.best(list)
  local best = #list
  for i = #list - 1, 1, -1 do
    if list[i].score < list[best].score - 1e-7 then best = i end
  end
  return best
end

---The lowest point of the parabola through three samples, and its score; nil if it has none.
---@param a Sample
---@param b Sample
---@param c Sample
---@return number?, number?
function samples.vertex(a, b, c)
  local left, right = (b.score - a.score) / (b.t - a.t), (c.score - b.score) / (c.t - b.t)
  local bend = (right - left) / (c.t - a.t)
  if not (bend > 0 and bend < math.huge) then return nil end
  local t = (a.t + b.t) / 2 - left / (2 * bend)
  return t, b.score - bend * (t - b.t) ^ 2
end

---Closes in on the minimum that a and c bracket around b, by parabolas through the three best samples, with golden
---sections where those stray (after Brent).
---@param sample fun(t: number): Sample
---@param a Sample
---@param b Sample
---@param c Sample
---@param tolerance number in t
---@return Sample
function samples.narrow(sample, a, b, c, tolerance)
  local best, last = { b, a, c }, math.huge
  for step = 1, 60 do
    table.sort(best, function(p, q) return p.t < q.t end)
    local t = samples.vertex(best[1], best[2], best[3])
    -- Equal gaps are not left to rounding, which changes with the units.
    local wide = c.t - b.t > b.t - a.t + samples.SAME and c or a
    -- A parabola through distant samples can land on b by chance.
    local trusted = t and step > 1 and (best[3].t - best[1].t) ^ 2 < 60 * tolerance
    if c.t - a.t < 4 * tolerance or trusted and math.abs(t - b.t) < tolerance then break end
    if not (t and t > a.t and t < c.t and math.abs(t - b.t) < last) then
      t, last = b.t + 0.382 * (wide.t - b.t), math.huge
    elseif math.abs(t - b.t) < tolerance then
      t = b.t + 0.1 * (wide.t - b.t)
    else
      last = 2 * math.abs(t - b.t)
    end
    local new = sample(t --[[@as number]])
    if new.score < b.score then
      a, b, c = t < b.t and a or b, new, t < b.t and b or c
    else
      a, c = t < b.t and new or a, t < b.t and c or new
    end
    best[4] = new
    table.sort(best, function(p, q) return p.score < q.score or p.score == q.score and p.t < q.t end)
    best[4] = nil
  end
  return b
end

---The least score along sorted samples, after narrowing each dip that could hold it.
---@param list Sample[]
---@param sample fun(t: number): Sample
---@param tolerance number
---@return Sample
function samples.lowest(list, sample, tolerance)
  local first = samples.best(list)
  local best = list[first]
  for i = 2, #list - 1 do
    local a, b, c = list[i - 1], list[i], list[i + 1]
    local _, depth = samples.vertex(a, b, c)
    if
      i == first
      or b.score <= a.score and b.score <= c.score and depth and 2 * depth - b.score < list[first].score - 1e-6
    then
      local found = samples.narrow(sample, a, b, c, tolerance)
      if found.score < best.score then best = found end
    end
  end
  return best
end

---Where the score crosses zero between two samples, by the Illinois rule.
---@param sample fun(t: number): Sample
---@param a Sample
---@param b Sample
---@param most? integer samples
---@return Sample
function samples.root(sample, a, b, most)
  local far = a.score
  for _ = 1, most or 100 do
    if math.abs(b.score) < 1e-10 or math.abs(b.t - a.t) < 1e-9 then break end
    local new = sample(b.t - b.score * (b.t - a.t) / (b.score - far))
    if new.score * b.score < 0 then
      a, far = b, b.score
    else
      far = far / 2
    end
    b = new
  end
  return b
end

return samples
