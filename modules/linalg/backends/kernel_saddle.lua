-- Solves the small system on a kernel's border, which is positive definite in the other unknowns beta and negative
-- definite in the long rows' multipliers nu.
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"

-- The share of its own variance below which a long row is implied by the others.
local REDUNDANT = 1e-11

---Solves with a symmetric matrix that is positive definite on some of its columns, and takes the others for zero.
---@param H Array overwritten
---@param tolerance number
---@return (fun(B: Array): Array)?, number logdet, integer rank
local function semidefinite(H, tolerance)
  local scale = arrays.reciprocal(arrays.sqrt(arrays.abs(arrays.diagonal(H))))
  dense.scale_symmetric(H, scale)
  local order, rank = dense.pivoted_cholesky(H, tolerance)
  local kept = arrays.rows(order, 0, rank)
  local root = Triangle.new { matrix = arrays.cut(H, 0, 0, rank, rank, "L"), lower = true, scale = scale:take(kept) }
  if not root then return nil, 0, 0 end
  return function(B) return arrays.accumulate(root:back(root:half(B:take(kept))), kept, #scale) end, root.logdet, rank
end

---Factors K = [S U; U' V] by blocks. S is singular where only long rows determine some of beta, so nu = nu' + L beta
---goes first: with L = R U' and a diagonal R below the inverse of -V, that adds about U R U' to S.
---@param K Array
---@param q integer the size of beta
---@return (fun(h: Array): Array)?, number logdet, integer rank of the long rows
local function eliminate(K, q)
  local J = K.rows - q
  local S, U, V = arrays.cut(K, 0, 0, q, q), arrays.cut(K, 0, q, q, J), arrays.cut(K, q, q, J, J)
  local sizes = J * arrays.abs(arrays.diagonal(V)) + arrays.column_squares(U) / (arrays.largest(S) + arrays.TINY)
  local L = arrays.scale_rows(U:t(), arrays.reciprocal(sizes))
  local across = U + dense.product(L, V, true)
  S = S + dense.product(across, L) + dense.product(U, L):t()
  local first, first_logdet, rank = semidefinite(S, arrays.EPSILON)
  if not first or rank < q then return nil, 0, 0 end
  local moved = first(across)
  local second, second_logdet, held = semidefinite(dense.product(across, moved, true) - V, REDUNDANT)
  if not second then return nil, 0, 0 end
  ---@param h Array
  ---@return Array
  local function solve(h)
    local bottom = arrays.rows(h, q, J)
    local top = arrays.rows(h, 0, q) + dense.product(L, bottom, true)
    local nu = second(dense.product(moved, top, true) - bottom)
    local beta = first(top) - dense.product(moved, nu)
    return arrays.stack { beta, nu + dense.product(L, beta) }
  end
  return solve, first_logdet + second_logdet, held
end

return eliminate
