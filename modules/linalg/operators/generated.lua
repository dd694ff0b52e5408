-- A dense design too large to hold: its rows are made from their sites when they are wanted.
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local dense = require "linalg.dense"

---What a space supplies for it.
---@class Generator
---@field cols integer
---@field rows fun(X: Array): Array the design at some sites
---@field apply fun(X: Array, z: Array): Array that design times z
---@field adjoint fun(X: Array, y: Array): Array its transpose times y

---@class Generated: Implicit
---@field generator Generator
---@field sites Array
---@field scale? Array by row
local Generated = require "base.class"()

---@param generator Generator
---@param sites Array
---@return Generated
function Generated.new(generator, sites)
  return setmetatable({ generator = generator, sites = sites, rows = sites.rows, cols = generator.cols }, Generated)
end

---@param v Array a vector; or a matrix, for which the rows are made
---@param transpose? boolean
---@return Array
function Generated:apply(v, transpose)
  if v.cols > 1 then return dense.product(self:dense(), v, transpose) end
  if transpose then return self.generator.adjoint(self.sites, v * (self.scale or 1)) end
  return self.generator.apply(self.sites, v) * (self.scale or 1)
end

---@return Array
function Generated:dense()
  local A = self.generator.rows(self.sites)
  return self.scale and arrays.scale_rows(A, self.scale) or A
end

---@param indices Array
---@return Generated
function Generated:take_rows(indices)
  local scale = self.scale and self.scale:take(indices)
  return copy(self, { sites = self.sites:take(indices), rows = #indices, scale = scale })
end

---@param d Array
---@return Generated
function Generated:scale_rows(d) return copy(self, { scale = d * (self.scale or 1) }) end

return Generated
