-- Poisson's deviance of a mean r + centre, as the first-order method takes it. A count of zero costs twice its mean,
-- which is bound to be at least zero.
local arrays = require "linalg.arrays"
local native = require "losses.steps"

---@class Counts: ConvexAtom
---@field counts Array
---@field centre Array
local Counts = require "base.class"()
Counts.step = native.counts

---@param scale Array
---@param counts Array
---@param centre Array
---@return Counts
function Counts.new(scale, counts, centre)
  return setmetatable({ scale = scale, counts = counts, centre = centre }, Counts)
end

---@param size Array
---@return number
function Counts:cost(size) return arrays.squares(size, self.scale / self.centre:mean()) end

---@param y Array
---@return number
function Counts:slopes(y) return y:norm() end -- luacheck: ignore self

---@param r Array
---@param y Array
---@return number value, number gap, number violation
function Counts:certify(r, y)
  local counts, mean = self.counts, r + self.centre
  local none, room = arrays.is_zero(counts), 2 - y / self.scale
  local ratio = (1 - none) * mean / (counts + none) + none
  if ratio:min() <= 0 then return math.huge, math.huge, 0 end
  local excess = (1 - none) * (room * ratio / 2 - 1)
  local gap = 2 * counts * (excess - arrays.log(1 + excess)) + none * arrays.abs(room * mean)
  local value = 2 * (mean - counts - counts * arrays.log(ratio))
  return self.scale:dot(value), self.scale:dot(gap), arrays.squares(arrays.positive_part(-mean))
end

return Counts
