-- Huber's delta, lambda and widths for an rbf on very many sites, where folds would cost too much. Huber's fit is also
-- the least-squares fit to its own values plus its clipped residuals, so the rule for quadratic problems is applied to
-- those pseudo-data until they settle (Oh, Nychka and Lee, 2007).
local Quadratic = require "solvers.quadratic"
local arrays = require "linalg.arrays"
local noise = require "solvers.noise"
local operator = require "linalg.operator"

local MOST_ROUNDS, SETTLED = 12, 0.02

---Clips each value toward the median of the seven nearest, with room for the noise and the local slope. A rule that met
---a gross outlier would rather interpolate it, and it would then never show in the residuals.
---@param X Array
---@param b Array
---@return Array
local function screened(X, b)
  -- Without ties, each set of neighbours is the last and one more.
  X = X + 1e-10 * arrays.largest(X) * arrays.sampler():uniform(X.rows, X.cols)
  local rows, before, sorted = arrays.range(1, #b), 0 * b, {}
  for count = 1, 7 do
    local total = operator.apply(require("kernels.native").nearest(X, X:copy(), count, 0), rows)
    local new = b:take(total - before) ---@type any
    for i, value in ipairs(sorted) do
      sorted[i], new = arrays.lesser(value, new), -arrays.lesser(-value, -new)
    end
    sorted[count], before = new, total
  end
  local middle = sorted[4]
  local room = 10 * arrays.lesser(sorted[5] - middle, middle - sorted[3]) + 4 * noise.of(b - middle)
  return middle + arrays.lesser(-arrays.lesser(middle - b, room), room)
end

---@param session ConvexSession
---@param given table<Auto, number>
---@return ConvexChoice, number delta
return function(session, given)
  local base = Quadratic.new(session.problem)
  local group, chooser = base.groups[base.main], base:chooser(given)
  local b, fixed, tunables = assert(group.b), group.members[1].term.atom.g.parameter, base.tunables
  local basis = session.bases[1] --[[@as RbfBasis]]
  group.b = screened(basis.points:take(basis.group), b)
  ---@type any, any
  local family, choice
  -- These two choose as folds would. REML smooths less, and takes any weights for inverse variances.
  if chooser.rule.default then chooser.name = group.weights and "loo" or "gcv" end
  local delta, last, share, rule = 0, math.huge, 1, chooser.name
  -- BIC needs the noise, which the first round finds.
  if rule == "bic" then chooser.name = "reml" end
  for round = 1, MOST_ROUNDS do
    -- Widths are tuned once the worst outliers are out of the way.
    local tuning = round == 3 and #tunables > 0
    if tuning or not family then
      base.tunables = tuning and tunables or {}
      family, choice = base:choose(chooser, nil, true)
    else
      family:observe(group.b)
      choice = base.refined(chooser, family, true)
    end
    -- Dividing the clipped residuals by the share within delta keeps the pseudo-data unbiased, and scales lambda.
    local fitted, edf =
      family:sketch(#chooser.autos > 0 and choice.multipliers or (arrays.array(choice.multipliers) / share):totable())
    local r = b - fitted
    local estimate = noise.huber(r, b, edf)
    local clip = math.max(fixed or 0, estimate)
    local clipped = arrays.clip(r, -clip, clip)
    delta, share = fixed or estimate, 1 - #arrays.where(arrays.abs(r), clip) / #r
    group.b = fitted + clipped / share
    chooser.name, chooser.sigma = rule, math.sqrt(arrays.squares(clipped / share, group.weights) / (#r - edf))
    local state = math.log(estimate) + math.log(arrays.array(choice.multipliers):norm(1) - 1) / 4
    if math.abs(state - last) < SETTLED and (round >= 3 or #tunables == 0) then
      share = share * math.min(delta / clip, 1)
      break
    end
    last = state
  end
  local _, ways = chooser:signs()
  for j, auto in ipairs(chooser.autos) do
    choice.values[auto] = choice.values[auto] * share ^ ways[j]
  end
  session.base.uses[1].shape = base.uses[1].shape
  return { values = choice.values, limits = choice.limits, criterion = chooser.name }, delta
end
