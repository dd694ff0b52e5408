-- Dependent columns, found by QR with column pivoting.
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"

---The columns of A, with A[:, lost] = A[:, kept] T.
---@alias Split { kept: Array, lost: Array, T: Array }

local rank = {}

-- Without pivoting a small remainder may hide among larger pivots, so they must clear the tolerance by this factor.
local CLEARLY = 100

---A quick test by Cholesky's method, which spares most matrices the pivoted QR.
---@param A Array
---@param tolerance number
---@return boolean
local function clearly_independent(A, tolerance)
  if A.rows < A.cols then return false end
  local root = Triangle.cholesky(dense.gram(A))
  if not root then return false end
  return A.cols == 0 or (arrays.diagonal(root.matrix) / root.scale):min() > CLEARLY * tolerance
end

---Nil if the columns are independent.
---@param A Array
---@param sizes Array what each column's norm would be if nothing in it cancelled
---@param tolerance number the share of its size below which a column's remainder is rounding
---@return Split?
function rank.dependence(A, sizes, tolerance)
  local scale = arrays.reciprocal(sizes)
  local scaled = arrays.scale_columns(A, scale)
  if clearly_independent(scaled, tolerance) then return nil end
  local _, order = dense.qr(scaled, true)
  local r = #arrays.where(arrays.abs(arrays.diagonal(scaled)), tolerance)
  if r == A.cols then return nil end
  local kept = arrays.rows(order, 0, r)
  local lost = arrays.rows(order, r, A.cols - r)
  local T = dense.solve_triangle(arrays.cut(scaled, 0, 0, r, r), "U", arrays.cut(scaled, 0, r, r, #lost))
  T = arrays.scale_columns(arrays.scale_rows(T, scale:take(kept)), 1 / scale:take(lost))
  return { kept = kept, lost = lost, T = T }
end

---@param A Array
---@param tolerance number the share of the largest column below which a remainder is rounding
---@return integer
function rank.of(A, tolerance)
  if A.cols == 0 then return 0 end
  local split = rank.dependence(A, math.sqrt(arrays.column_squares(A):max()) * arrays.ones(A.cols), tolerance)
  return split and #split.kept or A.cols
end

---A basis of the null space, with a column per lost column.
---@param split Split
---@return Array
function rank.null_space(split)
  local order = arrays.stack { split.kept, split.lost }
  return arrays.accumulate(arrays.stack { -split.T, arrays.eye(#split.lost) }, order, #order)
end

---The W for which x = W y has the least |metric x| among all x with A x = A[:, kept] y. With U = [I; T'] in
---the metric's coordinates, W = U (U'U)^-1.
---@param split Split
---@param metric Array
---@return Array
function rank.least_norm(split, metric)
  local order = arrays.stack { split.kept, split.lost }
  local r = #split.kept
  local U = arrays.scale_rows(arrays.stack { arrays.eye(r), split.T:t() }, 1 / metric:take(order))
  local R, _, tau = Triangle.of(U)
  local W = arrays.place(arrays.zeros(#order, r), dense.solve_triangle(R, "U'", arrays.eye(r)), 0, 0)
  return arrays.scale_rows(arrays.accumulate(dense.apply_q(W, U, tau, false), order, #order), 1 / metric)
end

return rank
