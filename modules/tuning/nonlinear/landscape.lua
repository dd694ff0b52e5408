-- Variable projection (Golub and Pereyra, 1973; Kaufman, 1975): a convex problem's minimum as a function of some
-- parameters, with all that tuning chooses held. A step is the answer of the same problem with the parameters'
-- derivatives as more columns, so it holds for any loss and constraint.
local Session = require "tuning.session"
local Slopes = require "tuning.nonlinear.slopes"
local arrays = require "linalg.arrays"
local attempt = require "base.attempt"
local copy = require "base.copy"
local lazy = require "base.lazy"
local linearized = require "tuning.nonlinear.linearized"
local noise = require "losses.noise"

---What tuning has chosen.
---@class Held
---@field singles Term[] with their lambdas and their noise filled in
---@field setting? Setting

---The convex problem's answer at some parameters.
---@class Point
---@field at Array
---@field objective number
---@field blur number what the solver's tolerance and rounding leave open of that
---@field share number one row's part of it, which is what a step of one standard error gains
---@field problem Problem|table as it was compiled
---@field singles Term[] its rows in the held terms
---@field states table<Unknown, State>
---@field lost integer
---@field probe Probe
---@field spread number the weighted norm of the residuals
---@field exact? Array the derivatives, once they are known to second order
---@field slope? Slope from those

---@class Step
---@field to Array
---@field shift Array the way there, in the slope's units
---@field length number of that
---@field size number in units of the tolerance
---@field gain number that it promises
---@field moving Array 1 for each parameter that does not stay at a bound
---@field redundant? boolean whether some parameters were held, since others do the same
---@field fit Fit of the linearized problem

---The linearized problem at a point.
---@class Slope
---@field units Array what a change of 1 in each parameter counts for
---@field full fun(): Step?
---@field damped fun(share: number): Step? by that share of the objective's curvature along one parameter

---@class Landscape
---@field statement Statement
---@field held Held
---@field slopes Slopes
---@field weights Array by stacked row
---@field reach Array by parameter, the largest norm that its column has had
local Landscape = require "base.class"()

-- Two objectives compare to so many times the solver's gap, the residuals' rounding, and that of a long sum.
local MARGIN, SUMMED = 10, 1e-13

-- A step that ends within this share of its length from a bound ends on it.
local ON_BOUND = 1e-6

-- Under a robust loss, a residual beyond so many times their spread says nothing of the standard errors.
local WILD = 10

-- A unit that is this many times too large may be why no step helps.
local STALE = 1e3

---@param statement Statement
---@param held Held
---@return Landscape
function Landscape.new(statement, held)
  local self = { statement = statement, held = held, slopes = Slopes.new(statement), reach = 0 * statement.start }
  self.weights = linearized.weights(statement.first.singles)
  return setmetatable(self, Landscape)
end

Landscape.with = copy

---@return boolean whether no loss has a kink.
function Landscape:smooth()
  for _, term in ipairs(self.held.singles) do
    local loss = term.loss
    if term.role == "loss" and not (loss.quadratic or loss.smooth or loss.family) then return false end
  end
  return true
end

---The fit of a problem without autos.
---@param problem Problem
---@param setting? Setting the first by default
---@return Fit?, string? why there is none
local function fit_of(problem, setting)
  local session = Session.new(problem)
  local task = session:task():with { tunes = false }
  local model = session:model(setting or session:first_setting(1), task)
  local fit = model:fit(model:multipliers {})
  fit = fit and fit:certified()
  if not fit then return nil, "the problem is ill-conditioned" end
  if fit.infeasible then return nil, "the constraints are infeasible" end
  return fit
end

---@param problem Problem|table
---@param fit Fit
---@return number in the units in which it was written
local function objective_of(problem, fit)
  local total = 0
  for k, term in ipairs(fit.model.terms) do
    if term:costs() and not (problem.bound and term.auto == problem.bound) and term.factor > 0 then
      total = total + term.factor * fit:value(k)
    end
  end
  return total
end

