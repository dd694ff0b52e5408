-- A smooth convex loss, given by functions of an array. It takes damped Newton steps: where the loss is flat, the
-- curvature is raised by a term that vanishes with mu.
local arrays = require "linalg.arrays"
local proximal = require "losses.atoms.proximal"

---@class Smooth: ConvexAtom
---@field loss { value: function, slope: function, curvature: function }
---@field scale Array
---@field exact? ConvexAtom an atom for the same function, whose conjugate is known
---@field rho Array
---@field W Array
---@field dy Array
local Smooth = require "base.class"()
Smooth.degree = 0
Smooth.step = proximal.smooth

-- The loss may rise above its tangent by this share of alpha dr'W dr. A quadratic rises by half, so Newton's whole step
-- passes near the answer; below 1, every step that passes lowers the objective.
local MOST_BEND = 0.75

-- The rounding in a user's value, as a share of it.
local ROUNDING = 1e-14

-- Enough to bring back a step that an exponential has sent 60 digits too far.
local MOST_HALVINGS = 200

---@param scale Array
---@param loss table
---@param exact? ConvexAtom
---@return Smooth
function Smooth.new(scale, loss, exact)
  return setmetatable({ scale = scale, loss = loss, exact = exact, signed = not exact }, Smooth)
end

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
  self.rho = rho
  self.y = self.scale * self.loss.slope(r)
end

---@param r Array
---@param mu number
---@return Form
function Smooth:form(r, mu)
  self.W = self.scale * self.loss.curvature(r) + (mu + arrays.TINY) / (self.rho ^ 2 + r ^ 2)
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
  local here = self.loss.value(r)
  local slope = self.scale:dot(self.loss.slope(r) * dr)
  local bend = arrays.squares(dr, self.W)
  local rounding = ROUNDING * self.scale:dot(arrays.abs(here))
  self.dy = dy
  local alpha = 1
  for _ = 1, MOST_HALVINGS do
    local rise = self.scale:dot(self.loss.value(r + alpha * dr, true) - here) - alpha * slope
    local allowed = MOST_BEND * alpha * bend + rounding
    if rise > allowed and rise < math.huge then
      -- No convex loss rises by more than its slopes say. Values that do have cancelled, as sqrt(1 + r^2) - 1 does.
      local most = alpha * (self.scale:dot(self.loss.slope(r + alpha * dr) * dr) - slope)
      if rise > most then rise = most / 2 end
    end
    if rise <= allowed then break end
    alpha = alpha / 2
  end
  if alpha == 1 then return math.huge end
  return alpha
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
  local W = self.W or self.scale * self.loss.curvature(r) + arrays.TINY
  return self.scale:dot(self.loss.value(r)), arrays.squares(self.scale * self.loss.slope(r) - y, 1 / W) / 2, 0
end

---@param r Array
---@param form Form
---@return Form
function Smooth:active_form(r, form) return { y = self.y, W = form.W, e = self:side(r) } end

return Smooth
