-- One rbf function at its own sites (see centers.lua), on the kernel back end: one n by n matrix.
local Rbf = require "spaces.rbf"
local arrays = require "linalg.arrays"
local centers = require "solvers.centers"
local groups = require "solvers.groups"
local lazy = require "base.lazy"

---@class KernelFamily: CenterFamily
---@field y Array the means, in the system's order
---@field system RbfSystem
---@field pencil? Pencil
local Family = require "base.class"()

-- Relative to the kernel matrix, the least lambda that a search tries.
local LEAST_LAMBDA = 2e-14

-- An answer may also miss its equations by this share of its typical residual, which no statistic would notice.
local NOISE_SHARE = 1e-3

-- Centers above which a fit that needed no dense matrix does not get one for its standard errors.
local MOST_EXACT = 20000

local REMEDIES = "a narrower or rougher kernel, merge sites that nearly coincide, or truncate with solver.svd"

---@param problem Problem
---@param data table from `recognize`
---@param basis RbfBasis
---@param store table
---@return KernelFamily
function Family.new(problem, data, basis, store)
  local self = centers.family(problem, data, basis)
  local system = basis:system(self.total, store)
  self.system, self.y = system, self.mean:take(system.order)
  self.nullity, self.capacity = system.saddle.m, data.count - system.saddle.m
  -- A large lambda would hide a wrong sign, and the objective would then have no minimum.
  if basis.kernel.name == "custom" and not system.saddle:factor(0) then basis:refuse_indefinite() end
  return setmetatable(self, Family)
end

---How far an answer may miss its equations, and how far the data spread about their mean.
---@return number miss, number spread
function Family:allowance()
  local spread = arrays.largest(self.y - self.y:mean())
  return 100 * self.problem.tolerance * spread + 1e-13 * arrays.largest(self.y), spread
end

---The least lambda whose answer will pass `certify`. Rounding moves the kernel sums by a multiple of |c|, and
---lambda |c| rises with lambda, so the steps lambda <- lambda rounding / allowed come down to the limit from above.
---@return number
function Family:least_lambda()
  local saddle, allowed = self.system.saddle, self:allowance()
  local floor = LEAST_LAMBDA * saddle.magnitude
  if self.exact or self.problem.solver and self.problem.solver.name == "svd" or allowed == 0 then return floor end
  -- The polynomial takes up the rounding at m far sites.
  local rate = 10 * arrays.EPSILON * self.basis:kernel_size(saddle.m) / allowed
  local noisy = rate * allowed * math.sqrt(saddle.n) * (self.total and self.total:max() or 1) / NOISE_SHARE
  local lambda = rate * self.z:norm() * (saddle.root and saddle.root:max() or 1)
  for _ = 1, 12 do
    local shifted = lambda > floor and self.pencil.at(lambda)
    if not shifted then break end
    local u = shifted.solve(self.z)
    local ratio = rate * (saddle.root and saddle:coefficients(self.pencil.back(u)) or u):norm()
    lambda = lambda * ratio
    if ratio > 0.5 then break end
  end
  return math.max(math.min(lambda, noisy), floor)
end

Family.lambda = centers.lambda

---@param rule string
---@return number low, number high
function Family:prepare(rule)
  local saddle = self.system.saddle
  if rule == "loo" and not self.diagonal then
    self.pencil, self.diagonal = saddle:with_diagonal()
  elseif not self.pencil then
    self.pencil = saddle:for_many()
  end
  self.z = self.pencil.into(select(2, saddle:split(self.y)))
  centers.check_squares(self)
  if saddle.trace > LEAST_LAMBDA * saddle.magnitude then
    self.reference[self.data.penalty or 1] = saddle.trace / self.capacity
    return math.min(self:least_lambda(), saddle.trace), 1e5 * saddle.trace
  end
  return 1, 1
end

---@param lambda number
---@param shifted Shifted
---@param u Array
---@return number
function Family:leave_one_out(lambda, shifted, u)
  local data, system = self.data, self.system
  local misfit = arrays.accumulate(lambda * system.saddle:coefficients(self.pencil.back(u)), system.order, data.count)
    / (self.total or 1)
  local slack = arrays.accumulate(lambda * self.diagonal(shifted), system.order, data.count)
  return centers.leave_one_out(self, misfit, slack)
end

