-- Dense least squares: Cholesky where the condition number allows, else Householder QR of the stacked rows.
local Factor = require "linalg.factor"
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local operator = require "linalg.operator"
local sparse = require "linalg.sparse"

---@class DenseBackend: Backend
---@field slabs Slab[]
---@field size integer
---@field hard boolean
---@field last table<integer, { weights: Array, gram: Array }>
---@field sides table<integer, Array>
local Dense = require "base.class"()
Dense.name = "dense"

---@param slabs Slab[]
---@return DenseBackend
function Dense.new(slabs)
  local self = { slabs = slabs, size = slabs[1].A.cols, hard = false, sides = {}, last = {} }
  for k, slab in ipairs(slabs) do
    self.hard = self.hard or slab.hard
    self.sides[k] = arrays.largest(slab.b) > 0 and operator.apply(slab.A, slab.b, true) or arrays.zeros(self.size)
  end
  return setmetatable(self, Dense)
end

---@param multipliers number[]
---@return Root?, Array? x
function Dense:by_cholesky(multipliers)
  local H, side = arrays.zeros(self.size, self.size), arrays.zeros(self.size)
  for k, slab in ipairs(self.slabs) do
    arrays.place(side, self.sides[k], 0, 0, multipliers[k])
    if operator.is_dense(slab.A) then
      slab.gram = slab.gram or dense.gram(slab.A)
      arrays.place(H, slab.gram, 0, 0, multipliers[k])
    else
      sparse.add_gram(H, { { slab.A, 0, 0, math.sqrt(multipliers[k]) } })
    end
  end
  local triangle = Triangle.cholesky(H)
  return triangle, triangle and triangle:back(triangle:half(side))
end

---All the rows and their right side, scaled, with equalities first.
---@param multipliers number[]
---@return Array, Array
function Dense:stacked(multipliers)
  local rows, sides = {}, {}
  for k, slab in ipairs(self.slabs) do
    local at, root = slab.hard and 1 or #rows + 1, math.sqrt(multipliers[k])
    table.insert(rows, at, root * operator.dense(slab.A))
    table.insert(sides, at, root * slab.b)
  end
  return arrays.stack(rows), arrays.stack(sides)
end

---Heavy rows keep the light ones' digits if they come first and the columns are pivoted (Powell and Reid).
---@param multipliers number[]
---@return Root?, Array? x
function Dense:by_qr(multipliers)
  local A, b = self:stacked(multipliers)
  local R, order, tau = Triangle.of(A, self.hard)
  local triangle = Triangle.new { matrix = R, order = order }
  return triangle, triangle and triangle:back(arrays.rows(dense.apply_q(b, A, tau, true), 0, self.size))
end

---@param multipliers number[]
---@return Factor?
function Dense:factor(multipliers)
  local border, x
  if not self.hard then
    border, x = self:by_cholesky(multipliers)
  end
  if not border then
    border, x = self:by_qr(multipliers)
  end
  return border and Factor.new { slabs = self.slabs, multipliers = multipliers, border = border, x = x }
end

---Weights that are the same vector as last time reuse their Gram matrix.
---@param weights Array[]
---@return Triangle?
function Dense:weighted_cholesky(weights)
  local H = arrays.zeros(self.size, self.size)
  for k, slab in ipairs(self.slabs) do
    if operator.is_dense(slab.A) then
      if not self.last[k] or self.last[k].weights ~= weights[k] then
        self.last[k] = { weights = weights[k], gram = dense.gram(slab.A, weights[k]) }
      end
      arrays.place(H, self.last[k].gram, 0, 0, 1)
    else
      sparse.add_gram(H, { { slab.A, 0, 0 } }, weights[k])
    end
  end
  return Triangle.cholesky(H)
end

---QR, for weights too far apart for Cholesky. That is usually the fault of a few heavy rows, and then only those
---need it: the others start the triangle from their Gram matrix.
---@param weights Array[]
---@return Triangle?
function Dense:weighted_qr(weights)
  local p, light, heavy, tall = self.size, {}, {}, false
  for k, w in ipairs(weights) do
    local few = #w > 8 * p
    local even = #w == 0 or w:min() == w:max()
    heavy[k] = arrays.rows(arrays.order(-w), 0, even and 0 or few and 2 * p or #w)
    light[k], tall = w - arrays.accumulate(w:take(heavy[k]), heavy[k], #w), tall or few
  end
  local start, R = tall and self:weighted_cholesky(light), arrays.zeros(p + 1, p + 1)
  if start then
    arrays.place(R, arrays.scale_rows(arrays.cut(start.matrix, 0, 0, p, p, "L"), 1 / start.scale):t(), 0, 0)
  end
  for k, slab in ipairs(self.slabs) do
    local A, w =
      start and operator.take_rows(slab.A, heavy[k]) or slab.A, start and weights[k]:take(heavy[k]) or weights[k]
    require("linalg.compress").fold(R, { pieces = { { block = 1, A = A } }, b = 0 * w, weights = w })
  end
  return Triangle.new { matrix = arrays.cut(R, 0, 0, p, p) }
end

---The factor alone, without a solution.
---@param weights Array[]
---@return Factor?
function Dense:reweighted(weights)
  local border = self:weighted_cholesky(weights) or self:weighted_qr(weights)
  return border and Factor.new { slabs = self.slabs, border = border }
end

return Dense
