-- `loss` and `reg`: each makes a term of an expression or an unknown function, or a number of plain values.
local Auto = require "model.auto"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local expression = require "model.expression"
local labelling = require "model.labels"
local noise_options = require "model.noise_options"
local registry = require "losses.registry"
local terms = require "model.terms"
local unknowns = require "model.unknowns"

---One loss or regularizer as written: of an expression, or of an unknown function itself.
---@class Clause
---@field outputs? Array
---@field name string
---@field kind string its name within `loss` or `reg`
---@field role "loss"|"penalty"
---@field loss Loss
---@field expression? Expression
---@field shown? Expression the argument as written, if that is not the expression
---@field responses? Array as they were given, with their column's name
---@field weights? Array
---@field varies? Auto if its weights are to be fitted
---@field series? Series the correlation of its noise
---@field labels? Array by row, its norm, or its response
---@field image? table the shape of the image whose total variation it is
---@field unknown? Unknown
---@field smooths? boolean whether it measures the function alone, whatever its basis
---@field order? integer
---@field along? integer the factor of a product that a smoothness is of
---@field operator? Array the factors of f and its derivatives, in place of one derivative
---@field other? Unknown the function that a bound compares the unknown with
---@field rows? fun(basis: Basis, clause: Clause): Roughness for a function, if its basis does not supply them

local clauses = {}

-- Differences of a higher order magnify rounding beyond any use.
local MOST_ORDER = 16

---@param kind string
---@return LossFile
local function file_of(kind) return (require("losses." .. kind)) end

---@param who string
---@param given any
---@param e? { rows: integer, cols: integer } the shape that they must have
---@return Array?
local function weights_of(who, given, e)
  if given == nil then return nil end
  if Auto.is(given) then check.fail("%s: only loss.squared and fit take weights = auto()", who) end
  if type(given) == "number" and not e then
    check.fail("%s: weights must be a list here; to weigh the whole term, multiply it by %g", who, given)
  elseif type(given) ~= "number" and type(given) ~= "table" and not arrays.is_array(given) then
    check.fail("%s: weights must be numbers, not %s", who, check.describe(given))
  end
  local weights = expression.lift(e and type(given) == "number" and given * arrays.ones(e.rows, e.cols) or given)
  if #weights.parts > 0 then check.fail("%s: weights must be numbers, not unknowns", who) end
  if e and (weights.rows ~= e.rows or weights.cols ~= e.cols) then
    if weights.length == e.rows * e.cols then
      check.fail("%s: the weights must be %d by %d, as the values are; see reshape", who, e.rows, e.cols)
    end
    check.fail("%s: %d values but %d weights", who, e.rows * e.cols, weights.length)
  end
  local w = weights.constant:copy()
  local negative, infinite = arrays.where(-w, 0), arrays.where(w, arrays.LARGEST)
  if #negative > 0 then check.fail("%s: the weight in row %d is negative (%g)", who, negative[1], w[negative[1]]) end
  if #infinite > 0 then
    check.fail("%s: the weight in row %d is infinite; to force a value, use :equals", who, infinite[1])
  end
  if not e and arrays.flaws(w) then check.fail("%s: a weight is missing", who) end
  return w
end

---A clause's value on some of its rows, or all.
---@param clause Clause
---@param r Array
---@param kept? Array
---@return number
function clauses.value(clause, r, kept)
  local g, weights, labels = clause.loss, clause.weights, clause.labels
  if kept then
    r = r:take(kept)
    weights = weights and weights:take(kept)
    labels = labels and labels:take(kept)
  end
  if arrays.flaws(r) and not g.partial then return arrays.abs(r):sum() end -- missing, or else infinite
  if clause.varies then
    check.fail("%s: weights = auto() are fitted in solving; for a value, give numbers", clause.name)
  end
  if clause.series then
    if type(clause.series.rho) ~= "number" then
      check.fail("%s: correlation = auto() is chosen in solving; for a value, give a number", clause.name)
    end
    local L, whitened = clause.series:take(kept):whitening(weights)
    return g.value(require("linalg.operator").apply(L, r), whitened)
  end
  return g.value(r, weights, labels)
end

---A regularizer's value on a fitted function.
---@param clause Clause
---@param basis Basis
---@param z Array
---@return number
function clauses.value_on(clause, basis, z)
  if not clause.rows then
    return basis:penalty(z, clause.kind --[[@as "ridge"]], clause.order)
  end
  local rows = clause.rows(basis, clause)
  return (rows.loss or clause.loss).value(require("linalg.operator").apply(rows.A, z), rows.weights, rows.labels)
end

---@param who string
---@param argument any
---@return Expression
local function lifted(who, argument)
  if argument == nil then check.fail("%s: an expression or an array expected, got nil", who) end
  return expression.lift(argument)
end

-- How many functions of parameters are running.
local stating = 0

---Calls a function of parameters. In it a loss of plain values is a term too, since those may depend on them.
---@param f function
---@param ... any
---@return any ...
function clauses.as_terms(f, ...)
  stating = stating + 1
  local _ <close> = setmetatable({}, { __close = function() stating = stating - 1 end })
  return f(...)
