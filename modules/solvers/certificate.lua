-- The one test of every convex solver's answer. For x and any y in the conjugates' domains,
--
--     G = sum [g(r) + g*(y) - y r] + |x|'|A'y|
--
-- bounds how far the objective is above the optimum, but that the last term has x in place of the optimal x. An answer
-- must also meet the constraints and have a small A'y. Complementarity alone would prove nothing, and G is never
-- taken relative to |x|: a wrong answer with a large x would pass.
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local operator = require "linalg.operator"

---Rows A x - b, under the sum of some atoms.
---@class Stage
---@field A Operator
---@field b Array
---@field role string
---@field atoms ConvexAtom[]
---@field sizes Array the norms of A's columns
---@field size? number which they share; a strict verdict then needs no `sizes`
---@field row_norms? Array kept once they have been needed
---@field transposed? Operator likewise
---@field data? boolean whether its rows are data

---@class Verdict
---@field value number
---@field excess number G
---@field gap number G, less what rounding x explains, relative to the objective
---@field violation number of the constraints, relative
---@field imbalance number A'y, relative
---@field residuals Array[] by stage
---@field pull Array A'y
---@field magnitude number the objective with no cancellation between terms
---@field costs number[] by stage, its part of that
---@field gaps number[] by stage, its part of the sum in G
---@field misses number[] by stage, how far its constraints are from holding
---@field sizes Array of the terms of A'y, in a strict verdict

---What counts as nothing: in each stage's value, in each entry of A'y, in x, and of that value as the rounding of x.
---@alias Floors { values: number[], pull: Array|number, size: number, dust?: number[] }

local certificate = {}

-- Copying out the columns in use beats a whole product above this many columns, if at most one in so many is in use.
local MANY_COLUMNS, SPARSE_X = 64, 8

-- The share of the data's own size that stands in for an objective or a pull near zero. At the default tolerance the
-- test is then at a few roundings of the data.
local DATA_SHARE = 1e-7

-- Residuals of this share of the data are an exact fit.
local EXACT_FIT = 1e-6

-- Constraints are held to one digit more than the objective, since a user can check them directly.
certificate.STRICTER = 10

---A x - b, from the columns in use alone where those are few.
---@param stage Stage
---@param x Array
---@return Array
local function residual(stage, x)
  local A = stage.A
  if operator.is_dense(A) and A.cols > MANY_COLUMNS and not arrays.flaws(x) then
    local used = arrays.where(arrays.abs(x), 0)
    if SPARSE_X * #used < #x then return arrays.add(arrays.take_columns(A, used) * x:take(used), stage.b, -1) end
  end
  return operator.apply_onto(A, x, false, stage.b, -1)
end

---@param stages Stage[]
---@param x Array
---@param known? table<integer, Array>
---@return Array[]
function certificate.residuals(stages, x, known)
  local residuals = {}
  for k, stage in ipairs(stages) do
    residuals[k] = known and known[k] or residual(stage, x)
  end
  return residuals
end

---@param total? Array
---@param stage Stage
---@param y Array
---@param known? Array A'y
---@return Array the total with A'y added
local function with_pull(total, stage, y, known)
  if known then return total and arrays.add(total, known) or known:copy() end
  if total then return operator.apply_onto(stage.A, y, true, total, 1) end
  return operator.apply(stage.A, y, true)
end

---The sum over the stages of A' times the sum of a vector per atom, and the size of its terms by column.
---@param stages Stage[]
---@param of fun(k: integer, i: integer): Array?
---@param linear? Array the slope of a linear term in the objective, which is added
---@param known? table<integer, Array> for some stages, vectors with the same total as their products
---@return Array pull
---@return Array sizes one number instead, where all stages have a `size`
function certificate.pull(stages, of, linear, known)
  local total = linear and linear:copy()
  local sizes, shared = linear and arrays.abs(linear), 0
  for k, stage in ipairs(stages) do
    local sum, size = nil, 0
    for i in ipairs(stage.atoms) do
      local y = of(k, i)
      if y then
        sum = arrays.plus(sum, y)
        size = size + math.sqrt(arrays.squares(y))
      end
    end
    if sum then
      total = with_pull(total, stage, sum, known and known[k])
      if stage.size then
        shared = shared + size * stage.size
      else
        sizes = sizes and arrays.add(sizes, stage.sizes, size) or size * stage.sizes
      end
    end
  end
  if sizes and shared > 0 then sizes = sizes + shared end
  return total or arrays.zeros(stages[1].A.cols), sizes or shared --[[@as Array]]
