-- The rules that score a choice of multipliers. Each is in units of -2 log likelihood, so that a difference of 1
-- means the same under all of them. The family's rounding keeps an exact fit's score finite.
local criteria = {}

---(n - m) log(objective) + log det H - log det+ S
---@param family Family
---@param point Point
---@return number
function criteria.reml(family, point)
  return (family.rows - family.nullity) * math.log(point.objective + family.rounding) + point.determinant
end

---n log(RSS / (n - edf)^2)
---@param family Family
---@param point Point
---@return number
function criteria.gcv(family, point)
  local freedom = point.freedom()
  return freedom > 0 and family.rows * (math.log(point.loss + family.rounding) - 2 * math.log(freedom)) or math.huge
end

---@param family Family
---@param point Point
---@return number
function criteria.loo(family, point) return family.rows * math.log(point.loo() + 1e4 * family.rounding) end

---RSS / sigma^2 + edf log n
---@param family Family
---@param point Point
---@return number
function criteria.bic(family, point)
  return point.loss / family.sigma ^ 2 + (family.rows - point.freedom()) * math.log(family.rows)
end

---The same score from the held-out losses of one choice.
---@param family Family
---@param losses Array by fold
---@return number
function criteria.held_out(family, losses)
  local score = family.rows * math.log(losses:sum() + 1e4 * family.rounding)
  return score == score and score or math.huge
end

return criteria
