-- The kernels by name. Their values and derivatives are in profiles.simd.c; here are their orders, their smoothness
-- and their reach.
local Kernel = require "kernels.kernel"
local check = require "base.check"

local catalog = {}

-- The widths beyond which a Gaussian, and the slowest of the Matérns, are below a double's rounding.
local GAUSSIAN_REACH, MATERN_REACH = 9, 38

---@param fields table
---@param width? number|Auto
---@return Kernel
local function with_width(fields, width)
  fields.has_width, fields.profile = true, fields.profile or fields.name
  if type(width) == "table" and width.rule ~= nil then
    fields.auto = width
  elseif width ~= nil then
    fields.width = check.positive("kernel." .. fields.name, "the width", width)
    if width < 1e-150 or width > 1e150 then
      check.fail("kernel.%s: the width must lie between 1e-150 and 1e150", fields.name)
    end
  end
  return Kernel.new(fields)
end

---@param width? number|Auto
---@return Kernel
function catalog.gaussian(width)
  return with_width({ name = "gaussian", order = 0, smooth = math.huge, reach = GAUSSIAN_REACH }, width)
end

---@param nu number
---@param width? number|Auto
---@return Kernel
function catalog.matern(nu, width)
  if nu ~= 0.5 and nu ~= 1.5 and nu ~= 2.5 then
    check.fail("kernel.matern: nu must be 1/2, 3/2 or 5/2, not %s", check.describe(nu))
  end
  local fields = { name = "matern", nu = nu, order = 0, smooth = 2 * nu - 1, reach = MATERN_REACH }
  fields.profile = ("matern%d"):format(2 * nu)
  return with_width(fields, width)
end

---@param width? number|Auto
---@return Kernel
function catalog.inverse_multiquadric(width)
  return with_width({ name = "inverse_multiquadric", order = 0, smooth = math.huge }, width)
end

---@param width? number|Auto
---@return Kernel
function catalog.multiquadric(width)
  local fields = { name = "multiquadric", order = 1, smooth = math.huge }
  return with_width(fields, width)
end

---@param width? number|Auto
---@return Kernel
function catalog.wendland(width)
  local fields = { name = "wendland", order = 0, smooth = 2, dimensions = 3, reach = 1, compact = true }
  return with_width(fields, width)
end

---@param width? number|Auto
---@return Kernel
function catalog.spherical(width)
  local fields = { name = "spherical", order = 0, smooth = 0, dimensions = 3, reach = 1, compact = true }
  return with_width(fields, width)
end

---@param k integer
---@return Kernel
function catalog.polyharmonic(k)
  k = check.integer("kernel.polyharmonic", "the power", k, 1, 20)
  local fields = { name = "polyharmonic", power = k, order = k // 2 + 1, smooth = k - 1 }
  fields.profile = k % 2 == 1 and "odd_power" or "even_power"
  return Kernel.new(fields)
end

---@return Kernel
function catalog.thin_plate()
  local kernel = catalog.polyharmonic(2)
  kernel.name = "thin_plate"
  return kernel
end

---@param m integer
---@return Kernel
function catalog.duchon(m)
  m = check.integer("kernel.duchon", "the order", m, 1, 10)
  ---@param d integer
  ---@return Kernel
  local function in_dimension(d)
    if 2 * m <= d then
      check.fail(
        "kernel.duchon(%d) does not exist in %d dimensions: its order must be at least %d",
        m,
        d,
        d // 2 + 1
      )
    end
    return catalog.polyharmonic(2 * m - d)
  end
  return Kernel.new { name = "duchon", order = m, in_dimension = in_dimension }
end

---@param options table
---@return Kernel
function catalog.custom(options) return require "kernels.custom"(options) end

return catalog
