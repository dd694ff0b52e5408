-- Polynomials of a total degree, held as products of Legendre polynomials on the sites' bounding box.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local check = require "base.check"
local check_memory = require("base.native").check_memory
local native = require "spaces.native"
local quadrature = require "spaces.quadrature"

---@class PolynomialBasis: Basis
---@field degree integer
---@field degrees Array a row per column: 1, x, y, x^2, xy, ...
---@field known? Array 0 for a column that varies along an axis without extent, else 1
---@field present? Array 0 for each monomial that is known to be absent
---@field cartesian? PolynomialBasis what it is in space, if it is a function on a sphere
---@field center Array
---@field half Array infinite along an axis that the sites do not span
local Polynomial = Basis.class "polynomial"
Polynomial.uniform = true
Polynomial.extended = true
Polynomial.regularizers = { ridge = true, smoothness = true, operator = true }

Polynomial.first_coefficient = 2

-- Far beyond any degree that data determine, and as many terms as a dense factor takes a minute for.
local MOST_DEGREE, MOST_TERMS = 500, 20000

---@param half number
---@return number
local function finite_or_zero(half) return half < math.huge and half or 0 end

---Every way to share `total` among d axes, the first axis's share falling.
---@param d integer
---@param total integer
---@return integer[][]
function Polynomial.exponents(d, total)
  if d == 1 then return { { total } } end
  local list = {}
  for first = total, 0, -1 do
    for _, rest in ipairs(Polynomial.exponents(d - 1, total - first)) do
      list[#list + 1] = { first, table.unpack(rest) }
    end
  end
  return list
end

---How many times a mixed derivative occurs among all derivatives of its order.
---@param exponents integer[]
---@return number
function Polynomial.multinomial(exponents)
  local count, seen = 1, 0
  for _, exponent in ipairs(exponents) do
    for i = 1, exponent do
      seen = seen + 1
      count = count * seen / i
    end
  end
  return count
end

---@param degree integer -1 for no polynomial at all
---@param center Array
---@param half Array
---@param noise? number
---@return PolynomialBasis
function Polynomial.new(degree, center, half, noise)
  local d, size, list = #center, 1, {}
  for i = 1, degree do
    size = size * (d + i) / i
  end
  if size > MOST_TERMS then
    check.fail(
      "a polynomial of degree %d in %d dimensions has %.3g terms; the limit is %d",
      degree,
      d,
      size,
      MOST_TERMS
    )
  end
  for total = 0, degree do
    local some = Polynomial.exponents(d, total)
    table.move(some, 1, #some, #list + 1, list)
  end
  local self = { degree = degree, center = center, half = half, noise = noise, dimension = d, size = #list }
  self.degrees = #list > 0 and arrays.array(list) or arrays.zeros(0, d)
  if degree >= 0 then self.constant = 1 end
  -- Along an axis without extent only the constant is known: the columns that would vary along it are left out.
  local relative, known = half / math.min(half:min(), 1 / arrays.TINY), arrays.ones(#list)
  for k = 1, d do
    if half[k] == math.huge then
      relative[k] = 1
      known = known * (1 - arrays.sign(self.degrees:col(k)))
    end
  end
  self.known = known:sum() < #list and known or nil
  self.metric = arrays.exp(-(self.degrees * arrays.log(relative)))
  return setmetatable(self, Polynomial)
end

---@param degree any
---@return table
function Polynomial.options(degree)
  return { degree = check.integer("space.polynomial", "the degree", degree, 0, MOST_DEGREE) }
end

---@param options table
---@param use Use
---@return PolynomialBasis
function Polynomial.bind(options, use) return Polynomial.new(options.degree, Basis.extent(use.sites)) end

---@param X Array
---@param orders? Functional
---@param extended? boolean
---@return Array, Array?
function Polynomial:design(X, orders, extended)
  local B, low = native.polynomial_design(self, X, orders or arrays.zeros(self.dimension), extended and not self.known)
  return self.known and arrays.scale_columns(B, self.known) or B, low
end

---@param z Array
---@param low? Array
---@return Array
function Polynomial:coefficients(z, low)
  local monomials = native.monomials(self, z, low)
  return self.present and arrays.scale_rows(monomials, self.present) + 0 or monomials
end

---The same basis for a fit in which these monomials are known to be absent, so that rounding does not show them.
---@param zeros Array
---@return PolynomialBasis
function Polynomial:with_zeros(zeros)
  local present = 1 - arrays.sign(arrays.accumulate(arrays.ones(#zeros), zeros, self.size))
  return setmetatable({ present = present }, { __index = self })
end

---@return Roughness
function Polynomial:ridge()
  return { A = arrays.rows(self:coefficients(arrays.eye(self.size)), 1, self.size - 1), definite = not self.known }
end

---@param k? integer
---@return Roughness
function Polynomial:smoothness(k)
  k = k or 2
  local box, rows, weights = {}, {}, {}
  for axis = 1, self.dimension do
    local half = self.half[axis] < math.huge and self.half[axis] or 0
    box[axis] = arrays.array { self.center[axis] - half, self.center[axis] + half }
  end
  check_memory(16.0 * self.size * (self.degree + 1.0) ^ self.dimension, "this smoothness")
  local nodes, sizes = quadrature.box(box, self.degree + 1)
  for i, derivatives in ipairs(Polynomial.exponents(self.dimension, k)) do
    rows[i] = self:design(nodes, derivatives)
    weights[i] = Polynomial.multinomial(derivatives) * sizes
  end
  return { A = arrays.stack(rows), weights = arrays.stack(weights) }
end

---@return integer
function Polynomial:piece_degree() return self.degree end

---@return Array
function Polynomial:covers()
  local half = self.half:map(finite_or_zero)
  return arrays.beside({ self.center - half, self.center + half }):t()
end

---JSON has no infinity: a half-width of 0 stands for it.
---@param i integer
---@return string
function Polynomial:label(i)
  local factors = {}
  for axis, power in ipairs(self.degrees:row(i)) do
    if power > 0 then factors[#factors + 1] = self:letter(axis) .. (power > 1 and ("^%d"):format(power) or "") end
  end
  return factors[1] and table.concat(factors, "*") or "constant"
end

---@return table
function Polynomial:saved()
  return {
    degree = self.degree,
    center = self.center,
    half = self.half:map(finite_or_zero),
  }
end

---@param saved Saved
---@return PolynomialBasis
function Polynomial.restore(saved)
  local center = saved:vector "center"
  local half = saved:vector("half", #center):map(function(h) return h > 0 and h or math.huge end)
  saved:require(#center > 0, "center")
  return Polynomial.new(saved:integer("degree", -1, MOST_DEGREE), center, half)
end

return Polynomial
