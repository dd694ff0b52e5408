-- The primal-dual step of Chambolle and Pock, over-relaxed, in the metric of the back end's symbols:
--
--     x' = x - (M + H)^-1 (A'y + H x - c),     y' = prox(y + rho (A (2 x' - x) - b)),     M >= A' rho A.
--
-- H x - c is the slope of the squared terms that the transform diagonalizes, which need no y. Where it diagonalizes all
-- the terms, this is the alternating direction method; elsewhere it is O'Connor and Vandenberghe's linearized one.
--
-- Total variation needs many steps, and a large sparse matrix few. Its y is held through a round of steps on the rest,
-- which solves roughly for x'.
local MatrixFree = require "linalg.matrix_free"
local Paces = require "solvers.first_order.paces"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local copy = require "base.copy"
local looks = require "solvers.first_order.looks"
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

-- Steps in which x may not have its size yet, so that it cannot show constraints to be infeasible.
local EARLY_STEPS = 100

-- The entries of a stored operator, for each unknown, that take twice as long as a step on an image; the fewest and the
-- most such steps in a round; and a round's relaxation. It solves roughly, so at 1.8 it diverges.
local ENTRIES_OF_STEP, SHORTEST_ROUND, LONGEST_ROUND, ROUND_RELAXATION = 15, 3, 8, 1.3

-- The first x is that of least squares under a ridge of this share of the largest curvature.
local FIRST_RIDGE = 1e-2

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
---@field image? integer the stage of an image's total variation, which has a loop of its own
---@field cheap integer[] the other stages whose y moves in each step
---@field dear integer[] those whose y moves once in a round
---@field round integer its steps
---@field pull Array A'y, but for the dear stages
---@field dear_pull? Array theirs
---@field ahead Array 2 x' - x

---@param backend MatrixFree
---@param stages FreeStage[]
---@return Sweep with its stages sorted by their cost
local function sorted(backend, stages)
  local sweep = { stages = stages, curvatures = {}, blocks = {}, cheap = {}, dear = {}, round = 1 }
  for k, stage in ipairs(stages) do
    if stage.variation then sweep.image = k end
  end
  for k, stage in ipairs(stages) do
    local cost = operator.free(stage.A) and 0 or operator.entries(stage.A) // (ENTRIES_OF_STEP * backend.size)
    if sweep.image and cost >= SHORTEST_ROUND and not stage.squares then
      sweep.round = math.min(math.max(sweep.round, cost), LONGEST_ROUND)
      table.insert(sweep.dear, k)
    elseif k ~= sweep.image and not stage.squares then
      table.insert(sweep.cheap, k)
    end
  end
  return sweep
end

---@param stages FreeStage[]
---@return Sweep
function Splitting:sweep(stages)
  local backend = self.backend
  local sweep, side = sorted(backend, stages), arrays.zeros(backend.size)
  sweep.ahead = arrays.zeros(backend.size)
  sweep.pull = sweep.image and self:pull(stages, sweep.image) or arrays.zeros(backend.size)
  for _, k in ipairs(sweep.cheap) do
    arrays.add(sweep.pull, self:pull(stages, k))
  end
  for _, k in ipairs(sweep.dear) do
    sweep.dear_pull = arrays.plus(sweep.dear_pull, self:pull(stages, k))
  end
  for k, stage in ipairs(stages) do
    if stage.squares then
      sweep.curvatures[k] = 2 * self.multipliers[k]
      arrays.add(side, operator.apply(stage.A, stage.b, true), sweep.curvatures[k])
    end
  end
  for j, block in ipairs(backend.blocks) do
    local curvature = backend:symbol(sweep.curvatures, j)
    sweep.blocks[j] = copy(block, {
      x = self.x[j],
      curvature = curvature,
      give = 0.5 / (curvature + arrays.TINY ^ 0.5),
      side = MatrixFree.spectrum(block, arrays.rows(side, block.skip, block.size)),
      anchor = sweep.dear_pull and self.x[j]:copy(),
    })
  end
  return sweep
end

