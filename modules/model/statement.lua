-- A problem that a function states for any values of some parameters: their start and bounds, and the problem at each
-- trial, which may differ from the first only in what its rows hold.
local arrays = require "linalg.arrays"
local attempt = require "base.attempt"
local check = require "base.check"
local clamp = require "base.clamp"
local clauses = require "model.clauses"
local compile = require "model.compile"
local copy = require "base.copy"
local noise = require "model.noise"
local terms = require "model.terms"
local unknowns = require "model.unknowns"

---@class Statement
---@field who string
---@field spec table
---@field names string[] sorted
---@field start Array
---@field low Array
---@field high Array
---@field first Problem|table at the start
---@field shift Unknown a change of the parameters
---@field options string[] those that the caller reads
---@field omitted? Auto whose terms are left out
local Statement = require "base.class"()

Statement.closed = noise.closed

-- How far from the start, as a factor and as a distance, it is tried whether missing rows are the data's own.
local FAR = 1e3

---@param at Array
---@return table<string, number> which refuses other names
function Statement:named(at)
  local values = {}
  for i, name in ipairs(self.names) do
    values[name] = at[i]
  end
  return setmetatable(values, {
    __index = function(_, key)
      if type(key) ~= "string" then return nil end
      check.fail("start has no parameter '%s'; %s", key, check.suggest(key, self.names))
    end,
  })
end

---@param at Array
---@return string
function Statement:describe(at)
  local texts = {}
  for i, name in ipairs(self.names) do
    texts[i] = ("%s = %.6g"):format(name, at[i])
  end
  return table.concat(texts, ", ")
end

---A function that makes its auto() makes another at each trial. The first stands for them all.
---@param objective any
---@param first? Sum
---@return any
local function with_autos_of(objective, first)
  if not (first and terms.is_term(objective)) then return objective end
  local items = {}
  for k, item in ipairs(objective.items) do
    items[k] = item.auto and first.items[k] and copy(item, { auto = first.items[k].auto }) or item
  end
  return copy(objective, { items = items })
end