end

---Rows of zero weight do not count, whatever they hold.
---@param clause Clause|table
---@return Sum|number
local function term_of(clause)
  local e = clause.expression
  if not e or #e.parts > 0 or stating > 0 then return terms.of(clause) end
  return clauses.value(
    clause,
    e.constant,
    clause.weights and arrays.others(arrays.where(clause.weights, -1, 0), e.length)
  )
end

---@param kind string
---@param g Loss
---@param r any
---@param given any weights
---@param fields? table more of the clause's
---@return Sum|number
local function loss_of(kind, g, r, given, fields)
  local name = "loss." .. kind
  local e = lifted(name, r)
  local weights = weights_of(name, given, e)
  return term_of(copy({ name = name, kind = kind, role = "loss", loss = g, expression = e, weights = weights }, fields))
end

---The residuals of a loss that takes responses, and those as its labels.
---@param name string
---@param file LossFile
---@param g Loss
---@param eta Expression
---@param responses Expression
---@return Expression, table fields of the clause
local function against(name, file, g, eta, responses)
  if #responses.parts > 0 then check.fail("%s: the responses must be numbers, not unknowns", name) end
  file.check(responses.constant, name)
  local centres = copy(responses, { constant = g.centre(responses.constant) })
  local e = eta - centres
  return e, { shown = eta, responses = responses.constant, labels = responses.constant * arrays.ones(e.length) }
end

---A squared loss, whose options may describe its noise.
---@param who string
---@param r any
---@param options any
---@param times? Array that put its rows in order, if they are not
---@param outputs? Array the data of several, of which r has a blend
---@return Sum|number
function clauses.squares(who, r, options, times, outputs)
  local e = lifted(who, r)
  options = check.options(who, options, { "weights", "correlation", "within" })
  local clause = { name = "loss.squared", kind = "squared", role = "loss", loss = file_of("squared").new() }
  clause.expression = e
  if Auto.is(options.weights) then
    clause.varies = noise_options.plain_auto(who, "weights", options.weights)
  else
    clause.weights = weights_of(who, options.weights, e)
  end
  clause.series = noise_options.series(who, options, e, times)
  clause.outputs = outputs
  return term_of(clause)
end

local loss = {}

---A loss takes its residuals, or the fit and the data; then its parameter, if it has one; then its options.
---@param kind string
---@param ... any
---@return Sum|number
local function written(kind, ...)
  local file, name, rest = file_of(kind), "loss." .. kind, table.pack(select(2, ...))
  local r, y, fields = ..., nil, nil
  if file.pair then
    if rest[file.parameter == "required" and 2 or 1] == nil then check.fail("%s takes %s", name, file.pair) end
    y = table.remove(rest, 1)
    y = lifted(name, file.classes and labelling.classes(name, y) or y)
  end
  local parameter, options = rest[1], rest[2]
  local plain = type(parameter) == "table" and not getmetatable(parameter)
  if not file.parameter or file.parameter == "optional" and plain and options == nil then
    parameter, options = nil, parameter
  end
  options = check.options(name, options, { "weights", table.unpack(file.options or {}) })
  local g = file.new(parameter, options)
  if y and g.centre then
    r, fields = against(name, file, g, lifted(name, r), y)
  elseif y then
    r = lifted(name, r) - y
  end
  return loss_of(kind, g, r, options.weights, fields)
end

for _, kind in ipairs(registry) do
  loss[kind] = function(...) return written(kind, ...) end
end

---@param r any
---@param options? table
---@return Sum|number
function loss.squared(r, options) return clauses.squares("loss.squared", r, options) end

---@param functions table
---@return fun(r: any, options?: table, ...: nil): Sum|number
function loss.custom(functions)
  local g = require "losses.custom"(functions)
  return function(r, options, ...)
    check.no_more("loss.custom", "such a loss takes the residuals and a table of options", ...)
    return loss_of("custom", g, r, check.options("loss.custom", options, { "weights" }).weights)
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

---@param clause Clause|table
---@param f Unknown|Fitted|table
---@return Sum|number
local function of_function(clause, f)
  if not unknowns.is_function(f) then return clauses.value_on(clause, f.basis, f.z) end
  clause.unknown = f --[[@as Unknown]]
  return term_of(clause)
end

