-- What an rbf's sites alone decide: its centers and polynomial, and the range in which to tune a width, scales or
-- an angle.
local Basis = require "spaces.basis"
local Frame = require "spaces.rbf.frame"
local Polynomial = require "spaces.polynomial"
local Representers = require "spaces.rbf.representers"
local Spherical = require "spaces.rbf.spherical"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local functionals = require "linalg.functionals"
local kernels = require "kernels.catalog"
local tables = require "data.table"

local extent = {}

-- A kernel weighs all directions alike. Coordinates whose ranges are the first factor apart get a note: if their units
-- differ, the error is then about twice what it need be. From the second on they are refused, since the fit would all
-- but ignore one.
local UNLIKE, FAR_APART = 10, 100

-- The bulk of a coordinate spans this many median deviations, unless that is below this share of its range: most of the
-- sites then have one value.
local BULK, NO_BULK = 20, 1e-12

---@param who string
---@param X Array
---@return string? note
local function check_units(who, X)
  local _, half = Basis.extent(X)
  local ranges = 2 * half:take(arrays.where(1 / half, 0))
  if #ranges < 2 or ranges:max() <= UNLIKE * ranges:min() then return nil end
  local sentence = "one coordinate ranges over %.3g and another over %.3g, so their units %s differ. Give scale = "
    .. "auto(), or a divisor for each coordinate (all 1 if the units are the same)"
  if ranges:max() > FAR_APART * ranges:min() then
    check.fail("%s: " .. sentence, who, ranges:max(), ranges:min(), "probably")
  end
  return sentence:format(ranges:max(), ranges:min(), "may")
end

