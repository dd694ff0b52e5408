-- One decomposition for every lambda in |A x - b|^2 + lambda |S x|^2: Elden's standard form, then its singular
-- values. S is zero on the free columns F, and S = Q R on the others, J. With A_F = [Q1 Q2] T,
-- Q2'A_J R^-1 = U diag(s) V', and all that a criterion asks for is a sum over s.
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---@class SpectralBackend: Backend
---@field slabs Slab[]
---@field data integer which slab is A, b
---@field free Array
---@field held Array
---@field root Root R
---@field T Array
---@field cross Array Q1'A_J
---@field level Array Q1'b
---@field values Array s^2
---@field signal Array U'Q2'b
---@field V Array
---@field rest number the squared residual that no x reaches
---@field logdet number the part that lambda does not change
local Spectral = require "base.class"()
Spectral.name = "spectral"

---@param S Operator
---@return Root?
local function root_of(S)
  if operator.is_dense(S) or operator.width(S) > 64 then
    return Triangle.new { matrix = Triangle.of(operator.dense(S):copy()) }
  end
  local R = require("linalg.band").qr(S, arrays.zeros(S.rows), math.max(operator.width(S), 1))
  return require("linalg.backends.banded").Root.new(R)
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
  local b = dense.apply_q(slabs[data].b:copy(), reflectors, tau, true)
  local V, values, U = root:half(arrays.rows(turned, m, A.rows - m):t()):svd()
  local z = arrays.rows(b, m, A.rows - m)
  local self = { slabs = slabs, data = data, free = free, held = held, root = root, T = T, V = V, values = values ^ 2 }
  self.cross, self.level, self.signal = arrays.rows(turned, 0, m), arrays.rows(b, 0, m), dense.product(U, z, true)
  self.rest = U.rows > U.cols and arrays.squares(z - U * self.signal) or 0
  self.logdet = root.logdet + 2 * arrays.log(arrays.abs(arrays.diagonal(T))):sum()
  return setmetatable(self, Spectral)
end

---The lambdas outside which the fit no longer changes.
---@return number, number
function Spectral:range()
  local largest = self.values:max()
  if largest == 0 then return 1, 1 end
  return 1e-4 * self.values:take(arrays.where(self.values, 1e-26 * largest)):min(), 1e4 * self.values:sum()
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

---The data's multiplier is 1. The factor has no covariance.
---@param multipliers number[]
---@return Factor
function Spectral:factor(multipliers)
  local lambda = multipliers[3 - self.data]
  local shifted = self.values + lambda
  local weight = arrays.sqrt(self.values) * self.signal / shifted
  local edf = (self.values / shifted):sum()
  local factor = { slabs = self.slabs, multipliers = multipliers }
  factor.logdet = self.logdet + #self.held * math.log(lambda) + arrays.log(shifted / lambda):sum()
  function factor.value(_, k)
    if k ~= self.data then return lambda * arrays.squares(weight) end
    return self.rest + arrays.squares(lambda * self.signal / shifted)
  end
  function factor.trace(_, k) return k == self.data and #self.free + edf or #self.held - edf end
  function factor.solve(_, g)
    local level = dense.solve_triangle(self.T, "U'", g:take(self.free))
    local h = self.root:half(g:take(self.held) - dense.product(self.cross, level, true))
    local along = dense.product(self.V, h, true)
    local w = self.V * (along / shifted)
    return self:unfold(self.V.rows > self.V.cols and w + (h - self.V * along) / lambda or w, level)
  end
  return setmetatable(factor, {
    __index = function(_, key) return key == "x" and self:unfold(self.V * weight, self.level) or nil end,
  }) --[[@as Factor]]
end

return Spectral
