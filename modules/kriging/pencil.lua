-- Ways to solve (K + lambda I) u = z for a symmetric K, each suited to another use. K is the block of A after
-- `corner` rows and columns, and A is overwritten.
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local solve = require("linalg.band").solve

---K + lambda I, factored.
---@class Shifted
---@field logdet number
---@field solve fun(z: Array): Array in the pencil's coordinates
---@field trace fun(): number of the inverse
---@field lost? integer directions cut off
---@field factor? Array

---@class Pencil
---@field into fun(z: Array): Array turns vectors into the pencil's orthonormal coordinates
---@field back fun(u: Array): Array
---@field at fun(lambda: number): Shifted? nil if that matrix is not positive definite
---@field name string
---@field approximate? boolean whether it errs by a little more than rounding
---@field spent? boolean whether the pencil can serve no further lambda

local pencil = {}

-- The band's width for a matrix below each size, at which the reduction and thirty lambdas take least together.
local WIDTHS = { { 500, 1 }, { 1200, 24 }, { 2200, 48 }, { math.huge, 64 } }

---@param v Array
---@return Array
local function same(v) return v end

---One Cholesky factorization, for one lambda. Taking the trace ends its use.
---@param A Array
---@param corner integer
---@return Pencil
function pencil.cholesky(A, corner)
  local self = { name = "kernel, by Cholesky", into = same, back = same }
  function self.at(lambda)
    self.spent = true
    local logdet = dense.cholesky(A, corner, lambda)
    return logdet
      and {
        logdet = logdet,
        solve = function(z) return dense.solve_triangle(A, "L'", dense.solve_triangle(A, "L", z)) end,
        trace = function() return dense.invert_triangle(A, false, corner) end,
      }
  end
  return self
end

---One reduction to a band, after which each lambda costs n width^2. A wider band is reached sooner.
---@param A Array
---@param corner integer
---@param width? integer
---@return Pencil, Array tau
function pencil.banded(A, corner, width)
  local n = A.rows - corner
  for _, choice in ipairs(WIDTHS) do
    if not width and n < choice[1] then width = choice[2] end
  end
  local band, tau = dense.reduce_to_band(A, corner, width)
  return {
    name = "kernel, by reduction to a band",
    into = function(z) return dense.apply_q(z:copy(), A, tau, true, corner + width, corner) end,
    back = function(u) return dense.apply_q(u:copy(), A, tau, false, corner + width, corner) end,
    at = function(lambda)
      local factor, logdet = dense.band_cholesky(band, lambda)
      return factor
        and {
          factor = factor,
          logdet = logdet,
          solve = function(z) return solve(factor, solve(factor, z, true)) end,
          trace = function() return dense.band_inverse_trace(factor) end,
        }
    end,
  },
    tau
end

---K = L L' for a tall L, through Woodbury's identity.
---@param L Array
---@return Pencil
function pencil.low_rank(L)
  local small, spare = pencil.banded(dense.gram(L), 0), L.rows - L.cols
  ---@param lambda number
  ---@return Shifted?
  local function at(lambda)
    local inner = lambda > 0 and small.at(lambda)
    if not inner then return nil end
    return {
      logdet = inner.logdet + spare * math.log(lambda),
      solve = function(z) return (z - L * small.back(inner.solve(small.into(dense.product(L, z, true))))) / lambda end,
      trace = function() return inner.trace() + spare / lambda end,
    }
  end
  return { name = ("kernel, of rank %d"):format(L.cols), approximate = true, into = same, back = same, at = at }
end

---Eigenvectors, leaving out those whose shifted eigenvalue is below `rcond` times the largest.
---@param A Array
---@param corner integer
---@param rcond number
---@return Pencil
function pencil.truncated(A, corner, rcond)
  local values = dense.eigenvectors(A, corner)
  local n = #values
  local V = arrays.cut(A, corner, corner, n, n)
  ---@param lambda number
  ---@return Shifted
  local function at(lambda)
    local shifted = values + lambda
    local kept = arrays.where(shifted, rcond * arrays.largest(shifted))
    local inverse = arrays.accumulate(1 / shifted:take(kept), kept, n)
    return {
      lost = n - #kept,
      logdet = arrays.log(shifted:take(kept)):sum(),
      solve = function(z) return arrays.scale_rows(z, inverse) end,
      trace = function() return inverse:sum() end,
    }
  end
  return {
    name = "kernel, truncated",
    into = function(z) return dense.product(V, z, true) end,
    back = function(u) return V * u end,
    at = at,
  }
end

return pencil
