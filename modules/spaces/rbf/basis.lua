-- f(x) = sum_i c_i G(|x - x_i|) + p(x), with c orthogonal to the polynomials p. The coefficients are c and then
-- those of p. Distances are taken in the coordinates of a frame. With representers, some terms are derivatives or means
-- of G in x_i. system.lua has the methods that concern the kernel's matrix.
local Basis = require "spaces.basis"
local Representers = require "spaces.rbf.representers"
local arrays = require "linalg.arrays"
local boxes = require "spaces.boxes"
local check = require "base.check"
local clamp = require "base.clamp"
local file = require "spaces.rbf.file"
local functionals = require "linalg.functionals"
local gram = require "spaces.rbf.gram"
local sites = require "spaces.rbf.extent"
local forms = require "spaces.rbf.forms"
local operator = require "linalg.operator"
local read_options = require "spaces.rbf.options"

---@class RbfBasis: Basis
---@field kernel Kernel
---@field centers Array
---@field representers? Representers
---@field frame Frame
---@field polynomial PolynomialBasis
---@field points Array the centers, in the frame
---@field group? Array the center at each of the problem's sites, where the centers are the sites
---@field chosen? table<Auto, number|Array> the values of the autos that stand for its width, scales and angle
---@field rank_above? integer a rank that the kernel's matrix is known to exceed
---@field sizes table<integer, number> of the kernel's values, as `kernel_size` found them
---@field contacts? Array the sites at which its bounds are imposed
---@field own_sides? Side[]
---@field spanning? Array|false the pivots, once they have been looked for
local Rbf = Basis.class "rbf"
Rbf.regularizers = { ridge = true, smoothness = "plain", level = true }
for name, method in pairs(require "spaces.rbf.system") do
  Rbf[name] = method
end

-- The most decimal digits in a kernel's values that leave a double room for the sums and squares of a solve.
local MOST_DIGITS = 250

-- A width this many times the sites' extent changes the fit less than the noise does, whatever it is.
local FAR_BEYOND = 10

-- Centers from which sums are fast ones.
local FAST_CENTERS = 5000

-- The nodes, beyond twice its degree, that integrate a polynomial all the way round a sphere to rounding.
local ROUND_NODES = 12

-- Gauss's nodes along each piece of a box, where an estimate will do.
local NODES = 3

-- A kernel with a width changes its scale at these multiples of it from a center. In more dimensions it is gone at so
-- many widths, and an axis has between those numbers of breaks.
local MULTIPLES, GONE, FEWEST_BREAKS, MOST_BREAKS = { 1, 3, 9, 27 }, 6, 9, 200

---@param kernel Kernel
---@param centers Array
---@param frame Frame
---@param polynomial PolynomialBasis
---@param representers? Representers
---@return RbfBasis
function Rbf.new(kernel, centers, frame, polynomial, representers)
  local self = { kernel = kernel, centers = centers, frame = frame, polynomial = polynomial, sizes = {} }
  self.representers = representers
  self.dimension = centers.cols
  self.integrates = kernel:integrates(centers.cols)
  self.size = centers.rows + polynomial.size
  self.points = frame:points(centers)
  return setmetatable(self, Rbf)
end

---@param X Array
---@return Array
function Rbf:scaled(X) return self.frame:points(X) end

Rbf.options = read_options
Rbf.saved = file.fields
Rbf.inherit = sites.inherit
Rbf.tunable = sites.tunable
Rbf.neighbours_agree = sites.neighbours_agree
Rbf.forms = forms
Rbf.first_coefficient = 1

---@param options table
---@return integer? how many its options call for
function Rbf.coordinates(options)
  if options.sphere or options.rotate or options.rotate_auto then return 2 end
  return options.scale and #options.scale or options.centers and options.centers.cols
end

---@return number the typical gap between its scaled centers
function Rbf:spacing() return (sites.spacing(self.points)) end

