-- The interior-point method on the kernel back end: losses at the centers of one rbf function, plus lambda times its
-- smoothness, in one n by n matrix.
--
-- The unknowns are the values f = G c + P d. The smoothness is an atom of f whose dual variable is 2 lambda c. With
-- Omega the rows' weights added up by center, a step is Omega df + 2 lambda dc = g, which is the system of a
-- weighted fit: (G + 2 lambda / Omega) dc + P dd = g / Omega.
local arrays = require "linalg.arrays"
local certificate = require "solvers.convex.certificate"
local methods = require "solvers.convex.methods"
local operator = require "linalg.operator"
local pencil = require "linalg.pencil"

---@class KernelRoute
---@field model ConvexModel
---@field rbf RbfBasis
---@field stages Stage[]
---@field smooth integer which stage is the smoothness
---@field store table
---@field lambda number
---@field last Array the latest change in 2 lambda c
local Route = require "base.class"()

-- Fewer centers are as quick on the dense back end.
local FEWEST_CENTERS = 200

---Whether the problem has this form. The dense back end is better at a kernel of low rank, and at sites that leave
---the polynomial undetermined.
---@param problem Problem
---@param rbf RbfBasis|Basis
---@return boolean
function Route.suits(problem, rbf)
  if #problem.unknowns > 1 or not rbf.group or rbf.centers.rows < FEWEST_CENTERS or problem.bound then return false end
  local smooth = 0
  for _, term in ipairs(problem.terms) do
    local part = term.role == "loss" and term.atom.g.key and #term.parts == 1 and term.parts[1]
    if term.atom.kind == "smoothness" then
      smooth = smooth + 1
    elseif not part or part.map or part.derivative or term.atom.g.kind == "log_barrier" then
      return false
    end
  end
  ---@cast rbf RbfBasis
  return smooth == 1 and not rbf:system().map and not rbf:pivots()
end

---A typical eigenvalue of G under the side conditions, by one fixed probe: the smoothness of rough values f is about
---f'f over this. Unlike G's entries, it follows a change of the sites' unit.
---@param rbf RbfBasis
---@return number
function Route.softness(rbf)
  local saddle = rbf:system().saddle
  local c = saddle:coefficients(arrays.sin(arrays.range(1, saddle.n - saddle.m) ^ 2))
  return math.abs(c:dot(saddle.matrix.apply(c))) / c:dot(c)
end

---@param model ConvexModel
---@return KernelRoute
function Route.new(model)
  local self = { model = model, rbf = model.blocks[1].natural, stages = {}, store = model.blocks[1].store }
  for k, group in ipairs(model.groups) do
    local A = group.pieces[1].A
    self.stages[k] = { A = A, b = group.b, role = group.role, sizes = arrays.sqrt(operator.column_squares(A)) }
    self.smooth = group.role == "penalty" and k or self.smooth
  end
  return setmetatable(self, Route)
end

---The smoothness as an atom. Its W only scales the vectors that pass to the factor.
---@return ConvexAtom
function Route:atom()
  local n, lambda = self.rbf.centers.rows, self.lambda
  local atom, W, none, step = { degree = 0 }, 2 * lambda / self.rbf:kernel_size() * arrays.ones(n), arrays.zeros(n), nil
  atom.fixed, atom.W, atom.scale = true, W, W / 2
  function atom.cost() return 0 end
  atom.products = atom.cost
  function atom.slopes(_, y) return y:norm() end
  function atom.start() atom.y = self.last end
  function atom.form() return { y = atom.y, W = W, e = none } end
  atom.settle = atom.form
  function atom.side() return none end
  function atom.aim(_, _, _, dy)
    step = dy
    return math.huge
  end
  function atom.move(_, alpha) atom.y = atom.y + alpha * step end
  function atom.certify(_, f, y)
    local level = self.rbf.polynomial.size > 0 and f:mean() or 0
    return math.abs(y:dot(f - level)) / 2, 0, 0
  end
  return atom
end

---@param rbf RbfBasis
---@param omega Array
---@param shift number
---@param store? table
---@return RbfSystem, Shifted?
local function factored(rbf, omega, shift, store)
  local system = rbf:system(omega, store)
  return system, pencil.cholesky(system.saddle:projected(), system.saddle.m).at(shift)
end

---What solves a step: from g, the changes dc and df; and the degrees of freedom.
---@alias KernelStep { solve: (fun(g: Array): Array, Array), edf: fun(): number }

