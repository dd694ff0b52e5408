-- `loss` and `reg`, the sums of their multiples, and constraints.
local Auto = require "model.auto"
local arrays = require "linalg.arrays"
local check = require "base.check"
local misuse = require "model.misuse"
local expression = require "model.expression"
local unknowns = require "model.unknowns"

---One loss or regularizer as written: of an expression, or of an unknown function itself.
---@class Atom
---@field name string
---@field kind string its name within `loss` or `reg`
---@field role "loss"|"penalty"
---@field g table its entry in losses/
---@field expression? Expression
---@field weights? Array
---@field unknown? Unknown
---@field order? integer

---@alias Item { atom: Atom, factor: number, auto?: Auto }

---@class Term
---@field items Item[]
---@field constant number
local Term = { __name = "a term", __symbolic = true }
Term.__hint = "a term is summed already: it adds to other terms and is multiplied by numbers, but is no expression"

---@class Constraint
---@field expression Expression which is to be zero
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

---@param e Expression
---@return Constraint
function terms.constraint(e) return setmetatable({ expression = e }, Constraint) end

misuse.refuse_operators(Constraint, Constraint.__hint)

---@return string
function Constraint:__tostring() return tostring(self.expression) .. " = 0" end

---@param items Item[]
---@param constant? number
---@return Term
local function new(items, constant) return setmetatable({ items = items, constant = constant or 0 }, Term) end

---@param value any
---@return Term
local function lift(value)
  if terms.is_term(value) then return value end
  if type(value) == "number" then return new({}, check.finite("a term", "what is added", value)) end
  if terms.is_constraint(value) then check.fail(Constraint.__hint) end
  check.fail("cannot add %s to a term: put it inside a loss or a regularizer", check.describe(value))
  return value
end

function Term.__add(a, b)
  a, b = lift(a), lift(b)
  return new(
    table.move(b.items, 1, #b.items, #a.items + 1, table.move(a.items, 1, #a.items, 1, {})),
    a.constant + b.constant
  )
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

function Term.__le() check.fail "a comparison cannot be a constraint in Lua: write a method, as in e:equals(c)" end

Term.__lt = Term.__le
misuse.refuse_operators(Term, Term.__hint)

function Term.__index(_, key) check.fail("a term has no '%s'", tostring(key)) end

function Term.__tostring(term) return require("model.show").term(term) end

---@param who string
---@param options any
---@param e Expression
---@return Array?
local function weights_of(who, options, e)
  local given = check.options(who, options, { "weights" }).weights
  if given == nil then return nil end
  if type(given) ~= "number" and type(given) ~= "table" and not arrays.is_array(given) then
    check.fail("%s: weights must be numbers, not %s", who, check.describe(given))
  end
  local weights = expression.lift(type(given) == "number" and given * arrays.ones(e.rows, e.cols) or given)
  if #weights.parts > 0 then check.fail("%s: weights must be numbers, not unknowns", who) end
  if weights.rows ~= e.rows or weights.cols ~= e.cols then
    check.fail("%s: %d values but %d weights", who, e.length, weights.length)
  end
  local w = weights.constant:copy()
  local negative, infinite = arrays.where(-w, 0), arrays.where(w, 1.7976931348623157e308)
  if #negative > 0 then check.fail("%s: the weight in row %d is negative (%g)", who, negative[1], w[negative[1]]) end
  if #infinite > 0 then
    check.fail("%s: the weight in row %d is infinite; to force a value, use :equals", who, infinite[1])
  end
  return w
end

---An atom's value on plain numbers. Rows of zero weight do not count, whatever they hold.
---@param atom Atom
---@param r Array
---@return number
function terms.value(atom, r)
  local kept = atom.weights and arrays.others(arrays.where(atom.weights, -1, 0), #r)
  return atom.g.value(kept and r:take(kept) or r, kept and atom.weights:take(kept))
end

---@param atom table
---@param argument any
---@param options any
---@return Term|number
local function of_expression(atom, argument, options)
  if argument == nil then check.fail("%s: an expression or an array expected, got nil", atom.name) end
  local e = expression.lift(argument)
  atom.expression, atom.weights = e, weights_of(atom.name, options, e)
  return #e.parts == 0 and terms.value(atom, e.constant) or new { { atom = atom, factor = 1 } }
end

local loss, reg = {}, {}

for kind, g in pairs(require "losses.registry") do
  loss[kind] = function(r, options)
    return of_expression({ name = "loss." .. kind, kind = kind, role = "loss", g = g }, r, options)
  end
end

for kind, entry in pairs(require "regularizers.registry") do
  reg[kind] = function(f, extra)
    local atom = { name = "reg." .. kind, kind = kind, role = "penalty", g = entry.atom }
    local fitted = type(f) == "table" and rawget(f, "basis")
    if not (fitted or unknowns.is_function(f)) then
      if entry.of_expression then return of_expression(atom, f, extra) end
      check.fail(
        "%s takes a function of a space, not %s; for a vector, write reg.ridge(diff(v, 2))",
        atom.name,
        check.describe(f)
      )
    end
    local defined = (fitted or f.space).regularizers[kind]
    if not defined then check.fail("%s is not defined for space.%s", atom.name, (fitted or f).kind) end
    if extra ~= nil and not (entry.ordered and defined ~= "plain") then
      check.fail("%s of a function in space.%s takes no order k and no other argument", atom.name, (fitted or f).kind)
    end
    atom.order = extra ~= nil and check.integer(atom.name, "the order k", extra, 0, 16) or nil
    if fitted then return fitted:penalty(f.z, kind, atom.order) end
    atom.unknown = f
    return new { { atom = atom, factor = 1 } }
  end
end

terms.loss, terms.reg = check.namespace("loss", loss), check.namespace("reg", reg)

return terms
