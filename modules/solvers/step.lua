-- The linear algebra of a step of Newton's or the interior-point method: dy = W (A dx + e) with A'(y + dy) = 0, as
-- weighted least squares on any back end. The second equation is refined, and so are hard rows, which the factor only
-- weighs heavily.
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---@class Step
---@field system System
---@field stages Stage[]
---@field fixed table<integer, Slab> weighted rows that never change
---@field shared table
---@field refines? boolean whether the last direction needed more than one solve
---@field factored Factor|nil
---@field weights Array[] by stage, as factored
---@field roots Array[] of those
---@field lighter? { V: Array, solved: Array, C: Array } what large cones take from the factored matrix
local Step = require "base.class"()

-- How many times stiffer than the rest of the problem an equality is made.
local STIFFNESS = 1e7

---@param system System
---@param stages Stage[]
---@return Step
function Step.new(system, stages)
  return setmetatable({ system = system, stages = stages, fixed = {}, shared = {} }, Step)
end

---@param form Form
---@param v Array
---@return Array
local function times(form, v)
  if form.axes then v = v - operator.apply(form.axes, (1 - form.kept) * operator.apply(form.axes, v), true) end
  return form.W * v
end

---Gives each equality a weight in proportion to the other rows' along it: far above the softest of the unknowns that it
---joins, and above the stiff ones too, or it would be slow to move those.
---@param forms Form[][]
---@param weights Array[]
function Step:level(forms, weights)
  local diagonal
  for k, stage in ipairs(self.stages) do
    if stage.atoms[1].equality then
      if not diagonal then
        diagonal = arrays.zeros(stage.A.cols)
        for j, other in ipairs(self.stages) do
          if not other.atoms[1].equality then
            arrays.place(diagonal, operator.column_squares(other.A, weights[j]), 0, 0, 1)
          end
        end
        diagonal = diagonal + (1 - arrays.sign(diagonal)) * (diagonal:max() > 0 and diagonal:mean() or 1)
      end
      stage.transposed = stage.transposed or operator.transpose(stage.A)
      local softest = arrays.reciprocal(operator.column_squares(stage.transposed, 1 / diagonal))
      local typical = operator.column_squares(stage.transposed, diagonal)
        * arrays.reciprocal(operator.column_squares(stage.transposed)) ^ 2
      weights[k] = STIFFNESS * softest + 10 * typical
      forms[k][1].W = weights[k]
    end
  end
end

---The rows times the root of W. A cone's part along its axis is taken out of them if that fills in little, and is
---otherwise returned as columns for Woodbury's identity.
---@param stage Stage
---@param weights Array
---@param form Form
---@return Operator, Array?
local function weighted(stage, weights, form)
  local A, axes = operator.scale_rows(stage.A, arrays.sqrt(weights)), form.axes
  if not axes then return A end
  local along = operator.compose(axes, A)
  if not operator.is_dense(A) and operator.entries(along) / axes.rows * A.rows > 20 * operator.entries(A) + 1e5 then
    return A, operator.dense(operator.scale_rows(along, arrays.sqrt(1 - form.kept))):t()
  end
  local taken = operator.compose(operator.transpose(axes), operator.scale_rows(along, arrays.sqrt(form.kept) - 1))
  return operator.join({ { A, 0, 0 }, { taken, 0, 0 } }, A.rows, A.cols)
end

---@param columns Array[]
---@return boolean
function Step:lighten(columns)
  self.lighter = nil
  if #columns == 0 then return true end
  local V, list = arrays.beside(columns), {}
  for j = 1, V.cols do
    list[j] = self.factored:solve(V:col(j))
  end
  local solved = arrays.beside(list)
  local C = -dense.product(V, solved, true) --[[@as Array]]
  self.lighter = { V = V, solved = solved, C = C }
  return dense.cholesky(C, 0, 1 + 1e-13) ~= nil
end

