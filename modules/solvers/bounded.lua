-- Minimizes under term <= limit by finding its multiplier nu: the term falls as nu rises. Each solve gives a lower
-- bound on the optimum, and a blend of one from each side of the limit is feasible and gives an upper one. Where
-- the term jumps across the limit, as in a linear program, that blend is the answer.
local Fit = require "solvers.fit"
local arrays = require "linalg.arrays"
local balance = require "solvers.balance"
local check = require "base.check"
local copy = require "base.copy"

---One solve.
---@class BoundedSample
---@field t number log nu
---@field nu number
---@field fit Fit
---@field objective number without the bounded term
---@field term number
---@field sound boolean

---@class Bounded
---@field model Model
---@field multipliers number[]
---@field limit number
---@field tolerance number
---@field goal number the gap to aim for
---@field floor number the best lower bound so far
---@field scale number what counts as nothing in the objective
---@field steps integer
local Bounded = require "base.class"()

-- The stride in log nu while the limit is looked for, which 60 of cover the range of a double's square root.
local STEP, MOST_STEPS = 2.5, 60

-- What counts as nothing: in the objective and in the term, as shares of their first sizes; and between two numbers.
local NO_OBJECTIVE, NO_TERM, ROUNDING = 1e-7, 1e-10, 1e-13

-- The gap that is aimed for, as a share of the tolerance. The first-order method's solves are only just within that.
local GOAL, ITERATED_GOAL = 0.01, 0.5

-- The term is at its least once the objective is below this share of what the excess costs.
local CRUSHED = 1e-9

