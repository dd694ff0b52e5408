-- Newton's method for Huber and squared terms alone, which have a gradient everywhere. Between factorizations it runs
-- conjugate gradients on the last factor, and each step goes to the least objective along its line.
local Staging = require "solvers.staging"
local Step = require "solvers.step"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local clamp = require "base.clamp"
local progress = require "base.progress"

---@class Newton
---@field stages Stage[]
---@field atoms Box[] each stage's one atom: Huber's, or else one with fixed weights
---@field step Step
---@field inexact boolean whether steps are solved only roughly
---@field x Array
---@field r Array[]
---@field forms Form[][] as last factored
---@field damping number the share of reweighted least squares' weight that a row beyond delta keeps
local Newton = require "base.class"()

-- After about as many factorizations as the interior-point method needs, that method takes over. Inexact steps have
-- nothing to fall back on, and get more.
local MOST_FACTORS, MOST_INEXACT_FACTORS = 14, 42

-- By this factorization the rows within delta are about those of the answer, and can be counted.
local EARLY_FACTORS = 4

-- The damping starts between reweighted least squares (1) and Newton's method (0). Its least keeps the matrix definite;
-- an iterative back end slows down when weights lie further apart than its own least.
local FIRST_DAMPING, LEAST_DAMPING, LEAST_INEXACT_DAMPING = 0.1, 1e-9, 1e-3

-- As in a trust region: after a nearly whole step the damping falls by one factor, after a short one it rises by
-- another.
local LONG_STEP, LESS_DAMPING = 0.7, 0.03
local SHORT_STEP, MORE_DAMPING = 0.3, 10

-- The share of the rows beyond delta, to this power, is a floor on the damping: it tells only when they are nearly all.
local FAR_POWER = 10

-- Data this many median deviations out (over five standard deviations of normal data) are gross outliers.
local GROSS = 8

-- The line search needs only a few digits, which it nearly always has long before its last trial. A trial may be so
-- many times the one before, and is that many times it where Newton's is refused and there is no bracket yet.
local LINE_TOLERANCE, MOST_TRIALS, MOST_LEAP, STRIDE = 1e-3, 40, 100, 4

-- Steps from which a rate of convergence can be judged. A factor is renewed once the steps still needed would cost so
-- many factorizations, or those taken have cost that many.
local STEPS_FOR_RATE, FACTORS_AHEAD, FACTORS_BEHIND = 3, 2, 4

-- Within this factor of the goal, an imbalance whose logarithm falls by less than that a step is rounding.
local NEAR_GOAL, STALLED_RATE = 1e3, 0.1

-- An inexact step that promises less than this share of the loss is taken whole.
local SLIGHT = 1e-3

-- A dense factorization costs a step for each so many columns; beyond the limit it runs so much nearer the machine's
-- speed than a step does that the ratio stops growing.
local COLUMNS_A_STEP, MOST_PATIENCE = 20, 25

-- The imbalance to aim for, as shares of the tolerance: the gap sums it over the columns, so it must be well below.
-- It stays above rounding where that leaves the least margin.
local ROUGH_MARGIN, MARGIN, LEAST_MARGIN, ROUNDING = 1e-2, 1e-4, 0.1, 1e-14

---@param atom Box
---@return number
local function delta_of(atom) return atom.q * atom.high end

---Weights under which gross outliers pull no more than the data's spread.
---@param atom Box
---@param b Array
---@return Array
local function guarded(atom, b)
  local some = arrays.sample_of(b)
  local middle = some:median()
  local spread = math.max(GROSS * arrays.abs(some - middle):median(), delta_of(atom))
  return atom.scale / atom.q * arrays.lesser(spread / arrays.abs(b - middle), 1)
end

---Newton's step from some earlier residuals, or else least squares.
---@param atom Box
---@param b Array
---@param earlier? Array
---@return Form
local function first_form(atom, b, earlier)
  if not atom.huber then return { e = -b, W = atom.W or atom.scale / atom.q } end
  if not earlier then return { e = -b, W = guarded(atom, b) } end
  local y, W = atom:derivatives(earlier, FIRST_DAMPING)
  return { y = y, W = W, e = -b - earlier + y / W }
end

---@param earlier Array[] by stage, the residuals of the last solve on these rows, if there was one
---@return boolean whether the matrix could be factored
function Newton:start(earlier)
  for k, stage in ipairs(self.stages) do
    self.forms[k] = { first_form(self.atoms[k], stage.b, earlier[k]) }
  end
  if not self.step:factor(self.forms) then return false end
  local first = self.step:direction(self.forms, arrays.zeros(self.stages[1].A.cols), 1)
  self.x = first.dx
  for k, atom in ipairs(self.atoms) do
    self.r[k] = first.dr[k] - self.stages[k].b
    self.forms[k][1].e = nil
    if atom.fixed then atom:start(self.r[k], self.r[k], 0, first.dy[k][1]) end
  end
  return true
end

