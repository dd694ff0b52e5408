-- Knots for a bound on a spline's shape. Its rows bound B-spline coefficients, which asks more than the bound itself
-- does; and the best function has knots of its own where it meets and leaves the bound. Both errors fall with the gaps
-- there, so those gaps are split until the fit stops moving.
local arrays = require "linalg.arrays"
local native = require "spaces.native"
local operator = require "linalg.operator"
local placement = require "spaces.placement"

-- The pieces that a gap is split into. A cubic can be level at both ends of four, so any monotone data then fit.
local PIECES = 4

-- The most splittings, after which a gap is a 4,000th of what it was.
local MOST_DEPTH = 6

-- Data that cannot be met get more knots everywhere, up to this many, or that many times the order for each at first.
local MOST_KNOTS, MOST_PER_SITE = 4000, 4

-- Beyond that only the gaps beside the sites are split, where convex data may all but have a corner: up to so many
-- times in all, which leaves a 16,000th of a gap and is all that rounding allows, and up to that many times as
-- many knots.
local CORNER_DEPTH, CORNER_KNOTS = 7, 4

-- Under noise, a gap is left whole if this many of its length fit in the range for each degree of freedom.
local GAPS_PER_EDF = 10

-- The fit has settled once it moves by less than this share of its standard error, or that share of its range.
-- What is left is then at most a third of the move.
local MOVE, OF_RANGE = 0.2, 2e-3

-- The share of its size by which a constant may move from one solve to the next.
local ROUNDING = 1e-9

---@param spline SplineBasis
---@param chosen Array the gaps to split
---@return Resolution?
local function split(spline, chosen)
  if #chosen == 0 then return nil end
  local starts = spline.knots:take(chosen)
  local lengths = placement.gaps(spline.knots, spline.period):take(chosen)
  local list = { spline.knots }
  for i = 1, PIECES - 1 do
    list[i + 1] = starts + i / PIECES * lengths
  end
  local knots = placement.union(list, spline.period)
  return { size = #knots, layout = knots, depth = spline.depth + 1 }
end

---@param spline SplineBasis
---@param evidence Evidence
---@return boolean
local function settled(spline, evidence)
  local old, new = evidence.before, evidence.state()
  if spline.depth == 0 or not old then return false end
  local gaps = placement.gaps(spline.knots, spline.period)
  local X = arrays.stack { spline.knots, arrays.rows(spline.knots, 0, #gaps) + gaps / 2 }
  local values = spline:values(new.z, X)
  local move = arrays.largest(values - old.basis:values(old.z, X))
  local range = values:max() - values:min()
  return move <= math.max(MOVE * evidence.error(), OF_RANGE * range, ROUNDING * arrays.largest(values))
end

---The gaps near the coefficients that a bound holds. After the first splitting only those count where it starts or
---stops holding: between them the function is a polynomial.
---@param spline SplineBasis
---@param held Array 1 for each such coefficient, else 0
---@param count integer of the gaps
---@return Array 1 for each such gap, else 0
local function near(spline, held, count)
  local marked = held
  if spline.depth > 0 then marked = arrays.abs(arrays.diff(arrays.stack { held, arrays.zeros(1) })) end
  local at, list = arrays.where(marked, 0), {}
  if spline.depth > 0 and held[1] > 0 then at = arrays.stack { at, arrays.ones(1) } end
  for offset = -spline.order_wanted, spline.order_wanted do
    list[#list + 1] = arrays.greater(arrays.lesser(at + offset, count), 1)
  end
  return arrays.marks(arrays.stack(list), count)
end

---@param spline SplineBasis
---@param evidence Evidence
---@return Resolution?, string?, boolean?
return function(spline, evidence)
  local gaps = placement.gaps(spline.knots, spline.period)
  if evidence.infeasible then
    local sites = evidence.use.cache.distinct
    local most = math.max(MOST_KNOTS, MOST_PER_SITE * spline.order_wanted * #sites)
    if spline.depth >= CORNER_DEPTH then return nil end
    if PIECES * #gaps <= most then return split(spline, arrays.range(1, #gaps)) end
    if #gaps + 2 * PIECES * #sites > CORNER_KNOTS * most then return nil end
    local hats = native.spline_design({ knots = spline.knots, order = 1, period = spline.period }, sites)
    local at = arrays.where(operator.column_squares(hats), 1 / 2)
    return split(spline, arrays.where(arrays.marks(arrays.clip(arrays.stack { at - 1, at }, 1, #gaps), #gaps), 0))
  end
  local held = evidence.held()
  if held:max() == 0 or settled(spline, evidence) then return nil end
  if spline.depth >= MOST_DEPTH then
    return nil, "the spline stopped growing where it meets its bound, before the fit had settled; set knots", true
  end
  local candidates = near(spline, held, #gaps) * gaps
  local wanted = GAPS_PER_EDF * evidence.edf()
  local plenty = evidence.error() > 0 and spline.depth == 0 and wanted < spline.size
  return split(spline, arrays.where(candidates, plenty and gaps:sum() / wanted or 0))
end
