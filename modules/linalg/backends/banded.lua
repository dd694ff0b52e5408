-- Least squares with a banded block and a dense border, by Givens QR: time and memory are linear in the rows.
local Factor = require "linalg.factor"
local arrays = require "linalg.arrays"
local band = require "linalg.band"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---@class BandRoot: Root
---@field band Array
local Root = require "base.class"()

-- Rows that span more columns than this beyond the band are quicker by substitution.
local WIDEST_WINDOW = 64

---@param R Array
---@return BandRoot
function Root.new(R)
  local logdet = 2 * arrays.log(R:row(1)):sum()
  return setmetatable({ band = R, size = R.cols, logdet = logdet }, Root)
end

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

---@class BandedBackend: Backend
---@field slabs Slab[]
---@field A Sparse the block's columns, of all slabs but the long ones
---@field B Array the border's
---@field width integer
---@field order Array of the slabs' rows in A
---@field starts? Array
---@field slab_of Array for each row
---@field least? Array the pivots below which the block is singular
local Banded = require "base.class"()
Banded.Root = Root

-- Rotations keep the digits of light rows beside far heavier ones.
Banded.stiffness = 1e12

-- A factorization costs about as much as a step.
Banded.patience = 1

-- The share of its column's norm below which a pivot is rounding.
local LEAST_PIVOT = 1e-11

---@param slabs Slab[]
---@param shape BackendShape
---@return BandedBackend
function Banded.new(slabs, shape)
  local blocks, borders, owners = {}, {}, {}
  for k, slab in ipairs(slabs) do
    if not slab.long then
      local A, B = Factor.split(slab, shape.inner)
      blocks[#blocks + 1] = operator.sparse(A)
      borders[#borders + 1] = B
      owners[#owners + 1] = k * arrays.ones(A.rows)
    end
  end
  -- In the order in which they are rotated in, every factorization reads the rows straight through.
  local A = operator.stack(blocks)
  local order = arrays.order(band.starts(A))
  return setmetatable({
    slabs = slabs,
    A = operator.take_rows(A, order),
    B = arrays.stack(borders):take(order),
    width = math.max(operator.width(A), 1),
    order = order,
    slab_of = arrays.stack(owners):take(order),
    least = shape.sizes and LEAST_PIVOT * shape.sizes,
  }, Banded)
end

---The root of each row's weight.
---@param weights Weights
---@return Array
function Banded:scales(weights)
  if type(weights[1]) == "number" then return arrays.sqrt(arrays.array(weights)):take(self.slab_of) end
  local short = {}
  for k, slab in ipairs(self.slabs) do
    if not slab.long then short[#short + 1] = weights[k] end
  end
  return arrays.sqrt(arrays.stack(short)):take(self.order)
end

---The rotations give the residuals of heavy rows to their own precision, which multiplying by x cannot.
---@param factor Factor
---@param top Array the border's columns, along the block's triangle
---@param turns Array
---@param left Array what the rotations left of those columns
---@return fun(e: Array, g: Array): Array, Array
function Banded:projector(factor, top, turns, left)
  local inner, border = assert(factor.inner), factor.border
  self.starts = self.starts or band.starts(self.A)
  return function(e, g)
    local along = arrays.zeros(inner.size)
    local v = e:take(self.order)
    band.turn(turns, self.starts, along, v, false)
    local h = inner:half(arrays.rows(g, 0, inner.size))
    local side = arrays.rows(g, inner.size, top.cols) - dense.product(top, h, true) + dense.product(left, v, true)
    local beta = -border:back(border:half(side))
    local u = -inner:back(along + h + top * beta)
    band.turn(turns, self.starts, -h, arrays.place(v, left * beta, 0, 0, 1), true)
    return arrays.stack { u, beta }, arrays.accumulate(v, self.order, #v)
  end
end

---Weights by row grow far apart, so such a factor keeps its rotations, unless long rows come on top of them.
---@param weights Weights
---@return Factor?
function Banded:factor(weights)
  local keeps = type(weights[1]) ~= "number"
  for _, slab in ipairs(self.slabs) do
    keeps = keeps and not slab.long
  end
  local R, top, rest, turns, left = band.qr(self.A, self.B, self.width, self:scales(weights), keeps)
  local inner = Root.new(R)
  if inner.logdet - inner.logdet ~= 0 or (self.least and (R:row(1) - self.least):min() <= 0) then return nil end
  top = top:t()
  local factor = Factor.bordered(self.slabs, weights, inner, inner:back(top), rest)
  if factor and keeps then factor.project = self:projector(factor, top, turns, left) end
  return factor
end

return Banded
