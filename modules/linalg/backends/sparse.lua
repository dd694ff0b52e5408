-- Least squares with a sparse block and a dense border, by CHOLMOD's factor of the block's normal equations.
local Factor = require "linalg.factor"
local arrays = require "linalg.arrays"
local cholmod = require "linalg.cholmod"
local operator = require "linalg.operator"
local sparse = require "linalg.sparse"

---A large factor is costly to hold, so the roots of one back end share one, which is remade when another has used it.
---@class SparseRoot: Root
---@field H Sparse
---@field wider? SparseRoot of the same matrix, on a pattern that holds some other rows too
---@field shared { factor?: userdata, owner?: SparseRoot, entries?: integer }
local Root = require "base.class"()

-- So few rows are quicker by substitution than through the inverse's entries.
local FEW_ROWS = 24

---Nil if H is not positive definite.
---@param H Sparse
---@param shared? table
---@return SparseRoot?, Array? pivots
function Root.new(H, shared)
  local self = setmetatable({ H = H, size = H.rows, shared = shared or {} }, Root)
  local pivots = self:refactor()
  if not pivots then return nil end
  self.logdet = 2 * arrays.log(pivots):sum()
  return self, pivots
end

---@return Array? pivots
function Root:refactor()
  local shared = self.shared
  if shared.entries ~= self.H.entries then shared.factor = nil end
  shared.factor, shared.owner, shared.entries = shared.factor or cholmod.analyze(self.H), nil, self.H.entries
  local pivots = cholmod.factorize(shared.factor, self.H)
  shared.owner = pivots and self
  return pivots
end

---@return userdata
function Root:current()
  if self.shared.owner ~= self then self:refactor() end
  return self.shared.factor
end

---@param B Array
---@return Array
function Root:half(B) return cholmod.solve(self:current(), B, false) end

---@param B Array
---@return Array
function Root:back(B) return cholmod.solve(self:current(), B, true) end

---@param A Sparse
---@return Array?
function Root:forms(A)
  local root = self.wider or self
  local forms = cholmod.forms(root:current(), A, A.rows > FEW_ROWS)
  if forms or A.rows <= FEW_ROWS then return forms end
  -- Some row joins columns that the factor does not: a pattern that does has the entries of the inverse. Its factor has
  -- another order, so it cannot replace this one, in whose terms the long rows are held.
  self.wider = Root.new(sparse.join({ { root.H, 0, 0 }, { operator.gram(A), 0, 0, 0 } }, self.size, self.size))
  return self.wider and cholmod.forms(self.wider:current(), A, true)
end

---@param G Sparse within the pattern of H
---@return number that of H^-1 G
function Root:trace(G) return cholmod.trace(self:current(), G) end

---@return table
function Root:saved() return { precision = self.H } end

---@class SparseBackend: Backend
---@field slabs Slab[]
---@field size integer of the block
---@field parts (ShortSlab|{ weights?: Array, gram?: Sparse, cross?: Array })[]
---@field shared table
---@field least? Array the pivots below which the block is singular
local Sparse = require "base.class"()
Sparse.Root = Root

-- Normal equations square the condition number, and so leave equalities only this much room.
Sparse.stiffness = 1e6

-- A row that outweighs the data by more leaves too few of their digits for a trace.
Sparse.heaviest = 1e9

-- The steps that a factorization costs, on a 2-D grid.
Sparse.patience = 6

-- The share of its column's norm below which a pivot of the normal equations is rounding.
local LEAST_PIVOT = 1e-6

-- Nanoseconds for each operation of a large factorization, with the assembly that goes with it.
local OPERATION = 0.04

---@param slabs Slab[]
---@param shape BackendShape
---@return SparseBackend
function Sparse.new(slabs, shape)
  local parts = Factor.short_parts(slabs, shape.inner)
  local least = shape.sizes and LEAST_PIVOT * shape.sizes
  local self = { slabs = slabs, size = shape.inner, parts = parts, shared = shape.shared or {}, least = least }
  return setmetatable(self, Sparse)
end

---Rows that join blocks at random fill a factor far more than a plan supposes.
---@return number nanoseconds for a factorization, once the first has shown them
function Sparse:cost() return self.shared.factor and OPERATION * cholmod.operations(self.shared.factor) or 0 end

---Brings a part's products up to its weights, and returns the number that still multiplies them.
---@param part table
---@param weights number|Array
---@return number
local function weigh(part, weights)
  local by_row = type(weights) ~= "number" and weights or nil
  if not part.gram or part.weights ~= by_row then
    part.weights = by_row
    part.gram = operator.gram(part.A, by_row --[[@as Array?]])
    part.cross = sparse.apply(part.A, operator.scale_rows(part.B, by_row or 1), true)
  end
  return by_row and 1 or weights --[[@as number]]
end

---@param weights Weights
---@return Factor?
function Sparse:factor(weights)
  local grams, by_slab, q = {}, {}, self.parts[1].B.cols
  local cross = arrays.zeros(self.size, q)
  for i, part in ipairs(self.parts) do
    local multiplier = weigh(part, weights[part.k])
    grams[i] = { part.gram, 0, 0, multiplier }
    by_slab[part.k] = part.gram
    arrays.place(cross, part.cross, 0, 0, multiplier)
  end
  local inner, pivots = Root.new(sparse.join(grams, self.size, self.size), self.shared)
  if not inner or (self.least and (pivots - self.least):min() <= 0) then return nil end
  local factor = Factor.of_normal(self.slabs, weights, self.parts, inner, cross)
  if factor then factor.grams = by_slab end
  return factor
end

return Sparse
