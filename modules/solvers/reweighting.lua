-- Newton's method for the losses of a likelihood, as reweighted least squares. Each step keeps the other terms as they
-- are, kinks and constraints too, and goes to whichever method suits that problem (Lee, Sun and Saunders, 2014).
local Fit = require "solvers.fit"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local likelihood = require "losses.likelihood"
local progress = require "base.progress"
local squared = require "losses.squared"

---@class Reweighting: Solver
---@field model Model
---@field z? Array[] the last step's coefficients
---@field free boolean whether it has no constraints
---@field near table<integer, Array> by such loss, the residuals from which the next solve starts
local Reweighting = require "base.class"()

-- From the usual start ten steps are plenty. Classes that all but touch take some sixty to be seen apart.
local MOST_STEPS, MOST_HALVINGS = 100, 60

-- A step that changes no eta by more than this is taken whole: no curvature changes by more than its exponential.
local SAFE = 0.5

-- The gap to aim for, as a share of the tolerance. The coefficients' error is about its square root.
local MARGIN = 1e-6

-- The share of the deviance below which the other terms are rounding.
local NO_COST = 1e-9

-- A step of such a run lengthens the coefficients by a few hundredths, and so a regularizer by more than this share.
local GROWTH = 0.01

-- The gap below which a long step is one of an endless run; and the eta beyond which a step counts by its share of it.
local RUNNING, FAR = 1e-10, 50

