-- Where a spline's knots go. Under its own smoothness, the best function of all for values at some sites is the natural
-- spline with a knot at each (Schoenberg). Where a derivative is given the knot is multiple, and close knots stand in.
local arrays = require "linalg.arrays"
local native = require "spaces.native"
local operator = require "linalg.operator"

local placement = {}

-- Distinct sites above which fewer knots may serve, and the knots to try first: alone, and in an additive model.
local MOST_KNOTS, MOST_ADDITIVE_KNOTS = 2000, 300
local FIRST_KNOTS, FIRST_ADDITIVE_KNOTS = 160, 32

-- The same limit in an additive model with several lambdas to choose, whose search takes hundreds of dense factors.
local MOST_SEARCHED_KNOTS = 60

-- By order, lower limits of the same kind: on closer knots the highest derivatives, which carry the function beyond
-- the data, would be mostly rounding.
local MOST_STABLE_KNOTS = { [5] = 300, [6] = 100, [7] = 50, [8] = 36 }

-- Across knots that span the share s of the range, a derivative of order m loses the factor s^(m - 1) of its digits.
-- This factor leaves seven. Knots that are many may yet lie as close as that share of their mean gap.
local DIGITS_LOST, OF_MEAN_GAP = 1e-9, 0.05

-- One knot in so many at each end may be a stray, such as a date of zero. The range then counts as at most that many
-- times the others', which would otherwise look crowded.
local STRAYS, MOST_RANGE = 20, 10

-- The share of a gap between knots that stand for a multiple one. The fit errs by about as much of its bend there.
local CLOSE = 1e-4

-- An equality gets at most so many knots for each row: enough for differences, and few for a mean over all the sites.
local KNOTS_PER_ROW = 2

---The distinct values of the sorted x. Around a period, values that only the wrapping's rounding parts are one.
---@param x Array
---@param period? number
---@param unwrapped Array the values before wrapping
---@return Array
local function distinct(x, period, unwrapped)
  if not period then return native.thin_knots(x, 0, 1, 0) end
  local near = 4 * arrays.EPSILON * (arrays.largest(unwrapped) + period)
  x = native.thin_knots(x, near, 1, 0)
  if #x > 1 and x[1] + period - x[#x] <= near then return arrays.rows(x, 0, #x - 1) end
  return x
end

---All the values of some vectors as knots: within the period, rising and distinct.
---@param list Array[]
---@param period? number
---@return Array
function placement.union(list, period)
  local all = arrays.flat(arrays.stack(list))
  local x = period and native.wrap(all, period) or all
  return distinct(x:take(arrays.order(x)), period, all)
end

---The length of the gap after each knot; the last has one only around a period.
---@param knots Array
---@param period? number
---@return Array
function placement.gaps(knots, period)
  return arrays.diff(period and arrays.stack { knots, arrays.array { knots[1] + period } } or knots)
end

---The distinct sites that may be knots. All the sites are left in order in the cache, for the test of the residuals.
---@param use Use
---@param period? number
---@return Array
function placement.sites(use, period)
  local found = use.cache
  if found.distinct then return found.distinct end
  local x = period and native.wrap(use.sites, period) or use.sites
  found.order = arrays.order(x)
  found.sorted = arrays.flat(x):take(found.order)
  if use.basis_sites == use.sites then
    found.distinct = distinct(found.sorted, period, use.sites)
  else
    found.distinct = placement.union({ use.basis_sites }, period)
  end
  return found.distinct
end

