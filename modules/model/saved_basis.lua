-- A fitted function's basis as the fields of a file, and back. docs/model-files.md defines them.
local Plain = require "spaces.plain"
local Sum = require "model.sum"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local functionals = require "linalg.functionals"
local registry = require "spaces.registry"

local saved_basis = {}

-- The highest derivative that an expression may take, and the most entries of an array.
local MOST_ORDER, MOST_ENTRIES = 100, (1 << 31) - 1

---@param basis Basis|table
---@return table
local function of_function(basis)
  if basis.dimension == 0 then return { space = basis.kind, size = basis.size } end
  return { space = basis.kind, basis = basis:saved(), absent = basis.present and arrays.zeros_of(basis.present) }
end

---@param basis Basis|SumBasis
---@return table
function saved_basis.fields(basis)
  if not basis.bases then return of_function(basis) end
  local functions = {}
  for place, own in ipairs(basis.bases) do
    functions[place] = of_function(own)
  end
  local summands = {}
  for i, summand in ipairs(basis.summands) do
    summands[i] = copy(summand, { derivative = summand.derivative and arrays.array(summand.derivative) })
  end
  return { space = basis.kind, basis = { functions = functions, summands = summands, extents = basis.extents } }
end

---@param saved Saved
---@return Basis
local function restored_function(saved)
  local module = registry[saved:text "space"]
  saved:require(module and require(module).restore, "space")
  local basis = require(module).restore(saved:part "basis")
  if not saved:has "absent" then return basis end
  saved:require(basis.with_zeros, "absent")
  return basis:with_zeros(saved:indices("absent", basis.size))
end

---@param saved Saved
---@param bases Basis[]
---@param dimension integer
---@return Summand
local function restored_summand(saved, bases, dimension)
  local summand = { scale = saved:number "scale" }
  if saved:has "times" then summand.times = saved:integer("times", 1, dimension) end
  if not saved:has "place" then return summand end
  summand.place = saved:integer("place", 1, #bases)
  local basis = bases[summand.place]
  if basis.dimension == 0 then
    summand.row = saved:vector("row", basis.size)
  else
    summand.columns = saved:indices("columns", dimension, basis.dimension)
  end
  if saved:has "derivative" then
    local plain = basis.dimension == 1 and type(saved.fields.derivative) == "number"
    local orders = plain and arrays.array { saved:number "derivative" } or saved:vector("derivative", basis.dimension)
    summand.derivative = functionals.derivative(orders)
    local whole = summand.derivative and arrays.largest(orders - arrays.floor(orders)) == 0
    saved:require(whole and orders:min() >= 0 and orders:max() <= MOST_ORDER, "derivative")
  end
  return summand
end

---@param saved Saved
---@return Basis|SumBasis
function saved_basis.restore(saved)
  if saved:text "space" ~= Sum.kind then return restored_function(saved) end
  local sum, bases, summands = saved:part "basis", {}, {}
  local extents = sum:matrix("extents", 3)
  for place, entry in ipairs(sum:parts "functions") do
    if entry:text "space" == Plain.kind then
      bases[place] = Plain.bind { size = entry:integer("size", 1, MOST_ENTRIES), scalar = false }
    else
      bases[place] = restored_function(entry)
    end
  end
  for i, entry in ipairs(sum:parts "summands") do
    summands[i] = restored_summand(entry, bases, extents.cols)
  end
  sum:require(#summands > 0 and summands[1].place and extents.cols > 0, "summands")
  return Sum.new(bases, summands, extents)
end

return saved_basis
