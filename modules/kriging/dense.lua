-- The smoother of the kernel back end in one n by n matrix: saddle.lua's system, under the pencil that suits its use.
local Exact = require "kriging.exact"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local lazy = require "base.lazy"
local stiffness = require "kriging.stiffness"

---@class SmootherUse
---@field tolerance number
---@field many? boolean whether many lambdas are coming
---@field leverages? boolean whether each will be asked for the leverages
---@field rcond? number where to truncate
---@field passing? boolean whether the weights will soon change, so that the next smoother may take this one's memory

---@class DenseSmoother: Smoother
---@field basis RbfBasis
---@field weights? Array
---@field use SmootherUse
---@field system RbfSystem
---@field saddle Saddle
---@field pencil? Pencil the one for many lambdas
---@field diagonal? fun(shifted: Shifted): Array
---@field last? Factored
---@field least? number the least lambda of a search
local Dense = require "base.class"()

---One lambda's factorization.
---@class Factored
---@field lambda number
---@field shift number lambda, or a little more if rounding had made the matrix indefinite
---@field pencil Pencil
---@field shifted Shifted

-- Relative to the kernel matrix, the least lambda that a search tries: a hundred times the rounding.
local LEAST_LAMBDA = 2e-14

-- Beyond this many times the matrix's trace, lambda leaves only the polynomial.
local MOST_LAMBDA = 1e5

-- An answer may also miss its equations by this share of its typical residual, which no statistic would notice.
local NOISE_SHARE = 1e-3

-- Centers above which a fit that needed no dense matrix does not get one for its standard errors: 3.2 GB.
local MOST_EXACT = 20000

-- Refinement ends at this share of the data, if their spread allows it, or when a step no longer halves the residual.
local REFINED, MOST_REFINEMENTS = 1e-12, 30

-- For many columns, whose every step is dear, it ends at this share of what they may miss their equations by.
local WELL_WITHIN = 1e-3

-- A width can interpolate if the least lambda leaves this share of the squares that the polynomial does, or that share
-- of the data's own: seven digits of the first, and the rounding of the second.
local OF_REST, OF_DATA = 1e-14, 1e-28

-- The least solvable lambda allows for this many roundings in a sum. Its steps end at that many, or once one gains less
-- than that factor.
local ROUNDINGS, MOST_DESCENTS, ARRIVED = 10, 12, 0.5

local REMEDIES = "a narrower or rougher kernel, merge sites that nearly coincide, or truncate with solver.svd"

---@param basis RbfBasis
---@param weights? Array by center
---@param use SmootherUse
---@param earlier? DenseSmoother
---@return DenseSmoother
function Dense.new(basis, weights, use, earlier)
  local system = basis:system(weights, earlier and earlier.use.passing and earlier.saddle.store or nil)
  local self = { basis = basis, weights = weights, use = use, system = system, saddle = system.saddle }
  self.order = system.order
  self.nullity = system.saddle.m
  -- A large lambda would hide a wrong sign, and the objective would then have no minimum.
  if not (basis.kernel.profile or earlier or system.saddle:factor(0)) then basis:refuse_indefinite() end
  return setmetatable(self, Dense)
end

---@param pencil Pencil
---@return boolean whether nothing has overwritten its matrix
function Dense:intact(pencil) return pencil.approximate or self.saddle.store.owner == pencil end

---@return Pencil
function Dense:for_many()
  if self.pencil and self:intact(self.pencil) then return self.pencil end
  if self.use.leverages then
    self.pencil, self.diagonal = self.saddle:with_diagonal()
  else
    self.pencil = self.saddle:for_many()
  end
  self.saddle.store.owner = self.pencil
  return self.pencil
end

---@param lambda number
---@param final? boolean whether it is for an answer, which may shift an indefinite matrix
---@return Factored?
function Dense:factored(lambda, final)
  local saddle, last, use = self.saddle, self.last, self.use
  local truncates = final and use.rcond
  if last and last.lambda == lambda and self:intact(last.pencil) and not truncates then return last end
  local pencil
  if truncates then
    pencil = saddle:truncated(use.rcond)
  elseif use.many or use.leverages then
    pencil = self:for_many()
    if final and not saddle:serves(pencil, lambda) then pencil = nil end
  end
  local shifted, shift
  if final then
    pencil, shifted, shift = saddle:factor(lambda, pencil)
    if not shifted then self.basis:refuse_indefinite() end
  else
    pencil = pencil or saddle:for_one(lambda)
    shifted = pencil.at(lambda)
  end
  if pencil and not pencil.approximate then saddle.store.owner = pencil end
  self.last = shifted and { lambda = lambda, shift = shift or lambda, pencil = pencil, shifted = shifted }
  return self.last
