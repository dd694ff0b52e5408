-- A smooth convex loss, given by functions of an array. It takes damped Newton steps: where the loss is flat, the
-- curvature is raised by a term that vanishes with mu.
local arrays = require "linalg.arrays"

---@class Smooth: ConvexAtom
---@field loss { value: function, slope: function, curvature: function }
---@field scale Array
---@field exact? ConvexAtom an atom for the same function, whose conjugate is known
---@field rho Array
---@field W Array
---@field dy Array
local Smooth = require "base.class"()
Smooth.degree = 0

---@param scale Array
---@param loss table
---@param exact? ConvexAtom
---@return Smooth
function Smooth.new(scale, loss, exact) return setmetatable({ scale = scale, loss = loss, exact = exact }, Smooth) end

---@param size Array
---@return number
function Smooth:cost(size)
  local value = self.loss.value
  return math.abs(self.scale:dot((value(size) + value(-size)) / 2 - value(0 * size)))
end

---@param y Array
---@return number
function Smooth:slopes(y) return y:norm() end -- luacheck: ignore self

---@param r Array
---@param rho Array
function Smooth:start(r, rho)
  self.rho, self.y = rho, self.scale * self.loss.slope(r)
end

---@param r Array
---@param mu number
---@return Form
function Smooth:form(r, mu)
  self.W = self.scale * self.loss.curvature(r) + (mu + 1e-300) / (self.rho ^ 2 + r ^ 2)
  return { y = self.y, W = self.W }
end

---@param r Array
---@return Array
function Smooth:side(r) return (self.scale * self.loss.slope(r) - self.y) / self.W end

---Halves the step until the loss bends along it no more than the model allows.
---@param r Array
---@param dr Array
---@param dy Array
---@return number
function Smooth:aim(r, dr, dy)
  local loss, alpha = self.loss, 1
  local here, slope, bend = loss.value(r), self.scale:dot(loss.slope(r) * dr), arrays.squares(dr, self.W)
  local rounding = 1e-14 * self.scale:dot(arrays.abs(here))
  self.dy = dy
  for _ = 1, 200 do
    if self.scale:dot(loss.value(r + alpha * dr, true) - here) - alpha * slope <= 0.75 * alpha * bend + rounding then
      break
    end
    alpha = alpha / 2
  end
  return alpha == 1 and math.huge or alpha
end

function Smooth.products() return 0 end

---@param alpha number
function Smooth:move(alpha) self.y = self.y + alpha * self.dy end

---Without a conjugate the gap is estimated, to second order.
---@param r Array
---@param y Array
---@return number, number, number
function Smooth:certify(r, y)
  if self.exact then return self.exact:certify(r, y) end
  return self.scale:dot(self.loss.value(r)), arrays.squares(self.scale * self.loss.slope(r) - y, 1 / self.W) / 2, 0
end

---@param r Array
---@param form Form
---@return Form
function Smooth:settle(r, form) return { y = self.y, W = form.W, e = self:side(r) } end

return Smooth
