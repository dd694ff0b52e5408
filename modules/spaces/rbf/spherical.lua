-- An rbf's polynomial on a sphere: one in the Cartesian coordinates, as a function of longitude and latitude. Since
-- the three squares add up to a constant, it has no term with the third one's.
local Basis = require "spaces.basis"
local Polynomial = require "spaces.polynomial"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local functionals = require "linalg.functionals"

---@class SphericalBasis: PolynomialBasis
---@field cartesian PolynomialBasis
---@field frame Frame
local Spherical = Basis.class "polynomial"

---@param whole PolynomialBasis in three coordinates
---@param frame Frame
---@return SphericalBasis
function Spherical.new(whole, frame)
  local kept = arrays.where(whole.degrees:col(3), -1, 1)
  local cartesian = copy(whole, { size = #kept, degrees = whole.degrees:take(kept), metric = whole.metric:take(kept) })
  cartesian.known = whole.known and whole.known:take(kept)
  local self = { cartesian = cartesian, frame = frame, dimension = 2, size = #kept }
  self.degree = whole.degree
  self.metric = cartesian.metric
  self.noise = whole.noise
  return setmetatable(self, Spherical)
end

---@param X Array
---@param orders? Functional at most the first
---@return Array
function Spherical:design(X, orders)
  local points = self.frame:points(X)
  if not orders then return (self.cartesian:design(points)) end
  local B = arrays.zeros(X.rows, self.size)
  for _, along in ipairs(self.frame:rates(X, orders[1] > 0 and 1 or 2)) do
    B = B + arrays.scale_rows(self.cartesian:design(points, functionals.along(along.axis, 3)), along.rate)
  end
  return B
end

---@param z Array
---@param X Array
---@return Array
function Spherical:gradient(z, X) return self.frame:gradient(X, self.cartesian:gradient(z, self.frame:points(X))) end

---@param z Array
---@return Array
function Spherical:coefficients(z) return self.cartesian:coefficients(z) end

---@return table
function Spherical:saved() return Polynomial.saved(self.cartesian) end

return Spherical
