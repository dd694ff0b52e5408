-- The span of functions that the user wrote. Each is a function of the sites, or a list of one and its derivatives.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local check = require "base.check"
local functionals = require "linalg.functionals"
local operator = require "linalg.operator"

---@class WrittenBasis: Basis
---@field functions function[][]
---@field together boolean whether a function of one parameter takes all coordinates as a matrix
---@field known? { sites: Array, B: Array } the design at the problem's sites
local Written = Basis.class "basis"
Written.regularizers = { ridge = true }

---@param list any
---@return table
function Written.options(list)
  if type(list) ~= "table" or #list == 0 then check.fail "space.basis: a list of functions expected" end
  check.options("space.basis", list, {}, true)
  local functions = {}
  for j, entry in ipairs(list) do
    functions[j] = type(entry) == "table" and not getmetatable(entry) and { table.unpack(entry) } or { entry }
    for k = 1, math.max(#functions[j], 1) do
      local fn = functions[j][k]
      if type(fn) ~= "function" and not (type(fn) == "table" and (getmetatable(fn) or {}).__call) then
        check.fail("space.basis: entry %d must be a function, not %s", j, check.describe(fn))
      end
    end
  end
  return { functions = functions }
end

---@param options table
---@param use Use
---@return WrittenBasis
function Written.bind(options, use)
  local fields =
    { functions = options.functions, size = #options.functions, dimension = use.sites.cols, together = use.together }
  local self = setmetatable(fields, Written)
  use.cache.B = use.cache.B or self:design(use.sites)
  self.known = setmetatable({ sites = use.sites, B = use.cache.B }, { __mode = "v" })
  local low, high = arrays.column_ranges(use.cache.B)
  for j = self.size, 1, -1 do
    if low[j] == high[j] and low[j] ~= 0 and use.sites.rows > 1 then self.constant = j end
  end
  return self
end

---@param fn function
---@param X Array
---@return any
function Written:call(fn, X)
  if X.cols > 1 and self.together and (type(fn) ~= "function" or debug.getinfo(fn, "u").nparams < 2) then
    return fn(X:copy())
  end
  local coordinates = {}
  for k = 1, X.cols do
    coordinates[k] = X:col(k)
  end
  return fn(table.unpack(coordinates))
end

---@param X Array
---@param orders? Functional
---@return Array
function Written:design(X, orders)
  local k = functionals.order(orders)
  local known = k == 0 and self.known and self.known.sites == X and self.known.B
  if known then return known end
  local B = arrays.empty(X.rows, self.size)
  for j, derivatives in ipairs(self.functions) do
    local fn = derivatives[k + 1]
    if not fn or k > 0 and self.dimension > 1 then
      check.fail(
        "space.basis: function %d has no derivative of order %d; in 1-D, give a list such as { sin, cos }",
        j,
        k
      )
    end
    local column = self:call(fn, X)
    if type(column) == "number" then column = column * arrays.ones(X.rows) end
    if type(column) == "table" then column = select(2, pcall(arrays.array, column)) end
    if not arrays.is_array(column) or column.rows ~= X.rows or column.cols ~= 1 then
      check.fail("space.basis: function %d must return one number for each of the %d sites", j, X.rows)
    end
    arrays.place(B, column, 0, j - 1)
  end
  return B
end

---@param z Array
---@param X Array
---@param orders? Functional
---@return Array
function Written:values(z, X, orders) return self:design(X, orders) * z end

---Every function is the user's own, so none is left out as the constant.
---@return Roughness
function Written:ridge() return { A = operator.identity(self.size) } end

function Written.saved() check.fail "a function of space.basis cannot be saved: a file holds values, not code" end

return Written