---Solves without the terms whose multiplier is 0.
---@param model Model
---@param multipliers number[]
---@param tolerance number
---@return Fit?
local function without_zeros(model, multipliers, tolerance)
  local kept = {}
  local rest = model:edited(function(term, k)
    if multipliers[k] == 0 then return nil end
    kept[#kept + 1] = multipliers[k]
    return term
  end, { general = not model.iterates })
  local fit = rest:solve(kept, tolerance)
  return fit and copy(fit, { model = model, multipliers = multipliers, residuals = {}, values = {} })
end

---@param t number
---@return BoundedSample
function Bounded:sample(t)
  local model, nu = self.model, math.exp(t)
  local bound, multipliers = model.purpose.bound, {}
  for k, term in ipairs(model.terms) do
    multipliers[k] = term.auto == bound and nu * term.factor or self.multipliers[k]
  end
  local fit = (nu > 0 and model.solve or without_zeros)(model, multipliers, self.tolerance)
  if not fit then check.fail("%s: the problem is ill-conditioned, or leaves some unknowns undetermined", model.who) end
  ---@cast fit Fit
  local sample = { t = t, nu = nu, fit = fit, term = 0, sound = fit.gap <= self.tolerance }
  sample.objective = fit:total(function(term) return term.auto ~= bound and term:costs() end)
  for k, term in ipairs(model.terms) do
    if term.auto == bound then sample.term = sample.term + term.factor * fit:value(k) end
  end
  if sample.term ~= sample.term then check.fail("%s: the bounded term is not a number", model.who) end
  self.steps = self.steps + fit.steps
  local weighed = nu > 0 and nu * (sample.term - self.limit) or 0
  if sample.sound then self.floor = math.max(self.floor, sample.objective + weighed) end
  return sample
end

---@param above Fit whose term is above the limit
---@param below Fit
---@param share number of the first
---@return Fit
local function blend(above, below, share)
  local z, residuals, zeros = {}, {}, {}
  for j, v in ipairs(below.z) do
    z[j] = v + share * (above.z[j] - v)
  end
  for k in ipairs(below.model.terms) do
    residuals[k] = below:residual(k) + share * (above:residual(k) - below:residual(k))
  end
  for j, own in pairs(below.zeros) do
    local both = arrays.stack { own, share > 0 and (above.zeros[j] or arrays.zeros(0)) or own }
    if #both > 0 then zeros[j] = arrays.where(arrays.accumulate(arrays.ones(#both), both, both:max()), 1) end
  end
  return copy(share > 0.5 and above or below, { z = z, residuals = residuals, zeros = zeros, values = {} })
end

---@param fit Fit
---@param gap number
---@return Fit
function Bounded:judged(fit, gap)
  gap = math.max(gap, fit.gap)
  return Fit.new(copy(fit, { gap = gap, verdict = copy(fit.verdict, { gap = gap }), steps = self.steps }))
end

---@param least BoundedSample
---@return Fit
function Bounded:infeasible(least)
  local sentence = "the problem is infeasible: the bounded term cannot be less than %.6g, and its bound is %.6g"
  return copy(least.fit, { infeasible = true, trouble = sentence:format(least.term, self.limit) })
end

---Strides until there is a sample on each side of the limit, unless the answer turns up on the way.
---@param last BoundedSample
---@return Fit? answer, BoundedSample? above, BoundedSample? below
function Bounded:bracket(last)
  local limit, above, below, freed = self.limit, nil, nil, false
  local nothing = NO_TERM * (last.term + math.abs(last.objective) / last.nu)
  for _ = 1, MOST_STEPS do
    if last.fit.infeasible then return last.fit end
    local excess, size = last.term - limit, math.abs(last.objective) + self.scale
    if excess > 0 then
      above = last
    else
      below = last
    end
    if above and below then return nil, above, below end
    -- A limit at the term's least value may be met only as nu grows without end.
    local met = excess <= 0 or limit == 0 and excess <= nothing
    if met and last.nu * math.abs(excess) <= self.goal * size then return self:judged(last.fit, 0) end
    if above and excess <= ROUNDING * limit then return self:judged(last.fit, 0) end
    if above and size <= CRUSHED * last.nu * excess then return self:infeasible(last) end
    -- A bound far from active would take nu down to where the solves are ill-conditioned, so 0 is tried.
    if below and not freed and (last.nu * last.term <= self.goal * size or not last.sound) then
      local free = self:sample(-math.huge)
      if free.sound and free.term <= limit then return self:judged(free.fit, 0) end
      freed = true
    end
    last = self:sample(last.t + (above and STEP or -2 * STEP))
  end
  return above and self:infeasible(last) or self:judged(last.fit, math.huge)
end

---@param above BoundedSample
---@param below BoundedSample
---@return Fit
function Bounded:narrow(above, below)
  local share, gap
  for step = 1, MOST_STEPS do
    share = (self.limit - below.term) / (above.term - below.term)
    local ceiling = below.objective + share * (above.objective - below.objective)
    gap = math.max(ceiling - self.floor, 0) / (math.abs(ceiling) + self.scale)
    if gap <= self.goal or below.t - above.t < ROUNDING then break end
    -- By turns, the secant on the term, and where the two lower bounds cross, which ends a linear program's search.
    local t = below.t + share * (above.t - below.t)
    if step % 2 == 0 then t = math.log((below.objective - above.objective) / (above.term - below.term)) end
    local new = self:sample(t > above.t and t < below.t and t or (above.t + below.t) / 2)
    if new.term > self.limit then
      above = new
    else
      below = new
    end
  end
  return self:judged(blend(above.fit, below.fit, share), gap)
end

---The nu at which the bounded terms are in balance with the main loss, or, if they hold that loss, with another term.
---@param model Model
---@param multipliers number[]
---@return number
local function balanced(model, multipliers)
  local own, other
  for k, term in ipairs(model.terms) do
    if term.auto == model.purpose.bound then
      own = k == model.main and k or own or k
    elseif term:costs() then
      other = k == model.main and k or other or k
    end
  end
  if not (own and other) then return 1 end
  return multipliers[other] / balance(model, other) * balance(model, own) / model.terms[own].factor
end

---@param model Model
---@param multipliers number[] those of the bounded terms are to be found
---@param tolerance number
---@return Fit
return function(model, multipliers, tolerance)
  local limit = model.purpose.bound.limit
  local self = { model = model, multipliers = multipliers, limit = limit, tolerance = tolerance, steps = 0 }
  self.goal = tolerance * (model.iterates and ITERATED_GOAL or GOAL)
  self.floor = -math.huge
  setmetatable(self, Bounded)
  local first = self:sample(math.log(balanced(model, multipliers)))
  self.scale = NO_OBJECTIVE * (math.abs(first.objective) + first.nu * math.min(math.abs(limit), first.term))
    + arrays.TINY
  local answer, above, below = self:bracket(first)
  return answer or self:narrow(assert(above), assert(below))
end
