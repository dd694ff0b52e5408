-- (G + lambda / w) c + P d = y with P'c = 0 on many centers, by conjugate gradients on fast sums. The preconditioner is
-- the coarse model where few centers resolve the fit, and else the fine one. All vectors are in the cloud's order.
local Cloud = require "spaces.scattered.cloud"
local Coarse = require "spaces.scattered.coarse"
local Fine = require "spaces.scattered.fine"
local Saddle = require "linalg.saddle"
local arrays = require "linalg.arrays"
local native = require "kernels.native"
local progress = require "base.progress"
local sparse = require "linalg.sparse"

---@class Scattered
---@field cloud Cloud
---@field weights Array
---@field saddle Saddle for the polynomial alone
---@field model? Coarse|Fine
---@field last? { lambda: number, approximation?: Approximation }
---@field left table<integer, number> by k, the weighted sum of the variances that so many centers leave
---@field sums table<integer, fun(c: Array): Array> by the degrees that their series lack
local Scattered = require "base.class"()

-- The most centers of a coarse model, by dimension: its factor fills in faster in space.
local MOST_COARSE, FEWEST_COARSE = { 200000, 70000, 14000 }, 300

-- Degrees that the series of the inner iterations lack, for interpolation and for smoothing.
local FEWER = { { 6, 6, 4 }, { 9, 9, 5 } }

local MOST_STEPS, PATIENCE = 400, 30

---@param basis RbfBasis
---@param weights? Array by center, in the basis's order
---@return Scattered
function Scattered.new(basis, weights)
  local n = basis.centers.rows
  require("base.native").check_memory(1500.0 * n, ("a fit to %d sites"):format(n))
  local self = setmetatable({ cloud = Cloud.of(basis), left = {}, sums = {} }, Scattered)
  return self:reweigh(weights and weights:take(self.cloud.order) or arrays.ones(n))
end

---@param weights Array
---@return Scattered self
function Scattered:reweigh(weights)
  self.weights, self.saddle, self.left, self.last = weights, Saddle.new(nil, self.cloud.P, weights), {}, nil
  local model = self.model
  self.model = model and model.size < #weights and (model --[[@as Coarse]]):reweigh(weights) or nil
  return self
end

---The number of centers for a coarse model: the first even count from `least` on. All of them, for the fine one, if
---that is too many.
---@param least number
---@return integer
function Scattered:size_from(least)
  local ends, n = self.cloud.ends, #self.weights
  local k = ends[arrays.where(ends, math.min(math.max(least, FEWEST_COARSE), n) - 1)[1]]
  return k <= math.min(MOST_COARSE[self.cloud.points.cols], n / 2) and math.tointeger(k) or n
end

