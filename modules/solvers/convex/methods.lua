-- The methods that work on any back end, quickest first. The interior-point method takes what the others leave.
local check = require "base.check"
local descent = require "solvers.convex.descent"

local methods = {}

local WHY = {
  newton = "every term is smooth",
  screening = "on the rows near a kink, which are few",
  plain = "no specialist suits the problem",
}

---@param problem Problem
---@param system any a System, or what stands in for its `backend` and `plan`
---@param stages Stage[]
---@param tolerance number
---@param rough? boolean
---@return Outcome?
function methods.run(problem, system, stages, tolerance, rough)
  local forced = problem.solver and problem.solver.name
  local smooth = descent.suits(stages)
  if forced == "newton" and not smooth then
    check.fail("%s: solver.newton cannot do this problem: it needs Huber and squared terms alone", problem.who)
  end
  local outcome = smooth and forced ~= "interior_point" and descent.solve(system, stages, tolerance, rough)
    or not forced and system.layout and require "solvers.convex.screening"(system, stages, tolerance, rough)
  if outcome or forced == "newton" or system.plan.method == "iterative" then return outcome or nil end
  return require "solvers.convex.interior_point"(system, stages, tolerance, rough)
end

---@param outcome Outcome
---@param backend string
---@return string solver, string why
function methods.name(outcome, backend)
  return outcome.method == "newton" and "newton" or "interior_point",
    ("%s; %s"):format(backend, WHY[outcome.method or "plain"])
end

return methods
