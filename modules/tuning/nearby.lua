-- The sites nearest to one of them, in any number of dimensions.
local arrays = require "linalg.arrays"
local kernels = require "kernels.catalog"

-- A radius that holds this many times the wanted share of a sample is all but sure to hold enough of the whole.
local SPARE, SPARE_SITES = 2, 8

---@param points Array
---@param center number a row of them
---@param count integer
---@return Array rows the nearest first
return function(points, center, count)
  local distances = -kernels.polyharmonic(1):pairs(points, points:take { center }):col(1)
  local sample = arrays.sample_of(distances)
  local rank = math.min(SPARE * count * #sample // #distances + SPARE_SITES, #sample)
  local near = arrays.where(distances, -1, sample[arrays.order(sample)[rank]])
  if #near < count then near = arrays.range(1, #distances) end
  return arrays.rows(near:take(arrays.order(distances:take(near))), 0, math.min(count, #near))
end
