-- A kernel whose values come from the user's function, which is called on vectors of distances.
local Kernel = require "kernels.kernel"
local arrays = require "linalg.arrays"
local check = require "base.check"
local native = require "kernels.native"

-- Distances in one call of the user's function.
local BATCH = 1 << 16

local MINUS_R = { profile = "odd_power", power = 1 }

---Calls use(skip, rows of X, their distances from Y as one vector) over all of X.
---@param X Array
---@param Y Array
---@param use fun(skip: integer, rows: Array, r: Array)
local function each_batch(X, Y, use)
  local step = math.max(BATCH // math.max(Y.rows, 1), 1)
  for skip = 0, X.rows - 1, step do
    local rows = arrays.rows(X, skip, math.min(step, X.rows - skip))
    use(skip, rows, arrays.abs(arrays.flat(native.matrix(MINUS_R, Y, rows))))
  end
end

---@param self Kernel|{ value: function }
---@param r Array
---@return Array
local function values(self, r)
  local G = self.value(arrays.flat(r))
  if not (arrays.is_array(G) or type(G) == "table") or #G ~= r.rows * r.cols then
    check.fail(
      "kernel.custom: value must return one number for each of the %d distances that it is given",
      r.rows * r.cols
    )
  end
  G = arrays.reshape(arrays.array(G), r.rows, arrays.is_matrix(r) and r.cols or nil)
  if arrays.flaws(G) and not arrays.flaws(r) then
    local at = arrays.others(arrays.where(arrays.flat(G) * 0, -1), r.rows * r.cols)[1]
    check.fail("kernel.custom: value is not finite at the distance %g", arrays.flat(r)[at])
  end
  return G
end

---@param self Kernel
---@param X Array
---@param Y Array
---@param G? Array
---@return Array
local function matrix(self, X, Y, G)
  G = G or arrays.empty(X.rows, Y.rows)
  each_batch(
    Y,
    X,
    function(skip, rows, r) arrays.place(G, arrays.reshape(self:values(r), X.rows, rows.rows), 0, skip) end
  )
  return G
end

---G'(r) / r, by central differences of the even function G(|r|).
---@param self Kernel
---@param r Array
---@param spacing number a typical distance between centers
---@return Array
local function slopes(self, r, spacing)
  local h = 4e-6 * (r + spacing)
  return (self:values(r + h) - self:values(arrays.abs(r - h))) / (2 * h) * arrays.reciprocal(r)
end

---@param self Kernel
---@param X Array
---@param C Array
---@param c Array
---@param gradient? boolean
---@return Array
local function sum(self, X, C, c, gradient)
  local out = arrays.empty(X.rows, gradient and X.cols or nil)
  local low, high = arrays.column_ranges(C)
  local spacing = arrays.largest(high - low) / C.rows + (C.rows == 1 and 1 or 0)
  each_batch(X, C, function(skip, rows, r)
    local G = arrays.reshape(gradient and slopes(self, r, spacing) or self:values(r), C.rows, rows.rows)
    for k = 1, gradient and X.cols or 1 do
      local terms = gradient and G:times(-Kernel.gaps(C:col(k), rows:col(k))) or G
      arrays.place(out, terms:t() * c, skip, k - 1)
    end
  end)
  return out
end

---@param options { value: function, order?: integer }
---@return Kernel
return function(options)
  options = check.options("kernel.custom", options, { "value", "order" })
  if type(options.value) ~= "function" then
    check.fail "kernel.custom: value must be a function of an array of distances"
  end
  local order = check.integer("kernel.custom", "order", options.order or 0, 0, 20)
  return Kernel.new {
    name = "custom",
    order = order,
    smooth = 0,
    value = options.value,
    values = values,
    pairs = matrix,
    sum = sum,
  }
end