---While few rows are within delta, their curvature alone would be a poor guide.
---@param k integer
---@return number
function Newton:damping_of(k)
  local some = arrays.abs(arrays.sample_of(self.r[k]))
  local far = #arrays.where(some, delta_of(self.atoms[k])) / #some
  return math.max(self.damping, far ^ FAR_POWER)
end

---@param damping? number for every stage, in place of its own
---@return boolean
function Newton:factor(damping)
  for k, atom in ipairs(self.atoms) do
    if atom.huber then
      local _, W = atom:derivatives(self.r[k], damping or self:damping_of(k))
      self.forms[k][1].W = W
    end
  end
  return self.step:factor(self.forms)
end

---A squared term keeps its own y, which under a large lambda has digits that its residual lacks.
---@return Array[][]
function Newton:duals()
  local y = {}
  for k, atom in ipairs(self.atoms) do
    if atom.huber then
      y[k] = { (atom:derivatives(self.r[k])) }
    else
      y[k] = { atom.y:copy() }
    end
  end
  return y
end

---The objective's first two derivatives along a direction, as a function of the step's length.
---@param direction Direction
---@return fun(alpha: number): number, number
function Newton:along(direction)
  local offset, rate = 0, 0
  for k, atom in ipairs(self.atoms) do
    if atom.fixed then
      offset = offset + atom.y:dot(direction.dr[k])
      rate = rate + direction.dy[k][1]:dot(direction.dr[k])
    end
  end
  return function(alpha)
    local slope = offset + alpha * rate
    local curvature = rate
    for k, atom in ipairs(self.atoms) do
      if atom.huber then
        local first, second = atom:along(self.r[k], direction.dr[k], alpha)
        slope = slope + first
        curvature = curvature + second
      end
    end
    return slope, curvature
  end
end

---The root of the objective's slope along a direction, by Newton's method inside a bracket.
---@param direction Direction
---@return number
function Newton:length(direction)
  local derivatives = self:along(direction)
  local low, high = 0, math.huge
  local alpha = 1
  for _ = 1, MOST_TRIALS do
    local slope, curvature = derivatives(alpha)
    local trial = alpha - slope / curvature
    if math.abs(trial - alpha) <= LINE_TOLERANCE * alpha then return trial end
    if slope < 0 then
      low = alpha
    else
      high = alpha
    end
    if trial > low and trial < math.min(high, MOST_LEAP * alpha) then
      alpha = trial
    else
      alpha = math.min((low + high) / 2, STRIDE * alpha)
    end
  end
  return alpha
end

---A step of conjugate gradients. Its energy is -dx'pull before the earlier direction was added.
---@alias NewtonStep { direction: Direction, pull: Array, energy: number }

---The factor's direction, made conjugate to the one before by Polak and Ribiere's rule.
---@param pull Array
---@param earlier? NewtonStep on the same factor
---@return NewtonStep
function Newton:descent(pull, earlier)
  local direction = self.step:direction(self.forms, pull, 1)
  local descent = { direction = direction, pull = pull, energy = -direction.dx:dot(pull) }
  if not earlier then return descent end
  local beta = (descent.energy + direction.dx:dot(earlier.pull)) / earlier.energy
  if beta > 0 then
    arrays.add(direction.dx, earlier.direction.dx, beta)
    for k, atom in ipairs(self.atoms) do
      arrays.add(direction.dr[k], earlier.direction.dr[k], beta)
      if atom.fixed then arrays.add(direction.dy[k][1], earlier.direction.dy[k][1], beta) end
    end
  end
  return descent
end

---@param direction Direction
---@param alpha number
function Newton:advance(direction, alpha)
  self.x = self.x + alpha * direction.dx
  for k, atom in ipairs(self.atoms) do
    arrays.add(self.r[k], direction.dr[k], alpha)
    if atom.fixed then
      atom:aim(self.r[k], direction.dr[k], direction.dy[k][1])
      atom:move(alpha)
    end
  end
end

---About the size of the loss, with each outlier's cut to what it has at delta.
---@param y Array[][]
---@return number
function Newton:clipped_loss(y)
  local total = 0
  for k, stage in ipairs(self.stages) do
    if stage.role == "loss" then total = total + arrays.squares(y[k][1], 1 / self.atoms[k].scale) / 4 end
  end
  return total
end

---Whether too few rows are curved to hold the unknowns. The problem is then in effect a linear program.
---@return boolean
function Newton:lacks_curvature()
  local curved = 0
  for k, atom in ipairs(self.atoms) do
    curved = curved + #self.r[k]
    if atom.huber then curved = curved - #arrays.where(arrays.abs(self.r[k]), delta_of(atom)) end
  end
  return curved < #self.x
end

---@param alpha number the length of the first step on a new factor
function Newton:adapt_damping(alpha)
  local damping = self.damping
  if alpha > LONG_STEP then
    damping = damping * LESS_DAMPING
  elseif alpha < SHORT_STEP then
    damping = damping * MORE_DAMPING
  end
  self.damping = clamp(damping, self.inexact and LEAST_INEXACT_DAMPING or LEAST_DAMPING, 1)
