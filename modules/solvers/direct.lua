-- Least squares: the method for a model whose terms are all quadratic. Its fits are factored when a rule first asks
-- for something, and refined only when they are to be returned.
local Fit = require "solvers.fit"
local Prior = require "linalg.prior"
local System = require "linalg.system"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local posterior = require "solvers.posterior"
local refine = require "linalg.refine"
local remarks = require "solvers.remarks"
local solution = require "linalg.solution"

---@class Direct: Solver
---@field model Model
---@field setting SystemSetting
---@field system fun(): System
---@field prepared? boolean whether that has been made
---@field spectral? SpectralBackend which stands in for the system's back end in a search
---@field prior fun(): Prior
---@field rounding number the objective that rounding alone would leave
---@field full table<integer, Operator> the losses' rows as they were before they were shortened
local Direct = require "base.class"()

---@class DirectFit: Fit
---@field direct Direct
---@field factored fun(): { factor: Factor, estimate: Estimate }?
local DirectFit = require "base.class"()
setmetatable(DirectFit, Fit)

-- Nanoseconds for a factorization from which a search must save its steps.
local COSTLY = 2e7

-- The share of the data's squares that rounding leaves in the residuals: that of a hundred roundings in each.
local ROUNDING = 1e-28

---A structured system that may be singular is tried once, and gives way to the dense one, which can find its rank.
---@param setting SystemSetting
---@return System
local function system_for(setting)
  local system = System.new(setting)
  if system.sure or system:factor(system.reference) then return system end
  return system:densely() or system
end

---@param model Model
---@return Direct?, string? lack
function Direct.accepts(model)
  if not model.quadratic then
    local what = "a bound on a term"
    for _, term in ipairs(model.terms) do
      if not term.loss.quadratic then what = term.members[1].clause.name end
    end
    return nil, what .. ": it solves only squared terms under equalities. Leave the solver out"
  end
  local purpose = model.purpose
  local setting = {
    blocks = model.blocks,
    rows = model.terms,
    main = model.main,
    carriers = model.carriers,
    mean = model.mean,
    tolerance = model.tolerance,
    solves = purpose.solves,
    leverages = purpose.leverages,
    rcond = purpose.solver and purpose.solver.rcond,
  }
  local self = { model = model, setting = setting, full = {}, rounding = arrays.TINY }
  self.system = lazy(function()
    self.prepared = true
    return system_for(setting)
  end)
  self.prior = lazy(function() return Prior(self.system()) end)
  if purpose.solves > 1 then self.spectral = self.system():spectral() end
  for _, term in ipairs(model.terms) do
    if term.role == "loss" or term.role == "equality" and model.rows == 0 then
      local weight = term.weights and arrays.sample_of(term.weights):median() or 1
      self.rounding = self.rounding + ROUNDING * weight * arrays.squares(term.b)
    end
  end
  return setmetatable(self, Direct), nil
end

---@return boolean whether each lambda is dear
function Direct:costly()
  local quick = self.spectral and not self.model.purpose.leverages
  local system = self.system()
  return math.max(system.plan.cost, system.backend.cost and system.backend:cost() or 0) > COSTLY and not quick
end

---Between which multipliers of a term the fit changes, if the back end knows; and where to start.
---@param k integer
---@return Limits|{ start: number }
function Direct:limits(k)
  local system = self.system()
  local limits = self.spectral and k ~= self.model.main and self.spectral:limits() or system:limits(k)
  return copy(limits or {}, { start = limits and limits.start or system.reference[k] })
end

---@param multipliers number[]
---@return DirectFit
function Direct:solve(multipliers)
  local fit = { model = self.model, direct = self, multipliers = multipliers }
  fit.factored = lazy(function()
    local system = self.system()
    local quick = not self.model.purpose.leverages and self.spectral
    local factor = quick and quick:factor(multipliers) or system:factor(multipliers)
    local estimate = factor and factor:fit(system.layout.sides)
    return estimate and { factor = factor, estimate = estimate }
  end)
  for _, name in ipairs { "residuals", "natural", "low", "zeros" } do
    fit[name] = {}
  end
  return setmetatable(fit, DirectFit)
end

---log det H - log det+ S, less what the losses' multipliers add; nil if H or S could not be factored.
---@return number?
function DirectFit:determinant()
  local found, prior = self.factored(), self.direct.prior()
  if not found then return nil end
  local logdet, share = prior.at(found.factor.weights)
  if not logdet then return nil end
  self.prior_share = share
  local determinant = prior.settled(found.factor) - logdet
  for k, term in ipairs(self.model.terms) do
    if term.role == "loss" then determinant = determinant - #term.b * math.log(self.multipliers[k]) end
  end
  return determinant
end

---@return Factor, Estimate
function DirectFit:parts()
  local found = assert(self.factored())
  return found.factor, found.estimate
end

---@return integer the directions that no penalty holds
function DirectFit:nullity() return self.direct.prior().nullity end

