-- Minimizes under term <= limit by finding its multiplier nu: the term falls as nu rises. Each solve gives a lower
-- bound on the optimum, and a blend of one from each side of the limit is feasible and gives an upper one. Where
-- the term jumps across the limit, as in a linear program, that blend is the answer.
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
  result.zeros = share > 0 and a.zeros or b.zeros
  return result
end

---@param result Result
---@param gap number
---@param steps integer
---@return Result
local function judged(result, gap, steps)
  local verdict = setmetatable({ gap = math.max(gap, result.verdict.gap) }, { __index = result.verdict })
  return setmetatable({ verdict = verdict, steps = steps }, { __index = result })
end

---@param problem Bounded
---@param who string
---@return Result, number? least the term's least value, if that is above the limit
return function(problem, who)
  local limit, goal, steps, floor, scale = problem.limit, problem.tolerance / 100, 0, -math.huge, nil
  ---@param t number
  ---@return table
  local function sample(t)
    local result, objective, term = problem.solve(math.exp(t))
    if term ~= term then check.fail("%s: the bounded term is not a number", who) end
    steps, floor = steps + result.steps, math.max(floor, objective + math.exp(t) * (term - limit))
    scale = scale or 1e-7 * (math.abs(objective) + math.exp(t) * math.min(limit, term)) + 1e-300
    return { t = t, result = result, objective = objective, term = term }
  end
  local last, low, high = sample(problem.start), nil, nil
  for _ = 1, MOST_STEPS do
    if last.result.infeasible then return last.result end
    if last.term > limit then
      low = last
    else
      high = last
    end
    if low and high then break end
    local nu = math.exp(last.t)
    if high and nu * (limit - last.term) <= goal * (math.abs(last.objective) + scale) then
      return judged(last.result, 0, steps)
    end
    if low and math.abs(last.objective) + scale <= 1e-9 * nu * (last.term - limit) then
      return last.result, last.term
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
