-- One rbf function at very many sites in more than three dimensions (see centers.lua), where no fast sum pays. A
-- random subset of the sites serves as the centers, and doubles until the fit stops moving. The rows are reduced to
-- a triangle as they are made, so memory does not grow with them.
local Dense = require "linalg.backends.dense"
local Features = require "spaces.features"
local Rbf = require "spaces.rbf"
local arrays = require "linalg.arrays"
local centers = require "solvers.centers"
local check = require "base.check"
local dense = require "linalg.dense"
local groups = require "solvers.groups"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local progress = require "base.progress"
local routes = require "solvers.routes"

---@class SubsetFamily: CenterFamily
---@field order Array of the sites, at random
---@field few RbfBasis
---@field transform Array from the unknowns to its coefficients
---@field level Array the coefficients of the polynomial fit, which the unknowns leave out
---@field backend DenseBackend
---@field before? Array the fit at the probes, on half the centers
---@field moved number by how many standard errors the last doubling moved it
---@field searched? boolean whether more than one lambda is tried
---@field size number of the kernel's columns
local Family = require "base.class"()
Family.costly, Family.iterative, Family.moved = true, true, math.huge

local FIRST, MOST, PROBES, MOVE = 250, 4000, 1000, 0.2

---Sets up the least squares on the first k sites as centers.
---@param k integer
function Family:reduce(k)
  local basis, n = self.basis, self.data.count
  local few = Rbf.new(basis.kernel, basis.centers:take(arrays.rows(self.order, 0, k)), basis.scale, basis.polynomial)
  local features = Features.new(few, { penalties = { { kind = "smoothness" } }, sites = few.centers } --[[@as any]])
  local P, map = basis:polynomial_at(basis.centers)
  local d, count = P:solve(self.mean), features.count
  local p, rest = count + P.cols, self.mean - P * d
  local T = arrays.place(arrays.cut(features.transform, 0, 0, few.size, p), map or arrays.eye(P.cols), k, count)
  local H, step = arrays.zeros(p + 1, p + 1), 2048
  for skip = 0, n - 1, step do
    local rows = math.min(step, n - skip)
    local F = arrays.beside { few:design(arrays.rows(basis.centers, skip, rows)) * T, arrays.rows(rest, skip, rows) }
    arrays.place(H, dense.gram(F, self.total and arrays.rows(self.total, skip, rows)), 0, 0, 1)
    progress.detail("%d centers, row %d", k, skip)
  end
  local sizes = arrays.sqrt(arrays.diagonal(H))
  self.size = arrays.squares(arrays.rows(sizes, 0, count))
  dense.scale_symmetric(H, arrays.reciprocal(sizes))
  local order, r = dense.pivoted_cholesky(H, 1e-15)
  local R = arrays.scale_rows(arrays.accumulate(arrays.cut(H, 0, 0, p + 1, r, "L"), order, p + 1), sizes):t()
  local penalty = { A = operator.selection(arrays.range(1, count), p), b = arrays.zeros(count) }
  self.backend = Dense.new { { A = arrays.cut(R, 0, 0, r, p), b = R:col(p + 1) }, penalty }
  self.few, self.transform, self.nullity, self.capacity = few, T, P.cols, count
  self.level = arrays.stack { arrays.zeros(k), map and map * d or d }
end

---@param problem Problem
---@param data table from `centers.recognize`
---@param basis RbfBasis
---@return SubsetFamily
function Family.new(problem, data, basis)
  local self = setmetatable(centers.family(problem, data, basis), Family)
  self.order = arrays.sampler():permutation(data.count)
  self:reduce(math.min(math.max(FIRST, 4 * basis.polynomial.size), data.count))
  self.reference[data.penalty] = 1e-4 * self.size + 1e-300
  return self
end

---@return number low, number high
function Family:prepare()
  self.searched = true
  return 1e-13 * self.size + 1e-300, 1e4 * self.size + 1e-300
end

---@param multipliers number[]
---@return Factor?
function Family:factor(multipliers) return self.backend:factor { 1, multipliers[self.data.penalty] } end

