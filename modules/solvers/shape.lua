-- Tunes what a space has besides its coefficients, such as a kernel's width or its axes' scales. Each trial makes
-- a new family and chooses its lambdas, so trials are few: a scan from wide to narrow, then a local search.
local arrays = require "linalg.arrays"
local search = require "solvers.search"

local STEP = 0.9

-- How far below its range a scan goes on, while every trial has been too ill-conditioned to score.
local OVERRUN = 12

---@alias ShapeTrial fun(t: number[]): { score: number, hides?: fun(): Hides }

---@param hides Hides
---@return boolean
local function settled(hides)
  if type(hides) == "function" then return hides() end
  return hides
end

---Moves one space's parameters together. A scan that has passed a clear minimum goes on only if the residuals show
---something finer.
---@param try ShapeTrial
---@param t number[] changed to the best
---@param span { first: integer, count: integer, low: number, high: number }
---@param tolerance number
local function scan(try, t, span, tolerance)
  local best, samples = math.huge, {}
  ---@param at number
  ---@return Sample, (fun(): Hides)? hides if this is well past the best
  local function sample(at)
    for i = span.first, span.first + span.count - 1 do
      t[i] = at
    end
    local trial = try { table.unpack(t) }
    best = math.min(best, trial.score)
    return { t = at, score = trial.score }, trial.score > best + 10 and trial.score < math.huge and trial.hides or nil
  end
  for at = math.min(-0.3, span.high), span.low - OVERRUN, -STEP do
    if at < span.low and best < math.huge then break end
    local new, hides = sample(at)
    table.insert(samples, 1, new)
    if hides and not settled(hides()) then break end
  end
  while search.best(samples) == #samples and samples[#samples].t + STEP <= span.high and best < math.huge do
    samples[#samples + 1] = sample(samples[#samples].t + STEP)
  end
  if search.best(samples) == #samples and best < math.huge then
    -- The minimum may yet lie just inside the end.
    table.insert(samples, #samples, (sample(samples[#samples].t - STEP / 10)))
  end
  local chosen = search.lowest(samples, sample, tolerance)
  for i = span.first, span.first + span.count - 1 do
    t[i] = chosen.t
  end
end

---@param tunables { count: integer, low: number, high: number, together: boolean }[]
---@param try ShapeTrial remembers the best trial itself
---@param tolerance? number in the logarithms
return function(tunables, try, tolerance)
  local t, low, high, spans = {}, {}, {}, {}
  for i, tunable in ipairs(tunables) do
    spans[i] = { first = #t + 1, count = tunable.count, low = tunable.low, high = tunable.high }
    for _ = 1, tunable.count do
      t[#t + 1], low[#low + 1], high[#high + 1] =
        tunable.together and -1.2 or 0, tunable.low, tunable.high + (tunable.count > 1 and 3 or 0)
    end
  end
  local alone = #t == 1 and tunables[1].together
  for i, tunable in ipairs(tunables) do
    if tunable.together then scan(try, t, spans[i], alone and (tolerance or 3e-3) or 0.3) end
  end
  if alone then return end
  local base = try(t).score
  if base == math.huge then return end
  require("solvers.native").minimize(
    function(at) return math.min(try(at).score - base, 1e4) end,
    t,
    arrays.array(low) - 1,
    arrays.array(high) + 1,
    tolerance or 1e-2,
    0.7
  )
end
