-- Huber's delta, lambda and widths for an rbf on very many sites, where folds would cost too much. Huber's fit is also
-- the least-squares fit to its own values plus its clipped residuals, so the rule for quadratic problems is applied to
-- those pseudo-data until they settle (Oh, Nychka and Lee, 2007).
local Quadratic = require "solvers.quadratic"
local arrays = require "linalg.arrays"
local noise = require "solvers.noise"

local MOST_ROUNDS, SETTLED = 12, 0.02

---@param session ConvexSession
---@param given table<Auto, number>
---@return ConvexChoice, number delta
return function(session, given)
  local base = Quadratic.new(session.problem)
  local group, chooser = base.groups[base.main], base:chooser(given)
  local b, fixed, tunables = assert(group.b), group.members[1].term.atom.g.parameter, base.tunables
  ---@type any, any
  local family, choice
  local delta, last, share = 0, math.huge, 1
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
    local clipped = arrays.lesser(-arrays.lesser(-r, clip), clip)
    delta, share = fixed or estimate, 1 - #arrays.where(arrays.abs(r), clip) / #r
    group.b = fitted + clipped / share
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
