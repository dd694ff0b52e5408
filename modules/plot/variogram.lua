-- The empirical semivariogram of an rbf's data, less the drift, with the model's. The drift is the other terms of the
-- fit, and the least-squares polynomial of what they leave. Taking a slope away lowers a variogram, so the model's is
-- then what it expects of the very pairs that are averaged; that exists under any kernel.
local Solution = require "model.solution"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local dense = require "linalg.dense"
local layers = require "plot.layers"
local observed = require "plot.observed"
local solutions = require "plot.solutions"

---@class Field
---@field basis RbfBasis
---@field sites Array
---@field values Array less the drift
---@field drift Array orthonormal columns
---@field scale number of the kernel, in the covariance
---@field nugget number

---@class Pairs
---@field first Array
---@field second Array
---@field steps Array from one site to the other, in the user's coordinates or on the sphere
---@field lengths Array

local variogram = {}

local WHO = "plot.variogram"

-- The customary count of bins, and the longest distance as a share of the sites' extent: pairs beyond it are few, and
-- all at the edges.
local BINS, CUTOFF = 15, 1 / 3

-- The most bins and directions; the pairs above which a random sample stands for all; and the points of a curve.
local MOST_BINS, MOST_DIRECTIONS, MOST_PAIRS, POINTS = 1000, 8, 1500000, 200

-- The degrees by which a pair may lie off a direction, at most.
local WIDEST = 45

-- A polynomial's column counts as dependent on the others within this share.
local DEPENDENT = 1e-10

---@param P Array
---@return Array orthonormal columns with its span
local function drift_of(P)
  if P.cols == 0 then return P end
  local U, sizes = P:svd()
  return arrays.take_columns(U, arrays.where(sizes, DEPENDENT * sizes:max()))
end

---@param s Solution
---@return Field
local function field_of(s)
  for _, unknown in ipairs(Solution.inside(s).problem.unknowns) do
    local basis = Solution.inside(s).answer.states[unknown].basis --[[@as RbfBasis]]
    if basis.kernel then
      local sites, y, weights = observed.partial_residuals(s, unknown)
      if not sites then
        check.fail("%s: no loss has the rbf's own values for its data, as loss.squared(f(x, y) - z) does", WHO)
      end
      local posterior, why = s[unknown].posterior()
      local kriging = posterior and posterior.krigings[1]
      if not kriging then check.fail("%s: %s", WHO, why or "the rbf has no covariance without its smoothness") end
      local Q = drift_of((basis.polynomial:design(assert(sites))))
      local field = { basis = basis, sites = sites, drift = Q, scale = kriging.scale }
      field.values = y - Q * dense.product(Q, y, true)
      field.nugget = posterior.noise * (1 / weights):mean()
      return field
    end
  end
  local sentence = "%s: the solution has no rbf function; fit with a kernel, such as kernel = auto()"
  check.fail(sentence, WHO) ---@diagnostic disable-line: missing-return
end

---@param pairs Pairs
---@param rows Array
---@return Pairs
local function some_of(pairs, rows)
  local first, second = pairs.first:take(rows), pairs.second:take(rows)
  return { first = first, second = second, steps = pairs.steps:take(rows), lengths = pairs.lengths:take(rows) }
end

---@param points Array
---@param cutoff number
---@return Pairs of different rows, no farther apart than that
local function pairs_within(points, cutoff)
  local n = points.rows
  local places = n * n <= 2 * MOST_PAIRS and arrays.range(0, n * n - 1)
  local first, second
  if places then
    first = arrays.floor(places / n) + 1
    second = places - n * (first - 1) + 1
  else
    local rng = arrays.sampler()
    first = arrays.floor(n * rng:uniform(2 * MOST_PAIRS)) + 1
    second = arrays.floor(n * rng:uniform(2 * MOST_PAIRS)) + 1
  end
  local once = arrays.where(second - first, 0)
  local pairs = { first = first:take(once), second = second:take(once) }
  pairs.steps = points:take(pairs.second) - points:take(pairs.first)
  pairs.lengths = arrays.sqrt(arrays.row_products(pairs.steps))
  return some_of(pairs, arrays.where(pairs.lengths, -1, cutoff))
end

---The model's semivariance over some steps.
---@param field Field
---@param steps Array
---@return Array
local function modelled(field, steps)
  local basis = field.basis
  if not basis.frame.sphere then steps = copy(basis.frame, { origin = false }):points(steps) end
  local G = basis.kernel:values(arrays.sqrt(arrays.row_products(steps)))
  return field.nugget + field.scale * (basis.kernel:values(arrays.zeros(1))[1] - G)
end

