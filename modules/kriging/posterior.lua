-- The part of an rbf's posterior that no coefficients carry: kriging under the prior `scale` G. exact.lua and
-- estimated.lua compute it; this takes out of it what some functionals have seen.
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"

---Functionals of the values at the centers whose kriging errors are white, and the functions that those errors move.
---Both are in units of the noise, whose variance is scale times lambda.
---@class Seen
---@field functionals Operator a row each
---@field gain Array a column of the basis's coefficients each

---@class Kriging
---@field basis RbfBasis
---@field weights? Array
---@field lambda number
---@field scale number
---@field seen? Seen
---@field estimated? boolean whether it is that of estimated.lua
---@field plain_variance fun(self: Kriging, X: Array): Array in units of `scale`, before anything is seen
---@field plain_draws fun(self: Kriging, X: Array, count: integer, rng: Random): Array likewise
---@field open fun(self: Kriging, X: Array): Array the rows at which the data leave the polynomial open
local Kriging = {}

-- Centers that stand for a functional of all of them in a draw: a mean of so many errs by a thousandth of the variance.
local MOST_DRAWN = 1000

---A class of its own with the methods below.
---@return any
function Kriging.class()
  local class = require "base.class"()
  class.variance = Kriging.variance
  class.draw = Kriging.draw
  function class.new(fields) return setmetatable(fields, class) end
  return class
end

---@param kriging Kriging
---@param X Array
---@return Array a column for each functional
local function moved(kriging, X)
  local gain, columns = assert(kriging.seen).gain, {}
  for j = 1, gain.cols do
    columns[j] = kriging.basis:values(gain:col(j), X)
  end
  return arrays.beside(columns)
end

---Infinite where the data leave the polynomial open, since its prior is flat.
---@param X Array
---@return Array
function Kriging:variance(X)
  local variance = self:plain_variance(X)
  if self.seen then variance = variance - self.lambda * arrays.row_products(moved(self, X)) end
  local open = self:open(X)
  return self.scale * variance + arrays.accumulate(math.huge * arrays.ones(#open), open, X.rows)
end

---The centers that the functionals see, or enough of them, and the functionals on those.
---@param functionals Operator
---@return Array, Array
local function support(functionals)
  local squares = operator.column_squares(functionals)
  local used = arrays.where(squares, 0)
  if #used <= MOST_DRAWN then return used, operator.dense(operator.take_columns(functionals, used)) end
  local chances = arrays.lesser(MOST_DRAWN * arrays.sqrt(squares / squares:take(used):median()) / #used, 1)
  used = arrays.where(chances - arrays.sampler():uniform(#chances), 0)
  local some = arrays.scale_columns(operator.dense(operator.take_columns(functionals, used)), 1 / chances:take(used))
  -- Each must still make of a constant what it did.
  local lost = operator.apply(functionals, arrays.ones(#squares)) - some * arrays.ones(#used)
  return used, some + arrays.take_columns(lost / #used, arrays.ones(#used))
end

---@param X Array
---@param count integer
---@param rng Random
---@return Array
function Kriging:draw(X, count, rng)
  if #self:open(X) > 0 then
    check.fail "sample: the centers are collinear, coplanar or too few, so off them the variance is infinite"
  end
  if not self.seen then return math.sqrt(self.scale) * self:plain_draws(X, count, rng) end
  local centers, functionals = support(self.seen.functionals)
  local draws = self:plain_draws(arrays.stack { X, self.basis.centers:take(centers) }, count, rng)
  local errors = functionals * arrays.rows(draws, X.rows, #centers)
  return math.sqrt(self.scale) * (arrays.rows(draws, 0, X.rows) - moved(self, X) * errors)
end

return Kriging
