-- The tensor product of spaces of one coordinate each. The first factor's index runs fastest.
--
-- A spline enters in coordinates u with z = [E N] u: N holds its polynomials, and E all but as many of its own
-- coefficients. What a smoothness along any factor leaves free is then a set of columns, and so exact at any lambda.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local dense = require "linalg.dense"
local differential = require "spaces.differential"
local growth = require "spaces.product_knots"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"

---@class ProductBasis: Basis
---@field factors Basis[]
---@field maps table<integer, Operator> by factor, from u to its own coefficients, where those differ
---@field counts? Array by factor, the knots that it was given if they are left to Batten, and else 0
local Product = Basis.class "product"
Product.constant = 0
Product.free_columns = true
Product.regularizers = { ridge = true, smoothness = true, shape = true }

local FACTORS = { spline = true, polynomial = true, fourier = true, levels = true }

-- The most factors, and the most coefficients: in all, and for one combination of labels, where any two may interact.
local MOST_FACTORS, MOST_COEFFICIENTS, MOST_OF_GROUP = 4, 1e7, 40000

-- The largest factor whose singular values take less than a search's factorizations; and the least of them, relative
-- to the greatest, that has six digits.
local MOST_DECOMPOSED, LEAST_ROOT = 500, 1e-10

---@param list Operator[] by factor
---@param product fun(A: Sparse, B: Sparse): Sparse
---@return Sparse
local function multiplied(list, product)
  local all = operator.sparse(list[1])
  for j = 2, #list do
    all = product(operator.sparse(list[j]), all)
  end
  return all
end

