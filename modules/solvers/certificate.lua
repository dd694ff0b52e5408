-- The one test of every convex solver's answer. For x and any y in the conjugates' domains,
--
--     G = sum [g(r) + g*(y) - y r] + |x|'|A'y|
--
-- bounds how far the objective is above the optimum, but that the last term has x in place of the optimal x. An answer
-- must also meet the constraints and have a small A'y. Complementarity alone would prove nothing, and G is never
-- taken relative to |x|: a wrong answer with a large x would pass.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

---Rows A x - b, under the sum of some atoms.
---@class Stage
---@field A Operator
---@field b Array
---@field role string
---@field atoms ConvexAtom[]
---@field sizes Array the norms of A's columns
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

---What counts as nothing: in the objective, in each entry of A'y, and in x.
---@alias Floors { value: number, pull: Array|number, size: number }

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

---A x, from the columns in use alone where those are few.
---@param A Operator
---@param x Array
---@return Array
local function product(A, x)
  if operator.is_dense(A) and A.cols > MANY_COLUMNS and not arrays.flaws(x) then
    local used = arrays.where(arrays.abs(x), 0)
    if SPARSE_X * #used < #x then return arrays.take_columns(A, used) * x:take(used) end
  end
  return operator.apply(A, x)
end

---@param stages Stage[]
---@param x Array
---@param known? table<integer, Array>
---@return Array[]
function certificate.residuals(stages, x, known)
  local residuals = {}
  for k, stage in ipairs(stages) do
    residuals[k] = known and known[k] or arrays.add(product(stage.A, x), stage.b, -1)
  end
  return residuals
end

---The sum over the stages of A' times the sum of a vector per atom, and the size of its terms by column.
---@param stages Stage[]
---@param of fun(k: integer, i: integer): Array?
---@param linear? Array the slope of a linear term in the objective, which is added
---@param known? table<integer, Array> for some stages, vectors with the same total as their products
---@return Array pull, Array sizes
function certificate.pull(stages, of, linear, known)
  local total = arrays.zeros(stages[1].A.cols)
  local sizes = arrays.zeros(stages[1].A.cols)
  for k, stage in ipairs(stages) do
    local sum
    for i in ipairs(stage.atoms) do
      local y = of(k, i)
      if y then
        sum = arrays.plus(sum, y)
        arrays.add(sizes, stage.sizes, math.sqrt(arrays.squares(y)))
      end
    end
    if sum then arrays.add(total, known and known[k] or operator.apply(stage.A, sum, true)) end
  end
  if linear then return total + linear, sizes + arrays.abs(linear) end
  return total, sizes
end

---The largest entry of a pull, each relative to its size.
---@param pull Array
---@param sizes Array
---@return number
function certificate.imbalance(pull, sizes) return arrays.largest(pull * arrays.reciprocal(sizes)) end

---@param top number
---@param bottom number
---@return number
local function ratio(top, bottom)
  if top == 0 then return 0 end
  return top / bottom
end

---The atoms' figures, added up. `rounding` is the part of the excess that rounding the residuals could cause, `work`
---is |y|'|b|, and `magnitude` is the objective with no cancellation between terms.
---@param stages Stage[]
---@param x Array
---@param y Array[][]
---@param floors Floors
---@param residuals Array[]
---@return { value: number, excess: number, violation: number, rounding: number, work: number, magnitude: number }
local function totals(stages, x, y, floors, residuals)
  local sum = { value = 0, excess = 0, violation = 0, rounding = 0, work = 0, magnitude = 0 }
  for k, stage in ipairs(stages) do
    local data = math.sqrt(arrays.squares(stage.b))
    local size = data + (stage.sizes * x):norm()
    for i, atom in ipairs(stage.atoms) do
      local value, gap, violation = atom:certify(residuals[k], y[k][i])
      sum.value = sum.value + value
      sum.excess = sum.excess + gap
      sum.violation = math.max(sum.violation, ratio(math.sqrt(violation), size + floors.size * stage.sizes:norm()))
      sum.rounding = sum.rounding + arrays.EPSILON * size * atom:slopes(y[k][i])
      if data > 0 then sum.work = sum.work + arrays.abs(y[k][i]):dot(arrays.abs(stage.b)) end
      if not atom.barrier then sum.magnitude = sum.magnitude + math.abs(value) end
    end
  end
  return sum
end

---@param stages Stage[]
---@param x Array
---@param y Array[][] by stage and atom; moved into the conjugates' domains
---@param floors Floors
---@param residuals? Array[] at x, if they are known
---@param linear? Array the slope of a linear term in the objective
---@param pulls? table<integer, Array> A'y of stages whose y is sure to be in its domain, if that is known
---@return Verdict
function certificate.of(stages, x, y, floors, residuals, linear, pulls)
  residuals = residuals or certificate.residuals(stages, x)
  local sum = totals(stages, x, y, floors, residuals)
  local pull, sizes = certificate.pull(stages, function(k, i) return y[k][i] end, linear, pulls)
  local excess = sum.excess + arrays.abs(x):dot(arrays.abs(pull))
  local imbalance = certificate.imbalance(pull, sizes + floors.pull)
  local magnitude = math.max(sum.magnitude, math.abs(sum.value))
  local gap = ratio(math.max(excess - sum.rounding, 0), magnitude + DATA_SHARE * sum.work)
  -- No term is below zero, so a tiny objective is itself a bound; then no y is needed.
  if floors.value > 0 and magnitude / floors.value < math.max(gap, imbalance) then
    gap = magnitude / floors.value
    imbalance = 0
  end
  if gap ~= gap or imbalance ~= imbalance then
    gap = math.huge
    imbalance = math.huge
  end
  return {
    value = sum.value,
    excess = excess,
    gap = gap,
    violation = sum.violation,
    imbalance = imbalance,
    residuals = residuals,
    pull = pull,
  }
end

---How many times the tolerance the worst of a verdict's three figures is.
---@param verdict Verdict
---@param tolerance number
---@return number
function certificate.shortfall(verdict, tolerance)
  return math.max(verdict.gap, verdict.imbalance, certificate.STRICTER * verdict.violation) / tolerance
end

---The objective of an exact fit; 0 if some term may be negative.
---@param stages Stage[]
---@return number
function certificate.least_value(stages)
  local total = 0
  for _, stage in ipairs(stages) do
    for _, atom in ipairs(stage.atoms) do
      if atom.signed then return 0 end
      total = total + atom:cost(EXACT_FIT * arrays.abs(stage.b))
    end
  end
  return total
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
  return { value = certificate.least_value(stages), pull = pull, size = 0 }
end

return certificate
