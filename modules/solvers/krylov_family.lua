-- One rbf function at its own sites (see centers.lua), when they are many. Lambda is chosen on an approximation whose
-- likelihood is cheap, and the full system is then solved once, with that approximation as the preconditioner.
local Estimated = require "spaces.scattered.posterior"
local Scattered = require "spaces.scattered.system"
local arrays = require "linalg.arrays"
local centers = require "solvers.centers"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local routes = require "solvers.routes"

---@class KrylovFamily: CenterFamily
---@field system Scattered
---@field y Array the means in the cloud's order, less their polynomial
---@field constant number what makes the determinant that of the dense solver
---@field near? Sparse
---@field rule? string
---@field tilt number what the determinant's slope in log lambda is corrected by
---@field offset number and the degrees of freedom
---@field corrections integer
---@field left? { size: integer, lambda: number } the model before the present one, and its choice
---@field returned? boolean whether the fine one has since given way again
---@field last? table the latest full solve
---@field searched? boolean whether lambda is being chosen
local Family = require "base.class"()
Family.costly, Family.iterative, Family.tilt, Family.offset, Family.corrections = true, true, 0, 0, 0

-- The share of a degree of freedom per center that a model may leave out where it chooses lambda.
local MISSED = 0.04

-- A change in log lambda that is not worth another solve.
local CLOSE = 0.02

---@param problem Problem
---@param data table from `centers.recognize`
---@param basis RbfBasis
---@return KrylovFamily
function Family.new(problem, data, basis)
  local self = centers.family(problem, data, basis)
  local system = Scattered.new(basis, self.total)
  self.system, self.y = system, system:rest(self.mean:take(system.cloud.order))
  self.nullity, self.capacity = system.saddle.m, data.count - system.saddle.m
  self.constant = 2 * system.cloud.volume
    + arrays.log(system.weights):sum()
    - 2 * arrays.log(arrays.abs(arrays.diagonal(system.saddle.R))):sum()
  self.reference[data.penalty or 1] = 1e-4 * system.cloud.size * system.weights:sum()
  return setmetatable(self, Family)
end

Family.lambda = centers.lambda

---@param rule string
---@param single boolean
---@return number low, number high
function Family:prepare(rule, single)
  local system, n = self.system, self.data.count
  self.rule, self.searched = rule, single and rule ~= ""
  centers.check_squares(self)
  if not system.model then
    system:use(
      self.exact and n or system:size_from(math.min(6 * math.sqrt(n), self.basis.dimension < 3 and 6000 or 3000))
    )
  end
  local least = 1e-11 * system.cloud.size * system.weights:median()
  -- Far below what a coarse model resolves, its likelihood says nothing.
  if system.model.size < n then
    least = math.max(least, system.weights:dot(system.model.D) / (30 * system.model.size))
  end
  return least, math.max(1e3 * system.cloud.size * system.weights:sum(), least)
end

---Smooth data favour ever flatter kernels, so a width counts only if the full system can be solved. The misfit that
---the local systems' nugget would leave rules out the flattest without a solve.
---@param approximation Approximation
---@return boolean
function Family:interpolates(approximation)
  local misfit = self.system.cloud.jitter * arrays.largest(approximation.apply(self.y))
  return misfit <= routes.tolerance(self.problem) * arrays.largest(self.y) and self:solves(0)
end

---@param multipliers number[]
---@return Point?
function Family:at(multipliers)
  local lambda, system, n = self:lambda(multipliers), self.system, self.data.count
  local approximation = system:at(lambda)
  if not approximation then return nil end
  if self.exact and not self:interpolates(approximation) then return nil end
  local form, squares = approximation.fit(self.y)
  local unit, pure = self.exact and 1 or lambda, self.exact and 0 or self.pure
  -- What a coarse model leaves out would take as much from the residuals as from their degrees of freedom.
  local point = { objective = pure + unit * form, loss = pure + squares * (1 - approximation.missed / n) ^ 2 }
  point.determinant = approximation.logdet + self.constant - (self.capacity - self.tilt) * math.log(unit)
  point.freedom = lazy(
    function() return self.rows - n + self.offset + approximation.freedom() * (1 - approximation.missed / n) end
  )
  function point.loo()
    local order, soft = system.cloud.order, unit / system.weights
    local misfit, slack = soft * approximation.apply(self.y), soft * approximation.diagonal()
    return centers.leave_one_out(self, arrays.accumulate(misfit, order, n), arrays.accumulate(slack, order, n))
  end
  return point
