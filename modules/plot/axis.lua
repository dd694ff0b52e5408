-- An axis: its range, its ticks, and the map from values to fractions of the panel. gnuplot sees only fractions.
local arrays = require "linalg.arrays"
local ticks = require "plot.ticks"

---What the user and the layers ask of an axis.
---@class AxisWish
---@field name? string
---@field log? boolean
---@field dates? boolean
---@field cyclic? boolean whether it is one period
---@field whole? boolean whether only whole numbers mean anything
---@field reversed? boolean
---@field tight? boolean whether the range is to have no margin
---@field range? number[]
---@field categories? string[] the texts at 1, 2, ...

---@class Axis: AxisWish
---@field low number
---@field high number
local Axis = require "base.class"()

local LARGEST, MARGIN = 1.7976931348623157e308, 0.035

---The finite elements, and on a logarithmic axis the positive ones.
---@param values Array
---@param log? boolean
---@return Array
function Axis.usable(values, log)
  return arrays.flat(values):take(arrays.where(values, log and 0 or -math.huge, LARGEST))
end

---@param low number
---@param high number
---@param margin number
---@return number, number
local function widened(low, high, margin)
  if low > high then return 0, 1 end
  local size, half = math.max(-low, high), high / 2 - low / 2
  local extra = half > math.max(1e-14 * size, 1e-300) and 2 * margin * half or size > 1e-290 and size / 20 or 1
  return math.max(low - extra, -LARGEST), math.min(high + extra, LARGEST)
end

---@param wish AxisWish
---@param shown Array[] all that it must hold
---@return Axis
function Axis.new(wish, shown)
  local self, low, high = setmetatable({}, Axis), math.huge, -math.huge
  for key, value in pairs(wish) do
    self[key] = value
  end
  for _, values in ipairs(wish.range and { arrays.array(wish.range) } or shown) do
    local least, most = arrays.column_ranges(Axis.usable(values, wish.log))
    low, high = math.min(low, least[1]), math.max(high, most[1])
  end
  local margin = (wish.tight or wish.range) and 0 or MARGIN
  if wish.categories and not wish.range then
    low, high, margin = math.min(low, 0.5), math.max(high, #wish.categories + 0.5), 0
  elseif wish.dates and low == high then
    low, high = low - 86400, high + 86400
  end
  if wish.log and low <= high then
    low, high = widened(math.log(low), math.log(high), margin)
    self.low, self.high = math.max(math.exp(low), 5e-324), math.min(math.exp(high), LARGEST)
  elseif wish.log then
    self.low, self.high = 1, 10
  else
    self.low, self.high = widened(low, high, margin)
  end
  return self
end

---@generic T: number|Array
---@param values T
---@return T
function Axis:place(values)
  local low, high = self.low, self.high
  if self.log then
    values, low, high = arrays.log(values), math.log(low), math.log(high)
  end
  local fraction = (values / 2 - low / 2) / (high / 2 - low / 2)
  return self.reversed and 1 - fraction or fraction
end

---@param count integer
---@return Tick[]
function Axis:candidates(count)
  if self.categories then
    local list = {}
    for k = 1, #self.categories, math.ceil(#self.categories / count) do
      list[#list + 1] = { at = k, text = self.categories[k] }
    end
    return list
  end
  if self.log then return ticks.log(self.low, self.high, count) end
  if self.dates then return ticks.dates(self.low, self.high, count, self.cyclic) end
  return ticks.linear(self.low, self.high, count, self.whole)
end

---The ticks, at fractions: as many as look well and leave their texts clear of each other.
---@param length number of the axis
---@param spacing number that ticks should keep
---@param extent fun(text: string): number of a text along the axis, with the space beside it
---@param typeset boolean
---@return Tick[]
function Axis:ticks(length, spacing, extent, typeset)
  local list = {}
  for count = self.categories and math.min(#self.categories, 200) or math.max(length // spacing, 6), 1, -1 do
    local last, clear = nil, true
    list = self:candidates(count)
    for _, tick in ipairs(list) do
      tick.at = self:place(tick.at)
      if tick.text then
        tick.text = typeset and not self.categories and ticks.typeset(tick.text) or tick.text
        clear = clear
          and not (last and math.abs(tick.at - last.at) * length < (extent(tick.text) + extent(last.text)) / 2)
        last = tick
      end
    end
    if clear then break end
  end
  return list
end

return Axis
