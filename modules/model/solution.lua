-- What `minimize` returns: indexed by anything of the problem, it gives that thing's value at the optimum.
-- Its methods give the errors of any expression.
local Auto = require "model.auto"
local Fitted = require "model.fitted"
local Question = require "model.question"
local arrays = require "linalg.arrays"
local clauses = require "model.clauses"
local check = require "base.check"
local coordinates = require "model.coordinates"
local copy = require "base.copy"
local derivatives = require "model.derivatives"
local intervals = require "spaces.intervals"
local expression = require "model.expression"
local functionals = require "linalg.functionals"
local lazy = require "base.lazy"
local missing = require "model.missing"
local misuse = require "model.misuse"
local predictor = require "model.predictor"
local shares = require "model.shares"
local terms = require "model.terms"
local unknowns = require "model.unknowns"

---@class Solution
---@field objective number
---@field gap number
---@field status "optimal"|"local"|"inaccurate"|"infeasible"
---@field solver string
---@field iterations integer
---@field correlation? number of neighbouring rows' noise
---@field criterion? string
---@field delta? number of Huber's loss
---@field theta? number of the negative binomial
---@field notes string[]
---@field parameters? table<string, number> that enter nonlinearly
---@field edf number computed when first asked for
---@field sigma number likewise
---@field aic? number likewise
---@field weights? Array that were fitted
---@field score? number
---@field [any] any
local Solution = { __name = "a solution" }
local methods = {}

-- A solution's own parts live under this key, clear of the user's.
local INSIDE = {}

local FIELDS = {
  "aic",
  "correlation",
  "criterion",
  "delta",
  "edf",
  "gap",
  "iterations",
  "lambda",
  "notes",
  "objective",
  "parameters",
  "rotate",
  "scale",
  "score",
  "sigma",
  "solver",
  "status",
  "theta",
  "weights",
  "width",
}
local ENDS = {
  upper = "the upper end of its range: the data ask for no more than what its regularizer leaves free",
  lower = "the lower end of its range: the data show no noise, or the space is too small to need smoothing",
}

---@class SolutionInside
---@field problem table as it was compiled
---@field answer Answer
---@field values table<Auto, number|Array>
---@field fitted table<Unknown, Fitted>
---@field places table<Unknown, integer> in the problem
---@field posterior fun(list: Unknown[]): Posterior?, string?
---@field posteriors table<string, { posterior?: Posterior, why?: string }> by the places of their unknowns
---@field shares fun(): Array of the degrees of freedom, by place

---@param s Solution
---@return SolutionInside
function Solution.inside(s) return rawget(s, INSIDE) end

---@param s Solution
---@param unknown Unknown
---@return State
local function state_of(s, unknown)
  local state = Solution.inside(s).answer.states[unknown]
  if not state then check.fail "this unknown is not part of the problem that was solved" end
  return state
end

---A site that the problem deleted may lie where the function has no value; it is then missing.
---@param s Solution
---@param part Part
---@return Part, State
local function checked(s, part)
  local pool = Solution.inside(s).problem.pool
  part = pool and pool:part(part) or part
  local state = state_of(s, part.unknown)
  if not part.sites then return part, state end
  coordinates.check("a solution", part, Solution.inside(s).problem.names[part.unknown])
  Fitted.check_dimension(state.basis, part.sites)
  return intervals.resolved(copy(part, { sites = state.basis:within(part.sites) }), state.basis), state
end

---@param s Solution
---@param e Expression
---@return Array
local function values_of(s, e)
  derivatives.settle(e)
  local total = e.constant and 1 * e.constant -- unlike a copy, this is never dates
  for _, written in ipairs(e.parts) do
    local part, state = checked(s, written)
    total = (total or 0) + functionals.apply(state.basis, part, state.z)
  end
  return total or arrays.zeros(e.length)
end

---@param e Expression
---@param values Array
---@return number|Array in the expression's shape
local function shaped(e, values)
  if e.shape == "number" then return values[1] end
  if e.shape == "image" then return arrays.reshape(values, e.rows, e.cols) end
  return values
end

---@param s Solution
---@param auto Auto
---@return number|Array
local function auto_value(s, auto)
  return auto.factor
    * (Solution.inside(s).values[auto.base] or check.fail "this auto() is not part of the problem that was solved")
end

---@param s Solution
---@param clause Clause
---@return number
local function clause_value(s, clause)
  if clause.unknown then
    local state = state_of(s, clause.unknown)
    return clauses.value_on(clause, state.basis, state.z)
  end
  derivatives.settle(clause.expression)
  local kept = missing.kept_rows(clause.name, clause.expression, clause.weights)
  if kept and #kept == 0 then return 0 end -- its unknowns may be in no other term
  local r = values_of(s, clause.expression)
  local closed = Solution.inside(s).answer.closed
  if clause.loss.close and closed then clause = copy(clause, { loss = closed }) end
  return clauses.value(clause, r, kept)
