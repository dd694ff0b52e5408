-- (G + lambda / w) c + P d + Y a = y with P'c = 0 and E a - lambda Y'c = h, by conjugate gradients on fast sums.
--
-- The preconditioner has the same border, so every iterate meets the last equation for some a, and the method is that
-- of a positive definite system (Dollar, Gould, Schilders and Wathen, 2006). What it returns for a is the multiplier of
-- that equation, which agrees with the iterate in the end. All vectors are in the cloud's order.
local Fine = require "kriging.fine"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local progress = require "base.progress"

local conjugate = {}

-- By dimension, the degrees that the series of the inner iterations lack: each round then gains about 1e-3 for an
-- interpolant. A smoother's diagonal hides more of the series' error.
local FEWER_INTERPOLATING, FEWER_SMOOTHING = { 6, 6, 4 }, { 9, 9, 5 }

-- A sound solve takes 10 to 40 steps. One that has not halved its residual in as many as the second has stalled.
local MOST_STEPS, PATIENCE, MOST_ROUNDS = 400, 30, 12

-- A round that gains less than this is held back by its short series, which then get that many degrees back.
local POOR_GAIN, DEGREES_BACK = 30, 5

-- A round on the full series that gains less than this has met the rounding. The border is mended before a round if it
-- is off by that share of the goal.
local NO_GAIN, BORDER_SHARE = 2, 0.1

-- The sums that a plan is made for: in the iterations, and in the rounds.
local INNER_USES, OUTER_USES = 20, 2

-- The share of the data that stands in for their size, where the polynomial leaves nothing of them.
local LEAST_SCALE = 1e-8

-- Probes of the degrees of freedom: the residual that each is solved to; the fewest that show their scatter; the most,
-- and the most rows in all, that are worth their time; and the standard error to aim for, as a share of edf.
local PROBE_TOLERANCE, FEWEST_PROBES, MOST_PROBES, MOST_PROBED_ROWS, EDF_ERROR = 3e-3, 6, 100, 2e5, 0.005

-- Centers up to which a closer approximation for the probes costs less than the probes that it saves.
local MOST_CLOSER = 50000

