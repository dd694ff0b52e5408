-- How unknowns, expressions, terms and constraints are written out.
local arrays = require "linalg.arrays"
local intervals = require "spaces.intervals"
local captions = require "data.captions"
local check = require "base.check"
local codes = require "data.codes"
local excerpt = require("data.show").excerpt
local operator = require "linalg.operator"

local formulas = {}

-- A printout is for reading: the pieces of a sum that are written, the things that are named beforehand, the columns
-- that are listed, and the characters of a column's name.
local MOST_PIECES, MOST_NAMED, MOST_COLUMNS, LONGEST_NAME = 10, 64, 3, 24

formulas.MOST_PIECES = MOST_PIECES
formulas.LONGEST_NAME = LONGEST_NAME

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

---@param thing Auto|Unknown|table
---@return string
local function stem_of(thing)
  if thing.rule ~= nil then return "lambda" end
  return thing.is_function and "f" or "v"
end

---Gives unknowns, autos and data short names in order of first appearance. Where the letters would run out among
---those that are known beforehand, all are numbered.
---@param problem? { autos?: Auto[], unknowns?: Unknown[], pool?: Pool }
---@return Namer
local function namer(problem)
  local seen, numbered = {}, {}
  local pooled = problem and problem.pool and problem.pool.unknown
  ---@type Namer
  local function name(thing, stem)
    if pooled and rawequal(thing, pooled) then return "variables" end
    stem = stem or stem_of(thing)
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
  if pooled then numbered.v = true end
  return name
end

formulas.namer = namer

---The columns that an array came from, if they are few and all have names.
---@param array Array
---@return string?
local function column_names(array)
  if array.cols > MOST_COLUMNS then return nil end
  local names = {}
  for j = 1, array.cols do
    local name = captions.of(array, j).name
    if not name then return nil end
    local short = excerpt(name, LONGEST_NAME)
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
function formulas.listed(values, separator)
  local texts = {}
  for i = 1, #values do
    texts[i] = ("%.6g"):format(values[i])
  end
  return table.concat(texts, separator)
end

---@param site Array
---@return string
local function site_text(site)
  local texts = {}
  for i, value in ipairs(site) do
    local text = codes.text(value)
    texts[i] = text and ('"%s"'):format(excerpt(text, LONGEST_NAME)) or ("%.6g"):format(value)
  end
  return table.concat(texts, ", ")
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
---@return boolean whether it is an integral, or one of a gradient's parts, with its rows as they were written
local function untouched(part) return part.map ~= nil and part.columns ~= nil and part.map == part.columns.own_map end

