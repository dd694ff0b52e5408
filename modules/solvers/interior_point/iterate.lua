-- The iterate of the interior-point method, and its step: Mehrotra's predictor and corrector, with one length for x
-- and y. It is blind to the atoms, and to how its least-squares problems are solved. mu is the mean of the products of
-- slacks and duals, which the steps drive to zero.
local Step = require "solvers.step"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local operator = require "linalg.operator"

---@class Iterate
---@field stages Stage[]
---@field linear? Array the slope of a linear term in the objective
---@field step Step
---@field x Array
---@field mu number
---@field degree integer how many products there are
---@field rows integer of all the atoms
---@field reach number the size that x might have
---@field floors Floors
---@field last? Direction
---@field boost number how many times larger than usual the first products were
---@field stalls integer short steps that raised the products
---@field correctors integer the most of Gondzio's in one step
local Iterate = require "base.class"()

---A direction, how far along it a step may go, and whether it is a cone that sets that length.
---@alias Stride { direction: Direction, alpha: number, by_cone: boolean }

-- The share of the way to the boundary that a step goes, as is usual in Mehrotra's method.
local NEAR_BOUNDARY = 0.99

-- The size of x comes from the data. A kink's offset counts for this share, so that it tells only where they are zero.
local SHIFT_SHARE = 1e-3

-- What counts as nothing in A'y and in x, as shares of their sizes at the start.
local NO_PULL, NO_SIZE = 1e-9, 1e-5

-- The share of its size by which x is off after the few roundings of a solve.
local X_ROUNDING = 1e-15

-- The most solves for a direction. The predictor only sets a target, and is refined a little where the last corrector
-- had to be; without products it is the whole step.
local PREDICTOR_PASSES, ONLY_STEP_PASSES, CORRECTOR_PASSES = 3, 6, 10

-- A direction's error must not show in the next verdict. Its imbalance is a small share of the gap (taken as at most
-- the second figure) but above rounding, and it adds only that share to the excess.
local IMBALANCE_SHARE, WIDEST_GAP, ROUNDING, EXCESS_SHARE = 1e-4, 1e-2, 1e-15, 1e-3

-- Below this length the corrector has failed, and a step that keeps at least that share of mu is taken instead.
local FAILED_STEP, CENTRAL = 0.1, 0.3

-- Each of Gondzio's correctors aims at a step so many times as long, plus so much. They stop at a step that is long
-- enough, or at a gain that does not pay for a solve.
local AIM_FACTOR, AIM_EXTRA, LONG_ENOUGH, LEAST_GAIN = 1.3, 0.2, 0.9, 0.03

-- A factorization costs more solves the more columns there are: each so many pay for a corrector.
local COLUMNS_A_CORRECTOR, MOST_CORRECTORS = 100, 3

-- After so many steps this short that raise mu, the method starts again with products that many times larger. The limit
-- allows two new starts.
local MOST_STALLS, STALLED_STEP, BOOST, MOST_BOOST = 2, 0.2, 1e5, 1e9

