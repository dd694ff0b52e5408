-- Reads the arguments of `space.rbf`.
local Kernel = require "kernels.kernel"
local arrays = require "linalg.arrays"
local catalog = require "kernels.catalog"
local check = require "base.check"
local copy = require "base.copy"
local tables = require "data.table"

local WHO, MOST_DEGREE = "space.rbf", 50

---@param value any
---@return boolean
local function is_auto(value) return type(value) == "table" and rawget(value, "rule") ~= nil end

---@param given any
---@return Array
local function scale_of(given)
  local scale = type(given) == "number" and { given } or given
  if not (arrays.is_array(scale) or type(scale) == "table" and type(scale[1]) == "number") then
    check.fail("space.rbf: scale must be a list of numbers or one auto(), not %s", check.describe(scale))
  end
  scale = arrays.flat(arrays.array(scale))
  for k = 1, #scale do
    check.positive(WHO, "each scale", scale[k])
  end
  return scale
end

---What sets the kernel's coordinates. An angle that is tuned without scales needs those tuned too.
---@param options table
---@return table
local function frame_options(options)
  local result = {}
  if is_auto(options.scale) then
    result.scale_auto = options.scale
  elseif options.scale ~= nil then
    result.scale = scale_of(options.scale)
  end
  if is_auto(options.rotate) then
    result.rotate_auto = options.rotate
  elseif options.rotate ~= nil then
    result.rotate = check.finite(WHO, "rotate, unless it is an auto(),", options.rotate) % 180 % 180
  end
  result.tunes_scale = result.scale_auto ~= nil or result.rotate_auto ~= nil and not result.scale
  if options.sphere then
    result.sphere = options.sphere == true and 1 or check.positive(WHO, "sphere, its radius,", options.sphere)
    if options.scale ~= nil or options.rotate ~= nil then
      check.fail "space.rbf: on a sphere the distance is the chord, so neither scale nor rotate goes with it"
    end
  end
  return result
end

---What `auto()` chooses among, the simpler first.
---@return Kernel[]
local function candidates()
  local matern, polyharmonic = catalog.matern, catalog.polyharmonic
  return {
    polyharmonic(1),
    catalog.thin_plate(),
    polyharmonic(3),
    matern(0.5),
    matern(1.5),
    matern(2.5),
    catalog.gaussian(),
  }
end

---@param kernel any
---@param options? table
---@return table
local function with_kernel(kernel, options)
  if not Kernel.is(kernel) then
    check.fail("space.rbf: a kernel expected, such as kernel.thin_plate() or auto(), got %s", check.describe(kernel))
  end
  options = check.options(WHO, options, { "degree", "centers", "scale", "rotate", "sphere" })
  local degree = check.integer(WHO, "degree", options.degree or math.max(kernel.order - 1, 0), -1, MOST_DEGREE)
  if degree < kernel.order - 1 then
    check.fail("space.rbf: %s needs a polynomial of degree %d or more, not %d", kernel, kernel.order - 1, degree)
  end
  local result = frame_options(options)
  result.kernel = kernel:copy()
  result.degree = degree
  if options.centers ~= nil then
    if type(options.centers) == "number" then
      check.fail "space.rbf: centers are sites, a row each, and not a count; for the first 50 write X:slice(1, 50)"
    end
    local centers = arrays.array(options.centers)
    if centers.rows == 0 or arrays.flaws(centers) then
      check.fail "space.rbf: centers must be one or more finite sites"
    end
    result.centers = arrays.reshape(centers, centers.rows, centers.cols)
    result.center_table = tables.contents(options.centers) and tables.except(options.centers)
  end
  return result
end

---A kernel that is to be chosen has the first candidate's options until then. Likelihoods compare only under one
---polynomial, which each candidate's `comparable` options have.
---@param kernel any
---@param options? table
---@return table
return function(kernel, options)
  if not is_auto(kernel) then return with_kernel(kernel, options) end
  local list, degree = {}, type(options) == "table" and tonumber(options.degree) or MOST_DEGREE
  for _, candidate in ipairs(candidates()) do
    if candidate.order - 1 <= math.max(degree, -1) then list[#list + 1] = with_kernel(candidate, options) end
  end
  local highest = -1
  for _, own in ipairs(list) do
    highest = math.max(highest, own.degree)
  end
  for _, own in ipairs(list) do
    own.comparable = copy(own, { degree = highest })
  end
  return copy(list[1], { candidates = list, kernel_auto = kernel })
end
