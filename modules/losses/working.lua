-- The working model of a loss: weighted least squares on pseudo-data, whose fit, degrees of freedom and errors are to
-- first order those of the loss itself (Cox, 1983). With psi the loss's slope, a row's pseudo-residual is psi(r) over
-- the mean of psi', and half that mean is its weight.
local arrays = require "linalg.arrays"
local clamp = require "base.clamp"
local noise = require "losses.noise"

---@class WorkingFacts
---@field r Array fitted less observed
---@field b Array the data
---@field weights? Array
---@field edf number the fit's degrees of freedom among these rows
---@field floor number the least that the noise can be
---@field labels? Array the responses, under a likelihood
---@field dispersed? boolean whether counts may vary more than their law says
---@field spent? number how many of the smallest residuals the fit has used up
---@field scales? Array by row, the noise's size relative to the others'

---@class Working
---@field r Array fitted less pseudo-data
---@field weights? Array which keep the term's size beside the others
---@field variance number of pseudo-data of weight 1
---@field moment? number the same from their squares, where the tails are clearly heavier than the loss's law
---@field known? boolean whether that follows from the loss itself, and not from the residuals

local working = {}

-- psi' is averaged over a window of this many times the noise, times n^(-1/5): Silverman's, for a flat window.
local WINDOW = 1.8

-- The window widens by this factor, at most so many times, until it finds the loss's bend.
local WIDER, MOST_WIDENINGS = 2, 60

-- Where the noise is larger, a robust loss bends less. Its mean bend is about its secant's over this many deviations.
local SECANT = 1.25

-- The share of the rows, those nearest the fit, over which a kink is rounded off. Pseudo-data then move with the fit
-- and do not jump, and their variance hardly changes.
local SOFT = 0.06

-- The fit passes through a row that it misses by this share of the least noise, or by so many roundings of the data.
local TOUCHING, ROUNDINGS = 1e-3, 16

-- The standard deviations by which residuals must grow or shrink with their weights, and the fewest rows to show it.
local CLEARLY, FEWEST_ROWS = 3, 10

