-- f(x) = b + w'x. With an intercept the columns are centred, which keeps the digits of sites far from the origin.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"

---@class LinearBasis: Basis
---@field center Array
---@field live Array 0 for a constant column beside an intercept, else 1
---@field spread? Array what a regularizer multiplies each weight by
---@field names? string[]
local Linear = Basis.class "linear"
Linear.finite = true
Linear.regularizers = { ridge = true }

---@param fields table
---@param intercept boolean
---@return LinearBasis
local function new(fields, intercept)
  fields.dimension = #fields.center
  fields.size = fields.dimension + (intercept and 1 or 0)
  if intercept then fields.constant = 1 end
  return setmetatable(fields, Linear)
end

---@param options? table
---@return table
function Linear.options(options)
  options = check.options("space.linear", options, { "intercept", "standardize" })
  return {
    intercept = check.boolean("space.linear", "intercept", options.intercept, true),
    standardize = check.boolean("space.linear", "standardize", options.standardize, false),
  }
end

---@param options table
---@param use Use
---@return LinearBasis
function Linear.bind(options, use)
  local X = use.sites
  local _, half, noise = Basis.extent(X)
  local mean, varies = operator.apply(X, arrays.ones(X.rows), true) / X.rows, arrays.sign(1 / half)
  local fields = { center = mean, live = varies, noise = noise, names = use.cache.names }
  if not options.intercept then
    fields.center = 0 * mean
    fields.live = arrays.ones(X.cols)
    fields.noise = 0
  end
  if options.standardize then
    fields.spread = arrays.sqrt(arrays.column_squares(arrays.scale_columns(X, varies, mean)) / X.rows)
  end
  return new(fields, options.intercept)
end

---@param X Array
---@param k? integer
---@param axis? integer
---@return Array
function Linear:design(X, k, axis)
  local skip = self.size - self.dimension
  if (k or 0) == 0 then return arrays.scale_columns(X, self.live, self.center, skip) end
  local B = arrays.zeros(X.rows, self.size)
  return arrays.place(B, (k == 1 and self.live[axis or 1] or 0) + 0 * X:col(axis or 1), 0, skip + (axis or 1) - 1)
end

---@param z Array
---@param X Array
---@return Array
function Linear:gradient(z, X)
  return arrays.scale_columns(1 + 0 * X, arrays.rows(z, self.size - self.dimension, self.dimension))
end

---@param z Array
---@return Array
function Linear:coefficients(z)
  z = z:copy()
  if self.constant then z[1] = z[1] - self.center:dot(arrays.rows(z, 1, self.dimension)) end
  return z
end

---@return Roughness
function Linear:ridge()
  return { A = operator.selection(arrays.range(self.size - self.dimension + 1, self.size), self.size, self.spread) }
end

---@param i integer
---@return string
function Linear:label(i)
  local axis = i - (self.size - self.dimension)
  if axis == 0 then return "intercept" end
  return self.names and self.names[axis] or self:letter(axis)
end

---@return table
function Linear:saved()
  return {
    intercept = self.constant ~= nil,
    center = self.center,
    live = self.live,
    spread = self.spread,
    names = self.names,
  }
end

---@param saved Saved
---@return LinearBasis
function Linear.restore(saved)
  local center = saved:vector "center"
  local fields = { center = center, live = saved:vector("live", #center) }
  saved:require(#center > 0, "center")
  fields.spread = saved:has "spread" and saved:vector("spread", #center) or nil
  fields.names = saved:has "names" and saved:texts("names", #center) or nil
  return new(fields, saved:boolean "intercept")
end

return Linear