end

---@param s Solution
---@param term Sum
---@return number
local function term_value(s, term)
  local total, known = term.constant, Solution.inside(s).answer.values
  for _, item in ipairs(term.items) do
    local factor = item.factor * (item.auto and auto_value(s, item.auto) or 1) --[[@as number]]
    if factor > 0 then total = total + factor * (known[item.clause] or clause_value(s, item.clause)) end
  end
  return total
end

---@param problem table
---@param answer Answer
---@return string[]
local function notes_of(problem, answer)
  local notes, seen = {}, {}
  for _, list in ipairs { problem.notes, answer.notes, { answer.trouble } } do
    for _, sentence in ipairs(list) do
      if not seen[sentence] then notes[#notes + 1] = sentence end
      seen[sentence] = true
    end
  end
  for i, auto in ipairs(problem.autos) do
    local limit = answer.limits[auto]
    if limit then
      notes[#notes + 1] = ("lambda%s is at its limit, %s"):format(#problem.autos > 1 and i or "", ENDS[limit])
    end
  end
  for _, basis in ipairs(answer.bases) do
    notes[#notes + 1] = basis.note
  end
  return notes
end

---@param problem table
---@param answer Answer
---@return string
local function status_of(problem, answer)
  if answer.infeasible then return "infeasible" end
  if answer.trouble then return "inaccurate" end
  return problem.parameters and "local" or "optimal"
end

---@param problem table
---@param answer Answer|table
---@param given table<Auto, number>
---@return Solution
function Solution.new(problem, answer, given)
  local s = {
    correlation = answer.correlation,
    criterion = answer.criterion,
    delta = answer.delta,
    gap = answer.gap,
    iterations = answer.steps,
    notes = notes_of(problem, answer),
    score = answer.score,
    solver = answer.solver,
    status = status_of(problem, answer),
    theta = answer.theta,
  }
  local inside = { problem = problem, answer = answer, values = {}, fitted = {}, places = {}, posteriors = {} }
  inside.posterior = function(list) return Solution.posterior(inside, list) end
  inside.shares = lazy(function() return shares(answer) end)
  s.parameters = problem.parameters and problem.parameters.statement:named(problem.parameters.values)
  for j, unknown in ipairs(answer.errors.problem.unknowns) do
    inside.places[unknown] = j
  end
  for _, auto in ipairs(problem.autos) do
    inside.values[auto] = given[auto] or answer.chosen[auto] or 0
  end
  for auto, rho in pairs(problem.correlations or {}) do
    inside.values[auto] = rho
  end
  for _, basis in ipairs(answer.bases) do
    for auto, value in pairs(basis.chosen or {}) do
      inside.values[auto] = value
    end
    if basis.kernel then
      s.width = s.width or basis.kernel.width
      s.scale = s.scale or basis.frame.scale and basis.frame.scale:copy()
      s.rotate = s.rotate or basis.frame.rotate
    end
  end
  for _, term in ipairs(problem.terms) do
    if term.varies then
      local member, weights = term.members[1], (term.raw or term).weights or arrays.ones(#term.b)
      s.weights = missing.restored(weights:copy(), member.kept, member.written)
      inside.values[member.clause.varies] = s.weights
    end
  end
  if #problem.autos == 1 then s.lambda = inside.values[problem.autos[1]] end
  s[INSIDE] = inside
  s.objective = term_value(s, problem.objective)
  return setmetatable(s, Solution)
end

---The joint posterior of some unknowns, or else why there is none.
---@param inside SolutionInside
---@param list Unknown[]
---@return Posterior?, string?
function Solution.posterior(inside, list)
  local blocks = {}
  for i, unknown in ipairs(list) do
    blocks[i] = inside.places[unknown]
  end
  local key = table.concat(blocks, " ")
  if not inside.posteriors[key] then
    local posterior, why = inside.answer.errors:posterior(blocks)
    inside.posteriors[key] = { posterior = posterior, why = why }
  end
  return inside.posteriors[key].posterior, inside.posteriors[key].why
end

---@param s Solution
---@param unknown Unknown
---@return Fitted
local function fitted_of(s, unknown)
  local inside, state = Solution.inside(s), state_of(s, unknown)
  if inside.fitted[unknown] then return inside.fitted[unknown] end
  ---@return Posterior?, string?
  local function posterior() return Solution.posterior(inside, { unknown }) end
  local g = Fitted.new(state.basis, state.z, state.low, posterior, inside.problem.names[unknown])
  rawset(g, "origin", { problem = inside.problem, unknown = unknown })
  rawset(g, "share", function() return inside.shares()[inside.places[unknown]] end)
  inside.fitted[unknown] = g
  return g
end

---@param s Solution
---@param who string
---@param e any
---@return Question, Expression
local function question(s, who, e)
  local inside = Solution.inside(s)
  if inside.problem.parameters and (type(e) == "string" or type(e) == "function") then
    e = require("model.derived").expression(inside.problem.parameters, e, inside.answer.states)
  end
  if unknowns.is_function(e) then check.fail("%s: %s", who, e.__hint) end
  if not expression.is(e) then
    check.fail("%s: an expression of the unknowns expected, such as f(x) or a variable, not %s", who, check.describe(e))
  end
  derivatives.settle(e)
  local of, list, places = { parts = {}, bases = {}, length = e.length }, {}, {}
  for i, written in ipairs(e.parts) do
    local part, state = checked(s, written)
    if not places[part.unknown] then
      table.insert(list, part.unknown)
      table.insert(of.bases, state.basis)
      places[part.unknown] = #list
    end
    of.parts[i] = copy(part, { place = places[part.unknown] })
  end
  function of.values() return values_of(s, e) end
  return Question.new(who, of, Solution.posterior(inside, list)), e
end

---@param s Solution
---@param e Expression
---@param options? table
---@return number|Array
function methods.stderr(s, e, options)
  local parameters = Solution.inside(s).problem.parameters
  if parameters and parameters.undetermined[e] then return math.huge end
  local asked, own = question(s, "stderr", e)
  return shaped(own, asked:stderr(options))
end

---@param s Solution
---@param e Expression
---@return number|Array
function methods.covariance(s, e)
  local asked, own = question(s, "covariance", e)
  local C = asked:covariance()
  return own.shape == "number" and C:get(1, 1) or C
end

---@param s Solution
---@param e Expression
---@param level? number|table
---@param options? table
---@return number|Array, number|Array
function methods.band(s, e, level, options)
  local asked, own = question(s, "band", e)
  local low, high = asked:band(level, options)
  return shaped(own, low), shaped(own, high)
end

---@param s Solution
---@param e Expression
---@param count integer
---@param rng Random
---@return Array
function methods.sample(s, e, count, rng) return question(s, "sample", e):sample(count, rng) end

---@param s Solution
---@return Fitted
function methods.predictor(s)
  local inside = Solution.inside(s)
  if inside.problem.parameters then
    check.fail "predictor: a model with parameters is your own function: take its values as s[function(p) ... end]"
  end
  local states = inside.answer.states
  local basis, list, names = predictor.basis(predictor.main_loss(inside.answer.errors), states, inside.problem.pool)
  if basis:is_plain() then return fitted_of(s, list[1]) end
  local coefficients = {}
  for i, unknown in ipairs(list) do
    coefficients[i] = states[unknown].z
  end
  return Fitted.new(
    basis,
    arrays.stack(coefficients),
    nil,
    function() return Solution.posterior(inside, list) end,
    names
  )
end

---@param s Solution
---@param folds? integer|ArrayLike|string[]
---@return Array, Array?
function methods.held_out(s, folds) return require "model.held_out"(Solution.inside(s).answer, folds) end

function Solution.__index(s, key)
  if methods[key] then return methods[key] end
  if key == "edf" then return Solution.inside(s).answer.edf() end
  if key == "aic" then return Solution.inside(s).answer.aic() end
  if key == "sigma" and not Solution.inside(s).answer.unscaled then
    return math.sqrt(Solution.inside(s).answer.variance())
  end
  if unknowns.is_function(key) then return fitted_of(s, key) end
  if Auto.is(key) then return auto_value(s, key) end
  if terms.is_term(key) then return term_value(s, key) end
  local parameters = Solution.inside(s).problem.parameters
  if parameters and type(key) == "function" then key = require("model.derived").plain(parameters, key) end
  if expression.is(key) then return shaped(key, values_of(s, key)) end
  for _, name in ipairs(FIELDS) do
    if key == name then return nil end
  end
  if type(key) == "string" then
    local known = check.sorted_keys(methods)
    table.move(FIELDS, 1, #FIELDS, #known + 1, known)
    check.fail("a solution has no '%s'; %s", key, check.suggest(key, known))
  end
  check.fail(
    "a solution is indexed by an unknown, an expression, a term or an auto() of its problem, not by %s",
    check.describe(key)
  )
end

misuse.require_colon(methods, Solution, "s")
misuse.refuse_operators(Solution, "a solution is no number: index it, as in s[f], s[x] or s.objective")

function Solution.__tostring(s) return require("model.show").solution(s, Solution.inside(s)) end

return Solution
