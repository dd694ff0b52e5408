-- The kernels by name. Their values and gradients are in profiles.simd.c; here are their orders, their smoothness
-- and, for one dimension, their higher derivatives.
local Kernel = require "kernels.kernel"
local arrays = require "linalg.arrays"
local check = require "base.check"

local catalog = {}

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

---The k-th derivative of p(u) exp(-rate u), for p with these coefficients.
---@param p number[]
---@param rate number
---@param u Array
---@param k integer
---@return Array
local function damped_polynomial(p, rate, u, k)
  p = { table.unpack(p) }
  for _ = 1, k do
    for i = 1, #p do
      p[i] = i * (p[i + 1] or 0) - rate * p[i]
    end
  end
  local value = 0 * u
  for i = #p, 1, -1 do
    value = value * u + p[i]
  end
  return value * arrays.exp(-rate * u)
end

---Derivatives of sign (1 + u^2)^a, by (1 + u^2) y^(j+1) = 2 (a - j) u y^(j) + j (2a - j + 1) y^(j-1).
---@param sign number
---@param a number
---@return fun(self: Kernel, u: Array, k: integer): Array
local function quadric(sign, a)
  return function(_, u, k)
    local base = u ^ 2 + 1
    local before, y = u * 0, base ^ a * sign
    for j = 0, k - 1 do
      before, y = y, (u * y * 2 * (a - j) + before * j * (2 * a - j + 1)) / base
    end
    return y
  end
end

---@param width? number|Auto
---@return Kernel
function catalog.gaussian(width)
  ---Hermite's recurrence.
  ---@param u Array
  ---@param k integer
  ---@return Array
  local function radial(_, u, k)
    local before, y = u * 0, arrays.exp(-u ^ 2 / 2)
    for j = 0, k - 1 do
      local after = -(u * y + before * j) --[[@as Array]]
      before, y = y, after
    end
    return y
  end
  return with_width({ name = "gaussian", order = 0, smooth = math.huge, radial = radial }, width)
end

---@param nu number
---@param width? number|Auto
---@return Kernel
function catalog.matern(nu, width)
  local p = ({ [0.5] = { 1 }, [1.5] = { 1, 3 ^ 0.5 }, [2.5] = { 1, 5 ^ 0.5, 5 / 3 } })[nu or false]
  if not p then check.fail("kernel.matern: nu must be 1/2, 3/2 or 5/2, not %s", check.describe(nu)) end
  local fields = { name = "matern", nu = nu, profile = ("matern%d"):format(2 * nu), order = 0, smooth = 2 * nu - 1 }
  fields.radial = function(_, u, k) return damped_polynomial(p, (2 * nu) ^ 0.5, u, k) end
  return with_width(fields, width)
end

---@param width? number|Auto
---@return Kernel
function catalog.inverse_multiquadric(width)
  return with_width({ name = "inverse_multiquadric", order = 0, smooth = math.huge, radial = quadric(1, -0.5) }, width)
end

---@param width? number|Auto
---@return Kernel
function catalog.multiquadric(width)
  return with_width({ name = "multiquadric", order = 1, smooth = math.huge, radial = quadric(-1, 0.5) }, width)
end

---@param width? number|Auto
---@return Kernel
function catalog.wendland(width)
  local fields = { name = "wendland", order = 0, smooth = 2, dimensions = 3 }
  fields.radial = function(_, u, k)
    return damped_polynomial({ 1, 0, -10, 20, -15, 4 }, 0, u, k) * (1 + arrays.sign(1 - u)) / 2
  end
  return with_width(fields, width)
end

---@param width? number|Auto
---@return Kernel
function catalog.spherical(width)
  return with_width({ name = "spherical", order = 0, smooth = 0, dimensions = 3 }, width)
end

---Derivatives of r^n, and of r^n log r, keep the form r^n (a log r + b).
---@param self Kernel
---@param r Array
---@param k integer
---@return Array
local function power_derivative(self, r, k)
  local n = self.power --[[@as integer]]
  local a, b = 1 - n % 2, n % 2
  for j = 0, k - 1 do
    a, b = a * (n - j), b * (n - j) + a
  end
  return (-1) ^ (n // 2 + 1) * r ^ (n - k) * (a * arrays.log(r + 1e-300) + b)
end

---@param k integer
---@return Kernel
function catalog.polyharmonic(k)
  k = check.integer("kernel.polyharmonic", "the power", k, 1, 20)
  local fields = { name = "polyharmonic", power = k, order = k // 2 + 1, smooth = k - 1, radial = power_derivative }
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
