-- Least squares with a banded block and a dense border: time and memory are linear in the rows. A long band takes
-- Cholesky's method where its condition allows, and any other Givens QR.
local Factor = require "linalg.factor"
local arrays = require "linalg.arrays"
local band = require "linalg.band"
local dense = require "linalg.dense"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"
local plan = require "linalg.plan"

---@class BandRoot: Root
---@field band Array
local Root = require "base.class"()

-- Rows that span more columns than this beyond the band are quicker by substitution.
local WIDEST_WINDOW = 64

---@param R Array
---@return BandRoot
function Root.new(R) return setmetatable({ band = R, size = R.cols, logdet = band.logdet(R) }, Root) end

---@param B Array
---@return Array
function Root:half(B) return band.solve(self.band, B, true) end

---@param B Array
---@return Array
function Root:back(B) return band.solve(self.band, B) end

---@param A Sparse
---@return Array?
function Root:forms(A)
  local width = math.max(operator.width(A), self.band.rows)
  return width <= self.band.rows + WIDEST_WINDOW and band.forms(self.band, A, width) or nil
end

---@return table
function Root:saved() return { band = self.band } end

---All the short slabs' rows, in the order in which they are rotated in: every QR reads them straight through.
---@class Stacked
---@field A Sparse the block's columns
---@field B Array the border's
---@field order Array of the slabs' rows in A
---@field starts? Array
---@field slab_of Array for each row

---@class BandedBackend: Backend
---@field slabs Slab[]
---@field parts (ShortSlab|{ gram?: Array })[] the short ones
---@field searched boolean whether many factors are coming
---@field size integer of the block
---@field width integer
---@field stacked fun(): Stacked
---@field normal boolean whether Cholesky's method is worth a try
---@field least? Array the pivots below which the block is singular
local Banded = require "base.class"()
Banded.Root = Root

-- Rotations keep the digits of light rows beside far heavier ones.
Banded.stiffness = 1e12

-- A factorization costs about as much as a step.
Banded.patience = 1

-- The share of its column's norm below which a pivot is rounding.
local LEAST_PIVOT = 1e-11

-- A tall band counts as having a column for each so many rows.
local ROWS_A_COLUMN = 3

-- Up to this condition the normal equations keep half the digits, enough for scores and errors. Answers are refined.
local MOST_CONDITION = 1e8

-- Weights by row are a step's, which is refined too and needs only two. It then goes as far as one by rotations.
local MOST_CONDITION_OF_STEP = 1e14

---@param parts ShortSlab[]
---@return Stacked
local function stack(parts)
  local blocks, borders, owners = {}, {}, {}
  for i, part in ipairs(parts) do
    blocks[i] = part.A
    borders[i] = part.B
    owners[i] = arrays.constant(part.A.rows, part.k)
  end
  local A = operator.stack(blocks)
  local order = arrays.order(band.starts(A))
  local B = arrays.stack(borders):take(order)
  return { A = operator.take_rows(A, order), B = B, order = order, slab_of = arrays.stack(owners):take(order) }
end

---@param slabs Slab[]
---@param shape BackendShape
---@return BandedBackend
function Banded.new(slabs, shape)
  local parts = Factor.short_parts(slabs, shape.inner)
  local self = { slabs = slabs, parts = parts, size = shape.inner, width = 1 }
  local rows, hard = 0, false
  for _, part in ipairs(parts) do
    self.width = math.max(self.width, operator.width(part.A))
    rows = rows + part.A.rows
    hard = hard or slabs[part.k].hard or false
  end
  self.normal = math.max(shape.inner, rows / ROWS_A_COLUMN) >= plan.LONG_BAND and not hard
  self.searched = (shape.solves or 1) > 1
  self.stacked = lazy(function() return stack(parts) end)
  self.least = shape.sizes and LEAST_PIVOT * shape.sizes
  return setmetatable(self, Banded)
