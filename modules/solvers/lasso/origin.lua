-- Responses far from zero are measured from their intercept. Its own rounding would otherwise leave a pull that, times
-- its size, is more than the certificate allows.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

-- A column that explains all but this share of the squares is such an intercept.
local LEFT = 1e-4

---@param design LassoPart
---@param held Array by column, zero where nothing but the design bears on it
---@return Array? origin coefficients, of which one is not zero
local function origin_of(design, held)
  local free = arrays.zeros_of(held)
  if #free == 0 then return nil end
  local F = operator.take_columns(design.A, free)
  local along = operator.apply(F, design.weights * design.b, true)
  local coefficients = along * arrays.reciprocal(operator.column_squares(F, design.weights))
  local explained = along * coefficients
  local far = explained:max() > (1 - LEFT) * arrays.squares(design.b, design.weights)
  if not far then return nil end
  local best = explained:argmax()
  local origin = arrays.zeros(#held)
  origin[math.floor(free[best])] = coefficients[best]
  return origin
end

---Gives a lasso of one design its origin, if it needs one.
---@param lasso Lasso
return function(lasso)
  if #lasso.designs ~= 1 or #lasso.equalities > 0 then return end
  local design, held = lasso.designs[1], arrays.abs(lasso.side)
  for _, parts in ipairs { lasso.penalties, lasso.ridges } do
    for _, part in ipairs(parts) do
      arrays.add(held, operator.column_squares(part.A))
    end
  end
  lasso.origin = origin_of(design, held)
  if not lasso.origin then return end
  design.shift = operator.apply(design.A, lasso.origin)
  design.b = design.b - design.shift
end
