-- The smoother of the kernel back end on very many centers. A search sees an approximation whose likelihood is cheap
-- (scattered.lua), and the full system is then solved by conjugate gradients with that as the preconditioner.
local Coarse = require "kriging.coarse"
local Estimated = require "kriging.estimated"
local Fine = require "kriging.fine"
local Scattered = require "kriging.scattered"
local arrays = require "linalg.arrays"
local clamp = require "base.clamp"
local conjugate = require "kriging.conjugate"
local kernels = require "kernels.catalog"
local lazy = require "base.lazy"
local stiffness = require "kriging.stiffness"

---What a rule asks of the approximation that it searches on.
---@class Demand
---@field thorough boolean whether a pattern left in the residuals matters; not to a rule that smooths to a goal
---@field final boolean whether the choice is to be solved for, and not just compared with others

---@class IterativeSmoother: Smoother
---@field basis RbfBasis
---@field weights? Array
---@field tolerance number
---@field passing? boolean whether the weights will soon change, as in the steps of Newton's method
---@field system Scattered
---@field start? number where the last search ended
---@field coarser? { size: integer, lambda: number } the approximation before the present one, and its choice
---@field wanted? integer the size of the next approximation
---@field returned? boolean whether the fine approximation has been given up again
local Iterative = require "base.class"()
Iterative.inexact = true

-- The share of a degree of freedom per center that an approximation may leave out where it chooses lambda: that
-- keeps lambda within 5% before any correction.
local MISSED = 0.04

-- A first approximation has this many times the root of n centers, which resolves most noisy fits. By dimension, it
-- has no more than make a factorization cost a few hundredths of a second.
local FIRST_SHARE, FIRST_MOST = 6, { 6000, 6000, 3000 }

-- Relative to the kernel's size: the lambda that stands for 0, below the local systems' nugget; the least that a
-- search tries, above it; and, times the total weight, a usual one.
local NO_LAMBDA, LEAST_LAMBDA, USUAL_LAMBDA = 1e-14, 1e-11, 1e-4

-- A coarse approximation's likelihood says nothing where it leaves out this many degrees of freedom a center.
local BLIND = 30

-- Where the residuals have a pattern, the next approximation is this many times as large.
local GROWTH = 4

-- The residual to which Newton's method needs a step.
local STEP_TOLERANCE = 3e-3

-- Rounding may move the function by this many tolerances, as it may in the dense solver.
local FAR_MORE = 100

-- An approximation that a search has settled on preconditions any lambda within this factor.
local NEAR = 3

---@param basis RbfBasis
---@param weights? Array by center
---@param use SmootherUse
---@param earlier? IterativeSmoother under other weights
---@return IterativeSmoother
function Iterative.new(basis, weights, use, earlier)
  local system = Scattered.new(basis, weights, earlier and earlier.system)
  local self = { basis = basis, weights = weights, tolerance = use.tolerance, system = system, passing = use.passing }
  self.order = system.cloud.order
  self.nullity = system.saddle.m
  return setmetatable(self, Iterative)
end

