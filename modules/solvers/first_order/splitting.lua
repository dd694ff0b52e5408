-- The primal-dual step of Chambolle and Pock, over-relaxed, in the metric of the back end's symbols:
--
--     x' = x - (M + H)^-1 (A'y + H x - c),     y' = prox(y + rho (A (2 x' - x) - b)),     M >= A' rho A.
--
-- H x - c is the slope of the squared terms that the transform diagonalizes, which need no y. Where it diagonalizes all
-- the terms, this is the alternating direction method; elsewhere it is O'Connor and Vandenberghe's linearized one.
local MatrixFree = require "linalg.matrix_free"
local Paces = require "solvers.first_order.paces"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local copy = require "base.copy"
local native = require "losses.steps"
local operator = require "linalg.operator"
local progress = require "base.progress"

---@class Splitting
---@field backend MatrixFree
---@field x Array[] by block, its spectrum
---@field y table<integer, Array[]> by stage and atom, but for the stages in H
---@field pace Paces
---@field multipliers number[] for which those two were found
local Splitting = require "base.class"()

-- Just short of 2, where the steps stop converging.
local RELAXATION = 1.9

-- Steps before the first look at the certificate, which costs about as many; the power of the steps as which the gap
-- falls; and the most that a look multiplies the steps by, at first and in the end.
local FIRST_LOOK, FALL, EARLY_GROWTH, LATE_GROWTH = 10, 2.5, 3, 1.7

-- Constraints are infeasible once no x can meet them that is up to this many times the present one, whose size is
-- not to be trusted in the first steps.
local FAR, EARLY_STEPS = 1e3, 100

-- Many times the roundings that a transform makes.
local UNEVEN = 1024

-- The first x is that of least squares under a ridge of this share of the largest curvature.
local FIRST_RIDGE = 1e-2

---@param stage FreeStage
---@param x Array
---@return Array
local function product(stage, x) return stage.identity and x or operator.apply(stage.A, x) end

---@param backend MatrixFree
---@param stages FreeStage[]
---@return Array
local function first_guess(backend, stages)
  local weights, side = {}, arrays.zeros(backend.size)
  for k, stage in ipairs(stages) do
    if stage.role == "loss" then
      weights[k] = 1
      arrays.add(side, backend:pull(k, stage.b))
    end
  end
  if not next(weights) then return side end
  return backend:filtered(side, backend:inverses(weights, FIRST_RIDGE))
end

