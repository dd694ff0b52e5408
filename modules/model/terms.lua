-- Sums of multiples of losses and regularizers, and constraints.
local Auto = require "model.auto"
local arity = require "base.arity"
local arrays = require "linalg.arrays"
local check = require "base.check"
local constraint = require "losses.constraint"
local misuse = require "model.misuse"

---@alias Item { clause: Clause, factor: number, auto?: Auto }

---@class Sum
---@field items Item[]
---@field constant number
local Sum = { __name = "a term", __symbolic = true }
Sum.__hint = "a term is summed already: it adds to other terms and is multiplied by numbers, but is no expression"

---@class Constraint
---@field name string as it is written
---@field loss? Loss
---@field expression? Expression which is compared with zero
---@field shown? Expression as it was written, if that was against the level
---@field unknown? Unknown or a function whose shape is bound
---@field rows? fun(basis: Basis, constraint: Constraint): Roughness
---@field order? integer of the derivative that is bound
---@field other? Unknown the function that the unknown is compared with
---@field axis? integer
---@field level? number
---@field term? Sum or a term that is at most the level
local Constraint = require "base.class" "a constraint"
Constraint.__hint =
  "a constraint is not added to anything: list it after the objective, as in minimize{ objective, constraint }"

local terms = {}

---@param value any
---@return boolean
function terms.is_term(value) return getmetatable(value) == Sum end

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
  local self = { name = kind, loss = constraint(kind) }
  if type(value) == "number" then
    self.shown = e
    self.level = value
  end
  if value ~= 0 then e = e - value end
  if kind ~= "equals" and e.constant and arrays.flaws(e.constant) then
    local idle = arrays.where(kind == "at_least" and e.constant or -e.constant, arrays.LARGEST)
    e = e:reshape(e.length):take(arrays.others(idle, e.length))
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
  local known = f.space.regularizers
  if not (known.shape or known.level and fields.order == 0) then
    local instead = ({ "f(x):%s(c)", "f:derivative(x):%s(0)", "f:derivative(x, 2):%s(0)" })[fields.order + 1]
    local sentence = "%s is defined for %s, not for space.%s; at given sites, write %s"
    local spaces = "a spline, a grid function, levels or a product"
    if fields.order == 0 then spaces = "a spline, a grid function, levels, a product or an rbf" end
    check.fail(sentence, fields.name, spaces, f.kind, instead:format(kind))
  end
  local self = setmetatable(fields, Constraint) --[[@as Constraint]]
  self.unknown = f
  self.rows = require "regularizers.shapes"
  self.loss = constraint(kind)
  return self
end

---A bound on one spline by another, over both their ranges.
---@param f Unknown
---@param g Unknown
---@param kind "at_least"|"at_most"
---@return Constraint
function terms.between(f, g, kind)
  for _, h in ipairs { f, g } do
    if not h.space.regularizers.between then
      check.fail(
        "f:%s(g) is defined for splines, not for space.%s; at given sites, write f(x):%s(g(x))",
        kind,
        h.kind,
        kind
      )
    end
  end
  if f == g then check.fail("%s: a function is compared with itself", kind) end
  local self = { name = kind, unknown = f, other = g, rows = require "spaces.between", loss = constraint(kind) }
  return setmetatable(self, Constraint)
end

misuse.refuse_operators(Constraint, Constraint.__hint)

---@return string
function Constraint:__tostring() return require("model.formulas").constraint(self) end

---@param items Item[]
---@param constant? number
---@return Sum
local function new(items, constant) return setmetatable({ items = items, constant = constant or 0 }, Sum) end

---@param clause Clause
---@return Sum
function terms.of(clause) return new { { clause = clause, factor = 1 } } end

---@param value any
---@return Sum
local function lift(value)
  if terms.is_term(value) then return value end
  if type(value) == "number" then return new({}, check.finite("a term", "what is added", value)) end
  if terms.is_constraint(value) then check.fail(Constraint.__hint) end
  check.fail("cannot add %s to a term: put it inside a loss or a regularizer", check.describe(value))
  return value
end

-- A sum lists its items only when asked, so that one built in a loop is not copied at each step.
function Sum.__add(a, b)
  a = lift(a)
  b = lift(b)
  return setmetatable({ left = a, right = b, constant = a.constant + b.constant }, Sum)
end

---@param sum Sum|table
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
  sum.items = items
  sum.left = nil
  sum.right = nil
  return items
end

function Sum.__sub(a, b)
  if type(b) ~= "number" then check.fail "subtracting a term would make the objective not convex" end
  return a + -b
end

function Sum.__unm() check.fail "a negative term would make the objective not convex" end

function Sum.__mul(a, b)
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
    items[i] = { clause = item.clause, factor = item.factor * factor, auto = auto or item.auto }
  end
  if auto and term.constant ~= 0 then check.fail "auto() cannot multiply a sum that has a plain number in it" end
  return new(items, term.constant * factor)
end

function Sum.__div(a, b)
  if type(b) ~= "number" then check.fail "dividing by a term would make the objective not convex" end
  return a * (1 / b)
end

function Sum.__pow() check.fail "a term cannot be raised to a power" end

function Sum.__le() check.fail "a comparison cannot be a constraint in Lua: write a method, as in term:at_most(c)" end

Sum.__lt = Sum.__le
misuse.refuse_operators(Sum, Sum.__hint)

---@param term Sum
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

local methods = arity.guard(Sum.__name, { at_most = at_most })

function Sum.__index(term, key)
  if key == "items" then return list_items(term) end
  if methods[key] then return methods[key] end
  local concave = key == "at_least" or key == "equals"
  check.fail(
    concave and "a term can only be bounded from above: with %s the problem would not be convex"
      or "a term has no '%s', only at_most",
    tostring(key)
  )
end

function Sum.__tostring(term) return require("model.formulas").term(term) end

return terms
