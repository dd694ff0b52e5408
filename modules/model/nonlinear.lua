-- Parameters that enter nonlinearly, as the outermost loop of tuning. They descend with all else held: the bases, the
-- lambdas and the noise. Those are then chosen again on the linearized problem, where the parameters count as unknowns,
-- until the parameters stay. That problem's answer is the solution's.
local Slopes = require "model.slopes"
local Statement = require "model.statement"
local arrays = require "linalg.arrays"
local check = require "base.check"
local compile = require "model.compile"
local copy = require "base.copy"
local linearized = require "model.linearized"
local missing = require "model.missing"
local noise = require "model.noise"
local projection = require "tuning.projection"
local tune = require "tuning.tune"
local unknowns = require "model.unknowns"

---What a solution knows of its parameters.
---@class Parameters
---@field statement Statement
---@field values Array
---@field shift Unknown
---@field units Array of the shift, for a change of 1 in each parameter
---@field slopes table<Clause, Array> by the shift, for the rows as they were written
---@field offsets table<Clause, boolean> the clauses in which a part that no unknown multiplies depends on them
---@field undetermined table<string, boolean>

---What tuning has chosen.
---@class Held
---@field singles Term[] with their lambdas and their noise filled in
---@field setting? Setting

---@class Solved: Point
---@field problem Problem|table as it was compiled
---@field singles Term[] its rows in the held terms
---@field states table<Unknown, State>
---@field lost integer
---@field probe Probe
---@field spread number the weighted norm of the residuals
---@field exact? Array the derivatives, once they are known to second order

---@class Nonlinear
---@field statement Statement
---@field slopes Slopes
---@field shift Unknown
---@field weights Array by stacked row
---@field reach Array by parameter, the largest norm that its column has had
local Nonlinear = require "base.class"()

-- The most times that lambda and the rest are chosen; and the parameters' move, in standard errors, that ends that.
local MOST_ROUNDS, STILL = 30, 0.01

-- Two objectives compare to so many times the solver's gap, the residuals' rounding, and that of a long sum.
local MARGIN, SUMMED = 10, 1e-13

-- A step that ends within this share of its length from a bound ends on it.
local ON_BOUND = 1e-6

---@param problem Problem|table
---@param answer? Answer
---@param choice? Choice
---@return Held
local function held_by(problem, answer, choice)
  local singles = {}
  for k, term in ipairs(problem.singles) do
    local own, lambda = term.raw or term, answer and answer.chosen[term.auto]
    if lambda then own = own:with { factor = lambda * term.factor, auto = false } end
    singles[k] = own:with { loss = term.loss.close and answer and answer.closed or nil }
  end
  return { singles = singles, setting = choice and choice.setting }
end

