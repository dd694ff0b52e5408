-- The posterior of a least-squares fit: one mechanism for every back end, and through the working model for every loss.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

---Of some functions' coefficients, one block's below the other's.
---@class Posterior
---@field covariance? Covariance in units of the variance
---@field variance number of the noise, in the least-squares problem
---@field noise? number the variance of a new observation of weight 1, once an answer has added it
---@field varying? Variance what that is multiplied by at each site, if it changes
---@field krigings table<integer, Kriging> by place, an independent part of an rbf that no coefficients carry

local posterior = {}

---@param layout Layout
---@param factor Factor
---@param blocks integer[]
---@return Covariance
function posterior.covariance(layout, factor, blocks)
  local maps, levels, shifts, rows = {}, {}, {}, 0
  for i, j in ipairs(blocks) do
    local map, constant = layout:output(j)
    maps[i] = map
    if constant then
      levels[#levels + 1] = { constant, rows }
      shifts[#shifts + 1] = layout.shifts[j]
    end
    rows = rows + map.rows
  end
  if #shifts == 0 then return factor:covariance(operator.stack(maps)) end
  local constants = arrays.zeros(rows, #levels > 1 and #levels or nil)
  for i, level in ipairs(levels) do
    arrays.place(constants, level[1], level[2], i - 1)
  end
  return factor:covariance(operator.stack(maps), constants, #shifts > 1 and arrays.beside(shifts) or shifts[1])
end

---By block, what its kernel's prior allows beyond the span of its basis, given the noise's variance.
---@param model Model
---@param multipliers number[]
---@return table<integer, fun(variance: number): Kriging>
local function remainders(model, multipliers)
  local lambdas, found = {}, {}
  for k, term in ipairs(model.terms) do
    local j = term.unknown and term.role == "penalty" and term.pieces[1].block
    if j then lambdas[j] = (lambdas[j] or 0) + multipliers[k] end
  end
  for j, lambda in pairs(lambdas) do
    local remainder = model.blocks[j].remainder and model.blocks[j]:remainder()
    found[j] = remainder and function(variance) return remainder(variance / lambda) end
  end
  return found
end

---What gives the posterior of any blocks. It does not hold the model.
---@param model Model
---@param layout Layout
---@param multipliers number[]
---@param uncertainty Uncertainty|{ factor: fun(): Factor }
---@return fun(blocks: integer[], variance: number): Posterior
function posterior.of(model, layout, multipliers, uncertainty)
  local beyond, outputs = remainders(model, multipliers), layout:outputs_only()
  return function(blocks, variance)
    local covariance, krigings
    if type(uncertainty) == "function" then
      covariance, krigings = uncertainty(outputs, blocks, variance)
    else
      covariance, krigings = posterior.covariance(outputs, uncertainty.factor(), blocks), {}
    end
    for i, j in ipairs(blocks) do
      if beyond[j] then krigings[i] = beyond[j](variance) end
    end
    return { covariance = covariance and covariance:compact(), variance = variance, krigings = krigings }
  end
end

return posterior
