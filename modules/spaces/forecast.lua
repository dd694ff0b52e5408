-- How far a smoothing spline would move on finer knots, without solving the problem again.
--
-- The residuals pull on the move d, and only the smoothness resists: d minimizes lambda |d^(m)|^2 + 2 sum pull d(site).
-- The data would resist too, so that overstates it, however the model's terms are correlated. The present knots have
-- taken up all that they can, which leaves d at 0 on each of them.
local arrays = require "linalg.arrays"
local band = require "linalg.band"
local operator = require "linalg.operator"

-- The rows that hold d at the knots are this many times as large as any of the smoothness.
local HEAVY = 1e4

---Whether nothing but its values and its own smoothness bear on a spline.
---@param spline SplineBasis
---@param use Use
---@return boolean
local function plain(spline, use)
  for _, placed in ipairs(use.parts) do
    if placed.part.derivative then return false end
  end
  local penalty, order = use.penalties[1], spline.order_wanted
  if #use.penalties ~= 1 or not penalty.smooths or penalty.operator then return false end
  return (penalty.order or order) == order and not (spline.period or spline.span)
end

---@param spline SplineBasis
---@param evidence Evidence of least squares
---@return number? the largest move in standard errors, if it can be foreseen
return function(spline, evidence)
  local pulls = plain(spline, evidence.use) and evidence.pulls()
  if not pulls then return nil end
  local knots = spline.knots
  local middles = arrays.rows(knots, 1, #knots - 1) - arrays.diff(knots) / 2
  local halved = spline:with_knots(middles)
  local roughness = halved:smoothness()
  local bends = operator.scale_rows(roughness.A, arrays.sqrt(evidence.lambda * roughness.weights))
  local held = operator.scale_rows(halved:design(knots), HEAVY * math.sqrt(operator.row_squares(bends):max()))
  local A = operator.stack { held, bends }
  local R = band.qr(A, arrays.zeros(A.rows), operator.width(A))
  local pull = operator.apply(halved:design(evidence.use.sites), pulls, true)
  local move = halved:values(band.solve(R, band.solve(R, pull, true)), middles)
  local errors = arrays.abs(move) / evidence.errors(middles)
  return not arrays.flaws(errors) and errors:max() or nil
end