---What the model expects of half of each pair's squared difference. With K the data's covariance and Q the drift, the
---differences q of Q and u of K Q change it by q'(Q'K Q) q / 2 - q'u.
---@param field Field
---@return fun(pairs: Pairs): Array
local function expectation(field)
  local Q, points, columns = field.drift, field.basis:scaled(field.sites), {}
  if Q.cols <= 1 then
    return function(pairs) return modelled(field, pairs.steps) end
  end
  for j = 1, Q.cols do
    columns[j] = field.scale * field.basis.kernel:sum(points, points, Q:col(j)) + field.nugget * Q:col(j)
  end
  local U = arrays.beside(columns)
  local moved = dense.product(Q, dense.product(Q, U, true)) / 2 - U
  return function(pairs)
    local q, u = Q:take(pairs.first) - Q:take(pairs.second), moved:take(pairs.first) - moved:take(pairs.second)
    return modelled(field, pairs.steps) + arrays.row_products(q, u)
  end
end

---What takes the means over the bins that have any pairs.
---@param pairs Pairs
---@param cutoff number
---@param bins integer
---@return fun(values: Array): Array
local function binning(pairs, cutoff, bins)
  local places = arrays.greater(-arrays.floor(-bins * arrays.lesser(pairs.lengths / cutoff, 1)), 1)
  local counts = arrays.accumulate(arrays.ones(#places), places, bins)
  local filled = arrays.where(counts, 0)
  return function(values) return (arrays.accumulate(values, places, bins) / counts):take(filled) end
end

---@param given any
---@param basis RbfBasis
---@return number[]? degrees
local function directions_of(given, basis)
  if given == nil then return nil end
  if basis.dimension ~= 2 or basis.frame.sphere then check.fail("%s: directions need sites in a plane", WHO) end
  if type(given) == "number" then
    local count = check.integer(WHO, "directions, unless it is a list of angles,", given, 1, MOST_DIRECTIONS)
    return (180 / count * arrays.range(0, count - 1)):totable()
  end
  local angles = (type(given) == "table" or arrays.is_array(given)) and arrays.flat(arrays.array(given))
  if not angles or #angles < 1 or #angles > MOST_DIRECTIONS or arrays.flaws(angles) then
    check.fail("%s: directions must be a count, or a list of 1 to %d angles in degrees", WHO, MOST_DIRECTIONS)
  end
  return angles:totable()
end

---@param s Solution
---@param options? table
---@return Layer
function variogram.variogram(s, options)
  solutions.check(WHO, s)
  options = check.options(WHO, options, { "directions", "cutoff", "bins" })
  local field = field_of(s)
  local frame, directions = field.basis.frame, directions_of(options.directions, field.basis)
  local points = frame.sphere and field.basis:scaled(field.sites) or field.sites
  local low, high = arrays.column_ranges(points)
  local cutoff = options.cutoff == nil and CUTOFF * (high - low):norm() or check.positive(WHO, "cutoff", options.cutoff)
  local bins = check.integer(WHO, "bins", options.bins or BINS, 1, MOST_BINS)
  local all, expected, marks = pairs_within(points, cutoff), expectation(field), {}
  if #all.first == 0 or cutoff == 0 then check.fail("%s: no two sites are within the cutoff, %g", WHO, cutoff) end
  for i, angle in ipairs(directions or { 0 }) do
    local pairs, along = all, arrays.marks(arrays.ones(1), points.cols)
    if directions then
      along = arrays.array { math.cos(math.rad(angle)), math.sin(math.rad(angle)) }
      local least = math.cos(math.rad(math.min(90 / #directions, WIDEST)))
      pairs = some_of(all, arrays.where(least * all.lengths - arrays.abs(all.steps * along), -math.huge, 0))
    end
    local mean, color = binning(pairs, cutoff, bins), layers.COLORS[i]
    local seen = { kind = "points", x = mean(pairs.lengths), color = color }
    seen.y = mean((field.values:take(pairs.first) - field.values:take(pairs.second)) ^ 2 / 2)
    seen.label = directions and ("%g°"):format(angle) or "data"
    local line = { kind = "line", x = seen.x, color = color, label = not directions and "model" or nil }
    if field.drift.cols <= 1 and (directions or not frame.scale) then
      line.x = arrays.linspace(0, cutoff, POINTS)
      line.y = modelled(field, dense.product(arrays.reshape(line.x, POINTS, 1), along:t()))
    else
      line.y = mean(expected(pairs))
    end
    marks[#marks + 1] = seen
    local alike = directions and field.drift.cols <= 1 and not frame.scale
    if not alike then
      marks[#marks + 1] = line
    elseif i == #directions then
      marks[#marks + 1] = copy(line, { color = layers.GREY, label = "model" })
    end
  end
  marks[#marks + 1] = { kind = "rule", y = arrays.zeros(1), color = layers.PALE }
  return layers.new(function()
    local own = {}
    for i, mark in ipairs(marks) do
      own[i] = copy(mark)
    end
    return { { marks = own, x = { name = "distance" }, y = { name = "semivariance" } } }
  end)
end

return variogram
