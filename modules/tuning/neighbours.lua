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

-- A value is far at this many times the data's robust spread from their median.
local SPREADS = 8

-- How many times more often than by chance gross outliers must have one another for neighbours.
local TOGETHER = 3

-- The ways to pick four of seven neighbours, and the expected number of such groups of outliers that is neglected.
local MAJORITIES, UNLIKELY = 35, 0.003

---On a line a site's nearest are a run of the sorted ones, which reaches back while that is nearer than going on.
---@param x Array
---@param b Array
---@return Array a row for each site
local function along_line(x, b)
  local n, order = #x, arrays.order(x)
  local sorted = x:take(order)
  local padded = arrays.stack { arrays.constant(COUNT - 1, -math.huge), sorted, arrays.constant(COUNT - 1, math.huge) }
  local first = arrays.range(1, n)
  for back = 1, COUNT - 1 do
    local behind = sorted - arrays.rows(padded, COUNT - 1 - back, n)
    local ahead = arrays.rows(padded, 2 * COUNT - 1 - back, n) - sorted
    arrays.add(first, (ahead - behind):above(0), -1)
  end
  local runs, ordered = {}, b:take(order)
  for k = 1, COUNT do
    runs[k] = ordered:take(first + (k - 1))
  end
  return arrays.accumulate(arrays.beside(runs), order, n)
end

---@param X Array
---@param b Array
---@return Array likewise
local function in_space(X, b)
  local _, columns = patterns.triplets(native.nearest(X, X:copy(), COUNT, 0))
  return arrays.reshape(b:take(columns), COUNT, #b):t()
end

---The values at each site's nearest sites, itself among them, from the least to the greatest.
---@param X Array
---@param b Array
---@return Array[]
local function sorted_neighbours(X, b)
  -- A site's own row is not among its neighbours if many share it, which does no harm. Units should not matter.
  local low, high = arrays.column_ranges(X)
  X = arrays.scale_columns(X, arrays.reciprocal(high - low), low)
  X = X + 1e-10 * arrays.reshape(arrays.sampler():uniform(X.rows * X.cols), X.rows, X.cols)
  local values = X.cols == 1 and #b >= COUNT and along_line(arrays.flat(X), b) or in_space(X, b)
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

---The ways in which rows can be neighbours: by each function's sites in up to three dimensions, or else in order.
---@param term Term
---@return Array[]
local function layouts(term)
  local list, ordered = {}, false
  for _, part in ipairs(term.parts) do
    local plain = part.sites and not part.map and part.sites.cols <= 3 and part.sites.rows == #term.b
    list[#list + 1] = plain and part.sites or nil
    ordered = ordered or not plain
  end
  list[#list + 1] = ordered and arrays.range(1, #term.b) or nil
  return list
end

---@param X Array
---@param b Array
---@return Array low, Array high about each row's neighbours' median, with room for the noise and the local slope
local function bounds_along(X, b)
  local sorted, center = sorted_neighbours(X, b), (COUNT + 1) // 2
  local middle = sorted[center]
  local slope = arrays.lesser(sorted[center + 2] - middle, middle - sorted[center - 2])
  local room = SLOPES * slope + NOISES * math.max(noise.of(b - middle), noise.floor(b))
  return middle - room, middle + room
end

---@param term Term
---@param b Array
---@return Array clipped each value as little as any layout would: a peak is one in some layout, an outlier in none
---@return Array gross 1 for those that lay beyond their bounds by more than these are apart, and else 0
local function least_clipped(term, b)
  local low, high
  for _, X in ipairs(layouts(term)) do
    local own_low, own_high = bounds_along(X, b)
    low = low and arrays.lesser(low, own_low) or own_low
    high = high and arrays.greater(high, own_high) or own_high
  end
  local clipped = arrays.lesser(arrays.greater(b, low), high)
  return clipped, arrays.sign(arrays.positive_part(arrays.abs(term.b - clipped) - (high - low)))
end

---The data without what looks like an outlier. Far values that are many, or equal like the code for a missing one, can
---be a majority among some neighbours, and are all taken for outliers.
---@param term Term
---@return Array, Array? 1 for each gross outlier, if any were looked for
function neighbours.clipped(term)
  local b = term.b
  local middle, room = b:median(), SPREADS * noise.spread(b)
  local far = arrays.where(arrays.abs(b - middle), room)
  if #b < 2 * COUNT then return arrays.clip(b, middle - room, middle + room) end
  if #far == 0 and #term.parts > 1 then return b end
  local clipped, gross = least_clipped(term, b)
  if #far <= COUNT // 2 then return clipped, gross end
  local lone = #arrays.where(arrays.abs(b - clipped):take(far), 0)
  local _, values = arrays.distinct(b:take(far))
  if #b * MAJORITIES * (lone / #b) ^ 4 < UNLIKELY and #values > #far / 2 then return clipped, gross end
  local marks = arrays.marks(far, #b)
  return least_clipped(term, (1 - marks) * b + marks * middle)
end

---Whether gross outliers lie together far more often than chance would have it, as the rows of a narrow peak do.
---@param term Term
---@param marks Array
---@return boolean
function neighbours.clustered(term, marks)
  local count, n = marks:sum(), #marks
  if count < 2 then return false end
  for _, X in ipairs(layouts(term)) do
    local together = marks:dot(sorted_neighbours(X, marks)[COUNT - 1])
    local by_chance = count * (count - 1) * (COUNT - 1) / n
    if together > count / 2 and together > TOGETHER * by_chance then return true end
  end
  return false
end

return neighbours
