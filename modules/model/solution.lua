-- What `minimize` returns: indexed by anything of the problem, it gives that thing's value at the optimum.
local Auto = require "model.auto"
local Fitted = require "model.fitted"
local arrays = require "linalg.arrays"
local clauses = require "model.clauses"
local check = require "base.check"
local coordinates = require "model.coordinates"
local copy = require "base.copy"
local expression = require "model.expression"
local lazy = require "base.lazy"
local misuse = require "model.misuse"
local operator = require "linalg.operator"
local terms = require "model.terms"
local unknowns = require "model.unknowns"

---@class Solution
---@field objective number
---@field gap number
---@field status "optimal"|"inaccurate"|"infeasible"
---@field solver string
---@field iterations integer
---@field criterion? string
---@field delta? number of Huber's loss
---@field notes string[]
---@field edf number computed when first asked for
---@field sigma number likewise
---@field [any] any
local Solution = { __name = "a solution" }

-- A solution's own parts live under this key, clear of the user's.
local INSIDE = {}

local FIELDS = {
  "criterion",
  "delta",
  "edf",
  "gap",
  "iterations",
  "lambda",
  "notes",
  "objective",
  "scale",
  "sigma",
  "solver",
  "status",
  "width",
}
local ENDS = {
  upper = "the upper end of its range: the data ask for no more than what its regularizer leaves free",
  lower = "the lower end of its range: the data show no noise, or the space is too small to need smoothing",
}

---@class SolutionInside
---@field problem table as the user wrote it
---@field answer Answer
---@field values table<Auto, number|Array>
---@field fitted table<Unknown, Fitted>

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

---A site that the problem deleted may lie where the function has no value; that row is then missing.
---@param s Solution
---@param e Expression
---@return Array
local function values_of(s, e)
  local total = e.constant and 1 * e.constant or arrays.zeros(e.length) -- unlike a copy, this is never dates
  for _, part in ipairs(e.parts) do
    local state = state_of(s, part.unknown)
    local values, basis = state.z, state.basis
    if part.sites then
      coordinates.check("a solution", part, Solution.inside(s).problem.names[part.unknown])
      Fitted.check_dimension(basis, part.sites)
      values = setmetatable({ lenient = true }, { __index = basis }):values(values, part.sites, part.derivative)
    end
    total = total + part.scale * (part.map and operator.apply(part.map, values) or values)
  end
  return total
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
  local r, kept =
    values_of(s, clause.expression), require("model.compile").kept_rows(clause.name, clause.expression, clause.weights)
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
---@param answer table
---@param given table<Auto, number>
---@return Solution
function Solution.new(problem, answer, given)
  local values, notes, seen = {}, {}, {}
  local s =
    { gap = answer.gap, iterations = answer.steps, criterion = answer.criterion, delta = answer.delta, notes = notes }
  s.status = answer.infeasible and "infeasible" or answer.trouble and "inaccurate" or "optimal"
  s.solver = answer.solver
  for _, list in ipairs { problem.notes, answer.notes, { answer.trouble } } do
    for _, sentence in ipairs(list) do
      if not seen[sentence] then
        notes[#notes + 1], seen[sentence] = sentence, true
      end
    end
  end
  for i, auto in ipairs(problem.autos) do
    values[auto] = given[auto] or answer.chosen[auto] or 0
    local limit = answer.limits[auto]
    if limit then
      notes[#notes + 1] = ("lambda%s is at its limit, %s"):format(#problem.autos > 1 and i or "", ENDS[limit])
    end
  end
  for _, basis in ipairs(answer.bases) do
    notes[#notes + 1] = basis.note
    for auto, value in pairs(basis.chosen or {}) do
      values[auto] = value
    end
    if basis.kernel then
      s.width, s.scale = s.width or basis.kernel.width, s.scale or basis.scale and basis.scale:copy()
    end
  end
  s.lambda = #problem.autos == 1 and values[problem.autos[1]] or nil
  -- The compiled rows are left behind: only what the user wrote is needed from here on.
  local written = {
    objective = problem.objective,
    constraints = problem.constraints,
    unknowns = problem.unknowns,
    autos = problem.autos,
    names = problem.names,
    options = problem.options,
  }
  s[INSIDE] = { problem = written, answer = answer, values = values, fitted = {} }
  s.objective = term_value(s, problem.objective)
  return setmetatable(s, Solution)
end

---@param s Solution
---@param unknown Unknown
---@return Fitted
local function fitted_of(s, unknown)
  local inside, state = Solution.inside(s), state_of(s, unknown)
  if not inside.fitted[unknown] then
    local posterior = inside.answer.posterior
    local found = lazy(function() return table.pack(posterior { unknown }) end)
    ---@return Posterior?, string?
    local function own() return found()[1], found()[2] end
    inside.fitted[unknown] = Fitted.new(state.basis, state.z, state.low, own, inside.problem.names[unknown])
    rawset(inside.fitted[unknown], "origin", { problem = inside.problem, unknown = unknown })
  end
  return inside.fitted[unknown]
end

function Solution.__index(s, key)
  if key == "edf" then return Solution.inside(s).answer.edf() end
  if key == "sigma" then return math.sqrt(Solution.inside(s).answer.variance()) end
  if unknowns.is_function(key) then return fitted_of(s, key) end
  if Auto.is(key) then return auto_value(s, key) end
  if terms.is_term(key) then return term_value(s, key) end
  if expression.is(key) then
    local values = values_of(s, key)
    return key.shape == "number" and values[1]
      or key.shape == "image" and arrays.reshape(values, key.rows, key.cols)
      or values
  end
  for _, name in ipairs(FIELDS) do
    if key == name then return nil end
  end
  if type(key) == "string" then check.fail("a solution has no '%s'; %s", key, check.suggest(key, FIELDS)) end
  check.fail(
    "a solution is indexed by an unknown, an expression, a term or an auto() of its problem, not by %s",
    check.describe(key)
  )
end

misuse.refuse_operators(Solution, "a solution is no number: index it, as in s[f], s[x] or s.objective")

function Solution.__tostring(s) return require("model.show").solution(s, Solution.inside(s)) end

return Solution
