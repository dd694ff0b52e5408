-- The rows that bound a function's values, slope or bend over its whole range.
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"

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
  local A = basis:shape(order, along)
  if order == 2 then A = operator.scale_rows(A, arrays.reciprocal(arrays.sqrt(operator.row_squares(A)))) end
  return { A = A, b = (constraint.level or 0) * arrays.ones(A.rows) }
end
