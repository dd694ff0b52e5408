-- A kernel system on many centers: its fast sums, and its approximations. The coarse one serves where few centers
-- resolve the fit, and else the fine one. All vectors are in the cloud's order.
local Cloud = require "kriging.cloud"
local Coarse = require "kriging.coarse"
local Fine = require "kriging.fine"
local Saddle = require "kriging.saddle"
local arrays = require "linalg.arrays"
local lazy = require "base.lazy"
local memory = require "base.native"
local native = require "kernels.native"
local sparse = require "linalg.sparse"

---@class Scattered
---@field cloud Cloud
---@field weights Array
---@field log_weights fun(): number their sum
---@field saddle Saddle for the polynomial alone
---@field model? Coarse|Fine
---@field last? { lambda: number, approximation?: Approximation }
---@field left table<integer, number> by k, the mean variance that so many centers leave
---@field sums table<integer, fun(c: Array): Array> by the degrees that their series lack
---@field rests table<Array, Array>
local Scattered = require "base.class"()

-- The most centers of a coarse model, by dimension: its factor fills in faster in space.
local MOST_COARSE, FEWEST_COARSE = { 200000, 70000, 14000 }, 300

-- Memory for each center, as measured at a million in 2-D and 3-D.
local BYTES = 1500.0

-- Sites at which the variance that a coarse model leaves is sampled.
local PROBES = 1000

-- The count of centers that lie among the sites comes out low where cells differ in size, by about this factor.
local UNEVEN_CELLS = 1.5

-- The degrees of freedom for each center that a coarse model may leave out: as a preconditioner, or as the largest that
-- there is room for; and as the largest, if that has so large a share of the sites that the fine one comes close.
local LOOSELY, CLOSELY, LARGE_SHARE = 0.25, 0.1, 1 / 4

-- A model this many times larger than it need be is worth making anew.
local OVERSIZED = 30

---@param basis RbfBasis
---@param weights? Array by center, in the basis's order
---@param earlier? Scattered the same under other weights, which lends what does not depend on them
---@return Scattered
function Scattered.new(basis, weights, earlier)
  local n = basis.centers.rows
  memory.check_memory(BYTES * n, ("a fit to %d sites"):format(n))
  local cloud = earlier and earlier.cloud or Cloud.of(basis)
  local ordered = weights and weights:take(cloud.order) or arrays.ones(n)
  local coarse = earlier and earlier.model and earlier.model.size < n and earlier.model --[[@as Coarse]]
  return setmetatable({
    cloud = cloud,
    weights = ordered,
    log_weights = lazy(function() return arrays.log(ordered):sum() end),
    saddle = Saddle.new(nil, cloud.P, ordered),
    model = coarse and coarse:reweighed(ordered) or nil,
    left = earlier and earlier.left or {},
    sums = earlier and earlier.sums or {},
    rests = setmetatable({}, { __mode = "k" }),
  }, Scattered)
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
  local some, k = arrays.spread(n, math.min(n, PROBES)), lambda > 0 and self:size_from(0) or n
  while k < n do
    if not self.left[k] then
      local _, D = Coarse.interpolation(cloud, k, { cloud.points:take(some), cloud.P:take(some) })
      self.left[k] = D:mean()
    end
    local next, serving = self:size_from(k + 1), k
    if everywhere then
      -- How often two sites share their nearest center tells how many centers lie where the sites are.
      local counts =
        sparse.column_squares(native.nearest(arrays.rows(cloud.points, 0, k), cloud.points:take(some), 1, 0))
      serving = math.min(k, UNEVEN_CELLS * #some ^ 2 / (counts:dot(counts - 1) + 1))
    end
    -- Under heavy smoothing even a coarse model that falls short is closer than the fine one.
    local last = 0
    if next == n then last = k > LARGE_SHARE * n and not everywhere and CLOSELY or LOOSELY end
    if self.left[k] * self.weights:sum() <= math.max(share * serving, last * k) * lambda then break end
    k = next
  end
  return k
end

function Scattered:drop()
  self.model = nil
  self.last = nil
end

---@param k integer
function Scattered:use(k)
  if self.model and self.model.size == k then return end
  self:drop()
  self.model = k < #self.weights and Coarse.new(self.cloud, self.weights, k) or Fine.new(self.cloud, self.weights)
end

---Takes another model unless the present one will do as a preconditioner.
---@param lambda number
function Scattered:suit(lambda)
  local k, present = self:size_for(lambda, LOOSELY), self.model and self.model.size or 0
  if present < k or present > OVERSIZED * k or present == #self.weights and k < present then self:use(k) end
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

---The same for columns that a search asks for at every lambda.
---@param Y Array
---@return Array
function Scattered:known_rest(Y)
  self.rests[Y] = self.rests[Y] or self:rest(Y)
  return self.rests[Y]
end

---c without what rounding left of P'c.
---@param c Array
---@return Array
function Scattered:confined(c) return self.saddle:coefficients(select(2, self.saddle:split(c / self.weights))) end

return Scattered
