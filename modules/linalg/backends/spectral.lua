-- One decomposition for every lambda in |A x - b|^2 + lambda |S x|^2: Elden's standard form, then its singular
-- values. S is zero on the free columns F, and S = Q R on the others, J. With A_F = [Q1 Q2] T,
-- Q2'A_J R^-1 = U diag(s) V', and all that a rule asks for is a sum over s. It stands in for another back end in a
-- search or a sweep, and so is in no plan.
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local band = require "linalg.band"
local banded = require "linalg.backends.banded"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---@class SpectralBackend
---@field slabs Slab[]
---@field data integer which slab is A
---@field free Array
---@field held Array
---@field root Root R
---@field reflectors Array Q1 and Q2
---@field tau Array
---@field T Array
---@field cross Array Q1'A_J
---@field values Array s^2
---@field U Array
---@field V Array
---@field logdet number the part that lambda does not change
---@field spectra table<Array, Spectrum> by right side
local Spectral = require "base.class"()

---A right side in the decomposition's coordinates.
---@class Spectrum
---@field level Array Q1'b
---@field signal Array U'Q2'b
---@field rest number the squared residual that no x reaches

---@class SpectralFactor: Factor
---@field backend SpectralBackend
---@field lambda number
---@field shifted Array s^2 + lambda
local SpectralFactor = require "base.class"()

-- Rotations are quicker than dense QR up to about this width of S.
local WIDEST_BAND = 64

-- The share of its column below which a pivot of S is nearly singular. The singular value that it would give leaves the
-- others no digits.
local LEAST_PIVOT = 1e-8

-- Squared singular values below this share of the largest are rounding.
local ROUNDING = 1e-26

-- Beyond this many times the squared singular values, lambda moves the fit by less than its inverse.
local BEYOND = 1e4

---@param S Operator
---@return Root?
local function root_of(S)
  if operator.is_dense(S) or operator.width(S) > WIDEST_BAND then
    local R = Triangle.of(operator.dense(S):copy())
    local pivots = arrays.abs(arrays.diagonal(R)) * arrays.reciprocal(arrays.sqrt(arrays.column_squares(R)))
    return #pivots > 0 and pivots:min() > LEAST_PIVOT and Triangle.new { matrix = R } or nil
  end
  return banded.Root.new((band.qr(S, arrays.zeros(S.rows, 0), math.max(operator.width(S), 1))))
end

---@param slabs Slab[] two
---@param data integer
---@param free Array
---@return SpectralBackend?
function Spectral.new(slabs, data, free)
  local A, m = operator.dense(slabs[data].A), #free
  local held = arrays.others(free, A.cols)
  local root = root_of(operator.take_columns(slabs[3 - data].A, held))
  if not root or #held == 0 or A.rows <= m then return nil end
  local reflectors = arrays.take_columns(A, free)
  local T, _, tau = Triangle.of(reflectors)
  local turned = dense.apply_q(arrays.take_columns(A, held), reflectors, tau, true)
  local V, values, U = root:half(arrays.rows(turned, m, A.rows - m):t()):svd()
  return setmetatable({
    slabs = slabs,
    data = data,
    free = free,
    held = held,
    root = root,
    reflectors = reflectors,
    tau = tau,
    T = T,
    cross = arrays.rows(turned, 0, m),
    values = values ^ 2,
    U = U,
    V = V,
    logdet = root.logdet + 2 * arrays.log(arrays.abs(arrays.diagonal(T))):sum(),
    spectra = setmetatable({}, { __mode = "k" }),
  }, Spectral)
end

---@param sides Array[]
---@return Spectrum
function Spectral:spectrum(sides)
  local b, m = sides[self.data], #self.free
  if not self.spectra[b] then
    local turned = dense.apply_q(b:copy(), self.reflectors, self.tau, true)
    local z = arrays.rows(turned, m, #b - m)
    local signal = dense.product(self.U, z, true)
    local rest = self.U.rows > self.U.cols and arrays.squares(z - self.U * signal) or 0
    self.spectra[b] = { level = arrays.rows(turned, 0, m), signal = signal, rest = rest }
  end
  return self.spectra[b]
end

---@return Limits
function Spectral:limits()
  local largest = self.values:max()
  if largest == 0 then return { low = 1, high = 1 } end
  local least = self.values:take(arrays.where(self.values, ROUNDING * largest)):min()
  return { low = least / BEYOND, high = BEYOND * self.values:sum() }
end

---x from its part in standard form, w = R x_J, and the right side of T x_F + Q1'A_J x_J.
---@param w Array
---@param level Array
---@return Array
function Spectral:unfold(w, level)
  local held = self.root:back(w)
  local free = dense.solve_triangle(self.T, "U", level - self.cross * held)
  return arrays.accumulate(arrays.stack { held, free }, arrays.stack { self.held, self.free }, #held + #free)
end

---The data's weight is 1. The factor has no covariance.
---@param weights number[]
---@return SpectralFactor
function Spectral:factor(weights)
  local lambda = weights[3 - self.data]
  local shifted = self.values + lambda
  local logdet = self.logdet + #self.held * math.log(lambda) + arrays.log(shifted / lambda):sum()
  local factor = { backend = self, slabs = self.slabs, weights = weights, lambda = lambda, shifted = shifted }
  factor.logdet = logdet
  return setmetatable(factor, SpectralFactor)
end

---@param sides Array[]
---@return Estimate
function SpectralFactor:fit(sides)
  local backend = self.backend
  local spectrum = backend:spectrum(sides)
  local along = arrays.sqrt(backend.values) * spectrum.signal / self.shifted
  local values = {}
  values[backend.data] = spectrum.rest + arrays.squares(self.lambda * spectrum.signal / self.shifted)
  values[3 - backend.data] = self.lambda * arrays.squares(along)
  return { values = values, x = function() return backend:unfold(backend.V * along, spectrum.level) end }
end

---@param k integer
---@return number
function SpectralFactor:trace(k)
  local backend = self.backend
  local edf = (backend.values / self.shifted):sum()
  return k == backend.data and #backend.free + edf or #backend.held - edf
end

---@return number
function SpectralFactor:edf() return self:trace(self.backend.data) end

---@param _ table
---@param rows integer
---@return number
function SpectralFactor:rdf(_, rows) return rows - self:edf() end

---@param g Array
---@return Array
function SpectralFactor:solve(g)
  local backend, V = self.backend, self.backend.V
  local level = dense.solve_triangle(backend.T, "U'", g:take(backend.free))
  local h = backend.root:half(g:take(backend.held) - dense.product(backend.cross, level, true))
  local along = dense.product(V, h, true)
  local w = V * (along / self.shifted)
  if V.rows > V.cols then w = w + (h - V * along) / self.lambda end
  return backend:unfold(w, level)
end

return Spectral