---A regularizer of an expression, or of a function's coefficients.
---@param kind string
---@param g Loss
---@param f any
---@param options any
---@param labels? Array
---@return Sum|number
local function of_values(kind, g, f, options, labels)
  local clause = { name = "reg." .. kind, kind = kind, role = "penalty", loss = g, labels = labels }
  local given = check.options(clause.name, options, { "weights" }).weights
  if space_of(clause.name, f, "ridge") then
    clause.weights = weights_of(clause.name, given)
    clause.rows = (kind ~= "ridge" or given) and require "regularizers.coefficients" or nil
    return of_function(clause, f)
  end
  clause.expression = lifted(clause.name, f)
  clause.weights = weights_of(clause.name, given, clause.expression)
  if labels and #labels ~= clause.expression.length then
    check.fail("reg.group: %d values but %d labels", clause.expression.length, #labels)
  end
  return term_of(clause)
end

local reg = {}

for kind, convex in pairs { ridge = "squared", l1 = "absolute", l2 = "norm" } do
  reg[kind] = function(f, options) return of_values(kind, file_of(convex).new(), f, options) end
end

---@param f any
---@param given any
---@param options? table
---@return Sum|number
function reg.group(f, given, options)
  return of_values("group", file_of("norm").new(), f, options, labelling.numbers("reg.group", given))
end

---The coefficients of a differential operator, up to the last that is not zero.
---@param given any
---@return Array
local function operator_of(given)
  local a = (type(given) == "table" or arrays.is_array(given)) and arrays.flat(arrays.array(given))
  local present = a and not arrays.flaws(a) and arrays.where(arrays.abs(a), 0)
  if not (a and present and #present > 0) then
    check.fail "reg.smoothness: the operator lists finite factors of f, f', f'', ..., not all zero, as in { 4, 0, 1 }"
  end
  return a:slice(1, assert(present)[#present])
end

---@param f any
---@param k? integer|table
---@param options? table
---@return Sum|number
function reg.smoothness(f, k, options)
  if type(k) == "table" and options == nil then
    k, options = nil, k
  end
  local clause = { name = "reg.smoothness", kind = "smoothness", role = "penalty", loss = file_of("squared").new() }
  clause.smooths = true
  local space = space_of(clause.name, f, "smoothness")
  if not space then
    check.fail(
      "reg.smoothness takes a function of a space, not %s; for a vector, write reg.ridge(diff(v, 2))",
      check.describe(f)
    )
  elseif (k ~= nil or options ~= nil) and space.regularizers.smoothness == "plain" then
    check.fail("reg.smoothness of a function in space.%s takes no order k and no other argument", space.kind)
  end
  options = check.options(clause.name, options, { "along", "operator" })
  if options.operator ~= nil then
    if k ~= nil then check.fail "reg.smoothness takes an order k or an operator, not both" end
    clause.operator = operator_of(options.operator)
    clause.rows = require("spaces.differential").rows
    k = #clause.operator - 1
  end
  clause.order = k ~= nil and check.integer(clause.name, "the order k", k, 0, MOST_ORDER) or nil
  ---@cast space table
  if space.along then
    clause.along = space.along(unknowns.is_function(f) and f.options or f.basis, options.along)
    clause.rows = space.smoothness_of
  elseif options.along ~= nil then
    check.fail("reg.smoothness: along picks a factor of a space.product, and this is a space.%s", space.kind)
  end
  return of_function(clause, f)
end

---@param clause Clause|table
---@param e Expression
---@param given any weights, by pixel
local function image_variation(clause, e, given)
  if (clause.order or 1) ~= 1 then check.fail "reg.tv of an image takes no order but 1" end
  local A, nodes = require("regularizers.variation").gradient({ { points = e.rows }, { points = e.cols } }, { 1, 1 })
  local weights, part = weights_of(clause.name, given, e), e.parts[1]
  clause.expression = expression.mapped(e, A)
  clause.labels = clause.loss.grouped and nodes or nil
  clause.weights = weights and (clause.labels and weights ^ 2 or weights):take(nodes)
  if #e.parts == 1 and not (e.constant or part.map or part.sites) and type(part.scale) == "number" then
    clause.expression.parts[1].differences = 1
    clause.image = { rows = e.rows, cols = e.cols, steps = { part.scale, part.scale } }
  end
end

---@param f any
---@param k? integer|table
---@param options? table
---@return Sum|number
function reg.tv(f, k, options)
  if type(k) == "table" and options == nil then
    k, options = nil, k
  end
  options = check.options("reg.tv", options, { "anisotropic", "weights" })
  local summed = check.boolean("reg.tv", "anisotropic", options.anisotropic, false)
  local clause = {
    name = "reg.tv",
    kind = "tv",
    role = "penalty",
    loss = summed and file_of("absolute").new() or file_of("norm").new(),
  }
  clause.order = k ~= nil and check.integer(clause.name, "the order k", k, 1, MOST_ORDER) or nil
  if space_of(clause.name, f, "tv") then
    clause.rows = require("regularizers.variation").of_grid
    clause.weights = weights_of(clause.name, options.weights)
    return of_function(clause, f)
  end
  clause.shown = lifted(clause.name, f)
  if clause.shown.shape == "image" then
    image_variation(clause, clause.shown, options.weights)
  elseif clause.shown.length <= (clause.order or 1) then
    check.fail("reg.tv of order %d needs more values than that, and has %d", clause.order or 1, clause.shown.length)
  else
    clause.loss = file_of("absolute").new()
    clause.expression = arrays.diff(clause.shown, clause.order or 1)
    clause.weights = weights_of(clause.name, options.weights, clause.expression)
  end
  return term_of(clause)
end

clauses.loss = check.namespace("loss", loss)
clauses.reg = check.namespace("reg", reg)

return clauses
