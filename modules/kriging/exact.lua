-- The posterior covariance of an rbf fit under the prior `scale` G with a flat polynomial (universal kriging).
--
-- In the coordinates of saddle.lua let A = Q'D G D Q + lambda I, with blocks after m rows, and A22 = L L'.
-- For a site with kernel values g and monomials p: (t1, t2) = Q'D g, l = R^-T p, v = L^-1 (t2 - A21 l) and
-- h = A11 l / 2 - t1. Two sites have the covariance scale (G + l'h + h'l - v'v). So have two functionals,
-- with g, p and G what they make of the kernel and the monomials.
local Posterior = require "kriging.posterior"
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local dense = require "linalg.dense"
local functionals = require "linalg.functionals"
local operator = require "linalg.operator"
local pencil = require "kriging.pencil"
local simulation = require "kriging.simulation"

---The blocks of A. Both solves may overwrite their argument.
---@class Blocks
---@field corner Array A11
---@field side Array A21
---@field half fun(Z: Array): Array L^-1 Z
---@field back fun(V: Array): Array L^-T V

---@class FactoredKriging: Blocks
---@field system RbfSystem

---@class ExactKriging: Kriging
---@field factored? FactoredKriging
---@field new fun(fields: table): ExactKriging
local Kriging = Posterior.class()

-- The variances of functionals come from their whole covariance, whose cost for each grows with their number. Up to
-- this many, the solves with the centers' factor still cost more.
local BATCH = 128

-- What the subtractions leave of a covariance, relative to the prior's.
local ROUNDING = 8 * arrays.EPSILON

-- Centers above which a Cholesky factor takes a tenth of a second. One of low rank is then quicker for each site, too,
-- if there are that many centers for each of its columns.
local MANY, SITES_PER_RANK = 2000, 5

-- What such a factor leaves out, relative to the matrix. A smaller lambda would make errors too small.
local LEFT_OUT = 1e-14

---What the prior allows beyond the span of a basis. Under a smooth kernel a few centers have all that span.
---@param basis RbfBasis
---@param scale number
---@return ExactKriging
function Kriging.beyond(basis, scale)
  local pivots = basis.centers.rows > MANY and basis:pivots()
  return Kriging.new { basis = pivots and basis:on_centers(pivots) or basis, lambda = 0, scale = scale }
end

---@param saddle Saddle
---@param lambda number
---@return Blocks
local function by_cholesky(saddle, lambda)
  local n, m = saddle.n, saddle.m
  local _, shifted, shift = saddle:factor(lambda, nil, function() return pencil.cholesky(saddle:projected(), m) end)
  if not shifted then check.fail "the kernel matrix is too ill-conditioned for standard errors" end
  local A = assert(saddle.store.matrix)
  local lower = arrays.cut(A, 0, 0, m, m, "L")
  return {
    corner = lower + lower:t() + arrays.scale_rows(arrays.eye(m), shift - arrays.diagonal(lower)),
    side = arrays.cut(A, m, 0, n - m, m),
    half = function(Z) return dense.solve_triangle(A, "L", Z) end,
    back = function(V) return dense.solve_triangle(A, "L'", V) end,
  }
end

---With A22 = U (R R' + lambda I) U' for an orthogonal U, and R zero below its first rows. Woodbury's identity would
---lose the variance to cancellation.
---@param saddle Saddle
---@param lambda number
---@return Blocks?
local function by_rank(saddle, lambda)
  local top, rest = saddle:tall_factor(saddle.n // SITES_PER_RANK)
  if not (top and rest) then return nil end
  local shift, rank = math.max(lambda, LEFT_OUT * saddle.magnitude), rest.cols
  local side = dense.product(rest, top, false, true)
  local R, _, tau = Triangle.of(rest)
  local T = Triangle.of(arrays.stack { R:t(), math.sqrt(shift) * arrays.eye(rank) })
  ---@param Z Array
  ---@param how "U"|"U'"
  ---@return Array
  local function divided(Z, how)
    return arrays.place(Z / math.sqrt(shift), dense.solve_triangle(T, how, arrays.rows(Z, 0, rank)), 0, 0)
  end
  return {
    corner = dense.product(top, top, false, true) + shift * arrays.eye(saddle.m),
    side = side,
    half = function(Z) return divided(dense.apply_q(Z, rest, tau, true), "U'") end,
    back = function(V) return dense.apply_q(divided(V, "U"), rest, tau, false) end,
  }
end

---@return FactoredKriging
function Kriging:factor()
  if self.factored then return self.factored end
  local system = self.basis:system(self.weights)
  local saddle = system.saddle
  local blocks = saddle.n > MANY and by_rank(saddle, self.lambda) or by_cholesky(saddle, self.lambda)
  self.factored = copy(blocks, { system = system }) --[[@as FactoredKriging]]
  return self.factored
end

---@param g Array the kernel's values, a row for each of the system's centers
---@param p Array the monomials, a row for each site
---@return Array l, Array h, Array v a column per site
function Kriging:terms(g, p)
  local factored = self:factor()
  local system = factored.system
  local t1, t2 = system.saddle:split(g)
  local l = dense.solve_triangle(system.saddle.R, "U'", (system.map and p * system.map or p):t())
  return l, factored.corner * l / 2 - t1, factored.half(t2 - factored.side * l)
end

---@param X Array
---@return Array l, Array h, Array v
function Kriging:terms_at(X) return self:terms(self:factor().system.kernels(X), self.basis:monomials(X)) end

---@param Y Array
---@return Array
function Kriging:refit(Y)
  local factored = self:factor()
  local system = factored.system
  local saddle = system.saddle
  local top, rest = saddle:split(Y:take(system.order))
  local u = factored.back(factored.half(rest))
  local d = dense.solve_triangle(saddle.R, "U", top - dense.product(factored.side, u, true))
  local c = arrays.accumulate(saddle:coefficients(u), system.order, Y.rows)
  return arrays.stack { c, system.map and dense.product(system.map, d) or d }
end

---@return integer
function Kriging.batch() return BATCH end

---@param of Array|Functionals[]
---@return Array
function Kriging:open(of) return self.basis:undetermined(of, self:factor().system) end

---@param X Array
---@return Array
function Kriging:plain_variance(X)
  local at_zero = self.basis.kernel:values(arrays.zeros(1))[1]
  return self.basis.in_batches(X, math.min(self.basis.size, 2048), function(rows)
    local l, h, v = self:terms_at(rows)
    return at_zero + 2 * arrays.row_products(l:t(), h:t()) - arrays.column_squares(v)
  end)
end

---@param G Array the prior's covariance
---@param l Array
---@param h Array
---@param v Array
---@return Array
local function conditioned(G, l, h, v)
  local cross = dense.product(l, h, true)
  return G + cross + cross:t() - dense.gram(v)
end

---The kernel under one set of functionals in each of its arguments. The second set makes functions of it, which are
---rbfs on its sites.
---@param basis RbfBasis
---@param first Functionals
---@param second Functionals
---@return Array
local function prior(basis, first, second)
  local on_sites = basis:representing(assert(second.sites), second.derivative)
  local weights = operator.dense(operator.transpose(operator.scale_rows(assert(second.map), second.scale)))
  return functionals.apply(on_sites, first, arrays.place(arrays.zeros(on_sites.size, weights.cols), weights, 0, 0))
end

---@param parts Functionals[]
---@return Array, number rounding
function Kriging:plain_covariance(parts)
  local basis, rows = self.basis, parts[1].map.rows
  local B, G, size = arrays.zeros(rows, basis.size), arrays.zeros(rows, rows), 0
  for _, part in ipairs(parts) do
    local order = functionals.order(part.derivative)
    if 2 * order > basis.kernel.smooth then
      local sentence = "under %s a function is too rough for its derivative of order %d to have a finite error"
      check.fail(sentence .. "; use a smoother kernel", basis.kernel, order)
    end
  end
  for _, part in ipairs(parts) do
    arrays.place(B, operator.dense(functionals.design(basis, part)), 0, 0, 1)
    for _, other in ipairs(parts) do
      local own = prior(basis, part, other)
      arrays.place(G, own, 0, 0, 1)
      size = math.max(size, arrays.largest(own))
    end
  end
  local n = basis.centers.rows
  local g = arrays.cut(B, 0, 0, rows, n):t():take(self:factor().system.order)
  return conditioned(G, self:terms(g, arrays.cut(B, 0, n, rows, basis.size - n))), ROUNDING * size
end

---@param X Array
---@param count integer
---@param rng Random
---@return Array
function Kriging:plain_draws(X, count, rng)
  require("base.native").check_memory(32.0 * X.rows * X.rows, ("sampling at %d sites"):format(X.rows))
  local points = self.basis:scaled(X)
  local G = self.basis.kernel:pairs(points, points)
  return simulation.joint(conditioned(G, self:terms_at(X)), ROUNDING * arrays.largest(G), count, rng)
end

return Kriging
