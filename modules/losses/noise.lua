-- Robust estimates of the noise's standard deviation.
local arrays = require "linalg.arrays"
local memo = require "base.memo"
local operator = require "linalg.operator"

local noise = {}

-- The multiple of the noise at which Huber's loss is 95% efficient under normal noise.
noise.EFFICIENT = 1.345

-- Readings that are looked at for a rounding step, and the fewest steps that can show one.
local MOST_READ, FEWEST_STEPS = 4000, 3

-- Gaps are those of a grid if the usual one is less than this many times the least.
local EVEN = 1.5

---The standard deviation of normal noise with the same median magnitude.
---@param r Array
---@param fitted? number how many of the smallest the fit has used up
---@return number
function noise.of(r, fitted)
  local sizes, skip = arrays.abs(r), math.min(math.floor((fitted or 0) + 0.5), #r - 1)
  if skip > 0 then sizes = arrays.rows(sizes:take(arrays.order(sizes)), skip, #r - skip) end
  return #sizes > 0 and sizes:median() / 0.6744897501960817 or 0
end

---How far the data spread; never 0.
---@param b Array
---@return number
function noise.spread(b)
  if #b == 0 then return 1 end
  local centred = b - b:median()
  for _, size in ipairs { noise.of(centred), arrays.largest(centred), arrays.largest(b) } do
    if size > 0 then return size end
  end
  return 1
end

---The least noise that data are taken to have.
---@param b Array
---@return number
function noise.least(b) return 1e-8 * noise.spread(b) end

---The step to which readings are rounded, or 0: if most of them share their value with others, the gap between
---neighbouring values.
---@type fun(b: Array): number
noise.step = memo(function(b)
  local some = b:take(arrays.spread(#b, math.min(#b, MOST_READ)))
  local gaps = #some > 1 and arrays.diff(some:take(arrays.order(some))) or arrays.zeros(0)
  local wide = gaps:take(arrays.where(gaps, noise.least(some)))
  local rounded = #wide >= FEWEST_STEPS and #wide < #gaps / 2
  return rounded and wide:median() < EVEN * wide:min() and wide:min() or 0
end)

---The least noise of readings that may be rounded, which errs evenly within a step.
---@param b Array
---@return number
function noise.floor(b) return math.max(noise.least(b), noise.step(b) / math.sqrt(12)) end

---Huber's delta. A rounded reading that is one step off is no outlier.
---@param r Array residuals
---@param b Array the data
---@param fitted? number as for `noise.of`
---@return number
function noise.huber(r, b, fitted)
  return math.max(noise.EFFICIENT * noise.of(r, fitted), noise.least(b), noise.step(b))
end

---From first differences, if the rows are a signal: the entries of one vector, or one function of one coordinate.
---@param term Term
---@return number?
function noise.of_signal(term)
  local part = #term.parts == 1 and term.parts[1]
  if not part or part.derivative or #term.b < 3 or type(part.scale) ~= "number" or term.origin then return nil end
  if part.sites and (part.sites.cols > 1 or part.map) or part.map and operator.width(part.map) > 1 then return nil end
  local b, w = term.b, term.weights or arrays.ones(#term.b)
  if part.sites then
    local order = arrays.order(part.sites)
    b, w = b:take(order), w:take(order)
  end
  local jumps = arrays.diff(b) / arrays.sqrt(1 / w:slice(2, #w) + 1 / w:slice(1, #w - 1))
  return math.max(noise.of(jumps), noise.least(b))
end

return noise
