-- A robust first look at a loss's data, before any fit.
local arrays = require "linalg.arrays"
local native = require "kernels.native"
local noise = require "losses.noise"
local patterns = require "linalg.patterns"

local neighbours = {}

-- The neighbours whose median a value is compared with: three outliers together leave it alone.
local COUNT = 7

-- A value may lie this many times the local slope and that many times the noise from that median.
local SLOPES, NOISES = 10, 4

-- Without neighbours, a value may lie this many times the data's robust spread from their median.
local SPREADS = 8

---The values at each site's nearest sites, itself among them, from the least to the greatest.
---@param X Array
---@param b Array
---@return Array[]
local function sorted_neighbours(X, b)
  -- A site's own row is not among its neighbours if many share it, which does no harm. Units should not matter.
  local low, high = arrays.column_ranges(X)
  X = arrays.scale_columns(X, arrays.reciprocal(high - low), low)
  X = X + 1e-10 * arrays.reshape(arrays.sampler():uniform(X.rows * X.cols), X.rows, X.cols)
  local _, columns = patterns.triplets(native.nearest(X, X:copy(), COUNT, 0))
  local values = arrays.reshape(b:take(columns), COUNT, #b):t()
  local sorted = {}
  for count = 1, COUNT do
    local new = values:col(count)
    for i, value in ipairs(sorted) do
      sorted[i], new = arrays.lesser(value, new), arrays.greater(value, new)
    end
    sorted[count] = new
  end
  return sorted
end

---The sites of a term that is one function's plain values, in up to three dimensions; or the places in a signal.
---@param term Term
---@return Array?
local function sites_of(term)
  local part = term.parts[1]
  if #term.parts > 1 or part.map or part.derivative or type(part.scale) ~= "number" or #term.b < 2 * COUNT then
    return nil
  end
  if part.sites then return part.sites.cols <= 3 and part.sites or nil end
  return not part.unknown.options.cols and arrays.range(1, #term.b) or nil
end

---The data, with each clipped toward the median of its neighbours, with room for the noise and the local slope.
---@param term Term
---@return Array
function neighbours.clipped(term)
  local X, b = sites_of(term), term.b
  if not X then
    local middle, room = b:median(), SPREADS * noise.spread(b)
    return arrays.clip(b, middle - room, middle + room)
  end
  local sorted, center = sorted_neighbours(X, b), (COUNT + 1) // 2
  local middle = sorted[center]
  local slope = arrays.lesser(sorted[center + 1] - middle, middle - sorted[center - 1])
  local room = SLOPES * slope + NOISES * math.max(noise.of(b - middle), noise.floor(b))
  return middle + arrays.lesser(arrays.greater(b - middle, -room), room)
end

return neighbours