---What tuned scales are measured against: each axis's range, unless a few far sites make most of that.
---@param centers Array
---@param ranges Array
---@return Array
local function axis_units(centers, ranges)
  local units = arrays.ones(#ranges)
  for k = 1, #ranges do
    local x = centers:col(k)
    local bulk = BULK * arrays.abs(x - x:median()):median()
    if ranges[k] > 0 then units[k] = ranges[k] end
    if bulk > NO_BULK * ranges[k] then units[k] = math.min(bulk, units[k]) end
  end
  return units
end

---@param options table
---@param use Use
---@return string? note
local function check_frame(options, use)
  local d = use.sites.cols
  if options.scale and #options.scale ~= d then
    check.fail("space.rbf: scale needs a number for each of the sites' %d dimensions, and has %d", d, #options.scale)
  end
  if options.sphere and d ~= 2 then
    check.fail("space.rbf: on a sphere a site is a longitude and a latitude, and these have %d coordinates", d)
  end
  if (options.rotate or options.rotate_auto) and d ~= 2 then
    check.fail("space.rbf: rotate needs sites in 2 dimensions, and these have %d", d)
  end
  if options.scale or options.tunes_scale or options.sphere then return nil end
  return check_units(use.who, use.sites)
    or options.rotate and "rotate changes nothing without unequal scales; give scale"
end

---A derivative tells of the polynomial along an axis that the sites do not span.
---@param half Array infinite along such an axis
---@param representers Representers
---@param sphere? number
---@return Array
local function with_slopes(half, representers, sphere)
  local reach, usual = half:copy(), half:min() < math.huge and half:min() or 1
  for k = 1, #half do
    local told = sphere and representers:order() or representers.orders:col(k):max()
    if half[k] == math.huge and told > 0 then reach[k] = usual end
  end
  return reach
end

---What depends on the sites alone, and so serves every width and scale that is tried.
---@param options table
---@param use Use
---@return table
function extent.survey(options, use)
  local found, d = use.cache, use.sites.cols
  if found.centers then return found end
  found.note = check_frame(options, use)
  local named = use.cache.names and tables.coordinates("space.rbf: centers", options.center_table, use.cache.names)
  found.centers = named and arrays.columns(named) or options.centers
  if found.centers and found.centers.cols ~= d then
    check.fail("space.rbf: centers in %d dimensions, but sites in %d", found.centers.cols, d)
  end
  local globe = Frame.new { sphere = options.sphere }
  local representers, rows
  if not found.centers then
    representers, rows = Representers.taken_by(use, options.kernel:resolve(d, 1), globe)
  end
  if representers then
    found.centers = representers:centers()
    if use.basis_sites == use.sites then found.group = rows end
  elseif not found.centers then
    local group, first = arrays.distinct(globe:points(use.basis_sites))
    found.centers = use.basis_sites:take(first)
    if use.basis_sites == use.sites then found.group = group end
  end
  local all = options.centers and arrays.stack { use.sites, found.centers } or use.sites
  local center, half, noise = Basis.extent(globe:points(all))
  local reach = representers and with_slopes(half, representers, options.sphere) or half
  found.representers = representers and representers:balanced(use)
  local polynomials = {}
  function found.polynomial(degree)
    if polynomials[degree] then return polynomials[degree] end
    local polynomial = Polynomial.new(degree, center, reach, noise)
    polynomials[degree] = options.sphere and Spherical.new(polynomial, globe) or polynomial
    return polynomials[degree]
  end
  found.unscaled = Frame.new { sphere = options.sphere, rotate = options.rotate, origin = center }
  if options.rotate then half = select(2, Basis.extent(found.unscaled:points(all))) end
  found.ranges = 2 * half
  found.spanned = {}
  for k = 1, #half do
    if half[k] < math.huge then
      found.spanned[#found.spanned + 1] = k
    else
      found.ranges[k] = 0
    end
  end
  found.units = options.tunes_scale and axis_units(found.unscaled:points(found.centers), found.ranges)
  if found.units and options.rotate_auto then found.units = arrays.typical(found.units) * arrays.ones(d) end
  return found
end

---Gives a function at some of another's sites that one's survey, so that a parameter means the same to both.
---@param options table
---@param use Use
---@param whole Use
function extent.inherit(options, use, whole)
  if options.centers or whole.cache.representers then
    local own = extent.survey(options, use)
    use.cache = copy(own, { ranges = whole.cache.ranges, spanned = whole.cache.spanned, units = whole.cache.units })
    return
  end
  local group, first = arrays.distinct(whole.cache.unscaled:points(use.sites))
  use.cache = copy(whole.cache, { centers = use.sites:take(first), group = group })
end

---A kernel without a width has no preferred size, so only the scales' ratios are tuned: the last follows from the rest.
---@param found table the survey of the sites
---@param shape number[]
---@return Array
local function tuned_scales(found, shape)
  local scale, balance = arrays.ones(#found.ranges), 0
  for i, k in ipairs(found.spanned) do
    scale[k] = found.units[k] * math.exp(shape[i] or -balance)
    balance = balance + (shape[i] or 0)
  end
  return scale
end

---Scales and their angle are tuned as the logarithm of the matrix that they make, by its values along three directions
---60 degrees apart. All equal is then a circle, and no angle has to wrap around. The last may follow from the rest.
---@param unit number
---@param shape number[]
---@return Array scale the longer first
---@return number degrees
local function tuned_ellipse(unit, shape)
  local a, b = shape[1] or 0, shape[2] or 0
  local c = shape[3] or -(a + b)
  local mean, cos, sin = (a + b + c) / 3, (2 * a - b - c) / 3, (b - c) / math.sqrt(3)
  local stretch = math.sqrt(cos ^ 2 + sin ^ 2)
  return unit * arrays.exp(arrays.array { mean + stretch, mean - stretch }), math.deg(math.atan(sin, cos) / 2)
end

---The frame at some values of the tuned parameters, and the sites' ranges in it.
---@param options table
---@param found table the survey of the sites
---@param shape number[]
---@return Frame, Array
function extent.frame(options, found, shape)
  local scale, rotate = options.scale, options.rotate
  if options.rotate_auto and scale then
    scale = arrays.array { scale:max(), scale:min() }
    rotate = math.deg((shape[#shape] or 0) - (shape[#shape - 1] or 0)) -- after a width, which alone does not turn it
  elseif options.rotate_auto then
    scale, rotate = tuned_ellipse(found.units[1], shape)
  elseif options.tunes_scale then
    scale = tuned_scales(found, shape)
  end
  if options.tunes_scale then scale = scale / (options.kernel.width or 1) end
  local frame = Frame.new { scale = scale, sphere = options.sphere, origin = found.unscaled.origin }
  frame.rotate = rotate and rotate % 180 % 180 -- the first may round to 180
  return frame, scale and found.ranges / scale or found.ranges
end

-- Sites whose nearest neighbours are looked for. Among random sites the nearest is about a third of the even gap away.
local PROBES, NEAREST = 32, 3

---The typical gap between distinct sites, and what it would be if they filled their box evenly. The two differ where
---sites come in clusters, or one lies far from the rest.
---@param X Array
---@return number near, number even
function extent.spacing(X)
  local low, high = arrays.column_ranges(X)
  local even = (high - low):norm() * X.rows ^ (-1 / math.max(#arrays.where(high - low, 0), 1))
  local probes = X:take(arrays.range(1, X.rows, X.rows // PROBES + 1))
  local kernel, nearest = kernels.polyharmonic(1), {}
  for j = 1, probes.rows do
    local r = -arrays.flat(kernel:pairs(X, arrays.rows(probes, j - 1, 1)))
    r = r:take(arrays.where(r, 0))
    nearest[j] = #r > 0 and r:min() or even
  end
  return NEAREST * arrays.array(nearest):median(), even
end

-- Centers that the test below looks at, where no fast sum serves it.
local MOST_TESTED = 5000

-- The standard deviations by which neighbours must agree: chance does that about once in a thousand tests.
local SIGNIFICANT = 3.5

-- The widths tested run from this share of the spacing to that many times it, each that many times the last. None is
-- so small that its square is beyond a double.
local NARROWEST, WIDEST, WIDTH_STEP, LEAST_WIDTH = 1 / 8, 4, 4, 1e-140

-- An agreement below this, among residuals of size 1, is the rounding of sums in which no sites are close.
local NO_AGREEMENT = 1e-9

---The score test for a second, narrow component: the residuals r of close sites should not agree.
---@param X Array
---@param r Array
---@return boolean
function extent.neighbours_agree(X, r)
  if X.cols > 3 and X.rows > MOST_TESTED then
    local some = arrays.spread(X.rows, MOST_TESTED)
    X = X:take(some)
    r = r:take(some)
  end
  local near, even = extent.spacing(X)
  local width = math.max(NARROWEST * math.min(near, even), LEAST_WIDTH)
  r = r / math.max(arrays.largest(r), arrays.TINY)
  while width < WIDEST * even do
    local agreement = r:dot(kernels.gaussian(width):sum(X, X, r) - r)
    local variance = 2 * (r ^ 2):dot(kernels.gaussian(width / 2 ^ 0.5):sum(X, X, r ^ 2) - r ^ 2)
    if agreement > SIGNIFICANT * math.sqrt(math.abs(variance)) + NO_AGREEMENT then return true end
    width = WIDTH_STEP * width
  end
  return false
end

-- A width is searched from this share of the spacing, where no site feels another, up to e to that power times the
-- extent, where the kernel is flat. Scales that are only ratios go to the last power each way.
local LEAST_SHARE, MOST_WIDTH, MOST_RATIO = 1 / 30, 5, 6

-- Without a regularizer a width stays within so many even spacings of the centers.
local MOST_SPACINGS = 2

---The candidates whose functions have the derivatives that the problem takes.
---@param candidates table[]
---@param use Use
---@return table[]
local function smooth_enough(candidates, use)
  local order, list = 0, {}
  for _, placed in ipairs(use.parts) do
    order = math.max(order, functionals.order(placed.part.derivative))
  end
  for _, options in ipairs(candidates) do
    if options.kernel.smooth >= 2 * order then list[#list + 1] = options end
  end
  return list
end

---With no prior on c, nothing keeps a flat kernel's coefficients from cancelling, and REML's determinant would even
---reward it.
---@param options table
---@param use Use
---@return boolean
local function unheld(options, use) return options.centers ~= nil and not (use.penalized or use.additive) end

---The parameters to tune, as logarithms relative to the sites' extent, so that units do not matter. With
---`together`, moving all of them alike changes the kernel's reach.
---@param options table
---@param use Use
---@return Tunable?
function extent.tunable(options, use)
  if options.candidates then
    local candidates = smooth_enough(options.candidates, use)
    local first = extent.tunable(candidates[1], use) or { count = 0, autos = {} }
    local auto = unheld(options, use) and not options.kernel_auto.rule and { rule = "gcv" } or options.kernel_auto
    return copy(first, { candidates = candidates, autos = { auto, table.unpack(first.autos) } })
  end
  local kernel, found = options.kernel, extent.survey(options, use)
  local axes, count = math.min(#found.spanned, use.sites.cols), options.rotate_auto and 1 or 0
  local sized = kernel.has_width and not kernel.width or false
  if options.tunes_scale then
    sized = kernel.has_width or kernel.name == "custom"
    count = (options.rotate_auto and 3 or axes) - (sized and 0 or 1)
  elseif sized then
    count = count + 1
  end
  if count < 1 or axes == 0 then return nil end
  local tunable = { count = count, low = -MOST_RATIO, high = MOST_RATIO, together = sized }
  tunable.autos = { options.scale_auto or kernel.auto }
  tunable.autos[#tunable.autos + 1] = options.rotate_auto
  if unheld(options, use) and not (tunable.autos[1] and tunable.autos[1].rule) then
    tunable.autos[1] = { rule = "gcv" }
  end
  if not sized then return tunable end
  local units, points = found.units or options.scale, found.unscaled:points(found.centers)
  local near, even = extent.spacing(units and arrays.scale_columns(points, 1 / units) or points)
  local spacing = found.centers.rows ^ (-1 / axes)
  tunable.low = math.log(LEAST_SHARE * spacing * (near < even and near / even or 1))
  tunable.high = unheld(options, use) and math.log(MOST_SPACINGS * spacing) or MOST_WIDTH
  return tunable
end

return extent
