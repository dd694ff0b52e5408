-- f(x) = sum_i c_i G(|x - x_i|) + p(x), with c orthogonal to the polynomials p. The coefficients are c and then
-- those of p. Distances are taken in the coordinates of a frame.
local Basis = require "spaces.basis"
local Saddle = require "kriging.saddle"
local arrays = require "linalg.arrays"
local check = require "base.check"
local clamp = require "base.clamp"
local file = require "spaces.rbf.file"
local rank = require "linalg.rank"
local sites = require "spaces.rbf.extent"
local forms = require "spaces.rbf.forms"
local operator = require "linalg.operator"
local read_options = require "spaces.rbf.options"

---@class RbfBasis: Basis
---@field kernel Kernel
---@field centers Array
---@field frame Frame
---@field polynomial PolynomialBasis
---@field points Array the centers, in the frame
---@field group? Array the center at each of the problem's sites, where the centers are the sites
---@field chosen? table<Auto, number|Array> the values of the autos that stand for its width, scales and angle
---@field rank_above? integer a rank that the kernel's matrix is known to exceed
---@field sizes table<integer, number> of the kernel's values, as `kernel_size` found them
---@field contacts? Array the sites at which its bounds are imposed
---@field spanning? Array|false the pivots, once they have been looked for
local Rbf = Basis.class "rbf"
Rbf.regularizers = { ridge = true, smoothness = "plain", level = true }

-- The most decimal digits in a kernel's values that leave a double room for the sums and squares of a solve.
local MOST_DIGITS = 250

-- A width this many times the sites' extent changes the fit less than the noise does, whatever it is.
local FAR_BEYOND = 10

-- The polynomial's columns count as dependent within this share, and that many times the rounding of the sites.
local DEPENDENT, ROUNDINGS = 1e-13, 16

-- A site is off the centers' line if this share of its polynomial's squares does not follow from theirs, or if a
-- coordinate that never varied differs by that share of its value.
local OFF_LINE, OFF_VALUE = 1e-12, 1e-13

-- Centers from which a factor of low rank is worth trying, and from which sums are fast ones.
local LOW_RANK_CENTERS, FAST_CENTERS = 300, 5000

-- A kernel with a width changes its scale at these multiples of it from a center. In more dimensions it is gone at so
-- many widths, and an axis has between those numbers of breaks.
local MULTIPLES, GONE, FEWEST_BREAKS, MOST_BREAKS = { 1, 3, 9, 27 }, 6, 9, 200

---@param kernel Kernel
---@param centers Array
---@param frame Frame
---@param polynomial PolynomialBasis
---@return RbfBasis
function Rbf.new(kernel, centers, frame, polynomial)
  local self = { kernel = kernel, centers = centers, frame = frame, polynomial = polynomial, sizes = {} }
  self.dimension = centers.cols
  self.size = centers.rows + polynomial.size
  self.points = frame:points(centers)
  return setmetatable(self, Rbf)
end

---@param X Array
---@return Array
function Rbf:scaled(X) return self.frame:points(X) end

Rbf.options = read_options
Rbf.saved = file.fields
Rbf.tunable = sites.tunable
Rbf.neighbours_agree = sites.neighbours_agree
Rbf.forms = forms
Rbf.first_coefficient = 1

---@return number the typical gap between its scaled centers
function Rbf:spacing() return (sites.spacing(self.points)) end

---The same kernel and polynomial on some of the centers.
---@param indices Array
---@return RbfBasis
function Rbf:on_centers(indices)
  local few = Rbf.new(self.kernel, self.centers:take(indices), self.frame, self.polynomial)
  few.chosen = self.chosen
  return few
end

---The same with more centers after its own.
---@param X Array
---@return RbfBasis
function Rbf:with_centers(X)
  if X.rows == 0 then return self end
  local all = arrays.stack { self.centers, X }
  local more = Rbf.new(self.kernel, all:take(select(2, arrays.distinct(all))), self.frame, self.polynomial)
  more.chosen = self.chosen
  more.group = self.group
  return more
end

---@return Array the rows that bound its values
function Rbf:shape() return self:design(assert(self.contacts)) end

---The coefficients of the constant function.
---@return Array
function Rbf:level() return arrays.marks(arrays.array { self.centers.rows + 1 }, self.size) end

---@param map? Array from the polynomial's columns that the sites determine, if those are not all
---@return string?
function Rbf:rank_note(map) -- luacheck: ignore self
  local sentence = "the sites are collinear, coplanar or too few, so the polynomial lost rank (%d of %d terms are "
    .. "determined); the one of least norm is used"
  return map and sentence:format(map.cols, map.rows)