---@param facts WorkingFacts
---@return number
local function rdf(facts) return math.max(#facts.r - facts.edf, 1) end

---The power of the weights to which the noise's precision is in proportion: they may be precisions, counts or neither.
---It is the usual one unless the residuals clearly say otherwise.
---@param r Array
---@param weights? Array
---@param usual number
---@return number
function working.precision_power(r, weights, usual)
  if not weights or weights:min() == weights:max() or #r < FEWEST_ROWS then return usual end
  local x = arrays.log(weights)
  x = x - x:mean()
  local sizes = arrays.abs(r) * arrays.exp(usual / 2 * x)
  local above = arrays.sign(sizes - sizes:median())
  if math.abs(x:dot(above)) <= CLEARLY * x:norm() then return usual end
  local logs = arrays.log(arrays.abs(r) + arrays.abs(r):median() / 100 + arrays.TINY)
  return clamp(-2 * x:dot(logs) / x:dot(x), 0, 2)
end

---@param facts WorkingFacts
---@param slope fun(r: Array): Array
---@param w Array
---@return Array|number each row's mean psi', relative to that of all
local function local_bends(facts, slope, w)
  if not facts.scales then return 1 end
  local reach = SECANT * math.max(noise.of(facts.r / facts.scales), facts.floor) * facts.scales
  local secants = (slope(reach) - slope(-reach)) / reach
  return secants * w:sum() / w:dot(secants)
end

---For any loss that is a sum over the rows.
---@param facts WorkingFacts
---@param slope fun(r: Array): Array
---@return Working
function working.smooth(facts, slope)
  local r, n = facts.r, #facts.r
  local w = facts.weights or arrays.ones(n)
  local h, bend = WINDOW * n ^ -0.2 * math.max(noise.of(r), facts.floor), 0
  for _ = 1, MOST_WIDENINGS do
    local rises = slope(r + h) - slope(r - h)
    bend = w:dot(rises) / (2 * h * w:sum())
    if #arrays.where(rises, 0) >= math.min(math.sqrt(n), n / 2) then break end
    h = WIDER * h
  end
  -- Where hardly a row pulls, as inside a wide tube, the slopes say nothing, and least squares stands in.
  if
    not (bend > 0 and bend < math.huge)
    or #arrays.where(arrays.abs(slope(r)), 0) < math.min(math.sqrt(n) + facts.edf, n / 2)
  then
    return { r = r, weights = facts.weights, variance = arrays.squares(r, facts.weights) / rdf(facts) }
  end
  local bends = local_bends(facts, slope, w)
  local pseudo = slope(r) / (bend * bends)
  local precisions = w ^ working.precision_power(r, facts.weights, 1)
  local weights = bend / 2 * w:sum() / precisions:sum() * precisions * bends
  -- Weights that are not the precisions waste some of the data.
  local waste = (w * w / precisions):sum() * precisions:sum() / w:sum() ^ 2
  local variance = waste * arrays.squares(pseudo, weights) / rdf(facts)
  -- Residuals smaller than the rounding show a fit that follows its staircase.
  local least = weights:mean() * noise.step(facts.b) ^ 2 / 12
  return { r = pseudo, weights = weights, variance = math.max(variance, least), known = variance < least }
end

---Hall and Sheather's (1988) half-width in tau for a 95% interval, with Tukey's approximation of the normal quantile.
---@param tau number
---@param n number
---@return number
local function bandwidth(tau, n)
  local x = 4.91 * (tau ^ 0.14 - (1 - tau) ^ 0.14)
  return (1.96 ^ 2 * 1.5 * math.exp(-x * x) / (2 * math.pi) / (2 * x * x + 1) / n) ^ (1 / 3)
end

---@param sorted Array
---@param share number
---@return number
function working.quantile(sorted, share)
  local place = clamp(share * #sorted + 0.5, 1, #sorted)
  local below = math.floor(place)
  return sorted[below] + (place - below) * (sorted[math.min(below + 1, #sorted)] - sorted[below])
end

---For a multiple of the pinball loss, the mean of psi' is the noise's density at the quantile, which varies by row. The
---weights are the pseudo-data's precisions.
---@param facts WorkingFacts
---@param tau number
---@param multiple number
---@return Working
function working.kinked(facts, tau, multiple)
  local r, n = facts.r, #facts.r
  local scales = facts.scales or arrays.ones(n)
  -- The rows that the fit passes through say nothing of the noise.
  local rounding = arrays.EPSILON * math.abs(arrays.sample_of(facts.b):median())
  local touching = math.max(TOUCHING * noise.least(facts.b), ROUNDINGS * rounding)
  local free = arrays.where(arrays.abs(r), touching)
  local errors = #free > 1 and (-r / scales):take(free) or -r / scales
  errors = errors:take(arrays.order(errors))
  local h = bandwidth(tau, #errors)
  local low, high = math.max(tau - h, 0.5 / #errors), math.min(tau + h, 1 - 0.5 / #errors)
  if low >= high then
    low, high = 0, 1
  end
  local sparsity = (working.quantile(errors, high) - working.quantile(errors, low)) / (high - low)
  -- What counts is the density of held-out errors, which are wider than the residuals (Donoho and Montanari, 2016).
  sparsity = sparsity * n / rdf(facts)
  -- Normal noise is sparser than this at every quantile.
  sparsity = math.max(sparsity, math.sqrt(2 * math.pi) * facts.floor)
  local step = noise.step(facts.b)
  sparsity = math.max(sparsity, step)
  -- A rounded reading stands for any value within its step. The signs themselves would come in long runs.
  local signs = arrays.clip(2 * r / arrays.greater(SOFT * sparsity * scales, step), -1, 1)
  local density = 1 / (sparsity * scales)
  local usual = arrays.typical(density)
  local gain = multiple / 2 * usual * (facts.weights and arrays.typical(facts.weights) or 1)
  return {
    r = ((1 + signs) / 2 - tau) / density,
    weights = gain * (density / usual) ^ 2,
    variance = gain * tau * (1 - tau) / usual ^ 2,
    known = true,
  }
end

return working
