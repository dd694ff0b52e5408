-- Minimizes under term <= limit by finding its multiplier nu: the term falls as nu rises. Each solve gives a lower
-- bound on the optimum, and a blend of one from each side of the limit is feasible and gives an upper one. Where
-- the term jumps across the limit, as in a linear program, that blend is the answer.
local arrays = require "linalg.arrays"
local check = require "base.check"

---@class Bounded
---@field limit number
---@field start number log nu
---@field tolerance number
---@field solve fun(nu: number): Result, number, number the result, its objective without the term, and the term

local STEP, MOST_STEPS = 2.5, 60

---@param low table whose term is above the limit
---@param high table
---@param share number of the first
---@return Result
local function blend(low, high, share)
  local a, b = low.result, high.result
  local result = setmetatable({ z = {}, residuals = {} }, { __index = share > 0.5 and a or b })
  for _, name in ipairs { "z", "residuals" } do
    for i, v in ipairs(b[name]) do
      result[name][i] = v + share * (a[name][i] - v)
    end
  end
  result.zeros = {}
  for j, zeros in pairs(b.zeros) do
    local both = arrays.stack { zeros, share > 0 and (a.zeros[j] or arrays.zeros(0)) or zeros }
    result.zeros[j] = #both > 0 and arrays.where(arrays.accumulate(arrays.ones(#both), both, both:max()), 1) or nil
  end
  return result
end

---@param result Result
---@param gap number
---@param steps integer
---@return Result
local function judged(result, gap, steps)
  local verdict = setmetatable({ gap = math.max(gap, result.verdict.gap) }, { __index = result.verdict })
  return (setmetatable({ verdict = verdict, steps = steps }, { __index = result }))
end

---@param problem Bounded
---@param who string
---@return Result result
---@return number? least the term's least value, if that is above the limit
return function(problem, who)
  local limit, goal, steps, floor = problem.limit, problem.tolerance / 100, 0, -math.huge
  ---@param t number
  ---@return table
  local function sample(t)
    local nu = math.exp(t)
    local result, objective, term = problem.solve(nu)
    if term ~= term then check.fail("%s: the bounded term is not a number", who) end
    local weighed, sound = nu > 0 and nu * term or 0, result.verdict.gap <= problem.tolerance
    steps, floor = steps + result.steps, math.max(floor, sound and objective + weighed - nu * limit or floor)
    return { t = t, nu = nu, result = result, objective = objective, term = term, sound = sound }
  end
  local last, low, high, freed = sample(problem.start), nil, nil, false
  -- What counts as nothing, in the objective and in the term.
  local scale = 1e-7 * (math.abs(last.objective) + last.nu * math.min(math.abs(limit), last.term)) + 1e-300
  local nothing = 1e-10 * (last.term + math.abs(last.objective) / last.nu)
  for _ = 1, MOST_STEPS do
    if last.result.infeasible then return last.result end
    local excess, size = last.term - limit, math.abs(last.objective) + scale
    low, high = excess > 0 and last or low, excess <= 0 and last or high
    if low and high then break end
    -- A limit at the term's least value may be met only as nu grows without end.
    local met = excess <= 0 or limit == 0 and excess <= nothing
    if met and last.nu * math.abs(excess) <= goal * size or low and excess <= 1e-13 * limit then
      return judged(last.result, 0, steps)
    end
    if low and size <= 1e-9 * last.nu * excess then return last.result, last.term end
    -- A bound far from active would take nu down to where the solves are ill-conditioned, so 0 is tried.
    if high and not freed and (last.nu * last.term <= goal * size or not last.sound) then
      local free = sample(-math.huge)
      if free.sound and free.term <= limit then return judged(free.result, 0, steps) end
      freed = true
    end
    last = sample(last.t + (low and STEP or -2 * STEP))
  end
  if not (low and high) then return judged(last.result, math.huge, steps), low and last.term end
  local share, gap
  for step = 1, MOST_STEPS do
    share = (limit - high.term) / (low.term - high.term)
    local ceiling = high.objective + share * (low.objective - high.objective)
    gap = math.max(ceiling - floor, 0) / (math.abs(ceiling) + scale)
    if gap <= goal or high.t - low.t < 1e-13 then break end
    -- By turns, the secant on the term, and where the two lower bounds cross, which ends a linear program's search.
    local crossing = math.log((high.objective - low.objective) / (low.term - high.term))
    local t = step % 2 == 1 and high.t + share * (low.t - high.t) or crossing
    last = sample(t > low.t and t < high.t and t or (low.t + high.t) / 2)
    if last.term > limit then
      low = last
    else
      high = last
    end
  end
  return judged(blend(low, high, share), gap, steps)
end
