-- The one test of every convex solver's answer. For x and any y in the conjugates' domains,
--
--     G = sum [g(r) + g*(y) - y r] + |x|'|A'y|
--
-- bounds how far the objective is above the optimum, but that the last term has x in place of the optimal x.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

---Rows A x - b, under the sum of some atoms.
---@class Stage
---@field A Operator
---@field b Array
---@field role string
---@field atoms ConvexAtom[]
---@field sizes Array the norms of A's columns
---@field row_norms? Array
---@field transposed? Operator
---@field last? Array the residuals that Newton's method last left
---@field data? boolean whether its rows are data

---@class Verdict
---@field value number
---@field excess number G
---@field gap number G, less what rounding x explains, relative to the objective
---@field violation number of the constraints, relative
---@field imbalance number A'y, relative
---@field residuals Array[] by stage
---@field pull Array A'y

local certificate = {}

---@param stages Stage[]
---@param x Array
---@return Array[]
function certificate.residuals(stages, x)
  local residuals = {}
  for k, stage in ipairs(stages) do
    local A = stage.A
    local used = operator.is_dense(A) and A.cols > 64 and not arrays.flaws(x) and arrays.where(arrays.abs(x), 0)
    local Ax = used and 8 * #used < #x and arrays.take_columns(A, used) * x:take(used) or operator.apply(A, x)
    residuals[k] = arrays.place(Ax, stage.b, 0, 0, -1)
  end
  return residuals
end

---The sum over the stages of A' times the sum of a vector per atom, and the size of its terms by column.
---@param stages Stage[]
---@param of fun(k: integer, i: integer): Array?
---@return Array, Array
function certificate.pull(stages, of)
  local total, sizes = arrays.zeros(stages[1].A.cols), arrays.zeros(stages[1].A.cols)
  for k, stage in ipairs(stages) do
    local sum
    for i in ipairs(stage.atoms) do
      local y = of(k, i)
      sum = sum and y and sum + y or sum or y
      if y then arrays.place(sizes, stage.sizes, 0, 0, math.sqrt(arrays.squares(y))) end
    end
    if sum then arrays.place(total, operator.apply(stage.A, sum, true), 0, 0, 1) end
  end
  return total, sizes
end

---The same for dual variables, with the slope of the objective's linear term if it has one.
---@param stages Stage[]|{ tilt?: Array }
---@param of fun(k: integer, i: integer): Array?
---@return Array, Array
function certificate.balance(stages, of)
  local total, sizes = certificate.pull(stages, of)
  if stages.tilt then return total + stages.tilt, sizes + arrays.abs(stages.tilt) end
  return total, sizes
end

---@param top number
---@param bottom number
---@return number
local function ratio(top, bottom) return top == 0 and 0 or top / bottom end

---@param stages Stage[]
---@param x Array
---@param y Array[][] by stage and atom; moved into the conjugates' domains
---@param floors { value: number, pull: Array|number, size: number } what counts as nothing
---@param residuals? Array[]
---@return Verdict
function certificate.of(stages, x, y, floors, residuals)
  local verdict = { value = 0, excess = 0, violation = 0, residuals = residuals or certificate.residuals(stages, x) }
  local rounding, reach, magnitude = 0, 0, 0
  for k, stage in ipairs(stages) do
    local data = math.sqrt(arrays.squares(stage.b))
    local size = data + (stage.sizes * x):norm()
    for i, atom in ipairs(stage.atoms) do
      local value, gap, violation = atom:certify(verdict.residuals[k], y[k][i])
      verdict.value, verdict.excess = verdict.value + value, verdict.excess + gap
      verdict.violation =
        math.max(verdict.violation, ratio(math.sqrt(violation), size + floors.size * stage.sizes:norm()))
      rounding = rounding + arrays.EPSILON * size * atom:slopes(y[k][i])
      reach = reach + (data > 0 and arrays.abs(y[k][i]):dot(arrays.abs(stage.b)) or 0)
      magnitude = magnitude + (atom.barrier and 0 or math.abs(value))
    end
  end
  local pull, sizes = certificate.balance(stages, function(k, i) return y[k][i] end)
  verdict.pull, verdict.excess = pull, verdict.excess + arrays.abs(x):dot(arrays.abs(pull))
  verdict.imbalance = arrays.largest(pull * arrays.reciprocal(sizes + floors.pull))
  magnitude = math.max(magnitude, math.abs(verdict.value))
  verdict.gap = ratio(math.max(verdict.excess - rounding, 0), magnitude + 1e-7 * reach)
  -- No term is below zero, so a tiny objective is itself a bound; then no y is needed.
  local small = floors.value > 0 and ratio(magnitude, floors.value) or math.huge
  if small < math.max(verdict.gap, verdict.imbalance) then
    verdict.gap, verdict.imbalance = small, 0
  end
  if verdict.gap ~= verdict.gap or verdict.imbalance ~= verdict.imbalance then
    verdict.gap, verdict.imbalance = math.huge, math.huge
  end
  return verdict
end

---How many times the tolerance the worst of a verdict's three figures is.
---@param verdict Verdict
---@param tolerance number
---@return number
function certificate.shortfall(verdict, tolerance)
  return math.max(verdict.gap, verdict.imbalance, 10 * verdict.violation) / tolerance
end

---The objective that residuals of a millionth of the data would have; 0 if some term may be negative.
---@param stages Stage[]
---@return number
function certificate.least_value(stages)
  local total = 0
  for _, stage in ipairs(stages) do
    for _, atom in ipairs(stage.atoms) do
      if atom.loss and not atom.exact then return 0 end
      total = total + atom:cost(1e-6 * arrays.abs(stage.b))
    end
  end
  return total
end

---What counts as nothing, for a solver that has no better idea.
---@param stages Stage[]
---@return { value: number, pull: Array|number, size: number }
function certificate.floors(stages)
  local pull = 0 ---@type Array|number
  for _, stage in ipairs(stages) do
    if stage.role == "loss" then
      pull = pull + 1e-7 * stage.atoms[1]:cost(arrays.abs(stage.b)) / (stage.b:norm() + 1e-300) * stage.sizes
    end
  end
  return { value = certificate.least_value(stages), pull = pull, size = 0 }
end

return certificate
