-- The degrees of freedom that some columns have under squared terms.
local Root = require("linalg.backends.sparse").Root
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local operator = require "linalg.operator"
local sparse = require "linalg.sparse"

local freedom = {}

-- A pivot of the equilibrated Hessian is rounding below this many roundings for each column.
local PIVOT_ROUNDINGS = 64

-- The share of the largest pivot of a sparse factor below which another may be rounding.
local LEAST_PIVOT = 1e-6

-- Two columns are parallel if the angles of their shadows on a random plane differ by less than this.
local PARALLEL = 1e-12

---Half the Hessian of some squared terms, on the columns listed.
---@param parts LassoPart[]
---@param multipliers number[]
---@param columns Array
---@return Operator H sparse unless some design is dense
local function hessian(parts, multipliers, columns)
  local count, placed, H = #columns, {}, nil
  for _, part in ipairs(parts) do
    local B, multiplier = not part.ridge and operator.take_columns(part.A, columns), multipliers[part.index]
    if not B then
      local diagonal = operator.selection(arrays.range(1, count), count, part.ridge:take(columns))
      table.insert(placed, { diagonal, 0, 0, multiplier })
    elseif operator.is_dense(B) then
      H = arrays.plus(H, multiplier * dense.gram(B, part.weights))
    else
      table.insert(placed, { operator.gram(operator.sparse(B), part.weights), 0, 0, multiplier })
    end
  end
  local rest = sparse.join(placed, count, count)
  return H and arrays.add(H, operator.dense(rest)) or rest
end

---@param L Operator
---@param P Operator
---@return number? trace of (L + P)^-1 L if both are sparse and their sum is clearly of full rank
local function sparse_trace(L, P)
  if not (operator.is_sparse(L) and operator.is_sparse(P)) then return nil end
  local H = sparse.join({ { L, 0, 0 }, { P, 0, 0 } }, L.rows, L.rows)
  local root, pivots = Root.new(H)
  if not (root and pivots) then return nil end
  return pivots:min() > LEAST_PIVOT * pivots:max() and root:trace(L --[[@as Sparse]]) or nil
end

---tr(H^+ L), where L is the losses' part of the Hessian H.
---@param losses LassoPart[]
---@param priors LassoPart[]
---@param multipliers number[]
---@param active Array
---@return number
function freedom.trace(losses, priors, multipliers, active)
  local own, others = hessian(losses, multipliers, active), hessian(priors, multipliers, active)
  local trace = #priors > 0 and sparse_trace(own, others)
  if trace then return trace end
  local L = operator.dense(own)
  local H = L + operator.dense(others)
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
