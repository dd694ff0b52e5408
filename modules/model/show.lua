-- How fitted functions, solutions and paths print.
local Form = require "model.form"
local arrays = require "linalg.arrays"
local captions = require "data.captions"
local formulas = require "model.formulas"
local tables = require "data.show"

local show = {}

-- The most coefficients, or solutions of a path, that are listed; the most coefficients with names and errors, which
-- take a line each; and the most constraints.
local FEW, MOST_LINES, MOST_CONSTRAINTS = 12, 40, 6

-- A printout spends some tenths of a second at most on errors and on each function's edf. A dense factor takes the cube
-- of the coefficients, and a working model's search takes several: the most coefficients without one, and with one.
local MOST_COEFFICIENTS, MOST_COEFFICIENTS_OF_WORKING = 1500, 600

-- The most rows of a working model, and the most entries of the design that all the shares of edf pass over.
local MOST_ROWS_OF_WORKING, MOST_ENTRIES = 1e5, 2e7

local LABEL_WIDTH = 11

---Whether a function's sites are dates along an axis.
---@param origin? { problem: table, unknown: Unknown }
---@param axis integer
---@return boolean?
local function is_dated(origin, axis)
  if not origin then return false end
  for _, item in ipairs(origin.problem.objective.items) do
    for _, part in ipairs(item.clause.expression and item.clause.expression.parts or {}) do
      if part.unknown == origin.unknown and part.sites then return captions.of(part.sites, axis).dates end
    end
  end
end

---@param basis Basis
---@param origin? { problem: table, unknown: Unknown }
---@return string
local function described(basis, origin)
  return basis:describe(
    function(value, axis) return is_dated(origin, axis) and arrays.format_date(value) or ("%.6g"):format(value) end
  )
end

---The standard errors of the coefficients as the user sees them, which are linear in the basis's own.
---@param basis Basis
---@param posterior Posterior
---@return Array
local function coefficient_errors(basis, posterior)
  local columns, units = {}, arrays.eye(basis.size)
  for j = 1, basis.size do
    columns[j] = basis:coefficients(units:col(j))
  end
  local part = { place = 1, scale = 1, map = arrays.beside(columns) }
  return arrays.sqrt(Form.new({ part }, basis.size, { basis }):variances(posterior))
end

---@param basis Basis|table
---@return boolean whether its coefficients mean something to a person
local function legible(basis) return basis.label ~= nil or basis.dimension == 0 end

---@param basis Basis|table
---@param i integer
---@return string? what the i-th coefficient is called
local function called(basis, i)
  if basis.label then return tables.excerpt(basis:label(i), formulas.LONGEST_NAME) end
  return basis.size > FEW and ("[%d]"):format(i) or nil
end

---The coefficients in one line, if there are few, or few that are not zero.
---@param state State
---@return string?
local function coefficients(state)
  local basis = state.basis
  if not legible(basis) then return nil end
  local values, texts = basis:coefficients(state.z, state.low), {}
  local shown = #values <= FEW and arrays.range(1, #values) or arrays.where(arrays.abs(values), 0)
  if #shown > FEW then return #shown < #values and ("%d are not zero"):format(#shown) or nil end
  for k, i in ipairs(shown) do
    local name = called(basis, math.floor(i))
    texts[k] = (name and name .. " = " or "") .. ("%.6g"):format(values[i])
  end
  if #shown < #values then texts[#texts + 1] = ("%d zeros"):format(#values - #shown) end
  return table.concat(texts, ", ")
end

---A line for each coefficient, with its error.
---@param state State
---@param posterior Posterior
---@return string[]
local function with_errors(state, posterior)
  local basis, lines = state.basis, {}
  local values, errors = basis:coefficients(state.z, state.low), coefficient_errors(basis, posterior)
  for i = 1, #values do
    local name = called(basis, i) or #values > 1 and ("[%d]"):format(i)
    lines[i] = (name and name .. " = " or "") .. ("%.6g +- %.3g"):format(values[i], errors[i])
  end
  return lines
end

---@param g Fitted
---@return string
function show.fitted(g)
  local values = coefficients { basis = g.basis, z = g.z, low = g.low or nil }
  return "a fitted function: " .. described(g.basis, rawget(g, "origin")) .. (values and "\n  " .. values or "")
end

