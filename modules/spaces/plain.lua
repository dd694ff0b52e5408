-- The basis of a variable: its entries are the coefficients.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"

---@class PlainBasis: Basis
local Plain = Basis.class "variable"

---@param options { size: integer, scalar: boolean, cols?: integer }
---@return PlainBasis
function Plain.bind(options)
  local self = { size = options.size, cols = options.cols, dimension = 0, constant = options.scalar and 1 or nil }
  return setmetatable(self, Plain)
end

---The polynomials in the index, which differences annihilate.
---@param count integer
---@return Array, Array
function Plain:polynomials(count)
  local polynomial = require("spaces.polynomial").new(count - 1, arrays.zeros(1), arrays.ones(1))
  return polynomial:design(self.size > 1 and arrays.linspace(-1, 1, self.size) or arrays.zeros(1)),
    arrays.spread(self.size, count)
end

---@return string
function Plain:describe() return self.size == 1 and "a number" or ("%d numbers"):format(self.size) end

return Plain
