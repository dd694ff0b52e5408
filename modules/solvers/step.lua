-- The linear algebra of a step of Newton's or the interior-point method: dy = W (A dx + e) with A'(y + dy) = 0, as
-- weighted least squares on any back end. The second equation is refined, and so are hard rows, which the factor only
-- weighs heavily.
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local dense = require "linalg.dense"
local eased = require "solvers.eased"
local operator = require "linalg.operator"

---@class Direction
---@field dx Array
---@field dr Array[] by stage
---@field dy Array[][] by stage and atom

---When refinement may stop: at that imbalance, with sizes'|A'y| within `excess`.
---@alias Accuracy { imbalance: number, excess: number, sizes: Array }

---What large cones take from the factored matrix H, which stands for H - V V': `solved` is H^-1 V, and C the Cholesky
---factor of I - V'H^-1 V.
---@alias Downdate { V: Array, solved: Array, C: Array }

---@class Step
---@field system System
---@field stages Stage[]
---@field linear? Array the slope of a linear term in the objective
---@field fixed table<integer, Slab> weighted rows that never change
---@field shared table for the back ends that cones need anew at each step
---@field refines? boolean whether the last direction needed more than one solve
---@field factored Factor|nil
---@field weights Array[] by stage, as factored
---@field roots Array[] of those
---@field downdate? Downdate
local Step = require "base.class"()

-- How many times an equality outweighs the softest of the unknowns that it joins, and a typical one. A pass of
-- refinement gains about the first factor, and half of a double's digits are left for the other rows.
local OVER_SOFTEST, OVER_TYPICAL = 1e7, 10

-- A cone's axis is taken out of sparse rows unless that multiplies their entries by this, and adds that many besides.
local MOST_FILL, FREE_ENTRIES = 20, 1e5

-- Keeps I - V'H^-1 V definite under rounding where a cone has no curvature along its axis.
local DOWNDATE_SHIFT = 1e-13

-- Refinement goes on while a pass halves the error, and so quarters its energy.
local PROGRESS = 2

---@param system System
---@param stages Stage[]
---@param linear? Array
---@return Step
function Step.new(system, stages, linear)
  return setmetatable({ system = system, stages = stages, linear = linear, fixed = {}, shared = {} }, Step)
end

---W v
---@param form Form
---@param v Array
---@return Array
local function times(form, v)
  if form.axes then v = v - operator.apply(form.axes, (1 - form.kept) * operator.apply(form.axes, v), true) end
  return form.W * v
end

