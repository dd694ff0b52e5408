-- How many points a grid starts with on each axis, where the user left them out.
local arrays = require "linalg.arrays"

-- By dimension: so few that a fit takes a blink.
local DEFAULT_POINTS = { 201, 65, 17 }

-- Where a spike at a site costs less the finer the grid, an axis has at most this many points for each site along it.
-- With three times as many, 100 noisy sites under total variation were interpolated.
local POINTS_PER_SITE = 1.5

-- Coordinates are evenly spaced if each is within this share of a step of its place, as rounded ones are.
local EVEN = 0.05

---Whether a lambda is to be chosen for values under a penalty that lets a fine grid make spikes.
---@param use Use
---@return boolean
local function spiky(use)
  if use.sites.cols == 1 or use.autos == 0 or use.equalities > 0 or #use.penalties == 0 then return false end
  for _, penalty in ipairs(use.penalties) do
    if not penalty.admits_spikes then return false end
  end
  for _, used in ipairs(use.parts) do
    if used.part.map or used.part.derivative then return false end
  end
  return true
end

---@param coordinates Array
---@return number how many distinct values they take, if those are evenly spaced; else infinity
local function lines_of(coordinates)
  local values = coordinates:unique()
  local count = #values
  if count < 2 then return math.huge end
  local places = (count - 1) * (values - values[1]) / (values[count] - values[1])
  if arrays.largest(places + 1 - arrays.range(1, count)) > EVEN then return math.huge end
  return count
end

---Sites on a few even lines get a node on each: between the lines a grid would sag, and across them it would overshoot.
---The other axes share the sites of one line.
---@param use Use
---@param axes Axis[] which lack their points
---@return integer[]
return function(use, axes)
  local d, points, order, lines = #axes, {}, {}, {}
  local coarse = spiky(use)
  for k = 1, d do
    points[k] = DEFAULT_POINTS[d]
    order[k] = k
    lines[k] = coarse and lines_of(use.basis_sites:col(k))
  end
  if not coarse then return points end
  table.sort(order, function(a, b) return lines[a] < lines[b] end)
  local low, high = arrays.column_ranges(use.sites)
  local sites, open = use.basis_sites.rows, d
  for _, k in ipairs(order) do
    local share = math.abs((high[k] - low[k]) / (axes[k].to - axes[k].from))
    if not (share > 0 and share <= 1) then share = 1 end
    local cells = POINTS_PER_SITE * sites ^ (1 / open)
    local wanted = math.ceil(cells / share + 1)
    if lines[k] - 1 <= cells then
      wanted = math.floor((lines[k] - 1) / share + 0.5) + (axes[k].periodic and 0 or 1)
      sites = sites / lines[k]
      open = open - 1
    end
    points[k] = math.min(math.max(wanted, axes[k].periodic and 3 or 2), points[k])
  end
  return points
end
