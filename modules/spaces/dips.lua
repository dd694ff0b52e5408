-- The dips of a function in the box of its data. Every dip of a mesh, and the lowest of the data's own sites, go
-- downhill together by compass search, so that a narrow dip is not lost to a broad one that merely samples lower.
local arrays = require "linalg.arrays"
local quadrature = require "spaces.quadrature"

---@class Terrain
---@field f fun(X: Array): Array to be minimized
---@field low Array
---@field high Array

local dips = {}

-- By dimension, the fewest gaps on each axis of the mesh; and in 1-D, between two of the basis's breaks.
local GAPS, GAPS_PER_PIECE = { 4096, 160, 36 }, 8

-- A mesh follows the basis's breaks while it has no more nodes than this, or than twice the coefficients.
local MOST_NODES = 3e5

-- Random sites that stand in for a mesh in more dimensions; and the most of the data's own that are looked at.
local RANDOM, MOST_SITES = 20000, 50000

-- The starts of each kind, times the dimension; and how many are followed to the end.
local STARTS, FINISHED = 600, 4

-- Rounds of compass search. Each halves the steps that fail, and after the first few a fifth of the starts is dropped.
local ROUNDS, PATIENCE, KEPT = 60, 8, 0.8

-- A mesh has at least so many nodes for each coefficient, as far as there is room.
local PER_COEFFICIENT = 10

-- The most dips that are followed down at once, and the rounds that take each to a thirtieth of the mesh's gap. Those
-- that end at the same node are one.
local MOST_DIPS, ROUNDS_OF_DIPS = 2000, 8

-- A dip is followed if it is within this share of the sites' range of values of the level.
local NEAR_LEVEL = 0.02

