-- Solves a problem that is not all quadratic: fixes Huber's delta, chooses the lambdas and widths, meets a bound on
-- a term, and gives the splines enough knots.
local Assembly = require "solvers.assemble"
local Chooser = require "solvers.choose"
local Kernel = require "solvers.convex.kernel"
local Model = require "solvers.convex.model"
local Quadratic = require "solvers.quadratic"
local Values = require "spaces.values"
local arrays = require "linalg.arrays"
local catalog = require "losses.catalog"
local certificate = require "solvers.convex.certificate"
local check = require "base.check"
local noise = require "solvers.noise"
local remarks = require "solvers.remarks"
local routes = require "solvers.routes"
local tuning = require "solvers.convex.tuning"

---@class ConvexSession
---@field problem Problem
---@field base Session for the groups, and the uses of the unknowns
---@field groups TermGroup[]
---@field main integer
---@field model? ConvexModel for the present knots and shapes
---@field closed? ConvexModel the same, with Huber's delta in place
---@field pilot? Pilot
---@field bases Basis[]
---@field densely? boolean whether the kernel back end has fallen short
---@field iterative? boolean whether that back end is the one for many sites
---@field exactly? boolean whether that one has
local Session = require "base.class"()

-- A spline on fewer knots than sites has at least this many for each degree of freedom.
local KNOTS_PER_EDF = 5

---@param problem Problem
---@return ConvexSession
function Session.new(problem)
  local forced = problem.solver and problem.solver.name
  for _, term in ipairs((forced == "direct" or forced == "svd") and problem.terms or {}) do
    if not term.atom.g.quadratic or term.auto and term.auto == problem.bound then
      check.fail(
        "%s: solver.%s cannot do %s: it solves only squared terms under equalities. Leave the solver out",
        problem.who,
        forced,
        term.auto and term.auto == problem.bound and "a bound on a term" or term.atom.name
      )
    end
  end
  local base = Quadratic.new(problem)
  return setmetatable({ problem = problem, base = base, groups = base.groups, main = base.main }, Session)
end

---The model for the knots and shapes that the uses now ask for.
---@return ConvexModel
function Session:bind()
  local problem, uses, blocks, rows = self.problem, self.base.uses, {}, {}
  self.bases = {}
  for j, unknown in ipairs(problem.unknowns) do
    local basis = unknown.space.bind(unknown.options, uses[j])
    local data = basis.kind == "rbf"
      and not problem.bound
      and require("solvers.centers").recognize(problem, self.groups, basis)
    self.iterative = not self.exactly and routes.iterative(problem, basis, data)
    local by_values = self.iterative or basis.kind == "rbf" and not self.densely and Kernel.suits(problem, basis)
    self.bases[j] = basis
    blocks[j] = by_values and Values.new(basis, self.iterative) or basis.solvable and basis:solvable(uses[j]) or basis
  end
  if self.iterative then problem.tolerance = routes.tolerance(problem) end
  local assembly = Assembly.new(problem, blocks)
  for k, group in ipairs(self.groups) do
    rows[k] = assembly:rows(group)
  end
  return Model.new(problem, blocks, rows, assembly:carriers(), function(j) return assembly:mean(j, uses[j].sites) end)
end

---@param values table<Auto, number>
---@return number[]
function Session:multipliers(values)
  local list = {}
  for k, group in ipairs(self.groups) do
    list[k] = group.factor * (group.auto and (values[group.auto] or 1) or 1)
  end
  return list
end

