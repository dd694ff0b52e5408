-- An rbf's polynomial on a sphere: one in the Cartesian coordinates, as a function of longitude and latitude. Since
-- the three squares add up to a constant, it has no term with the third one's.
local Basis = require "spaces.basis"
local Polynomial = require "spaces.polynomial"
local arrays = require "linalg.arrays"
local copy = require "base.copy"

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
---@return Array
function Spherical:design(X) return (self.cartesian:design(self.frame:points(X))) end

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
