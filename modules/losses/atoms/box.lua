-- The box atom of atoms.h: squared, absolute, quantile and Huber losses, powers below 2, bounds and barriers.
local arrays = require "linalg.arrays"
local native = require "losses.box"

---How some rows enter a Newton step: dy = W (dr + e), from y.
---@class Form
---@field y Array
---@field e Array
---@field W Array
---@field stiffness? Array what the factored matrix has in place of W, if not W itself
---@field hard? Array 1 on the rows that must reach dr + e = 0, which W only pushes towards
---@field axes? Sparse a unit row per cone, along which W is smaller
---@field kept? Array by cone, the share of W that is left along that axis

---A convex function of some rows, with its part of the interior-point method's state.
---@class ConvexAtom
---@field degree integer products that it drives to zero
---@field y Array
---@field shift? number
---@field limits? boolean whether it is infinite somewhere
---@field equality? boolean
---@field fixed? boolean whether its W never changes
---@field cost fun(self: ConvexAtom, size: Array): number about what residuals of that size cost
---@field slopes fun(self: ConvexAtom, y: Array): number a norm of the slopes that rounding in r meets
---@field start fun(self: ConvexAtom, r: Array, rho: Array, mu: number, y: Array) y is from the first solve
---@field form fun(self: ConvexAtom, r: Array, mu: number): Form without e
---@field side fun(self: ConvexAtom, r: Array, target: number, corrected?: boolean): Array
---@field aim fun(self: ConvexAtom, r: Array, dr: Array, dy: Array): number the longest step
---@field products fun(self: ConvexAtom, alpha: number): number
---@field move fun(self: ConvexAtom, alpha: number)
---@field certify fun(self: ConvexAtom, r: Array, y: Array): number, number, number value, gap, violation
---@field settle fun(self: ConvexAtom, r: Array, form: Form): Form the exact conditions on the active set
---@field barrier? number
---@field state? Array
---@field recenter? fun(self: ConvexAtom, alpha: number, target: number, e: Array)
---@field smooth? boolean whether it is Huber's: quadratic between two linear pieces
---@field kinked? boolean whether it is two linear pieces
---@field low? number the least y
---@field scale? Array by row
---@field W? Array as last formed
---@field loss? table a smooth function
---@field exact? boolean whether that is known never to be negative

---@class Box: ConvexAtom
---@field low number
---@field high number
---@field q number
---@field power? number
---@field scale Array
---@field before? Array
local Box = require "base.class"()
Box.start, Box.side, Box.aim, Box.products, Box.move =
  native.start, native.side, native.aim, native.products, native.move
Box.certify, Box.derivatives, Box.along = native.certify, native.derivatives, native.along

-- How much further a polish parts the weights of the rows that it holds from those that it lets go.
Box.SEPARATION = 1e3

---@param scale Array
---@param fields { low?: number, high?: number, q?: number, shift?: number, power?: number, barrier?: number }
---@return Box
function Box.new(scale, fields)
  local self = setmetatable(fields, Box) --[[@as Box]]
  self.scale, self.low, self.high, self.q = scale, self.low or -math.huge, self.high or math.huge, self.q or 0
  local sides = (self.low > -math.huge and 1 or 0) + (self.high < math.huge and 1 or 0)
  self.degree, self.limits = sides * #scale, self.q == 0 and sides < 2
  self.equality, self.fixed = self.q == 0 and sides == 0, self.q > 0 and sides == 0
  self.smooth = sides == 2 and self.q > 0
  self.kinked = sides == 2 and self.q == 0 and not self.power
  self.recenter = sides > 0 and not self.power and not self.barrier and native.recenter or nil
  return self
end

---@param size Array
---@return number
function Box:cost(size)
  if self.power then return self.scale:dot(size ^ self.power) end
  if self.limits and not self.barrier then return 0 end
  local linear = self.barrier and self.barrier * self.scale:sum() or (self.high - self.low) / 2 * self.scale:dot(size)
  return (self.q > 0 or self.barrier) and math.min(linear, arrays.squares(size, self.scale)) or linear
end

---@param y Array
---@return number
function Box:slopes(y)
  if self.q > 0 or self.limits or self.power then return y:norm() end
  return math.max(-self.low, self.high) * self.scale:norm()
end

---@return Form
function Box:form()
  if not (self.fixed and self.W) then
    self.before, self.W = self.W, native.weights(self)
  end
  return { y = self.y, W = self.W, hard = self.equality and arrays.ones(#self.y) or nil }
end

---@param r Array
---@param form Form
---@return Form
function Box:settle(r, form)
  if self.power or self.barrier or self.fixed or self.equality then
    return { y = self.y, W = form.W, hard = form.hard, e = self:side(r, 0) }
  end
  local held, curved, y = native.pattern(self, r, self.W, self.before or self.W)
  local x = r - (self.shift or 0)
  local W = self.q > 0 and curved * self.scale / self.q or held * self.W * Box.SEPARATION
  local stiffness = W + (1 - held - curved) * self.W / Box.SEPARATION
  return { y = y, W = W, stiffness = stiffness, hard = self.q == 0 and held or nil, e = x - self.q * y / self.scale }
end

return Box
