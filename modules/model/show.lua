-- How expressions, terms, functions and solutions print.
local show = {}

---Gives unknowns and autos short names in order of first appearance.
---@param autos? Auto[]
---@return fun(thing: table): string
local function namer(autos)
  local names, counts = {}, { f = 0, v = 0, lambda = 0 }
  for i, auto in ipairs(autos or {}) do
    names[auto] = "lambda" .. (#autos > 1 and i or "")
  end
  return function(thing)
    if not names[thing] then
      local stem = thing.rule ~= nil and "lambda" or thing.is_function and "f" or "v"
      counts[stem] = counts[stem] + 1
      local letters = ({ f = { "f", "g", "h" }, v = { "v", "u", "w" }, lambda = { "lambda" } })[stem]
      names[thing] = letters[counts[stem]] or stem .. counts[stem]
    end
    return names[thing]
  end
end

local MOST_PIECES = 10

---@param pieces string[] each with its sign in front
---@return string
local function summed(pieces)
  local text = table.concat(pieces, " ", 1, math.min(#pieces, MOST_PIECES)):gsub("^%+ ", ""):gsub("^%- ", "-")
  return #pieces > MOST_PIECES and ("%s + (%d more)"):format(text, #pieces - MOST_PIECES) or text
end

---@param e Expression
---@param name? fun(thing: table): string
---@return string
function show.expression(e, name)
  local pieces = {}
  name = name or namer()
  for i, part in ipairs(e.parts) do
    local text, scale = name(part.unknown), part.scale
    if part.sites then text = text .. ("'"):rep(part.derivative or 0) .. "(x)" end
    if part.map then text = part.differences and ("diff(%s, %d)"):format(text, part.differences) or "A " .. text end
    if type(scale) ~= "number" then
      text, scale = "a " .. text, 1
    end
    pieces[i] = (scale < 0 and "- " or "+ ") .. (math.abs(scale) ~= 1 and ("%g "):format(math.abs(scale)) or "") .. text
  end
  pieces[#pieces + 1] = e.constant and "- y" or nil
  return summed(pieces)
end

---@param term Term
---@param name? fun(thing: table): string
---@return string
function show.term(term, name)
  local pieces = {}
  name = name or namer()
  for i, item in ipairs(term.items) do
    local atom = item.atom
    local argument = atom.unknown and name(atom.unknown) or show.expression(atom.shown or atom.expression, name)
    local extra = atom.order or atom.g.parameter
    pieces[i] = ("+ %s%s%s(%s%s)"):format(
      item.factor ~= 1 and ("%g * "):format(item.factor) or "",
      item.auto and name(item.auto) .. " * " or "",
      atom.name,
      argument,
      (extra and (", %g"):format(extra) or "") .. (atom.weights and ", weights" or "")
    )
  end
  pieces[#pieces + 1] = term.constant ~= 0 and ("+ %g"):format(term.constant) or nil
  return summed(pieces)
end

local RELATIONS = { equals = "=", at_least = ">=", at_most = "<=" }

---@param constraint Constraint
---@param name? fun(thing: table): string
---@return string
function show.constraint(constraint, name)
  name = name or namer()
  local left = constraint.term and show.term(constraint.term, name)
    or constraint.unknown and name(constraint.unknown)
    or show.expression(constraint.shown or constraint.expression, name)
  local relation = RELATIONS[constraint.name]
  return relation and ("%s %s %g"):format(left, relation, constraint.level or 0)
    or ("%s %s"):format(left, constraint.name)
end

---@param unknown Unknown
---@return string
function show.space(unknown)
  return ("space.%s(%s)"):format(unknown.kind, unknown.options.kernel or unknown.options.degree or "")
end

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

---@param basis Basis|table
---@return string
function show.basis(basis)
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
    return ("%s spline of degree %d, %d knots%s"):format(
      basis.period and "periodic" or "natural",
      2 * basis.description.order - 1,
      basis.size,
      basis.available and (" among %d sites"):format(basis.available) or ""
    )
  elseif kind == "grid" then
    local points = {}
    for k, axis in ipairs(basis.axes) do
      points[k] = axis.points
    end
    return ("grid of %s nodes"):format(listed(points, " by "))
  end
  return ("%s, %d coefficient%s"):format(kind, basis.size, basis.size == 1 and "" or "s")
end

local FEW = 12

---@param state State|table
---@return string?
local function coefficients(state)
  local basis = state.basis --[[@as Basis|{ names?: string[] }]]
  if basis.size > FEW or basis.kind == "rbf" or basis.kind == "spline" or basis.kind == "grid" then return nil end
  local values, texts = basis:coefficients(state.z, state.low), {}
  if not basis.names then return listed(values, ", ") end
  for i = 1, #values do
    texts[i] = ("%s %.6g"):format(basis.names[i - (#values - #basis.names)] or "intercept", values[i])
  end
  return table.concat(texts, ", ")
end

---@param s Solution
---@param inside table
---@return string
function show.solution(s, inside)
  local problem, answer, lines = inside.problem, inside.answer, {}
  local name = namer(problem.autos)
  ---@param label string
  ---@param text? string
  local function line(label, text) lines[#lines + 1] = text and ("%-11s%s"):format(label, text) end
  line("minimize", show.term(problem.objective, name))
  for i, constraint in ipairs(problem.constraints) do
    line(i == 1 and "subject to" or "", i <= 3 and show.constraint(constraint, name) or i == 4 and "..." or nil)
  end
  for j, unknown in ipairs(problem.unknowns) do
    line(j <= MOST_PIECES and name(unknown) or "", j <= MOST_PIECES and show.basis(answer.states[unknown].basis) or nil)
    line("", j <= MOST_PIECES and coefficients(answer.states[unknown]) or nil)
  end
  line("solver", ("%s (%s): %s, gap %.1e"):format(s.solver, answer.method, s.status, s.gap))
  for _, auto in ipairs(problem.autos) do
    line(
      name(auto),
      ("%.6g%s"):format(inside.values[auto], answer.choice.values[auto] and s.criterion and ", by " .. s.criterion or "")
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
  local lines, step =
    { ("a path of %d solutions"):format(#path), ("%6s %13s %13s %10s"):format("", "lambda", "objective", "edf") },
    #path // 12 + 1
  for i, s in ipairs(path) do
    if (i - 1) % step == 0 or i == #path then
      lines[#lines + 1] = ("%6d %13.6g %13.6g %10.4g"):format(i, s.lambda, s.objective, s.edf)
    end
  end
  return table.concat(lines, "\n")
end

return show