end

---Whether each residual agrees with those of its nearest predecessors, as it would if the model were too coarse to see
---some signal at all.
---@param lambda number
---@return boolean
function Family:patterned(lambda)
  local system, approximation = self.system, self.system:at(lambda)
  if not approximation then return true end
  self.near = self.near or require("kernels.native").nearest(system.cloud.points, nil, 4, 0)
  local r = approximation.apply(self.y) / arrays.sqrt(system.weights)
  r = r / math.max(arrays.largest(r), 1e-300)
  local products = r * operator.apply(self.near, r)
  return products:sum() > 4.5 * products:norm()
end

---@param lambda number
---@return table
function Family:solved(lambda)
  if not (self.last and self.last.lambda == lambda) then
    if self.corrections == 0 then self.system:suit(lambda) end
    self.last = self.system:solve(self.mean:take(self.system.cloud.order), lambda, routes.tolerance(self.problem))
    self.last.lambda = lambda
  end
  return self.last
end

---@param lambda number
---@return boolean
function Family:solves(lambda) return self:solved(lambda).error <= routes.tolerance(self.problem) end

---Compares the approximation with the full system at the chosen lambda, and takes over the difference: in the degrees
---of freedom, or in REML's slope, which is (n - m) penalty / objective - (edf - m).
---@param multipliers number[]
---@return boolean whether that will move lambda by more than a little
function Family:correct(multipliers)
  local lambda, n, scores, h = self:lambda(multipliers), self.data.count, {}, 0.25
  for i, step in ipairs { -h, h, 0 } do
    local point = self:at { [self.data.penalty] = lambda * math.exp(step) }
    if not point then return false end
    scores[i] = self.rule == "edf" and point.freedom() or require("solvers.criteria").reml(self, point)
  end
  if not self:solves(lambda) then return false end
  local solved, slope = self:solved(lambda), (scores[2] - scores[1]) / (2 * h)
  local curvature = (scores[1] + scores[2] - 2 * scores[3]) / h ^ 2
  solved.freedom = solved.freedom
    or self.system:freedom(lambda, self.rule == "reml" and curvature > 0.5 and CLOSE / 2 * curvature or nil)
  if self.rule == "edf" then
    local off = self.rows - n + solved.freedom - scores[3]
    self.offset = self.offset + off
    return math.abs(off) > 0.005 * (n - solved.freedom)
  end
  local penalty = lambda * solved.c:dot(solved.sums)
  local objective = self.pure + penalty + arrays.squares(lambda * solved.c, 1 / self.system.weights)
  local exact = (self.rows - self.nullity) * penalty / (objective + self.rounding) - (self.capacity - solved.freedom)
  -- A flat score, as at the end of the range, has no minimum to place.
  if curvature < 0.5 or math.abs(exact) < CLOSE * curvature then return false end
  self.tilt = self.tilt + exact - slope
  return true
end

---The size of the model on which to search next. A pattern in the residuals calls for a finer one, unless the rule
---smooths to a goal. The coarse one returns if the fine one then chooses heavy smoothing, where it is poor, or a
---lambda too small to solve for.
---@param lambda number
---@param trial boolean
---@return integer
function Family:wanted(lambda, trial)
  local system, n = self.system, self.data.count
  local k, enough = system.model.size, system:size_for(lambda, MISSED)
  if k == n then
    if not self.left or self.returned then return n end
    if enough < n then return math.max(enough, self.left.size) end
    return not trial and not self:solves(lambda) and self.left.size or n
  end
  local curious = not self.returned and self.rule ~= "edf" and self.rule ~= "discrepancy"
  return enough <= k and curious and self:patterned(lambda) and system:size_from(4 * k) or math.max(enough, k)
end

---@param multipliers number[]
---@param trial boolean
---@return boolean
function Family:refine(multipliers, trial)
  if not (self.rule and self.searched) or self.exact then return false end
  local lambda, system = self:lambda(multipliers), self.system
  local k, wanted = system.model.size, self:wanted(lambda, trial)
  self.reference[self.data.penalty] = wanted < k and self.left.lambda or lambda
  if wanted ~= k then
    self.left, self.returned = { size = k, lambda = lambda }, self.returned or wanted < k
    system:use(wanted)
    self.tilt, self.offset = 0, 0
    return true
  end
  if trial then return false end
  self.corrections = self.corrections + 1
  return self.corrections <= 4 and (self.rule == "reml" or self.rule == "edf") and self:correct(multipliers)