---The fewest centers that leave out at most `share` of a degree of freedom each.
---@param lambda number
---@param share number
---@param everywhere? boolean whether that is to hold within clusters too, and not only on the whole
---@return integer
function Scattered:size_for(lambda, share, everywhere)
  local cloud, n = self.cloud, #self.weights
  local some, k = arrays.spread(n, math.min(n, 1000)), lambda > 0 and self:size_from(0) or n
  while k < n do
    if not self.left[k] then
      local _, D = Coarse.interpolation(cloud, k, { cloud.points:take(some), cloud.P:take(some) })
      self.left[k] = D:mean() * self.weights:sum()
    end
    local next, serving = self:size_from(k + 1), k
    if everywhere then
      -- How often two sites share their nearest center tells how many centers lie where the sites are.
      local counts =
        sparse.column_squares(native.nearest(arrays.rows(cloud.points, 0, k), cloud.points:take(some), 1, 0))
      serving = math.min(k, 1.5 * #some ^ 2 / (counts:dot(counts - 1) + 1))
    end
    -- Under heavy smoothing even a coarse model that falls short is closer than the fine one.
    local last = next == n and (k > n / 4 and not everywhere and 0.1 or 0.25) or 0
    if self.left[k] <= math.max(share * serving, last * k) * lambda then break end
    k = next
  end
  return k
end

---@param k integer
function Scattered:use(k)
  if self.model and self.model.size == k then return end
  self.model, self.last = nil, nil
  self.model = k < #self.weights and Coarse.new(self.cloud, self.weights, k) or Fine.new(self.cloud, self.weights)
end

---Takes another model unless the present one will do as a preconditioner.
---@param lambda number
function Scattered:suit(lambda)
  local k, present = self:size_for(lambda, 0.25), self.model and self.model.size or 0
  if present < k or present > 30 * k or present == #self.weights and k < present then self:use(k) end
end

---@param lambda number
---@return Approximation?
function Scattered:at(lambda)
  if not (self.last and self.last.lambda == lambda) then
    self.last = nil
    self.last = { lambda = lambda, approximation = self.model:at(lambda) }
  end
  return self.last.approximation
end

---The same, from the fine model if rounding leaves the coarse one without a factor.
---@param lambda number
---@return Approximation
function Scattered:surely(lambda)
  if not self:at(lambda) then self:use(#self.weights) end
  return assert(self:at(lambda))
end

---@param fewer integer
---@param uses number
---@return fun(c: Array): Array
function Scattered:summer(fewer, uses)
  self.sums[fewer] = self.sums[fewer] or self.cloud.basis.kernel:summer(self.cloud.points, uses, fewer)
  return self.sums[fewer]
end

---What the polynomial cannot fit of r.
---@param r Array
---@return Array
function Scattered:rest(r) return r - self.cloud.P * self.saddle:polynomial(r) end

---The size of a residual. An interpolant must pass through every site, and so is held to the worst.
---@param r Array
---@param lambda number
---@return number
function Scattered:norm(r, lambda)
  if lambda == 0 then return arrays.largest(r) end
  return math.sqrt(arrays.squares(r, self.weights))
end

---Conjugate gradients from zero, until the residual is within the goal or no longer falls.
---@param r Array
---@param lambda number
---@param goal number
---@param sum fun(c: Array): Array
---@return Array c, integer steps
function Scattered:iterate(r, lambda, goal, sum)
  local approximation, soft = self:surely(lambda), lambda / self.weights
  local c, p, energy, start = arrays.zeros(#r), arrays.zeros(#r), math.huge, self:norm(r, lambda)
  local best, least, when, steps = c, math.huge, 0, 0
  while least > goal and steps < math.min(when + PATIENCE, MOST_STEPS) do
    local z, before =
      self.saddle:coefficients(select(2, self.saddle:split(approximation.apply(r) / self.weights))), energy
    energy = z:dot(r)
    p = arrays.place(z, p, 0, 0, energy / before)
    local image = self:rest(sum(p) + soft * p)
    local alpha = energy / p:dot(image)
    if alpha ~= alpha or alpha <= 0 then break end
    c, r, steps = c + alpha * p, r - alpha * image, steps + 1
    local size = self:norm(r, lambda)
    if size < least then
      best, least, when = c, size, size < least / 2 and steps or when
    end
    progress.detail("step %d, residual %.0e", steps, size / start)
  end
  return best, steps
end

---The inner iterations use short series. Each round ends with the residual recomputed by the full ones.
---The error is relative to what the polynomial leaves of the data, so that no trend or offset can hide it.
---@param values Array
---@param lambda number
---@param tolerance number
---@param roughly? boolean whether one round will do
---@return { c: Array, d: Array, sums: Array, error: number, steps: integer }
function Scattered:solve(values, lambda, tolerance, roughly)
  local fewer = FEWER[lambda > 0 and 2 or 1][self.cloud.points.cols]
  local unit = arrays.largest(values) + 1e-300
  local y = self:rest(self:rest(values / unit))
  local scale = self:norm(y, lambda) + 1e-8 * self:norm(values / unit, lambda) + 1e-300
  local best = { c = 0 * y, sums = 0 * y, residual = y, steps = 0 }
  best.error = self:norm(best.residual, lambda) / scale
  for round = 1, 12 do
    if best.error <= tolerance or roughly and round > 1 then break end
    local c, steps = self:iterate(best.residual, lambda, 0.5 * tolerance * scale, self:summer(fewer, 20))
    local new = { c = best.c + c, steps = best.steps + steps }
    new.sums = self:summer(roughly and fewer or 0, 2)(new.c)
    new.residual = self:rest(y - new.sums - lambda / self.weights * new.c)
    new.error = self:norm(new.residual, lambda) / scale
    local gain = best.error / new.error
    best = (gain > 1 or roughly) and new or best
    if gain ~= gain or gain < 2 and fewer == 0 then break end
    if gain < 30 then fewer = math.max(fewer - 5, 0) end
  end
  best.c, best.sums, best.residual = unit * best.c, unit * best.sums, nil
  best.d = self.saddle:polynomial(values - best.sums - lambda / self.weights * best.c)
  return best
end

---n - edf: the approximation's own, corrected by how its quadratic form errs on a few fixed random probes.
---@param lambda number
---@param wanted? number a standard error to aim for, in place of a two-hundredth of edf
---@return number
function Scattered:freedom(lambda, wanted)
  local n, rng = #self.weights, arrays.sampler()
  -- The closer the approximation, the less the probes scatter.
  local closer = self.model.size == n and n <= 50000 and Fine.new(self.cloud, self.weights, 2):at(lambda)
  local approximation = closer or self:surely(lambda)
  local freedom, errors = approximation.freedom(), {}
  repeat
    local probe = self:rest(arrays.sign(rng:normal(n)) * arrays.sqrt(lambda / self.weights))
    local c =
      self:iterate(probe, lambda, 3e-3 * self:norm(probe, lambda), self:summer(FEWER[2][self.cloud.points.cols], 20))
    errors[#errors + 1] = probe:dot(c - approximation.apply(probe))
    local enough = #errors >= 6 and arrays.array(errors):std() <= math.sqrt(#errors) * (wanted or (n - freedom) / 200)
  until enough or #errors >= math.min(100, 2e5 / n)
  return freedom + arrays.array(errors):mean()
end

return Scattered
