-- How well a kernel predicts into gaps. Holes of several sizes, down to one site, are cut from the data, and each is
-- kriged from the sites around it. With Pi the map from a region's data to its coefficients c, the errors in a hole B
-- are (Pi_BB)^-1 c_B, so one factor serves all its holes.
--
-- The likelihood would not do. Nearly all of it is prediction from next neighbours, and data that are smooth at that
-- distance and rough beyond it then get a kernel that carries the slopes at a gap's edge far into it.
local Dense = require "kriging.dense"
local arrays = require "linalg.arrays"
local check = require "base.check"
local dense = require "linalg.dense"
local nearby = require "tuning.nearby"

---Some sites that are solved for together. Its first sites are the core, from which the holes are cut.
---@class Region
---@field sites Array
---@field core integer
---@field holes { class: string, sites: Array }[] by place in the core; those of one class are averaged
---@field singly boolean whether each site of the core is a hole too

---@class Gaps
---@field regions Region[]
---@field values Array by center, a column for each output
---@field weights Array
local Gaps = require "base.class"()

-- A region has a core, a rim of all the next sites, and ever fewer of those beyond, out to the farthest.
local CORE, RIM, BEYOND = 160, 120, 100

-- The sites in a hole. None takes more than this share of them all.
local SIZES, LARGEST_SHARE = { 4, 16, 50, CORE }, 1 / 8

-- The holes of each size where there is only one region. Otherwise they cover each core about once.
local MOST_HOLES = 100

-- The most regions among all the sites, and among sites thinned by that factor, again and again, for wider gaps.
local REGIONS, THINNED_REGIONS, THINNING = 32, 12, 16

-- The share of the data's squares that rounding leaves in the errors, where every kernel is exact.
local ROUNDING = 1e-24

-- The least share of the errors that is taken to be more than noise: the holes cannot measure a smaller one.
local LEAST_EXCESS = 0.02

---@param points Array of a core, whose middle comes first
---@param most number sites in a hole
---@param label string
---@param count? integer of the holes of each size
---@return { class: string, sites: Array }[]
local function holes_in(points, most, label, count)
  local holes = {}
  for _, size in ipairs(SIZES) do
    local centers = arrays.spread(points.rows, math.min(count or points.rows // size, points.rows))
    for _, center in ipairs(size <= most and centers:totable() or {}) do
      holes[#holes + 1] = { class = label .. size, sites = nearby(points, size == points.rows and 1 or center, size) }
    end
  end
  return holes
end

---@param points Array in random order
---@param center integer
---@return Array rows
local function around(points, center)
  local list = { nearby(points, center, CORE + RIM) }
  local levels = math.ceil(math.log(points.rows / (CORE + RIM), 4))
  local each = BEYOND // levels
  for level = 1, levels do
    -- A leading part of the points, so thin that `each` of it lie in a ring four times as large as the one before.
    local count = math.min(math.ceil(points.rows * each / (3 * (CORE + RIM) * 4 ^ (level - 1))), points.rows)
    local some = arrays.stack { arrays.rows(points, 0, count), points:take { center } }
    local near = nearby(some, count + 1, 4 * each // 3)
    list[#list + 1] = near:take(arrays.where(near, 0, count))
  end
  local rows = arrays.stack(list)
  local _, first = arrays.distinct(rows)
  return rows:take(first:take(arrays.order(first)))
end

---@param points Array
---@param values Array
---@param weights Array
---@return Gaps
function Gaps.new(points, values, weights)
  local n, regions = points.rows, {}
  local order = arrays.sampler():permutation(n)
  local count = n
  repeat
    local some, label = arrays.rows(order, 0, count), count .. " "
    local thinned, most = points:take(some), LARGEST_SHARE * count
    if count <= CORE + RIM + BEYOND then
      local holes = holes_in(thinned, most, label, MOST_HOLES)
      regions[#regions + 1] = { sites = some, core = count, holes = holes, singly = count == n }
    else
      for center = 1, math.min(count == n and REGIONS or THINNED_REGIONS, math.ceil(3 * count / CORE)) do
        local sites = some:take(around(thinned, center))
        local holes = holes_in(points:take(arrays.rows(sites, 0, CORE)), most, label)
        regions[#regions + 1] = { sites = sites, core = CORE, holes = holes, singly = count == n }
      end
    end
    count = count // THINNING
  until count < CORE
  return setmetatable({ regions = regions, values = values, weights = weights }, Gaps)
end

---Adds the squared errors in a region's holes to the totals of their classes.
---@param region Region
---@param basis RbfBasis on all the centers
---@param lambda number
---@param totals table<string, Array> by class, for each output
---@param counts table<string, integer> of the sites in them
---@return boolean whether rounding has left them all determined
function Gaps:add(region, basis, lambda, totals, counts)
  local weights = self.weights:take(region.sites)
  local smoother = Dense.new(basis:on_centers(region.sites), weights, { tolerance = 1 })
  local inverse = #weights > smoother.nullity + 1 and smoother:at(lambda, true)
  if not inverse then return false end
  local core = arrays.rows(arrays.order(smoother.order), 0, region.core)
  local units = arrays.take_columns(arrays.eye(#weights), core)
  local Pi = inverse.apply(units):take(core)
  local c = inverse.apply(self.values:take(region.sites):take(smoother.order)):take(core)
  if region.singly then
    local errors = arrays.scale_rows(c, 1 / arrays.diagonal(Pi))
    counts.one = (counts.one or 0) + region.core
    totals.one = arrays.plus(totals.one, arrays.column_squares(errors, arrays.rows(weights, 0, region.core)))
  end
  for _, hole in ipairs(region.holes) do
    local L = arrays.take_columns(Pi, hole.sites):take(hole.sites)
    if not dense.cholesky(L, 0, 0) then return false end
    local errors = dense.solve_triangle(L, "L'", dense.solve_triangle(L, "L", c:take(hole.sites)))
    counts[hole.class] = (counts[hole.class] or 0) + #hole.sites
    totals[hole.class] = arrays.plus(totals[hole.class], arrays.column_squares(errors, weights:take(hole.sites)))
  end
  return true
end

---The mean logarithm of the squared errors, over the classes of hole and the outputs.
---@param basis RbfBasis on all the centers
---@param lambda number
---@return number score
---@return number excess the share of those errors that single sites do not have, and so is no noise
function Gaps:score(basis, lambda)
  local totals, counts, logs = {}, {}, {}
  for _, region in ipairs(self.regions) do
    if not self:add(region, basis, lambda, totals, counts) then return math.huge, 1 end
  end
  local rounding = ROUNDING * arrays.column_squares(self.values, self.weights) + arrays.TINY
  ---@param class string
  ---@return number
  local function mean_log(class) return arrays.log((totals[class] + rounding) / counts[class]):mean() end
  for i, class in ipairs(check.sorted_keys(totals)) do
    logs[i] = mean_log(class)
  end
  local score = arrays.array(logs):mean()
  if score ~= score then return math.huge, 1 end
  return score, math.max(1 - math.exp(mean_log "one" - score), LEAST_EXCESS)
end

return Gaps