---@param omega Array
---@param shift number
---@return KernelStep?
function Route:direct_step(omega, shift)
  local rbf, n = self.rbf, #omega
  local system, shifted = factored(rbf, omega, shift, self.store)
  if not shifted then return nil end
  local saddle, soft = system.saddle, arrays.reciprocal(omega)
  -- Where a row is heavy, the kernel sum's rounding would be magnified; there df comes from the balance instead.
  local heavy, step = (1 + arrays.sign(omega * rbf:kernel_size() - shift)) / 2, {}
  function step.solve(g)
    local y = (g * soft):take(system.order)
    local dc = arrays.accumulate(saddle:coefficients(shifted.solve(select(2, saddle:split(y)))), system.order, n)
    local sums = rbf.kernel:sum(rbf.points, rbf.points, dc)
    local dd = saddle:polynomial(y - sums:take(system.order))
    local df = sums + rbf.polynomial:values(system.map and system.map * dd or dd, rbf.centers)
    return dc, df + heavy * ((g - shift * dc) * soft - df)
  end
  function step.edf()
    local again, inverse = factored(rbf, omega, shift)
    return again.saddle.n - shift * assert(inverse).trace()
  end
  return step
end

---Newton's method needs each step only roughly, so long as df belongs to dc.
---@param omega Array
---@param shift number
---@return KernelStep
function Route:iterative_step(omega, shift)
  local n, step = #omega, {}
  self.store.scattered = self.store.scattered or require("spaces.scattered.system").new(self.rbf)
  local system = self.store.scattered
  local order = system.cloud.order
  local function ready()
    if self.store.omega ~= omega then system:reweigh(omega:take(order)) end
    self.store.omega = omega
    system:suit(shift)
  end
  function step.solve(g)
    ready()
    -- Light rows swell the weighted norm of the right side, but not what the step must achieve.
    local swell = math.sqrt(arrays.squares(g, omega:mean() / omega) / (arrays.squares(g) + 1e-300))
    local solved = system:solve((g / omega):take(order), shift, 3e-3 / math.max(swell, 1), true)
    return arrays.accumulate(solved.c, order, n), arrays.accumulate(solved.sums + system.cloud.P * solved.d, order, n)
  end
  function step.edf()
    ready()
    return n - system:freedom(shift)
  end
  return step
end

---@param weights Array[]
---@return table?
function Route:reweighted(weights)
  local shift, omega, roots = 2 * self.lambda, arrays.zeros(self.rbf.centers.rows), {}
  for k, stage in ipairs(self.stages) do
    roots[k] = arrays.sqrt(weights[k])
    if k ~= self.smooth then omega = omega + operator.column_squares(stage.A, weights[k]) end
  end
  local step = (self.model.blocks[1].iterative and self.iterative_step or self.direct_step)(self, omega, shift)
  if not step then return nil end
  local factor = { edf = step.edf }
  function factor.project(e, pull)
    local sides, at, g = {}, 0, -pull --[[@as Array]]
    for k, stage in ipairs(self.stages) do
      sides[k], at = arrays.rows(e, at, #stage.b), at + #stage.b
      g = g - operator.apply(stage.A, roots[k] * sides[k], true)
    end
    local dc, df = step.solve(g)
    self.last = shift * dc
    for k, stage in ipairs(self.stages) do
      sides[k] = k == self.smooth and self.last / roots[k] or sides[k] + roots[k] * operator.apply(stage.A, df)
    end
    return df, arrays.stack(sides)
  end
  return factor
end

---The answer is certified on the values that its coefficients really give. If nothing could be factored it is the
---zero function with an infinite gap, so that a search can turn back and the session can go to the dense back end.
---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Result
function Route:solve(multipliers, tolerance, rough)
  local rbf, stages = self.rbf, self.stages
  self.lambda = multipliers[self.smooth]
  for k, stage in ipairs(stages) do
    stage.atoms = k == self.smooth and { self:atom() }
      or self.model.atoms(self.model.groups[k], multipliers[k], #stage.b)
  end
  local iterative = self.model.blocks[1].iterative
  local backend = { backend = self, plan = { long = {}, method = iterative and "iterative" or "kernel" } }
  local outcome = methods.run(self.model.problem, backend, stages, tolerance, rough)
  if not outcome then
    local verdict = { gap = math.huge, imbalance = 0, violation = 0 }
    return {
      z = { 0 * stages[1].sizes },
      natural = arrays.zeros(rbf.size),
      zeros = {},
      residuals = {},
      verdict = verdict,
      solver = iterative and "krylov" or "interior_point",
    }
  end
  local c, system = outcome.y[self.smooth][1] / (2 * self.lambda), rbf:system()
  local sums = rbf.kernel:sum(rbf.points, rbf.points, c)
  local d = system.saddle:polynomial(outcome.x - sums)
  local f = sums + system.P * d
  local verdict = certificate.of(stages, f, outcome.y, outcome.floors)
  local result = {
    z = { f },
    zeros = {},
    residuals = verdict.residuals,
    verdict = verdict,
    steps = outcome.steps,
    edf = outcome.edf,
  }
  result.natural = arrays.stack { c, system.map and system.map * d or d }
  result.values = { [self.smooth] = math.abs(c:dot(sums)) }
  result.solver, result.why = methods.name(outcome, "kernel")
  if iterative then
    result.solver, result.why = "krylov", "fast sums, inside Newton's method"
    result.notes = { "solver.krylov estimates the degrees of freedom" }
  end
  return result
end

return Route
