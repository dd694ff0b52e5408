-- Whether a default grid has enough nodes. A line between two nodes misses a curve by an eighth of its second
-- difference, so the fit itself shows that without a finer one to compare. A grid may also miss a signal altogether, so
-- the residuals are tested for that too.
local arrays = require "linalg.arrays"
local native = require "spaces.native"
local operator = require "linalg.operator"

-- By dimension, the most nodes: a search for lambda on them takes a few seconds.
local MOST_NODES = { 250000, 70000, 16000 }

-- The lines may miss by this share of the standard error in the mean, or else by that share of the range at worst.
local OF_ERROR, OF_RANGE = 0.1, 1e-3

-- The most by which an axis grows at once. It grows by at least half, since less would not be worth a new search.
local MOST_GROWTH, LEAST_GROWTH = 8, 1.5

-- Residuals have a pattern if those within a cell agree by this many standard deviations. Chance does that about once
-- in 30,000 fits, so long as the cells hold that many pairs.
local SIGNIFICANT, FEWEST_PAIRS = 4.5, 50

---How many times too far the lines along an axis miss the function.
---@param grid GridBasis
---@param axis integer
---@param evidence Evidence
---@return number
local function excess(grid, axis, evidence)
  local z = evidence.state().z
  local misses = operator.apply(grid:shape(2, axis), z) / 8
  local rounding = grid.size * arrays.EPSILON * arrays.largest(z) + arrays.TINY
  local worst = arrays.largest(misses) / (OF_RANGE * (z:max() - z:min()) + rounding)
  if worst <= 1 then return worst end
  return math.min(worst, misses:norm() / math.sqrt(#misses) / (OF_ERROR * evidence.error() + rounding))
end

---The standard deviations by which residuals agree that share a cell, once the grid's own are cut finer.
---@param grid GridBasis
---@param X Array
---@param r Array by distinct site
---@param cuts integer
---@return number? nil if too few share one
local function agreement(grid, X, r, cuts)
  local places = {}
  for k, axis in ipairs(grid.axes) do
    local along = native.wrap(X:col(k) - axis.from, axis.to - axis.from) * cuts / grid.spacing(axis)
    places[k] = along - native.wrap(along, 1)
  end
  local cell, first = arrays.distinct(arrays.beside(places))
  if #r - #first < FEWEST_PAIRS then return nil end
  local squares = r * r
  local products = arrays.squares(arrays.accumulate(r, cell, #first)) - squares:sum()
  local variance = 2 * (arrays.squares(arrays.accumulate(squares, cell, #first)) - arrays.squares(squares))
  return products / (math.sqrt(math.abs(variance)) + arrays.TINY)
end

---How many times finer the grid must be to hold a pattern that the residuals show; 1 if they show none.
---@param grid GridBasis
---@param evidence Evidence
---@return number
local function pattern(grid, evidence)
  local pulls, sites = evidence.pulls(), evidence.use.sites
  if not pulls then return 1 end
  local group, first = arrays.distinct(sites)
  local X = sites:take(first)
  local r = arrays.accumulate(pulls / (arrays.largest(pulls) + arrays.TINY), group, #first)
  local cuts = 2
  while cuts ^ grid.dimension * grid.size <= MOST_GROWTH * MOST_NODES[grid.dimension] do
    local score = agreement(grid, X, r, cuts)
    if not score then break end
    if score > SIGNIFICANT then return 2 * cuts end
    cuts = 2 * cuts
  end
  return 1
end

---By axis, how many times finer the grid should be.
---@param grid GridBasis
---@param evidence Evidence
---@return Array
local function wanted(grid, evidence)
  local factors = arrays.ones(grid.dimension)
  if evidence.infeasible then return 2 * factors end
  for k in ipairs(grid.axes) do
    local over = excess(grid, k, evidence)
    if over > 1 then factors[k] = math.min(LEAST_GROWTH * math.sqrt(over), MOST_GROWTH) end
  end
  if factors:max() > 1 then return factors end
  return pattern(grid, evidence) * factors
end

---@param grid GridBasis
---@param evidence Evidence
---@return Resolution?, string?
return function(grid, evidence)
  local factors = wanted(grid, evidence)
  local growing = #arrays.where(factors, 1)
  if growing == 0 then return nil end
  local beyond = grid.size * math.exp(arrays.log(factors):sum()) / MOST_NODES[grid.dimension]
  factors = arrays.greater(factors / math.max(beyond, 1) ^ (1 / growing), 1)
  local points, size, now = arrays.zeros(grid.dimension), 1, {}
  for k, axis in ipairs(grid.axes) do
    points[k] = math.floor(axis.points * factors[k])
    size = size * math.tointeger(points[k])
    now[k] = axis.points
  end
  if size >= LEAST_GROWTH * grid.size - 1 and grid.size < MOST_NODES[grid.dimension] then
    return { size = size, layout = points }
  end
  local sentence = "the grid stopped growing at %s points, which is coarse for this fit; set points, or use %s"
  return nil, sentence:format(table.concat(now, " by "), grid.dimension == 1 and "space.spline" or "space.rbf")
end
