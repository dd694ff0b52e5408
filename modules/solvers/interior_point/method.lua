-- The interior-point method as the last of the methods, which takes any model. It refines its steps, so an
-- iterative back end may solve them roughly.
local Staging = require "solvers.staging"
local mehrotra = require "solvers.interior_point.mehrotra"

---@class InteriorPoint: Solver
---@field model Model
local InteriorPoint = require "base.class"()

---@param model Model
---@return InteriorPoint?
function InteriorPoint.accepts(model) return setmetatable({ model = model }, InteriorPoint) end

---@param staging Staging
---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Fit?
local function solve_on(staging, multipliers, tolerance, rough)
  local stages = staging:stages(multipliers)
  local outcome = mehrotra(staging.system, stages, tolerance, rough)
  return staging:fit(outcome, stages, multipliers, "interior_point", "no specialist suits the problem")
end

---Plain coordinates that fall short give way to the usual ones, and a structured back end to the dense one.
---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Fit?
function InteriorPoint:solve(multipliers, tolerance, rough)
  local plain = Staging.plain(self.model, multipliers)
  local fit = plain and solve_on(plain, multipliers, tolerance, rough)
  if fit and fit:settled(tolerance) then return fit end
  local staging = Staging.of(self.model)
  repeat
    fit = solve_on(staging, multipliers, tolerance, rough)
  until fit and fit:settled(tolerance) or not staging:go_dense()
  return fit
end

return InteriorPoint
