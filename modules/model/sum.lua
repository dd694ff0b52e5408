-- The basis of a predictor: a sum of functions, each of some of its coordinates and perhaps times another. Its
-- coefficients are theirs, one function's below the other's.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

---@class Summand
---@field place integer of its function among the bases
---@field scale number
---@field columns? Array the coordinates that the function takes; a variable takes none
---@field derivative? integer
---@field row? Array for a variable, what multiplies its entries
---@field times? integer the coordinate that multiplies it

---@class SumBasis: Basis
---@field bases Basis[]
---@field summands Summand[]
---@field extents Array a column for each coordinate: its least, median and greatest in the data
---@field offsets integer[] by place, the coefficients before its own
local Sum = Basis.class "sum"

---@param bases Basis[]
---@param summands Summand[]
---@param extents Array
---@return SumBasis
function Sum.new(bases, summands, extents)
  local self =
    { bases = bases, summands = summands, extents = extents, dimension = extents.cols, offsets = {}, size = 0 }
  for place, basis in ipairs(bases) do
    self.offsets[place] = self.size
    self.size = self.size + basis.size
  end
  for _, summand in ipairs(summands) do
    for axis, labels in pairs(bases[summand.place].labels or {}) do
      self.labels = self.labels or {}
      self.labels[assert(summand.columns)[axis]] = labels
    end
  end
  return setmetatable(self, Sum)
end

---@return boolean whether it is just one function's values
function Sum:is_plain()
  local only = #self.summands == 1 and self.summands[1]
  return only and only.scale == 1 and not (only.times or only.derivative)
end

---@param z Array
---@param place integer
---@return Array
function Sum:own(z, place) return arrays.rows(z, self.offsets[place], self.bases[place].size) end

---The function at some sites, as the parts of an expression.
---@param X Array
---@return FormPart[]
function Sum:parts_at(X)
  local parts = {}
  for i, summand in ipairs(self.summands) do
    local part = { place = summand.place, scale = summand.scale, derivative = summand.derivative }
    if summand.times then part.scale = summand.scale * X:col(summand.times) end
    if summand.columns then
      part.sites = arrays.take_columns(X, summand.columns)
    else
      part.map = operator.take_rows(operator.sparse(assert(summand.row):t()), arrays.ones(X.rows))
    end
    parts[i] = part
  end
  return parts
end

---A derivative of one summand's function, without its factors.
---@param summand Summand
---@param z Array
---@param X Array
---@param k integer
---@param axis integer
---@return Array|number
function Sum:factor(summand, z, X, k, axis)
  local basis, own = self.bases[summand.place], self:own(z, summand.place)
  if not summand.columns then return k == 0 and own:dot(summand.row) or 0 end
  local sites = arrays.take_columns(X, summand.columns)
  if k == 0 then return basis:values(own, sites, summand.derivative) end
  local along = arrays.where(summand.columns, axis - 1, axis)
  if #along == 0 then return 0 end
  if basis.dimension > 1 then return basis:gradient(own, sites):col(along[1]) end
  return basis:values(own, sites, k + (summand.derivative or 0))
end

---@param z Array
---@param X Array
---@param k? integer
---@param axis? integer
---@return Array
function Sum:values(z, X, k, axis)
  k = k or 0
  axis = axis or 1
  local total = 0 * (arrays.flaws(X) or arrays.zeros(X.rows))
  for _, summand in ipairs(self.summands) do
    local own = self:factor(summand, z, X, k, axis)
    if summand.times then own = X:col(summand.times) * own end
    if summand.times == axis and k > 0 then own = own + k * self:factor(summand, z, X, k - 1, axis) end
    total = total + summand.scale * own
  end
  return total
end

---@param z Array
---@return Array
function Sum:coefficients(z)
  local list = {}
  for place, basis in ipairs(self.bases) do
    list[place] = basis:coefficients(self:own(z, place))
  end
  return arrays.stack(list)
end

---@param axis integer
---@return Array
function Sum:breaks(axis)
  local list = { arrays.zeros(0) }
  for _, summand in ipairs(self.summands) do
    for _, along in ipairs(summand.columns and arrays.where(summand.columns, axis - 1, axis):totable() or {}) do
      list[#list + 1] = arrays.flat(self.bases[summand.place]:breaks(math.floor(along)))
    end
  end
  return arrays.stack(list)
end

---@return Array
function Sum:covers() return self.extents end

---@return string
function Sum:describe() return ("a sum of %d terms in %d coordinates"):format(#self.summands, self.dimension) end

return Sum
