-- Least squares with a sparse block and a dense border, by CHOLMOD's factor of the block's normal equations. The
-- border's Schur complement comes from residuals, so the block's rounding enters it only squared.
local Factor = require "linalg.factor"
local arrays = require "linalg.arrays"
local cholmod = require "linalg.cholmod"
local dense = require "linalg.dense"
local operator = require "linalg.operator"
local sparse = require "linalg.sparse"

---A large factor is costly to hold, so the roots of one back end share one, which is remade when another has used it.
---@class SparseRoot: Root
---@field H Sparse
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
  local forms = cholmod.forms(self:current(), A, A.rows > FEW_ROWS)
  if forms or A.rows <= FEW_ROWS then return forms end
  -- Some row joins columns that the factor does not: a pattern that does has the entries of the inverse.
  local n = self.size
  local wider = sparse.join({ { self.H, 0, 0 }, { operator.gram(A), 0, 0, 0 } }, n, n)
  self.H, self.shared = wider, {}
  return cholmod.forms(self:current(), A, true)
end

---@return table
function Root:saved() return { precision = self.H } end

---@class SparseBackend: Backend
---@field slabs Slab[]
---@field size integer
---@field parts { k: integer, A: Sparse, B: Array, gram: Sparse, side: Array }[]
---@field shared table
---@field least? Array
local Sparse = require "base.class"()
Sparse.name, Sparse.Root = "sparse", Root

---@param slabs Slab[]|{ shared?: table } back ends on one pattern may share its analysis
---@param size integer
---@param sizes? Array norms of the block's columns, where it may be singular: a pivot far below its own says so
---@return SparseBackend
function Sparse.new(slabs, size, sizes)
  local parts = {}
  for k, slab in ipairs(slabs) do
    if not slab.long then
      local A, B = Factor.split(slab, size)
      A = operator.sparse(A)
      local gram = operator.gram(A)
      parts[#parts + 1] = { k = k, A = A, B = B, gram = gram, side = sparse.apply(A, B, true) }
    end
  end
  return setmetatable(
    { slabs = slabs, size = size, parts = parts, shared = slabs.shared or {}, least = sizes and 1e-6 * sizes },
    Sparse
  )
end

---@param multipliers number[]
---@return Factor?
function Sparse:factor(multipliers)
  local grams, columns = {}, self.parts[1].B.cols
  local side, rest = arrays.zeros(self.size, columns), arrays.zeros(columns, columns)
  for i, part in ipairs(self.parts) do
    grams[i] = { part.gram, 0, 0, multipliers[part.k] }
    arrays.place(side, part.side, 0, 0, multipliers[part.k])
  end
  local inner, pivots = Root.new(sparse.join(grams, self.size, self.size), self.shared)
  if not inner or (self.least and (pivots - self.least):min() <= 0) then return nil end
  local X = inner:back(inner:half(side))
  for _, part in ipairs(self.parts) do
    dense.fold_rows(rest, math.sqrt(multipliers[part.k]) * (part.B - sparse.apply(part.A, X)))
  end
  return Factor.bordered(self.slabs, multipliers, inner, X, rest)
end

return Sparse
