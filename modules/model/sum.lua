-- The basis of a predictor: a sum of functions, each of some of its coordinates and perhaps times another. Its
-- coefficients are theirs, one function's below the other's.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local boxes = require "spaces.boxes"
local functionals = require "linalg.functionals"
local intervals = require "spaces.intervals"
local operator = require "linalg.operator"

---@class Summand
---@field place? integer of its function among the bases; a constant or an offset has none
---@field scale number
---@field columns? Array the coordinates that the function takes; a variable takes none
---@field derivative? Functional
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
  self.integrates = true
  for _, summand in ipairs(summands) do
    local own_factor = summand.times
      and summand.columns
      and #arrays.where(summand.columns, summand.times - 1, summand.times) > 0
    if summand.derivative or own_factor then self.integrates = false end
    for axis, labels in pairs(summand.place and bases[summand.place].labels or {}) do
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
  for _, summand in ipairs(self.summands) do
    local part = { place = summand.place, scale = summand.scale, derivative = summand.derivative }
    if summand.times then part.scale = summand.scale * X:col(summand.times) end
    if summand.columns then
      part.sites = arrays.take_columns(X, summand.columns)
    elseif summand.row then
      part.map = operator.take_rows(operator.sparse(summand.row:t()), arrays.ones(X.rows))
    end
    parts[#parts + 1] = summand.place and part or nil
  end
  return parts
end

---A derivative of one summand's function, without its factors.
---@param summand Summand
---@param z Array
---@param X Array
---@param orders Array by coordinate
---@return Array|number
function Sum:factor(summand, z, X, orders)
  if not summand.place then return orders:sum() == 0 and 1 or 0 end
  local basis, own = self.bases[summand.place], self:own(z, summand.place)
  if not summand.columns then return orders:sum() == 0 and own:dot(summand.row) or 0 end
  local seen = orders:take(summand.columns)
  if seen:sum() < orders:sum() then return 0 end
  if summand.derivative then seen = seen + arrays.array(summand.derivative) end
  return basis:values(own, arrays.take_columns(X, summand.columns), functionals.derivative(seen))
end

---A summand's mean is its function's over its own coordinates, times that of the one that multiplies it.
---@param z Array
---@param B Array boxes
---@return Array
function Sum:means(z, B)
  local low, high = boxes.corners(B)
  local total = arrays.zeros(B.rows)
  for _, summand in ipairs(self.summands) do
    local mean = arrays.ones(B.rows)
    if summand.columns then
      local a, b = arrays.take_columns(low, summand.columns), arrays.take_columns(high, summand.columns)
      local _, volumes = boxes.between(a, b)
      mean = intervals.values(self.bases[summand.place], self:own(z, summand.place), a, b)
      mean = mean * arrays.reciprocal(volumes)
    elseif summand.row then
      mean = mean * self:own(z, summand.place):dot(summand.row)
    end
    if summand.times then mean = mean * (low:col(summand.times) + high:col(summand.times)) / 2 end
    total = total + summand.scale * mean
  end
  return total
end

---@param z Array
---@param X Array
---@param functional? Functional
---@return Array
function Sum:values(z, X, functional)
  if functional == functionals.MEANS then return self:means(z, X) end
  local orders = functional and arrays.array(functional) or arrays.zeros(self.dimension)
  local total = 0 * (arrays.flaws(X) or arrays.zeros(X.rows))
  for _, summand in ipairs(self.summands) do
    local own, times = self:factor(summand, z, X, orders), summand.times
    if times then own = X:col(times) * own end
    if times and orders[times] > 0 then
      own = own + orders[times] * self:factor(summand, z, X, orders - arrays.marks(arrays.array { times }, #orders))
    end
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

---@param axis integer
---@return number
function Sum:farthest(axis)
  local least = math.huge
  for _, summand in ipairs(self.summands) do
    for _, along in ipairs(summand.columns and arrays.where(summand.columns, axis - 1, axis):totable() or {}) do
      least = math.min(least, self.bases[summand.place]:farthest(math.floor(along)))
    end
  end
  return least
end

---@return Array
function Sum:covers() return self.extents end

---@return string
function Sum:describe() return ("a sum of %d terms in %d coordinates"):format(#self.summands, self.dimension) end

return Sum