end

---A new factor is worth its cost unless the present rate reaches the goal sooner.
---@param age integer steps on the present factor
---@param rate number by which each has lowered the imbalance's logarithm
---@param distance number what that has still to fall
---@param patience number
---@return boolean
local function is_stale(age, rate, distance, patience)
  if age > FACTORS_BEHIND * patience then return true end
  return age >= math.min(patience, STEPS_FOR_RATE) and distance > rate * FACTORS_AHEAD * patience
end

---Steps until the imbalance is below the goal, or no longer falls.
---@param goal number
---@param floors Floors
---@param patience number how many steps cost as much as a factorization
---@return integer steps
function Newton:run(goal, floors, patience)
  local most_factors = self.inexact and MOST_INEXACT_FACTORS or MOST_FACTORS
  local factors, age, steps = 1, 0, 0
  local descent, when_factored
  while factors <= most_factors do
    local y = self:duals()
    local pull, sizes = certificate.pull(self.stages, function(k) return y[k][1] end)
    local imbalance = certificate.imbalance(pull, sizes + floors.pull)
    if imbalance <= goal or imbalance ~= imbalance then break end
    when_factored = when_factored or imbalance
    local rate = math.huge
    if age > 0 then rate = math.log(when_factored / imbalance) / age end
    if self.inexact or is_stale(age, rate, math.log(imbalance / goal), patience) then
      if factors == EARLY_FACTORS and self:lacks_curvature() then break end
      if imbalance < NEAR_GOAL * goal and rate < STALLED_RATE then break end
      if not self:factor() then break end
      factors = factors + 1
      age = 0
      descent = nil
      when_factored = imbalance
    end
    descent = self:descent(pull, descent)
    progress.detail("step %d, imbalance %.0e", steps + 1, imbalance)
    -- The objective hardly feels the rough part of an inexact step, which the imbalance needs in full.
    local whole = self.inexact and descent.energy < SLIGHT * self:clipped_loss(y)
    local alpha = whole and 1 or self:length(descent.direction)
    self:advance(descent.direction, alpha)
    if age == 0 and factors > 1 then self:adapt_damping(alpha) end
    age = age + 1
    steps = steps + 1
  end
  return steps
end

---@param system System
---@param stages Stage[]
---@return Newton
function Newton.new(system, stages)
  local self = { stages = stages, atoms = {}, step = Step.new(system, stages), r = {}, forms = {} }
  self.damping = FIRST_DAMPING
  self.inexact = system.backend.inexact or false
  for k, stage in ipairs(stages) do
    self.atoms[k] = stage.atoms[1]
  end
  return setmetatable(self, Newton)
end

---@param backend Backend
---@param columns integer
---@return number how many steps cost as much as a factorization
local function patience_of(backend, columns)
  if backend.inexact then return 0 end
  return backend.patience or math.min(1 + columns / COLUMNS_A_STEP, MOST_PATIENCE)
end

---@param earlier Array[] as for `start`
---@param tolerance number
---@param rough? boolean
---@return Outcome? nil if the method falls short
function Newton:solve(earlier, tolerance, rough)
  if not self:start(earlier) then return nil end
  local floors = certificate.floors(self.stages)
  local margin = rough and ROUGH_MARGIN or clamp(ROUNDING / tolerance, MARGIN, LEAST_MARGIN)
  local steps = self:run(tolerance * margin, floors, patience_of(self.step.system.backend, #self.x))
  local y = self:duals()
  local verdict = certificate.of(self.stages, self.x, y, floors)
  if certificate.shortfall(verdict, tolerance) > 1 then return nil end
  ---@return number
  local function edf()
    self:factor(LEAST_DAMPING)
    return self.step:later_edf()()
  end
  return { x = self.x, y = y, verdict = verdict, steps = steps + 1, floors = floors, edf = edf }
end

---@class NewtonSolver: Solver
---@field staging Staging
---@field residuals table<System, Array[]> of the last answer, from which the next solve on the same rows starts
local NewtonSolver = require "base.class"()

---@param model Model
---@return NewtonSolver?, string?
function NewtonSolver.accepts(model)
  for _, term in ipairs(model.terms) do
    if not term.loss.smooth then return nil, "this problem: it needs Huber and squared terms alone" end
  end
  return setmetatable({ staging = Staging.of(model), residuals = {} }, NewtonSolver), nil
end

---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Fit?
function NewtonSolver:solve(multipliers, tolerance, rough)
  local system = self.staging.system
  local stages = self.staging:stages(multipliers)
  local outcome = Newton.new(system, stages):solve(self.residuals[system] or {}, tolerance, rough)
  if outcome then self.residuals = { [system] = outcome.verdict.residuals } end
  return self.staging:fit(outcome, stages, multipliers, "newton", "every term is smooth")
end

return NewtonSolver
