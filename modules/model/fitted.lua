-- A fitted function: a basis, its coefficients and, on demand, their posterior. A predictor's basis is a sum.
local Matrix = require "linalg.sparse_matrix"
local Question = require "model.question"
local arrays = require "linalg.arrays"
local check = require "base.check"
local coordinates = require "model.coordinates"
local derivatives = require "model.derivatives"
local extreme = require "model.extremes"
local intervals = require "spaces.intervals"
local missing = require "model.missing"
local misuse = require "model.misuse"
local roots = require "spaces.roots"
local sites = require "model.sites"
local support = require "model.support"

---@class Fitted
---@field basis Basis|table
---@field z Array
---@field low Array|false
---@field posterior fun(): Posterior?, string?
---@field column_names string[]|false of its coordinates
---@field origin? { problem: table, unknown: Unknown } where a plot finds its sites; a saved function has none
---@field share? fun(): number of its solution's degrees of freedom
local Fitted = { __name = "a fitted function" }
local methods, fields = {}, {}

---@param basis Basis
---@param z Array
---@param low? Array
---@param posterior fun(): Posterior?, string?
---@param names? string[] of its coordinates
---@return Fitted
function Fitted.new(basis, z, low, posterior, names)
  local g = { basis = basis, z = z, low = low or false, posterior = posterior, column_names = names or false }
  return setmetatable(g, Fitted)
end

---@param value any
---@return boolean
function Fitted.is(value) return getmetatable(value) == Fitted end

---@param basis Basis
---@param X Operator
function Fitted.check_dimension(basis, X)
  if X.cols ~= basis.dimension then
    check.fail(
      "the function takes sites in %d dimension%s, and these have %d",
      basis.dimension,
      basis.dimension == 1 and "" or "s",
      X.cols
    )
  end
end

---@param g Fitted
---@param who string
---@param ... any
---@return Array, boolean single
local function sites_for(g, who, ...)
  local labels = g.basis.labels
  local takes_text = labels and function(axis) return labels[axis] ~= nil end
  local X, single = coordinates.sites(who, g.column_names or nil, takes_text, ...)
  if X.rows == 0 then X = arrays.zeros(0, g.basis.dimension) end
  Fitted.check_dimension(g.basis, X)
  return X, single
end

---@param g Fitted
---@param who string
local function need_numbers(g, who)
  local axis = next(g.basis.labels or {})
  if axis then check.fail("%s: coordinate %d is labels, and the function has no values between them", who, axis) end
end

---Splits the arguments of a method into its sites and those that follow them.
---@param g Fitted
---@param ... any
---@return table sites, any ...
local function after_sites(g, ...)
  local first, d = ..., g.basis.dimension
  local whole = d == 1
    or sites.names(first)
    or arrays.is_array(first) and arrays.is_matrix(first)
    or type(first) == "table" and type(first[1]) ~= "number" and type(first[1]) ~= "string"
  local taken = whole and 1 or math.min(d, select("#", ...))
  return table.move({ ... }, 1, taken, 1, { n = taken }), select(taken + 1, ...)
end

Fitted.sites_for = sites_for
Fitted.after_sites = after_sites

function Fitted.__call(g, ...)
  local S = g.basis.sparse_values and select("#", ...) == 1 and Matrix.stored_in(...)
  if S and not g.basis.labels then
    Fitted.check_dimension(g.basis, S)
    return g.basis:sparse_values(g.z, S)
  end
  local X, single = sites_for(g, "a fitted function", ...)
  local values = g.basis:values(g.z, X)
  return single and values[1] or values
end

---@param g Fitted
---@param ... any
---@return number|Array
function methods.derivative(g, ...)
  local at, orders = derivatives.split(...)
  local X, single = sites_for(g, "derivative", table.unpack(at, 1, at.n))
  local values = g.basis:values(g.z, X, derivatives.orders(orders, X.cols))
  return single and values[1] or values
end

---@param g Fitted
---@param ... any
---@return Array
function methods.gradient(g, ...)
  local X = sites_for(g, "gradient", ...)
  return g.basis:gradient(g.z, X)
end

---@param g Fitted
---@param a any
---@param b any
---@return number|Array
function methods.integral(g, a, b)
  need_numbers(g, "integral")
  local low, high, single = derivatives.corners(a, b, g.basis.dimension, g.column_names or nil)
  Fitted.check_dimension(g.basis, low)
  local count, flaws = low.rows, arrays.flaws(high - low)
  if flaws and single then check.fail "integral: each end must be finite" end
  local known = flaws and arrays.zeros_of(flaws)
  if known then
    low = low:take(known)
    high = high:take(known)
  end
  if g.basis.axes then g.basis:values(g.z, arrays.stack { low, high }) end -- refuses an end in the user's own numbers
  local values = missing.restored(intervals.values(g.basis, g.z, low, high), known, count)
  return single and values[1] or values
