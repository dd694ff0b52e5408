-- What an rbf's sites alone decide: its centers and polynomial, and the range in which to tune a width or scales.
local Basis = require "spaces.basis"
local Polynomial = require "spaces.polynomial"
local arrays = require "linalg.arrays"
local check = require "base.check"
local kernels = require "kernels.catalog"
local tables = require "data.table"

local extent = {}

---What tuned scales are measured against: each axis's range, unless a few far sites make most of that.
---@param centers Array
---@param ranges Array
---@return Array
local function axis_units(centers, ranges)
  local units = arrays.ones(#ranges)
  for k = 1, #ranges do
    local x = centers:col(k)
    local bulk = 20 * arrays.abs(x - x:median()):median()
    if ranges[k] > 0 then units[k] = bulk > 1e-12 * ranges[k] and math.min(bulk, ranges[k]) or ranges[k] end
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
  found.polynomial, found.ranges, found.spanned = Polynomial.new(options.degree, center, half, noise), 2 * half, {}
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

-- Sites whose nearest neighbours are looked for.
local PROBES = 32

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
  return 3 * arrays.array(nearest):median(), even
end

-- Centers that the test below looks at, where no fast sum serves it.
local MOST_TESTED = 5000

-- The standard deviations by which neighbours must agree: chance does that about once in a thousand tests.
local SIGNIFICANT = 3.5

---The score test for a second, narrow component: the residuals r of close sites should not agree.
---@param X Array
---@param r Array
---@return boolean
function extent.neighbours_agree(X, r)
  if X.cols > 3 and X.rows > MOST_TESTED then
    local some = arrays.spread(X.rows, MOST_TESTED)
    X, r = X:take(some), r:take(some)
  end
  local near, even = extent.spacing(X)
  local width = math.max(math.min(near, even) / 8, 1e-140)
  r = r / math.max(arrays.largest(r), arrays.TINY)
  while width < 4 * even do
    local agreement = r:dot(kernels.gaussian(width):sum(X, X, r) - r)
    local variance = 2 * (r ^ 2):dot(kernels.gaussian(width / 2 ^ 0.5):sum(X, X, r ^ 2) - r ^ 2)
    if agreement > SIGNIFICANT * math.sqrt(math.abs(variance)) + 1e-9 then return true end
    width = 4 * width
  end
  return false
end

---The parameters to tune, as logarithms relative to the sites' extent, so that units do not matter. With
---`together`, moving all of them alike changes the kernel's reach.
---@param options table
---@param use Use
---@return Tunable?
function extent.tunable(options, use)
  local kernel, found = options.kernel, extent.survey(options, use)
  local axes, sized = #found.spanned, kernel.has_width or kernel.name == "custom"
  local count = options.scale_auto and axes - (sized and 0 or 1) or kernel.has_width and not kernel.width and 1 or 0
  if count < 1 or axes == 0 then return nil end
  local units = options.scale_auto and found.units or options.scale
  local near, even = extent.spacing(units and arrays.scale_columns(found.centers, 1 / units) or found.centers)
  local low = math.log(found.centers.rows ^ (-1 / axes) / 30 * (near < even and near / even or 1))
  local autos = { options.scale_auto or kernel.auto }
  local high = sized and 5 or 6
  if options.centers and not (use.penalized or use.additive) then
    -- With no prior on c, nothing keeps a flat kernel's coefficients from cancelling, and REML's determinant would
    -- even reward it.
    high = sized and math.log(2 * found.centers.rows ^ (-1 / axes)) or high
    autos[1] = autos[1] and autos[1].rule and autos[1] or { rule = "gcv" }
  end
  return { count = count, low = sized and low or -6, high = high, together = sized, autos = autos }
end

return extent
