-- An rbf function as its values at its centers, which is how the kernel back end sees it. Only losses at those
-- centers, and its smoothness, can be written in this basis.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

---@class ValueBasis: Basis
---@field natural RbfBasis
---@field store table where the one n by n matrix lives
local Values = Basis.class "rbf"
Values.at_centers = true

---@param rbf RbfBasis
---@param iterative? boolean
---@return ValueBasis
function Values.new(rbf, iterative)
  return setmetatable(
    { natural = rbf, size = rbf.centers.rows, dimension = rbf.dimension, store = {}, iterative = iterative },
    Values
  )
end

---@param X Array some of the centers
---@return Sparse
function Values:design(X)
  local index = arrays.distinct(arrays.stack { self.natural.centers, X })
  return operator.selection(arrays.rows(index, self.size, X.rows), self.size)
end

---The rows are the values themselves; the kernel's norm of them is left to the solver.
---@return Roughness
function Values:smoothness() return { A = operator.identity(self.size) } end

return Values
