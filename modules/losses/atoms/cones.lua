-- The cone atom of atoms.h: a sum of Euclidean norms.
local Box = require "losses.atoms.box"
local arrays = require "linalg.arrays"
local native = require "losses.cones"
local operator = require "linalg.operator"

---@class Cones: ConvexAtom
---@field starts Array
---@field owner Array each row's cone
---@field count integer
---@field bound number
---@field w Array
---@field indicators? { [1]: Array, [2]: Array? } t over the room left to y, now and a step ago
local Cones = require "base.class"()
Cones.start, Cones.side, Cones.aim, Cones.products = native.start, native.side, native.aim, native.products
Cones.move, Cones.certify = native.move, native.certify

---@param bound number
---@param starts Array
---@param owner Array
---@return Cones
function Cones.new(bound, starts, owner)
  return setmetatable({ bound = bound, starts = starts, owner = owner, count = #starts - 1, degree = #owner }, Cones)
end

---@param v Array
---@return Array
function Cones:norms(v) return arrays.sqrt(arrays.accumulate(v * v, self.owner, self.count)) end

---@param size Array
---@return number
function Cones:cost(size) return self.bound * self:norms(size):sum() end

---@return number
function Cones:slopes() return self.bound * math.sqrt(self.count) end

---@return Form
function Cones:form()
  local eta2, w0, t = native.scaling(self)
  local unit = self.w * arrays.reciprocal(self:norms(self.w)):take(self.owner)
  self.indicators = { t / (self.bound * (1 + 1e-15) - self:norms(self.y)), self.indicators and self.indicators[1] }
  local axes = operator.transpose(operator.selection(self.owner, self.count, unit))
  return { y = self.y, W = 1 / eta2:take(self.owner), axes = axes, kept = 1 / (2 * w0 * w0 - 1) }
end

---A cone whose t falls faster than y nears its bound is held at zero. The others take Newton's step on the norm
---itself: y = bound r / |r|, with the curvature bound / |r| across r and none along it.
---@param r Array
---@param form Form
---@return Form
function Cones:settle(r, form)
  local now, before = self.indicators[1], self.indicators[2] or self.indicators[1]
  local lengths = self:norms(r)
  local open = arrays.sign(1 + arrays.sign(now - before)) * arrays.sign(lengths)
  local inverse, held = (open * arrays.reciprocal(lengths)):take(self.owner), 1 - open:take(self.owner)
  return {
    y = held * self.y + self.bound * inverse * r,
    e = held * r,
    W = held * form.W * Box.SEPARATION + self.bound * inverse,
    hard = held,
    axes = operator.transpose(operator.selection(self.owner, self.count, inverse * r)),
    kept = 1 - open + open * form.kept / Box.SEPARATION,
  }
end

return Cones
