-- `reg`: each makes a term of an expression or an unknown function, or a number of plain values or a fitted function.
local absolute = require "losses.absolute"
local arrays = require "linalg.arrays"
local check = require "base.check"
local clauses = require "model.clauses"
local expression = require "model.expression"
local labelling = require "model.labels"
local norm = require "losses.norm"
local squared = require "losses.squared"
local unknowns = require "model.unknowns"

-- Differences of a higher order magnify rounding beyond any use.
local MOST_ORDER = 16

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
  return clauses.term_of(clause)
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
    clause.weights = clauses.weights_of(clause.name, given)
    clause.rows = (kind ~= "ridge" or given) and require "regularizers.coefficients" or nil
    return of_function(clause, f)
  end
  clause.expression = clauses.lifted(clause.name, f)
  clause.weights = clauses.weights_of(clause.name, given, clause.expression)
  if labels and #labels ~= clause.expression.length then
    check.fail("reg.group: %d values but %d labels", clause.expression.length, #labels)
  end
  return clauses.term_of(clause)
end

local reg = {}

for kind, convex in pairs { ridge = squared, l1 = absolute, l2 = norm } do
  reg[kind] = function(f, options) return of_values(kind, convex.new(), f, options) end
end

---@param f any
---@param given any
---@param options? table
---@return Sum|number
function reg.group(f, given, options)
  return of_values("group", norm.new(), f, options, labelling.numbers("reg.group", given))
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
  local clause = { name = "reg.smoothness", kind = "smoothness", role = "penalty", loss = squared.new() }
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
  clause.admits_spikes = clause.order == 1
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
  local weights, part = clauses.weights_of(clause.name, given, e), e.parts[1]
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
    loss = summed and absolute.new() or norm.new(),
    admits_spikes = true,
  }
  clause.order = k ~= nil and check.integer(clause.name, "the order k", k, 1, MOST_ORDER) or nil
  if space_of(clause.name, f, "tv") then
    clause.rows = require("regularizers.variation").of_grid
    clause.weights = clauses.weights_of(clause.name, options.weights)
    return of_function(clause, f)
  end
  clause.shown = clauses.lifted(clause.name, f)
  if clause.shown.shape == "image" then
    image_variation(clause, clause.shown, options.weights)
  elseif clause.shown.length <= (clause.order or 1) then
    check.fail("reg.tv of order %d needs more values than that, and has %d", clause.order or 1, clause.shown.length)
  else
    clause.loss = absolute.new()
    clause.expression = arrays.diff(clause.shown, clause.order or 1)
    clause.weights = clauses.weights_of(clause.name, options.weights, clause.expression)
  end
  return clauses.term_of(clause)
end

return check.namespace("reg", reg)