---The diagonal of A'W A without the equalities, with a usual value where it is zero.
---@param stages Stage[]
---@param weights Array[]
---@param densely boolean whether the back end is the dense one
---@return Array
---@return Array light for that, the same without the heavier half of the rows. They raise every column that they touch
---but stiffen only as many directions as they are, and its solves lose what an equality weighs beyond them
local function soft_diagonal(stages, weights, densely)
  local diagonal, light = arrays.zeros(stages[1].A.cols), arrays.zeros(stages[1].A.cols)
  local costs, equalities = arrays.zeros(#diagonal), 0
  for k, stage in ipairs(stages) do
    local w = weights[k]
    if stage.atoms[1].equality then
      equalities = equalities + #w
    else
      local squares = operator.column_squares(stage.A, w)
      arrays.add(diagonal, squares)
      if densely and #w > 0 then squares = operator.column_squares(stage.A, arrays.lesser(w, w:median())) end
      arrays.add(light, squares)
      if not stage.atoms[1].constrains then arrays.add(costs, squares) end
    end
  end
  -- A few unknowns without a cost, such as an interpolant's polynomial, are held by the equalities. Under idle bounds
  -- their weights vanish, and would take the equalities' with them.
  local free = arrays.is_zero(costs)
  if free:sum() <= equalities then light = arrays.greater(light, costs:mean() * free) end
  return arrays.filled(diagonal, 1), arrays.filled(light, 1)
end

---Weights in proportion to the other rows' along each equality: far above the softest of the unknowns that it joins,
---and above the stiff ones too, or it would be slow to move those.
---@param stage Stage
---@param diagonal Array
---@param light Array
---@return Array
local function equality_weights(stage, diagonal, light)
  stage.transposed = stage.transposed or operator.transpose(stage.A)
  local softest = arrays.reciprocal(operator.column_squares(stage.transposed, 1 / light))
  local inverse_squares = arrays.reciprocal(operator.column_squares(stage.transposed))
  local typical = operator.column_squares(stage.transposed, diagonal) * inverse_squares ^ 2
  return OVER_SOFTEST * softest + OVER_TYPICAL * typical
end

---Each stage's weights in the factored matrix. An equality has none of its own, and its form gets these for its W.
---@param stages Stage[]
---@param forms Form[][]
---@param densely boolean
---@return Array[]
local function weights_of(stages, forms, densely)
  local weights = {}
  for k, list in ipairs(forms) do
    for _, form in ipairs(list) do
      weights[k] = arrays.plus(weights[k], form.stiffness or form.W)
    end
  end
  local diagonal, light
  for k, stage in ipairs(stages) do
    if stage.atoms[1].equality then
      if not diagonal then
        diagonal, light = soft_diagonal(stages, weights, densely)
      end
      weights[k] = equality_weights(stage, diagonal, light)
      forms[k][1].W = weights[k]
    end
  end
  return weights
end

---@param forms Form[][]
---@return boolean
local function has_cones(forms)
  for _, list in ipairs(forms) do
    for _, form in ipairs(list) do
      if form.axes then return true end
    end
  end
  return false
end

---The rows times the root of W. A cone's part along its axis is taken out of them if that fills in little, and is
---otherwise returned as columns for Woodbury's identity.
---@param stage Stage
---@param weights Array
---@param form Form
---@return Operator, Array?
local function weighted(stage, weights, form)
  local A = operator.scale_rows(stage.A, arrays.sqrt(weights))
  local axes = form.axes
  if not axes then return A end
  local along = operator.compose(axes, A)
  local filled = operator.entries(along) / axes.rows * A.rows
  if not operator.is_dense(A) and filled > MOST_FILL * operator.entries(A) + FREE_ENTRIES then
    return A, operator.dense(operator.scale_rows(along, arrays.sqrt(1 - form.kept))):t()
  end
  local taken = operator.compose(operator.transpose(axes), operator.scale_rows(along, arrays.sqrt(form.kept) - 1))
  return operator.join({ { A, 0, 0 }, { taken, 0, 0 } }, A.rows, A.cols)
end

---A cone's W is not diagonal, so the weights go into the rows, and those into a new back end.
---@param forms Form[][]
---@return Factor?, Array[] columns of V
function Step:factor_cones(forms)
  local slabs, ones, columns = {}, {}, {}
  for k, stage in ipairs(self.stages) do
    local slab = self.fixed[k]
    if not slab then
      local A, V = weighted(stage, self.weights[k], forms[k][1])
      slab = { A = A, long = self.system.plan.long[k] }
      if V then table.insert(columns, V) end
    end
    local atom = stage.atoms[1]
    self.fixed[k] = nil
    if atom.fixed and atom.W == self.weights[k] then self.fixed[k] = slab end
    slabs[k] = slab
    ones[k] = 1
  end
  return self.system:backend_for(slabs, { shared = self.shared }):factor(ones), columns
end

---@param factor Factor
---@param V Array
---@return Downdate? nil if what is left is not definite
local function downdate_of(factor, V)
  local list = {}
  for j = 1, V.cols do
    list[j] = factor:solve(V:col(j))
  end
  local solved = arrays.beside(list)
  local C = -dense.product(V, solved, true) --[[@as Array]]
  if not dense.cholesky(C, 0, 1 + DOWNDATE_SHIFT) then return nil end
  return { V = V, solved = solved, C = C }
end

---@param forms Form[][] by stage and atom
---@return boolean whether the matrix could be factored
function Step:factor(forms)
  self.weights = weights_of(self.stages, forms, self.system.plan.method == "dense")
  self.roots = {}
  self.downdate = nil
  if not has_cones(forms) then
    self.factored = self.system.backend:factor(self.weights)
    return self.factored ~= nil
  end
  local factor, columns = self:factor_cones(forms)
  self.factored = factor
  if not factor then return false end
  if #columns == 0 then return true end
  self.downdate = downdate_of(factor, arrays.beside(columns))
  return self.downdate ~= nil
end

---@param g Array
---@return Array
function Step:solve(g)
  local x = self.factored:solve(g)
  local downdate = self.downdate
  if not downdate then return x end
  local half = dense.solve_triangle(downdate.C, "L", dense.product(downdate.V, x, true))
  return x + downdate.solved * dense.solve_triangle(downdate.C, "L'", half)
end

---The change in x that balances `pull` and what is left of e; and, if the factor kept Q, the change in each stage's y.
---That comes through Q: formed as W (A dx + e), it would lose the digits for which QR was chosen.
---@param forms Form[][]
---@param left Array[][]
---@param pull Array
---@return Array dx, Array[]? dy
function Step:change(forms, left, pull)
  ---@param k integer
  ---@param i integer
  ---@return Array?
  local function weighted_left(k, i) return left[k][i] and times(forms[k][i], left[k][i]) end
  local project = self.factored.project
  if not project then return self:solve(-(pull + certificate.pull(self.stages, weighted_left))) end
  local sides = {}
  for k, list in ipairs(forms) do
    self.roots[k] = self.roots[k] or arrays.sqrt(self.weights[k])
    sides[k] = arrays.zeros(#self.weights[k])
    for i in ipairs(list) do
      if left[k][i] then arrays.add(sides[k], weighted_left(k, i) / self.roots[k]) end
    end
  end
  local dx, v = project(arrays.stack(sides), pull)
  local dy, at = {}, 0
  for k, root in ipairs(self.roots) do
    local form = forms[k][1]
    local scale = root
    if form.stiffness then scale = form.W / root end
    dy[k] = arrays.rows(v, at, #root) * scale
    at = at + #root
  end
  return dx, dy
end

---One solve, added to the direction so far.
---@param forms Form[][]
---@param earlier? Direction
---@param left Array[][] what is left of each form's e; it is updated
---@param pull Array A'(y + dy)
---@return Direction, number missed what the hard rows still miss, as an energy
function Step:correct(forms, earlier, left, pull)
  local dx, stage_dy = self:change(forms, left, pull)
  local direction = { dx = arrays.plus(earlier and earlier.dx, dx), dr = {}, dy = {} }
  local missed = 0
  for k, stage in ipairs(self.stages) do
    local dr = operator.apply(stage.A, dx)
    direction.dr[k] = arrays.plus(earlier and earlier.dr[k], dr)
    direction.dy[k] = {}
    for i, form in ipairs(forms[k]) do
      local dy
      if stage_dy and #forms[k] == 1 then
        dy = stage_dy[k]
      else
        dy = times(form, arrays.plus(left[k][i], dr))
      end
      direction.dy[k][i] = arrays.plus(earlier and earlier.dy[k][i], dy)
      left[k][i] = nil
      if form.hard then
        left[k][i] = form.hard * (direction.dr[k] + form.e)
        missed = missed + arrays.squares(left[k][i], form.W)
      end
    end
  end
  return direction, missed
end

---@param forms Form[][]
---@return Array[][] left each form's e
---@return number missed the energy of the hard rows' part
local function before_solving(forms)
  local left, missed = {}, 0
  for k, list in ipairs(forms) do
    left[k] = {}
    for i, form in ipairs(list) do
      left[k][i] = form.e
      if form.hard then missed = missed + arrays.squares(form.hard * form.e, form.W) end
    end
  end
  return left, missed
end

---@param pull Array
---@param sizes Array of its terms
---@param accuracy? Accuracy
---@return boolean
local function is_balanced(pull, sizes, accuracy)
  local imbalance = certificate.imbalance(pull, sizes)
  if imbalance <= arrays.EPSILON then return true end
  if not accuracy then return false end
  return imbalance <= accuracy.imbalance and accuracy.sizes:dot(arrays.abs(pull)) <= accuracy.excess
end

---@param forms Form[][]
---@param pull Array A'y
---@param passes integer the most solves
---@param accuracy? Accuracy without it, refinement goes on down to rounding
---@return Direction
function Step:direction(forms, pull, passes, accuracy)
  local left, first_missed = before_solving(forms)
  local allowed_miss = (accuracy and accuracy.imbalance or 0) ^ 2 * first_missed
  local last_error, last_missed = math.huge, math.huge
  local last, scale
  for pass = 1, passes - 1 do
    local new, missed = self:correct(forms, last, left, pull)
    local sizes
    pull, sizes = certificate.pull(self.stages, function(k, i) return forms[k][i].y + new.dy[k][i] end, self.linear)
    -- A poor first solve inflates the sizes themselves, so progress is measured on one scale throughout.
    scale = scale or arrays.reciprocal(sizes)
    local new_error = arrays.largest(pull * scale)
    local stalled = pass > 1 and new_error >= last_error / PROGRESS and missed >= last_missed / PROGRESS ^ 2
    if stalled or new_error ~= new_error then
      if new_error <= PROGRESS * last_error then return new end
      return last or new
    end
    self.refines = pass > 1
    if is_balanced(pull, sizes, accuracy) and missed <= allowed_miss then return new end
    last = new
    last_error = new_error
    last_missed = missed
  end
  return (self:correct(forms, last, left, pull))
end

---The trace of the hat matrix under the weights of the last factorization.
---@return fun(): number
function Step:later_edf()
  local factor, weights, stages = self.factored, self.weights, self.stages
  if not factor then
    return function() return 0 / 0 end
  end
  local data = {}
  for k, stage in ipairs(stages) do
    data[k] = stage.data
  end
  local weights_in_rows = type(factor.weights[1]) == "number"
  local backend = self.system.backend
  if not weights_in_rows and backend.heaviest then return eased(backend, factor, stages, data) end
  if not weights_in_rows then return factor:later_edf(data) end
  return function()
    local edf = 0
    for k, stage in ipairs(stages) do
      if data[k] then edf = edf + weights[k]:dot(factor:inverse():forms(stage.A)) end
    end
    return edf
  end
end

return Step
