-- `loss` and `reg`: each makes a term of an expression or an unknown function, or a number of plain values.
local arrays = require "linalg.arrays"
local catalog = require "losses.catalog"
local check = require "base.check"
local expression = require "model.expression"
local terms = require "model.terms"
local unknowns = require "model.unknowns"

---One loss or regularizer as written: of an expression, or of an unknown function itself.
---@class Atom
---@field name string
---@field kind string its name within `loss` or `reg`
---@field role "loss"|"penalty"
---@field g Convex
---@field expression? Expression
---@field shown? Expression the argument as written, if that is not the expression
---@field weights? Array
---@field labels? Array by row, its norm
---@field image? table the shape of the image whose total variation it is
---@field unknown? Unknown
---@field order? integer
---@field rows? fun(basis: Basis, atom: Atom): Roughness for a function, if its basis does not supply them

local atoms = {}

---@param who string
---@param given any
---@param e? { rows: integer, cols: integer } the shape that they must have
---@return Array?
local function weights_of(who, given, e)
  if given == nil then return nil end
  if type(given) == "number" and not e then
    check.fail("%s: weights must be a list here; to weigh the whole term, multiply it by %g", who, given)
  elseif type(given) ~= "number" and type(given) ~= "table" and not arrays.is_array(given) then
    check.fail("%s: weights must be numbers, not %s", who, check.describe(given))
  end
  local weights = expression.lift(e and type(given) == "number" and given * arrays.ones(e.rows, e.cols) or given)
  if #weights.parts > 0 then check.fail("%s: weights must be numbers, not unknowns", who) end
  if e and (weights.rows ~= e.rows or weights.cols ~= e.cols) then
    check.fail("%s: %d values but %d weights", who, e.rows * e.cols, weights.length)
  end
  local w = weights.constant:copy()
  local negative, infinite = arrays.where(-w, 0), arrays.where(w, 1.7976931348623157e308)
  if #negative > 0 then check.fail("%s: the weight in row %d is negative (%g)", who, negative[1], w[negative[1]]) end
  if #infinite > 0 then
    check.fail("%s: the weight in row %d is infinite; to force a value, use :equals", who, infinite[1])
  end
  if not e and arrays.flaws(w) then check.fail("%s: a weight is missing", who) end
  return w
end

---An atom's value on some of its rows, or all.
---@param atom Atom
---@param r Array
---@param kept? Array
---@return number
function atoms.value(atom, r, kept)
  local g, weights, labels = atom.g, atom.weights, atom.labels
  if kept then
    r, weights, labels = r:take(kept), weights and weights:take(kept), labels and labels:take(kept)
  end
  if arrays.flaws(r) and g.kind ~= "custom" then return arrays.abs(r):sum() end -- missing, or else infinite
  if g.open then g = catalog.huber(require("solvers.noise").huber(r, r)) end
  return g.value(r, weights, labels)
end

---A regularizer's value on a fitted function.
---@param atom Atom
---@param basis Basis
---@param z Array
---@return number
function atoms.value_on(atom, basis, z)
  if not atom.rows then
    return basis:penalty(z, atom.kind --[[@as "ridge"]], atom.order)
  end
  local rows = atom.rows(basis, atom)
  return (rows.summed and catalog.absolute() or atom.g).value(
    require("linalg.operator").apply(rows.A, z),
    rows.weights,
    rows.labels
  )
end

---@param who string
---@param argument any
---@return Expression
local function lifted(who, argument)
  if argument == nil then check.fail("%s: an expression or an array expected, got nil", who) end
  return expression.lift(argument)
end

---Rows of zero weight do not count, whatever they hold.
---@param atom Atom|table
---@return Term|number
local function term_of(atom)
  local e = atom.expression
  if not e or #e.parts > 0 then return terms.of(atom) end
  return atoms.value(atom, e.constant, atom.weights and arrays.others(arrays.where(atom.weights, -1, 0), e.length))
end

---@param kind string
---@param g Convex
---@param r any
---@param options any
---@return Term|number
local function loss_of(kind, g, r, options)
  local name = "loss." .. kind
  local e = lifted(name, r)
  local weights = weights_of(name, check.options(name, options, { "weights" }).weights, e)
  return term_of { name = name, kind = kind, role = "loss", g = g, expression = e, weights = weights }
end

local loss = {}

for _, kind in ipairs { "squared", "absolute", "norm", "max" } do
  loss[kind] = function(r, options) return loss_of(kind, catalog[kind](), r, options) end
end

for _, kind in ipairs { "lp", "insensitive", "log_barrier" } do
  loss[kind] = function(r, parameter, options) return loss_of(kind, catalog[kind](parameter), r, options) end
end

---@param r any
---@param delta? number|table
---@param options? table
---@return Term|number
function loss.huber(r, delta, options)
  if type(delta) == "table" and not getmetatable(delta) and options == nil then
    delta, options = nil, delta
  end
  return loss_of("huber", catalog.huber(delta --[[@as number?]]), r, options)
end

---@param fitted any
---@param y any
---@param tau number
---@param options? table
---@return Term|number
function loss.quantile(fitted, y, tau, options)
  if tau == nil then check.fail "loss.quantile takes the fit, the data and tau, as in loss.quantile(f(x), y, 0.9)" end
  return loss_of(
    "quantile",
    catalog.quantile(tau --[[@as number]]),
    lifted("loss.quantile", fitted) - lifted("loss.quantile", y),
    options
  )
end

---@param functions table
---@return fun(r: any, options?: table, ...: nil): Term|number
function loss.custom(functions)
  local g = catalog.custom(functions)
  return function(r, options, ...)
    check.no_more("loss.custom", "such a loss takes the residuals and a table of options", ...)
    return loss_of("custom", g, r, options)
  end
