-- A fitted function's least or greatest value in the box of its data. Every dip of a mesh, and the lowest of the data's
-- own sites, go downhill together by compass search, so that a narrow dip is not lost to a broad one that merely
-- samples lower. Powell's method then finishes the best few, which follows a slanting valley where a compass cannot.
local arrays = require "linalg.arrays"
local native = require "solvers.native"
local quadrature = require "spaces.quadrature"

---@class Terrain
---@field f fun(X: Array): Array to be minimized
---@field low Array
---@field high Array

-- By dimension, the fewest gaps on each axis of the mesh; and in 1-D, between two of the basis's breaks.
local GAPS, GAPS_PER_PIECE = { 4096, 160, 36 }, 8

-- A mesh follows the basis's breaks while it has no more nodes than this, or than twice the coefficients.
local MOST_NODES = 3e5

-- Random sites that stand in for a mesh in more dimensions; and the most of the data's own that are looked at.
local RANDOM, MOST_SITES = 20000, 50000

-- The starts of each kind, times the dimension; and how many Powell's method finishes.
local STARTS, FINISHED = 600, 4

-- Rounds of compass search. Each halves the steps that fail, and after the first few a fifth of the starts is dropped.
local ROUNDS, PATIENCE, KEPT = 60, 8, 0.8

-- Powell's first step and its accuracy, as shares of the box.
local FIRST_STEP, ACCURACY = 1e-2, 1e-9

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

---A grid function has its extremes at its breaks, and any other changes its scale there.
---@param basis Basis
---@param terrain Terrain
---@return Array[] by axis
local function mesh_axes(basis, terrain)
  local d, axes, even, size = basis.dimension, {}, {}, 1
  for k = 1, d do
    local low, high = terrain.low[k], terrain.high[k]
    local breaks = quadrature.breaks(basis, k, low, high)
    axes[k] = subdivided(breaks, math.max(GAPS[d] // #breaks, d == 1 and GAPS_PER_PIECE or 1))
    even[k] = arrays.linspace(low, high, GAPS[d] + 1)
    size = size * #axes[k]
  end
  if d > 1 and size > math.max(MOST_NODES, 2 * basis.size) then return even end
  return axes
end

---The nodes of a mesh that are no higher than any neighbour along an axis.
---@param terrain Terrain
---@param axes Array[]
---@return Array
local function dips(terrain, axes)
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
---@return Array U, Array values
local function compass(terrain, U, step)
  local values, steps, d = terrain.f(placed(terrain, U)), step * arrays.ones(U.rows), U.cols
  for round = 1, ROUNDS do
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
---@return Array starts, number step both as shares of the box
local function starts_for(terrain, basis, sites)
  local d, count = basis.dimension, STARTS // basis.dimension + FINISHED
  local lists = { sites:take(arrays.spread(sites.rows, math.min(sites.rows, MOST_SITES))) }
  if GAPS[d] then
    lists[2] = dips(terrain, mesh_axes(basis, terrain))
  else
    lists[2] = placed(terrain, arrays.sampler():uniform(RANDOM, d))
  end
  for i, X in ipairs(lists) do
    lists[i] = arrays.reshape(X, X.rows, d):take(least(terrain.f(X), count))
  end
  local shares = arrays.scale_columns(arrays.stack(lists), arrays.reciprocal(terrain.high - terrain.low), terrain.low)
  return shares, 1 / (GAPS[d] or 4)
end

---@param basis Basis
---@param z Array
---@param sites Array whose box is searched
---@param sign 1|-1 for the least value, and for the greatest
---@return Array site, number value
return function(basis, z, sites, sign)
  local terrain, d = {}, basis.dimension
  terrain.low, terrain.high = arrays.column_ranges(sites)
  -- A site at which the function has no value is never the lowest.
  function terrain.f(X) return arrays.lesser(sign * basis:values(z, X), 1 / arrays.TINY) end
  local U, values = compass(terrain, starts_for(terrain, basis, sites))
  local best, value = U:take { 1 }, values[1]
  for i = 1, d > 1 and math.min(FINISHED, U.rows) or 0 do
    native.minimize(function(shares)
      local here = arrays.array { shares }
      local own = terrain.f(placed(terrain, here))[1]
      if own < value then
        best = here
        value = own
      end
      return own - values[i]
    end, U:row(i):totable(), arrays.zeros(d):totable(), arrays.ones(d):totable(), ACCURACY, FIRST_STEP)
  end
  return placed(terrain, best):row(1), sign * value
end