---Interpolation is scored at the least lambda, and only where that leaves the data in place.
---@param multipliers number[]
---@return Point?
function Family:at(multipliers)
  local lambda = self.exact and LEAST_LAMBDA * self.system.saddle.magnitude or self:lambda(multipliers)
  local shifted = self.pencil.at(lambda)
  if not shifted then return nil end
  local u, pure = shifted.solve(self.z), self.exact and 0 or self.pure
  local point = { objective = pure + lambda * self.z:dot(u), loss = pure + arrays.squares(lambda * u) }
  if self.exact and point.loss > 1e-14 * arrays.squares(self.z) + self.rounding then return nil end
  point.determinant = shifted.logdet - self.capacity * math.log(lambda)
  point.freedom = lazy(function() return self.rows - self.data.count + lambda * shifted.trace() end)
  point.loo = function() return self:leave_one_out(lambda, shifted, u) end
  return point
end

---The folds take the one matrix in turn.
---@param folds integer
---@param list number[][]
---@return Array
function Family:held_out(folds, list)
  local data, basis, losses = self.data, self.basis, arrays.zeros(folds, #list)
  self.pencil, self.diagonal = nil, nil
  for fold = 1, folds do
    local held = groups.held_rows(fold, folds, 0, #data.y)
    local mean, total = centers.merge(data, groups.without(data.weights, held, #data.y))
    local system = basis:system(total, self.system.saddle.store)
    local saddle, y, sites = system.saddle, mean:take(system.order), data.index:take(held)
    local pencil, solutions = saddle:for_many(), {}
    local z = pencil.into(select(2, saddle:split(y)))
    for i, multipliers in ipairs(list) do
      local _, shifted = saddle:factor(self:lambda(multipliers), pencil)
      solutions[i] = shifted and shifted.solve(z) or 0 / 0 * z
    end
    local C = saddle:coefficients(pencil.back(arrays.beside(solutions)))
    local d = saddle:polynomials_beside(y, C)
    local fitted = basis.kernel:pairs(basis.points:take(sites), system.points) * C
      + basis.polynomial:design(basis.centers:take(sites)) * (system.map and system.map * d or d)
    local residuals = fitted - arrays.take_columns(data.y:take(held), arrays.ones(#list))
    arrays.place(losses, arrays.column_squares(residuals, data.weights and data.weights:take(held)):t(), fold - 1, 0)
  end
  return losses
end

---The score test for a second, narrow component: the residuals r of close sites should not agree.
---@param X Array
---@param r Array
---@return boolean
local function neighbours_agree(X, r)
  local gaussian, near, even = require("kernels.catalog").gaussian, Rbf.spacing(X)
  local width = math.max(math.min(near, even) / 8, 1e-140)
  r = r / math.max(arrays.largest(r), 1e-300)
  while width < 4 * even do
    local agreement = r:dot(gaussian(width):sum(X, X, r) - r)
    local variance = 2 * (r ^ 2):dot(gaussian(width / 2 ^ 0.5):sum(X, X, r ^ 2) - r ^ 2)
    if agreement > 3.5 * math.sqrt(math.abs(variance)) + 1e-9 then return true end
    width = 4 * width
  end
  return false
end

---Only the residuals are found now: the test costs several kernel sums, and most trials are never asked.
---@param multipliers number[]
---@return Hides
function Family:hides(multipliers)
  local saddle, points = self.system.saddle, self.system.points
  if not self.pencil then return true end
  if self.exact then return false end
  local _, shifted = saddle:factor(self:lambda(multipliers), self.pencil)
  if not shifted then return false end
  local r = saddle:coefficients(self.pencil.back(shifted.solve(self.z)))
  return lazy(function() return neighbours_agree(points, r) end)
end

---trace (K + lambda I)^-1 on demand. A Cholesky factor serves if the collector has spared it, or else a new one.
---@param basis RbfBasis
---@param total? Array
---@param lambda number
---@param spare { [1]: Shifted? }
---@return fun(): number
local function later_trace(basis, total, lambda, spare)
  return lazy(function()
    local shifted = spare[1] or select(2, basis:system(total).saddle:factor(lambda))
    return assert(shifted).trace()
  end)
end

---A search that ends at its least lambda, while the fit is still far from the data, was stopped by rounding.
---@param edf fun(): number
---@param count integer
---@param misfit number
---@param spread number
---@return fun(): string?
local function later_stiffness(edf, count, misfit, spread)
  return function()
    if misfit <= 1e-2 * spread or edf() > count - 1 then return nil end
    return "the kernel system is ill-conditioned: the data ask for a smaller lambda than rounding allows. Give "
      .. "lambda yourself, drop sites far from the rest, use "
      .. REMEDIES
  end
end

---@param solved table
---@param lambda number
---@param answer Answer
---@param shifted Shifted
function Family:certify(solved, lambda, answer, shifted)
  local saddle, y = self.system.saddle, self.y
  local root, allowed, spread = saddle.root or 1, self:allowance()
  local size = (saddle.magnitude + lambda) * (solved.c / root):norm() + (root * y):norm()
  local miss = arrays.largest(solved.residual)
  if (shifted.lost or 0) > 0 then
    local kept = shifted.solve(self.pencil.into(select(2, saddle:split(solved.residual))))
    answer.gap = size > 0 and (saddle.magnitude + lambda) * self.problem.solver.rcond * kept:norm() / size or 0
    local note = "solver.svd lost %d of rank %d to truncation; the equations are off by up to %.2g"
    table.insert(answer.notes, note:format(shifted.lost, self.capacity, miss))
    return
  end
  answer.gap = size > 0 and (root * solved.residual):norm() / size or 0
  local misfit = lambda * (solved.c / root ^ 2):norm() / math.sqrt(saddle.n)
  if miss <= math.max(allowed, NOISE_SHARE * math.min(misfit, spread)) and answer.gap <= self.problem.tolerance then
    return
  end
  answer.trouble = (
    "the kernel system is ill-conditioned: the best answer misses its equations by %.2g, on data that "
    .. "spread over %.2g. Smooth with a larger lambda, use %s"
  ):format(miss, spread, REMEDIES)
end

---@param lambda number
---@return Shifted, number shift
function Family:factor(lambda)
  local saddle, solver = self.system.saddle, self.problem.solver
  if solver and solver.name == "svd" and not self.truncated then
    self.pencil, self.diagonal, self.truncated = saddle:truncated(solver.rcond), nil, true
  elseif self.pencil and not self.truncated and lambda < 1e-12 * saddle.magnitude and self.pencil.approximate then
    self.pencil = nil
  end
  local using, shifted, shift = saddle:factor(lambda, self.pencil)
  if not shifted then self.basis:refuse_indefinite() end
  self.pencil = using
  return assert(shifted), shift
end

---@param multipliers number[]
---@return Answer
function Family:solve(multipliers)
  local data, basis, system, total, lambda = self.data, self.basis, self.system, self.total, self:lambda(multipliers)
  local shifted, shift = self:factor(lambda)
  local solved = system.saddle:solve(self.y, system.P, lambda, assert(self.pencil), shifted)
  local answer = { values = {}, notes = {}, steps = solved.steps, method = self.pencil.name }
  self:certify(solved, lambda, answer, shifted)
  local fitted = centers.conclude(self, answer, system, solved, lambda)
  if (shifted.lost or 0) > 0 and data.group.role == "loss" then
    answer.loss = arrays.squares(answer.residual, data.group.weights)
  end
  local trace = later_trace(basis, total, lambda, setmetatable({ shifted }, { __mode = "v" }))
  if not self.pencil.spent then trace() end
  local count, lost = data.count, shifted.lost or 0
  answer.edf = function() return count - lost - (lambda > 0 and lambda * trace() or 0) end
  answer.stiff = later_stiffness(answer.edf, count, arrays.largest(fitted - self.mean), select(2, self:allowance()))
  if shift ~= lambda and not answer.trouble then
    answer.notes[#answer.notes + 1] = "the kernel matrix is singular to rounding, so the coefficients are one choice "
      .. "among many that give the same values"
  end
  local estimated = self.pencil.approximate and count > MOST_EXACT and basis.dimension <= 3 and basis.kernel.profile
  local Posterior = require(estimated and "spaces.scattered.posterior" or "spaces.kriging")
  local scale = centers.prior_scale(self, solved, lambda)
  answer.states[self.problem.unknowns[1]].posterior = function(variance)
    return { kriging = Posterior.new { basis = basis, weights = total, lambda = lambda, scale = scale(variance) } }
  end
  return answer
end

return Family