---Makes M for the present rho, and the dear stages' part of it.
---@param sweep Sweep
function Splitting:measure(sweep)
  local weights, dear = copy(sweep.curvatures), {}
  for k, rho in pairs(self.pace.rho) do
    weights[k] = self.backend:excess(k) * rho
  end
  for _, k in ipairs(sweep.dear) do
    dear[k] = weights[k]
  end
  for j, inverse in ipairs(self.backend:inverses(weights)) do
    sweep.blocks[j].inverse = inverse
    sweep.blocks[j].tether = sweep.dear_pull and self.backend:symbol(dear, j)
  end
end

---Moves the duals of some stages, and adds their pulls to another.
---@param sweep Sweep
---@param list integer[]
---@param relaxation number
---@param pull Array
---@return Array pull
function Splitting:react(sweep, list, relaxation, pull)
  for _, k in ipairs(list) do
    local stage = sweep.stages[k]
    local Ax = stage.identity and sweep.ahead or operator.apply(stage.A, sweep.ahead)
    for i, atom in ipairs(stage.atoms) do
      atom:step(self.y[k][i], Ax, stage.b, self.pace.rho[k] / #stage.atoms, relaxation)
    end
    arrays.add(pull, self:pull(sweep.stages, k))
  end
  return pull
end

---@param sweep Sweep
---@param blocks table[]
---@param relaxation number
function Splitting:step(sweep, blocks, relaxation)
  for _, block in ipairs(blocks) do
    native.primal(block, sweep.pull, relaxation, sweep.ahead)
  end
  if sweep.image then
    local stage, y, rho = sweep.stages[sweep.image], self.y[sweep.image][1], self.pace.rho[sweep.image]
    native.variation(stage.variation, y, sweep.ahead, stage.b, rho, relaxation, sweep.pull)
  else
    sweep.pull = arrays.zeros(#sweep.pull)
  end
  self:react(sweep, sweep.cheap, relaxation, sweep.pull)
end

---In its steps the dear stages are a square that tethers x to the round's anchor. There is one block, an image.
---@param sweep Sweep
---@param relaxation number
function Splitting:round(sweep, relaxation)
  local block = sweep.blocks[1]
  local side = block.side + block.tether * block.anchor - MatrixFree.spectrum(block, sweep.dear_pull)
  local tethered = { copy(block, { curvature = block.curvature + block.tether, side = side }) }
  for step = 1, sweep.round do
    self:step(sweep, tethered, step < sweep.round and RELAXATION or 1)
  end
  local change = block.x - block.anchor
  sweep.ahead = MatrixFree.entries(block, block.x + change)
  sweep.dear_pull = self:react(sweep, sweep.dear, relaxation, arrays.zeros(#sweep.pull))
  arrays.add(block.anchor, change, relaxation)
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
---@param utmost? integer those for which it goes on while the tolerance is in sight
---@return Array x, Verdict|{ infeasible?: boolean }, integer steps
function Splitting:solve(stages, tolerance, most, utmost)
  local floors = certificate.floors(stages)
  local sweep, steps, goal = self:sweep(stages), 0, FIRST_LOOK
  self:measure(sweep)
  while true do
    for step = steps + 1, goal do
      progress.detail("first-order method, step %d", step)
      -- The last step is not relaxed, which leaves each y in its domain.
      if sweep.dear_pull then
        self:round(sweep, step < goal and ROUND_RELAXATION or 1)
      else
        self:step(sweep, sweep.blocks, step < goal and RELAXATION or 1)
      end
    end
    steps = goal
    local look = looks.at(sweep, self.y, floors)
    local shortfall = certificate.shortfall(look.verdict, tolerance)
    -- At its slowest, as on a linear program, the gap falls as one over the steps.
    local hopeful = steps < most or utmost and steps * shortfall < utmost
    if shortfall <= 1 or not hopeful then return look.x, look.verdict, steps end
    if steps > EARLY_STEPS and looks.refutes(stages, look) then
      return look.x, copy(look.verdict, { infeasible = true }), steps
    end
    self.pace = self.pace:balanced(stages, look, steps)
    self:measure(sweep)
    goal = math.min(next_look(steps, shortfall), steps < most and most or steps + most)
  end
end

return Splitting
