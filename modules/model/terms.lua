-- Sums of multiples of losses and regularizers, and constraints.
local Auto = require "model.auto"
local arity = require "base.arity"
local arrays = require "linalg.arrays"
local check = require "base.check"
local misuse = require "model.misuse"

---@alias Item { atom: Atom, factor: number, auto?: Auto }

---@class Term
---@field items Item[]
---@field constant number
local Term = { __name = "a term", __symbolic = true }
Term.__hint = "a term is summed already: it adds to other terms and is multiplied by numbers, but is no expression"

---@class Constraint
---@field name string as it is written
---@field g? Convex
---@field expression? Expression which is compared with zero
---@field shown? Expression as it was written, if that was against the level
---@field unknown? Unknown or a function whose shape is bound
---@field rows? fun(basis: Basis, constraint: Constraint): Roughness
---@field order? integer of the derivative that is bound
---@field axis? integer
---@field level? number
---@field term? Term or a term that is at most the level
local Constraint = require "base.class" "a constraint"
Constraint.__hint =
  "a constraint is not added to anything: list it after the objective, as in minimize{ objective, constraint }"

local terms = {}

---@param value any
---@return boolean
function terms.is_term(value) return getmetatable(value) == Term end

---@param value any
---@return boolean
function terms.is_constraint(value) return getmetatable(value) == Constraint end

---A bound at infinity holds of itself, so its row is left out.
---@param e Expression
---@param kind "equals"|"at_least"|"at_most"
---@param value any
---@return Constraint
function terms.constraint(e, kind, value)
  if value == nil or value ~= value then
    check.fail("%s: a number or an array expected, got %s", kind, check.describe(value))
  end
  local self = { name = kind, g = require("losses.catalog").constraint(kind) }
  if type(value) == "number" then
    self.shown, self.level = e, value
  end
  e = e - value
  if kind ~= "equals" and e.constant and arrays.flaws(e.constant) then
    local idle = arrays.where(kind == "at_least" and e.constant or -e.constant, 1.7976931348623157e308)
    e = require("model.expression").taken(e, arrays.others(idle, e.length))
  end
  self.expression = e
  return setmetatable(self, Constraint)
end

---A bound on a derivative of a function, over its whole range.
---@param f Unknown
---@param fields { name: string, order: integer, level?: number, axis?: integer }
---@param kind "at_least"|"at_most"
---@return Constraint
function terms.shape(f, fields, kind)
  if f.kind ~= "spline" and f.kind ~= "grid" then
    local instead = ({ "f(x):%s(c)", "f:derivative(x):%s(0)", "f:derivative(x, 2):%s(0)" })[fields.order + 1]
    local sentence = "%s is defined for a spline or a grid function, not for space.%s; at given sites, write %s"
    check.fail(sentence, fields.name, f.kind, instead:format(kind))
  end
  local self = setmetatable(fields, Constraint) --[[@as Constraint]]
  self.unknown, self.rows, self.g = f, require "regularizers.shapes", require("losses.catalog").constraint(kind)
  return self
end

misuse.refuse_operators(Constraint, Constraint.__hint)

---@return string
function Constraint:__tostring() return require("model.show").constraint(self) end

---@param items Item[]
---@param constant? number
---@return Term
local function new(items, constant) return setmetatable({ items = items, constant = constant or 0 }, Term) end

---@param atom Atom
---@return Term
function terms.of(atom) return new { { atom = atom, factor = 1 } } end

---@param value any
---@return Term
local function lift(value)
  if terms.is_term(value) then return value end
  if type(value) == "number" then return new({}, check.finite("a term", "what is added", value)) end
  if terms.is_constraint(value) then check.fail(Constraint.__hint) end
  check.fail("cannot add %s to a term: put it inside a loss or a regularizer", check.describe(value))
  return value
end

-- A sum lists its items only when asked, so that one built in a loop is not copied at each step.
function Term.__add(a, b)
  a, b = lift(a), lift(b)
  return setmetatable({ left = a, right = b, constant = a.constant + b.constant }, Term)
end

---@param sum Term|table
---@return Item[]
local function list_items(sum)
  local items, waiting = {}, { sum }
  while #waiting > 0 do
    local term = table.remove(waiting)
    local own = rawget(term, "items")
    if own then
      table.move(own, 1, #own, #items + 1, items)
    else
      table.move({ term.right, term.left }, 1, 2, #waiting + 1, waiting)
    end
  end
  sum.items, sum.left, sum.right = items, nil, nil
  return items
end

function Term.__sub(a, b)
  if type(b) ~= "number" then check.fail "subtracting a term would make the objective not convex" end
  return a + -b
end

function Term.__unm() check.fail "a negative term would make the objective not convex" end

function Term.__mul(a, b)
  local term, by, items = a, b, {}
  if not terms.is_term(a) then
    term, by = b, a
  end
  local auto = Auto.is(by) and by.base or nil
  local factor = auto and by.factor or by
  if type(factor) ~= "number" then
    check.fail(
      "a term is multiplied by a number or an auto(), not by %s; weights go inside: { weights = w }",
      check.describe(by)
    )
  elseif factor < 0 then
    check.fail("a term cannot have the negative multiplier %g: the objective would not be convex", factor)
  end
  check.finite("a term", "its multiplier", factor)
  for i, item in ipairs(term.items) do
    if auto and item.auto then check.fail "a term can be multiplied by only one auto()" end
    items[i] = { atom = item.atom, factor = item.factor * factor, auto = auto or item.auto }
  end
  if auto and term.constant ~= 0 then check.fail "auto() cannot multiply a sum that has a plain number in it" end
  return new(items, term.constant * factor)
end

function Term.__div(a, b)
  if type(b) ~= "number" then check.fail "dividing by a term would make the objective not convex" end
  return a * (1 / b)
end

function Term.__pow() check.fail "a term cannot be raised to a power" end

function Term.__le() check.fail "a comparison cannot be a constraint in Lua: write a method, as in term:at_most(c)" end

Term.__lt = Term.__le
misuse.refuse_operators(Term, Term.__hint)

---@param term Term
---@param limit number
---@return Constraint
local function at_most(term, limit)
  if not terms.is_term(term) then check.fail "call at_most with a colon: term:at_most(c)" end
  for _, item in ipairs(term.items) do
    if item.auto then check.fail "at_most: a bounded term cannot have an auto() in it" end
  end
  return setmetatable(
    { name = "at_most", term = term, level = check.finite("at_most", "the bound", limit) },
    Constraint
  )
end

local methods = arity.guard(Term.__name, { at_most = at_most })

function Term.__index(term, key)
  if key == "items" then return list_items(term) end
  if methods[key] then return methods[key] end
  local concave = key == "at_least" or key == "equals"
  check.fail(
    concave and "a term can only be bounded from above: with %s the problem would not be convex"
      or "a term has no '%s', only at_most",
    tostring(key)
  )
end

function Term.__tostring(term) return require("model.show").term(term) end

return terms