end

---Whether the residuals' pulls at the problem's sites show something that a narrower kernel could fit.
---@param _ Use
---@param pulls Array
---@return boolean
function Rbf:hides(_, pulls)
  if not self.group then return true end
  return sites.neighbours_agree(self.points, arrays.accumulate(pulls, self.group, self.centers.rows))
end

---@param options table
---@param use Use
---@param setting BasisSetting
---@return RbfBasis
function Rbf.bind(options, use, setting)
  local found, shape, d = sites.survey(options, use), setting.parameters or {}, use.sites.cols
  local frame, ranges = sites.frame(options, found, shape)
  local width = shape[1] and not options.tunes_scale and ranges:norm() * math.exp(shape[1]) or 1
  local extent, kernel = arrays.largest(ranges), options.kernel:resolve(d, width)
  if extent > 0 and math.abs(math.log(extent, 10)) * math.max(kernel.power or 2, 2) > MOST_DIGITS then
    check.fail("space.rbf: %s is beyond a double on sites that span %.0e; change their unit", options.kernel, extent)
  end
  local self = Rbf.new(kernel, found.centers, frame, found.polynomial)
  self.group = found.group
  self.note = found.note
  self.chosen = {}
  if options.scale_auto then self.chosen[options.scale_auto.base] = frame.scale / options.scale_auto.factor end
  if options.rotate_auto then self.chosen[options.rotate_auto.base] = frame.rotate / options.rotate_auto.factor end
  if options.kernel.auto then self.chosen[options.kernel.auto.base] = width / options.kernel.auto.factor end
  local tuned = options.tunes_scale or not options.kernel.width
  if shape[1] and tuned and kernel.width and kernel.width > FAR_BEYOND * ranges:norm() then
    local sentence = "the tuned width is %.0f times the extent of the data, which set only a lower limit to it: they "
      .. "look like a trend. Read nothing into its value; a polyharmonic kernel has none"
    self.note = (self.note and self.note .. "; and " or "") .. sentence:format(kernel.width / ranges:norm())
  end
  return self
end

---The polynomial's columns at some sites, less those that the sites cannot tell apart, and the map from their
---coefficients to the polynomial's of least norm.
---@param X Array
---@return Array P, Array? map
function Rbf:polynomial_at(X)
  local polynomial = self.polynomial
  local P = polynomial:design(X)
  local tolerance = DEPENDENT + ROUNDINGS * (polynomial.noise or 0)
  local split = rank.dependence(P, math.sqrt(X.rows) * arrays.ones(P.cols), tolerance)
  local map = split and rank.least_norm(split, polynomial.metric)
  return map and P * map or P, map
end

---The rows of X at which the polynomial's value does not follow from its values at the centers: those off the line
---of collinear centers, for one.
---@param X Array
---@param system RbfSystem
---@return Array
function Rbf:undetermined(X, system)
  if not system.map then return arrays.zeros(0) end
  local centers, p = self.centers:take(system.order), self.polynomial:design(X)
  local implied = p * system.map * system.P:solve((self.polynomial:design(centers)))
  local off = arrays.row_products(p - implied) / arrays.row_products(p)
  local along = self.frame.sphere and self:scaled(X) or X
  local center, half = Basis.extent(self.frame.sphere and self:scaled(centers) or centers)
  for k = 1, along.cols do
    -- The polynomial leaves out a coordinate that never varied.
    if half[k] == math.huge then
      local strayed = arrays.where(arrays.abs(along:col(k) - center[k]), OFF_VALUE * math.abs(center[k]))
      off = off + arrays.marks(strayed, X.rows)
    end
  end
  return arrays.where(off, OFF_LINE)
end

---The interpolation system on the centers that have a weight.
---@class RbfSystem
---@field saddle Saddle
---@field order Array the centers that it holds, in its own order
---@field points Array
---@field P Array
---@field map? Array

