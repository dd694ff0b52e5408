-- How expressions, terms, functions and solutions print.
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"

local show = {}

local MOST_PIECES, MOST_NAMED, FEW = 10, 64, 12

local LETTERS = {
  f = { "f", "g", "h" },
  v = { "v", "u", "w" },
  lambda = { "lambda" },
  x = { "x" },
  y = { "y" },
  a = { "a" },
  A = { "A", "B", "C" },
}

---@alias Namer fun(thing: any, stem?: string): string

---Arrays are copied as an expression is built, so they are told apart by their values. Missing ones count as equal.
---@param a any
---@param b any
---@return boolean
local function same(a, b)
  if rawequal(a, b) then return true end
  if not (arrays.is_array(a) and arrays.is_array(b)) or a.rows ~= b.rows or a.cols ~= b.cols then return false end
  return #arrays.where(arrays.abs(arrays.flat(a) - arrays.flat(b)), 0) == 0
end

---Gives unknowns, autos and data short names in order of first appearance. Where the letters would run out among
---those that are known beforehand, all are numbered.
---@param problem? { autos?: Auto[], unknowns?: Unknown[] }
---@return Namer
local function namer(problem)
  local seen, numbered = {}, {}
  ---@type Namer
  local function name(thing, stem)
    stem = stem or thing.rule ~= nil and "lambda" or thing.is_function and "f" or "v"
    seen[stem] = seen[stem] or {}
    local list, place = seen[stem], 1
    while list[place] and not same(list[place], thing) do
      place = place + 1
    end
    list[place] = thing
    return not numbered[stem] and LETTERS[stem][place] or stem .. place
  end
  for _, kind in ipairs { "autos", "unknowns" } do
    for k, thing in ipairs(problem and problem[kind] or {}) do
      if k <= MOST_NAMED then name(thing) end
    end
  end
  for stem, list in pairs(seen) do
    numbered[stem] = #list > #LETTERS[stem]
  end
  return name
end

show.namer = namer

---The columns that an array came from, if they are few and all have names.
---@param array Array
---@return string?
local function column_names(array)
  if array.cols > 3 then return nil end
  local names = {}
  for j = 1, array.cols do
    local name = require("data.captions").of(array, j).name
    if not name then return nil end
    local short = require("data.show").excerpt(name, 24)
    names[j] = short:find "^[%a_\128-\255][%w_.\128-\255]*$" and short or ('"%s"'):format(short)
  end
  return table.concat(names, ", ")
end