---Solves without the groups whose multiplier is 0.
---@param model ConvexModel
---@param multipliers number[]
---@param tolerance number
---@return Result
local function solve_some(model, multipliers, tolerance)
  local kept = {}
  local rest = model:edited(function(group, k)
    kept[#kept + 1] = multipliers[k] > 0 and multipliers[k] or nil
    return multipliers[k] > 0 and group or nil
  end)
  rest.special = false
  local result = rest:solve(kept, tolerance)
  result.residuals = {}
  for k, group in ipairs(model.groups) do
    result.residuals[k] = Model.residual(group, result.z)
  end
  return result
end

---Solves for given lambdas, under the bound on a term if there is one.
---@param model ConvexModel
---@param values table<Auto, number>
---@param tolerance number
---@param rough? boolean
---@return Result|{ least?: number }
function Session:fit(model, values, tolerance, rough)
  local bound = self.problem.bound
  if not bound then return model:solve(self:multipliers(values), tolerance, rough) end
  ---@param result Result
  ---@return Result, number, number
  local function split(result)
    local objective, term = 0, 0
    for k, multiplier in ipairs(self:multipliers(setmetatable({ [bound] = 1 }, { __index = values }))) do
      if self.groups[k].auto == bound then
        term = term + multiplier * model:value(k, result)
      else
        objective = objective + multiplier * model:value(k, result)
      end
    end
    return result, objective, term
  end
  local result, least = require "solvers.convex.bounded"({
    limit = bound.limit,
    start = math.log(tuning.balanced(self, model, bound, values)),
    tolerance = tolerance,
    solve = function(nu)
      local multipliers = self:multipliers(setmetatable({ [bound] = nu }, { __index = values }))
      return split(nu > 0 and model:solve(multipliers, tolerance) or solve_some(model, multipliers, tolerance))
    end,
  }, self.problem.who)
  return least and setmetatable({ infeasible = true, least = least }, { __index = result }) or result
end

---If barriers are what makes the problem infeasible, the least width that would do.
---@param model ConvexModel
---@return string?
local function barrier_trouble(model)
  local narrowest, count, multipliers = math.huge, 0, {}
  local widest = model:edited(function(group)
    if group.g.kind == "log_barrier" then
      narrowest, count = math.min(narrowest, group.g.parameter), count + 1
      group = { role = "loss", g = catalog.max(), pieces = group.pieces, b = group.b }
    elseif group.role ~= "equality" and group.role ~= "bound" then
      return nil
    end
    multipliers[#multipliers + 1] = 1
    return group
  end)
  if count ~= 1 then return nil end
  widest.special = false
  local result = widest:solve(multipliers, 1e-8)
  local needed = not result.infeasible and result.verdict.value
  return needed
      and needed >= narrowest * (1 - 1e-8)
      and (
        "the problem is infeasible: loss.log_barrier keeps every residual below a = %.6g, but no fit does better than "
        .. "%.6g. Make a larger than that"
      ):format(narrowest, needed)
    or nil
end

---@param answer Answer|table
---@param model ConvexModel
---@param result Result|table
function Session:judge(answer, model, result)
  local verdict, tolerance = result.verdict, self.problem.tolerance
  answer.gap = verdict.gap
  if certificate.shortfall(verdict, tolerance) <= 1 and not result.infeasible then return end
  answer.trouble = result.least
      and ("the problem is infeasible: the bounded term cannot be less than %.6g, and its bound is %.6g"):format(
        result.least,
        self.problem.bound.limit
      )
    or barrier_trouble(model)
  answer.infeasible = result.infeasible or answer.trouble ~= nil
  answer.trouble = answer.trouble
    or answer.infeasible and "the constraints are infeasible: no answer meets them all. Loosen or remove one"
    or (
      "solver.%s stopped at a gap of %.2g, short of the tolerance %g: the problem is ill-conditioned, or has "
      .. "no minimum. Use a larger tolerance, a regularizer, or a smaller basis"
    ):format(result.solver, certificate.shortfall(verdict, 1), tolerance)
end

---@param block Basis
---@param z Array
---@param zeros? Array
---@return State
local function state_of(block, z, zeros)
  local basis = block.natural or block
  if block.transform then z = block.transform * z end
  if zeros and block.transform then z = z * (1 - arrays.sign(arrays.accumulate(arrays.ones(#zeros), zeros, #z))) + 0 end
  basis = zeros and basis.kind == "polynomial" and basis:with_zeros(zeros) or basis
  return { basis = basis, z = z }
end

---The trouble, if some function's coefficients cancel too far for a share of the tolerance.
---@param model ConvexModel
---@param result Result
---@param share number
---@return string?
function Session:cancellation(model, result, share)
  local states = {}
  for j, unknown in ipairs(self.problem.unknowns) do
    states[unknown] = state_of(model.blocks[j], result.natural or result.z[j])
  end
  local problem = setmetatable({ tolerance = share * self.problem.tolerance }, { __index = self.problem })
  return remarks.cancellation(problem --[[@as Problem]], self.groups, self.main, states)
end

---@param model ConvexModel
---@param result Result
---@param values table<Auto, number>
---@return Answer|table
function Session:answer(model, result, values)
  local answer = {
    states = {},
    values = {},
    notes = result.notes or {},
    loss = 0,
    rows = 0,
    steps = result.steps,
    bases = self.bases,
  }
  answer.solver, answer.method, answer.edf =
    result.solver, result.why, require "base.lazy"(result.edf or function() return 0 / 0 end)
  local multipliers = self:multipliers(values)
  for k, group in ipairs(self.groups) do
    local own, r = model.groups[k], result.residuals[k]
    if own.g.verify then own.g.verify(r, noise.spread(own.b)) end
    for _, member in ipairs((group.role == "loss" or group.role == "penalty") and group.members or {}) do
      local term = member.term
      answer.values[term.atom] = #group.members == 1 and group.factor == term.factor and model:value(k, result)
        or own.g.value(arrays.rows(r, member.skip, #term.b), term.weights)
    end
    if group.role == "loss" then
      answer.rows, answer.loss =
        answer.rows + #r, answer.loss + multipliers[k] / multipliers[self.main] * arrays.squares(r, own.weights)
    end
    answer.delta = answer.delta or own.g.kind == "huber" and own.g.parameter or nil
  end
  answer.delta = self.pilot and self.pilot.delta or answer.delta
  for j, unknown in ipairs(self.problem.unknowns) do
    answer.states[unknown] = state_of(model.blocks[j], result.natural or result.z[j], result.zeros[j])
  end
  self:judge(answer, model, result)
  answer.trouble = answer.trouble or self:cancellation(model, result, 1)
  return answer
end

---Doubles the knots of the splines that could have more, if the fit uses much of them or leaves a pattern.
---@param answer Answer
---@param result Result
---@param searched boolean
---@return boolean
function Session:grow(answer, result, searched)
  local reduced, knots, others, grown = {}, 0, 0, false
  for j, basis in ipairs(self.bases) do
    reduced[#reduced + 1] = basis.available and j or nil
    knots, others = knots + (basis.available and basis.size or 0), others + (basis.available and 0 or basis.size)
  end
  if #reduced == 0 or #reduced > 1 and knots > 2000 then return false end
  local r = result.residuals[self.main]
  for _, group in ipairs(self.groups) do
    searched = searched and group.role ~= "bound"
  end
  local signs = searched and arrays.sign(r - r:median())
  local edf = answer.edf()
  for _, j in ipairs(reduced) do
    local size = self.bases[j].size
    local wanted = KNOTS_PER_EDF * (edf - math.min(others, edf / 2)) > knots and 2 * size
      or signs and require("solvers.growth").pattern(self.base, j, signs, size)
    if wanted then
      self.base.uses[j].knots, grown = wanted, true
    end
  end
  return grown
end

---@param given? table<Auto, number>
---@return Answer|table
function Session:solve(given)
  local chooser = Chooser.new(self.problem, self.groups, self.main, given or {}, self.base.shapes)
  local answer, choice
  repeat
    local model
    model, choice = tuning.choose(self, chooser)
    local values = setmetatable(
      {},
      { __index = function(_, auto) return choice.values[auto] or chooser.given[auto] end }
    )
    local result = self:fit(model, values, self.problem.tolerance)
    answer = self:answer(model, result, values)
    local again = not answer.trouble and self:grow(answer, result, #chooser.autos > 0)
    if answer.trouble and self.iterative then
      again = routes.fits_densely(self.problem, self.bases[1])
      self.exactly = again
    elseif answer.trouble and model.blocks[1].at_centers then
      again, self.densely = true, true
    end
    if again then
      -- What too few knots took for noise says nothing of lambda or delta on more.
      self.model, self.closed, self.pilot = nil, nil, nil
    end
  until not again
  ---@cast choice table
  answer.choice, answer.criterion = choice, choice.criterion
  return answer
end

---The values of one auto between which the fit changes.
---@param over Auto
---@return number low, number high
function Session:range(over) return tuning.range(self, over) end

return Session
