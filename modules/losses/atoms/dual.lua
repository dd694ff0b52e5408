-- A kernel's norm lambda c'G c, as an atom of the values f. Its dual variable is 2 lambda c, which the kernel back end
-- gives with each step. Its W, that of f'f over the kernel's size, only scales the vectors that pass to the factor.
local arrays = require "linalg.arrays"

---@class DualAtom: ConvexAtom
---@field frees_constants boolean whether the norm leaves constants free
---@field dy Array
local Dual = require "base.class"()
Dual.degree = 0
Dual.fixed = true

---@param scale Array
---@param frees_constants boolean
---@return DualAtom
function Dual.new(scale, frees_constants)
  return setmetatable({ scale = scale, W = 2 * scale, frees_constants = frees_constants }, Dual)
end

---@return number
function Dual.cost() return 0 end

Dual.products = Dual.cost

---@param y Array
---@return number
function Dual:slopes(y) return y:norm() end -- luacheck: ignore self

---@param y Array what the first solve gave
function Dual:start(_, _, _, y) self.y = y end

---@return Array
function Dual:side() return arrays.zeros(#self.W) end

---@return Form
function Dual:form() return { y = self.y, W = self.W, e = self:side() } end

Dual.active_form = Dual.form

---@param dy Array
---@return number
function Dual:aim(_, _, dy)
  self.dy = dy
  return math.huge
end

---@param alpha number
function Dual:move(alpha) self.y = self.y + alpha * self.dy end

---@param f Array
---@param y Array
---@return number, number, number
function Dual:certify(f, y)
  if self.frees_constants then f = f - f:mean() end
  return math.abs(y:dot(f)) / 2, 0, 0
end

return Dual
