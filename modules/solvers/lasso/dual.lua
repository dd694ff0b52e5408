-- The elastic net where the non-zeros far outnumber the rows. Newton's method finds u = sqrt(w) (A z - b), which
-- minimizes the piecewise quadratic
--
--     1/2 |u|^2 + u' sqrt(w) b + 1/2 sum_j D_j z_j^2,    z = threshold(pull - A' sqrt(w) u, lambda) / D,
--
-- with D the ridge. A column with too little ridge is held to its last value instead, until that stops changing:
-- Li, Sun and Toh, "A highly efficient semismooth Newton augmented Lagrangian method for solving lasso problems".
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

-- The least D, as a share of its column's squares. Rounding in z grows with its inverse.
local LEAST_RIDGE = 1e-6

-- A move of the center that changes the gradient by this share of u is rounding. The limit on the steps only guards
-- against a cycle: the certificate judges what they leave.
local SETTLED, MOST_STEPS = 1e-13, 200

-- Armijo's rule: a step must gain one part in so many of what its slope promises. After the most halvings it is below
-- the rounding of u.
local ARMIJO, MOST_HALVINGS = 100, 50

---@class ElasticNet the problem of solvers/lasso.h
---@field A Array
---@field b Array
---@field w Array
---@field lambda Array
---@field ridge Array
---@field pull Array

local dual = {}

local positive_part = arrays.positive_part

---The minimizer of 1/2 z^2 - push z + lambda |z|, and the subgradient of |z| that proves it.
---@param push Array
---@param lambda Array
---@return Array z, Array signs
function dual.threshold(push, lambda)
  local z = arrays.sign(push) * positive_part(arrays.abs(push) - lambda)
  local moved = arrays.sign(z)
  return z, moved + arrays.is_zero(arrays.abs(moved)) * push * arrays.reciprocal(lambda)
end

---What each column's ridge lacks of the least D.
---@param net ElasticNet
---@return Array
local function shortfall(net) return positive_part(LEAST_RIDGE * arrays.column_squares(net.A, net.w) - net.ridge) end

---The Cholesky factor of I + B B', where B is sqrt(w) A / sqrt(D) on the columns where z is not 0.
---@param net ElasticNet
---@param inverse Array 1 / D
---@param z Array
---@return Array
local function factor(net, inverse, z)
  local active = arrays.where(arrays.abs(z), 0)
  local H = dense.gram(arrays.scale_rows(arrays.take_columns(net.A, active):t(), arrays.sqrt(inverse:take(active))))
  dense.scale_symmetric(H, arrays.sqrt(net.w))
  assert(dense.cholesky(H, 0, 1), "internal error: I + B B' is not definite")
  return H
end

---The trace of the hat matrix, if the rows are the whole loss.
---@param net ElasticNet
---@param z Array
---@return number
function dual.edf(net, z)
  local L = factor(net, arrays.reciprocal(net.ridge + shortfall(net)), z)
  return #net.b - dense.invert_triangle(L, false)
end

---The function that Newton's method minimizes, while the columns are held to one center.
---@class Proximal
---@field net ElasticNet
---@field root Array sqrt(w)
---@field b Array sqrt(w) b
---@field hold Array what each column's ridge lacks
---@field inverse Array 1 / D
---@field kinks Array 1 on the columns that have an l1 penalty
---@field center Array
local Proximal = require "base.class"()

---u, with A' sqrt(w) u, and what follows from them.
---@alias DualPoint { u: Array, correlation: Array, z: Array, signs: Array, value: number }

---@param u Array
---@param correlation Array
---@return DualPoint
function Proximal:at(u, correlation)
  local scaled, signs = dual.threshold(self.net.pull + self.hold * self.center - correlation, self.net.lambda)
  local value = u:dot(u / 2 + self.b) + scaled:dot(scaled * self.inverse) / 2
  return { u = u, correlation = correlation, z = scaled * self.inverse, signs = signs, value = value }
end

---@param from DualPoint
---@return DualPoint
---@return boolean reached whether it is the minimum: the step stayed on one quadratic piece, or none went down
function Proximal:step(from)
  local L = factor(self.net, self.inverse, from.z)
  local gradient = from.u + self.b - self.root * operator.apply(self.net.A, from.z)
  ---@type Array
  local uphill = dense.solve_triangle(L, "L'", dense.solve_triangle(L, "L", gradient))
  local d = -uphill
  local change = operator.apply(self.net.A, self.root * d, true)
  local length = 1
  for _ = 1, MOST_HALVINGS do
    local to = self:at(from.u + length * d, from.correlation + length * change)
    if length == 1 and arrays.largest(self.kinks * (arrays.sign(to.z) - arrays.sign(from.z))) == 0 then
      return to, true
    end
    if to.value < from.value + length * gradient:dot(d) / ARMIJO then return to, false end
    length = length / 2
  end
  return from, true
end

---@param net ElasticNet
---@param start LassoPoint
---@return LassoPoint
function dual.solve(net, start)
  local root = arrays.sqrt(net.w)
  local hold = shortfall(net)
  local proximal = setmetatable({ net = net, root = root, b = root * net.b, hold = hold, center = start.z }, Proximal)
  proximal.inverse = arrays.reciprocal(net.ridge + hold)
  proximal.kinks = arrays.sign(net.lambda)
  local pressure = arrays.sqrt(LEAST_RIDGE * hold) -- what a change of z does to the gradient, in u's units
  local at = proximal:at(root * start.residual, operator.apply(net.A, net.w * start.residual, true))
  local steps = 0
  repeat
    local reached
    at, reached = proximal:step(at)
    steps = steps + 1
    if reached then
      if (pressure * (at.z - proximal.center)):norm() <= SETTLED * at.u:norm() then break end
      proximal.center = at.z
      at = proximal:at(at.u, at.correlation)
    end
  until steps == MOST_STEPS
  return { z = at.z, residual = at.u * arrays.reciprocal(root), signs = at.signs, steps = steps, net = net }
end

return dual