---[E N], without the first few polynomials.
---@param factor Basis
---@param omitted integer
---@return Operator
local function map_of(factor, omitted)
  local N, pins = factor:polynomials(factor:nullity())
  local size, own = factor.size, arrays.others(pins, factor.size)
  local kept = operator.sparse(operator.columns(N, omitted, #pins - omitted))
  return operator.join({ { operator.placement(own, size), 0, 0 }, { kept, 0, #own + omitted } }, size, size)
end

---@param factors Basis[]
---@return ProductBasis
local function new(factors)
  local self = { factors = factors, dimension = #factors, size = 1, maps = {}, periods = {} }
  local labels, of_group = {}, 1.0
  for j, factor in ipairs(factors) do
    self.size = self.size * factor.size
    self.periods[j] = factor.periods and factor.periods[1]
    self.noise = math.max(self.noise or 0, factor.noise or 0)
    self.note = self.note or factor.note
    labels[j] = factor.labels and factor.labels[1]
    if not labels[j] then of_group = of_group * factor.size end
    if of_group > MOST_OF_GROUP or self.size > MOST_COEFFICIENTS then
      check.fail(
        "space.product: too many coefficients, %d from the first %d factors; give each spline fewer knots or a "
          .. "reg.smoothness along it",
        self.size,
        j
      )
    end
    self.maps[j] = factor.nullity and map_of(factor, 0)
  end
  self.labels = next(labels) and labels or nil
  return setmetatable(self, Product)
end

---@param list any
---@return table
function Product.options(list)
  if type(list) ~= "table" or getmetatable(list) or #list < 2 or #list > MOST_FACTORS then
    check.fail(
      "space.product takes a list of 2 to %d spaces, as in space.product{ space.spline(), space.levels() }",
      MOST_FACTORS
    )
  end
  check.options("space.product", list, {}, true)
  for j, f in ipairs(list) do
    local kind = type(f) == "table" and rawget(f, "is_function") and f.kind
    if not FACTORS[kind] then
      local given = kind and "space." .. kind or check.describe(f)
      check.fail(
        "space.product: factor %d must be a spline, a polynomial, a Fourier series or levels, not %s",
        j,
        given
      )
    end
  end
  return { factors = { table.unpack(list) } }
end

---@param options table
---@param axis integer
---@return boolean
function Product.takes_text(options, axis)
  local factor = options.factors[axis]
  return factor ~= nil and factor.space.takes_text ~= nil
end

---The factor that a smoothness is of.
---@param product { factors: (Unknown|Basis|table)[] } its options or its basis
---@param given any
---@return integer
function Product.along(product, given)
  local smooth = {}
  for j, factor in ipairs(product.factors) do
    if (factor.space or factor).regularizers.smoothness then smooth[#smooth + 1] = j end
  end
  if #smooth == 0 then check.fail "reg.smoothness: a product of levels has none; use reg.ridge" end
  if given == nil and #smooth > 1 then
    check.fail "reg.smoothness of this product needs a factor: add one for each, as in reg.smoothness(f, { along = 1 })"
  end
  local along = check.integer("reg.smoothness", "along", given == nil and smooth[1] or given, 1, #product.factors)
  local factor = product.factors[along]
  if not (factor.space or factor).regularizers.smoothness then
    check.fail("reg.smoothness: factor %d is levels, which have none", along)
  end
  return along
end

---@param options table
---@return integer how many its options call for
function Product.coordinates(options) return #options.factors end

---How the problem uses one factor.
---@param use Use
---@param j integer
---@return Use
local function use_of(use, j)
  if use.cache[j] then return use.cache[j] end
  local own = copy(use, { sites = use.sites:col(j), axis = j, cache = {}, penalties = {}, parts = {}, shaped = false })
  own.basis_sites = use.basis_sites == use.sites and own.sites or use.basis_sites:col(j)
  for i, placed in ipairs(use.parts) do
    own.parts[i] = { term = placed.term, part = placed.part, sites = placed.sites:col(j) }
  end
  use.cache[j] = own
  return own
end

---@param options table
---@param use Use
---@param setting BasisSetting
---@return ProductBasis
function Product.bind(options, use, setting)
  local uses, factors = {}, {}
  if use.sites.cols ~= #options.factors then
    check.fail(
      "space.product has %d factors, each with a coordinate, and its sites have %d",
      #options.factors,
      use.sites.cols
    )
  end
  for j in ipairs(options.factors) do
    uses[j] = use_of(use, j)
  end
  local counts = setting.resolution and setting.resolution.layout or growth.first(options.factors, uses)
  local grows = false
  for j, factor in ipairs(options.factors) do
    local count = counts[j] > 0 and math.floor(counts[j]) or nil
    factors[j] = factor.space.bind(factor.options, uses[j], { resolution = { count = count } })
    grows = grows or counts[j] > 0 and factors[j].available ~= nil
  end
  local self = new(factors)
  self.counts = counts
  self.finer = grows and growth.finer or nil
  return self
end

---Rows on a factor's own coefficients as rows on u.
---@param j integer
---@param A Operator
---@return Operator
function Product:mapped(j, A) return self.maps[j] and operator.compose(A, self.maps[j]) or A end

---@param list Operator[] by factor, its rows at the same sites
---@return Sparse
function Product.rows_of(list) return multiplied(list, patterns.row_kronecker) end

---@return integer
function Product:row_cost()
  local cost = 1
  for _, factor in ipairs(self.factors) do
    cost = cost * factor:row_cost()
  end
  return cost
end

---@param X Array
---@param orders? Functional
---@return Sparse
function Product:design(X, orders)
  local list = {}
  for j, factor in ipairs(self.factors) do
    list[j] = self:mapped(j, (factor:design(X:col(j), orders and orders[j] > 0 and { orders[j] } or nil)))
  end
  return Product.rows_of(list)
end

---The constant, and the coefficient that it stands in for.
---@return Array, Array
function Product:polynomials()
  local list = {}
  for j, factor in ipairs(self.factors) do
    local at = factor.nullity and factor.size - factor:nullity() + 1 or factor.constant
    list[j] = at > 0 and arrays.marks(arrays.array { at }, factor.size) or arrays.ones(factor.size)
  end
  local constant = operator.dense(multiplied(list, operator.kronecker))
  return constant, arrays.rows(arrays.where(constant, 0), 0, 1)
end

---@param rows Roughness
---@return Operator
local function weighted(rows) return operator.scale_rows(rows.A, rows.weights and arrays.sqrt(rows.weights) or 1) end

---Rows whose squares add up to a factor's integral of f^2, or its sum over the labels. Those of the Gram matrix's
---Cholesky factor are the fewest.
---@param factor Basis
---@return Operator
local function mass_of(factor)
  if not factor.smoothness then return operator.identity(factor.size) end
  local A = operator.sparse(weighted(factor:smoothness(0)))
  local gram = operator.dense(operator.gram(A))
  if not dense.cholesky(gram) then return A end
  return arrays.cut(gram, 0, 0, gram.rows, gram.cols, "L"):t()
end

---The eigenvalues of a smoothness along one factor, relative to the integral of f^2. Those along the other factors
---have the same eigenvectors: the products of the factors' own.
---@param along integer
---@param rows Operator of that smoothness, on the factor's own coefficients
---@param rank integer
---@return Array? nil if they would be dear or inexact
function Product:eigenvalues(along, rows, rank)
  local factor, list = self.factors[along], {}
  local mass = factor.size <= MOST_DECOMPOSED and rank > 0 and mass_of(factor)
  if not (mass and operator.is_dense(mass)) then return nil end
  local _, roots = dense.solve_triangle(mass, "U'", operator.dense(rows):t()):svd()
  if #roots < rank or roots[rank] < LEAST_ROOT * roots[1] then return nil end
  for j, other in ipairs(self.factors) do
    list[j] = arrays.ones(other.size)
  end
  list[along] = arrays.place(arrays.zeros(factor.size), arrays.rows(roots, 0, rank) ^ 2, 0, 0)
  return arrays.flat(operator.dense(multiplied(list, operator.kronecker)))
end

---@param self ProductBasis
---@param clause Clause
---@return Roughness
function Product.smoothness_of(self, clause)
  local list, frees_constant, spectrum = {}, false, { axis = clause.along }
  for j, factor in ipairs(self.factors) do
    if j == clause.along then
      local rows = clause.operator and differential.rows(factor, clause) or factor:smoothness(clause.order)
      list[j] = weighted(rows)
      spectrum.values = lazy(
        function() return self:eigenvalues(j, weighted(rows), #arrays.where(operator.column_squares(list[j]), 0)) end
      )
      if self.maps[j] then list[j] = operator.compose(list[j], map_of(factor, rows.kills or 0)) end
      frees_constant = clause.operator and clause.operator[1] == 0 or not clause.operator and clause.order ~= 0
    else
      list[j] = self:mapped(j, mass_of(factor))
    end
  end
  return { A = multiplied(list, operator.kronecker), kills = frees_constant and 1 or nil, spectrum = spectrum }
end

---The map from a factor's coefficients to those that the user sees.
---@param factor Basis
---@return Operator
local function shown(factor)
  if factor.shape then return factor:shape(0) end
  local columns, units = {}, arrays.eye(factor.size)
  for i = 1, factor.size do
    columns[i] = factor:coefficients(units:col(i))
  end
  return arrays.beside(columns)
end

---Every coefficient, the constant too.
---@return Roughness
function Product:ridge()
  local list = {}
  for j, factor in ipairs(self.factors) do
    list[j] = self:mapped(j, shown(factor))
  end
  return { A = multiplied(list, operator.kronecker) }
end

---@param z Array
---@return Array
function Product:coefficients(z) return operator.apply(self:ridge().A, z) end

---Splines and levels lie within their coefficients, and so does their product.
---@param order integer
---@param along? integer left out, each coordinate that is numbers
---@return Operator
function Product:shape(order, along)
  local stacked = {}
  for _, own in ipairs(self.factors) do
    if not own.shape then
      check.fail("a bound on the shape of a product needs splines and levels, not space.%s", own.kind)
    end
  end
  for axis, own in ipairs(self.factors) do
    if order == 0 and axis == 1 or order > 0 and (axis == along or not (along or own.labels)) then
      local list = {}
      for j, factor in ipairs(self.factors) do
        list[j] = self:mapped(j, factor:shape(j == axis and order or 0))
      end
      stacked[#stacked + 1] = multiplied(list, operator.kronecker)
    end
  end
  if #stacked == 0 then
    check.fail "a product of levels is monotone along one of them: name it, as in f:increasing(1)"
  end
  return operator.stack(stacked)
end

---@param axis integer
---@return Array
function Product:breaks(axis) return self.factors[axis]:breaks(1) end

---@return integer?
function Product:piece_degree()
  local most = 0
  for _, factor in ipairs(self.factors) do
    if not factor:piece_degree() then return nil end
    most = math.max(most, factor:piece_degree())
  end
  return most
end

---@return Array
function Product:covers()
  local columns = {}
  for j, factor in ipairs(self.factors) do
    local range = factor:covers() or arrays.zeros(1)
    columns[j] = arrays.array { range:min(), range:max() }
  end
  return arrays.beside(columns)
end

---@param place fun(value: number, axis: integer): string
---@return string
function Product:describe(place)
  local words = {}
  for j, factor in ipairs(self.factors) do
    words[j] = factor:describe(function(value) return place(value, j) end)
  end
  return ("product of (%s)"):format(table.concat(words, ") and ("))
end

---@return table
function Product:saved()
  local list = {}
  for j, factor in ipairs(self.factors) do
    list[j] = { space = factor.kind, basis = factor:saved() }
  end
  return { factors = list }
end

---@param saved Saved
---@return ProductBasis
function Product.restore(saved)
  local factors = {}
  for j, entry in ipairs(saved:parts "factors") do
    entry:require(FACTORS[entry:text "space"], "space")
    factors[j] = require("spaces." .. entry:text "space").restore(entry:part "basis")
    entry:require(factors[j].dimension == 1, "basis")
  end
  saved:require(#factors >= 2 and #factors <= MOST_FACTORS, "factors")
  return new(factors)
end

return Product
