-- Newton's method for Huber and squared terms alone, which have a gradient everywhere. Between factorizations it runs
-- conjugate gradients on the last factor, and each step goes to the least objective along its line.
local Staging = require "solvers.staging"
local Step = require "solvers.step"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local progress = require "base.progress"

---@class Newton
---@field stages Stage[] each with one atom
---@field step Step
---@field inexact boolean whether steps are solved only roughly
---@field x Array
---@field r Array[]
---@field forms Form[][] as last factored
---@field damping number the share of reweighted least squares' weight that a row beyond delta keeps
local Newton = require "base.class"()

local EARLY_FACTORS, MOST_FACTORS, LEAST_DAMPING = 4, 14, 1e-9

---Enough of the entries to judge a median or a share by.
---@param v Array
---@return Array
local function sample_of(v) return v:take(arrays.spread(#v, math.min(#v, 1001))) end

---Weights under which gross outliers pull no more than the data's spread.
---@param atom Box
---@param b Array
---@return Array
local function guarded(atom, b)
  local some = sample_of(b)
  local middle = some:median()
  local spread = math.max(8 * arrays.abs(some - middle):median(), atom.q * atom.high)
  return atom.scale / atom.q * arrays.lesser(spread / arrays.abs(b - middle), 1)
end

---Newton's step from the residuals that the last solve on these rows left, or else least squares.
---@return boolean
function Newton:start()
  for k, stage in ipairs(self.stages) do
    local atom = stage.atoms[1] --[[@as Box]]
    local form = { e = -stage.b }
    if atom.smooth and stage.last then
      form.y, form.W = atom:derivatives(stage.last, 0.1)
      form.e = form.e - stage.last + form.y / form.W
    else
      form.W = atom.smooth and guarded(atom, stage.b) or atom.W or atom.scale / atom.q
    end
    self.forms[k] = { form }
  end
  if not self.step:factor(self.forms) then return false end
  local step = self.step:direction(self.forms, arrays.zeros(self.stages[1].A.cols), 1)
  self.x = step.dx
  for k, stage in ipairs(self.stages) do
    self.r[k], self.forms[k][1].e = step.dr[k] - stage.b, nil
    if stage.atoms[1].fixed then stage.atoms[1]:start(self.r[k], self.r[k], 0, step.dy[k][1]) end
  end
  return true
end

---@param exactly? boolean
---@return boolean
function Newton:factor(exactly)
  for k, stage in ipairs(self.stages) do
    local atom = stage.atoms[1] --[[@as Box]]
    if atom.smooth then
      -- While few rows are within delta, their curvature alone would be a poor guide.
      local some = arrays.abs(sample_of(self.r[k]))
      local far = not exactly and #arrays.where(some, atom.q * atom.high) / #some or 0
      self.forms[k][1].W = select(2, atom:derivatives(self.r[k], math.max(self.damping, far ^ 10)))
    end
  end
  return self.step:factor(self.forms)
end

---A squared term keeps its own y, which under a large lambda has digits that its residual lacks.
---@return Array[][]
function Newton:duals()
  local y = {}
  for k, stage in ipairs(self.stages) do
    local atom = stage.atoms[1] --[[@as Box]]
    y[k] = { atom.smooth and atom:derivatives(self.r[k]) or atom.y:copy() }
  end
  return y
end

---The root of the objective's slope along a step, by Newton's method inside a bracket.
---@param step Direction
---@return number
function Newton:length(step)
  local offset, rate, low, high, alpha = 0, 0, 0, math.huge, 1
  for k, stage in ipairs(self.stages) do
    if stage.atoms[1].fixed then
      offset, rate = offset + stage.atoms[1].y:dot(step.dr[k]), rate + step.dy[k][1]:dot(step.dr[k])
    end
  end
  for _ = 1, 40 do
    local slope, curvature = offset + alpha * rate, rate
    for k, stage in ipairs(self.stages) do
      local atom = stage.atoms[1] --[[@as Box]]
      if atom.smooth then
        local first, second = atom:along(self.r[k], step.dr[k], alpha)
        slope, curvature = slope + first, curvature + second
      end
    end
    local next = alpha - slope / curvature
    if math.abs(next - alpha) <= 1e-3 * alpha then return next end
    low, high = slope < 0 and alpha or low, slope < 0 and high or alpha
    alpha = next > low and next < math.min(high, 100 * alpha) and next or math.min((low + high) / 2, 4 * alpha)
  end
  return alpha
end

---@param step Direction
---@param earlier Direction
---@param beta number
function Newton:conjugate(step, earlier, beta)
  arrays.place(step.dx, earlier.dx, 0, 0, beta)
  for k, stage in ipairs(self.stages) do
    arrays.place(step.dr[k], earlier.dr[k], 0, 0, beta)
    if stage.atoms[1].fixed then arrays.place(step.dy[k][1], earlier.dy[k][1], 0, 0, beta) end
  end
end

---@param step Direction
---@param whole boolean
---@return number alpha
function Newton:advance(step, whole)
  local alpha = whole and 1 or self:length(step)
  self.x = self.x + alpha * step.dx
  for k, stage in ipairs(self.stages) do
    local atom = stage.atoms[1]
    arrays.place(self.r[k], step.dr[k], 0, 0, alpha)
    if atom.fixed then
      atom:aim(self.r[k], step.dr[k], step.dy[k][1])
      atom:move(alpha)
    end
  end
  return alpha
end

---About the size of the loss, with each outlier's cut to what it has at delta.
---@param y Array[][]
---@return number
function Newton:work(y)
  local total = 0
  for k, stage in ipairs(self.stages) do
    total = total + (stage.role == "loss" and arrays.squares(y[k][1], 1 / stage.atoms[1].scale) / 4 or 0)
  end
  return total
end

---Whether too few rows are curved to hold the unknowns. The problem is then in effect a linear program.
---@return boolean
function Newton:starved()
  local curved = 0
  for k, stage in ipairs(self.stages) do
    local atom = stage.atoms[1] --[[@as Box]]
    curved = curved + #stage.b - (atom.smooth and #arrays.where(arrays.abs(self.r[k]), atom.q * atom.high) or 0)
  end
  return curved < #self.x
end

---Steps until the imbalance is below the goal, or no longer falls.
---@param goal number
---@param floors table
---@param patience number how many steps cost as much as a factorization
---@return integer steps
function Newton:run(goal, floors, patience)
  local factors, since, steps, earlier, first = 1, 0, 0, nil, nil
  while factors <= (self.inexact and 3 or 1) * MOST_FACTORS do
    local y = self:duals()
    local pull, sizes = certificate.pull(self.stages, function(k) return y[k][1] end)
    local imbalance = arrays.largest(pull * arrays.reciprocal(sizes + floors.pull))
    if imbalance <= goal or imbalance ~= imbalance then break end
    -- A new factor is worth its cost unless the present rate reaches the goal sooner.
    first = first or imbalance
    local rate = since > 0 and math.log(first / imbalance) / since or math.huge
    local slow = since >= math.min(patience, 3) and math.log(imbalance / goal) > rate * 2 * patience
    if slow or since > 4 * patience or self.inexact then
      if factors == EARLY_FACTORS and self:starved() then break end
      if imbalance < 1e3 * goal and rate < 0.1 or not self:factor() then break end
      factors, since, earlier, first = factors + 1, 0, nil, imbalance
    end
    local step = self.step:direction(self.forms, pull, 1)
    local energy = -step.dx:dot(pull)
    local beta = earlier and (energy + step.dx:dot(earlier.pull)) / earlier.energy or 0
    if beta > 0 then self:conjugate(step, assert(earlier).step, beta) end
    progress.detail("step %d, imbalance %.0e", steps + 1, imbalance)
    -- The objective hardly feels the rough part of an inexact step, which the imbalance needs in full.
    local alpha = self:advance(step, self.inexact and energy < 1e-3 * self:work(y))
    if since == 0 and factors > 1 then
      self.damping = math.min(
        math.max(
          self.damping * (alpha > 0.7 and 0.03 or alpha < 0.3 and 10 or 1),
          self.inexact and 1e-3 or LEAST_DAMPING
        ),
        1
      )
    end
    earlier, since, steps = { step = step, pull = pull, energy = energy }, since + 1, steps + 1
  end
  return steps
end

---@param system System
---@param stages Stage[]
---@param tolerance number
---@param rough? boolean
---@return Outcome? nil if the method falls short
local function solve(system, stages, tolerance, rough)
  local backend = system.backend
  local self = { stages = stages, step = Step.new(system, stages), r = {}, forms = {}, damping = 0.1 }
  self.inexact = backend.inexact or false
  setmetatable(self, Newton)
  if not self:start() then return nil end
  local floors = certificate.floors(stages)
  local patience = self.inexact and 0 or backend.patience or math.min(1 + stages[1].A.cols / 20, 25)
  local steps =
    self:run(tolerance * (rough and 1e-2 or math.max(1e-4, math.min(1e-14 / tolerance, 0.1))), floors, patience)
  local y = self:duals()
  local verdict = certificate.of(stages, self.x, y, floors)
  if certificate.shortfall(verdict, tolerance) > 1 then return nil end
  for k, stage in ipairs(stages) do
    stage.last = verdict.residuals[k]
  end
  ---@return number
  local function edf()
    self.damping = LEAST_DAMPING
    self:factor(true)
    return self.step:later_edf()()
  end
  return { x = self.x, y = y, verdict = verdict, steps = steps + 1, floors = floors, edf = edf }
end

local method = {}

---@param model Model
---@return Solver?, string?
function method.accepts(model)
  for _, term in ipairs(model.terms) do
    if not term.loss.smooth then return nil, "this problem: it needs Huber and squared terms alone" end
  end
  local staging = Staging.of(model)
  return {
    solve = function(_, multipliers, tolerance, rough)
      local stages = staging:stages(multipliers)
      local outcome = solve(staging.system, stages, tolerance, rough)
      return staging:fit(outcome, stages, multipliers, "newton", "every term is smooth")
    end,
  }
end

return method
