-- Chooses all that a convex problem leaves open: lambdas, Huber's delta, and kernels' widths and scales.
local arrays = require "linalg.arrays"
local balance = require "solvers.convex.balance"
local catalog = require "losses.catalog"
local check = require "base.check"
local noise = require "solvers.noise"
local operator = require "linalg.operator"
local rules = require "solvers.convex.rules"

local tuning = {}

-- Entries of the operators up to which a problem is small.
local SMALL = 6000

-- Rows from which GCV chooses a trend filter about as well as folds do, in half the time.
local LONG = 5000

---@class ConvexChoice
---@field values table<Auto, number>
---@field limits table<Auto, string>
---@field score? number
---@field criterion? string

---What a first fit under the absolute loss tells of the noise.
---@class Pilot
---@field delta number
---@field t? number how far its regularizers ended from their balance
---@field score? number

---The value at which an auto's term is in balance with the main loss, or, if it is on that loss, with another term.
---@param session ConvexSession
---@param model ConvexModel
---@param auto table
---@param values table<Auto, number>
---@return number
function tuning.balanced(session, model, auto, values)
  local main, own, other = session.main, nil, nil
  for k, group in ipairs(session.groups) do
    if group.auto == auto then
      own = k == main and k or own or k
    elseif group.role == "loss" or group.role == "penalty" then
      other = k == main and k or other or k
    end
  end
  if not (own and other) then return 1 end
  return session:multipliers(values)[other]
    / balance(model, main, other)
    * balance(model, main, own)
    / session.groups[own].factor
end

---Whether each row of data has a coefficient of its own, which no other term ties to the rest. Nothing then predicts
---a held-out row.
---@param model ConvexModel
---@return boolean
local function isolated(model)
  if #model.blocks > 1 or model.blocks[1].at_centers then return false end
  local losses = 0
  for _, group in ipairs(model.groups) do
    local A = group.pieces[1].A
    if operator.is_dense(A) or operator.width(A) > 1 then return false end
    if group.role == "loss" and #arrays.where(operator.column_squares(A), 0) < A.rows then return false end
    losses = losses + (group.role == "loss" and 1 or 0)
  end
  return losses == 1
end