---@param problem Problem|table
---@param singles Term[]
---@return Problem|table? without the terms that no unknown enters; nil if those are all
local function convex_part(problem, singles)
  local list = {}
  for _, term in ipairs(singles) do
    list[#list + 1] = (term.unknown or term.parts[1]) and term or nil
  end
  return list[1] and compile.with_terms(problem, list)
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

---@param held Held
---@param problem Problem|table
---@param at Array
---@return Solved?, string?
function Nonlinear:solved(held, problem, at)
  local point = { at = at, problem = problem, singles = {}, states = {}, objective = 0, lost = 0 }
  local gap = 0
  for k, term in ipairs(problem.singles) do
    local rows = term.raw or term
    local own =
      held.singles[k]:with({ parts = rows.parts, b = rows.b, members = rows.members, noise = false }):whitened()
    if own.parts and not own.parts[1] then
      point.objective = point.objective
        + own.factor * (own.loss.pilot or own.loss).value(-own.b, own.weights, own.labels)
    end
    point.singles[k] = own
  end
  local convex = convex_part(copy(self.statement.first, { autos = {} }), point.singles)
  if convex then
    local fit, why = Statement.attempt(tune.held, convex, held.setting)
    if not fit then return nil, why end
    point.objective = point.objective + objective_of(convex, fit)
    point.lost = fit.lost
    gap = math.abs(fit.gap)
    for j, unknown in ipairs(convex.unknowns) do
      point.states[unknown] = fit:state(j)
    end
  end
  if point.objective - point.objective ~= 0 then return nil, "the objective is not finite" end
  local sizes = {}
  local values = linearized.stacked(problem.singles, point.states, sizes)
  local rounding = arrays.EPSILON * arrays.array(sizes):sum()
  point.probe = { at = at, values = values, rounding = rounding + arrays.TINY }
  function point.probe.evaluate(near)
    local other, why = self.statement:problem(near)
    return other and linearized.stacked(other.singles, point.states), why
  end
  point.spread = math.sqrt(arrays.squares(values, self.weights)) + arrays.TINY
  point.blur = MARGIN * point.objective * (gap + SUMMED + rounding / (values:norm() + arrays.TINY))
  point.share = point.objective / math.max(#values - #at, 1)
  return point
end

---@param point Solved
---@param rough? boolean
---@return Array derivatives, Array norms
function Nonlinear:derivatives(point, rough)
  local J = point.exact or self.slopes:matrix(point.probe, rough)
  point.exact = not rough and J or point.exact
  return J, arrays.sqrt(arrays.column_squares(J, self.weights))
end

---@param problem Problem|table
---@param singles Term[] that the shift enters
---@param more Term[]
---@return Problem|table
function Nonlinear:with_shift(problem, singles, more)
  local list, all = { table.unpack(singles) }, { table.unpack(problem.unknowns) }
  all[#all + 1] = self.shift
  return compile.with_terms(copy(problem, { unknowns = all }), table.move(more, 1, #more, #list + 1, list))
end

---@param at Array
---@param units Array
---@param i integer
---@param value number
---@return Term? the bound that this value of a parameter is at or beyond
function Nonlinear:limit(at, units, i, value)
  local low, high = self.statement.low[i], self.statement.high[i]
  if value <= low then return linearized.limit(self.shift, i, "at_least", (low - at[i]) * units[i]) end
  if value >= high then return linearized.limit(self.shift, i, "at_most", (high - at[i]) * units[i]) end
end

---@param at Array
---@param change Array
---@return Array within the bounds
function Nonlinear:shifted(at, change)
  local to = at + change
  for i = 1, #to do
    local low, high, near = self.statement.low[i], self.statement.high[i], ON_BOUND * math.abs(change[i])
    if to[i] <= low + near then to[i] = low end
    if to[i] >= high - near then to[i] = high end
  end
  return to
end

---@param held Held
---@param singles Term[] linearized
---@param more Term[]
---@return Fit?
function Nonlinear:fit(held, singles, more)
  local problem = self:with_shift(copy(self.statement.first, { autos = {} }), singles, more)
  return (Statement.attempt(tune.held, problem, held.setting))
end

---The fit with as many parameters held as the others make redundant. Least norm would let them drift.
---@param held Held
---@param singles Term[] linearized
---@param more Term[]
---@param lost integer the rank that is lost without the parameters
---@return Fit?
function Nonlinear:pinned(held, singles, more, lost)
  local fit = self:fit(held, singles, more)
  for i in ipairs(self.statement.names) do
    if not fit or fit.lost <= lost then break end
    local tried = { linearized.limit(self.shift, i, "equals", 0), table.unpack(more) }
    local other = self:fit(held, singles, tried)
    if other and other.lost < fit.lost then
      fit = other
      more = tried
    end
  end
  return fit
end

---A bound joins the problem only once a step has crossed it, so that least squares stay least squares.
---@param held Held
---@param point Solved
---@param singles Term[] linearized
---@param units Array
---@param damping number
---@return Step?
function Nonlinear:step(held, point, singles, units, damping)
  local more, limited, at = { damping > 0 and linearized.ridge(self.shift, damping) or nil }, {}, point.at
  local problem = self.statement.first
  while true do
    local fit, count = self:pinned(held, singles, more, point.lost), #more
    if not fit then return nil end
    local shift = fit:state(#problem.unknowns + 1).z
    local change = shift / units
    for i = 1, #at do
      local limit = not limited[i] and self:limit(at, units, i, at[i] + change[i])
      limited[i] = limited[i] or limit
      more[#more + 1] = limit or nil
    end
    if #more == count then
      local step = { to = self:shifted(at, change), length = shift:norm() }
      step.gain = point.objective - objective_of(problem, fit) + damping * step.length ^ 2
      local allowed = problem.tolerance * arrays.lesser(arrays.abs(at) * units, MARGIN * point.spread)
      step.size = (arrays.abs(shift) / (allowed + arrays.TINY)):max()
      return step
    end
  end
end

---What a change of 1 in each parameter counts for in a step's length: the most that it has moved the residuals (More,
---1978). One that hardly moves them would then leap, so a change by its own size counts for no less than the others'.
---@param point Solved
---@param norms Array of the derivatives
---@return Array
function Nonlinear:units(point, norms)
  self.reach = arrays.greater(self.reach, norms)
  local sizes = arrays.greater(arrays.abs(point.at), arrays.abs(self.statement.start))
  local least = math.min(point.spread, (self.reach * sizes):max())
  return arrays.filled(arrays.greater(self.reach, least * arrays.sign(sizes) * arrays.reciprocal(sizes)), 1)
end

---@param held Held
---@return Landscape
function Nonlinear:landscape(held)
  local landscape = {}
  function landscape.point(at)
    local problem, why = self.statement:problem(at)
    if not problem then return nil, why end
    return self:solved(held, problem, at)
  end
  function landscape.slope(point, rough)
    ---@cast point Solved
    local J, norms = self:derivatives(point, rough)
    local units, known = self:units(point, norms), {}
    local singles = linearized.terms(point.singles, arrays.scale_columns(J, 1 / units), self.shift)
    local slope = { size = (units * point.at):norm() }
    function slope.step(damping)
      known[damping] = known[damping] or self:step(held, point, singles, units, damping)
      return known[damping]
    end
    return slope
  end
  return landscape
end

---Chooses all that is open, with the parameters as unknowns.
---@param point Solved
---@return Problem|table, Answer, Choice
function Nonlinear:tuned(point)
  local J, norms = self:derivatives(point)
  local units, limits = arrays.filled(norms, 1), {}
  local singles, slopes = linearized.terms(point.problem.singles, arrays.scale_columns(J, 1 / units), self.shift)
  for i = 1, #units do
    limits[#limits + 1] = self:limit(point.at, units, i, point.at[i])
  end
  for _, term in ipairs(singles) do
    local member = term.members[1]
    slopes[member.clause] = slopes[member.clause]
      and missing.restored(slopes[member.clause], member.kept, member.written)
  end
  local problem = noise.closed(self:with_shift(point.problem, singles, limits))
  problem = copy(problem, { distinct = false })
  problem.parameters = { statement = self.statement, shift = self.shift, units = units, slopes = slopes }
  return problem, tune.solve(tune.session(problem))
end

---The parameters of which holding one gives the linearized problem back some of its rank.
---@param held Held of that problem
---@param lost integer its lost rank
---@param point Solved
---@return table<string, boolean>
function Nonlinear:undetermined(held, lost, point)
  local found, singles = {}, {}
  for k in ipairs(lost > point.lost and point.singles or {}) do
    singles[k] = held.singles[k]:whitened()
  end
  for i, name in ipairs(singles[1] and self.statement.names or {}) do
    local fit = self:fit(held, singles, { linearized.limit(self.shift, i, "equals", 0) })
    found[name] = (not fit or fit.lost < lost) or nil
  end
  return found
end

---@param parameters Parameters
---@return string[]
local function remarks_on(parameters)
  local notes, statement = {}, parameters.statement
  for i, name in ipairs(statement.names) do
    local value = parameters.values[i]
    local side = value == statement.low[i] and "lower" or value == statement.high[i] and "upper"
    if parameters.undetermined[name] then
      local sentence = "the data do not determine %s: near %.6g it has no effect that other unknowns cannot undo. Try "
        .. "another start, or take it out of the model"
      notes[#notes + 1] = sentence:format(name, value)
    elseif side then
      notes[#notes + 1] = ("%s is at its %s bound, %g; the errors are those without the bound"):format(
        name,
        side,
        value
      )
    end
  end
  return notes
end

---Puts the parameters' values into the linearized problem's answer. At a kink, or short of rank, its shift is no step
---to take.
---@param problem Problem|table
---@param answer Answer
---@param point Solved
---@param cornered? boolean
function Nonlinear:conclude(problem, answer, point, cornered)
  local parameters, state = problem.parameters, answer.states[self.shift]
  parameters.values = cornered and point.at or self:shifted(point.at, state.z / parameters.units)
  answer.states[self.shift] = { basis = state.basis, z = 0 * state.z }
  for unknown, own in pairs(cornered and point.states or {}) do
    if #own.z == #answer.states[unknown].z then
      answer.states[unknown] = copy(own, { basis = answer.states[unknown].basis })
    end
  end
  parameters.offsets = {}
  for k, term in ipairs(point.problem.singles) do
    local moved = term.parts and arrays.largest(term.b - self.statement.first.singles[k].b) > 0
    parameters.offsets[term.members[1].clause] = moved or term.parts and not term.parts[1]
    if cornered and term.parts and not (term.raw or term.varies) then answer.values[term.members[1].clause] = nil end
  end
  local notes = remarks_on(parameters)
  table.move(notes, 1, #notes, #answer.notes + 1, answer.notes)
end

---What the first descent holds. Without an unknown there is nothing to choose yet.
---@param first Problem|table
---@return Held
local function first_held(first)
  local convex = convex_part(first, first.singles)
  if convex and tune.open(convex) then
    local answer, choice = tune.solve(tune.session(copy(convex, { distinct = false })))
    return held_by(first, answer, choice)
  end
  return held_by(first)
end

---@param who string
---@param spec table whose first entry is a function
---@return Problem|table, Answer
return function(who, spec)
  local statement = Statement.new(who, spec)
  local at, first = statement.start, statement.first
  local self = { statement = statement, slopes = Slopes.new(statement), reach = 0 * at }
  self.shift = unknowns.variable(#at).parts[1].unknown
  self.weights = linearized.weights(first.singles)
  setmetatable(self, Nonlinear)
  local held, compiled = first_held(first), first
  local problem, answer, choice, point, cornered, trouble
  for round = 1, MOST_ROUNDS do
    local start, why = self:solved(held, compiled, at)
    if not start then check.fail("%s: at %s, %s", who, statement:describe(at), why) end
    ---@cast start Solved
    point, cornered, trouble = projection.descend(self:landscape(held), start)
    ---@cast point Solved
    problem, answer, choice = self:tuned(point)
    at = point.at
    compiled = point.problem
    local move = answer.states[self.shift].z:norm() / point.spread * math.sqrt(#self.weights)
    local stayed = round > 1 and start.objective - point.objective <= STILL ^ 2 * point.share + point.blur
    if stayed or move <= STILL or not tune.open(compiled) then break end
    held = held_by(problem, answer, choice)
    trouble = trouble or "they and lambda keep moving each other"
  end
  local undetermined = self:undetermined(held_by(problem, answer, choice), answer.errors.fit.lost, point)
  problem.parameters.undetermined = undetermined
  self:conclude(problem, answer, point, cornered or next(undetermined) ~= nil)
  local sentence = "the parameters did not converge, and stopped at %s; %s. Try another start, or bounds"
  answer.trouble = trouble and sentence:format(statement:describe(at), trouble) or answer.trouble
  return copy(problem, { unknowns = first.unknowns }), answer
end
