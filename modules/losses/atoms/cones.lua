-- The cone atom of atoms.h: a sum of Euclidean norms.
local Box = require "losses.atoms.box"
local arrays = require "linalg.arrays"
local native = require "losses.cones"
local operator = require "linalg.operator"
local steps = require "losses.steps"

---@class Cones: ConvexAtom
---@field starts Array
---@field owner Array each row's cone
---@field count integer
---@field bound number
---@field w Array
---@field openness Array by cone, t over the room left to y
---@field before? Array that a step ago
local Cones = require "base.class"()
Cones.start = native.start
Cones.side = native.side
Cones.aim = native.aim
Cones.products = native.products
Cones.move = native.move
Cones.certify = native.certify
Cones.step = steps.cones

-- A few roundings, which keep the room left to y above zero when y is at its bound.
local LEAST_ROOM = 1e-15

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

---Nesterov and Todd's scaling.
---@return Form
function Cones:form()
  local eta2, w0, t = native.scaling(self)
  local unit = self.w * arrays.reciprocal(self:norms(self.w)):take(self.owner)
  self.before = self.openness
  self.openness = t / (self.bound * (1 + LEAST_ROOM) - self:norms(self.y))
  local axes = operator.transpose(operator.selection(self.owner, self.count, unit))
  return { y = self.y, W = 1 / eta2:take(self.owner), axes = axes, kept = 1 / (2 * w0 * w0 - 1) }
end

---A cone whose t falls faster than y nears its bound is held at zero. The others take Newton's step on the norm
---itself: y = bound r / |r|, with the curvature bound / |r| across r and none along it.
---@param r Array
---@param form Form
---@return Form
function Cones:active_form(r, form)
  local fall = arrays.positive_part((self.before or self.openness) - self.openness)
  local lengths = self:norms(r)
  local open = arrays.is_zero(fall) * arrays.sign(lengths)
  local inverse = (open * arrays.reciprocal(lengths)):take(self.owner)
  local held = arrays.is_zero(open):take(self.owner)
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
