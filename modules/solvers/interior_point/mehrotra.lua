-- Mehrotra's predictor-corrector method for the least sum of atoms of A x - b. It is blind to the atoms, and to how
-- its least-squares problems are solved. It ends with a polish: one exact step on the active set.
local Step = require "solvers.step"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local operator = require "linalg.operator"
local progress = require "base.progress"

---@class Run
---@field stages Stage[]
---@field step Step
---@field x Array
---@field degree integer
---@field rows integer
---@field reach number the size that x might have
---@field floors table
---@field last? Direction
---@field boost number
---@field stalls integer short steps that raised the products
---@field correctors integer the most in one step
local Run = require "base.class"()

local MOST_STEPS, MOST_POLISHES, NEAR_BOUNDARY = 150, 5, 0.99
local BOOST, MOST_BOOST = 1e5, 1e9

---A value for each atom, by stage.
---@generic T
---@param fn fun(atom: ConvexAtom, k: integer, i: integer): T?
---@return T[][]
function Run:each(fn)
  local results = {}
  for k, stage in ipairs(self.stages) do
    results[k] = {}
    for i, atom in ipairs(stage.atoms) do
      results[k][i] = fn(atom, k, i)
    end
  end
  return results
end

---The size that each row's residual might have, from the size that x might.
---@return Array[]
function Run:row_sizes()
  local reach, sizes = 0, {}
  for _, stage in ipairs(self.stages) do
    local norm, shift = stage.sizes:norm(), math.abs(stage.atoms[1].shift or 0) * math.sqrt(#stage.b)
    if norm > 0 then reach = math.max(reach, (stage.b:norm() + 1e-3 * shift) / norm) end
  end
  self.reach = reach > 0 and reach or 1
  for k, stage in ipairs(self.stages) do
    stage.row_norms = stage.row_norms or arrays.sqrt(operator.row_squares(stage.A))
    local rho = self.reach * stage.row_norms
    sizes[k] = rho + (1 - arrays.sign(rho)) * (rho:max() > 0 and rho:mean() or arrays.largest(stage.b) + self.reach)
  end
  return sizes
end

---Starts from least squares in which every row costs about what its atoms do, so that units do not matter.
---@param boost number of the first products
---@return boolean
function Run:start(boost)
  self.degree, self.rows, self.boost, self.stalls, self.last = 0, 0, boost, 0, nil
  local rho, total, rows = self:row_sizes(), 0, 0
  local costs = self:each(function(atom, k)
    local cost = atom:cost(rho[k])
    total, rows = total + cost, rows + (cost > 0 and #rho[k] or 0)
    return cost / #rho[k]
  end)
  local usual = total > 0 and total / rows or 1
  local forms = self:each(function(atom, k, i)
    local b = self.stages[k].b
    local W = atom.fixed and 2 * atom.scale or 2 * (costs[k][i] > 0 and costs[k][i] or usual) / rho[k] ^ 2
    return { y = 0 * b, e = -b - (atom.shift or 0), W = W }
  end)
  if not self.step:factor(forms) then return false end
  local first = self.step:direction(forms, arrays.zeros(self.stages[1].A.cols), 1)
  self.x = first.dx
  local r = certificate.residuals(self.stages, self.x)
  total = 0
  self:each(function(atom, k) total = total + atom:cost(arrays.abs(r[k]) + rho[k]) end)
  self.mu = boost * (total > 0 and total / rows or 1)
  self:each(function(atom, k, i)
    atom:start(r[k], rho[k], self.mu, first.dy[k][i])
    self.degree, self.rows = self.degree + atom.degree, self.rows + #r[k]
  end)
  local _, pulls = certificate.pull(self.stages, function(k, i) return forms[k][i].W * rho[k] end)
  self.floors = { value = certificate.least_value(self.stages), pull = 1e-9 * pulls, size = 1e-6 * self.reach }
  return true
end

---@param alpha number
---@return number mu after that much of the step being tried
function Run:products(alpha)
  local total = 0
  self:each(function(atom) total = total + atom:products(alpha) end)
  return total / math.max(self.degree, 1)
end

---@param forms Form[][]
---@param verdict Verdict
---@param target number
---@param corrected boolean
---@param passes integer
---@return Direction, number longest, boolean whether a cone sets it
function Run:try(forms, verdict, target, corrected, passes)
  self:each(function(atom, k, i) forms[k][i].e = atom:side(verdict.residuals[k], target, corrected) end)
  return self:follow(forms, verdict, passes)
end

---The step for the forms' e.
---@param forms Form[][]
---@param verdict Verdict
---@param passes integer
---@return Direction, number longest, boolean whether a cone sets it
function Run:follow(forms, verdict, passes)
  local r, longest, cone = verdict.residuals, math.huge, false
  local enough = { imbalance = math.max(1e-4 * math.min(verdict.gap, 1e-2), 1e-15), sizes = arrays.abs(self.x) }
  enough.excess = 1e-3 * math.min(verdict.excess, self.mu * math.max(self.degree, self.rows))
  local step = self.step:direction(forms, verdict.pull, passes, enough)
  self:each(function(atom, k, i)
    local own = atom:aim(r[k], step.dr[k], step.dy[k][i])
    if own < longest then
      longest, cone = own, forms[k][i].axes ~= nil
    end
  end)
  return step, math.min(1, NEAR_BOUNDARY * longest), cone
end

---Gondzio's correctors lengthen a step for the price of a solve each, which pays where the factor is dear.
---@param forms Form[][]
---@param verdict Verdict
---@param target number
---@param step Direction
---@param alpha number
---@return Direction, number
function Run:lengthen(forms, verdict, target, step, alpha)
  for _ = 1, self.correctors do
    if alpha > 0.9 then break end
    local kept = self:each(function(atom, k, i)
      local state = atom.state and atom.state:copy()
      if atom.recenter then atom:recenter(math.min(1.3 * alpha + 0.2, 1), target, forms[k][i].e) end
      return state
    end)
    local new, length = self:follow(forms, verdict, self.step.refines and 10 or 1)
    if length < alpha or length ~= length then
      self:each(function(atom, k, i)
        atom.state = kept[k][i]
        if not atom.state then atom:aim(verdict.residuals[k], step.dr[k], step.dy[k][i]) end
      end)
      break
    end
    local gain = length - alpha
    step, alpha = new, length
    if gain < 0.03 then break end
  end
  return step, alpha
end

---@param forms Form[][]
---@param verdict Verdict
---@return number alpha
function Run:advance(forms, verdict)
  local step, alpha = self:try(forms, verdict, 0, false, self.degree == 0 and 6 or self.step.refines and 3 or 1)
  if self.degree > 0 then
    local predicted, sigma = alpha, math.min(self:products(alpha) / self.mu, 1) ^ 3
    local cone
    sigma = sigma == sigma and sigma or 0
    step, alpha, cone = self:try(forms, verdict, sigma * self.mu, true, 10)
    if alpha < predicted / 2 and (cone or alpha < 0.1) then
      -- The second-order term can throw a step at the boundary; a plain, more central one may then go further.
      step, alpha = self:try(forms, verdict, math.max(sigma, 0.3) * self.mu, false, 10)
    else
      step, alpha = self:lengthen(forms, verdict, sigma * self.mu, step, alpha)
    end
  end
  -- Bounds on differences can need duals far above those of the start, which short steps would take long to reach.
  if alpha < 0.2 and verdict.violation > 0 and self.boost < MOST_BOOST and self:products(alpha) > self.mu then
    self.stalls = self.stalls + 1
    if self.stalls == 2 then return self:start(BOOST * self.boost) and 1 or 0 end
  end
  self:each(function(atom) atom:move(alpha) end)
  self.x, self.last = self.x + alpha * step.dx, step
  return alpha == alpha and alpha or 0
end

---Farkas: y >= 0 on r <= 0 with A'y = 0 and -b'y > 0 shows that no x meets the constraints. Both y and its last
---step tend to such a ray.
---@return boolean
function Run:infeasible()
  for _, by_step in ipairs { false, self.last and true } do
    local gain, size = 0, 0
    local rays = self:each(function(atom, k, i)
      if not atom.limits then return nil end
      local y, b = by_step and self.last.dy[k][i] or atom.y, self.stages[k].b + (atom.shift or 0)
      if not atom.equality then y = (y + (atom.low == 0 and 1 or -1) * arrays.abs(y)) / 2 end
      gain, size = gain - b:dot(y), size + arrays.abs(b):dot(arrays.abs(y))
      return y
    end)
    local pull = gain > 1e-10 * size and certificate.pull(self.stages, function(k, i) return rays[k][i] end)
    if pull and gain > 1e6 * arrays.abs(pull):dot(arrays.abs(self.x) + self.reach) then return true end
  end
  return false
end

---@param forms Form[][]
---@param verdict Verdict
---@return Outcome?
function Run:polish(forms, verdict)
  local exact = self:each(function(atom, k, i) return atom:settle(verdict.residuals[k], forms[k][i]) end)
  if not self.step:factor(exact) then return nil end
  local step =
    self.step:direction(exact, (certificate.balance(self.stages, function(k, i) return exact[k][i].y end)), 15)
  local x, y = self.x + step.dx, self:each(function(_, k, i) return exact[k][i].y + step.dy[k][i] end)
  local certified, size = certificate.of(self.stages, x, y, self.floors), 1e-10 * (arrays.largest(x) + self.reach)
  -- Where more rows are held than the answer needs, their duals are ill-determined, and the iterate's prove more.
  if certificate.shortfall(certified, 1e-12) > 1 then
    local own = self:each(function(atom) return atom.y:copy() end)
    local other = certificate.of(self.stages, x, own, self.floors, certified.residuals)
    if certificate.shortfall(other, 1) < certificate.shortfall(certified, 1) then
      certified, y = other, own
    end
  end
  -- Rows that contradict each other cannot all have been held.
  local held = self:each(function(atom, k, i)
    local shift, hard = atom.shift or 0, exact[k][i].hard
    local room = hard and hard * (size * self.stages[k].row_norms - arrays.abs(certified.residuals[k] - shift))
    return { rows = room and arrays.where(room, 0) or arrays.zeros(0), shift = shift }
  end)
  return { x = x, y = y, verdict = certified, held = held, edf = self.step:later_edf() }
end

---@param a? Outcome
---@param b? Outcome
---@return Outcome?
local function better(a, b)
  if not (a and b) then return a or b end
  local first, second = certificate.shortfall(a.verdict, 1), certificate.shortfall(b.verdict, 1)
  if math.max(first, second) < 1e-13 then return b.verdict.excess < a.verdict.excess and b or a end
  return second < first and b or a
end

---@param system System
---@param stages Stage[]
---@param tolerance number
---@param rough? boolean whether to leave out the polish
---@return Outcome? nil if not even the start could be factored
return function(system, stages, tolerance, rough)
  local run = setmetatable({ stages = stages, step = Step.new(system, stages) }, Run)
  run.correctors = system.plan.method == "banded" and 0 or math.min(stages[1].A.cols // 100, 3)
  run:each(function(atom) run.correctors = (atom.recenter or atom.fixed or atom.equality) and run.correctors or 0 end)
  if not run:start(1) then return nil end
  local best, polished, polishes, idle, steps, retry = nil, nil, 0, 0, 0, math.huge
  repeat
    local r = certificate.residuals(stages, run.x)
    if run.degree > 0 then run.mu = run:products(0) end
    local forms = run:each(function(atom, k) return atom:form(r[k], run.mu) end)
    local y = run:each(function(atom) return atom.y:copy() end)
    local verdict = certificate.of(stages, run.x, y, run.floors, r)
    local here = { x = run.x, y = y, verdict = verdict, edf = run.step:later_edf() }
    best = better(best, here) --[[@as Outcome]]
    idle = (best == here or certificate.shortfall(best.verdict, 1e-4) > 1) and 0 or idle + 1
    if run.degree == 0 then run.mu = math.min(run.mu, verdict.excess / run.rows) end
    if verdict.violation > tolerance / 10 and run:infeasible() then
      return { x = run.x, verdict = verdict, steps = steps, infeasible = true }
    end
    local shortfall = certificate.shortfall(verdict, tolerance)
    progress.detail("interior point, step %d, gap %.0e", steps, shortfall * tolerance)
    if shortfall <= 1 and rough then break end
    -- A polish fails on a wrong active set, which only a much smaller mu will mend.
    if
      steps > 0
      and not rough
      and (shortfall <= 1 and (run.mu <= retry or run.degree == 0) or idle == 1 or idle == 3)
    then
      polished, polishes, retry = better(polished, run:polish(forms, verdict)), polishes + 1, run.mu / 30
      local exact = polished
        and certificate.shortfall(polished.verdict, math.min(tolerance, math.max(1e-3 * tolerance, 1e-12))) <= 1
      if exact or polishes >= MOST_POLISHES and certificate.shortfall(best.verdict, tolerance) <= 1 then break end
    end
    steps = steps + 1
    local spent = run.degree > 0 and run.mu * run.degree < 1e-20 * math.abs(verdict.value) and verdict.value < math.huge
  until steps > MOST_STEPS
    or idle > 6
    or spent
    or not run.step:factor(forms)
    or run:advance(forms, verdict) <= 1e-10
  local outcome = polished and certificate.shortfall(polished.verdict, tolerance) <= 1 and polished
    or better(best, polished)
  ---@cast outcome -?
  outcome.steps, outcome.floors = steps, run.floors
  return outcome
end
