-- What an rbf's sites alone decide: its centers and polynomial, and the range in which to tune a width or scales.
local Basis = require "spaces.basis"
local Polynomial = require "spaces.polynomial"
local arrays = require "linalg.arrays"
local check = require "base.check"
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

---What depends on the sites alone, and so serves every width and scale that is tried.
---@param options table
---@param use Use
---@return table
function extent.survey(options, use)
  local found, d = use.cache, use.sites.cols
  if found.centers then return found end
  if options.scale and #options.scale ~= d then
    check.fail("space.rbf: scale needs a number for each of the sites' %d dimensions, and has %d", d, #options.scale)
  end
  if not (options.scale or options.scale_auto) then found.note = check_units(use.who, use.sites) end
  local named = use.cache.names and tables.coordinates("space.rbf: centers", options.center_table, use.cache.names)
  found.centers = named and arrays.columns(named) or options.centers
  if found.centers and found.centers.cols ~= d then
    check.fail("space.rbf: centers in %d dimensions, but sites in %d", found.centers.cols, d)
  end
  if not found.centers then
    local group, first = arrays.distinct(use.basis_sites)
    found.centers = use.basis_sites:take(first)
    if use.basis_sites == use.sites then found.group = group end
  end
  local center, half, noise = Basis.extent(options.centers and arrays.stack { use.sites, found.centers } or use.sites)
  found.polynomial = Polynomial.new(options.degree, center, half, noise)
  found.ranges = 2 * half
  found.spanned = {}
  for k = 1, d do
    if half[k] < math.huge then
      found.spanned[#found.spanned + 1] = k
    else
      found.ranges[k] = 0
    end
  end
  found.units = options.scale_auto and axis_units(found.centers, found.ranges)
  return found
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
  local distances, nearest = -kernels.polyharmonic(1):pairs(X, probes), {}
  for j = 1, probes.rows do
    local r = distances:col(j)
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

---The parameters to tune, as logarithms relative to the sites' extent, so that units do not matter. With
---`together`, moving all of them alike changes the kernel's reach.
---@param options table
---@param use Use
---@return Tunable?
function extent.tunable(options, use)
  local kernel, found = options.kernel, extent.survey(options, use)
  local axes, sized, count = #found.spanned, kernel.has_width or kernel.name == "custom", 0
  if options.scale_auto then
    count = sized and axes or axes - 1
  elseif kernel.has_width and not kernel.width then
    count = 1
  end
  if count < 1 or axes == 0 then return nil end
  local tunable = { count = count, low = -MOST_RATIO, high = MOST_RATIO, together = sized }
  tunable.autos = { options.scale_auto or kernel.auto }
  -- With no prior on c, nothing keeps a flat kernel's coefficients from cancelling, and REML's determinant would even
  -- reward it.
  local unheld = options.centers and not (use.penalized or use.additive)
  if unheld and not (tunable.autos[1] and tunable.autos[1].rule) then tunable.autos[1] = { rule = "gcv" } end
  if not sized then return tunable end
  local units = options.scale_auto and found.units or options.scale
  local near, even = extent.spacing(units and arrays.scale_columns(found.centers, 1 / units) or found.centers)
  local spacing = found.centers.rows ^ (-1 / axes)
  tunable.low = math.log(LEAST_SHARE * spacing * (near < even and near / even or 1))
  tunable.high = unheld and math.log(MOST_SPACINGS * spacing) or MOST_WIDTH
  return tunable
end

return extent