end

---@param multipliers number[]
---@return Hides
function Family:hides(multipliers) return not self.exact and self:patterned(self:lambda(multipliers)) end

---Takes other data at the same sites.
---@param b Array
function Family:observe(b)
  self.data.y = b / self.data.scale
  local new = centers.family(self.problem, self.data, self.basis)
  self.mean, self.pure, self.last = new.mean, new.pure, nil
  self.y = self.system:rest(self.mean:take(self.system.cloud.order))
end

---The approximation's fit to each row, and its degrees of freedom.
---@param multipliers number[]
---@return Array, number
function Family:sketch(multipliers)
  local lambda, system, n = self:lambda(multipliers), self.system, self.data.count
  if not self.searched then system:use(system:size_for(lambda, MISSED)) end
  local approximation = system:surely(lambda)
  local misfit = arrays.accumulate(lambda / system.weights * approximation.apply(self.y), system.cloud.order, n)
  return self.data.scale * (self.mean - misfit):take(self.data.index), n - approximation.freedom()
end

function Family:held_out() routes.refuse(self.problem, 'a rule other than "cv"') end

---The likeliest cause of a stall: the pair of sites with the largest coefficient.
---@param solved table
---@param lambda number
---@param gap number
---@return string
function Family:trouble(solved, lambda, gap)
  local approximation = self.system:at(lambda)
  local cloud, size = self.system.cloud, arrays.abs(approximation and approximation.apply(self.y) or solved.c)
  local worst = arrays.argmax(size) or 1
  local gaps = -require("kernels.catalog").polyharmonic(1):pairs(cloud.points, cloud.points:take { worst }):col(1)
  gaps[worst] = math.huge
  local other, rows = arrays.argmax(-gaps), {}
  for i, center in ipairs { cloud.order[worst], cloud.order[other] } do
    rows[i] = "(" .. table.concat(self.basis.centers:row(center):totable(), ", ") .. ")"
  end
  local sentence = "solver.krylov stalled at a relative residual of %.2g, short of the tolerance %g: the system is "
    .. "ill-conditioned, with coefficients up to %.2g at the neighbours %s and %s. Smooth with a larger lambda, merge "
    .. "sites that nearly coincide, or use a narrower or rougher kernel"
  return sentence:format(gap, routes.tolerance(self.problem), size:max(), rows[1], rows[2])
end

---@param multipliers number[]
---@return Answer
function Family:solve(multipliers)
  local lambda, system, basis, n = self:lambda(multipliers), self.system, self.basis, self.data.count
  local y, tolerance = self.mean:take(system.cloud.order), routes.tolerance(self.problem)
  if arrays.largest(y) > 1 then centers.check_squares(self) end
  local solved = self:solved(lambda)
  local answer = { values = {}, notes = {}, steps = solved.steps, gap = solved.error, solver = "krylov" }
  answer.method = system.model.size < n and ("fast sums, and a coarse model on %d centers"):format(system.model.size)
    or "fast sums, and a sparse inverse"
  centers.conclude(self, answer, system.cloud, solved, lambda)
  local state = answer.states[self.problem.unknowns[1]]
  local rounding = arrays.EPSILON * system.cloud.size * solved.c:norm() / (arrays.largest(y) + 1e-300)
  if rounding > 100 * tolerance then answer.gap = math.max(answer.gap, rounding) end
  if answer.gap > tolerance or answer.gap ~= answer.gap then
    answer.trouble = answer.trouble or self:trouble(solved, lambda, answer.gap)
  end
  answer.notes[#answer.notes + 1] = "solver.krylov estimates the degrees of freedom and the standard errors"
  local known = solved.freedom
  local function freedom()
    system:suit(lambda)
    return system:freedom(lambda)
  end
  local total, scale = self.total, centers.prior_scale(self, solved, lambda)
  answer.edf = (known or lambda == 0) and function() return n - (known or 0) end
    or lazy(function() return n - freedom() end)
  function state.posterior(variance)
    return { kriging = Estimated.new { basis = basis, weights = total, lambda = lambda, scale = scale(variance) } }
  end
  return answer
end

return Family
