-- Whether a problem is left to the first-order method. Any other is factored, and its convolutions get their entries.
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"

-- Unknowns up to which an operator that mixes them is worth factoring: under the total variation of an image, where
-- each lambda takes some twenty factorizations, and otherwise. The latter also holds of the entries of a convolution.
local FEW_PIXELS, FEW_UNKNOWNS, FEW_ENTRIES = 1000, 5000, 1e6

-- Entries of an image's convolution from which one factorization takes minutes.
local MOST_ENTRIES = 1e7

-- A sparse matrix fills its factor if its rows have this many entries, spread over this many times more columns.
local LONG_ROW, SPREAD = 24, 8

-- Shorter rows may fill it too, unless they are as short as differences. That many operations take a second or two.
local SHORT_ROW, MOST_OPERATIONS = 2, 1e11

---@param problem Problem
---@return string? what keeps the method from it
local function lack(problem)
  for _, unknown in ipairs(problem.unknowns) do
    if unknown.is_function then return "a function of a space" end
  end
  for _, term in ipairs(problem.terms) do
    local fitted = term.varies or term.raw and type(term.members[1].clause.series.rho) ~= "number"
    if fitted then return "weights or a correlation that are fitted" end
  end
  return nil
end

---Whether short rows join columns so much at random that their factor fills.
---@param A Sparse
---@return boolean
local function fills(A)
  local lengths = arrays.accumulate(arrays.ones(A.entries), (patterns.triplets(A)), A.rows)
  if arrays.squares(lengths) > LONG_ROW * A.entries then return true end
  return require("linalg.cholmod").foresee(operator.gram(A)) > MOST_OPERATIONS
end

---@param A Operator
---@param of_image boolean
---@param of_data boolean whether its rows are a loss's
---@return boolean
local function too_large(A, of_image, of_data)
  local few = of_image and FEW_PIXELS or FEW_UNKNOWNS
  if operator.free(A) then return A.cols > few or A.cols > FEW_PIXELS and A.entries > FEW_ENTRIES end
  if not operator.is_sparse(A) or A.cols <= few or A.rows <= LONG_ROW then return false end
  -- A few rows are factored as dense ones.
  if not of_image and A.rows * A.cols <= few * few then return false end
  local length = A.entries / A.rows
  if operator.width(A) < SPREAD * length then return false end
  return length >= LONG_ROW or of_data and length > SHORT_ROW and A.cols > FEW_UNKNOWNS and fills(A --[[@as Sparse]])
end

---Whether a kink holds most unknowns at zero, so that the rest can be factored. That is not expected of an image.
---@param term Term
---@return boolean
local function thins(term)
  local part = term.parts[1]
  if not part or term.loss.grouped or part.unknown.options.cols then return false end
  local map = part.map
  return term.role == "penalty" and not term.loss.smooth and (not map or operator.width(map) <= 1)
end

---@param problem Problem
---@param of_image boolean
---@param sparse boolean whether sparse matrices count, or only convolutions
---@return Operator[] the maps of variables that are too large to factor
local function large_maps(problem, of_image, sparse)
  local maps, quadratic = {}, true
  for _, term in ipairs(problem.terms) do
    quadratic = quadratic and term.loss.quadratic or false
  end
  for _, term in ipairs(problem.terms) do
    for _, part in ipairs(term.parts or {}) do
      local pixels = of_image or not quadratic and part.unknown.options.cols ~= nil
      local counts = part.map and not part.sites and (sparse or operator.free(part.map))
      if counts and too_large(part.map, pixels, term.role == "loss") then table.insert(maps, part.map) end
    end
  end
  return maps
end

---@param problem Problem
---@param of_image boolean whether it has the total variation of one
---@return boolean
return function(problem, of_image)
  local why = lack(problem)
  if problem.solver then
    local forced = problem.solver.name == "first_order"
    if forced and why then check.fail("%s: solver.first_order cannot do %s", problem.who, why) end
    return forced
  end
  local sparse = not why
  for _, term in ipairs(problem.terms) do
    if not of_image and term.parts and thins(term) then sparse = false end
  end
  local maps = large_maps(problem, of_image, sparse)
  for _, A in ipairs(why and maps or {}) do
    local lattice = operator.lattice(A)
    if lattice and lattice.cols > 1 and A.entries > MOST_ENTRIES then
      check.fail("%s: the convolution is too large to factor, and solver.first_order cannot do %s", problem.who, why)
    end
  end
  return #maps > 0 and not why
end
