-- Clauses, and `loss`: each makes a term of an expression, or a number of plain values.
local Auto = require "model.auto"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local expression = require "model.expression"
local labelling = require "model.labels"
local noise_options = require "model.noise_options"
local registry = require "losses.registry"
local terms = require "model.terms"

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
---@field admits_spikes? boolean whether, beyond 1-D, a spike at a site costs ever less as it narrows
---@field order? integer
---@field along? integer the factor of a product that a smoothness is of
---@field operator? Array the factors of f and its derivatives, in place of one derivative
---@field other? Unknown the function that a bound compares the unknown with
---@field rows? fun(basis: Basis, clause: Clause): Roughness for a function, if its basis does not supply them

local clauses = {}

---@param kind string
---@return LossFile
local function file_of(kind) return (require("losses." .. kind)) end

---@param who string
---@param given any
---@param e? { rows: integer, cols: integer } the shape that they must have
---@return Array?
function clauses.weights_of(who, given, e)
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
function clauses.lifted(who, argument)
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
function clauses.term_of(clause)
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
  local e = clauses.lifted(name, r)
  local weights = clauses.weights_of(name, given, e)
  local clause = { name = name, kind = kind, role = "loss", loss = g, expression = e, weights = weights }
  return clauses.term_of(copy(clause, fields))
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
  local e = clauses.lifted(who, r)
  options = check.options(who, options, { "weights", "correlation", "within" })
  local clause = { name = "loss.squared", kind = "squared", role = "loss", loss = file_of("squared").new() }
  clause.expression = e
  if Auto.is(options.weights) then
    clause.varies = noise_options.plain_auto(who, "weights", options.weights)
  else
    clause.weights = clauses.weights_of(who, options.weights, e)
  end
  clause.series = noise_options.series(who, options, e, times)
  clause.outputs = outputs
  return clauses.term_of(clause)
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
    y = clauses.lifted(name, file.classes and labelling.classes(name, y) or y)
  end
  local parameter, options = rest[1], rest[2]
  local plain = type(parameter) == "table" and not getmetatable(parameter)
  if not file.parameter or file.parameter == "optional" and plain and options == nil then
    parameter, options = nil, parameter
  end
  options = check.options(name, options, { "weights", table.unpack(file.options or {}) })
  local g = file.new(parameter, options)
  if y and g.centre then
    r, fields = against(name, file, g, clauses.lifted(name, r), y)
  elseif y then
    r = clauses.lifted(name, r) - y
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

clauses.loss = check.namespace("loss", loss)

return clauses