---@param weights? Array by center
---@param store? table
---@return RbfSystem
function Rbf:system(weights, store)
  local order, kernel = arrays.range(1, self.centers.rows), self.kernel
  if weights then order = arrays.rows(arrays.order(-weights), 0, #arrays.where(weights, 0)) end
  local points = self.points:take(order)
  local P, map = self:polynomial_at(self.centers:take(order))
  local matrix = {
    fill = function(A) kernel:pairs(points, points, A) end,
    apply = function(c) return kernel:sum(points, points, c) end,
    low_rank = function(most)
      local L = self:low_rank(most)
      return L and L:take(order)
    end,
  }
  local saddle = Saddle.new(matrix, P, weights and weights:take(order), store)
  return { saddle = saddle, order = order, points = points, P = P, map = map }
end

---L with G = L L' to rounding, if one has at most that many columns; or the centers whose columns span it.
---@param most integer
---@param only_pivots? boolean
---@return Array?
function Rbf:low_rank(most, only_pivots)
  if most <= (self.rank_above or 0) then return nil end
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

---@param k integer
function Rbf:need_derivative(k)
  if self.kernel.name == "custom" then
    check.fail("an rbf with kernel.custom has only a first derivative, and that cannot be fitted to data")
  elseif k > self.kernel.smooth then
    check.fail("an rbf with %s has no derivative of order %d at its centers; use a smoother kernel", self.kernel, k)
  end
end

---@param X Array
---@param k? integer
---@return Array
function Rbf:design(X, k)
  if (k or 0) == 0 then
    return arrays.beside { self.kernel:pairs(self:scaled(X), self.points), (self.polynomial:design(X)) }
  end
  self:need_derivative(k --[[@as integer]])
  local G = self.kernel:derivatives(self:scaled(X), self.points, k --[[@as integer]])
  return arrays.beside { G / self.frame:unit(1) ^ k, (self.polynomial:design(X, k)) }
end

---@param z Array
---@return Array c, Array d
function Rbf:parts(z)
  return arrays.rows(z, 0, self.centers.rows), arrays.rows(z, self.centers.rows, self.polynomial.size)
end

---@param z Array
---@param X Array
---@param k? integer
---@return Array
function Rbf:values(z, X, k)
  if k == 1 then return self:gradient(z, X):col(1) end
  if (k or 0) > 1 then return Basis.values(self, z, X, k) end
  local c, d = self:parts(z)
  return Basis.in_batches(
    X,
    self.centers.rows > FAST_CENTERS and 1 or 4, -- each batch of a fast sum pays for all the centers
    function(rows)
      return arrays.place(self.kernel:sum(self:scaled(rows), self.points, c), self.polynomial:values(d, rows), 0, 0, 1)
    end
  )
end

---At a center where the kernel has a cusp, that center adds nothing.
---@param z Array
---@param X Array
---@return Array
function Rbf:gradient(z, X)
  local c, d = self:parts(z)
  local slopes = self.kernel:sum(self:scaled(X), self.points, c, true)
  return self.frame:gradient(X, slopes) + self.polynomial:gradient(d, X)
end

---@param z Array
---@return Array
function Rbf:coefficients(z) return self:parts(z):copy() end

---@param z Array
---@param kind string
---@return number
function Rbf:penalty(z, kind)
  local c = self:parts(z)
  return c:dot(kind == "ridge" and c or self.kernel:sum(self.points, self.points, c))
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

---@return Roughness
function Rbf:ridge()
  local centers = arrays.range(1, self.centers.rows)
  return { A = operator.selection(centers, self.size) }
end

---How far rounding in the sum moves the function's values.
---@param z Array
---@return number
function Rbf:rounding(z) return arrays.EPSILON * self:kernel_size() * self:parts(z):norm() end

---@param axis integer
---@return Array
function Rbf:breaks(axis)
  local at = self.centers:col(axis)
  local reach = self.kernel.width and self.kernel.width * self.frame:unit(axis)
  if self.dimension > 1 then
    if not reach then return arrays.linspace(at:min(), at:max(), FEWEST_BREAKS) end
    local low, high = at:min() - GONE * reach, at:max() + GONE * reach
    return arrays.linspace(low, high, clamp((high - low) // reach, FEWEST_BREAKS, MOST_BREAKS))
  end
  local list = { at }
  for _, times in ipairs(reach and MULTIPLES or {}) do
    list[#list + 1] = arrays.stack { at - times * reach, at + times * reach }
  end
  return arrays.stack(list)
end

---@return string
function Rbf:describe()
  local degree = self.polynomial.degree
  return ("rbf, %s, %d centers in %d-D, %s%s"):format(
    self.kernel,
    self.centers.rows,
    self.dimension,
    degree < 0 and "no polynomial" or "polynomial of degree " .. degree,
    self.frame:describe()
  )
end

---@return Array
function Rbf:covers() return self.centers end

---@param saved Saved
---@return RbfBasis
function Rbf.restore(saved)
  local self = Rbf.new(file.restore(saved))
  if not saved:has "nodal" then return self end
  saved:require(self.points.cols <= 3 and self.centers.rows > 2 * self.polynomial.size, "nodal")
  return require("spaces.rbf.nodal").new(self).natural
end

return Rbf