---@param g Outputs
---@return string
function show.outputs(g)
  local first, names = g.groups[1].blend, {}
  for j, name in ipairs(g.output_names or {}) do
    names[math.min(j, FEW + 1)] = j <= FEW and tables.excerpt(name, formulas.LONGEST_NAME) or "..."
  end
  local listed = names[1] and (" (%s)"):format(table.concat(names, ", ")) or ""
  local basis = described(first.basis, rawget(first, "origin"))
  return ("a fitted function of %d outputs%s: %s"):format(g.count, listed, basis)
end

---@param s Several|table
---@param g Outputs
---@return string
function show.several(s, g)
  local rule, sigma, edf = s.criterion and ", by " .. s.criterion or "", s.sigma, s.edf
  local title = ("%s\nlambda %.6g%s; solver %s: %s"):format(show.outputs(g), s.lambda, rule, s.solver, s.status)
  local lines = {
    tables.grid(title, math.min(g.count, MOST_LINES), 3, function(j, column)
      if column == 1 then
        return tables.excerpt(g.output_names and g.output_names[j] or tostring(j), formulas.LONGEST_NAME)
      end
      return ("%.6g"):format(column == 2 and sigma[j] or edf[j])
    end, { "output", "sigma", "edf" }),
  }
  if g.count > MOST_LINES then lines[2] = ("(%d more)"):format(g.count - MOST_LINES) end
  for _, sentence in ipairs(s.notes) do
    lines[#lines + 1] = "note: " .. sentence
  end
  return table.concat(lines, "\n")
end

---Whether a solution has errors that cost little.
---@param answer Answer
---@return boolean
local function cheap_errors(answer)
  local errors, size = answer.errors, 0
  for _, state in pairs(answer.states) do
    size = size + state.basis.size
  end
  if answer.rows == 0 or errors.why or size > MOST_COEFFICIENTS then return false end
  if errors.fit.posterior then return true end
  if size > MOST_COEFFICIENTS_OF_WORKING or answer.rows > MOST_ROWS_OF_WORKING then return false end
  return errors:least_squares() ~= nil
end

---Whether the shares of the degrees of freedom cost little too: each takes a pass over the design.
---@param answer Answer
---@return boolean
local function cheap_shares(answer)
  local width, count = 0, 0
  for _, state in pairs(answer.states) do
    width = width + (state.basis.dimension > 0 and state.basis:row_cost() or 1)
    count = count + 1
  end
  return answer.rows * width * (count - 1) <= MOST_ENTRIES
end

---The multipliers of the regularizers that involve just this unknown.
---@param inside SolutionInside
---@param unknown Unknown
---@return number[]
local function lambdas_of(inside, unknown)
  local list = {}
  for _, term in ipairs(inside.problem.terms) do
    local own = term.role == "penalty" and (not term.auto or inside.values[term.auto] ~= nil)
    for _, part in ipairs(term.parts or { term }) do
      own = own and part.unknown == unknown
    end
    if own then list[#list + 1] = term.factor * (term.auto and inside.values[term.auto] or 1) end
  end
  return list
end

---The standard deviation of a random effect, where the noise's variance is that of the problem's own loss.
---@param answer Answer
---@param unknown Unknown
---@return string?
local function spread_of(answer, unknown)
  local errors, lambda = answer.errors, 0
  local own_noise = errors.squares or errors.losses[errors.main].family
  if errors.why or not (own_noise and rawget(answer.states[unknown].basis, "open")) then return nil end
  for k, term in ipairs(errors.problem.terms) do
    if term:penalizes() and term.unknown == unknown then lambda = lambda + errors:multiplier(k) end
  end
  local variance = errors.dispersion * errors.repeats * answer.variance()
  return lambda > 0 and ("a random effect of standard deviation %.4g"):format(math.sqrt(variance / lambda)) or nil
end

---@param inside SolutionInside
---@param j integer
---@param has_errors boolean
---@return string[] the lines below an unknown's basis
local function about_unknown(inside, j, has_errors)
  local answer, unknown, facts = inside.answer, inside.problem.unknowns[j], {}
  local state, lambdas = answer.states[unknown], lambdas_of(inside, unknown)
  if unknown.is_function and #inside.problem.unknowns > 1 then
    if has_errors and cheap_shares(answer) then facts[1] = ("edf %.4g"):format(inside.shares()[j]) end
    if lambdas[1] then facts[#facts + 1] = "lambda " .. formulas.listed(lambdas, " and ") end
  end
  facts[#facts + 1] = spread_of(answer, unknown)
  local lines = { facts[1] and table.concat(facts, ", ") }
  local most = state.basis.dimension == 0 and FEW or MOST_LINES
  local posterior = has_errors and legible(state.basis) and state.basis.size <= most and inside.posterior { unknown }
  local own = posterior and with_errors(state, posterior) or { coefficients(state) }
  return table.move(own, 1, #own, #lines + 1, lines)
end

---@param s Solution
---@param inside SolutionInside
---@return string
function show.solution(s, inside)
  local problem, answer, lines = inside.problem, inside.answer, {}
  local name, constraints = formulas.namer(problem), problem.constraints
  ---@param label string
  ---@param text string
  local function line(label, text) lines[#lines + 1] = ("%-" .. LABEL_WIDTH .. "s%s"):format(label, text) end
  line("minimize", formulas.term(problem.objective, name))
  local shown = #constraints > MOST_CONSTRAINTS and MOST_CONSTRAINTS - 1 or #constraints
  for i = 1, shown do
    line(i == 1 and "subject to" or "", formulas.constraint(constraints[i], name))
  end
  if shown < #constraints then line("", ("(%d more)"):format(#constraints - shown)) end
  local has_errors = cheap_errors(answer)
  shown = math.min(#problem.unknowns, formulas.MOST_PIECES)
  for j = 1, shown do
    local unknown = problem.unknowns[j]
    line(name(unknown), described(answer.states[unknown].basis, { problem = problem, unknown = unknown }))
    for _, text in ipairs(not answer.infeasible and about_unknown(inside, j, has_errors) or {}) do
      line("", text)
    end
  end
  if shown < #problem.unknowns then line("", ("(%d more unknowns)"):format(#problem.unknowns - shown)) end
  local parameters = problem.parameters
  for i, own in ipairs(parameters and parameters.statement.names or {}) do
    local known = has_errors and inside.answer.errors:posterior { #problem.unknowns + 1 }
    local spread = known and (" +- %.3g"):format(s:stderr(own)) or ""
    line(i == 1 and "parameters" or "", ("%s = %.6g%s"):format(own, parameters.values[i], spread))
  end
  line("solver", ("%s (%s): %s, gap %.1e"):format(s.solver, answer.method, s.status, s.gap))
  for _, auto in ipairs(problem.autos) do
    local rule = answer.chosen[auto] and s.criterion and ", by " .. s.criterion or ""
    line(name(auto), ("%.6g%s"):format(inside.values[auto], rule))
  end
  if s.delta then line("delta", ("%.6g"):format(s.delta)) end
  if s.theta then line("theta", ("%.6g"):format(s.theta)) end
  line("objective", ("%.8g"):format(s.objective))
  if answer.rows > 0 and not answer.infeasible then
    line("edf", ("%.6g of %d rows"):format(s.edf, answer.rows))
    if s.sigma then line("sigma", ("%.6g%s"):format(s.sigma, problem.sigma and ", as given" or "")) end
    if problem.variance and s.sigma then
      local v = problem.variance
      local low, high = s.sigma * math.exp((v.low - v.level) / 2), s.sigma * math.exp((v.high - v.level) / 2)
      line("noise", ("from %.3g to %.3g along the sites, edf %.3g"):format(low, high, v.edf))
    end
    if s.correlation then
      line("noise", ("correlation %.4g%s"):format(s.correlation, problem.correlations and ", by reml" or ""))
    end
  end
  for _, sentence in ipairs(s.notes) do
    line("note", sentence)
  end
  return table.concat(lines, "\n")
end

---@param path Solution[]
---@param inside_of fun(s: Solution): SolutionInside
---@return string
function show.path(path, inside_of)
  local title = ("a path of %d solution%s"):format(#path, #path == 1 and "" or "s")
  if #path == 0 then return title end
  local problem, rows = inside_of(path[1]).problem, math.min(#path, FEW)
  local names = { "", "lambda", "objective", "edf", "sigma", "status" }
  title = ("%s of %s"):format(title, formulas.term(problem.objective, formulas.namer(problem)))
  local columns = 5
  for _, s in ipairs(path) do
    if s.status ~= "optimal" then columns = 6 end
  end
  return tables.grid(title, rows, columns, function(row, j)
    local i = 1 + (row - 1) * (#path - 1) // math.max(rows - 1, 1)
    if j == 1 then return tostring(i) end
    if j == 6 then return path[i].status end
    local value = not (path[i].status == "infeasible" and j > 2) and path[i][names[j]]
    return value and ("%.6g"):format(value) or "-"
  end, names)
end

return show