end

---The trace of lambda (K + lambda I)^-1. It spends a Cholesky factor.
---@param factored Factored
---@param store table
---@return number
local function rdf_of(factored, store)
  if factored.pencil.spent then store.owner = nil end
  return (factored.shifted.lost or 0) + (factored.lambda > 0 and factored.lambda * factored.shifted.trace() or 0)
end

---By pencil and columns Y, their part under the side conditions in the pencil's coordinates.
local turned = setmetatable({}, { __mode = "k" })

---@param pencil Pencil
---@param Y Array
---@return Array
function Dense:turn(pencil, Y)
  turned[pencil] = turned[pencil] or setmetatable({}, { __mode = "k" })
  local known = turned[pencil]
  known[Y] = known[Y] or pencil.into(select(2, self.saddle:split(Y)))
  return known[Y]
end

---@param lambda number
---@param final? boolean
---@return Inverse?
function Dense:at(lambda, final)
  local saddle, factored = self.saddle, self:factored(lambda, final)
  if not factored then return nil end
  ---@return Pencil, Shifted
  local function current()
    if not self:intact(factored.pencil) then factored = assert(self:factored(lambda, true)) end
    return factored.pencil, factored.shifted
  end
  local inverse = { lambda = lambda, factored = factored }
  inverse.logdet = factored.shifted.logdet + 2 * arrays.log(arrays.abs(arrays.diagonal(saddle.R))):sum()
  function inverse.apply(Y)
    local pencil, shifted = current()
    return saddle:coefficients(pencil.back(shifted.solve(pencil.into(select(2, saddle:split(Y))))))
  end
  function inverse.grams(Y)
    local pencil, shifted = current()
    local Z = self:turn(pencil, Y)
    local U = shifted.solve(Z)
    local residuals = lambda * U
    return dense.product(Z, U, true), dense.product(residuals, residuals, true)
  end
  inverse.rdf = lazy(function()
    current()
    return rdf_of(factored, saddle.store)
  end)
  function inverse.diagonal() return self.diagonal(select(2, current())) * (saddle.root or 1) ^ 2 end
  return inverse
end

---A Cholesky factor serves if the collector has spared it, or else a new one.
---@param lambda number
---@return fun(): number
function Dense:later_rdf(lambda)
  local last = self.last and self.last.lambda == lambda and self.last
  if last and (lambda == 0 or not last.pencil.spent) then
    local known = rdf_of(last, {})
    return function() return known end
  end
  local basis, weights, tolerance = self.basis, self.weights, self.use.tolerance
  local spare = setmetatable({ self }, { __mode = "v" })
  return lazy(function()
    local smoother = spare[1] or Dense.new(basis, weights, { tolerance = tolerance })
    return rdf_of(assert(smoother:factored(lambda, true)), smoother.saddle.store)
  end)
end

---@return number
function Dense:least_lambda()
  self.use.many = true
  self:for_many()
  return LEAST_LAMBDA * self.saddle.magnitude
end

---@param inverse Inverse
---@param y Array
---@return boolean
function Dense:interpolates(inverse, y)
  local _, squares = inverse.grams(y)
  local rest = select(2, self.saddle:split(y))
  return squares:sum() <= OF_REST * arrays.squares(rest) + OF_DATA * arrays.squares(y) + arrays.TINY
end

---The least lambda whose answer will pass `judge`. Rounding moves the kernel sums by a multiple of |c|, and
---lambda |c| rises with lambda, so the steps lambda <- lambda rounding / allowed come down to the limit from above.
---@param y Array
---@return number
function Dense:least_solvable(y)
  local saddle, pencil = self.saddle, self:for_many()
  local allowed, floor = arrays.allowance(y, self.use.tolerance), LEAST_LAMBDA * saddle.magnitude
  if self.use.rcond or allowed == 0 then return floor end
  -- The polynomial takes up the rounding at m far sites.
  local rate = ROUNDINGS * arrays.EPSILON * self.basis:kernel_size(saddle.m) / allowed
  local heaviest = self.weights and self.weights:max() or 1
  local noisy = rate * allowed * math.sqrt(saddle.n) * heaviest / NOISE_SHARE
  local z = self:turn(pencil, y)
  local lambda = rate * z:norm() * math.sqrt(heaviest)
  for _ = 1, MOST_DESCENTS do
    local shifted = lambda > floor and pencil.at(lambda)
    if not shifted then break end
    local u = shifted.solve(z)
    local ratio = rate * (saddle.root and saddle:coefficients(pencil.back(u)) or u):norm()
    lambda = lambda * ratio
    if ratio > ARRIVED then break end
  end
  return math.max(math.min(lambda, noisy), floor)
