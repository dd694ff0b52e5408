-- The default knots of the splines in a regularized product. They start few, and grow until the fit stops moving and
-- the residuals show no pattern. Only the axes grow along which the fit uses its finest detail.
local arrays = require "linalg.arrays"
local native = require "spaces.native"
local operator = require "linalg.operator"
local placement = require "spaces.placement"

local growth = {}

-- By how many splines may grow: the knots that each starts with, and the distinct sites up to which it takes them all.
local FIRST, ALL = { 16, 8, 5, 4 }, { 60, 12, 6, 4 }

-- Knots grow by this factor, and by that one where the residuals have a pattern.
local STEP, LEAP = 1.5, 2

-- By how many splines grow, the most coefficients for one combination of labels, which take some seconds; and in all.
local MOST_OF_GROUP, MOST = { 2000, 5000, 2500, 1500 }, 1e6

-- The fit has settled once its last move, as a root mean square over so many sites, is below this share of its
-- standard error. What is left is then about a third of the move.
local PROBES, MOVE = 1000, 0.2

-- Without standard errors to go by, there are this many coefficients for each degree of freedom.
local COEFFICIENTS_PER_EDF = 3

-- An axis grows if its finest detail is at least this share of the largest of any.
local SHARE = 0.4

-- Residuals have a pattern if neighbouring bins agree by this many standard deviations.
local SIGNIFICANT = 4.5

---@param factors Unknown[]
---@param uses Use[] by factor
---@return Array the knots of each; 0 where they are not Batten's to choose
function growth.first(factors, uses)
  local counts, free = arrays.zeros(#factors), {}
  for j, factor in ipairs(factors) do
    if factor.space.nullity and not factor.options.knots and uses[j].penalized then free[#free + 1] = j end
  end
  for _, j in ipairs(free) do
    local options = factors[j].options
    local sites = #placement.sites(uses[j], options.period)
    counts[j] = sites <= ALL[#free] and sites or math.max(FIRST[#free], 2 * options.order)
  end
  return counts
end

---How much of the fit a spline on fewer knots along one axis could not follow, at the probes.
---@param product ProductBasis
---@param z Array
---@param X Array
---@param j integer
---@return number
local function detail(product, z, X, j)
  local spline = product.factors[j] --[[@as SplineBasis]]
  local knots, list = spline.knots, {}
  local fewer = math.min(math.max(math.ceil(#knots / STEP), 2 * spline.order_wanted), #knots)
  local coarse =
    { knots = knots:take(arrays.spread(#knots, fewer)), order = spline.description.order, period = spline.period }
  local B, C =
    operator.dense(product:mapped(j, spline:design(knots))), operator.dense(native.spline_design(coarse, knots))
  for i, factor in ipairs(product.factors) do
    list[i] = product:mapped(i, (factor:design(X:col(i))))
  end
  list[j] = operator.dense(list[j]) - operator.apply(native.spline_design(coarse, X:col(j)), C:solve(B))
  return operator.apply(product.rows_of(list), z):norm()
end

---Whether the residuals have a pattern along an axis: on the whole, or within the cells of the other axes.
---@param product ProductBasis
---@param use Use
---@param pulls Array
---@param j integer
---@return boolean
local function pattern(product, use, pulls, j)
  local own, cells, count = use.cache[j].cache, 0 * pulls, 1
  local spline = product.factors[j]
  -- What these knots could follow was left by the regularizer, and more knots would not change it.
  local B = spline:design(use.cache[j].sites) --[[@as Sparse]]
  pulls = pulls - operator.apply(B, operator.dense(operator.gram(B)):solve(operator.apply(B, pulls, true)))
  if select(2, native.leftover(pulls:take(own.order), own.sorted, spline.size)) > SIGNIFICANT then return true end
  for i, factor in ipairs(product.factors) do
    if i ~= j then
      local x = use.cache[i].sites
      local slabs = factor.labels and factor.size or LEAP * factor.size
      local slab = factor.labels and factor.labels[1]:places(x)
        or arrays.floor((slabs - 1) * (x - x:min()) / math.max(x:max() - x:min(), arrays.TINY) + 0.5)
      cells = cells * (slabs + 1) + slab
      count = count * slabs
    end
  end
  local keys = cells:take(own.order) + (own.sorted - own.sorted[1]) / (2 * (own.sorted[#own.sorted] - own.sorted[1]))
  local order = arrays.order(keys)
  local fewest = count * product.factors[j].size // LEAP
  return select(2, native.leftover(pulls:take(own.order:take(order)), keys:take(order), fewest)) > SIGNIFICANT
end

---@param product ProductBasis
---@param evidence Evidence
---@param X Array
---@return boolean
local function settled(product, evidence, X)
  if not evidence.moves then return COEFFICIENTS_PER_EDF * evidence.edf() <= product.size end
  local moves = evidence.moves(X)
  return moves ~= nil and moves:norm() < MOVE * math.sqrt(#moves)
end

---@param product ProductBasis
---@param evidence Evidence
---@param axes integer[] those that can grow
---@return table<integer, number> by axis, the factor by which it is to
local function steps_for(product, evidence, axes)
  local steps, details, largest, sites = {}, {}, 0, evidence.use.sites
  local X = sites:take(arrays.spread(sites.rows, math.min(sites.rows, PROBES)))
  if evidence.infeasible then
    for _, j in ipairs(axes) do
      steps[j] = STEP
    end
  elseif settled(product, evidence, X) then
    local pulls = evidence.pulls()
    for _, j in ipairs(pulls and axes or {}) do
      steps[j] = pattern(product, evidence.use, assert(pulls), j) and LEAP or nil
    end
  else
    for _, j in ipairs(axes) do
      details[j] = detail(product, evidence.state().z, X, j)
      largest = math.max(largest, details[j])
    end
    for _, j in ipairs(axes) do
      steps[j] = details[j] >= SHARE * largest and STEP or nil
    end
  end
  return steps
end

---@param product ProductBasis
---@param evidence Evidence
---@return Resolution?, string?, boolean?
function growth.finer(product, evidence)
  local counts, axes, free = assert(product.counts):copy(), {}, 0
  for j, factor in ipairs(product.factors) do
    if counts[j] > 0 then free = free + 1 end
    if counts[j] > 0 and factor.available then axes[#axes + 1] = j end
  end
  local steps, size, of_group = steps_for(product, evidence, axes), 1, 1
  if not next(steps) then return nil end
  for j, factor in ipairs(product.factors) do
    local own = factor.size
    if steps[j] then
      own = math.min(math.ceil(steps[j] * counts[j]), factor.available)
      counts[j] = own
    end
    size = size * own
    if not factor.labels then of_group = of_group * own end
  end
  if of_group > MOST_OF_GROUP[free] or size > MOST then
    local sentence =
      "the product stopped growing at %d coefficients, before the fit had settled; set its splines' knots"
    return nil, sentence:format(product.size), true
  end
  return { size = math.floor(size), layout = counts }
end

return growth
