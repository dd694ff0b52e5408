-- Dense least squares: Cholesky where the condition number allows, else Householder QR of the stacked rows.
local Factor = require "linalg.factor"
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local compress = require "linalg.compress"
local dense = require "linalg.dense"
local memory = require "base.native"
local operator = require "linalg.operator"
local sparse = require "linalg.sparse"

---@class DenseBackend: Backend
---@field slabs Slab[]
---@field size integer
---@field hard boolean whether any slab is
---@field grams table<integer, { weights?: Array, gram: Array }> of the dense slabs, under their last weights by row
local Dense = require "base.class"()

-- Pivoted QR with the heavy rows first holds equalities at this weight to about 1e-10.
Dense.stiffness = 1e10

-- A factor, its inverse, the Gram matrices and the stacked rows: about five square matrices of doubles.
local BYTES_PER_ENTRY = 40.0

-- A slab is tall from this many rows a column, and its heavy rows are then taken to be at most that many a column.
local TALL, HEAVY_ROWS = 8, 2

---@param slabs Slab[]
---@return DenseBackend
function Dense.new(slabs)
  local self = { slabs = slabs, size = slabs[1].A.cols, hard = false, grams = {} }
  memory.check_memory(BYTES_PER_ENTRY * self.size ^ 2, ("a dense problem in %d unknowns"):format(self.size))
  for _, slab in ipairs(slabs) do
    self.hard = self.hard or slab.hard
  end
  return setmetatable(self, Dense)
end

---@param weights number|Array
---@return number multiplier, Array? by_row
local function parts_of(weights)
  if type(weights) == "number" then return weights, nil end
  return 1, weights
end

---Whether the Gram matrix of sparse rows takes more products than it has entries.
---@param A Operator
---@return boolean
local function worth_keeping(A) return operator.entries(A) ^ 2 > A.rows * A.cols ^ 2 end

---@param weights Weights
---@return Triangle?
function Dense:cholesky(weights)
  local H = arrays.zeros(self.size, self.size)
  for k, slab in ipairs(self.slabs) do
    local multiplier, by_row = parts_of(weights[k])
    if operator.is_dense(slab.A) then
      if not self.grams[k] or self.grams[k].weights ~= by_row then
        self.grams[k] = { weights = by_row, gram = dense.gram(slab.A, by_row) }
      end
      arrays.place(H, self.grams[k].gram, 0, 0, multiplier)
    elseif not by_row and worth_keeping(slab.A) then
      if not self.grams[k] then
        self.grams[k] = { gram = arrays.zeros(self.size, self.size) }
        sparse.add_gram(self.grams[k].gram, { { slab.A, 0, 0 } })
      end
      arrays.place(H, self.grams[k].gram, 0, 0, multiplier)
    else
      sparse.add_gram(H, { { slab.A, 0, 0, math.sqrt(multiplier) } }, by_row)
    end
  end
  return Triangle.cholesky(H)
end

---Some rows for each slab, each times the root of its weight, with the equalities' first.
---@param weights Weights
---@param rows_of fun(k: integer): Array
---@return Array
function Dense:stacked(weights, rows_of)
  local list = {}
  for k, slab in ipairs(self.slabs) do
    local rows = operator.scale_rows(rows_of(k), Factor.roots(weights[k]))
    table.insert(list, slab.hard and 1 or #list + 1, rows)
  end
  return #list == 1 and list[1]:copy() or arrays.stack(list)
end

---@param weights Weights
---@return Array
function Dense:matrix(weights)
  return self:stacked(weights, function(k) return operator.dense(self.slabs[k].A) end)
end

---Heavy rows keep the light ones' digits if they come first and the columns are pivoted (Powell and Reid).
---@param weights Weights
---@return Factor?
function Dense:by_reflections(weights)
  local A = self:matrix(weights)
  local R, order, tau = Triangle.of(A, self.hard)
  local border = Triangle.new { matrix = R, order = order }
  ---@param sides Array[]
  ---@return Array
  local function turn(sides)
    local b = self:stacked(weights, function(k) return sides[k] end)
    return arrays.rows(dense.apply_q(b, A, tau, true), 0, self.size)
  end
  return border and Factor.new { slabs = self.slabs, weights = weights, border = border, turn = turn }
end

---QR without Q, for rows too many to hold twice. Weights too far apart for Cholesky are usually the fault of a few
---heavy rows, and then only those need it: the others start the triangle from their Gram matrix.
---@param weights Array[] by row
---@return Triangle?
function Dense:by_folding(weights)
  local p = self.size
  local light, heavy, any_tall = {}, {}, false
  for k, w in ipairs(weights) do
    local tall = #w > TALL * p
    local count = tall and HEAVY_ROWS * p or #w
    if #w == 0 or w:min() == w:max() then count = 0 end
    heavy[k] = arrays.rows(arrays.order(-w), 0, count)
    light[k] = w - arrays.accumulate(w:take(heavy[k]), heavy[k], #w)
    any_tall = any_tall or tall
  end
  local start = any_tall and self:cholesky(light)
  local R = arrays.zeros(p + 1, p + 1)
  if start then
    arrays.place(R, arrays.scale_rows(arrays.cut(start.matrix, 0, 0, p, p, "L"), 1 / start.scale):t(), 0, 0)
  end
  for k, slab in ipairs(self.slabs) do
    local A = start and operator.take_rows(slab.A, heavy[k]) or slab.A
    local w = start and weights[k]:take(heavy[k]) or weights[k]
    compress.fold(R, { pieces = { { block = 1, A = A } }, b = 0 * w, weights = w })
  end
  return Triangle.new { matrix = arrays.cut(R, 0, 0, p, p) }
end

---@param weights Weights
---@return Factor?
function Dense:factor(weights)
  local border = not self.hard and self:cholesky(weights) or nil
  if not border and type(weights[1]) == "number" then return self:by_reflections(weights) end
  border = border or self:by_folding(weights --[[@as Array[] ]])
  return border and Factor.new { slabs = self.slabs, weights = weights, border = border }
end

return Dense