---@return number
function Iterative:least_lambda()
  self.system:use(#self.order)
  return NO_LAMBDA * self.system.cloud.size * self.system.weights:median()
end

---@return Limits
function Iterative:limits()
  local system, n = self.system, #self.order
  local first = math.min(FIRST_SHARE * math.sqrt(n), FIRST_MOST[self.basis.points.cols])
  if not system.model then system:use(self.wanted or system:size_from(first)) end
  local total = system.cloud.size * system.weights:sum()
  local low = LEAST_LAMBDA * system.cloud.size * system.weights:median()
  if system.model.size < n then
    low = math.max(low, system.weights:dot(system.model.D) / (BLIND * system.model.size))
  end
  return { low = low, high = math.max(Coarse.MOST_LAMBDA * total, low), start = self.start or USUAL_LAMBDA * total }
end

---@param lambda number
---@param final? boolean
---@return Inverse?
function Iterative:at(lambda, final)
  local system, n = self.system, #self.order
  local settled = self.start and lambda == clamp(lambda, self.start / NEAR, self.start * NEAR)
  if not system.model or (final or self.passing) and not settled then system:suit(lambda) end
  local approximation = (final or self.passing) and system:surely(lambda) or system:at(lambda)
  if not approximation then return nil end
  -- What a coarse model leaves out would take as much from the residuals as from their degrees of freedom.
  local kept = 1 - approximation.missed / n
  return {
    lambda = lambda,
    logdet = approximation.logdet + 2 * system.cloud.volume + system.log_weights(),
    apply = function(Y) return approximation.apply(system:rest(Y)) end,
    diagonal = approximation.diagonal,
    rdf = lazy(function() return kept * approximation.rdf() end),
    grams = function(Y)
      local forms, squares = approximation.grams(system:known_rest(Y))
      return forms, kept ^ 2 * squares
    end,
  }
end

---@param lambda number
---@return fun(precision?: number): number
function Iterative:later_rdf(lambda)
  local system, known = self.system, lambda == 0 and 0 or nil
  return function(precision)
    known = known or conjugate.rdf(system, lambda, precision)
    return known
  end
end

---Smooth data favour ever flatter kernels, so a width counts only if the full system can be solved. The misfit that
---the local systems' nugget would leave rules out the flattest without a solve.
---@param inverse Inverse
---@param y Array
---@return boolean
function Iterative:interpolates(inverse, y)
  local misfit = self.system.cloud.jitter * arrays.largest(inverse.apply(y))
  if misfit > self.tolerance * arrays.largest(self.system:rest(y)) then return false end
  return conjugate.solve(self.system, 0, y, self.tolerance).error <= self.tolerance
end

---Whether the approximation is too coarse to see some signal at all.
---@param lambda number
---@param y Array
---@return boolean
function Iterative:patterned(lambda, y)
  local system, approximation = self.system, self.system:at(lambda)
  return not approximation or system.cloud:patterned(approximation.apply(system:rest(y)) / arrays.sqrt(system.weights))
end

---Takes another approximation if the present one is too rough at the lambda that a search chose. A coarse one gives way
---to a finer. It returns, once, if the fine one then chooses heavy smoothing, where its lambda comes out as much as
---three times too low, or a lambda too small to solve for.
---@param lambda number
---@param y Array
---@param demand Demand
---@param solvable fun(): boolean
---@return boolean whether to search again
function Iterative:sharpen(lambda, y, demand, solvable)
  local system, n, coarser = self.system, #self.order, self.coarser
  local size, enough = system.model.size, system:size_for(lambda, MISSED)
  local wanted = math.max(enough, size)
  self.start = lambda
  if size == n and coarser and not self.returned then
    if enough < n then
      wanted = math.max(enough, coarser.size)
    elseif demand.final and not solvable() then
      wanted = coarser.size
    end
  elseif wanted == size and size < n and demand.thorough and not self.returned and self:patterned(lambda, y) then
    wanted = system:size_from(GROWTH * size)
  end
  if wanted == size then return false end
  if wanted < size then
    self.returned = true
    self.start = assert(coarser).lambda
  end
  self.coarser = { size = size, lambda = lambda }
  -- The next search makes it, once the last one's fits have let go of this one.
  self.wanted = wanted
  system:drop()
  return true
end

---@param found { c: Array, sums: Array, d: Array, a: Array }
---@return Smoothed
function Iterative:smoothed(found)
  local cloud = self.system.cloud
  local d = cloud.map and cloud.map * found.d or found.d
  local norm = math.max(found.c:dot(found.sums), 0)
  return { c = found.c, d = d, a = found.a, values = found.sums + cloud.P * found.d, norm = norm }
end

---@param c Array
---@param values Array
---@return Smoothed
function Iterative:realize(c, values)
  local sums = self.system:summer(0, 2)(c)
  return self:smoothed { c = c, sums = sums, d = self.system.saddle:polynomial(values - sums), a = arrays.zeros(0) }
end

---Newton's method needs each step only roughly, so long as the values belong to c.
---@param inverse Inverse
---@param border Border
---@param y Array
---@param h Array
---@return Smoothed
function Iterative:step(inverse, border, y, h)
  local weights = self.system.weights
  -- Light rows swell the weighted norm of the right side, but not what the step must achieve.
  local swell = math.sqrt(weights:mean() * arrays.squares(y, weights) / (arrays.squares(weights * y) + arrays.TINY))
  local tolerance = STEP_TOLERANCE / math.max(swell, 1)
  return self:smoothed(conjugate.solve(self.system, inverse.lambda, y, tolerance, border, h, true))
end

---The likeliest cause of a stall: the pair of sites with the largest coefficient. Close pairs make the coefficients
---huge, and the residual cannot fall below about 4e-17 times the largest.
---@param c Array
---@param gap number
---@return string
function Iterative:stall(c, gap)
  local cloud, size = self.system.cloud, arrays.abs(c)
  local worst = size:max() < math.huge and size:argmax() or 1
  local gaps = -kernels.polyharmonic(1):pairs(cloud.points, cloud.points:take { worst }):col(1)
  gaps[worst] = math.huge
  local nearest = gaps:argmin()
  local sites = {}
  for i, place in ipairs { worst, nearest } do
    sites[i] = "(" .. table.concat(self.basis.centers:row(cloud.order[place]):totable(), ", ") .. ")"
  end
  local sentence = "solver.krylov stalled at a relative residual of %.2g, short of the tolerance %g: the system is "
    .. "ill-conditioned, with coefficients up to %.2g at the neighbours %s and %s. Smooth with a larger lambda, merge "
    .. "sites that nearly coincide, or use a narrower or rougher kernel"
  return sentence:format(gap, self.tolerance, size:max(), sites[1], sites[2])
end

---@param y Array less the border's part
---@param misfits Array
---@return fun(at_least: boolean): string?
function Iterative:later_stiffness(y, misfits)
  local system = self.system
  local least = LEAST_LAMBDA * system.cloud.size
  ---@return Array, Array
  local function residuals()
    local c = Fine.new(system.cloud, system.weights):at(least * system.weights:median()).apply(system:rest(y))
    return c / arrays.sqrt(system.weights), system.cloud.points
  end
  return stiffness { basis = self.basis, y = y, misfits = misfits, least = least, residuals = residuals }
end

---@param inverse Inverse
---@param border Border
---@param y Array
---@param h Array
---@return Smoothed
function Iterative:solve(inverse, border, y, h)
  local system = self.system
  local found = conjugate.solve(system, inverse.lambda, y, self.tolerance, border, h)
  local smoothed = self:smoothed(found)
  smoothed.steps = found.steps
  smoothed.gap = found.error
  -- A residual means nothing if rounding the coefficients moves the function by far more.
  local rounding = arrays.EPSILON * system.cloud.size * found.c:norm() / (arrays.largest(y) + arrays.TINY)
  if rounding > FAR_MORE * self.tolerance then smoothed.gap = math.max(found.error, rounding) end
  local sound = smoothed.gap <= self.tolerance
  if not sound then smoothed.trouble = self:stall(inverse.apply(y), smoothed.gap) end
  smoothed.stiff = self:later_stiffness(y - border.Y * found.a, inverse.lambda * found.c / system.weights)
  smoothed.method = "fast sums, and a sparse inverse"
  if system.model.size < #y then
    smoothed.method = ("fast sums, and a coarse model on %d centers"):format(system.model.size)
  end
  smoothed.notes = { self.basis:rank_note(system.cloud.map) }
  return smoothed
end

---@param lambda number
---@return fun(scale: number, seen?: Seen): Kriging
function Iterative:kriging(lambda)
  local basis, weights = self.basis, self.weights
  return function(scale, seen)
    return Estimated.new { basis = basis, weights = weights, lambda = lambda, scale = scale, seen = seen }
  end
end

return Iterative
