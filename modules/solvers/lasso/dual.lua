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
local MOST_STEPS, MOST_HALVINGS, SETTLED = 200, 50, 1e-13

---@class LassoTerms the problem of solvers/lasso.h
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
  return z, moved + (1 - arrays.abs(moved)) * push * arrays.reciprocal(lambda)
end

---What each column's ridge lacks of the least D.
---@param terms LassoTerms
---@return Array
local function shortfall(terms)
  return positive_part(LEAST_RIDGE * arrays.column_squares(terms.A, terms.w) - terms.ridge)
end

---The Cholesky factor of I + B B', where B is sqrt(w) A / sqrt(D) on the columns where z is not 0.
---@param terms LassoTerms
---@param inverse Array 1 / D
---@param z Array
---@return Array
local function factor(terms, inverse, z)
  local active = arrays.where(arrays.abs(z), 0)
  local H = dense.gram(arrays.scale_rows(arrays.take_columns(terms.A, active):t(), arrays.sqrt(inverse:take(active))))
  dense.scale_symmetric(H, arrays.sqrt(terms.w))
  assert(dense.cholesky(H, 0, 1), "internal error: I + B B' is not definite")
  return H
end

---The trace of the hat matrix, if the rows are the whole loss.
---@param terms LassoTerms
---@param z Array
---@return number
function dual.freedom(terms, z)
  return #terms.b - dense.invert_triangle(factor(terms, arrays.reciprocal(terms.ridge + shortfall(terms)), z), false)
end

---@param terms LassoTerms
---@param z Array where to start
---@param weighted Array its w (A z - b)
---@return Array z, Array weighted, Array signs, integer steps
function dual.solve(terms, z, weighted)
  local A, lambda, root, hold = terms.A, terms.lambda, arrays.sqrt(terms.w), shortfall(terms)
  local inverse, kinks, b = arrays.reciprocal(terms.ridge + hold), arrays.sign(lambda), root * terms.b
  local center, pressure = z, arrays.sqrt(LEAST_RIDGE * hold) -- what a change of z does to the gradient, in u's units

  local function point(u, correlation)
    local scaled, signs = dual.threshold(terms.pull + hold * center - correlation, lambda)
    local value = u:dot(u / 2 + b) + scaled:dot(scaled * inverse) / 2
    return { u = u, correlation = correlation, z = scaled * inverse, signs = signs, value = value }
  end

  -- Also returns whether the step stayed on one quadratic piece, and so reached the minimum.
  local function newton(from)
    local L, gradient = factor(terms, inverse, from.z), from.u + b - root * operator.apply(A, from.z)
    local d = -dense.solve_triangle(L, "L'", dense.solve_triangle(L, "L", gradient))
    local change, length = operator.apply(A, root * d, true), 1
    for _ = 1, MOST_HALVINGS do
      local to = point(from.u + length * d, from.correlation + length * change)
      if length == 1 and arrays.largest(kinks * (arrays.sign(to.z) - arrays.sign(from.z))) == 0 then return to, true end
      if to.value < from.value + length * gradient:dot(d) / 100 then return to, false end
      length = length / 2
    end
    return from, true
  end

  local at, steps = point(weighted / root, operator.apply(A, weighted, true)), 0
  repeat
    local reached
    at, reached = newton(at)
    steps = steps + 1
    if reached then
      if (pressure * (at.z - center)):norm() <= SETTLED * at.u:norm() then break end
      center = at.z
      at = point(at.u, at.correlation)
    end
  until steps == MOST_STEPS
  return at.z, root * at.u, at.signs, steps
end

return dual