---@param backend MatrixFree
---@param stages FreeStage[]
---@param multipliers number[]
---@return Splitting
function Splitting.new(backend, stages, multipliers)
  local self = { backend = backend, x = {}, y = {}, multipliers = multipliers }
  local x = first_guess(backend, stages)
  for j, block in ipairs(backend.blocks) do
    self.x[j] = MatrixFree.spectrum(block, arrays.rows(x, block.skip, block.size))
  end
  self.pace = Paces.new(stages, x)
  for k in pairs(self.pace.rho) do
    self.y[k] = {}
    for i in ipairs(stages[k].atoms) do
      self.y[k][i] = arrays.zeros(#stages[k].b)
    end
  end
  return setmetatable(self, Splitting)
end

---@param multipliers number[]
---@return Splitting one that goes on from here, at these multipliers
function Splitting:moved(multipliers)
  local moved = copy(self, { x = {}, y = {}, pace = copy(self.pace, { rho = {} }), multipliers = multipliers })
  for j, x in ipairs(self.x) do
    moved.x[j] = x:copy()
  end
  for k, duals in pairs(self.y) do
    local ratio = multipliers[k] / self.multipliers[k]
    if not (ratio > 0 and ratio < math.huge) then ratio = 1 end
    moved.pace.rho[k] = ratio * self.pace.rho[k]
    moved.y[k] = {}
    for i, y in ipairs(duals) do
      moved.y[k][i] = ratio * y
    end
  end
  return moved
end

---@param stages FreeStage[]
---@param k integer
---@return Array A'y of a stage that has a y
function Splitting:pull(stages, k)
  local sum
  for _, y in ipairs(self.y[k]) do
    sum = arrays.plus(sum, y)
  end
  return stages[k].identity and sum or self.backend:pull(k, sum)
end

---What the steps on these stages work with.
---@class Sweep
---@field stages FreeStage[]
---@field curvatures table<integer, number> of the stages in H
---@field blocks table[] as the primal step takes them
---@field pull Array A'y
---@field ahead Array 2 x' - x
---@field image? integer the stage of an image's total variation, which has a loop of its own

---@param stages FreeStage[]
---@return Sweep
function Splitting:sweep(stages)
  local backend = self.backend
  local sweep = { stages = stages, curvatures = {}, blocks = {}, pull = arrays.zeros(backend.size) }
  sweep.ahead = arrays.zeros(backend.size)
  local side = arrays.zeros(backend.size)
  for k, stage in ipairs(stages) do
    if stage.squares then
      sweep.curvatures[k] = 2 * self.multipliers[k]
      arrays.add(side, operator.apply(stage.A, stage.b, true), sweep.curvatures[k])
    else
      arrays.add(sweep.pull, self:pull(stages, k))
    end
    if stage.variation then sweep.image = k end
  end
  for j, block in ipairs(backend.blocks) do
    sweep.blocks[j] = copy(block, { x = self.x[j], curvature = backend:symbol(sweep.curvatures, j) })
    sweep.blocks[j].give = 0.5 / (sweep.blocks[j].curvature + arrays.TINY ^ 0.5)
    sweep.blocks[j].side = MatrixFree.spectrum(block, arrays.rows(side, block.skip, block.size))
  end
  return sweep
end

---Makes M for the present rho.
---@param sweep Sweep
function Splitting:measure(sweep)
  local weights = copy(sweep.curvatures)
  for k, rho in pairs(self.pace.rho) do
    weights[k] = self.backend:excess(k) * rho
  end
  for j, inverse in ipairs(self.backend:inverses(weights)) do
    sweep.blocks[j].inverse = inverse
  end
end

---@param sweep Sweep
---@param relaxation number
function Splitting:step(sweep, relaxation)
  for _, block in ipairs(sweep.blocks) do
    native.primal(block, sweep.pull, relaxation, sweep.ahead)
  end
  local stages, image = sweep.stages, sweep.image
  if image then
    local stage, rho = stages[image], self.pace.rho[image]
    native.variation(stage.variation, self.y[image][1], sweep.ahead, stage.b, rho, relaxation, sweep.pull)
  else
    sweep.pull = arrays.zeros(#sweep.pull)
  end
  for k, stage in ipairs(stages) do
    if self.y[k] and k ~= image then
      local Ax = product(stage, sweep.ahead)
      for i, atom in ipairs(stage.atoms) do
        atom:step(self.y[k][i], Ax, stage.b, self.pace.rho[k] / #stage.atoms, relaxation)
      end
      arrays.add(sweep.pull, self:pull(stages, k))
    end
  end
end

---The entries that their own kinks and bounds hold are put there exactly.
---@param stages FreeStage[]
---@param x Array
---@return Array
function Splitting:snapped(stages, x)
  for _, constrains in ipairs { false, true } do
    for k, stage in ipairs(stages) do
      local atom = stage.atoms[1]
      if stage.identity and atom.held and self.y[k] and atom.constrains == constrains then
        local held = atom:held(x - stage.b, self.y[k][1])
        x = (1 - held) * x + held * (stage.b + (atom.shift or 0))
      end
    end
  end
  return x
end

---The certificate's |x|'|A'y| in the transform. An image is mostly slow waves and the last of a pull is quick ones, so
---this is far less than by entries. Under a curvature h, a pull p can also gain no more than p^2 / 2 h.
---@param sweep Sweep
---@param pull Array
---@return number
local function leak_of(sweep, pull)
  local total = 0
  for _, block in ipairs(sweep.blocks) do
    local p = arrays.abs(MatrixFree.spectrum(block, arrays.rows(pull, block.skip, block.size)))
    total = total + MatrixFree.overlap(block, arrays.lesser(arrays.abs(block.x), p * block.give), p)
  end
  return total
end

---Without the last bits, in which a transform leaves a flat image uneven.
---@param x Array which is overwritten
---@return Array
local function rounded(x)
  local far = arrays.constant(#x, UNEVEN * arrays.largest(x))
  return arrays.add(arrays.add(x, far), far, -1)
end

---@class Look
---@field leak number the part of the verdict's excess that is due to its pull
---@field x Array
---@field y Array[][]
---@field verdict Verdict

---@param sweep Sweep
---@param floors Floors
---@return Look
function Splitting:look(sweep, floors)
  local stages, parts, y, known, pulls = sweep.stages, {}, {}, {}, {}
  for j, block in ipairs(self.backend.blocks) do
    parts[j] = rounded(MatrixFree.entries(block, self.x[j]))
  end
  local plain = arrays.stack(parts)
  local x, rest = self:snapped(stages, plain), sweep.pull
  for k, stage in ipairs(stages) do
    y[k] = {}
    if stage.squares then
      local r = arrays.add(operator.apply(stage.A, plain), stage.b, -1)
      y[k][1] = sweep.curvatures[k] * r
      known[k] = x == plain and r or nil
    else
      for i, own in ipairs(self.y[k]) do
        y[k][i] = own:copy()
      end
      pulls[k] = rest
      rest = 0 * rest
    end
  end
  local strict = certificate.strict(stages, x, y, certificate.residuals(stages, x, known), nil, pulls)
  local by_entries = arrays.magnitude(x, strict.pull)
  local leak = math.min(leak_of(sweep, strict.pull), by_entries)
  local closer = copy(strict, { excess = strict.excess - by_entries + leak })
  return { x = x, y = y, verdict = certificate.allowing(closer, stages, x, y, floors), leak = leak }
end

---Farkas: where constraints contradict each other, their duals grow along a ray with A'y = 0 and -b'y > 0.
---@param stages FreeStage[]
---@param look Look
---@return boolean
local function refutes(stages, look)
  local gain, size = 0, 0
  local pull = certificate.pull(stages, function(k, i)
    local atom, y = stages[k].atoms[i], look.y[k][i]
    if not atom.constrains then return nil end
    local b = stages[k].b + (atom.shift or 0)
    gain = gain - b:dot(y)
    size = size + arrays.magnitude(b, y)
    return y
  end)
  return gain > FAR * (arrays.largest(look.x) * pull:norm(1) + arrays.EPSILON * size)
end

---@param steps integer
---@param shortfall number
---@return integer the step at which to look next
local function next_look(steps, shortfall)
  local wanted = math.min(steps * shortfall ^ (1 / FALL), EARLY_GROWTH * steps, LATE_GROWTH * (steps + 2 * FIRST_LOOK))
  return math.max(math.ceil(wanted), steps + math.max(FIRST_LOOK, steps // FIRST_LOOK))
end

---@param stages FreeStage[]
---@param tolerance number
---@param most integer steps
---@return Array x, Verdict|{ infeasible?: boolean }, integer steps
function Splitting:solve(stages, tolerance, most)
  local floors = certificate.floors(stages)
  local sweep, steps, goal = self:sweep(stages), 0, FIRST_LOOK
  self:measure(sweep)
  while true do
    for step = steps + 1, goal do
      progress.detail("first-order method, step %d", step)
      self:step(sweep, step < goal and RELAXATION or 1)
    end
    steps = goal
    local look = self:look(sweep, floors)
    local shortfall = certificate.shortfall(look.verdict, tolerance)
    if shortfall <= 1 or steps >= most then return look.x, look.verdict, steps end
    if steps > EARLY_STEPS and refutes(stages, look) then
      return look.x, copy(look.verdict, { infeasible = true }), steps
    end
    self.pace = self.pace:balanced(stages, look, steps)
    self:measure(sweep)
    goal = math.min(next_look(steps, shortfall), most)
  end
end

return Splitting