---@param multipliers number[]
---@return Point?
function Family:at(multipliers)
  local factor = self:factor(multipliers)
  if not factor then return nil end
  local point = { loss = self.pure + factor:value(1) }
  point.objective = point.loss + factor:value(2)
  point.determinant = factor.logdet - self.capacity * math.log(factor.multipliers[2])
  point.freedom = lazy(function() return self.rows - self.nullity - self.capacity + factor:trace(2) end)
  return point
end

---@param multipliers number[]
---@return Factor, Array z
function Family:fitted(multipliers)
  local factor = self:factor(multipliers)
    or check.fail("%s: the problem is ill-conditioned; use a larger lambda", self.problem.who)
  ---@cast factor Factor
  return factor, self.transform * factor.x + self.level
end

---@param multipliers number[]
---@param trial boolean
---@return boolean
function Family:refine(multipliers, trial)
  local k, n = self.few.centers.rows, self.data.count
  local factor, z = self:fitted(multipliers)
  local B = self.few:design(self.basis.centers:take(arrays.spread(n, math.min(n, PROBES))))
  local values = B * z
  if self.before then
    local variance = (self.pure + factor:value(1)) / math.max(self.rows - factor:trace(1), 1)
    local errors = variance * factor:inverse():forms(B * self.transform) + (1e-8 * values:std()) ^ 2 + 1e-300
    self.moved, self.before = math.sqrt(((values - self.before) ^ 2 / errors):mean()), nil
  end
  self.moved = k == n and 0 or self.moved
  -- A trial only ranks widths, which few centers can do.
  if self.moved <= MOVE or k >= (trial and 2 * FIRST or MOST) then return false end
  -- Another doubling must cost well below the dense solver, which may yet be needed, and is dearer in a search.
  if routes.fits_densely(self.problem, self.basis) and 2 * k > n / (self.searched and 4 or 8) then return false end
  self.before, self.reference[self.data.penalty] = values, factor.multipliers[2]
  self:reduce(math.min(2 * k, n))
  return true
end

---@param multipliers number[]
---@return Answer
function Family:solve(multipliers)
  local data, few, T, factor, z = self.data, self.few, self.transform, self:fitted(multipliers)
  local slabs, lambda = factor.slabs, factor.multipliers[2]
  local pull = operator.apply(slabs[1].A, slabs[1].A * factor.x - slabs[1].b, true)
    + lambda * operator.apply(slabs[2].A, operator.apply(slabs[2].A, factor.x), true)
  local answer = { values = { [data.atom] = factor:value(2) / lambda }, notes = {}, steps = 1, solver = "krylov" }
  answer.gap = math.sqrt(math.abs(pull:dot(factor:solve(pull))) / (arrays.squares(slabs[1].b) + 1e-300))
  answer.method = ("low rank, on %d centers"):format(few.centers.rows)
  answer.residual = data.scale * few:values(z, self.basis.centers):take(data.index) - data.group.b
  groups.record(data.group, answer.residual, answer.values)
  answer.loss, answer.edf =
    arrays.squares(answer.residual, data.group.weights), lazy(function() return factor:trace(1) end)
  local sentence = "in %d dimensions only %d of the %d sites serve as centers; "
    .. (self.moved <= MOVE and "the fit stopped moving there" or "that is the limit, and the fit was still moving")
    .. " (by %.2g standard errors at the last doubling)"
  answer.notes[1] = sentence:format(few.dimension, few.centers.rows, data.count, self.moved)
  answer.unsettled = self.moved > MOVE
  if answer.gap > 1e-6 then answer.trouble = "the problem is ill-conditioned; use a larger lambda" end
  local state = { basis = few, z = z }
  function state.posterior(variance)
    local kriging = require("spaces.kriging").new { basis = few, lambda = 0, scale = variance / lambda }
    return { covariance = factor:covariance(T), variance = variance, kriging = kriging }
  end
  answer.states = { [self.problem.unknowns[1]] = state }
  return answer
end

return Family
