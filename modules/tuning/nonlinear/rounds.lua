-- Parameters that enter nonlinearly, as the outermost loop of tuning. They descend with all else held: the bases, the
-- lambdas and the noise. Those are then chosen again on the linearized problem, where the parameters count as unknowns,
-- until the parameters stay. That problem's answer is the solution's.
local Landscape = require "tuning.nonlinear.landscape"
local arrays = require "linalg.arrays"
local attempt = require "base.attempt"
local check = require "base.check"
local copy = require "base.copy"
local descend = require "tuning.nonlinear.descent"
local linearized = require "tuning.nonlinear.linearized"

---What a solution knows of its parameters.
---@class Parameters
---@field statement Statement
---@field values Array
---@field shift Unknown
---@field units Array of the shift, for a change of 1 in each parameter
---@field slopes table<Clause, Array> by the shift, for the rows that are in use
---@field offsets table<Clause, boolean> the clauses in which a part that no unknown multiplies depends on them
---@field undetermined table<string, boolean>

---Chooses all that a problem without parameters leaves open.
---@alias Tuner fun(problem: Problem): Answer, Choice

-- The most times that lambda and the rest are chosen; and the parameters' move, in standard errors, that ends that.
local MOST_ROUNDS, STILL = 30, 0.01

-- Factors of lambda, which make a cubic spline 10 and 30 times as wide. A background must be too stiff for a peak and
-- still follow its own curve; the lambdas that do both span a factor of about 100.
local STIFFER = { 1e4, 1e6 }

---Whether a problem leaves anything to be chosen: a lambda, its noise, or a function's basis.
---@param problem Problem
---@param given table<Auto, number>
---@return boolean
local function is_open(problem, given)
  for _, unknown in ipairs(problem.unknowns) do
    if unknown.is_function then return true end
  end
  for _, term in ipairs(problem.terms) do
    if term.auto and not given[term.auto] or term:unclosed() or term.raw or term.varies then return true end
  end
  return false
end

---@param problem Problem|table
---@param given table<Auto, number>
---@param answer? Answer
---@param choice? Choice
---@return Held
local function held_by(problem, given, answer, choice)
  local singles = {}
  for k, term in ipairs(problem.singles) do
    local own, lambda = term.raw or term, given[term.auto] or answer and answer.chosen[term.auto]
    if lambda then own = own:with { factor = lambda * term.factor, auto = false } end
    singles[k] = own:with { loss = term.loss.close and answer and answer.closed or term.loss.pilot }
  end
  return { singles = singles, setting = choice and choice.setting }
end

---What the first descent holds. Without an unknown there is nothing to choose yet.
---@param problem Problem|table
---@param given table<Auto, number>
---@param tuner Tuner
---@return Held
local function first_held(problem, given, tuner)
  local convex = linearized.convex_part(problem, problem.singles)
  if not (convex and is_open(convex, given)) then return held_by(problem, given) end
  return held_by(problem, given, tuner(copy(convex, { distinct = false })))
end

