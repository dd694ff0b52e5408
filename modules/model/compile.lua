-- From what the user wrote to a problem for the solvers: checks the options, and deletes the rows that have a
-- missing value or no weight.
local Pool = require "model.pool"
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local check = require "base.check"
local coordinates = require "model.coordinates"
local copies = require "model.copies"
local copy = require "base.copy"
local derivatives = require "model.derivatives"
local expression = require "model.expression"
local missing = require "model.missing"
local solver = require "model.solver"
local suits_first_order = require "solvers.first_order.suits"
local terms = require "model.terms"

local compile = {}

-- The default tolerance; and that for total variation in two or three dimensions and for problems too large to
-- factor, which are not worth the last digits.
local TOLERANCE, TOLERANCE_OF_IMAGES = 1e-8, 1e-5

---A clause's term on some of its rows.
---@param term Term
---@param kept? Array nil for all
---@param pool? Pool
---@return Term
local function on_rows(term, kept, pool)
  local clause = term.members[1].clause
  local e = assert(clause.expression)
  local count = kept and #kept or e.length
  ---@param v? Array|false
  ---@return Array?
  local function left(v) return v and (kept and v:take(kept) or v) or nil end
  local own = term:with { parts = {} }
  own.weights = left(clause.weights)
  own.labels = left(clause.labels)
  own.outputs = left(clause.outputs)
  own.image = not kept and clause.image or nil
  own.b = e.constant and -left(e.constant) or arrays.zeros(count)
  for i, part in ipairs(missing.without_idle((kept and expression.taken(e, kept) or e).parts)) do
    own.parts[i] = copy(pool and pool:part(part) or part, { skip = 0, count = count }) --[[@as PlacedPart]]
  end
  own.members = { { clause = clause, skip = 0, count = count, weights = own.weights, written = e.length, kept = kept } }
  own.varies = clause.varies ~= nil
  own.series = clause.series and clause.series:take(kept)
  -- An open correlation is 0 until it is chosen.
  if own.series and type(own.series.rho) ~= "number" then own.series = copy(own.series, { rho = 0 }) end
  return own:whitened()
end

