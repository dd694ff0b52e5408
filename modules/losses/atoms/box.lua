-- The box atom of atoms.h: squared, absolute, quantile and Huber losses, powers below 2, bounds and barriers.
local arrays = require "linalg.arrays"
local native = require "losses.box"
local proximal = require "losses.atoms.proximal"
local steps = require "losses.steps"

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
---@field constrains? boolean whether it is infinite somewhere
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
---@field active_form fun(self: ConvexAtom, r: Array, form: Form): Form the exact conditions on the active set
---@field step? fun(self: ConvexAtom, y: Array, Ax: Array, b: Array, rho: number, relaxation: number) see steps.h
---@field held? fun(self: ConvexAtom, r: Array, y: Array): Array 1 where such a y puts its row at a kink or a bound
---@field barrier? number the weight of its logarithm, if it is a barrier
---@field state? Array its slacks and the step being tried, as C keeps them
---@field recenter? fun(self: ConvexAtom, alpha: number, target: number, e: Array) Gondzio's corrector
---@field huber? boolean whether it is Huber's: quadratic between two linear pieces
---@field kinked? boolean whether it is two linear pieces
---@field low? number the least y
---@field scale? Array by row
---@field W? Array as last formed
---@field signed? boolean whether its value may be negative

---@class Box: ConvexAtom
---@field low number
---@field high number
---@field q number
---@field power? number
---@field scale Array
---@field before? Array W a step ago
local Box = require "base.class"()
Box.start = native.start
Box.side = native.side
Box.aim = native.aim
Box.products = native.products
Box.move = native.move
Box.certify = native.certify
Box.derivatives = native.derivatives
Box.along = native.along

-- How much further a polish parts the weights of the rows that it holds from those that it lets go. Each
-- pass of refinement gains that factor, and the matrix loses its square in condition.
Box.SEPARATION = 1e3

---@param scale Array
---@param fields { low?: number, high?: number, q?: number, shift?: number, power?: number, barrier?: number }
---@return Box
function Box.new(scale, fields)
  local self = setmetatable(fields, Box) --[[@as Box]]
  self.scale = scale
  self.low = self.low or -math.huge
  self.high = self.high or math.huge
  self.q = self.q or 0
  local sides = 0
  if self.low > -math.huge then sides = sides + 1 end
  if self.high < math.huge then sides = sides + 1 end
  self.degree = sides * #scale
  self.constrains = sides < 2 and self.q == 0
  self.equality = sides == 0 and self.q == 0
  self.fixed = sides == 0 and self.q > 0
  self.huber = sides == 2 and self.q > 0
  self.kinked = sides == 2 and self.q == 0 and not self.power
  if sides > 0 and not (self.power or self.barrier) then self.recenter = native.recenter end
  self.step = self.power and proximal.power or self.barrier and proximal.barrier or steps.box
  return self
end

---@param r Array
---@param y Array
---@return Array
function Box:held(r, y)
  if self.q > 0 or self.power or self.barrier then return 0 * y end
  local held = y:above(self.low * self.scale) * y:below(self.high * self.scale)
  if self.high == math.huge then held = arrays.greater(held, r:above(0)) end
  if self.low == -math.huge then held = arrays.greater(held, r:below(0)) end
  return held
end

---@param size Array
---@return number
function Box:cost(size)
  if self.power then return self.scale:dot(size ^ self.power) end
  if self.barrier then return math.min(self.barrier * self.scale:sum(), arrays.squares(size, self.scale)) end
  if self.constrains then return 0 end
  if self.fixed then return arrays.squares(size, self.scale) end
  local linear = (self.high - self.low) / 2 * self.scale:dot(size)
  if self.q == 0 then return linear end
  return math.min(linear, arrays.squares(size, self.scale))
end

---@param y Array
---@return number
function Box:slopes(y)
  if self.q > 0 or self.constrains or self.power then return y:norm() end
  return math.max(-self.low, self.high) * self.scale:norm()
end

---@return Form
function Box:form()
  if not (self.fixed and self.W) then
    self.before = self.W
    self.W = native.weights(self)
  end
  local form = { y = self.y, W = self.W }
  if self.equality then form.hard = arrays.ones(#self.y) end
  return form
end

---A kink or a bound is active if its weight grew in the last step. That needs no threshold, and any threshold on the
---weights themselves takes some rows for the wrong kind.
---@param r Array
---@param form Form
---@return Form
function Box:active_form(r, form)
  if self.power or self.barrier or self.fixed or self.equality then
    return { y = self.y, W = form.W, hard = form.hard, e = self:side(r, 0) }
  end
  local held, curved, y = native.pattern(self, r, self.W, self.before or self.W)
  local active = { y = y, e = r - (self.shift or 0) - self.q * y / self.scale }
  if self.q > 0 then
    active.W = curved * self.scale / self.q
  else
    active.W = held * self.W * Box.SEPARATION
    active.hard = held
  end
  -- Rows on a linear piece have no weight. The factor keeps a little of theirs, so that it stays definite.
  local linear = 1 - held - curved
  active.stiffness = active.W + linear * self.W / Box.SEPARATION
  return active
end

return Box
