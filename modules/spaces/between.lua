-- The rows that keep one spline above another over both their ranges. Between the knots of either the difference is a
-- polynomial, which lies within its coefficients in Bernstein's basis.
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"
local quadrature = require "spaces.quadrature"

-- Those coefficients ask more than the bound does, by the square of a piece's length. So there are at least this many.
local FEWEST_PIECES = 200

---The map from a polynomial's values at even steps over a piece to its coefficients.
---@param degree integer
---@return Array
local function from_values(degree)
  local t, columns, binomial = arrays.linspace(0, 1, degree + 1), {}, 1
  for i = 0, degree do
    columns[i + 1] = binomial * t ^ i * (1 - t) ^ (degree - i)
    binomial = binomial * (degree - i) / (i + 1)
  end
  return arrays.beside(columns):solve(arrays.eye(degree + 1))
end

---@param breaks Array
---@param count integer
---@return Array the breaks, with each gap in that many equal parts
local function divided(breaks, count)
  local starts, steps = arrays.rows(breaks, 0, #breaks - 1), {}
  for i = 1, count do
    steps[i] = starts + (i - 1) / count * arrays.diff(breaks)
  end
  return arrays.stack { arrays.flat(arrays.beside(steps):t()), arrays.rows(breaks, #starts, 1) }
end

---@param f SplineBasis
---@param g SplineBasis
---@return Operator on_f
---@return Operator on_g
return function(f, g)
  local range = arrays.stack { f:covers(), g:covers() }
  if (f.period == nil) ~= (g.period == nil) then range = (f.period and g or f):covers() end
  if f.period and g.period and f.period ~= g.period then
    check.fail "one periodic spline can bound another only if their periods are the same"
  end
  local low, high = range:min(), range:max()
  local knots = arrays.stack { quadrature.breaks(f, 1, low, high), quadrature.breaks(g, 1, low, high) }
  local breaks = quadrature.within(knots, arrays.array { low, high })
  breaks = divided(breaks, math.ceil(FEWEST_PIECES / (#breaks - 1)))
  local degree, pieces = math.max(f:piece_degree(), g:piece_degree()), #breaks - 1
  local nodes = divided(breaks, degree)
  -- A piece's last coefficient is the next one's first, and the last of all is the value at the end.
  local own, placed = operator.sparse(arrays.rows(from_values(degree), 0, degree)), {}
  local inner = operator.kronecker(operator.identity(pieces), operator.columns(own, 0, degree))
  local ends = operator.kronecker(operator.identity(pieces), operator.columns(own, degree, 1))
  placed[1] = { inner, 0, 0 }
  placed[2] = { operator.compose(ends, operator.selection(arrays.range(1, pieces) * degree + 1, #nodes)), 0, 0 }
  placed[3] = { operator.identity(1), #nodes - 1, #nodes - 1 }
  local map = operator.join(placed, #nodes, #nodes)
  return operator.compose(map, f:design(nodes)), operator.compose(map, operator.scale_rows(g:design(nodes), -1))
end