---@param model Model
---@return Reweighting?
function Reweighting.accepts(model)
  local near, free = {}, true
  for k, term in ipairs(model.terms) do
    free = free and term:costs()
    if term.loss.edged then return nil end
    if term.loss.family then near[k] = term.near or arrays.zeros(#term.b) end
  end
  return next(near) and setmetatable({ model = model, near = near, free = free }, Reweighting) or nil
end

---The fit with each likelihood replaced by its least squares at some residuals.
---@param near table<integer, Array>
---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Fit? fit
---@return table<integer, Array> residuals its own, under the likelihoods
---@return number excess of the objective over its least, to second order
function Reweighting:step(near, multipliers, tolerance, rough)
  local forced, residuals, excess = self.model.purpose.solver, {}, 0
  local purpose = { solves = 1, leverages = false, bound = false, start = self.z }
  purpose.solver = forced and forced.name ~= "newton" and forced or false
  local model = self.model:edited(function(term, k)
    if not near[k] then return term end
    local r, weights = likelihood.squares(term.loss.family, near[k], term.labels, term.weights)
    return term:with { loss = squared.new(), b = term.b + near[k] - r, weights = weights, labels = false }
  end, purpose)
  local fit = model:solve(multipliers, tolerance, rough)
  fit = fit and fit:certified()
  self.z = fit and fit.z
  for k in pairs(fit and near or {}) do
    local term, own = self.model.terms[k], model.terms[k]
    local r = assert(fit):residual(k)
    residuals[k] = r + own.b - term.b
    local _, weights, slope = likelihood.squares(term.loss.family, residuals[k], term.labels, term.weights)
    excess = excess + multipliers[k] * arrays.squares(slope - own.weights * r, 1 / weights)
  end
  return fit, residuals, excess
end

---@param residuals table<integer, Array>
---@param multipliers number[]
---@return number
function Reweighting:deviance(residuals, multipliers)
  local total = 0
  for k, r in pairs(residuals) do
    local term = self.model.terms[k]
    total = total + multipliers[k] * term.loss.value(r, term.weights, term.labels)
  end
  return total
end

---A point of the iteration. Between two fits the other terms are at most their mean, which is all that a step needs.
---@alias Reweighted { residuals: table<integer, Array>, deviance: number, others: number }

---@param from Reweighted
---@param to Reweighted
---@param multipliers number[]
---@return Reweighted the first of the halved steps that does not raise the objective
function Reweighting:toward(from, to, multipliers)
  for _ = 1, MOST_HALVINGS do
    if to.deviance + to.others <= from.deviance + from.others and to.deviance < math.huge then break end
    local residuals = {}
    for k, r in pairs(to.residuals) do
      residuals[k] = (from.residuals[k] + r) / 2
    end
    local others = (from.others + to.others) / 2
    to = { residuals = residuals, deviance = self:deviance(residuals, multipliers), others = others }
  end
  return to
end

---A step's fit as the model's own.
---@param inner Fit
---@param here Reweighted
---@param fields table
---@return Fit
function Reweighting:finished(inner, here, fields)
  local fit = copy(inner, { model = self.model, posterior = false, squares = false, y = false })
  fit.residuals = copy(inner.residuals, here.residuals)
  fit.values = copy(inner.values)
  for k in pairs(here.residuals) do
    fit.values[k] = nil
  end
  fit.solver = "newton"
  fit.why = "reweighted least squares, by " .. inner.solver
  fit = copy(fit, fields)
  fit.verdict = copy(inner.verdict or { imbalance = 0, violation = 0 }, { gap = fit.gap })
  return Fit.new(fit)
end

---@param here Reweighted
---@return boolean whether it tells the classes apart without fault, and at no cost
function Reweighting:separates(here)
  local main = self.model.terms[self.model.main]
  if not main:has_classes() or here.others > NO_COST * here.deviance then return false end
  -- A row on the wrong side has a deviance of 2 log 2 at least.
  return here.deviance < (main.weights and main.weights:min() or 1)
end

---Where the steps stay long though the objective has stopped falling, it has no minimum. If some rows still count, the
---fit to those is sound.
---@param fit Fit
---@param wholly boolean
---@return Fit
local function endless(fit, wholly)
  local family = fit.model.terms[fit.model.main].loss.family
  local sentence = family and family.endless or "the fit has no finite best value"
  if wholly then return copy(fit, { verdict = false, trouble = sentence .. ". Add a regularizer" }) end
  local notes = { table.unpack(fit.notes) }
  notes[#notes + 1] = sentence .. " for some rows. The fit to the others is sound; a regularizer would hold the rest"
  return copy(fit, { notes = notes })
end

---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Fit?
function Reweighting:solve(multipliers, tolerance, rough)
  local here = { residuals = self.near, deviance = math.huge, others = 0 }
  local goal = rough and tolerance or MARGIN * tolerance
  for steps = 1, MOST_STEPS do
    local inner, residuals, excess = self:step(here.residuals, multipliers, tolerance, rough)
    if not (inner and inner:settled(tolerance)) then return nil end
    local others = inner:total(function(term, k) return term:costs() and not residuals[k] end)
    local there = { residuals = residuals, deviance = self:deviance(residuals, multipliers), others = others }
    if inner.infeasible or inner.trouble and steps == 1 then return self:finished(inner, there, { steps = steps }) end
    local moved = 0
    for k, r in pairs(residuals) do
      moved = math.max(moved, arrays.largest((r - here.residuals[k]) / (1 + arrays.abs(r) / FAR)))
    end
    -- A deviance of 1 is one standard error's worth, which is as much of a scale as a perfect fit has.
    local gap = excess / (math.abs(there.deviance) + others + multipliers[self.model.main])
    progress.detail("reweighting, step %d, gap %.0e", steps, gap)
    -- A regularizer that grows along the way will end the run, however small its lambda.
    local held = others > (1 + GROWTH) * here.others
    local runs = moved > SAFE and steps > 1 and not held and (gap <= RUNNING or self.free and self:separates(there))
    local stalled = gap <= tolerance and there.deviance + others >= here.deviance + here.others
    if runs or gap <= goal or stalled then
      local fit = self:finished(inner, there, { steps = steps, gap = math.max(gap, inner.gap) })
      if runs then return endless(fit, self:separates(there)) end
      self.near = residuals
      -- Each step has a solver of its own, which the fits of a sweep must not keep for their degrees of freedom.
      if inner.verdict and not rough then fit:edf() end
      return fit
    end
    here = moved <= SAFE and there or self:toward(here, there, multipliers)
  end
  return nil
end

return Reweighting