---@param breaks Array
---@param pieces integer
---@return Array
local function subdivided(breaks, pieces)
  local list, starts, lengths = {}, arrays.rows(breaks, 0, #breaks - 1), arrays.diff(breaks)
  for k = 1, pieces do
    list[k] = starts + (k - 1) / pieces * lengths
  end
  return quadrature.within(arrays.stack(list), breaks)
end

---@param basis Basis
---@return integer the fewest gaps on each axis of its mesh
local function gaps_of(basis)
  local d = basis.dimension
  return math.max(GAPS[d] or 4, math.floor(math.min(PER_COEFFICIENT * basis.size, MOST_NODES) ^ (1 / d)))
end

---A grid function has its extremes at its breaks, and any other changes its scale there.
---@param basis Basis
---@param terrain Terrain
---@return Array[] by axis
local function mesh_axes(basis, terrain)
  local d, axes, even, size = basis.dimension, {}, {}, 1
  for k = 1, d do
    local low, high = terrain.low[k], terrain.high[k]
    local breaks = quadrature.breaks(basis, k, low, high)
    axes[k] = subdivided(breaks, math.max(gaps_of(basis) // #breaks, d == 1 and GAPS_PER_PIECE or 1))
    even[k] = arrays.linspace(low, high, gaps_of(basis) + 1)
    size = size * #axes[k]
  end
  if d > 1 and size > math.max(MOST_NODES, 2 * basis.size) then return even end
  return axes
end

---The nodes of a mesh that are no higher than any neighbour along an axis.
---@param terrain Terrain
---@param axes Array[]
---@return Array
local function mesh_dips(terrain, axes)
  local X = arrays.mesh(table.unpack(axes))
  local values, all, stride = terrain.f(X), arrays.range(1, X.rows), 1
  local lowest = values
  for k, axis in ipairs(axes) do
    local along = X:col(k)
    lowest = arrays.lesser(lowest, values:take(all - stride * arrays.sign(along - axis[1])))
    lowest = arrays.lesser(lowest, values:take(all + stride * arrays.sign(axis[#axis] - along)))
    stride = stride * #axis
  end
  return X:take(arrays.where(values - lowest, -1, 0))
end

---@param values Array
---@param count integer
---@return Array the places of the least
local function least(values, count) return arrays.rows(arrays.order(values), 0, math.min(count, #values)) end

---@param terrain Terrain
---@param U Array sites as shares of the box
---@return Array
local function placed(terrain, U)
  local columns = {}
  for k = 1, U.cols do
    local low, high = terrain.low[k], terrain.high[k]
    columns[k] = arrays.greater(arrays.lesser(low + (high - low) * U:col(k), high), low)
  end
  return arrays.beside(columns)
end

---@param terrain Terrain
---@param U Array starts, as shares of the box
---@param step number
---@param rounds integer
---@return Array U, Array values from the least up
local function compass(terrain, U, step, rounds)
  local values, steps, d = terrain.f(placed(terrain, U)), step * arrays.ones(U.rows), U.cols
  for round = 1, rounds do
    local moved = arrays.zeros(U.rows)
    for k = 1, d do
      for way = -1, 1, 2 do
        local along = arrays.greater(arrays.lesser(U:col(k) + way * steps, 1), 0)
        local tried = terrain.f(placed(terrain, arrays.place(U:copy(), along, 0, k - 1)))
        local better = arrays.marks(arrays.where(values - tried, 0), U.rows)
        arrays.place(U, better * along + (1 - better) * U:col(k), 0, k - 1)
        values = arrays.lesser(values, tried)
        moved = arrays.greater(moved, better)
      end
    end
    local count = round > PATIENCE and math.max(math.floor(KEPT * U.rows), FINISHED) or U.rows
    local kept = least(values, count)
    steps = (steps * (1 + moved) / 2):take(kept)
    U = U:take(kept)
    values = values:take(kept)
  end
  return U, values
end

---@param terrain Terrain
---@param basis Basis
---@param sites Array
---@param count integer the most of each kind
---@return Array starts, number step both as shares of the box
local function starts_for(terrain, basis, sites, count)
  local d = basis.dimension
  local lists = { sites:take(arrays.spread(sites.rows, math.min(sites.rows, MOST_SITES))) }
  if GAPS[d] then
    lists[2] = mesh_dips(terrain, mesh_axes(basis, terrain))
  else
    lists[2] = placed(terrain, arrays.sampler():uniform(RANDOM, d))
  end
  for i, X in ipairs(lists) do
    lists[i] = arrays.reshape(X, X.rows, d):take(least(terrain.f(X), count))
  end
  local shares = arrays.scale_columns(arrays.stack(lists), arrays.reciprocal(terrain.high - terrain.low), terrain.low)
  return shares, 1 / gaps_of(basis)
end

---@param basis Basis
---@param z Array
---@param sites Array whose box is searched
---@param sign 1|-1 for the least values, and for the greatest
---@return Terrain
local function terrain_of(basis, z, sites, sign)
  local terrain = {}
  terrain.low, terrain.high = arrays.column_ranges(sites)
  -- A site at which the function has no value is never the lowest.
  function terrain.f(X) return arrays.lesser(sign * basis:values(z, X), 1 / arrays.TINY) end
  return terrain
end

---The bottoms of the dips in which sign times the function goes below a level.
---@param basis Basis
---@param z Array
---@param sites Array
---@param sign 1|-1
---@param level number
---@return Array sites, Array values times the sign
function dips.below(basis, z, sites, sign, level)
  local terrain = terrain_of(basis, z, sites, sign)
  local U, step = starts_for(terrain, basis, sites, MOST_DIPS)
  local values = terrain.f(placed(terrain, U))
  U = U:take(arrays.where(level + NEAR_LEVEL * (values:max() - values:min()) - values, 0))
  if U.rows == 0 then return U, arrays.zeros(0) end
  U, values = compass(terrain, U, step, ROUNDS_OF_DIPS)
  local kept = select(2, arrays.distinct(arrays.round(U / step)))
  kept = kept:take(arrays.where(level - values:take(kept), 0))
  return placed(terrain, U):take(kept), values:take(kept)
end

---The few lowest bottoms, from the least up.
---@param basis Basis
---@param z Array
---@param sites Array
---@param sign 1|-1
---@return Array U as shares of the box
---@return Array values
---@return fun(U: Array): Array placed
function dips.deepest(basis, z, sites, sign)
  local terrain = terrain_of(basis, z, sites, sign)
  local starts, step = starts_for(terrain, basis, sites, STARTS // basis.dimension + FINISHED)
  local U, values = compass(terrain, starts, step, ROUNDS)
  local count = math.min(FINISHED, U.rows)
  return arrays.rows(U, 0, count), arrays.rows(values, 0, count), function(shares) return placed(terrain, shares) end
end

return dips