end

---The space's class if the argument is a function, unknown or fitted, after checking that it has the regularizer.
---@param name string
---@param f any
---@param family string
---@return table?
local function space_of(name, f, family)
  local space = type(f) == "table" and rawget(f, "basis") or unknowns.is_function(f) and f.space or nil
  if space and not space.regularizers[family] then check.fail("%s is not defined for space.%s", name, space.kind) end
  return space
end

---@param atom Atom|table
---@param f Unknown|Fitted|table
---@return Term|number
local function of_function(atom, f)
  if not unknowns.is_function(f) then return atoms.value_on(atom, f.basis, f.z) end
  atom.unknown = f --[[@as Unknown]]
  return term_of(atom)
end

---Numbers or names, as numbers.
---@param given any
---@return Array
local function labels_of(given)
  if type(given) == "table" and type(given[1]) == "string" then
    local numbers, seen, count = {}, {}, 0
    for i, label in ipairs(given) do
      if not seen[label] then
        count, seen[label] = count + 1, count + 1
      end
      numbers[i] = seen[label]
    end
    given = numbers
  elseif type(given) ~= "table" and not arrays.is_array(given) then
    check.fail("reg.group: a label for each element expected, got %s", check.describe(given))
  end
  local labels = arrays.flat(arrays.array(given))
  if arrays.flaws(labels) then check.fail "reg.group: a label is missing or infinite" end
  return labels
end

---A regularizer of an expression, or of a function's coefficients.
---@param kind string
---@param g Convex
---@param f any
---@param options any
---@param labels? Array
---@return Term|number
local function of_values(kind, g, f, options, labels)
  local atom = { name = "reg." .. kind, kind = kind, role = "penalty", g = g, labels = labels }
  local given = check.options(atom.name, options, { "weights" }).weights
  if space_of(atom.name, f, "ridge") then
    atom.weights = weights_of(atom.name, given)
    atom.rows = (kind ~= "ridge" or given) and require "regularizers.coefficients" or nil
    return of_function(atom, f)
  end
  atom.expression = lifted(atom.name, f)
  atom.weights = weights_of(atom.name, given, atom.expression)
  if labels and #labels ~= atom.expression.length then
    check.fail("reg.group: %d values but %d labels", atom.expression.length, #labels)
  end
  return term_of(atom)
end

local reg = {}

for kind, convex in pairs { ridge = "squared", l1 = "absolute", l2 = "norm" } do
  reg[kind] = function(f, options) return of_values(kind, catalog[convex](), f, options) end
end

---@param f any
---@param labels any
---@param options? table
---@return Term|number
function reg.group(f, labels, options) return of_values("group", catalog.norm(), f, options, labels_of(labels)) end

---@param f any
---@param k? integer
---@return Term|number
function reg.smoothness(f, k)
  local atom = { name = "reg.smoothness", kind = "smoothness", role = "penalty", g = catalog.squared() }
  local space = space_of(atom.name, f, "smoothness")
  if not space then
    check.fail(
      "reg.smoothness takes a function of a space, not %s; for a vector, write reg.ridge(diff(v, 2))",
      check.describe(f)
    )
  elseif k ~= nil and space.regularizers.smoothness == "plain" then
    check.fail("reg.smoothness of a function in space.%s takes no order k and no other argument", space.kind)
  end
  atom.order = k ~= nil and check.integer(atom.name, "the order k", k, 0, 16) or nil
  return of_function(atom, f)
end

---@param atom Atom|table
---@param e Expression
---@param given any weights, by pixel
local function image_variation(atom, e, given)
  if (atom.order or 1) ~= 1 then check.fail "reg.tv of an image takes no order but 1" end
  local A, nodes = require("regularizers.variation").gradient({ { points = e.rows }, { points = e.cols } }, { 1, 1 })
  local weights, part = weights_of(atom.name, given, e), e.parts[1]
  atom.expression, atom.labels = expression.mapped(e, A), atom.g.kind == "cone" and nodes or nil
  atom.weights = weights and (atom.labels and weights ^ 2 or weights):take(nodes)
  if #e.parts == 1 and not (e.constant or part.map or part.sites) and type(part.scale) == "number" then
    atom.expression.parts[1].differences, atom.image =
      1, { rows = e.rows, cols = e.cols, steps = { part.scale, part.scale } }
  end
end

---@param f any
---@param k? integer|table
---@param options? table
---@return Term|number
function reg.tv(f, k, options)
  if type(k) == "table" and options == nil then
    k, options = nil, k
  end
  options = check.options("reg.tv", options, { "anisotropic", "weights" })
  local summed = check.boolean("reg.tv", "anisotropic", options.anisotropic, false)
  local atom = { name = "reg.tv", kind = "tv", role = "penalty", g = summed and catalog.absolute() or catalog.norm() }
  atom.order = k ~= nil and check.integer(atom.name, "the order k", k, 1, 16) or nil
  if space_of(atom.name, f, "tv") then
    atom.rows, atom.weights = require("regularizers.variation").of_grid, weights_of(atom.name, options.weights)
    return of_function(atom, f)
  end
  atom.shown = lifted(atom.name, f)
  if atom.shown.shape == "image" then
    image_variation(atom, atom.shown, options.weights)
  elseif atom.shown.length <= (atom.order or 1) then
    check.fail("reg.tv of order %d needs more values than that, and has %d", atom.order or 1, atom.shown.length)
  else
    atom.g, atom.expression = catalog.absolute(), arrays.diff(atom.shown, atom.order or 1)
    atom.weights = weights_of(atom.name, options.weights, atom.expression)
  end
  return term_of(atom)
end

atoms.loss, atoms.reg = check.namespace("loss", loss), check.namespace("reg", reg)

return atoms
