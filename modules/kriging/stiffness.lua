-- Whether rounding, which allows no lambda below some least one, has kept a search from the one that the data ask for.
local arrays = require "linalg.arrays"

---@class Searched
---@field basis RbfBasis
---@field y Array
---@field misfits Array of the fit that was chosen
---@field least? number the search's least lambda, for sites of weight 1
---@field residuals fun(): Array, Array under that lambda, and their scaled sites
---@field room? fun(): boolean whether a smaller lambda than the chosen could still change the fit

-- A fit that misses its data by more than this share of their spread is not near interpolation.
local FAR_FROM_DATA = 1e-2

local SENTENCE = "the kernel system is ill-conditioned: the data ask for a smaller lambda than rounding allows. Give "
  .. "lambda yourself, drop sites far from the rest, fit far clusters apart, or use a narrower or rougher kernel"

---A polyharmonic kernel's rounding grows with the sites' extent, and between far clusters it swamps the kernel's values
---at their spacing. The search may then end anywhere on a plateau, but the least lambda leaves a pattern too.
---@param searched Searched
---@return boolean
local function blurred(searched)
  local basis, least = searched.basis, searched.least
  local power = basis.kernel.power
  if not (power and least) or least < basis:spacing() ^ power then return false end
  local r, points = searched.residuals()
  return basis.neighbours_agree(points, r)
end

---@param searched Searched
---@return fun(at_least: boolean): string? the trouble, given whether the search ended at its least lambda
return function(searched)
  local y = searched.y
  local far = arrays.largest(searched.misfits) > FAR_FROM_DATA * arrays.largest(y - y:mean())
  return function(at_least)
    local stopped = far and (at_least and searched.room and searched.room() or blurred(searched))
    return stopped and SENTENCE or nil
  end
end