end

---The largest entry of a pull, each relative to its size.
---@param pull Array
---@param sizes Array|number
---@return number
function certificate.imbalance(pull, sizes)
  if type(sizes) == "number" then return arrays.largest(pull) / (sizes > 0 and sizes or 1) end
  return arrays.largest_share(pull, sizes)
end

---@param top number
---@param bottom number
---@return number
local function ratio(top, bottom)
  if top == 0 then return 0 end
  return top / bottom
end

---@param verdict Verdict
---@return Verdict the same, which fails any test if some figure is not a number
local function defined(verdict)
  if verdict.gap ~= verdict.gap or verdict.imbalance ~= verdict.imbalance then
    verdict.gap = math.huge
    verdict.imbalance = math.huge
  end
  return verdict
end

---The verdict with no allowance for rounding, or for an objective near zero. Any violation fails it.
---@param stages Stage[]
---@param x Array
---@param y Array[][] by stage and atom; moved into the conjugates' domains
---@param residuals? Array[] at x, if they are known
---@param linear? Array the slope of a linear term in the objective
---@param pulls? table<integer, Array> A'y of stages whose y is sure to be in its domain, if that is known
---@return Verdict
function certificate.strict(stages, x, y, residuals, linear, pulls)
  local verdict = { value = 0, excess = 0, magnitude = 0, violation = 0, misses = {}, costs = {}, gaps = {} }
  verdict.residuals = residuals or certificate.residuals(stages, x)
  for k, stage in ipairs(stages) do
    verdict.misses[k] = 0
    verdict.gaps[k] = 0
    local cost, total = 0, 0
    for i, atom in ipairs(stage.atoms) do
      local value, gap, violation = atom:certify(verdict.residuals[k], y[k][i])
      total = total + value
      verdict.excess = verdict.excess + gap
      verdict.gaps[k] = verdict.gaps[k] + gap
      verdict.misses[k] = math.max(verdict.misses[k], math.sqrt(violation))
      if violation > 0 then verdict.violation = math.huge end
      if not atom.barrier then cost = cost + math.abs(value) end
    end
    -- A barrier's two sides cancel to first order, so only their sum counts.
    verdict.costs[k] = math.max(cost, math.abs(total))
    verdict.value = verdict.value + total
    verdict.magnitude = verdict.magnitude + verdict.costs[k]
  end
  verdict.pull, verdict.sizes = certificate.pull(stages, function(k, i) return y[k][i] end, linear, pulls)
  verdict.excess = verdict.excess + arrays.magnitude(x, verdict.pull)
  verdict.gap = ratio(math.max(verdict.excess, 0), verdict.magnitude)
  verdict.imbalance = certificate.imbalance(verdict.pull, verdict.sizes)
  return defined(verdict)
end