---@param system Scattered
---@param lambda number
---@return Border one without columns
local function no_border(system, lambda)
  local approximation = system:surely(lambda)
  return {
    Y = arrays.zeros(#system.weights, 0),
    E = arrays.zeros(0, 0),
    solve = function(h) return h end,
    correct = function(r, s) return approximation.apply(r), s end,
  }
end

---The size of a residual. An interpolant must pass through every site, and so is held to the worst.
---@param system Scattered
---@param lambda number
---@param r Array
---@return number
local function norm(system, lambda, r)
  if lambda == 0 then return arrays.largest(r) end
  return math.sqrt(arrays.squares(r, system.weights))
end

---From zero and with h = 0, until the residual is within the goal or no longer falls.
---@param system Scattered
---@param lambda number
---@param border Border
---@param r Array
---@param goal number
---@param sum fun(c: Array): Array
---@return Array c, Array a, integer steps
local function iterate(system, lambda, border, r, goal, sum)
  local soft, Y, E = lambda / system.weights, border.Y, border.E
  local c, p = arrays.zeros(#r), arrays.zeros(#r)
  local a, along, multiplier = arrays.zeros(Y.cols), arrays.zeros(Y.cols), arrays.zeros(Y.cols)
  local energy, start = math.huge, norm(system, lambda, r)
  local best, steps = { c = c, a = a, size = math.huge, halved = 0 }, 0
  ---@param v Array
  ---@return number
  local function bend(v) return Y.cols > 0 and v:dot(E * v) / lambda or 0 end
  while best.size > goal and steps < math.min(best.halved + PATIENCE, MOST_STEPS) do
    local z, moved = border.correct(r, E * (a - multiplier))
    if Y.cols > 0 then
      multiplier = multiplier + moved
      r = system:rest(r - Y * moved)
    end
    z = system:confined(z)
    local before = energy
    energy = z:dot(r) + bend(multiplier - a)
    p = arrays.place(z, p, 0, 0, energy / before)
    along = multiplier - a + energy / before * along
    local image = system:rest(sum(p) + soft * p)
    local alpha = energy / (p:dot(image) + bend(along))
    if alpha ~= alpha or alpha <= 0 then break end
    c = c + alpha * p
    a = a + alpha * along
    r = r - alpha * image
    steps = steps + 1
    local open = E * (a - multiplier)
    local size = norm(system, lambda, r) + math.sqrt(math.abs(open:dot(border.solve(open))))
    if size < best.size then
      best = { c = c, a = multiplier, size = size, halved = size < best.size / 2 and steps or best.halved }
    end
    progress.detail("step %d, residual %.0e", steps, size / start)
  end
  return best.c, best.a, steps
end

---The inner iterations use short series. Each round ends with the residual recomputed by the full ones, since
---the recurrence's own goes on falling after rounding has stopped the true one.
---The error is relative to what the polynomial and the border leave of the data, so that no trend can hide it.
---@param system Scattered
---@param lambda number
---@param values Array
---@param tolerance number
---@param border? Border
---@param h? Array
---@param roughly? boolean whether one round will do
---@return { c: Array, d: Array, a: Array, sums: Array, error: number, steps: integer }
function conjugate.solve(system, lambda, values, tolerance, border, h, roughly)
  border = border or no_border(system, lambda)
  local Y, E, soft = border.Y, border.E, lambda / system.weights
  local fewer = (lambda > 0 and FEWER_SMOOTHING or FEWER_INTERPOLATING)[system.cloud.points.cols]
  local unit = arrays.largest(values) + arrays.TINY
  local y = system:rest(system:rest(values / unit))
  h = (h or arrays.zeros(0)) / unit
  ---@param c Array
  ---@param a Array
  ---@param sums Array
  ---@return table
  local function point(c, a, sums)
    local residual = system:rest(y - sums - soft * c - Y * a)
    local open = h - E * a + lambda * dense.product(Y, c, true)
    local imbalance = math.sqrt(math.abs(open:dot(border.solve(open))))
    local size = norm(system, lambda, residual) + imbalance
    return { c = c, a = a, sums = sums, residual = residual, open = open, imbalance = imbalance, size = size }
  end
  local best = point(0 * y, Y.cols > 0 and select(2, border.correct(y, h)) or h, 0 * y)
  local scale = best.size + LEAST_SCALE * norm(system, lambda, values / unit) + arrays.TINY
  local goal, steps = tolerance * scale, 0
  for round = 1, MOST_ROUNDS do
    if best.size <= goal or roughly and round > 1 then break end
    local from = best
    if from.imbalance > BORDER_SHARE * goal then
      local c, a = border.correct(0 * y, from.open)
      c = system:confined(c)
      from = point(from.c + c, from.a + a, from.sums + system:summer(fewer, INNER_USES)(c))
    end
    local c, a, taken = iterate(system, lambda, border, from.residual, goal / 2, system:summer(fewer, INNER_USES))
    local new = point(from.c + c, from.a + a, system:summer(roughly and fewer or 0, OUTER_USES)(from.c + c))
    local gain = best.size / new.size
    steps = steps + taken
    if gain > 1 or roughly then best = new end
    if gain ~= gain or gain < NO_GAIN and fewer == 0 then break end
    if gain < POOR_GAIN then fewer = math.max(fewer - DEGREES_BACK, 0) end
  end
  local found = { c = unit * best.c, a = unit * best.a, sums = unit * best.sums, error = best.size / scale }
  found.steps = steps
  found.d = system.saddle:polynomial(values - found.sums - soft * found.c - Y * found.a)
  return found
end

---The coefficients of the rbf that fits values at the centers, both in the basis's own order, and the residual.
---@param system Scattered
---@param lambda number
---@param values Array
---@param tolerance number
---@return Array, number
function conjugate.coefficients(system, lambda, values, tolerance)
  local cloud = system.cloud
  local found = conjugate.solve(system, lambda, values:take(cloud.order), tolerance)
  local d = cloud.map and cloud.map * found.d or found.d
  return arrays.stack { arrays.accumulate(found.c, cloud.order, #values), d }, found.error
end

---n - edf: the approximation's own, corrected by how its quadratic form errs on a few fixed random probes.
---@param system Scattered
---@param lambda number
---@param precision? number a standard error to aim for
---@return number
function conjugate.rdf(system, lambda, precision)
  local n, rng = #system.weights, arrays.sampler()
  if not precision then system:suit(lambda) end
  local border = no_border(system, lambda)
  -- The closer the approximation, the less the probes scatter.
  local closer = system.model.size == n and n <= MOST_CLOSER and Fine.new(system.cloud, system.weights, 2):at(lambda)
  local approximation = closer or system:surely(lambda)
  local rdf, errors = approximation.rdf(), {}
  local sum = system:summer(FEWER_SMOOTHING[system.cloud.points.cols], INNER_USES)
  precision = precision or EDF_ERROR * (n - rdf)
  repeat
    local probe = system:rest(arrays.sign(rng:normal(n)) * arrays.sqrt(lambda / system.weights))
    local c = iterate(system, lambda, border, probe, PROBE_TOLERANCE * norm(system, lambda, probe), sum)
    errors[#errors + 1] = probe:dot(c - approximation.apply(probe))
    local enough = #errors >= FEWEST_PROBES and arrays.array(errors):std() <= math.sqrt(#errors) * precision
  until enough or #errors >= math.min(MOST_PROBES, MOST_PROBED_ROWS / n)
  return rdf + arrays.array(errors):mean()
end

return conjugate