---@param at Array
---@return Problem|table
function Statement:compiled(at)
  local entries = table.pack(clauses.as_terms(self.spec[1], self:named(at)))
  if entries[1] == nil or type(entries[1]) == "number" then
    local sentence = "%s: the function must return a loss of the residuals, as in loss.squared(model - y), and not %s"
    check.fail(sentence, self.who, check.describe(entries[1]))
  end
  if type(entries[1]) == "table" and not getmetatable(entries[1]) then
    entries = table.pack(table.unpack(entries[1]))
  end
  local spec = copy(self.spec)
  table.move(self.spec, 2, #self.spec, entries.n + 1, spec)
  table.move(entries, 1, entries.n, 1, spec)
  for i = 1, #spec do
    if type(spec[i]) == "boolean" then
      check.fail("%s: a comparison makes no constraint; write e:equals(c), or bounds = { rate = { 0, 1 } }", self.who)
    end
    spec[i] = with_autos_of(spec[i], self.first and self.first.objective)
  end
  local problem = compile.problem(self.who, spec, { "start", "bounds", table.unpack(self.options) })
  return self.omitted and compile.without(problem, self.omitted) or problem
end

---@return Problem|table for tuning
function Statement:posed() return copy(self.first, { statement = self }) end

---@param auto Auto
---@return Statement with that at zero
function Statement:without(auto) return copy(self, { omitted = auto, first = compile.without(self.first, auto) }) end

---@param a? Array
---@param b? Array
---@return boolean
local function same(a, b)
  if not (a and b) then return a == b end
  return #a == #b and arrays.largest(a - b) == 0
end

---@param first Problem|table
---@param problem Problem|table
---@return string? what differs besides the rows' entries
local function difference(first, problem)
  if #problem.singles ~= #first.singles then return "the number of terms" end
  if problem.objective.constant ~= first.objective.constant then return "a plain number that is added to the terms" end
  if (problem.bound or {}).limit ~= (first.bound or {}).limit then return "the bound on a term" end
  for k, term in ipairs(problem.singles) do
    local known = first.singles[k]
    local clause, earlier = term.members[1].clause, known.members[1].clause
    if clause.name ~= earlier.name or term.members[1].count ~= known.members[1].count then return "the rows" end
    if not same(term.members[1].kept, known.members[1].kept) then return "which rows have a value" end
    if term.factor ~= known.factor then return "a term's multiplier" end
    if not same(term.weights, known.weights) then return "the weights or the correlation" end
    if not same(term.labels, known.labels) then return "the responses" end
    if term.loss.parameter ~= known.loss.parameter then return "the constant of " .. clause.name end
    if term.unknown and clause.level ~= earlier.level then return "the bound on a function" end
    if not same(clause.operator, earlier.operator) then return "the operator of a smoothness" end
  end
end

---@param at Array
---@return Problem|table|nil, string? why there is none
function Statement:problem(at)
  local problem, why = attempt(self.compiled, self, at)
  if not problem then return nil, why end
  local who, first = self.who, self.first
  if problem.missing > first.missing then return nil, "the function gives missing values" end
  if problem.missing < first.missing then
    local sentence = "%s: the function gives missing values at the start, %s, in rows that have a value at %s. Start "
      .. "where the model is defined in every row"
    check.fail(sentence, who, self:describe(self.start), self:describe(at))
  end
  for j, unknown in ipairs(problem.unknowns) do
    if unknown ~= first.unknowns[j] then
      check.fail(
        "%s: make each variable and space once, outside the function; parameters can move a function's sites",
        who
      )
    end
  end
  local what = difference(first, problem)
  if what then
    check.fail("%s: %s cannot depend on the parameters, which belong inside the expression of a loss", who, what)
  end
  return problem
end

---@param at Array
---@param i integer
---@param value number
---@return Array with that parameter as near the value as its bounds allow
function Statement:moved(at, i, value)
  local moved = at:copy()
  moved[i] = clamp(value, self.low[i], self.high[i])
  return moved
end

---@param rows number
---@return Array? values far from the start, at which the problem can be stated and has fewer missing rows than that
function Statement:elsewhere(rows)
  for i, value in ipairs(self.start) do
    for _, other in ipairs { value / FAR, value * FAR, -value * FAR, value - FAR, value + FAR } do
      local at = self:moved(self.start, i, other)
      local problem = attempt(self.compiled, self, at)
      if problem and problem.missing < rows then return at end
    end
  end
end

---States the first problem. Where that fails or has missing rows, distant values show whether the start is to blame.
function Statement:begin()
  local first, why = attempt(self.compiled, self, self.start)
  if not first and self:elsewhere(math.huge) then
    error(("%s (at the start, %s; try another)"):format(why, self:describe(self.start)), 0)
  end
  self.first = first or self:compiled(self.start) -- which raises again, from where the fault is
  local better = self.first.missing > 0 and self:elsewhere(self.first.missing)
  if better then self:problem(better) end
end

---@param i integer
---@param value any
---@param bounds any
function Statement:enter(i, value, bounds)
  local who, name = self.who, self.names[i]
  self.start[i] = check.finite(who, "the start of " .. name, value)
  local low, high = -math.huge, math.huge
  if type(bounds) == "table" then
    low = bounds[1] or low
    high = bounds[2] or high
  end
  local listed = bounds == nil or type(bounds) == "table" and (bounds[1] or bounds[2]) and not bounds[3]
  if not (listed and type(low) == "number" and type(high) == "number" and low < high) then
    check.fail("%s: the bounds of %s must be a lower and a higher number, as in { 0, math.huge }", who, name)
  end
  if value < low or value > high then
    check.fail("%s: %s starts at %g, outside its bounds, %g and %g", who, name, value, low, high)
  end
  self.low[i] = low
  self.high[i] = high
end

---@param who string
---@param spec table whose first entry is the function
---@param options string[] others that the caller reads
---@return Statement
function Statement.new(who, spec, options)
  local start = spec.start
  local named = type(start) == "table" and next(start) ~= nil
  for name in pairs(named and start or {}) do
    named = named and type(name) == "string"
  end
  if not named then check.fail("%s: a function needs its parameters by name, as in start = { rate = 0.1 }", who) end
  local self = setmetatable({ who = who, spec = spec, options = options, names = check.sorted_keys(start) }, Statement)
  local bounds = check.options(who .. ": bounds", spec.bounds, self.names)
  self.start = arrays.zeros(#self.names)
  self.shift = unknowns.variable(#self.names).parts[1].unknown
  self.low = self.start:copy()
  self.high = self.start:copy()
  for i, name in ipairs(self.names) do
    self:enter(i, start[name], bounds[name])
  end
  self:begin()
  return self
end

return Statement
