-- The degrees of freedom that some columns have under squared terms.
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

local freedom = {}

-- A pivot of the equilibrated Hessian is rounding below this many roundings for each column.
local PIVOT_ROUNDINGS = 64

-- Two columns are parallel if the angles of their shadows on a random plane differ by less than this.
local PARALLEL = 1e-12

---Half the Hessian of some squared terms, on the columns listed.
---@param parts LassoPart[]
---@param multipliers number[]
---@param columns Array
---@return Array
local function hessian(parts, multipliers, columns)
  local H = arrays.zeros(#columns, #columns)
  local all = arrays.range(1, #columns)
  for _, part in ipairs(parts) do
    local term
    if part.ridge then
      term = operator.selection(all, #columns, part.ridge:take(columns))
    else
      local B = operator.take_columns(part.A, columns)
      term = operator.is_dense(B) and dense.gram(B, part.weights) or operator.gram(operator.sparse(B), part.weights)
    end
    arrays.add(H, operator.dense(term), multipliers[part.index])
  end
  return H
end

---tr(H^+ L), where L is the losses' part of the Hessian H.
---@param losses LassoPart[]
---@param priors LassoPart[]
---@param multipliers number[]
---@param active Array
---@return number
function freedom.trace(losses, priors, multipliers, active)
  local L = hessian(losses, multipliers, active)
  local H = L + hessian(priors, multipliers, active)
  local scale = arrays.reciprocal(arrays.sqrt(arrays.diagonal(H)))
  dense.scale_symmetric(H, scale)
  local order, rank = dense.pivoted_cholesky(H, PIVOT_ROUNDINGS * #active * arrays.EPSILON)
  if #priors == 0 or rank == 0 then return rank end
  local kept = arrays.rows(order, 0, rank)
  local root = arrays.cut(H, 0, 0, rank, rank, "L")
  L = arrays.scale_columns(arrays.scale_rows(L, scale), scale)
  local half = dense.solve_triangle(root, "L", arrays.take_columns(L:take(kept), kept))
  return arrays.diagonal(dense.solve_triangle(root, "L'", half)):sum()
end

---How many of some columns are left when each set of parallel ones counts once. That is the rank of a lasso's active
---columns, unless lambda ties among three or more.
---@param A Operator
---@param active Array
---@return integer
function freedom.directions(A, active)
  local shadows = operator.apply(A, arrays.sampler():normal(A.rows, 2), true):take(active)
  local seen = arrays.where(arrays.abs(shadows:col(2)), 0)
  if #seen == 0 then return 0 end
  local angles = arrays.atan(shadows:col(1) / shadows:col(2)):take(seen):sort()
  local gaps = arrays.rows(angles, 1, #seen - 1) - arrays.rows(angles, 0, #seen - 1)
  return math.min(1 + #arrays.where(gaps, PARALLEL), A.rows)
end

return freedom
