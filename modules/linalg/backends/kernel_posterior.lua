-- The posterior on the kernel back end. Given the border, the function's is universal kriging. The border's unknowns
-- each move it by the smoother's fit to their column. Equalities, and a mean that another function carries, see the
-- kriging through a few functionals: what those see is taken out of it and joins the border's part, in which the
-- equalities are then a projection.
local Covariance = require "linalg.covariance"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local rank = require "linalg.rank"

-- The share of its own variance below which a functional, or an equality, is implied by the others.
local REDUNDANT = 1e-9

-- The precision, relative to its column, of a prior on what only the equalities determine: a thousand roundings.
local VAGUE = 1e-13

---W with W H W' = I, on the directions in which H is positive definite.
---@param H Array
---@param tolerance number
---@return Array
local function whitening(H, tolerance)
  local scale = arrays.reciprocal(arrays.sqrt(arrays.abs(arrays.diagonal(H))))
  H = (H + H:t()) / 2
  dense.scale_symmetric(H, scale)
  local order, count = dense.pivoted_cholesky(H, tolerance)
  local kept = arrays.rows(order, 0, count)
  local picks = operator.dense(operator.selection(kept, #scale, scale:take(kept)))
  return dense.solve_triangle(arrays.cut(H, 0, 0, count, count, "L"), "L", picks)
end

---An orthonormal basis of the vectors that A maps to zero.
---@param A Array
---@return Array
local function null_space(A)
  A = arrays.scale_rows(A, arrays.reciprocal(arrays.sqrt(arrays.row_products(A))))
  local split = rank.dependence(A, arrays.ones(A.cols), REDUNDANT)
  if not split then return arrays.zeros(A.cols, 0) end
  return (rank.null_space(split):svd())
end

---@param factor KernelFactor
---@param norm number of the fitted function
---@param repeated boolean whether some rows share a center
---@return Uncertainty
return function(factor, norm, repeated)
  local backend, merged, lambda = factor.backend, factor.merged, factor.lambda
  local C, D, omega, q = backend.C, backend.D, merged.omega, merged.q
  local n, block = #omega, backend.shape.block
  local M = arrays.accumulate(arrays.cut(merged.Y, 0, 0, merged.Y.rows, q), merged.centers, n)
  local E = arrays.cut(factor.E, 0, 0, q, q)
  local kriging = merged.smoother:kriging(lambda)
  local fit_columns, basis = block:column_fitter(omega, lambda), block.natural
  local capacity = #merged.centers - merged.smoother.nullity
  -- An interpolant has no noise to go by, and takes REML's estimate of the prior's scale.
  local own_scale = capacity > 0 and math.abs(norm) / capacity or 0 / 0

  ---@param layout Layout
  ---@param dual integer the kernel's block
  ---@return table
  local function roots(layout, dual)
    local functionals = { C }
    local shift = layout.shifts[dual] and arrays.rows(layout.shifts[dual], 0, n)
    if shift and arrays.largest(shift) > 0 then functionals[2] = operator.sparse(shift:t()) end
    local L = operator.stack(functionals)
    local N = arrays.scale_rows(operator.dense(operator.transpose(L)), arrays.reciprocal(omega))
    local coefficients, values = fit_columns(arrays.beside { M, N })
    local c = arrays.cut(coefficients, 0, 0, n, q)
    local precision = E + lambda * dense.product(M, c, true)
    if C.rows > 0 then
      local sizes = arrays.diagonal(E) + arrays.column_squares(M, omega)
      precision = precision + arrays.scale_rows(arrays.eye(q), VAGUE * (sizes + arrays.is_zero(sizes)))
    end
    local Z = whitening(precision, arrays.EPSILON):t()
    local W = whitening(operator.apply(L, arrays.cut(values, 0, q, n, L.rows)), REDUNDANT)
    local blend = arrays.zeros(q + L.rows, Z.cols + W.rows)
    arrays.place(blend, -Z, 0, 0)
    arrays.place(blend, W:t(), q, Z.cols)
    local own, f = dense.product(coefficients, blend), dense.product(values, blend)
    local beta = -arrays.rows(blend, 0, D.cols)
    local seen = W.rows > 0
      and { functionals = operator.compose(W, L), gain = arrays.cut(own, 0, Z.cols, own.rows, W.rows) }
    local open = arrays.eye(blend.cols)
    if C.rows > 0 then open = null_space(operator.apply(C, f) + dense.product(D, beta)) end
    return { own = dense.product(own, open), x = dense.product(arrays.stack { f, beta }, open), seen = seen or nil }
  end

  local found
  return function(layout, blocks, variance)
    local dual = assert(layout.dual)
    found = found or lazy(function() return roots(layout, dual) end)
    local known = found()
    local parts, krigings = {}, {}
    for i, j in ipairs(blocks) do
      local map, constant = layout:output(j)
      parts[i] = j == dual and known.own or operator.apply(map, known.x)
      if j == dual then
        constant = constant and basis:level()
        local noisy = lambda > 0 and (variance > 0 or repeated)
        krigings[i] = kriging(noisy and variance / lambda or own_scale, known.seen)
      end
      local shift = layout.shifts[j]
      if shift then parts[i] = parts[i] + dense.product(constant, dense.product(known.x, shift, true), false, true) end
    end
    local root = arrays.stack(parts)
    local covariance = (root.cols > 0 or not next(krigings)) and Covariance.new { root = root } or nil
    return covariance, krigings
  end
end
