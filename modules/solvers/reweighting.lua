-- Newton's method for the losses of a likelihood, as reweighted least squares. Each step keeps the other terms as they
-- are, kinks and constraints too, and goes to whichever method suits that problem (Lee, Sun and Saunders, 2014).
local Chords = require "solvers.lasso.chords"
local Fit = require "solvers.fit"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local likelihood = require "losses.likelihood"
local progress = require "base.progress"
local squared = require "losses.squared"

---@class Reweighting: Solver
---@field model Model
---@field z? Array[] the last step's coefficients
---@field chords? Chords quicker steps, if the other terms make a lasso
---@field path { t: number, near: table, values: table }[] the last two answers, at their multipliers' logarithm
---@field objective number the last one known
---@field free boolean whether it has no constraints
---@field near table<integer, Array> by such loss, the residuals from which the next solve starts
local Reweighting = require "base.class"()

-- From the usual start ten steps are plenty. Classes that all but touch take some sixty to be seen apart.
local MOST_STEPS, MOST_HALVINGS = 100, 60

-- A step that changes no eta by more than this is taken whole: no curvature changes by more than its exponential.
local SAFE = 0.5

-- A line through two answers says little beyond this many times their distance.
local FARTHEST_SHARE = 3

-- The gap to aim for, as a share of the tolerance. The coefficients' error is about its square root.
local MARGIN = 1e-6

-- The share of the deviance below which the other terms are rounding.
local NO_COST = 1e-9

-- A step of such a run lengthens the coefficients by a few hundredths, and so a regularizer by more than this share.
local GROWTH = 0.01

-- The gap below which a long step is one of an endless run; and the eta beyond which a step counts by its share of it.
local RUNNING, FAR = 1e-10, 50

---@param tolerance number
---@param rough? boolean
---@return number the gap to aim for
local function goal_of(tolerance, rough) return rough and tolerance or MARGIN * tolerance end

---The model with each likelihood replaced by its least squares at some residuals.
---@param model Model
---@param near table<integer, Array>
---@param start? Array[]
---@return Model
local function squares_of(model, near, start)
  local forced = model.purpose.solver
  local purpose = { solves = 1, leverages = false, bound = false, start = start }
  purpose.solver = forced and forced.name ~= "newton" and forced or false
  return model:edited(function(term, k)
    if not near[k] then return term end
    local r, weights = likelihood.squares(term.loss.family, near[k], term.labels, term.weights)
    return term:with { loss = squared.new(), b = term.b + near[k] - r, weights = weights, labels = false }
  end, purpose)
end