---@param singles Term[]
---@param values Array their residuals
---@return Array with the wild ones brought in, under a robust loss
local function tamed(singles, values)
  for _, term in ipairs(singles) do
    local room = term.loss.robust and WILD * noise.spread(arrays.sample_of(values)) or 0
    if room > 0 then return arrays.clip(values, -room, room) end
  end
  return values
end

---@param problem Problem|table
---@param at Array
---@return Point?, string? or why there is none
function Landscape:solved(problem, at)
  local point = { at = at, problem = problem, singles = {}, states = {}, objective = 0, lost = 0 }
  local gap = 0
  for k, term in ipairs(problem.singles) do
    local rows = term.raw or term
    local changes = { parts = rows.parts, b = rows.b, members = rows.members, noise = false }
    local own = self.held.singles[k]:with(changes):whitened()
    if own.parts and not own.parts[1] then
      local value = own.loss.value(-own.b, own.weights, own.labels)
      point.objective = point.objective + own.factor * value
    end
    point.singles[k] = own
  end
  local convex = linearized.convex_part(copy(self.statement.first, { autos = {} }), point.singles)
  if convex then
    local fit, why = attempt(fit_of, convex, self.held.setting)
    if not fit then return nil, why end
    point.objective = point.objective + objective_of(convex, fit)
    point.lost = fit.lost
    gap = math.abs(fit.gap)
    for j, unknown in ipairs(convex.unknowns) do
      point.states[unknown] = fit:state(j)
    end
  end
  if point.objective - point.objective ~= 0 then return nil, "the objective is not finite" end
  local sizes, size = {}, math.abs(point.objective)
  local values = linearized.stacked(problem.singles, point.states, sizes)
  local rounding = arrays.EPSILON * arrays.array(sizes):sum()
  local states = point.states
  point.probe = { at = at, values = values, rounding = rounding + arrays.TINY }
  function point.probe.evaluate(near)
    local other, why = self.statement:problem(near)
    return other and linearized.stacked(other.singles, states), why
  end
  local tame = tamed(point.singles, values)
  point.spread = math.sqrt(arrays.squares(tame, self.weights)) + arrays.TINY
  point.blur = MARGIN * size * (gap + SUMMED + rounding / (values:norm() + arrays.TINY))
  if tame ~= values then size = size * arrays.abs(tame):sum() / arrays.abs(values):sum() end
  point.share = size / math.max(#values - #at, 1)
  return point
end

---@param at Array
---@return Point?, string? or why there is none
function Landscape:point(at)
  local problem, why = self.statement:problem(at)
  if not problem then return nil, why end
  return self:solved(problem, at)
end

---@param point Point
---@param rough? boolean
---@return Array derivatives, Array norms
function Landscape:derivatives(point, rough)
  local J = point.exact or self.slopes:matrix(point.probe, rough)
  point.exact = not rough and J or point.exact
  return J, arrays.sqrt(arrays.column_squares(J, self.weights))
end

---@param at Array
---@param units Array
---@param i integer
---@param value number
---@return Term? the bound that this value of a parameter is at or beyond
function Landscape:limit(at, units, i, value)
  local shift, low, high = self.statement.shift, self.statement.low[i], self.statement.high[i]
  if value <= low then return linearized.limit(shift, i, "at_least", (low - at[i]) * units[i]) end
  if value >= high then return linearized.limit(shift, i, "at_most", (high - at[i]) * units[i]) end
end

---@param wanted Array
---@param change Array the step that leads there
---@return Array within the bounds
function Landscape:within(wanted, change)
  local to = wanted:copy()
  for i = 1, #to do
    local low, high, near = self.statement.low[i], self.statement.high[i], ON_BOUND * math.abs(change[i])
    if to[i] <= low + near then to[i] = low end
    if to[i] >= high - near then to[i] = high end
  end
  return to
end

---@param singles Term[] linearized
---@param more Term[]
---@return Fit?
function Landscape:fit(singles, more)
  local problem = linearized.problem(copy(self.statement.first, { autos = {} }), singles, self.statement.shift, more)
  return (attempt(fit_of, problem, self.held.setting))
end

---The fit with as many parameters held as the others make redundant. Least norm would let them drift.
---@param singles Term[] linearized
---@param more Term[]
---@param lost integer the rank that is lost without the parameters
---@return Fit?
---@return boolean whether any is redundant
function Landscape:pinned(singles, more, lost)
  local fit = self:fit(singles, more)
  local redundant = fit ~= nil and fit.lost > lost
  for i in ipairs(self.statement.names) do
    if not fit or fit.lost <= lost then break end
    local tried = { linearized.limit(self.statement.shift, i, "equals", 0), table.unpack(more) }
    local other = self:fit(singles, tried)
    if other and other.lost < fit.lost then
      fit = other
      more = tried
    end
  end
  return fit, redundant
end

---@param point Point
---@param fit Fit of the linearized problem
---@param units Array
---@return Step
function Landscape:step_of(point, fit, units)
  local problem = self.statement.first
  local shift = fit:state(#problem.unknowns + 1).z
  local allowed = problem.tolerance * arrays.lesser(arrays.abs(point.at) * units, MARGIN * point.spread)
  local to = self:within(point.at + shift / units, shift / units)
  return {
    to = to,
    shift = shift,
    length = shift:norm(),
    size = (arrays.abs(shift) / (allowed + arrays.TINY)):max(),
    gain = point.objective - objective_of(problem, fit),
    moving = arrays.sign(arrays.abs(to - point.at)),
    fit = fit,
  }
end

---A bound joins the problem only once a step has crossed it, so that least squares stay least squares.
---@param point Point
---@param singles Term[] linearized
---@param units Array
---@param more Term[] which gains those bounds
---@return Step?
function Landscape:step(point, singles, units, more)
  local limited, at = {}, point.at
  while true do
    local count = #more
    local fit, redundant = self:pinned(singles, more, point.lost)
    if not fit then return nil end
    local to = at + fit:state(#self.statement.first.unknowns + 1).z / units
    for i = 1, #at do
      local limit = not limited[i] and self:limit(at, units, i, to[i])
      limited[i] = limited[i] or limit
      more[#more + 1] = limit or nil
    end
    if #more == count then return copy(self:step_of(point, fit, units), { redundant = redundant }) end
  end
end

---What a change of 1 in each parameter counts for in a step's length: the most that it has moved the residuals (More,
---1978). One that hardly moves them would then leap, so a change by its own size counts for no less than the others'.
---Near zero its value says nothing of that size, and the range of its slope does.
---@param point Point
---@param norms Array of the derivatives
---@return Array
function Landscape:units(point, norms)
  self.reach = arrays.greater(self.reach, norms)
  local sizes = arrays.greater(arrays.abs(point.at), arrays.abs(self.statement.start))
  local least = math.min(point.spread, (self.reach * sizes):max())
  sizes = arrays.greater(sizes, self.slopes.ranges)
  return arrays.filled(arrays.greater(self.reach, least * arrays.sign(sizes) * arrays.reciprocal(sizes)), 1)
end

---Lets go of the steeper places that the search has passed, which keep a parameter's steps short.
---@param point Point
---@return boolean whether there were any
function Landscape:forget(point)
  local _, norms = self:derivatives(point)
  if (self.reach - STALE * norms):max() <= 0 then return false end
  self.reach = norms
  point.slope = nil
  return true
end

---@param point Point
---@param rough boolean whether derivatives from one side will do, which cost half
---@return Slope
function Landscape:slope(point, rough)
  if point.slope then return point.slope end
  local shift, J, norms = self.statement.shift, self:derivatives(point, rough)
  local units = self:units(point, norms)
  local singles = linearized.terms(point.singles, arrays.scale_columns(J, 1 / units), shift)
  local curvature = math.abs(point.objective) / point.spread / point.spread + arrays.TINY
  local slope = { units = units }
  slope.full = lazy(function() return self:step(point, singles, units, {}) end)
  function slope.damped(share)
    return self:step(point, singles, units, { linearized.ridge(shift, share * curvature) })
  end
  point.slope = not rough and slope or nil
  return slope
end

return Landscape