---@param count integer
---@param write fun(i: integer): string a piece, with its sign in front
---@param last? string a further piece
---@return string
local function summed(count, write, last)
  local pieces = {}
  for i = 1, math.min(count, MOST_PIECES) do
    pieces[i] = write(i)
  end
  pieces[#pieces + 1] = count > MOST_PIECES and ("+ (%d more)"):format(count - MOST_PIECES) or nil
  pieces[#pieces + 1] = last
  return (table.concat(pieces, " "):gsub("^%+ ", ""):gsub("^%- ", "-"))
end

---@param value number
---@return string
local function signed(value) return ("%s %g"):format(value < 0 and "-" or "+", math.abs(value)) end

---@param values Array|table
---@param separator string
---@return string
local function listed(values, separator)
  local texts = {}
  for i = 1, #values do
    texts[i] = ("%.6g"):format(values[i])
  end
  return table.concat(texts, separator)
end

---A linear map of something, by its own name where it picks or sums elements.
---@param part Part
---@param text string
---@param name Namer
---@return string
local function mapped(part, text, name)
  local map = assert(part.map)
  if part.differences then return ("diff(%s, %d)"):format(text, part.differences) end
  if map.cols == 1 and same(operator.apply(map, arrays.ones(1)), arrays.ones(map.rows)) then return text end
  if map.rows == 1 then
    local row = operator.apply(map, arrays.ones(1), true)
    if row:min() == 1 and row:max() == 1 then return ("sum(%s)"):format(text) end
    if row:max() == 1 and row:norm(1) == 1 then return ("%s[%d]"):format(text, arrays.where(row, 0)[1]) end
  end
  return name(map, "A") .. " " .. text
end

---@param part Part
---@param name Namer
---@return string with its sign in front
local function written(part, name)
  local text, scale, sites = name(part.unknown), part.scale, part.sites
  if sites then
    local one = sites.cols <= 3 and sites.rows > 0 and same(sites, sites:take(arrays.ones(sites.rows)))
    text = ("%s%s(%s)"):format(
      text,
      ("'"):rep(part.derivative or 0),
      one and listed(sites:row(1), ", ") or column_names(sites) or name(sites, "x")
    )
  end
  if part.map then text = mapped(part, text, name) end
  if type(scale) ~= "number" then return ("+ %s %s"):format(name(scale, "a"), text) end
  return (math.abs(scale) == 1 and signed(scale):sub(1, 1) or signed(scale)) .. " " .. text
end

---A constant as a number if it is one throughout, and else by name.
---@param values Array
---@param name Namer
---@return number|string
local function constant_of(values, name) return values:min() == values:max() and values[1] or name(values, "y") end

---@param e Expression
---@param name Namer
---@param bare? boolean whether to leave the constant out
---@return string
local function formula(e, name, bare)
  local constant, lead = not bare and e.constant, e.parts[1] and e.parts[1].scale
  local reversed = type(lead) == "number" and lead < 0
  local value = constant and constant_of(reversed and constant or -constant, name)
  local function part(i) return written(e.parts[i], name) end
  if reversed and value and value ~= 0 then
    local first = type(value) == "number" and signed(value) or tostring(value)
    return summed(#e.parts + 1, function(i) return i == 1 and first or part(i - 1) end)
  end
  return summed(
    #e.parts,
    part,
    type(value) == "string" and "- " .. value or value and value ~= 0 and signed(-value) or nil
  )
end

---@param e Expression
---@return string
function show.expression(e)
  local size = e.shape == "image" and ("%d by %d"):format(e.rows, e.cols)
    or ("%d value%s"):format(e.length, e.length == 1 and "" or "s")
  return ("%s (an expression of %s)"):format(formula(e, namer()), size)
end

---@param clause Clause
---@param name Namer
---@return string
local function call_of(clause, name)
  local e = clause.shown or clause.expression --[[@as Expression]]
  local words = { clause.unknown and name(clause.unknown) or formula(e, name, clause.kind == "quantile") }
  if clause.kind == "quantile" then
    local y = e.constant and constant_of(-e.constant, name) or 0
    words[2] = type(y) == "number" and ("%g"):format(y + 0) or y
  end
  local parameter = clause.order or clause.loss.parameter
  words[#words + 1] = parameter and ("%g"):format(parameter) or nil
  words[#words + 1] = clause.weights and "weights" or nil
  return ("%s(%s)"):format(clause.name, table.concat(words, ", "))
end

---@param term Sum
---@param name? Namer
---@return string
function show.term(term, name)
  name = name or namer()
  return summed(#term.items, function(i)
    local item = term.items[i]
    local factor = item.factor ~= 1 and ("%g * "):format(item.factor) or ""
    return "+ " .. factor .. (item.auto and name(item.auto) .. " * " or "") .. call_of(item.clause, name)
  end, term.constant ~= 0 and signed(term.constant) or nil)
end

local RELATIONS = { equals = "=", at_least = ">=", at_most = "<=" }

---@param constraint Constraint
---@param name? Namer
---@return string
function show.constraint(constraint, name)
  name = name or namer()
  local e, relation = constraint.shown or constraint.expression, RELATIONS[constraint.name]
  local left = constraint.term and show.term(constraint.term, name)
    or constraint.unknown and name(constraint.unknown)
    or formula(assert(e), name, not constraint.shown)
  if not relation then
    return ("%s %s%s"):format(left, constraint.name, constraint.axis and " along axis " .. constraint.axis or "")
  end
  local right = constraint.level or e and e.constant and constant_of(0 - e.constant, name) or 0
  return (type(right) == "number" and "%s %s %g" or "%s %s %s"):format(left, relation, right)
end

---@param unknown Unknown
---@return string
function show.space(unknown)
  local options, settings = unknown.options, {}
  if options.kernel or options.degree then
    return ("space.%s(%s)"):format(unknown.kind, options.kernel or options.degree)
  end
  for _, key in ipairs { "order", "terms", "period", "knots", "from", "to", "points", "intercept", "standardize" } do
    local value = rawget(options, key)
    if type(value) == "table" then value = options.dimension and ("{ %s }"):format(listed(value, ", ")) or value[1] end
    if value ~= nil then
      local text = type(value) == "number" and ("%g"):format(value) or value == "all" and check.describe(value) or value
      settings[#settings + 1] = ("%s = %s"):format(key, text)
    end
  end
  return ("space.%s%s"):format(unknown.kind, settings[1] and ("{ %s }"):format(table.concat(settings, ", ")) or "()")
end

---Whether a function's sites are dates along an axis.
---@param origin? { problem: table, unknown: Unknown }
---@param axis integer
---@return boolean?
local function is_dated(origin, axis)
  if not origin then return false end
  for _, item in ipairs(origin.problem.objective.items) do
    for _, part in ipairs(item.clause.expression and item.clause.expression.parts or {}) do
      if part.unknown == origin.unknown and part.sites then
        return require("data.captions").of(part.sites, axis).dates
      end
    end
  end
end

---@param basis Basis|table
---@param origin? { problem: table, unknown: Unknown }
---@return string
function show.basis(basis, origin)
  local function place(value, axis)
    return is_dated(origin, axis) and arrays.format_date(value) or ("%.6g"):format(value)
  end
  local kind = basis.kind
  if kind == "rbf" then
    local degree = basis.polynomial.degree
    return ("rbf, %s, %d centers in %d-D, %s%s"):format(
      basis.kernel,
      basis.centers.rows,
      basis.dimension,
      degree < 0 and "no polynomial" or "polynomial of degree " .. degree,
      basis.scale and ", scale " .. listed(basis.scale, ", ") or ""
    )
  elseif kind == "spline" then
    return ("%s spline of degree %d, %d knots%s from %s to %s"):format(
      basis.period and "periodic" or "natural",
      2 * basis.description.order - 1,
      basis.size,
      basis.available and (" among %d sites"):format(basis.available) or "",
      place(basis.knots[1], 1),
      place(basis.knots[#basis.knots], 1)
    )
  elseif kind == "grid" then
    local points, ranges = {}, {}
    for k, axis in ipairs(basis.axes) do
      points[k], ranges[k] = axis.points, ("[%s, %s]"):format(place(axis.from, k), place(axis.to, k))
    end
    return ("grid of %s nodes on %s"):format(listed(points, " by "), table.concat(ranges, " by "))
  elseif kind == "variable" then
    return basis.size == 1 and "a number" or ("%d numbers"):format(basis.size)
  end
  return ("%s, %d coefficient%s"):format(kind, basis.size, basis.size == 1 and "" or "s")
end

---@param basis Basis|table
---@param k integer
---@return string
local function coordinate(basis, k)
  return basis.names and basis.names[k] or basis.dimension > 3 and "x" .. k or ("xyz"):sub(k, k)
end

---By space, what the i-th coefficient multiplies.
---@type table<string, fun(basis: table, i: integer): string>
local LABELS = {
  linear = function(basis, i)
    local k = i - (basis.size - basis.dimension)
    return k == 0 and "intercept" or coordinate(basis, k)
  end,
  fourier = function(_, i) return i == 1 and "constant" or (i % 2 == 0 and "sin" or "cos") .. i // 2 end,
  polynomial = function(basis, i)
    local factors = {}
    for k, power in ipairs(basis.degrees:row(i)) do
      factors[#factors + 1] = power > 0 and coordinate(basis, k) .. (power > 1 and ("^%d"):format(power) or "") or nil
    end
    return factors[1] and table.concat(factors, "*") or "constant"
  end,
}

---The coefficients, if they mean something to a person and there are few, or few that are not zero.
---@param basis Basis|table
---@param z Array
---@param low? Array
---@return string?
local function coefficients(basis, z, low)
  if basis.kind == "rbf" or basis.kind == "spline" or basis.kind == "grid" then return nil end
  local values, label, texts = basis:coefficients(z, low), LABELS[basis.kind], {}
  local shown = #values <= FEW and arrays.range(1, #values) or arrays.where(arrays.abs(values), 0)
  if #shown > FEW then return #shown < #values and ("%d are not zero"):format(#shown) or nil end
  for k, i in ipairs(shown) do
    i = math.floor(i)
    local name = label and require("data.show").excerpt(label(basis, i), 24) or #values > FEW and ("[%d]"):format(i)
    texts[k] = (name and name .. " = " or "") .. ("%.6g"):format(values[i])
  end
  texts[#texts + 1] = #shown < #values and ("%d zeros"):format(#values - #shown) or nil
  return table.concat(texts, ", ")
end

---@param g Fitted
---@return string
function show.fitted(g)
  local values = coefficients(g.basis, g.z, g.low or nil)
  return "a fitted function: " .. show.basis(g.basis, rawget(g, "origin")) .. (values and "\n  " .. values or "")
end

---@param s Solution
---@param inside table
---@return string
function show.solution(s, inside)
  local problem, answer, lines = inside.problem, inside.answer, {}
  local name = namer(problem)
  ---@param label string
  ---@param text? string
  local function line(label, text) lines[#lines + 1] = text and ("%-11s%s"):format(label, text) end
  line("minimize", show.term(problem.objective, name))
  for i = 1, math.min(#problem.constraints, 6) do
    local more = i == 6 and #problem.constraints > 6 and ("(%d more)"):format(#problem.constraints - 5)
    line(i == 1 and "subject to" or "", more or show.constraint(problem.constraints[i], name))
  end
  for j = 1, math.min(#problem.unknowns, MOST_PIECES) do
    local state = answer.states[problem.unknowns[j]]
    line(name(problem.unknowns[j]), show.basis(state.basis, { problem = problem, unknown = problem.unknowns[j] }))
    line("", not answer.infeasible and coefficients(state.basis, state.z, state.low) or nil)
  end
  line("", #problem.unknowns > MOST_PIECES and ("(%d more unknowns)"):format(#problem.unknowns - MOST_PIECES) or nil)
  line("solver", ("%s (%s): %s, gap %.1e"):format(s.solver, answer.method, s.status, s.gap))
  for _, auto in ipairs(problem.autos) do
    line(
      name(auto),
      ("%.6g%s"):format(inside.values[auto], answer.chosen[auto] and s.criterion and ", by " .. s.criterion or "")
    )
  end
  line("delta", s.delta and ("%.6g"):format(s.delta))
  line("objective", ("%.8g"):format(s.objective))
  if answer.rows > 0 and not answer.infeasible then
    line("edf", ("%.6g of %d rows"):format(s.edf, answer.rows))
    line("sigma", ("%.6g"):format(s.sigma))
  end
  for _, sentence in ipairs(s.notes) do
    line("note", sentence)
  end
  return table.concat(lines, "\n")
end

---@param path Solution[]
---@return string
function show.path(path)
  local title = ("a path of %d solution%s"):format(#path, #path == 1 and "" or "s")
  if #path == 0 then return title end
  local problem, rows = getmetatable(path[1]).inside(path[1]).problem, math.min(#path, FEW)
  local names = { "", "lambda", "objective", "edf", "sigma", "status" }
  title = ("%s of %s"):format(title, show.term(problem.objective, namer(problem)))
  local columns = 5
  for _, s in ipairs(path) do
    if s.status ~= "optimal" then columns = 6 end
  end
  return require("data.show").grid(title, rows, columns, function(row, j)
    local i = 1 + (row - 1) * (#path - 1) // math.max(rows - 1, 1)
    if j == 1 then return tostring(i) end
    if j == 6 then return path[i].status end
    return path[i].status == "infeasible" and j > 2 and "-" or ("%.6g"):format(path[i][names[j]])
  end, names)
end

return show