end

---@param y Array
---@return Limits
function Dense:limits(y)
  local saddle = self.saddle
  self:for_many()
  if saddle.trace <= LEAST_LAMBDA * saddle.magnitude then return { low = 1, high = 1 } end
  local low = math.min(self:least_solvable(y), saddle.trace)
  self.least = low
  return { low = low, high = MOST_LAMBDA * saddle.trace, start = saddle.trace / (saddle.n - saddle.m) }
end

---@param c Array
---@param values Array
---@return Smoothed
function Dense:realize(c, values)
  local system = self.system
  local sums = self.saddle.matrix.apply(c)
  local d = self.saddle:polynomial(values - sums)
  local own = system.map and system.map * d or d
  return { c = c, d = own, values = sums + system.P * d, norm = math.max(c:dot(sums), 0), a = arrays.zeros(0) }
end

---Where a row is heavy, the kernel sum's rounding would be magnified; there the value comes from the balance instead.
---@param inverse Inverse
---@param border Border
---@param y Array
---@param h Array
---@return Smoothed
function Dense:step(inverse, border, y, h)
  local c, a = border.correct(y, h)
  local weights = self.weights and self.weights:take(self.order) or arrays.ones(#y)
  local balanced = y - border.Y * a - inverse.lambda * c / weights
  local smoothed = self:realize(c, y - border.Y * a)
  local heavy = (1 + arrays.sign(weights * self.basis:kernel_size() - inverse.lambda)) / 2
  smoothed.values = smoothed.values + heavy * (balanced - smoothed.values)
  smoothed.a = a
  return smoothed
end

---Solves the system, refining against kernel sums for as long as that halves the residual.
---@param inverse Inverse|table
---@param border Border
---@param y Array
---@param h Array
---@return Smoothed
function Dense:solve(inverse, border, y, h)
  local saddle, lambda = self.saddle, inverse.lambda
  local softness = saddle.root and lambda / saddle.root ^ 2 or lambda
  local c, a, residual, open = arrays.zeros(#y), arrays.zeros(#h), y, h
  local best, least = nil, math.huge
  local enough = math.min(REFINED * arrays.largest(y), arrays.allowance(y, self.use.tolerance))
  for step = 1, MOST_REFINEMENTS do
    local more_c, more_a = border.correct(residual, open)
    c = c + more_c
    a = a + more_a
    local goal = y - border.Y * a - softness * c
    local smoothed = self:realize(c, goal)
    residual = goal - smoothed.values
    open = h - border.E * a + lambda * dense.product(border.Y, c, true)
    local size = arrays.largest(residual) + arrays.largest(border.Y * border.solve(open))
    local halved = size < least / 2
    if not best or size < least then
      smoothed.a = a
      smoothed.steps = step
      best = { smoothed = smoothed, residual = residual, size = size }
      least = size
    end
    if not halved or size <= enough or (inverse.factored.shifted.lost or 0) > 0 then break end
  end
  return self:judged(best.smoothed, inverse.factored, y, y - border.Y * best.smoothed.a, best.residual)
end

---The same without a border, for many columns of data at once.
---@param lambda number
---@param Y Array
---@return { c: Array, d: Array, norms: Array, trouble?: string }
function Dense:solve_columns(lambda, Y)
  local inverse, saddle, system = assert(self:at(lambda, true)), self.saddle, self.system
  local soft = lambda * arrays.ones(Y.rows) / (saddle.root or 1) ^ 2
  local low, high = arrays.column_ranges(Y)
  local allowances = arrays.zeros(Y.cols)
  for j = 1, Y.cols do
    allowances[j] = arrays.allowance(arrays.array { low[j], high[j] }, self.use.tolerance)
  end
  local scale = arrays.reciprocal(allowances)
  local c, best = inverse.apply(Y), { miss = math.huge }
  for _ = 1, MOST_REFINEMENTS do
    local sums = self.basis.kernel:sums(system.points, system.points, c)
    local residual = arrays.add(Y - sums, arrays.scale_rows(c, soft), -1)
    local d = saddle:polynomial(residual)
    arrays.add(residual, dense.product(system.P, d), -1)
    local miss = arrays.largest(arrays.scale_columns(residual, scale))
    local halved = miss < best.miss / 2
    if miss < best.miss then best = { c = c, d = d, sums = sums, miss = miss, residual = residual } end
    if not halved or miss <= WELL_WITHIN then break end
    c = c + inverse.apply(residual)
  end
  local found = { c = best.c, d = system.map and dense.product(system.map, best.d) or best.d }
  found.norms = arrays.abs(arrays.row_products(best.c:t(), best.sums:t()))
  local misfits = arrays.sqrt(arrays.column_squares(best.c, soft ^ 2) / Y.rows)
  local allowed = arrays.greater(1 / scale, NOISE_SHARE * arrays.lesser(misfits, high - low))
  if arrays.largest(arrays.scale_columns(best.residual, 1 / allowed)) > 1 then
    found.trouble = "the kernel system is ill-conditioned for some output. Smooth with a larger lambda, use "
      .. REMEDIES
  end
  return found
end

---@param lambda number
---@param y Array less the border's part
---@param misfits Array
---@return fun(at_least: boolean): string?
function Dense:later_stiffness(lambda, y, misfits)
  local rdf, least = self:later_rdf(lambda), self.least
  return stiffness {
    basis = self.basis,
    y = y,
    misfits = misfits,
    least = least and least / (self.weights and self.weights:median() or 1),
    residuals = function()
      return assert(self:at(assert(least), true)).apply(y) / (self.saddle.root or 1), self.system.points
    end,
    room = function() return rdf() >= 1 end,
  }
end

---Adds the gap, the notes and any trouble.
---@param smoothed Smoothed
---@param factored Factored
---@param y Array
---@param adjusted Array y less the border's part
---@param residual Array of the equations
---@return Smoothed
function Dense:judged(smoothed, factored, y, adjusted, residual)
  local saddle, lambda, lost = self.saddle, factored.lambda, factored.shifted.lost or 0
  local root, spread = saddle.root or 1, arrays.largest(y - y:mean())
  local size = (saddle.magnitude + lambda) * (smoothed.c / root):norm() + (root * y):norm() + arrays.TINY
  local miss, misfits = arrays.largest(residual), lambda * smoothed.c / root ^ 2
  smoothed.method = factored.pencil.name
  smoothed.notes = { self.basis:rank_note(self.system.map) }
  smoothed.stiff = self:later_stiffness(lambda, adjusted, misfits)
  if lost > 0 then
    local kept = factored.shifted.solve(self:turn(factored.pencil, residual))
    local note = "solver.svd lost %d of rank %d to truncation; the equations are off by up to %.2g"
    smoothed.gap = (saddle.magnitude + lambda) * self.use.rcond * kept:norm() / size
    smoothed.truncated = true
    table.insert(smoothed.notes, 1, note:format(lost, saddle.n - saddle.m, miss))
    return smoothed
  end
  smoothed.gap = (root * residual):norm() / size
  local noise = math.min(misfits:norm() / math.sqrt(saddle.n), spread)
  local allowed = math.max(arrays.allowance(y, self.use.tolerance), NOISE_SHARE * noise)
  local sound = miss <= allowed and smoothed.gap <= self.use.tolerance
  if not sound then
    local sentence = "the kernel system is ill-conditioned: the best answer misses its equations by %.2g, on data "
      .. "that spread over %.2g. Smooth with a larger lambda, use %s"
    smoothed.trouble = sentence:format(miss, spread, REMEDIES)
  elseif factored.shift ~= lambda then
    local note = "the kernel matrix is singular to rounding, so the coefficients are one choice among many that give "
      .. "the same values"
    table.insert(smoothed.notes, note)
  end
  return smoothed
end

---@param lambda number
---@return fun(scale: number, seen?: Seen): Kriging
function Dense:kriging(lambda)
  local basis, weights = self.basis, self.weights
  local low_rank = self.last and self.last.pencil.approximate
  local estimated = low_rank and basis.centers.rows > MOST_EXACT and basis.dimension <= 3 and basis.kernel.profile
  return function(scale, seen)
    local Kriging = estimated and require "kriging.estimated" or Exact
    return Kriging.new { basis = basis, weights = weights, lambda = lambda, scale = scale, seen = seen }
  end
end

return Dense
