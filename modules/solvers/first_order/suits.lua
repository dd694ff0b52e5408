-- Whether a problem is left to the first-order method. Any other is factored, and its convolutions get their entries.
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"

-- Unknowns up to which an operator that mixes them is worth factoring: under the total variation of an image, where
-- each lambda takes some twenty factorizations, and otherwise. The latter also holds of the entries of a convolution.
local FEW_PIXELS, FEW_UNKNOWNS, FEW_ENTRIES = 1000, 5000, 1e6

-- Entries of an image's convolution from which one factorization takes minutes.
local MOST_ENTRIES = 1e7

-- A sparse matrix fills its factor if its rows have this many entries, spread over this many times more columns.
local LONG_ROW, SPREAD = 24, 8

---@param loss Loss
---@return boolean whether its atoms have proximal steps
local function splits(loss)
  loss = loss.pilot or loss
  if loss.split or loss.grouped then return true end
  if loss.family or not loss.atoms then return false end
  return loss.atoms(arrays.ones(1))[1].step ~= nil
end

---@param problem Problem
---@return string? what keeps the method from it
local function lack(problem)
  if problem.bound then return "a bound on a term" end
  for _, unknown in ipairs(problem.unknowns) do
    if unknown.is_function then return "a function of a space" end
  end
  for _, term in ipairs(problem.terms) do
    if term.raw or term.varies then return "correlated noise, or weights that are fitted" end
    local name = term.members[1].clause.name
    if not splits(term.loss) then return term.loss.family and name .. " under this link" or name end
  end
  return nil
end

---@param A Operator
---@param of_image boolean
---@return boolean
local function too_large(A, of_image)
  local few = of_image and FEW_PIXELS or FEW_UNKNOWNS
  if operator.free(A) then return A.cols > few or A.cols > FEW_PIXELS and A.entries > FEW_ENTRIES end
  if not operator.is_sparse(A) or A.cols <= few or A.rows <= LONG_ROW then return false end
  -- A few rows are factored as dense ones.
  if not of_image and A.rows * A.cols <= few * few then return false end
  local length = A.entries / A.rows
  return length >= LONG_ROW and operator.width(A) >= SPREAD * length
end

---Whether a kink holds most unknowns at zero, so that the rest can be factored.
---@param term Term
---@return boolean
local function thins(term)
  local map = term.parts[1] and term.parts[1].map
  return term.role == "penalty" and not term.loss.smooth and (not map or operator.width(map) <= 1)
end

---@param problem Problem
---@param of_image boolean
---@return Operator[] the maps of variables that are too large to factor
local function large_maps(problem, of_image)
  local maps, quadratic = {}, true
  for _, term in ipairs(problem.terms) do
    quadratic = quadratic and term.loss.quadratic or false
  end
  for _, term in ipairs(problem.terms) do
    for _, part in ipairs(term.parts or {}) do
      local pixels = of_image or not quadratic and part.unknown.options.cols ~= nil
      if part.map and not part.sites and too_large(part.map, pixels) then table.insert(maps, part.map) end
    end
  end
  return maps
end

---@param problem Problem
---@param of_image boolean whether it has the total variation of one
---@return boolean
return function(problem, of_image)
  if problem.solver then
    local why = problem.solver.name == "first_order" and lack(problem)
    if why then check.fail("%s: solver.first_order cannot do %s", problem.who, why) end
    return problem.solver.name == "first_order"
  end
  local maps = large_maps(problem, of_image)
  if #maps == 0 then return false end
  local why, suits = lack(problem), true
  for _, term in ipairs(problem.terms) do
    if not of_image and term.parts and thins(term) then suits = false end
  end
  for _, A in ipairs(maps) do
    local lattice = operator.lattice(A)
    if why and lattice and lattice.cols > 1 and A.entries > MOST_ENTRIES then
      check.fail("%s: the convolution is too large to factor, and solver.first_order cannot do %s", problem.who, why)
    end
    suits = suits or operator.free(A) ~= nil
  end
  return suits and not why
end