---What any track on a model has.
---@param session ConvexSession
---@param model ConvexModel
---@return Track
local function bare_track(session, model)
  local entries, rows = model.blocks[1].at_centers and model.blocks[1].size ^ 2 or 0, 0
  for _, group in ipairs(model.groups) do
    for _, piece in ipairs(group.pieces) do
      entries = entries + operator.entries(piece.A)
    end
    rows = rows + (group.role == "loss" and #group.b or 0)
  end
  model.folds = model.folds or {}
  local track = { model = model, weighs = {}, rows = rows, small = entries <= SMALL, folds = model.folds }
  function track.usable(result) return not result.infeasible and not session:cancellation(model, result, 0.1) end
  return track --[[@as Track]]
end

---@param session ConvexSession
---@param model ConvexModel
---@param values table<Auto, number> of every auto, at t = 0
---@param autos Auto[] those that move together
---@return Track, fun(t: number): table<Auto, number>
local function track_of(session, model, values, autos)
  local track, moving, main = bare_track(session, model), {}, session.main
  for _, auto in ipairs(autos) do
    moving[auto] = true
  end
  -- An auto() on the loss is searched as its reciprocal, so that a larger t always means a smoother fit.
  local on_loss = moving[session.groups[main].auto] or false
  for k, group in ipairs(session.groups) do
    track.weighs[k] = group.role == "penalty" and (moving[group.auto] or false) ~= on_loss
  end
  ---@param t number
  ---@return table<Auto, number>
  local function at(t)
    local moved = {}
    for auto, value in pairs(values) do
      moved[auto] = moving[auto] and value * math.exp(on_loss and -t or t) or value
    end
    return moved
  end
  function track.solve(which, t, tolerance, rough) return session:fit(which, at(t), tolerance, rough) end
  function track.multipliers(t)
    local list = session:multipliers(at(t))
    return (arrays.array(list) / list[main]):totable()
  end
  function track.sigma()
    local group = model.groups[main]
    local sigma = noise.of_signal(session.groups[main])
    if sigma then return sigma end
    local held = isolated(model) and { r = group.b, weights = group.weights } or rules.scout(track).held(main)
    return math.max(noise.of(held.r * (held.weights or 1) ^ 0.5), noise.least(group.b))
  end
  return track, at
end

---Huber's delta comes from a fit under the absolute loss. Where there are regularizers, it comes from the held-out
---errors at the best common multiple of their balanced multipliers: the errors of the fit itself shrink with lambda.
---@param session ConvexSession
---@param model ConvexModel
---@return Pilot? nil if no delta is open
local function pilot_of(session, model)
  local open, penalized
  for k, group in ipairs(model.groups) do
    open, penalized = open or group.g.open and k, penalized or group.role == "penalty" and not group.g.open
  end
  if not open then return nil end
  model = model:with(function(g) return g.open and catalog.absolute() or nil end)
  local track, balanced = bare_track(session, model), {}
  for k, group in ipairs(model.groups) do
    track.weighs[k] = group.role == "penalty"
    balanced[k] = (group.role == "loss" or group.role == "penalty") and balance(model, session.main, k) or 1
  end
  function track.multipliers(t)
    local list = {}
    for k, multiplier in ipairs(balanced) do
      list[k] = multiplier * math.exp(track.weighs[k] and t or 0)
    end
    return list
  end
  function track.solve(which, t, tolerance, rough) return which:solve(track.multipliers(t), tolerance, rough) end
  local b = model.groups[open].b
  local pilot
  if penalized and model.groups[open].role == "loss" and #b >= 5 then
    local pick = rules.scout(track)
    pilot = { delta = noise.huber(pick.held(open).r, b), t = pick.t, score = pick.score }
  else
    local result = track.solve(model, 0, 1e-6)
    pilot = { delta = noise.huber(result.residuals[open], b, not result.infeasible and result.edf() or 0) }
  end
  -- Exact data leave delta so small that a lambda in balance with it would be lost in rounding.
  if pilot.delta <= noise.least(b) then pilot.t = (pilot.t or 0) + math.log(noise.spread(b) / pilot.delta) end
  return pilot
end

---@param model ConvexModel
---@param pilot? Pilot
---@return ConvexModel
local function with_delta(model, pilot)
  return pilot and model:with(function(g) return g.open and catalog.huber(pilot.delta) or nil end) or model
end

---@param model ConvexModel
---@return boolean
local function trend_filter(model)
  if model.special == nil then model.special = model:specialist() end
  return model.special and model.special.solver.knotted or false
end

---By default, cross-validation under the problem's own loss, in fewer folds where solves are dear.
---@param rule Auto|table as the user named it
---@param track Track
---@param who string
---@return table
local function rule_for(rule, track, who)
  if track.rows < 2 then check.fail("%s: one row of data cannot choose anything", who) end
  if rule.default and isolated(track.model) then
    return { rule = "sure" }
  elseif rule.default and track.rows >= LONG and trend_filter(track.model) then
    return { rule = "gcv" }
  elseif rule.default then
    return { rule = "cv", folds = math.min(track.small and 10 or 5, track.rows), quick = true, sampled = true }
  elseif rule.rule == "reml" then
    check.fail('%s: the rule "reml" needs every term to be quadratic; use auto(), "cv" or "bic"', who)
  elseif rule.rule == "cv" and track.rows < rule.folds then
    local sentence = "%s: cross-validation in %d folds needs at least that many rows, and there are %d"
    check.fail(sentence, who, rule.folds, track.rows)
  end
  return rule
end

---The given values, and the others in balance times e^t, or its reciprocal on the loss.
---@param session ConvexSession
---@param chooser Chooser
---@param model ConvexModel
---@param t number
---@return table<Auto, number>
local function starting(session, chooser, model, t)
  local values = {}
  for auto, value in pairs(chooser.given) do
    values[auto] = value
  end
  for _, auto in ipairs(chooser.autos) do
    local way = auto == session.groups[session.main].auto and -1 or 1
    values[auto] = tuning.balanced(session, model, auto, chooser.given) * math.exp(way * t)
  end
  return values
end

---Whether no lambda can help, since the constraints alone cannot be met.
---@param session ConvexSession
---@param model ConvexModel
---@param values table<Auto, number>
---@return boolean
local function hopeless(session, model, values)
  local limited = session.problem.bound ~= nil
  for _, group in ipairs(model.groups) do
    limited = limited or group.role == "bound" or group.role == "equality" or group.g.kind == "log_barrier"
  end
  return limited and session:fit(model, values, 1e-6, true).infeasible or false
end

---Several lambdas move together first, and then one at a time: twice over if they are few.
---@param session ConvexSession
---@param chooser Chooser
---@param model ConvexModel
---@param values table<Auto, number> where to start
---@param near? boolean whether that is known to be close
---@return ConvexChoice
local function lambdas(session, chooser, model, values, near)
  local choice, turns, count = { limits = {}, values = values }, { chooser.autos }, #chooser.autos
  if hopeless(session, model, values) then return choice end
  for turn = 1, count == 1 and 0 or count <= 3 and 2 * count or count do
    turns[#turns + 1] = { chooser.autos[(turn - 1) % count + 1] }
  end
  for turn, autos in ipairs(turns) do
    local track, at = track_of(session, model, choice.values, autos)
    local rule = rule_for(chooser.rule, track, chooser.who)
    track.near = turn == 1 and near or turn > count + 1
    local pick = rules[rule.rule](track, rule)
    choice.values, choice.criterion = at(pick.t), rule.rule
    if #autos == 1 then choice.limits[autos[1]] = pick.limit end
  end
  return choice
end

---With squared terms only, REML chooses as if the inequalities were not there.
---@param session ConvexSession
---@param chooser Chooser
---@return ConvexChoice?
local function by_reml(session, chooser)
  local problem = session.problem
  local relaxed = setmetatable({ terms = {}, solver = false, notes = {} }, { __index = problem })
  for _, term in ipairs(problem.terms) do
    if term.role ~= "bound" and not term.atom.g.quadratic or problem.bound then return nil end
    relaxed.terms[#relaxed.terms + 1] = term.role ~= "bound" and term or nil
  end
  if chooser.name ~= "reml" and #relaxed.terms < #problem.terms then return nil end
  local base = require("solvers.quadratic").new(relaxed --[[@as Problem]])
  local choice = assert(base:solve(chooser.given).choice)
  for j, use in ipairs(base.uses) do
    session.base.uses[j].shape, session.base.uses[j].knots = use.shape, session.base.uses[j].knots or use.knots
  end
  session.model, session.closed = nil, nil
  return { values = choice.values, limits = choice.limits, criterion = chooser.name }
end

---Leaves the session at the widths and scales that `score` likes best.
---@param session ConvexSession
---@param score fun(model: ConvexModel): number
local function reshape(session, score)
  local least, best = math.huge, nil
  require "solvers.shape"(session.base.tunables, function(t)
    session.base:shape(t)
    local own = score(session:bind())
    if not best or own < least then
      least, best = own, t
    end
    return { score = own, hides = function() return false end }
  end, 0.15)
  session.base:shape(assert(best))
  session.model, session.closed = nil, nil
end

---Widths and scales are judged by the held-out loss, each at its own best lambda. Scores compare only under one
---delta, so the absolute loss stands in for a Huber loss whose delta is open until the noise is known.
---@param session ConvexSession
---@param chooser Chooser
local function shapes(session, chooser)
  local t, open = 0, false
  ---@param model ConvexModel
  ---@return number
  local function held_out(model)
    local track = track_of(session, model, starting(session, chooser, model, t), chooser.autos)
    if #chooser.autos == 0 then return rules.score(track) end
    local pick = rules.scout(track, true)
    t = pick.limit and t or t + pick.t
    return pick.score
  end
  for _, term in ipairs(session.problem.terms) do
    open = open or term.atom.g.open
  end
  if open and not session.pilot then
    reshape(session, function(model)
      return pilot_of(session, model).score
        or held_out(model:with(function(g) return g.open and catalog.absolute() or nil end))
    end)
    session.pilot = pilot_of(session, session:bind())
  end
  reshape(session, function(model) return held_out(with_delta(model, session.pilot)) end)
end

---The session's model, with Huber's delta in place. One delta serves every lambda.
---@param session ConvexSession
---@return ConvexModel
local function closed(session)
  session.model = session.model or session:bind()
  if session.iterative and not session.pilot and session.model.groups[session.main].g.open then
    session.pilot = { delta = select(2, require "solvers.convex.pseudo"(session, {})) }
  end
  session.pilot = session.pilot or pilot_of(session, session.model)
  session.closed = session.closed or with_delta(session.model, session.pilot)
  return session.closed
end

---@param session ConvexSession
---@param chooser Chooser
---@return ConvexModel, ConvexChoice
function tuning.choose(session, chooser)
  local tuned = #session.base.tunables > 0
  if #chooser.autos == 0 and not tuned then return closed(session), { values = {}, limits = {} } end
  chooser:check()
  session.model = session.model or session.problem.unknowns[1].kind == "rbf" and session:bind() or nil
  if session.iterative then
    local choice, delta = require "solvers.convex.pseudo"(session, chooser.given)
    session.model, session.closed, session.pilot = not tuned and session.model or nil, nil, { delta = delta }
    return closed(session), choice
  end
  local choice = by_reml(session, chooser)
  if tuned and not choice then shapes(session, chooser) end
  local model = closed(session)
  if choice or #chooser.autos == 0 then return model, choice or { values = {}, limits = {}, criterion = "cv" } end
  -- Near its best, Huber's loss is about half as steep as its balance supposes.
  local t = session.pilot and session.pilot.t and session.pilot.t - math.log(2)
  return model, lambdas(session, chooser, model, starting(session, chooser, model, t or 0), t ~= nil)
end

---The values of one auto between which the fit changes.
---@param session ConvexSession
---@param over Auto
---@return number low, number high
function tuning.range(session, over)
  local open = #session.problem.autos > 1 or #session.base.tunables > 0
  local values = open and session:solve().choice.values or {}
  local model = closed(session)
  values[over] = tuning.balanced(session, model, over, values)
  local track, at = track_of(session, model, values, { over })
  local low, high = 0.0, 0.0
  if not hopeless(session, model, values) then
    low, high = rules.range(track)
  end
  low, high = at(low)[over], at(high)[over]
  return math.min(low, high), math.max(low, high)
end

---The rule's score across the range of one lambda, with the others where it chose them.
---@param session ConvexSession
---@param over Auto
---@return Profile
function tuning.profile(session, over)
  local values = session:solve().choice.values
  local track, at = track_of(session, closed(session), values, { over })
  local rule = rule_for(session.base:chooser().rule, track, session.problem.who)
  local walk, low, high = assert(rules[rule.rule](track, rule).walk), rules.range(track)
  local profile = { rows = track.rows, folds = rule.folds or track.rows }
  for i, t in ipairs(arrays.linspace(math.min(low, -1), math.max(high, 1), track.small and 40 or 20)) do
    local sample = walk:at(t)
    profile[i] = { lambda = at(t)[over], score = sample.score, losses = sample.losses }
  end
  return profile
end

return tuning