---@return integer the most degrees of freedom that the penalties could give up
function DirectFit:capacity()
  local layout = self.direct.system().layout
  return math.min(self:rows(), layout.size) - self:nullity()
end

---@return integer
function DirectFit:rows() return self:parts().count or self.model.rows end

---@param k integer
---@return number
function DirectFit:value(k) return select(2, self:parts()).values[k] / self.multipliers[k] end

---@return number
function DirectFit:objective() return arrays.array(select(2, self:parts()).values):sum() end

---@return number
function DirectFit:rss()
  local total, values = 0, select(2, self:parts()).values
  for k, value in ipairs(values) do
    if self.direct.system().data[k] then total = total + value end
  end
  return total
end

DirectFit.loss = DirectFit.rss

---@return number
function DirectFit:rdf()
  self.spare = self.spare or self:parts():rdf(self.direct.system().data, self:rows())
  return self.spare
end

---@return number
function DirectFit:edf() return self:rows() - self:rdf() end

---A term's part of the objective, and the degrees of freedom that it leaves. The determinant has been asked for.
---@param k integer
---@return number, number
function DirectFit:share(k)
  local factor, estimate = self:parts()
  local term = self.model.terms[k]
  return estimate.values[k], (term.role == "loss" and #term.b or self.prior_share(k)) - factor:trace(k)
end

---@return Array
function DirectFit:x()
  self.point = self.point or select(2, self:parts()).x()
  return self.point
end

---@return Array[]
function DirectFit:coefficients()
  self.z = self.z or self.direct.system().layout:coefficients(self:x())
  return self.z
end

---@param k integer
---@return Array
function DirectFit:residual(k)
  local term = self.model.terms[k]
  self.residuals[k] = self.residuals[k] or refine.residual(term, self.direct.system().layout.maps[k], self:x())
  return self.residuals[k]
end

---For a loss's rows: the residual times the root of the weight, and 1 less the leverage.
---@param k integer
---@return Array, Array
function DirectFit:leverages(k)
  local direct, term = self.direct, self.model.terms[k]
  local factor, estimate = self:parts()
  local layout = direct.system().layout
  if layout.dual then
    return (factor --[[@as KernelFactor]]):leverages(k, estimate)
  end
  if not factor.inverse then factor = assert(direct.system():factor(self.multipliers)) end
  direct.full[k] = direct.full[k] or layout.in_coordinates(term, layout.maps[k])
  local weights = term.weights or arrays.ones(#term.b)
  local r = arrays.sqrt(weights) * (operator.apply(direct.full[k], self:x()) - term.b)
  return r, 1 - self.multipliers[k] * weights * factor:inverse():forms(direct.full[k])
end

---The covariance of one block's coefficients in units of the noise, for a quick look.
---@param j integer
---@return Covariance?
function DirectFit:covariance(j)
  local system, factor = self.direct.system(), self:parts()
  if system.layout.dual then return nil end
  local invertible = factor.inverse and factor or system:factor(self.multipliers)
  return invertible and posterior.covariance(system.layout, invertible, { j })
end

---Lets an iterative back end improve its approximation, and says whether it has.
---@param demand Demand
---@return boolean
function DirectFit:sharpen(demand)
  local system = self.direct.system()
  local changed = system.backend.sharpen
    and system.backend:sharpen(system:weights(self.multipliers), system.layout.sides, demand)
  if changed then self.model:forget() end
  return changed or false
end

---@return Fit?
function DirectFit:certified()
  local direct, model = self.direct, self.model
  local solved, system
  if not direct.prepared then
    solved, system = solution.plain(direct.setting, self.multipliers)
  end
  if not solved then
    solved, system = solution.of(direct.system(), self.multipliers, direct.spectral, self.factored)
  end
  if not (solved and system) then return nil end
  local layout, x = system.layout, solved.x
  local fit = {
    model = model,
    multipliers = self.multipliers,
    gap = math.max(solved.gap, solved.violation),
    lost = layout.lost,
    steps = solved.steps,
    solver = model.purpose.solver and model.purpose.solver.name or "direct",
    why = solved.method,
    notes = remarks.on_rank(layout, solved.cut, solved.notes),
    squares = solved.rss,
    stiff = solved.stiff,
    residuals = {},
    values = {},
    natural = {},
    posterior = posterior.of(model, layout, self.multipliers, solved.uncertainty),
  }
  fit.z, fit.low = layout:coefficients(x, solved.extended)
  fit.trouble, fit.infeasible = remarks.on_least_squares(solved, model.tolerance)
  local later, most = solved.edf, self.model.rows > 0 and self.model.rows or math.huge
  fit.later_edf = lazy(function(precision) return math.min(later(precision), most) end)
  for k, term in ipairs(model.terms) do
    if term.dual then
      fit.values[k] = solved.natural.norm
    else
      fit.residuals[k] = refine.residual(term, layout.maps[k], x)
    end
  end
  if layout.dual then fit.natural[layout.dual] = layout:shifted(solved.natural.z, x) end
  return Fit.new(fit)
end

return Direct