---The knots that the user listed, and the outermost sites if they lie beyond.
---@param given Array
---@param sites Array
---@param period? number
---@return Array
function placement.given(given, sites, period)
  local list = { given }
  if not period and sites[1] < given:min() then list[#list + 1] = arrays.array { sites[1] } end
  if not period and sites[#sites] > given:max() then list[#list + 1] = arrays.array { sites[#sites] } end
  return placement.union(list, period)
end

---@param sites Array
---@param count integer
---@param period? number
---@return Array
function placement.quantiles(sites, count, period)
  if count >= #sites then return sites end
  if period then return sites:take(arrays.rows(arrays.spread(#sites + 1, count + 1), 0, count)) end
  return sites:take(arrays.spread(#sites, count))
end

---How many knots to start from, if fewer than the sites may serve.
---@param sites Array
---@param order integer
---@param use Use
---@return integer?
function placement.first_count(sites, order, use)
  local stable = MOST_STABLE_KNOTS[order] or MOST_KNOTS
  local most = math.min(use.additive and MOST_ADDITIVE_KNOTS or MOST_KNOTS, stable)
  if use.additive and use.autos > 1 then most = math.min(most, MOST_SEARCHED_KNOTS) end
  if not use.penalized or use.losses == 0 or #sites <= most then return nil end
  return math.min(use.additive and FIRST_ADDITIVE_KNOTS or FIRST_KNOTS, stable // 2)
end

---`count` of the sites, and those of the equalities, which could not be met without. Quantiles alone would leave thin
---tails and lone sites with hardly a knot, so the sites are ranked by their number and their distance together.
---@param sites Array
---@param count integer
---@param use Use
---@param period? number
---@return Array
function placement.fewer(sites, count, use, period)
  if count >= #sites then return sites end
  local list = { native.blended_knots(sites, count) }
  for _, placed in ipairs(use.parts) do
    local own = placed.sites
    if own and placed.term.role == "equality" then
      local most = placed.part.map and KNOTS_PER_ROW * placed.part.count or own.rows
      list[#list + 1] = arrays.flat(own):take(arrays.spread(own.rows, math.min(own.rows, most)))
    end
  end
  return placement.union(list, period)
end

---The least that `order` gaps in a row may span.
---@param knots Array
---@param order integer
---@param period? number
---@return number
local function least_span(knots, order, period)
  local stray = #knots // STRAYS
  local length = period or math.min(knots[#knots] - knots[1], MOST_RANGE * (knots[#knots - stray] - knots[1 + stray]))
  return math.min(DIGITS_LOST ^ (1 / (order - 1)), OF_MEAN_GAP / #knots) * length
end

---Where the problem takes a derivative of order k, the best function has k continuous derivatives fewer. The knot
---there gets k more close after it, or before it if it is the last.
---@param knots Array
---@param order integer
---@param use Use
---@param period? number
---@return Array
function placement.for_derivatives(knots, order, use, period)
  local list = { knots }
  for _, placed in ipairs(#knots > 1 and use.parts or {}) do
    local k = placed.part.derivative and placed.part.derivative[use.axis or 1] or 0
    -- Where there are more such sites than knots, growth decides how many are needed.
    if k > 0 and k < order and placed.sites.rows <= math.max(#knots, MOST_KNOTS) then
      local gaps = placement.gaps(knots, period)
      local steps = arrays.greater(CLOSE * gaps, 2 * least_span(knots, order, period))
      steps = arrays.lesser(steps, gaps / (2 * order))
      if not period then steps = arrays.stack { steps, arrays.array { -steps[#steps] } } end
      local hats = native.spline_design({ knots = knots, order = 1, period = period }, placed.sites)
      local at = arrays.where(operator.column_squares(hats), 1 / 2)
      for i = 1, k do
        list[#list + 1] = knots:take(at) + i * steps:take(at)
      end
    end
  end
  if #list == 1 then return knots end
  return placement.union(list, period)
end

---Knots so crowded that a derivative across them would be mostly rounding are thinned: the fit cannot bend at that
---scale, unless the problem finds otherwise and asks for a shorter span.
---@param knots Array
---@param order integer
---@param period? number
---@param shorter? number
---@return Array, number span
function placement.thinned(knots, order, period, shorter)
  local span = shorter or least_span(knots, order, period)
  knots = native.thin_knots(knots, 0, order, span)
  if period and #knots > 1 and knots[1] + period - knots[#knots] < span then
    knots = arrays.rows(knots, 0, #knots - 1)
  end
  return knots, span
end

---Too few knots for a basis are made up with others.
---@param knots Array
---@param order integer
---@param period? number
---@return Array
function placement.enough(knots, order, period)
  while period and #knots < 2 * order do
    local more = arrays.stack { knots, native.wrap(knots + placement.gaps(knots, period) / 2, period) }
    knots = more:take(arrays.order(more))
  end
  if #knots > 1 then return knots end
  return arrays.array { knots[1], knots[1] + math.max(math.abs(knots[1]), 1) }
end

return placement