---The term of one clause, or nil if none of its rows is left.
---@param problem Problem|table
---@param clause Clause|Constraint
---@param fields { role: string, factor: number, auto?: Auto }
---@return Term?
local function term_of(problem, clause, fields)
  local term =
    Term.new(copy(fields, { loss = clause.loss, unknown = clause.unknown, members = { { clause = clause } } }))
  if clause.unknown then return term end
  local e = assert(clause.expression)
  derivatives.settle(e, clause.weights ~= nil or clause.labels ~= nil)
  local kept, dropped = missing.kept_rows(problem.who, e, clause.weights)
  problem.missing = problem.missing + dropped
  return (kept and #kept or e.length) > 0 and on_rows(term, kept, problem.pool) or nil
end

---The problem with each copied row of data taken once. A loss keeps its size, so that a lambda means the same.
---@param problem Problem
---@param list Term[] of one clause each
---@return Problem? nil if there are no copies
local function without_copies(problem, list)
  local thinned, count = {}, 0
  for k, term in ipairs(list) do
    local independent = term.role == "loss" and term.parts and not term.raw
    local firsts, kept = independent and copies.firsts(term), term.members[1].kept
    thinned[k] = term
    if firsts then
      thinned[k] = on_rows(term, kept and kept:take(firsts) or firsts, problem.pool)
      thinned[k].weights = term.weights and term.weights:take(firsts)
      thinned[k].factor = term.factor * copies.size(term) / copies.size(thinned[k])
      count = count + #term.b - #firsts
    end
  end
  if count == 0 then return nil end
  return copy(problem, { terms = Term.gather(thinned), distinct = false, copies = count })
end

---@param problem Problem
---@param list Term[] of one clause each
---@return Problem|table with those terms
local function gathered(problem, list)
  local own = copy(problem, { terms = Term.gather(list), singles = list, with_singles = gathered })
  function own.distinct() return without_copies(own, list) end
  function own.edited(edit)
    local edited = {}
    for k, term in ipairs(list) do
      edited[k] = edit(term)
    end
    return gathered(own, edited)
  end
  return own
end

---@param list any[]
---@param seen table
---@param value any
local function enlist(list, seen, value)
  if value and not seen[value] then
    seen[value] = true
    list[#list + 1] = value
  end
end

---Unknowns are listed as the data's terms name them, which decides who carries a shared constant.
---@param problem Problem|table
local function list_unknowns(problem)
  local seen, dimensions = {}, {}
  for _, data in ipairs { true, false } do
    for _, term in ipairs(problem.terms) do
      if (term.role == "loss") == data then
        enlist(problem.unknowns, seen, term.unknown)
        enlist(problem.unknowns, seen, term.members[1].clause.other)
        for _, part in ipairs(term.parts or {}) do
          local d = part.sites and part.sites.cols
          if (dimensions[part.unknown] or d) ~= d then
            check.fail(
              "%s: one function is used at sites in %d dimensions and in %d",
              problem.who,
              dimensions[part.unknown],
              d
            )
          end
          dimensions[part.unknown] = d
          enlist(problem.unknowns, seen, part.unknown)
        end
      end
    end
  end
  for _, item in ipairs(problem.objective.items) do
    if item.auto and item.factor == 0 then check.fail("%s: an auto() is multiplied by zero", problem.who) end
    enlist(problem.autos, seen, item.auto)
  end
  for _, unknown in ipairs(problem.unknowns) do
    local options = unknown.options
    local width = options.kernel and options.kernel.auto
    for _, auto in pairs { width = width, scale = options.scale_auto, angle = options.rotate_auto } do
      if auto.factor == 0 then check.fail("%s: an auto() is multiplied by zero", problem.who) end
      if seen[auto.base] then
        check.fail(
          "%s: each width, scale and angle needs an auto() of its own, apart from those of the terms",
          problem.who
        )
      end
      seen[auto.base] = true
    end
  end
end

---@param who string
---@param spec table
---@return Sum, Constraint[]
local function statement(who, spec)
  local objective, constraints, last = nil, {}, 0
  for key in pairs(spec) do
    last = math.type(key) == "integer" and math.max(last, key) or last
  end
  for i = 1, last do
    local entry = spec[i]
    if terms.is_constraint(entry) then
      constraints[#constraints + 1] = entry
    elseif terms.is_term(entry) and not objective then
      objective = entry
    elseif terms.is_term(entry) then
      check.fail("%s: entry %d is a second objective; add the terms with +", who, i)
    elseif type(entry) == "boolean" then
      check.fail("%s: entry %d is %s: == compares, and makes no constraint; write e:equals(c)", who, i, entry)
    elseif type(entry) == "number" then
      check.fail("%s: entry %d is a plain number: no unknown enters it", who, i)
    else
      check.fail(
        "%s: entry %d is %s; an objective is made of losses and regularizers, such as loss.squared(e)",
        who,
        i,
        check.describe(entry)
      )
    end
  end
  if not objective then check.fail("%s: an objective expected, as in %s{ loss.squared(f(x) - y) }", who, who) end
  return assert(objective), constraints
end

---A bounded term joins the objective, with the bound standing where an auto() would: its multiplier is to be found.
---@param problem Problem|table
---@param constraint Constraint
local function add_constraint(problem, constraint)
  local list, before = problem.terms, #problem.terms
  if not constraint.term then
    local role = constraint.name == "equals" and "equality" or "bound"
    list[#list + 1] = term_of(problem, constraint, { role = role, factor = 1 })
    return
  end
  if problem.bound then check.fail("%s: only one term can be bounded; add the others to the objective", problem.who) end
  problem.bound = { limit = constraint.level - constraint.term.constant }
  for _, item in ipairs(constraint.term.items) do
    local fields = { role = item.clause.role, factor = item.factor, auto = problem.bound }
    if item.factor > 0 then list[#list + 1] = term_of(problem, item.clause, fields) end
  end
  if #list == before then
    if problem.bound.limit < 0 then
      check.fail("%s: the problem is infeasible: the bounded term is a constant above its bound", problem.who)
    end
    problem.bound = nil
  end
end

---A loss with no data in it, times an auto(), is a regularizer by another name, if some other loss has the data. Alone
---it is a loss of margins, which have their data in their factors.
---@param item Item
---@param objective { items: Item[] }
---@return string
local function role_of(item, objective)
  ---@param own Item
  ---@return boolean
  local function bare(own)
    local e = own.clause.expression
    return own.auto ~= nil and e ~= nil and not e.constant
  end
  if not bare(item) then return item.clause.role end
  for _, other in ipairs(objective.items) do
    if other.clause.role == "loss" and not bare(other) then return "penalty" end
  end
  return item.clause.role
end

---@param problem Problem
---@return boolean whether it has total variation in two or three dimensions
local function varies_in_space(problem)
  for _, term in ipairs(problem.terms) do
    local clause = term.members[1].clause
    local of_image = clause.shown and clause.shown.shape == "image"
    local of_field = clause.unknown and (clause.unknown.dimension or 1) > 1
    if clause.kind == "tv" and (of_image or of_field) then return true end
  end
  return false
end

---@param objective Sum
---@param constraints Constraint[]
---@return (Clause|Constraint)[]
local function all_clauses(objective, constraints)
  local list, sums = {}, { objective }
  for _, constraint in ipairs(constraints) do
    table.insert(constraint.term and sums or list, constraint.term or constraint)
  end
  for _, sum in ipairs(sums) do
    for _, item in ipairs(sum.items) do
      if item.factor > 0 then list[#list + 1] = item.clause end
    end
  end
  return list
end

---@param who string
---@param spec any
---@param extra string[] other options that the caller reads
---@param pooled? boolean whether many small variables may become one
---@return Problem|{ objective: Sum, constraints: Constraint[], strict: boolean }
function compile.problem(who, spec, extra, pooled)
  if type(spec) ~= "table" or getmetatable(spec) then
    check.fail("%s takes a table: write %s{ objective }, with braces", who, who)
  end
  check.options(who, spec, { "tolerance", "solver", "strict", "sigma", table.unpack(extra) }, true)
  local problem = { who = who, unknowns = {}, terms = {}, autos = {}, notes = {}, missing = 0 }
  problem.options = { tolerance = spec.tolerance, solver = spec.solver, sigma = spec.sigma }
  problem.objective, problem.constraints = statement(who, spec)
  problem.pool = pooled and Pool.of(all_clauses(problem.objective, problem.constraints)) or nil
  problem.strict = check.boolean(who, "strict", spec.strict, true)
  problem.solver = solver.given(who, spec.solver)
  if spec.sigma ~= nil then problem.sigma = check.positive(who, "sigma, the noise level,", spec.sigma) end
  local losses, with_rows = 0, 0
  for _, item in ipairs(problem.objective.items) do
    local role = role_of(item, problem.objective)
    local term = item.factor > 0
      and term_of(problem, item.clause, { role = role, factor = item.factor, auto = item.auto })
    problem.terms[#problem.terms + 1] = term or nil
    if role == "loss" and item.factor > 0 then
      losses = losses + 1
      with_rows = with_rows + (term and 1 or 0)
    end
  end
  if losses > 0 and with_rows == 0 then
    check.fail("%s: no data are left to fit: there are no rows, or each has a missing value or zero weight", who)
  end
  for _, constraint in ipairs(problem.constraints) do
    add_constraint(problem, constraint)
  end
  if #problem.terms == 0 then check.fail("%s: there is nothing to minimize: every term is multiplied by zero", who) end
  problem.names = coordinates.settle(problem)
  list_unknowns(problem)
  problem.tolerance_given = spec.tolerance ~= nil
  problem.iterates = suits_first_order(problem, varies_in_space(problem))
  local usual = (problem.iterates or varies_in_space(problem)) and TOLERANCE_OF_IMAGES or TOLERANCE
  problem.tolerance = check.positive(who, "the tolerance", spec.tolerance or usual)
  if problem.missing > 0 then
    problem.notes[1] = ("%d %s dropped"):format(
      problem.missing,
      problem.missing == 1 and "row with a missing value was" or "rows with a missing value were"
    )
  end
  return gathered(problem, problem.terms)
end

---The same problem with one auto() at zero. A specialist for the term that is gone has nothing left to do.
---@param problem Problem
---@param auto Auto
---@return Problem
function compile.without(problem, auto)
  if problem.statement then return problem.statement:without(auto):posed() end
  local rest = copy(problem, { terms = {}, singles = {}, distinct = false })
  for _, list in ipairs { "terms", "singles" } do
    for _, term in ipairs(problem[list]) do
      if term.auto ~= auto then table.insert(rest[list], term) end
    end
  end
  local forced = problem.solver and problem.solver.name
  if forced == "coordinate_descent" or forced == "total_variation" then rest.solver = nil end
  if #rest.terms == 0 then check.fail("%s: with lambda at 0 there is nothing to minimize", problem.who) end
  return rest
end

return compile