---The same kernel and polynomial on some of the centers.
---@param indices Array
---@return RbfBasis
function Rbf:on_centers(indices)
  local representers = self.representers and self.representers:take(indices)
  local few = Rbf.new(self.kernel, self.centers:take(indices), self.frame, self.polynomial, representers)
  few.chosen = self.chosen
  return few
end

---The same with more centers after its own.
---@param X Array
---@return RbfBasis
function Rbf:with_centers(X)
  if X.rows == 0 then return self end
  local all, own = arrays.stack { self.centers, X }, self.representers and self.representers:with_values(X)
  local _, first = arrays.distinct(own and own:keys(self.frame) or all)
  local more = Rbf.new(self.kernel, all:take(first), self.frame, self.polynomial, own and own:take(first))
  more.chosen = self.chosen
  more.group = self.group
  return more
end

---The same with just values for its centers, at all of a problem's sites.
---@param use Use
---@return RbfBasis
function Rbf:on_sites(use)
  if not self.representers then return self end
  local group, first = arrays.distinct(self.frame:places(use.sites))
  local plain = self:representing(use.sites:take(first))
  plain.chosen = self.chosen
  plain.group = group
  return plain
end

---@return Array the rows that bound its values
function Rbf:shape() return self:design(assert(self.contacts)) end

---The same kernel and polynomial, with a term for one functional at each of some sites.
---@param X Array
---@param functional? Functional
---@return RbfBasis
function Rbf:representing(X, functional)
  local representers = functional and Representers.of(X, functional)
  return Rbf.new(self.kernel, representers and representers:centers() or X, self.frame, self.polynomial, representers)
end

---The coefficients of the constant function.
---@return Array
function Rbf:level() return arrays.marks(arrays.array { self.centers.rows + 1 }, self.size) end

---The function with mean zero at its centers, if nothing else sets its constant.
---@param z Array
---@return Array
function Rbf:levelled(z)
  if not self:loose_constant() then return z end
  return z - self:values(z, self.centers):mean() * self:level()
end

---Whether the residuals' pulls at the problem's sites show something that a narrower kernel could fit.
---@param _ Use
---@param pulls Array
---@return boolean
function Rbf:hides(_, pulls)
  if not self.group or #self.group ~= #pulls then return true end
  pulls = arrays.accumulate(pulls, self.group, self.centers.rows)
  if not self.representers then return sites.neighbours_agree(self.points, pulls) end
  local rows = self.representers:kinds()[1].rows -- pulls of different kinds need not agree
  return sites.neighbours_agree(self.points:take(rows), pulls:take(rows))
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
  local self = Rbf.new(kernel, found.centers, frame, found.polynomial(options.degree), found.representers)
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

---A derivative needs a kernel that has it, and a term that is itself a derivative has fewer.
---@param k integer
function Rbf:need_derivative(k)
  local spent = self.representers and math.max(self.representers:order() - 1, 0) or 0
  if self.kernel.name == "custom" then
    check.fail("an rbf with kernel.custom has only a first derivative, and that cannot be fitted to data")
  elseif k + spent > self.kernel.smooth then
    check.fail("an rbf with %s has no derivative of order %d at its centers; use a smoother kernel", self.kernel, k)
  end
end

