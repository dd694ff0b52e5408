-- c max |w r|, as the first-order method takes it. Its duals lie in the ball sum |y| / w <= c.
local arrays = require "linalg.arrays"

---@class Peak: ConvexAtom
---@field bound number c
---@field weights Array
local Peak = require "base.class"()

---@param bound number
---@param weights Array
---@return Peak
function Peak.new(bound, weights) return setmetatable({ bound = bound, weights = weights }, Peak) end

---The nearest point of the ball. Michelot's method raises a threshold until it drops no more entries.
---@param v Array
---@return Array
function Peak:projected(v)
  local present = arrays.sign(self.weights)
  local prices, sizes = present * arrays.reciprocal(self.weights), present * arrays.abs(v)
  local own_prices, own_sizes, threshold = prices, sizes, 0
  repeat
    local count = #own_sizes
    threshold = math.max((own_prices:dot(own_sizes) - self.bound) / arrays.squares(own_prices), threshold)
    local kept = arrays.where(own_sizes - threshold * own_prices, 0)
    own_prices = own_prices:take(kept)
    own_sizes = own_sizes:take(kept)
  until #kept == count or #kept == 0
  return arrays.sign(v) * arrays.positive_part(sizes - threshold * prices)
end

---@param y Array which is overwritten
---@param Ax Array
---@param b Array
---@param rho number
---@param relaxation number
function Peak:step(y, Ax, b, rho, relaxation) arrays.add(y, self:projected(y + rho * (Ax - b)) - y, relaxation) end

---@param size Array
---@return number
function Peak:cost(size) return self.bound * arrays.largest(self.weights * size) end

---@param y Array
---@return number
function Peak:slopes(y) return y:norm() end -- luacheck: ignore self

---@param r Array
---@param y Array
---@return number value, number gap, number violation
function Peak:certify(r, y)
  local value = self:cost(r)
  return value, value - y:dot(r), 0
end

return Peak
