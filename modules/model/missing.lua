-- The rows of an expression that have a missing value or no weight, which a problem deletes.
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local operator = require "linalg.operator"
local sparse = require "linalg.sparse"

local missing = {}

---@param total? Array
---@param flaws? Array
---@return Array?
local function plus(total, flaws)
  if total and flaws then return total + flaws end
  return total or flaws
end

---@param map Operator
---@return Array? flaws by row
local function map_flaws(map)
  if operator.is_dense(map) then return arrays.flaws(map) end
  if operator.is_sparse(map) and sparse.is_finite(map) then return nil end
  if operator.free(map) then return arrays.flaws(operator.row_squares(map)) end
  return arrays.flaws(operator.apply(map, arrays.ones(map.cols)))
end

---By row: 0 if all that enters it is finite, NaN if something is missing, and else infinite. Nil if all rows are 0.
---@param who string
---@param e { parts: Part[], length: integer, constant?: Array|false }
---@return Array?
function missing.flaws(who, e)
  local total = e.constant and arrays.flaws(e.constant) or nil
  for _, part in ipairs(e.parts) do
    local flaws, map = part.sites and arrays.flaws(part.sites), part.map
    if flaws and map then
      local infinite = arrays.where(flaws, 0)
      if #infinite > 0 then check.fail("%s: the site in row %d is infinite", who, infinite[1]) end
      flaws = operator.apply(operator.sparse(map), flaws)
    end
    total = plus(total, flaws)
    if map then total = plus(total, map_flaws(map)) end
    local scale = part.scale
    local finite = type(scale) == "number" and scale - scale == 0
    if type(scale) == "number" and not finite then scale = scale * arrays.ones(e.length) end
    if not finite then total = plus(total, arrays.flaws(scale)) end
  end
  return total
end

---The rows in use, or nil for all, and how many have a missing value.
---@param who string
---@param e Expression
---@param weights? Array
---@return Array?, integer
function missing.kept_rows(who, e, weights)
  local flaws = plus(missing.flaws(who, e), weights and arrays.flaws(weights))
  if not flaws and not (weights and weights:min() == 0) then return nil, 0 end
  local weighted = weights and arrays.others(arrays.where(weights, -1, 0), e.length) or arrays.range(1, e.length)
  if not flaws then return weighted, 0 end
  flaws = flaws:take(weighted)
  local infinite, kept = arrays.where(flaws, 0), weighted:take(arrays.where(flaws, -1, 0))
  if #infinite > 0 then check.fail("%s: an infinite value in row %d", who, weighted[infinite[1]]) end
  return kept, #weighted - #kept
end

---A function is used only at the sites that the remaining rows reach.
---@param part Part
---@return Part
local function without_idle_sites(part)
  if not (part.sites and part.map) then return part end
  local used = arrays.where(operator.column_squares(part.map), 0)
  if #used == part.sites.rows then return part end
  return copy(part, { sites = part.sites:take(used), map = operator.take_columns(part.map, used) })
end

---The parts without their idle sites, and without those that then have none, unless that is all of them.
---@generic P: Part
---@param parts P[]
---@return P[]
function missing.without_idle(parts)
  local all, busy = {}, {}
  for i, part in ipairs(parts) do
    all[i] = without_idle_sites(part)
    if not (all[i].derivative and all[i].sites.rows == 0) then busy[#busy + 1] = all[i] end
  end
  return busy[1] and busy or all
end

---Puts rows back among the deleted ones, which are then missing.
---@param values Array
---@param kept? Array nil for all
---@param count integer
---@return Array
function missing.restored(values, kept, count)
  if not kept then return values end
  return arrays.scale_rows(arrays.accumulate(values, kept, count), 1 + 0 / arrays.marks(kept, count))
end

return missing
