-- The methods of an rbf's basis that concern its interpolation system: the kernel's matrix on its centers, and how much
-- of the polynomial those determine.
local Saddle = require "kriging.saddle"
local arrays = require "linalg.arrays"
local check = require "base.check"
local check_memory = require("base.native").check_memory
local gram = require "spaces.rbf.gram"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local rank = require "linalg.rank"

---@class RbfBasis
local Rbf = {}

-- The polynomial's columns count as dependent within this share, and that many times the rounding of the sites.
local DEPENDENT, ROUNDINGS = 1e-13, 16

-- A site is off the centers' line if this share of its polynomial's squares does not follow from theirs, or if a
-- coordinate that never varied differs by that share of its value.
local OFF_LINE, OFF_VALUE = 1e-12, 1e-13

-- Centers from which a factor of low rank is worth trying.
local LOW_RANK_CENTERS = 300

---What the centers' own functionals make of the polynomial's columns.
---@return Array
function Rbf:own_monomials()
  if not self.representers then return self:monomials(self.centers) end
  return self.representers:rows_of(function(X, functional) return self:monomials(X, functional) end)
end

---The polynomial's columns at the centers, less those that the centers cannot tell apart, and the map from their
---coefficients to the polynomial's of least norm.
---@param order? Array which centers, if not all
---@return Array P, Array? map
function Rbf:own_polynomial(order)
  local polynomial, P = self.polynomial, self:own_monomials()
  if order then P = P:take(order) end
  local tolerance = DEPENDENT + ROUNDINGS * (polynomial.noise or 0)
  local split = rank.dependence(P, math.sqrt(P.rows) * arrays.ones(P.cols), tolerance)
  local map = split and rank.least_norm(split, polynomial.metric)
  return map and P * map or P, map
end

---@return boolean whether it has a constant that none of its centers' functionals sees
function Rbf:loose_constant()
  local own = self.representers
  return own ~= nil and self.polynomial.size > 0 and arrays.row_products(own.orders):min() > 0
end

---@param map? Array from the polynomial's columns that the sites determine, if those are not all
---@return string?
function Rbf:rank_note(map)
  if map and map.cols == map.rows - 1 and self:loose_constant() then
    return "the data leave a function's constant undetermined, so it is given mean zero"
  end
  local sentence = "the sites are collinear, coplanar or too few, so the polynomial lost rank (%d of %d terms are "
    .. "determined); the one of least norm is used"
  return map and sentence:format(map.cols, map.rows)
end

---The polynomial leaves out a coordinate that never varied.
---@param rbf RbfBasis
---@param part Functionals
---@return Array by site, positive where the functional depends on such a coordinate
local function strays(rbf, part)
  local X, polynomial = assert(part.sites), rbf.polynomial.cartesian or rbf.polynomial
  local off = arrays.zeros(X.rows)
  for corner = 0, polynomial.known and X.cols // rbf.dimension - 1 or -1 do
    local places = rbf.frame:places(arrays.cut(X, 0, corner * rbf.dimension, X.rows, rbf.dimension))
    for k, center in ipairs(polynomial.center) do
      if polynomial.half[k] == math.huge then
        local strayed = arrays.where(arrays.abs(places:col(k) - center), OFF_VALUE * math.abs(center))
        off = off + arrays.marks(strayed, X.rows) + (part.derivative and part.derivative[k] or 0)
      end
    end
  end
  return off
end

---The rows at which what some functionals make of the polynomial does not follow from the centers': values off
---the line of collinear centers, for one, or any value where the data are all derivatives.
---@param of Array|Functionals[] sites, or the parts of a sum with a map each
---@param system RbfSystem
---@return Array
function Rbf:undetermined(of, system)
  if not system.map then return arrays.zeros(0) end
  local p, sizes, off
  if arrays.is_array(of) then of = { { sites = of, scale = 1, map = operator.identity(of.rows) } } end
  for _, part in
    ipairs(of --[[@as Functionals[] ]])
  do
    local map, own = operator.scale_rows(part.map, part.scale), self:monomials(part.sites, part.derivative)
    p = arrays.plus(p, operator.apply(map, own))
    sizes = arrays.plus(sizes, operator.row_squares(map, arrays.row_products(own)))
    off = arrays.plus(off, arrays.sign(operator.row_squares(map, strays(self, part))))
  end
  if system.map.cols > 0 then p = p - p * system.map * system.P:solve(self:own_monomials():take(system.order)) end
  return arrays.where(off + arrays.row_products(p) * arrays.reciprocal(sizes), OFF_LINE)