end

---A search keeps each slab's own, unless it is a stencil, whose taps are quicker to add than a band is.
---@param weights Weights
---@return Array
function Banded:gram(weights)
  local H = arrays.zeros(self.width, self.size)
  for _, part in ipairs(self.parts) do
    local weight = weights[part.k]
    if self.searched and type(weight) == "number" and not patterns.taps(part.A) then
      if not part.gram then
        part.gram = arrays.zeros(self.width, self.size)
        band.add_gram(part.gram, part.A, 1)
      end
      arrays.add(H, part.gram, weight)
    else
      band.add_gram(H, part.A, weight)
    end
  end
  return H
end

---@param weights Weights
---@return Factor? nil unless the block is well conditioned
function Banded:by_cholesky(weights)
  local H = self:gram(weights)
  if not band.cholesky(H, type(weights[1]) == "number" and MOST_CONDITION or MOST_CONDITION_OF_STEP) then return nil end
  local cross = arrays.zeros(self.size, self.parts[1].B.cols)
  for _, part in ipairs(cross.cols > 0 and self.parts or {}) do
    arrays.add(cross, operator.apply(part.A, operator.dense(operator.scale_rows(part.B, weights[part.k])), true))
  end
  return Factor.of_normal(self.slabs, weights, self.parts, Root.new(H), cross)
end

---The root of each row's weight.
---@param weights Weights
---@return Array
function Banded:scales(weights)
  local rows = self.stacked()
  if type(weights[1]) == "number" then return arrays.sqrt(arrays.array(weights)):take(rows.slab_of) end
  local short = {}
  for i, part in ipairs(self.parts) do
    short[i] = weights[part.k]
  end
  return arrays.sqrt(arrays.stack(short)):take(rows.order)
end

---The rotations give the residuals of heavy rows to their own precision, which multiplying by x cannot.
---@param factor Factor
---@param top Array the border's columns, along the block's triangle
---@param turns Array
---@param left Array what the rotations left of those columns
---@return fun(e: Array, g: Array): Array, Array
function Banded:projector(factor, top, turns, left)
  local inner, border, rows = assert(factor.inner), factor.border, self.stacked()
  rows.starts = rows.starts or band.starts(rows.A)
  return function(e, g)
    local along = arrays.zeros(inner.size)
    local v = e:take(rows.order)
    band.turn(turns, rows.starts, along, v, false)
    local h = inner:half(arrays.rows(g, 0, inner.size))
    local side = arrays.rows(g, inner.size, top.cols) - dense.product(top, h, true) + dense.product(left, v, true)
    local beta = -border:back(border:half(side))
    local u = -inner:back(along + h + top * beta)
    band.turn(turns, rows.starts, -h, arrays.place(v, left * beta, 0, 0, 1), true)
    return arrays.stack { u, beta }, arrays.accumulate(v, rows.order, #v)
  end
end

---Weights by row grow far apart, so such a factor keeps its rotations, unless long rows come on top of them.
---@param weights Weights
---@return Factor?
function Banded:by_rotations(weights)
  local keeps = type(weights[1]) ~= "number"
  for _, slab in ipairs(self.slabs) do
    keeps = keeps and not slab.long
  end
  local rows = self.stacked()
  local R, top, rest, turns, left = band.qr(rows.A, rows.B, self.width, self:scales(weights), keeps)
  local inner = Root.new(R)
  if inner.logdet - inner.logdet ~= 0 or (self.least and (R:row(1) - self.least):min() <= 0) then return nil end
  top = top:t()
  local factor = Factor.bordered(self.slabs, weights, inner, inner:back(top), rest)
  if factor and keeps then factor.project = self:projector(factor, top, turns, left) end
  return factor
end

---@param weights Weights
---@return Factor?
function Banded:factor(weights) return self.normal and self:by_cholesky(weights) or self:by_rotations(weights) end

return Banded
