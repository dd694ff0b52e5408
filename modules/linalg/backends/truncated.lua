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
Truncated.name = "truncated"

---@param slabs Slab[]
---@param rcond number
---@return TruncatedBackend
function Truncated.new(slabs, rcond) return setmetatable({ rows = Dense.new(slabs), rcond = rcond }, Truncated) end

---@param multipliers number[]
---@return Factor
function Truncated:factor(multipliers)
  local A, b = self.rows:stacked(multipliers)
  local U, values, V = A:svd()
  local kept = arrays.where(values, self.rcond * arrays.largest(values))
  local Z = arrays.scale_columns(arrays.take_columns(V, kept), 1 / values:take(kept))
  local border = {
    size = #kept,
    logdet = 2 * arrays.log(values:take(kept)):sum(),
    half = function(_, B) return dense.product(Z, B, true) end,
    back = function(_, B) return Z * B end,
  }
  local x, lost = Z * dense.product(U, b, true):take(kept), A.cols - #kept
  return Factor.new { slabs = self.rows.slabs, multipliers = multipliers, border = border, x = x, lost = lost }
end

return Truncated
