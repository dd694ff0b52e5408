-- A system's answer to its tolerance. It tries the quickest factor first, and surer ones as long as refinement does
-- not settle.
local Dense = require "linalg.backends.dense"
local System = require "linalg.system"
local check = require "base.check"
local lazy = require "base.lazy"
local refine = require "linalg.refine"

---The joint covariance of some blocks' coefficients in units of the noise; and by place, a part that none carry.
---@alias Uncertainty fun(layout: Layout, blocks: integer[], variance: number): Covariance?, table<integer, Kriging>

---@class Solved
---@field x Array
---@field extended? Array x in extended precision
---@field gap number the backward error
---@field violation number of the equalities, relative to their size
---@field steps integer
---@field method string
---@field edf fun(precision?: number): number
---@field uncertainty Uncertainty|{ factor: fun(): Factor } the back end's own, or the factor that gives it
---@field cut? integer directions that a truncating back end cut off
---@field natural? Natural of a dual block
---@field rss? number
---@field notes? string[]
---@field trouble? string
---@field stiff? fun(at_least: boolean): string?

local solution = {}

-- How many times heavier equalities are made when their usual weight does not hold them: under QR and under CHOLMOD's
-- normal equations.
local STIFFER, STIFFER_SPARSE = 1e10, 1e3

---@param system System
---@param factor? Factor
---@param estimate? Estimate
---@return { system: System, factor: Factor, refined: Refined, accurate: boolean }?
local function attempt(system, factor, estimate)
  if not factor then return nil end
  local layout, tolerance = system.layout, system.setting.tolerance
  local refined = refine.solution(system.rows, layout.maps, factor, estimate or factor:fit(layout.sides))
  local accurate = refined.error <= tolerance and refined.violation <= tolerance / 10
  return { system = system, factor = factor, refined = refined, accurate = accurate }
end

---@param system System
---@param multipliers number[]
---@param spectral? SpectralBackend
---@param searched fun(): { factor: Factor, estimate: Estimate }?
---@return table?
local function settle(system, multipliers, spectral, searched)
  local first = searched()
  local found = first and attempt(system, first.factor, first.estimate)
  if found and found.accurate or system.plan.method == "truncated" then return found end
  if spectral then found = attempt(system, system:factor(multipliers)) end
  if found and found.accurate then return found end
  local dense = system:densely()
  if dense then
    system = dense
    found = attempt(dense, dense:factor(multipliers))
  end
  if not found or found.accurate or found.refined.violation == 0 then return found end
  local weights = system:weights(multipliers, system.plan.method == "sparse" and STIFFER_SPARSE or STIFFER)
  local stiffer = attempt(system, system.backend:factor(weights))
  return stiffer and stiffer.refined.error <= system.setting.tolerance and stiffer or found
end

---An answer keeps only the short rows that its factor needs, and not the design.
---@param system System
---@param multipliers number[]
---@param known Factor
---@return fun(): Factor
local function later_factor(system, multipliers, known)
  if known.inverse then
    return function() return known end
  end
  local backend, slabs, weights = system.backend, system.layout.slabs, system:weights(multipliers)
  local small = system:fits_densely()
  return lazy(
    function()
      return backend:factor(weights)
        or small and Dense.new(slabs):factor(weights)
        or check.fail "the problem is too ill-conditioned for its degrees of freedom or errors"
    end
  )
end

---@param found { system: System, factor: Factor, refined: Refined }
---@param multipliers number[]
---@return Solved, System
local function solved(found, multipliers)
  local factor, refined, data = found.factor, found.refined, found.system.data
  local method = found.system.plan.method
  return {
    x = refined.x:col(1),
    extended = refined.x,
    gap = refined.error,
    violation = refined.violation,
    steps = refined.steps,
    method = method == "truncated" and "dense, truncated" or method,
    cut = factor.lost,
    edf = function() return factor:edf(data) end,
    uncertainty = { factor = later_factor(found.system, multipliers, factor) },
  },
    found.system
end

---@param system System
---@param multipliers number[]
---@param spectral? SpectralBackend
---@param searched fun(): { factor: Factor, estimate: Estimate }? what a search has, or would have, factored
---@return Solved?, System the one that gave it
function solution.of(system, multipliers, spectral, searched)
  if system.backend.solve then return system.backend:solve(system:weights(multipliers), system.layout.sides), system end
  local found = settle(system, multipliers, spectral, searched)
  if not found then return nil, system end
  return solved(found, multipliers)
end

---The answer without a system's preparations, where it needs none.
---@param setting SystemSetting
---@param multipliers number[]
---@return Solved?, System?
function solution.plain(setting, multipliers)
  local system, factor = System.plain(setting, multipliers)
  local found = system and attempt(system, factor)
  if not (found and found.accurate) then return nil end
  return solved(found, multipliers)
end

return solution