---What a functional makes of the polynomial's columns.
---@param X Array
---@param functional? Functional
---@return Array
function Rbf:monomials(X, functional)
  if functional ~= functionals.MEANS then return (self.polynomial:design(X, functional)) end
  local degree = math.max(self.polynomial.degree, 0)
  local nodes, weights =
    boxes.rule(X, self.frame.sphere and degree > 0 and ROUND_NODES + 2 * degree or degree // 2 + 1)
  return operator.apply(weights, (self.polynomial:design(nodes)))
end

---@return Side[] the centers' terms
function Rbf:sides()
  if self.own_sides then return self.own_sides end
  self.own_sides = gram.sides(self.frame, self.representers and self.representers:kinds() or gram.kinds(self.centers))
  return self.own_sides
end

---The design, whether or not the kernel has that derivative at its centers.
---@param rbf RbfBasis
---@param X Array
---@param functional? Functional
---@return Array
local function design(rbf, X, functional)
  local wanted = gram.sides(rbf.frame, gram.kinds(X, functional))
  local B = gram.add(arrays.zeros(X.rows, rbf.size), rbf, wanted, rbf:sides())
  return arrays.place(B, rbf:monomials(X, functional), 0, rbf.centers.rows)
end

---@param X Array
---@param functional? Functional
---@return Array
function Rbf:design(X, functional)
  if functionals.order(functional) > 0 then self:need_derivative(functionals.order(functional)) end
  if functional or self.representers then return design(self, X, functional) end
  return arrays.beside { self.kernel:pairs(self:scaled(X), self.points), self:monomials(X) }
end

---@param z Array
---@return Array c, Array d
function Rbf:parts(z)
  return arrays.rows(z, 0, self.centers.rows), arrays.rows(z, self.centers.rows, self.polynomial.size)
end

---A first derivative exists whatever the kernel.
---@param z Array
---@param X Array
---@param functional? Functional
---@return Array
function Rbf:values(z, X, functional)
  local order = functionals.order(functional)
  if order == 1 and not self.representers then return self:gradient(z, X) * arrays.array(functional) end
  if order > 1 then self:need_derivative(order) end
  if functional or self.representers then
    return Basis.in_batches(X, self.size, function(rows) return design(self, rows, functional) * z end)
  end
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
  if self.representers then return Basis.gradient(self, z, X) end
  local c, d = self:parts(z)
  local slopes = self.kernel:sum(self:scaled(X), self.points, c, true)
  return self.frame:gradient(X, slopes) + self.polynomial:gradient(d, X)
end

---@param z Array
---@return Array
function Rbf:coefficients(z) return self:parts(z) * (self.representers and self.representers.factors or 1) end

---@param z Array
---@param kind string
---@return number
function Rbf:penalty(z, kind)
  local c = self:parts(z)
  if kind == "ridge" then return arrays.squares(self:coefficients(z)) end
  if self.representers then return c:dot(self:system().saddle.matrix.apply(c)) end
  return c:dot(self.kernel:sum(self.points, self.points, c))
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

---@param axis integer
---@return number
function Rbf:farthest(axis) return self.frame.sphere and axis == 2 and 90 or math.huge end

---@return string
function Rbf:describe()
  local degree = self.polynomial.degree
  return ("rbf, %s, %s in %d-D, %s%s"):format(
    self.kernel,
    self.representers and self.representers:describe() or self.centers.rows .. " centers",
    self.dimension,
    degree < 0 and "no polynomial" or "polynomial of degree " .. degree,
    self.frame:describe()
  )
end

---@return Array
function Rbf:covers()
  return self.representers and arrays.stack { boxes.corners(self.representers.boxes) } or self.centers
end

---A rough rule for the means over boxes, for what knows only values.
---@param B Array
---@param count integer about how many pieces the centers' whole box is to have
---@return Array nodes, Sparse weights
function Rbf:nodes_in(B, count)
  local breaks = {}
  for axis = 1, self.dimension do
    local at = self.centers:col(axis)
    breaks[axis] = arrays.linspace(at:min(), at:max(), math.ceil(count ^ (1 / self.dimension)) + 1)
  end
  return boxes.rule(B, NODES, breaks)
end

---@param saved Saved
---@return RbfBasis
function Rbf.restore(saved)
  local self = Rbf.new(file.restore(saved))
  if not saved:has "nodal" then return self end
  saved:require(self.points.cols <= 3 and self.centers.rows > 2 * self.polynomial.size, "nodal")
  saved:require(not self.representers, "nodal")
  return require("spaces.rbf.nodal").new(self).natural
end

return Rbf
