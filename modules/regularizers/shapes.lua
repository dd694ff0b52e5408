-- The rows that bound a spline's or a grid function's values, slope or bend over its whole range. A spline lies
-- within its B-spline coefficients, and so does each derivative within its own.
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"

---@param basis SplineBasis|table
---@param order integer
---@return Operator
local function of_spline(basis, order)
  local A = basis:ridge().A
  if order >= 1 then A = operator.compose(operator.difference(A.rows, 1), A) end
  if order < 2 then return A end
  local natural = basis.description.order
  -- The coefficients of x itself are the places at which the others act.
  local places = natural == 1 and basis.knots or basis:coefficients(basis:polynomials(2):col(2))
  A = operator.compose(operator.difference(A.rows, 1), operator.scale_rows(A, 1 / arrays.diff(places)))
  return natural == 2 and operator.take_rows(A, arrays.range(2, A.rows - 1)) or A -- a natural cubic's ends are straight
end

---@param grid GridBasis|table
---@param order integer
---@param along? integer
---@return Operator
local function of_grid(grid, order, along)
  local list = {}
  for axis = along or 1, order == 0 and 1 or along or grid.dimension do
    local A = operator.identity(1)
    for j, own in ipairs(grid.axes) do
      A = operator.kronecker(operator.difference(own.points, j == axis and order or 0), A)
    end
    list[#list + 1] = A
  end
  return operator.stack(list)
end

---@param basis Basis|table
---@param constraint Constraint|table
---@return Roughness
return function(basis, constraint)
  local order, along = assert(constraint.order), constraint.axis
  if along and along > basis.dimension then check.fail("%s: the function has no axis %d", constraint.name, along) end
  if order == 2 and basis.dimension > 1 then check.fail("%s is defined in 1 dimension only", constraint.name) end
  for axis = along or 1, order > 0 and (along or basis.dimension) or 0 do
    if basis.periods[axis] then check.fail("%s: only a constant is both that and periodic", constraint.name) end
  end
  local A = basis.kind == "spline" and of_spline(basis, order) or of_grid(basis, order, along)
  if order == 2 then A = operator.scale_rows(A, arrays.reciprocal(arrays.sqrt(operator.row_squares(A)))) end
  return { A = A, b = (constraint.level or 0) * arrays.ones(A.rows) }
end
