-- The part of an rbf's posterior that no coefficients carry: kriging under the prior `scale` G. exact.lua and
-- estimated.lua compute it; this takes out of it what some functionals have seen.
local arrays = require "linalg.arrays"
local check = require "base.check"
local dense = require "linalg.dense"
local functionals = require "linalg.functionals"
local operator = require "linalg.operator"
local simulation = require "kriging.simulation"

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
---@field plain_covariance fun(self: Kriging, parts: Functionals[]): Array, number likewise; and its rounding
---@field batch fun(self: Kriging): integer how many functionals are best taken at once
---@field plain_draws fun(self: Kriging, X: Array, count: integer, rng: Random): Array likewise
---@field refit fun(self: Kriging, Y: Array): Array the coefficients of the fit to each column of data at the centers
---@field open fun(self: Kriging, of: Array|Functionals[]): Array where the data leave the polynomial open
local Kriging = {}

-- Centers that stand for a functional of all of them in a draw: a mean of so many errs by a thousandth of the variance.
local MOST_DRAWN = 1000

-- The most sites that are drawn through their whole covariance, which then takes about a second.
local MOST_JOINT = 4000

---A class of its own with the methods below.
---@return any
function Kriging.class()
  local class = require "base.class"()
  class.variance = Kriging.variance
  class.covariance = Kriging.covariance
  class.draw_functionals = Kriging.draw_functionals
  class.draw = Kriging.draw
  function class.new(fields) return setmetatable(fields, class) end
  return class
end

---@param kriging Kriging
---@param X Array
---@return Array a column for each functional that was seen
local function moved(kriging, X)
  return functionals.apply(kriging.basis, { sites = X, scale = 1 }, assert(kriging.seen).gain)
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

---Of the sums of some functionals. A variance is infinite where the data leave the polynomial open.
---@param parts Functionals[] with a map each
---@return Array, number rounding
function Kriging:covariance(parts)
  local C, rounding = self:plain_covariance(parts)
  if self.seen then
    local moves = arrays.zeros(C.rows, self.seen.gain.cols)
    for _, part in ipairs(parts) do
      moves = moves + functionals.apply(self.basis, part, self.seen.gain)
    end
    C = C - self.lambda * dense.product(moves, moves, false, true)
  end
  C = self.scale * C
  for _, i in ipairs(self:open(parts):totable()) do
    C:set(i, i, math.huge)
  end
  return C, self.scale * rounding
end

local OPEN = "sample: the variance is infinite, since the data are only derivatives, or their sites are collinear, "
  .. "coplanar or too few"

---@param parts Functionals[] with a map each
---@param count integer
---@param rng Random
---@return Array
function Kriging:draw_functionals(parts, count, rng)
  if #self:open(parts) > 0 then check.fail(OPEN) end
  local C, rounding = self:covariance(parts)
  return simulation.joint(C, rounding, count, rng)
end

---The centers that the functionals see, or enough of them, and the functionals on those.
---@param rows Operator
---@return Array, Array
local function support(rows)
  local squares = operator.column_squares(rows)
  local used = arrays.where(squares, 0)
  if #used <= MOST_DRAWN then return used, operator.dense(operator.take_columns(rows, used)) end
  local chances = arrays.lesser(MOST_DRAWN * arrays.sqrt(squares / squares:take(used):median()) / #used, 1)
  used = arrays.where(chances - arrays.sampler():uniform(#chances), 0)
  local some = arrays.scale_columns(operator.dense(operator.take_columns(rows, used)), 1 / chances:take(used))
  -- Each must still make of a constant what it did.
  local lost = operator.apply(rows, arrays.ones(#squares)) - some * arrays.ones(#used)
  return used, some + arrays.take_columns(lost / #used, arrays.ones(#used))
end

---@param kriging Kriging
---@param X Array
---@param count integer
---@param rng Random
---@return Array
local function plain_draws(kriging, X, count, rng)
  if X.rows > MOST_JOINT and simulation.serves(kriging.basis) then return simulation.draws(kriging, X, count, rng) end
  return kriging:plain_draws(X, count, rng)
end

---@param X Array
---@param count integer
---@param rng Random
---@return Array
function Kriging:draw(X, count, rng)
  if #self:open(X) > 0 then check.fail(OPEN) end
  if not self.seen then return math.sqrt(self.scale) * plain_draws(self, X, count, rng) end
  local centers, rows = support(self.seen.functionals)
  local draws = plain_draws(self, arrays.stack { X, self.basis.centers:take(centers) }, count, rng)
  local errors = rows * arrays.rows(draws, X.rows, #centers)
  return math.sqrt(self.scale) * (arrays.rows(draws, 0, X.rows) - moved(self, X) * errors)
end

return Kriging
