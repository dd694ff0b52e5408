-- Least squares by the singular value decomposition of the stacked rows, without the directions whose singular
-- value is below `rcond` times the largest.
local Dense = require "linalg.backends.dense"
local Factor = require "linalg.factor"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"

---@class TruncatedBackend: Backend
---@field rows DenseBackend
---@field rcond number
local Truncated = require "base.class"()

-- Heavier equalities would raise the largest singular value, and so cut the others off.
Truncated.stiffness = 1e6

---@param slabs Slab[]
---@param shape BackendShape
---@return TruncatedBackend
function Truncated.new(slabs, shape)
  local self = { rows = Dense.new(slabs), rcond = shape.rcond }
  return setmetatable(self, Truncated)
end

---@param weights Weights
---@return Factor
function Truncated:factor(weights)
  local A = self.rows:matrix(weights)
  local U, values, V = A:svd()
  local kept = arrays.where(values, self.rcond * arrays.largest(values))
  local Z = arrays.scale_columns(arrays.take_columns(V, kept), 1 / values:take(kept))
  local border = {
    size = #kept,
    logdet = 2 * arrays.log(values:take(kept)):sum(),
    half = function(_, B) return dense.product(Z, B, true) end,
    back = function(_, B) return Z * B end,
  }
  ---@param sides Array[]
  ---@return Array
  local function turn(sides)
    local b = self.rows:stacked(weights, function(k) return sides[k] end)
    return dense.product(U, b, true):take(kept)
  end
  return Factor.new { slabs = self.rows.slabs, weights = weights, border = border, turn = turn, lost = A.cols - #kept }
end

return Truncated