---@param forms Form[][] by stage and atom
---@return boolean whether the matrix could be factored
function Step:factor(forms)
  local weights, ones, cones = {}, {}, false
  for k, list in ipairs(forms) do
    for _, form in ipairs(list) do
      local own = form.stiffness or form.W
      weights[k] = weights[k] and weights[k] + own or own
      ones[k], cones = 1, cones or form.axes ~= nil
    end
  end
  self:level(forms, weights)
  local system, columns = self.system, {}
  if not cones then
    self.factored = system.backend:factor(weights)
  else
    local slabs = {}
    for k, stage in ipairs(self.stages) do
      slabs[k] = self.fixed[k] or { long = system.plan.long[k] }
      if not slabs[k].A then
        slabs[k].A, columns[#columns + 1] = weighted(stage, weights[k], forms[k][1])
      end
      self.fixed[k] = stage.atoms[1].W == weights[k] and stage.atoms[1].fixed and slabs[k] or nil
    end
    self.factored = system:backend_for(slabs, { shared = self.shared }):factor(ones)
  end
  self.weights, self.roots = weights, {}
  return self.factored ~= nil and self:lighten(columns)
end

---@param g Array
---@return Array
function Step:solve(g)
  local x, lighter = self.factored:solve(g), self.lighter
  if not lighter then return x end
  local small = dense.solve_triangle(lighter.C, "L", dense.product(lighter.V, x, true))
  return x + lighter.solved * dense.solve_triangle(lighter.C, "L'", small)
end

---The change in x that balances `pull` and what is open; and, if the factor kept Q, the change in each stage's y.
---@param forms Form[][]
---@param open Array[][]
---@param pull Array
---@return Array, Array[]?
function Step:change(forms, open, pull)
  local project, sides, pushes, at = self.factored.project, {}, {}, 0
  ---@param k integer
  ---@param i integer
  ---@return Array?
  local function push(k, i) return open[k][i] and times(forms[k][i], open[k][i]) end
  if not project then return self:solve(-(pull + certificate.pull(self.stages, push))) end
  for k, list in ipairs(forms) do
    self.roots[k], sides[k] = self.roots[k] or arrays.sqrt(self.weights[k]), arrays.zeros(#self.weights[k])
    for i in ipairs(list) do
      if open[k][i] then arrays.place(sides[k], push(k, i) / self.roots[k], 0, 0, 1) end
    end
  end
  local change, v = project(arrays.stack(sides), pull)
  for k, root in ipairs(self.roots) do
    local form = forms[k][1]
    pushes[k], at = arrays.rows(v, at, #root) * (form.stiffness and form.W / root or root), at + #root
  end
  return change, pushes
end

---@class Direction
---@field dx Array
---@field dr Array[] by stage
---@field dy Array[][] by stage and atom

---One solve, added to the direction. `open` holds what is left of each form's e, and is updated.
---@param forms Form[][]
---@param step Direction
---@param open Array[][]
---@param pull Array A'(y + dy)
---@return Direction, number hard what the hard rows still miss, as an energy
function Step:correct(forms, step, open, pull)
  local change, pushes = self:change(forms, open, pull)
  local next, hard = { dx = step.dx and step.dx + change or change, dr = {}, dy = {} }, 0
  for k, stage in ipairs(self.stages) do
    local moved = operator.apply(stage.A, change)
    next.dr[k], next.dy[k] = step.dx and step.dr[k] + moved or moved, {}
    for i, form in ipairs(forms[k]) do
      local dy = pushes and #forms[k] == 1 and pushes[k] or times(form, open[k][i] and moved + open[k][i] or moved)
      next.dy[k][i] = step.dx and step.dy[k][i] + dy or dy
      open[k][i] = form.hard and form.hard * (next.dr[k] + form.e)
      hard = hard + (form.hard and arrays.squares(open[k][i], form.W) or 0)
    end
  end
  return next, hard
end

---@param forms Form[][]
---@param pull Array A'y
---@param passes integer the most solves
---@param enough? { imbalance: number, excess: number, sizes: Array } when to stop; `excess` bounds sizes'|A'y|
---@return Direction
function Step:direction(forms, pull, passes, enough)
  local open, step, least, hardest = {}, {}, math.huge, math.huge
  local first_hard, scale = 0, nil
  for k, list in ipairs(forms) do
    open[k] = {}
    for i, form in ipairs(list) do
      open[k][i], first_hard = form.e, first_hard + (form.hard and arrays.squares(form.hard * form.e, form.W) or 0)
    end
  end
  for pass = 1, passes do
    local next, hard = self:correct(forms, step, open, pull)
    if pass == passes then return next end
    local sizes
    pull, sizes = certificate.balance(self.stages, function(k, i) return forms[k][i].y + next.dy[k][i] end)
    -- A poor first solve inflates the sizes themselves, so progress is measured on one scale throughout.
    scale = scale or arrays.reciprocal(sizes)
    local left, imbalance = arrays.largest(pull * scale), arrays.largest(pull * arrays.reciprocal(sizes))
    if pass > 1 and left >= least / 2 and hard >= hardest / 4 or left ~= left then
      return (left <= 2 * least or pass == 1) and next or step
    end
    self.refines = pass > 1
    local goal = enough and enough.imbalance or 0
    local balanced = imbalance <= arrays.EPSILON
      or enough and imbalance <= goal and enough.sizes:dot(arrays.abs(pull)) <= enough.excess
    if balanced and hard <= goal ^ 2 * first_hard then return next end
    step, least, hardest = next, left, hard
  end
  return step
end

---The trace of the hat matrix under the weights of the last factorization.
---@return fun(): number
function Step:later_edf()
  local factor, weights, stages, data = self.factored, self.weights, self.stages, {}
  if not factor then
    return function() return 0 / 0 end
  end
  for k, stage in ipairs(stages) do
    data[k] = stage.data
  end
  if type(factor.weights[1]) ~= "number" then return factor:later_edf(data) end
  return function()
    local edf = 0
    for k, stage in ipairs(stages) do
      if data[k] then edf = edf + weights[k]:dot(factor:inverse():forms(stage.A)) end
    end
    return edf
  end
end

return Step