---@param model Model
---@return Reweighting?
function Reweighting.accepts(model)
  local near, free = {}, true
  for k, term in ipairs(model.terms) do
    free = free and term:costs()
    if term.loss.edged then return nil end
    if term.loss.family then near[k] = term.near or arrays.zeros(#term.b) end
  end
  if not next(near) then return nil end
  local self = { model = model, near = near, free = free, path = {}, objective = 0 }
  self.chords = Chords.of(model, function() return squares_of(model, near) end, SAFE)
  return setmetatable(self, Reweighting)
end

---The fit of those least squares, or one that is nearer the answer.
---@param near table<integer, Array>
---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Fit? fit
---@return table<integer, Array> residuals its own, under the likelihoods
---@return number excess of the objective over its least, to second order
function Reweighting:step(near, multipliers, tolerance, rough)
  if self.chords then
    local enough = goal_of(tolerance, rough) * (self.objective / 2 + multipliers[self.model.main])
    local fit, residuals, excess = self.chords:step(near, multipliers, enough)
    if fit:settled(tolerance) then return fit, residuals, excess end
    self.chords = nil
  end
  local model, residuals, excess = squares_of(self.model, near, self.z), {}, 0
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
---@param others number
---@return Reweighted
function Reweighting:point(residuals, multipliers, others)
  local point = { residuals = residuals, values = {}, deviance = 0, others = others }
  for k, r in pairs(residuals) do
    local term = self.model.terms[k]
    point.values[k] = term.loss.value(r, term.weights, term.labels)
    point.deviance = point.deviance + multipliers[k] * point.values[k]
  end
  return point
end

---A point of the iteration. Between two fits the other terms are at most their mean, which is all that a step needs.
---@alias Reweighted { residuals: table<integer, Array>, values?: number[], deviance: number, others: number }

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
    to = self:point(residuals, multipliers, (from.others + to.others) / 2)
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
  fit.values = copy(inner.values, here.values)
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
  local main = fit.model.terms[fit.model.main]
  local sentence = main.loss.family and main.loss.family.endless or "the fit has no finite best value"
  local trouble = sentence .. ". Add a regularizer"
  local note = sentence .. " for some rows. The fit to the others is sound; a regularizer would hold the rest"
  if main.loss.family and main.labels:min() == main.labels:max() then
    note = ("every response is %g, so that is the best mean, and its link is infinite"):format(main.labels[1])
    trouble = note
  end
  if wholly then return copy(fit, { verdict = false, trouble = trouble }) end
  local notes = { table.unpack(fit.notes) }
  notes[#notes + 1] = note
  return copy(fit, { notes = notes })
end

---What a long first step has to beat.
---@param multipliers number[]
---@return Reweighted
function Reweighting:last_answer(multipliers)
  local last, others = self.path[1], 0
  for k, term in ipairs(self.model.terms) do
    if term:costs() and not last.near[k] then others = others + multipliers[k] * (last.values[k] or 0) end
  end
  return self:point(last.near, multipliers, others)
end

---The residuals to start from: on the line through the last two answers, as far as that is a safe step.
---@param t number
---@return table<integer, Array>
function Reweighting:start(t)
  local last, before = self.path[1], self.path[2]
  local share = before and (t - last.t) / (last.t - before.t)
  if not (share and math.abs(share) < FARTHEST_SHARE) then return self.near end
  local near = {}
  for k, r in pairs(last.near) do
    local move = share * (r - before.near[k])
    near[k] = r + math.min(1, SAFE / arrays.largest(move)) * move
  end
  return near
end

---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Fit?
function Reweighting:solve(multipliers, tolerance, rough)
  local t = arrays.log(arrays.array(multipliers)):sum()
  local here = { residuals = self:start(t), deviance = math.huge, others = 0 }
  local goal = goal_of(tolerance, rough)
  for steps = 1, MOST_STEPS do
    local inner, residuals, excess = self:step(here.residuals, multipliers, tolerance, rough)
    if not (inner and inner:settled(tolerance)) then return nil end
    local others = inner:total(function(term, k) return term:costs() and not residuals[k] end)
    local there = self:point(residuals, multipliers, others)
    if inner.infeasible or inner.trouble and steps == 1 then return self:finished(inner, there, { steps = steps }) end
    local moved = 0
    for k, r in pairs(residuals) do
      moved = math.max(moved, arrays.largest((r - here.residuals[k]) / (1 + arrays.abs(r) / FAR)))
    end
    -- A deviance of 1 is one standard error's worth, which is as much of a scale as a perfect fit has.
    self.objective = math.abs(there.deviance) + others
    local gap = excess / (self.objective + multipliers[self.model.main])
    progress.detail("reweighting, step %d, gap %.0e", steps, gap)
    -- A regularizer that grows along the way will end the run, however small its lambda.
    local held = others > (1 + GROWTH) * here.others
    local runs = moved > SAFE and steps > 1 and not held and (gap <= RUNNING or self.free and self:separates(there))
    local stalled = gap <= tolerance and there.deviance + others >= here.deviance + here.others
    if runs or gap <= goal or stalled then
      local fit = self:finished(inner, there, { steps = steps, gap = math.max(gap, inner.gap) })
      if runs then return endless(fit, self:separates(there)) end
      self.near = residuals
      self.path = { { t = t, near = residuals, values = fit.values }, self.path[1] }
      -- Each step has a solver of its own, which the fits of a sweep must not keep for their degrees of freedom.
      if inner.verdict and not (rough or self.chords) then fit:edf() end
      return fit
    end
    if steps == 1 and moved > SAFE and self.path[1] then here = self:last_answer(multipliers) end
    here = moved <= SAFE and there or self:toward(here, there, multipliers)
  end
  return nil
end

return Reweighting
