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
---@field A Sparse
---@field B Array
---@field width integer
---@field order Array of the slabs' rows in A
---@field starts? Array
---@field slab_of Array for each row
---@field least? Array
local Banded = require "base.class"()
Banded.name, Banded.Root = "banded", Root

---@param slabs Slab[]
---@param size integer
---@param sizes? Array norms of the block's columns, where it may be singular: a pivot far below its own says so
---@return BandedBackend
function Banded.new(slabs, size, sizes)
  local blocks, borders, owners = {}, {}, {}
  for k, slab in ipairs(slabs) do
    if not slab.long then
      local A, B = Factor.split(slab, size)
      blocks[#blocks + 1], borders[#borders + 1], owners[#owners + 1] = operator.sparse(A), B, k * arrays.ones(A.rows)
    end
  end
  -- In the order in which they are rotated in, every factorization reads the rows straight through.
  local A = operator.stack(blocks)
  local order = arrays.order(band.starts(A))
  local self = { slabs = slabs, A = operator.take_rows(A, order), order = order }
  self.B, self.slab_of = arrays.stack(borders):take(order), arrays.stack(owners):take(order)
  self.width, self.least = math.max(operator.width(A), 1), sizes and 1e-11 * sizes
  return setmetatable(self, Banded)
end

---@param multipliers number[]
---@return Factor?
function Banded:factor(multipliers)
  local R, top, rest = band.qr(self.A, self.B, self.width, arrays.sqrt(arrays.array(multipliers)):take(self.slab_of))
  local inner = Root.new(R)
  if inner.logdet - inner.logdet ~= 0 or (self.least and (R:row(1) - self.least):min() <= 0) then return nil end
  return Factor.bordered(self.slabs, multipliers, inner, inner:back(top:t()), rest)
end

---No slab is long. This factor keeps its rotations, and so can give the residuals of heavy rows to their own
---precision, which multiplying by x cannot.
---@param weights Array[]
---@return Factor?
function Banded:reweighted(weights)
  local scale, q = arrays.sqrt(arrays.stack(weights)):take(self.order), self.B.cols - 1
  local R, top, rest, turns, left = band.qr(self.A, self.B, self.width, scale, true)
  local inner = Root.new(R)
  top = top:t()
  local factor = inner.logdet - inner.logdet == 0 and Factor.bordered(self.slabs, {}, inner, inner:back(top), rest)
  if not factor then return nil end
  top, left = arrays.cut(top, 0, 0, inner.size, q), arrays.cut(left, 0, 0, left.rows, q)
  self.starts = self.starts or band.starts(self.A)
  function factor.project(e, g)
    local along, v = arrays.zeros(inner.size), e:take(self.order)
    band.turn(turns, self.starts, along, v, false)
    local h = inner:half(arrays.rows(g, 0, inner.size))
    local side = arrays.rows(g, inner.size, q) - dense.product(top, h, true) + dense.product(left, v, true)
    local beta = -factor.border:back(factor.border:half(side))
    local u = -inner:back(along + h + top * beta)
    band.turn(turns, self.starts, -h, arrays.place(v, left * beta, 0, 0, 1), true)
    return arrays.stack { u, beta }, arrays.accumulate(v, self.order, #v)
  end
  return factor
end

return Banded