end

---The interpolation system on the centers that have a weight.
---@class RbfSystem
---@field saddle Saddle
---@field order Array the centers that it holds, in its own order
---@field points Array
---@field P Array
---@field map? Array
---@field kernels fun(X: Array): Array its centers' terms at some sites, a column for each site

---@param rbf RbfBasis
---@param points Array
---@param order Array
---@return KernelMatrix, fun(X: Array): Array
local function of_values(rbf, points, order)
  local kernel = rbf.kernel
  local matrix = {
    fill = function(A) kernel:pairs(points, points, A) end,
    apply = function(c) return kernel:sum(points, points, c) end,
    low_rank = function(most)
      local L = rbf:low_rank(most)
      return L and L:take(order)
    end,
  }
  return matrix, function(X) return kernel:pairs(points, rbf:scaled(X)) end
end

---Such a matrix is too dear to be made again for each sum, and so is kept.
---@param rbf RbfBasis
---@param order Array
---@return KernelMatrix, fun(X: Array): Array
local function of_functionals(rbf, order)
  local n, sides = #order, gram.sides(rbf.frame, rbf.representers:take(order):kinds())
  local K = lazy(function()
    check_memory(16.0 * n * n, ("a dense fit to %d values, derivatives and integrals"):format(n))
    return gram.add(arrays.zeros(n, n), rbf, sides, sides)
  end)
  local matrix = {
    fill = function(A) arrays.place(A, K(), 0, 0) end,
    apply = function(c) return K() * c end,
    low_rank = function() return nil end,
  }
  return matrix,
    function(X) return gram.add(arrays.zeros(n, X.rows), rbf, sides, gram.sides(rbf.frame, gram.kinds(X))) end
end

---@param weights? Array by center
---@param store? table
---@return RbfSystem
function Rbf:system(weights, store)
  local order = arrays.range(1, self.centers.rows)
  if weights then order = arrays.rows(arrays.order(-weights), 0, #arrays.where(weights, 0)) end
  local points = self.points:take(order)
  local P, map = self:own_polynomial(order)
  local matrix, kernels
  if self.representers then
    matrix, kernels = of_functionals(self, order)
  else
    matrix, kernels = of_values(self, points, order)
  end
  local saddle = Saddle.new(matrix, P, weights and weights:take(order), store)
  return { saddle = saddle, order = order, points = points, P = P, map = map, kernels = kernels }
end

---L with G = L L' to rounding, if one has at most that many columns; or the centers whose columns span it.
---@param most integer
---@param only_pivots? boolean
---@return Array?
function Rbf:low_rank(most, only_pivots)
  if self.representers or most <= (self.rank_above or 0) then return nil end
  local found = self.kernel:low_rank(self.points, most, only_pivots)
  if not found then self.rank_above = most end
  return found
end

---Some centers whose kernels span those of all to rounding, if a third of them or fewer will do.
---@return Array?
function Rbf:pivots()
  if self.spanning == nil then
    local n = self.centers.rows
    self.spanning = n >= LOW_RANK_CENTERS and self:low_rank(n // 3, true) or false
  end
  return self.spanning or nil
end

---The size of the kernel's values among the centers, but for the `spare` largest. The first pass finds a center at
---the edge of the rest, and the second measures from there.
---@param spare? integer
---@return number
function Rbf:kernel_size(spare)
  spare = spare or 0
  if self.sizes[spare] then return self.sizes[spare] end
  local place, center, size = math.max(self.points.rows - spare, 1), 1, 0
  for _ = 1, 2 do
    local G = arrays.abs(self.kernel:pairs(self.points, self.points:take { center })):col(1)
    local largest = arrays.order(G)[place]
    size = math.max(G[largest], G[center])
    center = largest
  end
  self.sizes[spare] = size
  return size
end

function Rbf:refuse_indefinite()
  check.fail(
    "the system is ill-conditioned or indefinite: %s is not conditionally positive definite of order %d on these "
      .. "centers. Check its sign and its order",
    self.kernel,
    self.kernel.order
  )
end

return Rbf