---The objective of an exact fit to data of zero, in which the terms of each loss's A x cancel.
---@param stages Stage[]
---@param x Array
---@return number
local function cancelled_value(stages, x)
  local total = 0
  for _, stage in ipairs(stages) do
    if stage.role == "loss" then
      local size = (stage.sizes * x):norm() / math.sqrt(#stage.b)
      for _, atom in ipairs(stage.atoms) do
        total = total + atom:cost(arrays.constant(#stage.b, EXACT_FIT * size))
      end
    end
  end
  return total
end

---The objective over that of an exact fit. It is taken stage by stage, or a huge multiplier's floor and dust would hide
---the other stages' costs. No stage is held to less than the lightest loss is.
---@param costs number[]
---@param stages Stage[]
---@param x Array
---@param floors Floors
---@return number
local function inexactness(costs, stages, x, floors)
  if #floors.values == 0 then return math.huge end
  local least, total = math.huge, 0
  for k, value in ipairs(floors.values) do
    if value > 0 and stages[k].role == "loss" then least = math.min(least, value) end
  end
  if least == math.huge then least = cancelled_value(stages, x) end
  for k, cost in ipairs(costs) do
    local dust = floors.dust and floors.dust[k] or 0
    total = total + ratio(math.max(cost - dust, 0), math.max(floors.values[k], least))
  end
  return total
end

---A strict verdict with those allowances.
---@param strict Verdict
---@param stages Stage[]
---@param x Array
---@param y Array[][]
---@param floors Floors
---@return Verdict
function certificate.allowing(strict, stages, x, y, floors)
  local verdict = copy(strict, { violation = 0, sizes = false })
  local rounding, work = 0, 0 -- what rounding the residuals could add to the excess; |y|'|b|
  for k, stage in ipairs(stages) do
    local data = math.sqrt(arrays.squares(stage.b))
    local size = data + (stage.sizes * x):norm()
    if strict.misses[k] > 0 then
      local violation = strict.misses[k] / (size + floors.size * stage.sizes:norm())
      verdict.violation = math.max(verdict.violation, violation)
    end
    local steepest, duals = 0, 0
    for i, atom in ipairs(stage.atoms) do
      steepest = steepest + atom:slopes(y[k][i])
      if stage.role ~= "loss" then duals = duals + y[k][i]:norm() end
      if data > 0 then work = work + arrays.magnitude(y[k][i], stage.b) end
    end
    local blur = arrays.EPSILON * size
    local explained = blur * steepest
    -- Under a huge multiplier a kink's slopes are far above its duals, and must not excuse the loss's gap.
    if stage.role ~= "loss" then explained = math.min(explained, math.max(strict.gaps[k], 0) + blur * duals) end
    rounding = rounding + explained
  end
  verdict.imbalance = certificate.imbalance(strict.pull, strict.sizes + floors.pull)
  verdict.gap = ratio(math.max(strict.excess - rounding, 0), strict.magnitude + DATA_SHARE * work)
  -- No term is below zero, so a tiny objective is itself a bound; then no y is needed.
  local share = inexactness(strict.costs, stages, x, floors)
  if share < math.max(verdict.gap, verdict.imbalance) then
    verdict.gap = share
    verdict.imbalance = 0
  end
  return defined(verdict)
end

---@param stages Stage[]
---@param x Array
---@param y Array[][]
---@param floors Floors
---@param residuals? Array[]
---@param linear? Array
---@param pulls? table<integer, Array>
---@return Verdict
function certificate.of(stages, x, y, floors, residuals, linear, pulls)
  return certificate.allowing(certificate.strict(stages, x, y, residuals, linear, pulls), stages, x, y, floors)
end

---How many times the tolerance the worst of a verdict's three figures is.
---@param verdict Verdict
---@param tolerance number
---@return number
function certificate.shortfall(verdict, tolerance)
  return math.max(verdict.gap, verdict.imbalance, certificate.STRICTER * verdict.violation) / tolerance
end

---Each stage's value at an exact fit; none if some term may be negative.
---@param stages Stage[]
---@return number[]
function certificate.least_values(stages)
  local values = {}
  for k, stage in ipairs(stages) do
    values[k] = 0
    for _, atom in ipairs(stage.atoms) do
      if atom.signed then return {} end
      values[k] = values[k] + atom:cost(EXACT_FIT * arrays.abs(stage.b))
    end
  end
  return values
end

---What counts as nothing, for a solver that has no better idea.
---@param stages Stage[]
---@return Floors
function certificate.floors(stages)
  local pull = 0 ---@type Array|number
  for _, stage in ipairs(stages) do
    if stage.role == "loss" then
      local slope = DATA_SHARE * stage.atoms[1]:cost(arrays.abs(stage.b)) / (stage.b:norm() + arrays.TINY)
      pull = pull + slope * stage.sizes
    end
  end
  return { values = certificate.least_values(stages), pull = pull, size = 0 }
end

return certificate