---A band's factorization costs no more than a solve, so correctors would not pay.
---@param system System
---@param stages Stage[]
---@return integer
local function correctors_for(system, stages)
  if system.plan.method == "banded" then return 0 end
  for _, stage in ipairs(stages) do
    for _, atom in ipairs(stage.atoms) do
      if not (atom.recenter or atom.fixed or atom.equality) then return 0 end
    end
  end
  return math.min(stages[1].A.cols // COLUMNS_A_CORRECTOR, MOST_CORRECTORS)
end

---@param system System
---@param stages Stage[]
---@param linear? Array
---@return Iterate? nil if not even the start could be factored
function Iterate.new(system, stages, linear)
  local self = setmetatable({ stages = stages, linear = linear, step = Step.new(system, stages, linear) }, Iterate)
  self.correctors = correctors_for(system, stages)
  if not self:start(1) then return nil end
  return self
end

---A value for each atom, by stage.
---@generic T
---@param fn fun(atom: ConvexAtom, k: integer, i: integer): T?
---@return T[][]
function Iterate:each(fn)
  local results = {}
  for k, stage in ipairs(self.stages) do
    results[k] = {}
    for i, atom in ipairs(stage.atoms) do
      results[k][i] = fn(atom, k, i)
    end
  end
  return results
end

---@return Array[][] a copy of y
function Iterate:duals()
  return self:each(function(atom) return atom.y:copy() end)
end

---The certificate of any point for this problem.
---@param x Array
---@param y Array[][]
---@param r? Array[] the residuals, if they are known
---@return Verdict
function Iterate:judge(x, y, r) return certificate.of(self.stages, x, y, self.floors, r, self.linear) end

---The size that x might have: the largest |b| / |A| of any stage.
---@param stages Stage[]
---@return number
local function reach_of(stages)
  local reach = 0
  for _, stage in ipairs(stages) do
    local norm = stage.sizes:norm()
    local shift = math.abs(stage.atoms[1].shift or 0) * math.sqrt(#stage.b)
    if norm > 0 then reach = math.max(reach, (stage.b:norm() + SHIFT_SHARE * shift) / norm) end
  end
  return reach > 0 and reach or 1
end

---rho: the size that each row's residual might have.
---@return Array[]
function Iterate:row_sizes()
  local sizes = {}
  for k, stage in ipairs(self.stages) do
    stage.row_norms = stage.row_norms or arrays.sqrt(operator.row_squares(stage.A))
    sizes[k] = arrays.filled(self.reach * stage.row_norms, arrays.largest(stage.b) + self.reach)
  end
  return sizes
end

---Least squares in which a residual of rho costs what it does under its atom. A constraint takes the mean of the
---others.
---@param rho Array[]
---@return Form[][], integer rows that have a cost
function Iterate:first_forms(rho)
  local total, rows = 0, 0
  local costs = self:each(function(atom, k)
    local cost = atom:cost(rho[k])
    total = total + cost
    if cost > 0 then rows = rows + #rho[k] end
    return cost / #rho[k]
  end)
  local usual = total > 0 and total / rows or 1
  local forms = self:each(function(atom, k, i)
    local b = self.stages[k].b
    local cost = costs[k][i] > 0 and costs[k][i] or usual
    local W = atom.fixed and 2 * atom.scale or 2 * cost / rho[k] ^ 2
    return { y = 0 * b, e = -b - (atom.shift or 0), W = W }
  end)
  return forms, rows
end

---The least |b| / |A| of any stage, since a bound may lie anywhere and unknowns may have unlike units; 0 without data.
---@param stages Stage[]
---@return number
local function least_size(stages)
  local least, has_data = math.huge, false
  for _, stage in ipairs(stages) do
    local data, norm = stage.b:norm(), stage.sizes:norm()
    if data > 0 and norm > 0 then
      least = math.min(least, data / norm)
      has_data = has_data or stage.role == "loss"
    end
  end
  return has_data and least or 0
end

---By stage, what the rounding of x costs. At a kink that is far more than an exact fit leaves of a squared loss.
---@return number[]
function Iterate:dust()
  local size, dust = least_size(self.stages), arrays.zeros(#self.stages):totable()
  self:each(function(atom, k) dust[k] = dust[k] + atom:cost(X_ROUNDING * size * self.stages[k].row_norms) end)
  return dust
end

---Every size at the start comes from the problem's own, so the steps are the same in any units. From unit weights and
---slacks, the method fails on some problems whose units are far from 1.
---@param boost number of the first products
---@return boolean whether the matrix could be factored
function Iterate:start(boost)
  self.degree = 0
  self.rows = 0
  self.boost = boost
  self.stalls = 0
  self.last = nil
  self.reach = reach_of(self.stages)
  local rho = self:row_sizes()
  local forms, costly_rows = self:first_forms(rho)
  if not self.step:factor(forms) then return false end
  local first = self.step:direction(forms, arrays.zeros(self.stages[1].A.cols), 1)
  self.x = first.dx
  local r = certificate.residuals(self.stages, self.x)
  local total = 0
  self:each(function(atom, k) total = total + atom:cost(arrays.abs(r[k]) + rho[k]) end)
  self.mu = boost * (total > 0 and total / costly_rows or 1)
  self:each(function(atom, k, i)
    atom:start(r[k], rho[k], self.mu, first.dy[k][i])
    self.degree = self.degree + atom.degree
    self.rows = self.rows + #r[k]
  end)
  local _, pulls = certificate.pull(self.stages, function(k, i) return forms[k][i].W * rho[k] end)
  self.floors = {
    values = certificate.least_values(self.stages),
    pull = NO_PULL * pulls,
    size = NO_SIZE * self.reach,
    dust = self:dust(),
  }
  return true
end

---@param alpha number
---@return number mu after that much of the step being tried
function Iterate:products(alpha)
  local total = 0
  self:each(function(atom) total = total + atom:products(alpha) end)
  return total / math.max(self.degree, 1)
end

---Linearizes the atoms here, and certifies the point. Without products, mu follows the excess down.
---@return Form[][], Outcome
function Iterate:examine()
  local r = certificate.residuals(self.stages, self.x)
  if self.degree > 0 then self.mu = self:products(0) end
  local forms = self:each(function(atom, k) return atom:form(r[k], self.mu) end)
  local y = self:duals()
  local verdict = self:judge(self.x, y, r)
  if self.degree == 0 then self.mu = math.min(self.mu, verdict.excess / self.rows) end
  return forms, { x = self.x, y = y, verdict = verdict, edf = self.step:later_edf() }
end

---The step for the forms' e.
---@param forms Form[][]
---@param verdict Verdict
---@param passes integer
---@return Stride
function Iterate:follow(forms, verdict, passes)
  local direction = self.step:direction(forms, verdict.pull, passes, {
    imbalance = math.max(IMBALANCE_SHARE * math.min(verdict.gap, WIDEST_GAP), ROUNDING),
    excess = EXCESS_SHARE * math.min(verdict.excess, self.mu * math.max(self.degree, self.rows)),
    sizes = arrays.abs(self.x),
  })
  local longest, by_cone = math.huge, false
  self:each(function(atom, k, i)
    local own = atom:aim(verdict.residuals[k], direction.dr[k], direction.dy[k][i])
    if own < longest then
      longest = own
      by_cone = forms[k][i].axes ~= nil
    end
  end)
  return { direction = direction, alpha = math.min(1, NEAR_BOUNDARY * longest), by_cone = by_cone }
end

---The step towards products of `target`.
---@param forms Form[][]
---@param verdict Verdict
---@param target number
---@param corrected boolean whether to allow for the second-order term of the step last tried
---@param passes integer
---@return Stride
function Iterate:try(forms, verdict, target, corrected, passes)
  self:each(function(atom, k, i) forms[k][i].e = atom:side(verdict.residuals[k], target, corrected) end)
  return self:follow(forms, verdict, passes)
end

---Gondzio's correctors lengthen a step for the price of a solve each, which pays where the factor is dear.
---@param forms Form[][]
---@param verdict Verdict
---@param target number
---@param stride Stride
---@return Stride
function Iterate:lengthen(forms, verdict, target, stride)
  for _ = 1, self.correctors do
    if stride.alpha > LONG_ENOUGH then break end
    local states = self:each(function(atom) return atom.state and atom.state:copy() end)
    local aim = math.min(AIM_FACTOR * stride.alpha + AIM_EXTRA, 1)
    self:each(function(atom, k, i)
      if atom.recenter then atom:recenter(aim, target, forms[k][i].e) end
    end)
    local new = self:follow(forms, verdict, self.step.refines and CORRECTOR_PASSES or 1)
    local gain = new.alpha - stride.alpha
    if gain < 0 or gain ~= gain then
      self:each(function(atom, k, i)
        atom.state = states[k][i]
        if not atom.state then atom:aim(verdict.residuals[k], stride.direction.dr[k], stride.direction.dy[k][i]) end
      end)
      break
    end
    stride = new
    if gain < LEAST_GAIN then break end
  end
  return stride
end

---The predictor aims at products of zero. The cube of the share of mu that it leaves is the corrector's target.
---@param forms Form[][]
---@param verdict Verdict
---@return Stride
function Iterate:predict_and_correct(forms, verdict)
  if self.degree == 0 then return self:try(forms, verdict, 0, false, ONLY_STEP_PASSES) end
  local predictor = self:try(forms, verdict, 0, false, self.step.refines and PREDICTOR_PASSES or 1)
  local sigma = math.min(self:products(predictor.alpha) / self.mu, 1) ^ 3
  if sigma ~= sigma then sigma = 0 end
  local corrector = self:try(forms, verdict, sigma * self.mu, true, CORRECTOR_PASSES)
  -- The second-order term can throw a step at the boundary, a cone's above all; a plain, more central one may then go
  -- further. Taken whenever a step is short, such steps would stall the method.
  if corrector.alpha < predictor.alpha / 2 and (corrector.by_cone or corrector.alpha < FAILED_STEP) then
    return self:try(forms, verdict, math.max(sigma, CENTRAL) * self.mu, false, CORRECTOR_PASSES)
  end
  return self:lengthen(forms, verdict, sigma * self.mu, corrector)
end

---Factors and takes a step.
---@param forms Form[][]
---@param verdict Verdict
---@return number alpha its length; 0 if there was none
function Iterate:advance(forms, verdict)
  if not self.step:factor(forms) then return 0 end
  local stride = self:predict_and_correct(forms, verdict)
  local alpha = stride.alpha
  -- Bounds on differences can need duals far above those of the start, which short steps would take long to reach.
  local stuck = alpha < STALLED_STEP and verdict.violation > 0
  if stuck and self.boost < MOST_BOOST and self:products(alpha) > self.mu then
    self.stalls = self.stalls + 1
    if self.stalls == MOST_STALLS then return self:start(BOOST * self.boost) and 1 or 0 end
  end
  self:each(function(atom) atom:move(alpha) end)
  self.x = self.x + alpha * stride.direction.dx
  self.last = stride.direction
  if alpha ~= alpha then return 0 end
  return alpha
end

return Iterate
