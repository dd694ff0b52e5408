-- The interior-point method as the last of the methods, which takes any model. It refines its steps, so an
-- iterative back end may solve them roughly.
local Staging = require "solvers.staging"
local mehrotra = require "solvers.interior_point.mehrotra"

---@class InteriorPoint: Solver
---@field staging Staging
local InteriorPoint = require "base.class"()

---@param model Model
---@return InteriorPoint?
function InteriorPoint.accepts(model) return setmetatable({ staging = Staging.of(model) }, InteriorPoint) end

---A structured back end that falls short gives way to the dense one.
---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Fit?
function InteriorPoint:solve(multipliers, tolerance, rough)
  local staging = self.staging
  local stages = staging:stages(multipliers)
  local outcome = mehrotra(staging.system, stages, tolerance, rough)
  local fit = staging:fit(outcome, stages, multipliers, "interior_point", "no specialist suits the problem")
  if fit and fit:settled(tolerance) or not staging:go_dense() then return fit end
  return self:solve(multipliers, tolerance, rough)
end

return InteriorPoint