---A gradient is written once for all its parts, and a column of one leaves the other parts empty.
---@param e Expression
---@return Part[]
local function shown_parts(e)
  local parts = {}
  for _, part in ipairs(e.parts) do
    local later = untouched(part) and part.derivative[1] == 0
    local empty = part.derivative and part.map and operator.entries(part.map) == 0 and #e.parts > 1
    if not (later or empty) then parts[#parts + 1] = part end
  end
  return parts
end

---@param orders? Functional
---@return string
local function primes(orders)
  if not orders then return "" end
  return #orders == 1 and ("'"):rep(orders[1]) or ("'[%s]"):format(table.concat(orders, ", "))
end

---@param part Part
---@param name Namer
---@return string with its sign in front
local function written(part, name)
  local text, scale, sites = name(part.unknown), part.scale, part.sites
  if sites and intervals.is(part) then
    local ends = sites.rows == 2 and (sites.cols == 1 and "%s, %s" or "{ %s }, { %s }")
    ends = ends and ends:format(site_text(sites:row(1)), site_text(sites:row(2)))
    text = ("%s:integral(%s)"):format(text, ends or name(sites, "x"))
  elseif sites then
    local one = sites.cols <= MOST_COLUMNS and sites.rows > 0 and same(sites, sites:take(arrays.ones(sites.rows)))
    text = ("%s%s(%s)"):format(
      text,
      untouched(part) and ":gradient" or primes(part.derivative),
      one and site_text(sites:row(1)) or column_names(sites) or name(sites, "x")
    )
  end
  if part.map and not untouched(part) then text = mapped(part, text, name) end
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
  local parts = shown_parts(e)
  local constant, lead = not bare and e.constant, parts[1] and parts[1].scale
  local reversed = type(lead) == "number" and lead < 0
  local value = constant and constant_of(reversed and constant or -constant, name)
  local function part(i) return written(parts[i], name) end
  if reversed and value and value ~= 0 then
    local first = type(value) == "number" and signed(value) or tostring(value)
    return summed(#parts + 1, function(i) return i == 1 and first or part(i - 1) end)
  end
  return summed(
    #parts,
    part,
    type(value) == "string" and "- " .. value or value and value ~= 0 and signed(-value) or nil
  )
end

---@param e Expression
---@return string
function formulas.expression(e)
  local size = e.shape == "image" and ("%d by %d"):format(e.rows, e.cols)
    or ("%d value%s"):format(e.length, e.length == 1 and "" or "s")
  return ("%s (an expression of %s)"):format(formula(e, namer()), size)
end

---@param clause Clause
---@param name Namer
---@return string
local function call_of(clause, name)
  local e = clause.shown or clause.expression --[[@as Expression]]
  local words = {
    clause.unknown and name(clause.unknown) or formula(e, name, clause.kind == "quantile" or clause.responses ~= nil),
  }
  if clause.kind == "quantile" then
    local y = e.constant and constant_of(-e.constant, name) or 0
    words[2] = type(y) == "number" and ("%g"):format(y + 0) or y
  end
  if clause.responses and e.constant then words[1] = words[1] .. " + offset" end
  if clause.responses then words[2] = tostring(constant_of(clause.responses, name)) end
  local parameter = clause.order or clause.loss.parameter
  if clause.operator then
    words[#words + 1] = ("operator = { %s }"):format(formulas.listed(clause.operator, ", "))
  elseif parameter then
    words[#words + 1] = ("%g"):format(parameter)
  end
  words[#words + 1] = clause.along and "along = " .. clause.along or nil
  words[#words + 1] = (clause.weights or clause.varies) and "weights" or nil
  words[#words + 1] = clause.series and "correlation" or nil
  return ("%s(%s)"):format(clause.name, table.concat(words, ", "))
end

---@param term Sum
---@param name? Namer
---@return string
function formulas.term(term, name)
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
function formulas.constraint(constraint, name)
  name = name or namer()
  local e, relation = constraint.shown or constraint.expression, RELATIONS[constraint.name]
  local left = constraint.term and formulas.term(constraint.term, name)
    or constraint.unknown and name(constraint.unknown)
    or formula(assert(e), name, not constraint.shown)
  if not relation then
    return ("%s %s%s"):format(left, constraint.name, constraint.axis and " along axis " .. constraint.axis or "")
  end
  if constraint.other then return ("%s %s %s"):format(left, relation, name(constraint.other)) end
  local right = constraint.level or e and e.constant and constant_of(0 - e.constant, name) or 0
  return (type(right) == "number" and "%s %s %g" or "%s %s %s"):format(left, relation, right)
end

---@param unknown Unknown
---@return string
function formulas.space(unknown)
  local options, settings = unknown.options, {}
  if options.factors then
    for j, factor in ipairs(options.factors) do
      settings[j] = formulas.space(factor)
    end
  elseif options.kernel or options.degree then
    return ("space.%s(%s)"):format(unknown.kind, options.kernel_auto or options.kernel or options.degree)
  end
  for _, key in ipairs { "order", "terms", "period", "knots", "from", "to", "points", "intercept", "standardize" } do
    local value = rawget(options, key)
    if type(value) == "table" then
      value = options.dimension and ("{ %s }"):format(formulas.listed(value, ", ")) or value[1]
    end
    if value ~= nil then
      local text = type(value) == "number" and ("%g"):format(value) or value == "all" and check.describe(value) or value
      settings[#settings + 1] = ("%s = %s"):format(key, text)
    end
  end
  return ("space.%s%s"):format(unknown.kind, settings[1] and ("{ %s }"):format(table.concat(settings, ", ")) or "()")
end

return formulas