---The problem with the parameters as unknowns, and its noise filled in.
---@param landscape Landscape
---@param point Point
---@return Problem|table
local function linearized_at(landscape, point)
  local statement, J, norms = landscape.statement, landscape:derivatives(point)
  local units, limits, shift = arrays.filled(norms, 1), {}, statement.shift
  local singles, slopes = linearized.terms(point.problem.singles, arrays.scale_columns(J, 1 / units), shift)
  for i = 1, #units do
    limits[#limits + 1] = landscape:limit(point.at, units, i, point.at[i])
  end
  local problem = statement.closed(linearized.problem(point.problem, singles, shift, limits))
  local parameters = { statement = statement, shift = shift, units = units, slopes = slopes }
  return copy(problem, { distinct = false, parameters = parameters })
end

---The parameters that have no effect, or of which holding one gives the linearized problem back some of its rank.
---@param landscape Landscape that holds that problem's terms
---@param lost integer its lost rank
---@param point Point
---@return table<string, boolean>
local function undetermined_in(landscape, lost, point)
  local found, singles, statement = {}, {}, landscape.statement
  for k in ipairs(lost > point.lost and point.singles or {}) do
    singles[k] = landscape.held.singles[k]:whitened()
  end
  for i, name in ipairs(singles[1] and statement.names or {}) do
    local fit = landscape:fit(singles, { linearized.limit(statement.shift, i, "equals", 0) })
    found[name] = (not fit or fit.lost < lost) or nil
  end
  local J = landscape:derivatives(point)
  for i, name in ipairs(statement.names) do
    if arrays.largest(J:col(i)) == 0 then found[name] = true end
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
      local sentence = "%s is at its %s bound, %g; the errors are those without the bound"
      notes[#notes + 1] = sentence:format(name, side, value)
    end
  end
  return notes
end

---Puts the parameters' values into the linearized problem's answer. At a kink, or short of rank, its shift is no step
---to take.
---@param landscape Landscape
---@param problem Problem|table
---@param answer Answer
---@param point Point
---@param cornered? boolean
local function conclude(landscape, problem, answer, point, cornered)
  local parameters, state = problem.parameters, answer.states[landscape.statement.shift]
  local change = state.z / parameters.units
  parameters.values = cornered and point.at or landscape:within(point.at + change, change)
  answer.states[parameters.shift] = { basis = state.basis, z = 0 * state.z }
  for unknown, own in pairs(cornered and point.states or {}) do
    if #own.z == #answer.states[unknown].z then
      answer.states[unknown] = copy(own, { basis = answer.states[unknown].basis })
    end
  end
  parameters.offsets = {}
  for k, term in ipairs(point.problem.singles) do
    local moved = term.parts and arrays.largest(term.b - landscape.statement.first.singles[k].b) > 0
    parameters.offsets[term.members[1].clause] = moved or term.parts and not term.parts[1]
    if cornered and term.parts and not (term.raw or term.varies) then answer.values[term.members[1].clause] = nil end
  end
  local notes = remarks_on(parameters)
  table.move(notes, 1, #notes, #answer.notes + 1, answer.notes)
end

---A descent, and the choice that follows it.
---@class Round
---@field landscape Landscape that holds that choice
---@field point Point
---@field gain number of the descent
---@field cornered? boolean
---@field trouble? string
---@field problem Problem|table linearized
---@field answer Answer
---@field choice Choice

---@param landscape Landscape
---@param from { problem: Problem|table, at: Array }
---@param given table<Auto, number>
---@param tuner Tuner
---@return Round
local function round_from(landscape, from, given, tuner)
  local statement, start, why = landscape.statement, landscape:solved(from.problem, from.at)
  if not start then check.fail("%s: at %s, %s. Try another start", statement.who, statement:describe(from.at), why) end
  ---@cast start Point
  local point, cornered, trouble = descend(landscape, start)
  local problem = linearized_at(landscape, point)
  local answer, choice = attempt(tuner, problem)
  if not answer then error(("%s (the parameters had reached %s)"):format(choice, statement:describe(point.at)), 0) end
  return {
    landscape = landscape:with { held = held_by(problem, given, answer, choice) },
    point = point,
    gain = start.objective - point.objective,
    cornered = cornered,
    trouble = trouble,
    problem = problem,
    answer = answer,
    choice = choice,
  }
end

---@param held Held
---@param problem Problem|table
---@param given table<Auto, number>
---@param factor number
---@return Held? with each chosen lambda that much larger, if there is any
local function stiffened(held, problem, given, factor)
  local singles, any = {}, false
  for k, term in ipairs(problem.singles) do
    singles[k] = held.singles[k]
    if term.role == "penalty" and term.auto and term.auto ~= problem.bound and not given[term.auto] then
      local own = term.loss.quadratic and factor or math.sqrt(factor) -- a norm stiffens as the root of a square does
      singles[k] = singles[k]:with { factor = own * singles[k].factor }
      any = true
    end
  end
  return any and copy(held, { singles = singles }) or nil
end

---A lambda that is chosen at a wrong start lets a background take up the misfit, and then little holds the parameters.
---So stiffer ones are tried too, and the rule's score decides.
---@param statement Statement
---@param at Array
---@param given table<Auto, number>
---@param tuner Tuner
---@return Round
local function first_round(statement, at, given, tuner)
  local from = { at = at, problem = at == statement.start and statement.first or assert(statement:problem(at)) }
  local held = first_held(from.problem, given, tuner)
  local best = round_from(Landscape.new(statement, held), from, given, tuner)
  for _, factor in ipairs(best.answer.score and STIFFER or {}) do
    local stiff = stiffened(held, from.problem, given, factor)
    local other = stiff and attempt(round_from, Landscape.new(statement, stiff), from, given, tuner)
    if other and other.answer.score and other.answer.score < best.answer.score then best = other end
  end
  return best
end

---The answer has the linearized problem as its own.
---@param statement Statement
---@param at Array where to start
---@param given table<Auto, number>
---@param tuner Tuner
---@return Answer, Choice
return function(statement, at, given, tuner)
  local round, restless = first_round(statement, at, given, tuner), nil
  for count = 1, MOST_ROUNDS do
    local point = round.point
    local move = round.answer.states[statement.shift].z:norm() / point.spread * math.sqrt(#round.landscape.weights)
    local stayed = count > 1 and round.gain <= STILL ^ 2 * point.share + point.blur
    if stayed or move <= STILL or not is_open(point.problem, given) then break end
    restless = count == MOST_ROUNDS and "they and lambda keep moving each other" or nil
    if not restless then round = round_from(round.landscape, point, given, tuner) end
  end
  local problem, answer, trouble = round.problem, round.answer, round.trouble or restless
  local undetermined = undetermined_in(round.landscape, answer.errors.fit.lost, round.point)
  problem.parameters.undetermined = undetermined
  conclude(round.landscape, problem, answer, round.point, round.cornered or next(undetermined) ~= nil)
  local sentence = "the parameters did not converge, and stopped at %s; %s. Try another start, or bounds"
  answer.trouble = trouble and sentence:format(statement:describe(round.point.at), trouble) or answer.trouble
  answer.problem = copy(problem, { unknowns = statement.first.unknowns })
  return answer, round.choice
end