end

---@param g Fitted
---@param level? number
---@return Array
function methods.roots(g, level)
  need_numbers(g, "roots")
  if g.basis.dimension > 1 then
    check.fail(
      "roots: the function has %d coordinates, and takes a value along curves, not at sites",
      g.basis.dimension
    )
  end
  local X = support.of(g, "roots")
  return roots(g.basis, g.z, check.finite("roots", "the level", level == nil and 0 or level), X:min(), X:max())
end

for name, sign in pairs { minimum = 1, maximum = -1 } do
  methods[name] = function(g, ...)
    check.no_more(name, "it searches the box of the data", ...)
    need_numbers(g, name)
    local site, value = extreme(g.basis, g.z, support.of(g, name), sign)
    return #site == 1 and site[1] or site, value
  end
end

---@param g Fitted
---@param who string
---@param ... any the sites
---@return Question, boolean single
local function question(g, who, ...)
  local X, single = sites_for(g, who, ...)
  local basis = g.basis
  local of = { parts = basis.parts_at and basis:parts_at(X) or { { place = 1, sites = X, scale = 1 } } }
  of.bases = basis.bases or { basis }
  of.length = X.rows
  function of.values() return basis:values(g.z, X) end
  local posterior, why = g.posterior()
  why = why or "the function was saved without errors: its problem had none, or the noise is unknown"
  return Question.new(who, of, posterior, why), single
end

---@param g Fitted
---@param ... any
---@return number|Array
function methods.stderr(g, ...)
  local where = table.pack(...)
  local last, options = where[where.n], nil
  if where.n > 1 and (last == nil or sites.is_options(last)) then
    options = last
    where.n = where.n - 1
  end
  local asked, single = question(g, "stderr", table.unpack(where, 1, where.n))
  local errors = asked:stderr(options)
  return single and errors[1] or errors
end

---@param g Fitted
---@param ... any
---@return number|Array, number|Array
function methods.band(g, ...)
  local where, level, options = after_sites(g, ...)
  check.no_more("band", "it is called as g:band(sites [, level] [, options])", select(where.n + 3, ...))
  local asked, single = question(g, "band", table.unpack(where, 1, where.n))
  local low, high = asked:band(level, options)
  if single then return low[1], high[1] end
  return low, high
end

---@param g Fitted
---@param ... any
---@return Array
function methods.sample(g, ...)
  local where, count, rng = after_sites(g, ...)
  check.no_more("sample", "it is called as g:sample(sites, count, rng)", select(where.n + 3, ...))
  return question(g, "sample", table.unpack(where, 1, where.n)):sample(count, rng)
end

---@param g Fitted
---@return number?
function fields.edf(g)
  local share = rawget(g, "share")
  return share and share()
end

---@param g Fitted
---@return Array
function fields.coefficients(g) return g.basis:coefficients(g.z, g.low or nil) end

---@param g Fitted
---@return Array?
function fields.polynomial(g)
  if not g.basis.kernel then return nil end
  return g.basis.polynomial:coefficients(select(2, g.basis:parts(g.z)))
end

---@param g Fitted
---@return Kernel?
function fields.kernel(g) return g.basis.kernel and g.basis.kernel:copy() end

---@param g Fitted
---@return string[]?
function fields.names(g)
  local names = g.column_names
  return names and table.move(names, 1, #names, 1, {}) or nil
end

---@param g Fitted
---@return (Array|string[])? those of its first coordinate that has any
function fields.levels(g)
  for axis = 1, g.basis.labels and g.basis.dimension or 0 do
    if g.basis.labels[axis] then return g.basis.labels[axis]:listed() end
  end
  return nil
end

for _, name in ipairs { "scale", "rotate", "sphere" } do
  fields[name] = function(g)
    local value = g.basis.frame and g.basis.frame[name]
    return arrays.is_array(value) and value:copy() or value
  end
end

for _, name in ipairs { "centers", "knots", "dimension" } do
  fields[name] = function(g)
    local value = g.basis[name]
    return arrays.is_array(value) and value:copy() or value
  end
end

function Fitted.__index(g, key)
  if methods[key] then return methods[key] end
  if fields[key] then return fields[key](g) end
  local known = check.sorted_keys(methods)
  table.move(check.sorted_keys(fields), 1, #check.sorted_keys(fields), #known + 1, known)
  check.fail("a fitted function has no '%s'; %s", tostring(key), check.suggest(key, known))
end

function Fitted.__newindex(_, key) check.fail("a fitted function cannot be changed, so '%s' cannot be set", key) end

misuse.refuse_operators(Fitted, "a fitted function has values only at sites: write g(x), not g")
misuse.require_colon(methods, Fitted, "g")

function Fitted.__tostring(g) return require("model.show").fitted(g) end

return Fitted
