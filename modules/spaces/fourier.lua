-- 1, sin, cos, sin 2., cos 2., ... over a period.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local check = require "base.check"
local native = require "spaces.native"
local operator = require "linalg.operator"

---@class FourierBasis: Basis
---@field terms integer
---@field period number
local Fourier = Basis.class "fourier"
Fourier.dimension = 1
Fourier.constant = 1
Fourier.uniform = true
Fourier.regularizers = { ridge = true, smoothness = true, operator = true }

-- Far more harmonics than a dense design has room for.
local MOST_TERMS = 100000

---@param options table
---@return FourierBasis
function Fourier.options(options)
  options = check.options("space.fourier", options, { "terms", "period" })
  local terms = check.integer("space.fourier", "terms", options.terms, 0, MOST_TERMS)
  local period = check.positive("space.fourier", "the period", options.period or (2 * math.pi))
  return setmetatable({ terms = terms, period = period, size = 2 * terms + 1, periods = { period } }, Fourier)
end

---@param options FourierBasis
---@param use Use
---@return FourierBasis
function Fourier.bind(options, use)
  Basis.need_one_dimension(use, "fourier")
  local self = Fourier.options(options:saved())
  self.noise = arrays.EPSILON * self.terms * (1 + arrays.largest(use.sites) / self.period)
  return self
end

---@param X Array
---@param orders? Functional
---@return Array
function Fourier:design(X, orders) return native.fourier_design(self, X, orders and orders[1]) end

---The basis is orthogonal over a period, so the integral is a weighted sum of squared coefficients.
---@param k? integer
---@return Roughness
function Fourier:smoothness(k)
  local harmonics = arrays.range(1, self.terms)
  local rates = 2 * math.pi / self.period * arrays.flat(arrays.beside { harmonics, harmonics }:t())
  local gains = arrays.stack { arrays.array { k == 0 and 2 ^ 0.5 or 0 }, rates ^ (k or 2) }
  return { A = operator.selection(arrays.range(1, self.size), self.size, math.sqrt(self.period / 2) * gains) }
end

---@return Array
function Fourier:breaks() return arrays.linspace(0, self.period, 2 * self.terms + 2) end

---@param i integer
---@return string
function Fourier:label(i) -- luacheck: ignore self
  if i == 1 then return "constant" end
  return (i % 2 == 0 and "sin" or "cos") .. i // 2
end

---@return Array
function Fourier:covers() return arrays.array { 0, self.period } end

---@return table
function Fourier:saved() return { terms = self.terms, period = self.period } end

---@param saved Saved
---@return FourierBasis
function Fourier.restore(saved)
  local terms, period = saved:number "terms", saved:number "period"
  return Fourier.options { terms = terms, period = period }
end

return Fourier
