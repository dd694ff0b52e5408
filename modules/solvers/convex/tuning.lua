-- Chooses all that a convex problem leaves open: lambdas, Huber's delta, and kernels' widths and scales.
local Chooser = require "solvers.choose"
local arrays = require "linalg.arrays"
local catalog = require "losses.catalog"
local check = require "base.check"
local noise = require "solvers.noise"
local operator = require "linalg.operator"
local rules = require "solvers.convex.rules"

local tuning = {}

-- Entries of the operators up to which a problem is small.
local SMALL = 6000

local HUBER = 1.345

---The typical norm of a group's columns and of its rows, its mean weight, and the rows in a cone.
---@param group ConvexGroup
---@return number column, number row, number weight, number cone
local function sizes_of(group)
  local squares = {}
  for i, piece in ipairs(group.pieces) do
    squares[i] = operator.column_squares(piece.A)
  end
  squares = arrays.stack(squares)
  squares = squares:take(arrays.where(squares, 0))
  local column = #squares > 0 and math.exp(arrays.log(squares):mean() / 2) or 1
  local rows = math.max(#group.b, 1)
  local weight = group.weights and math.exp(arrays.log(group.weights + 1e-300):mean()) or 1
  return column,
    column * math.sqrt(math.max(#squares, 1) / rows),
    weight,
    group.starts and rows / (#group.starts - 1) or rows
end

---The logarithm of the value at which an auto's term pulls on a coefficient as hard as the data do, when both are
---disturbed by the data's spread. It follows any change of unit.
---@param session ConvexSession
---@param model ConvexModel
---@param auto table
---@param values table<Auto, number>
---@return number
function tuning.balanced(session, model, auto, values)
  local main, multipliers = model.groups[session.main], session:multipliers(values)
  local spread = noise.spread(main.b)
  local reach = spread / sizes_of(main)
  ---@param k integer
  ---@return number
  local function pull(k)
    local column, row, weight, cone = sizes_of(model.groups[k])
    local g = model.groups[k].g
    return weight
      * column
      * (g.open and catalog.absolute() or g).slope(k == session.main and spread or reach * row, cone)
  end
  local own, other
  for k, group in ipairs(session.groups) do
    if group.auto == auto then
      own = own or k
    elseif (group.role == "loss" or group.role == "penalty") and (not other or k == session.main) then
      other = k
    end
  end
  local t = other and math.log(multipliers[other] * pull(other) / (session.groups[own].factor * pull(own))) or 0
  return t - t == 0 and t or 0
end

---@param session ConvexSession
---@param model ConvexModel
---@param values table<Auto, number> of every auto
---@param autos Auto[] those that move together
---@return Track, fun(t: number): table<Auto, number>
local function track_of(session, model, values, autos)
  local moving, entries, rows, weighs = {}, 0, 0, {}
  for _, auto in ipairs(autos) do
    moving[auto] = true
  end
  local way = moving[session.groups[session.main].auto or moving] and -1 or 1
  for k, group in ipairs(model.groups) do
    for _, piece in ipairs(group.pieces) do
      entries = entries + operator.entries(piece.A)
    end
    rows = rows + (group.role == "loss" and #group.b or 0)
    weighs[k] = group.role == "penalty" and (moving[session.groups[k].auto or moving] or false) == (way == 1)
  end
  ---@param t number
  ---@return table<Auto, number>
  local function at(t)
    local moved = {}
    for auto, value in pairs(values) do
      moved[auto] = moving[auto] and value * math.exp(way * t) or value
    end
    return moved
  end
  model.folds = model.folds or {}
  local track =
    { model = model, weighs = weighs, start = 0, rows = rows, small = entries <= SMALL, folds = model.folds }
  function track.solve(which, t, tolerance, rough) return session:fit(which, at(t), tolerance, rough) end
  function track.multipliers(t)
    local list = session:multipliers(at(t))
    return (arrays.array(list) / list[session.main]):totable()
  end
  function track.sigma()
    local held = not noise.of_signal(session.groups[session.main])
      and rules.cv(track, { folds = math.min(5, rows), quick = true }).residuals
    return held and math.max(noise.of(held), 1e-8 * noise.spread(model.groups[session.main].b))
      or noise.of_signal(session.groups[session.main])
  end
  return track, at
end

---The rule to use: by default cross-validation under the problem's own loss, in fewer folds where solves are dear.
---@param chooser Chooser
---@param track Track
---@return table
local function rule_of(chooser, track)
  local rule = chooser.rule
  if rule.default then return { rule = "cv", folds = math.min(track.small and 10 or 5, track.rows), quick = true } end
  if rule.rule == "reml" then
    check.fail('%s: the rule "reml" needs every term to be quadratic; use auto(), "cv" or "bic"', chooser.who)
  elseif rule.rule == "cv" and track.rows < rule.folds then
    check.fail(
      "%s: cross-validation in %d folds needs at least that many rows, and there are %d",
      chooser.who,
      rule.folds,
      track.rows
    )
  end
  return rule
end

---Several lambdas move together first, and then one at a time.
---@param session ConvexSession
---@param chooser Chooser
---@param model ConvexModel
---@param start? table<Auto, number>
---@param rule? table in place of the problem's
---@return Choice|{ criterion: string, residuals?: Array }
local function lambdas(session, chooser, model, start, rule)
  local values, choice, turns = {}, { limits = {} }, { chooser.autos }
  for auto, value in pairs(chooser.given) do
    values[auto] = value
  end
  for _, auto in ipairs(chooser.autos) do
    values[auto] = start and start[auto] or math.exp(tuning.balanced(session, model, auto, chooser.given))
  end
  for round = 1, #chooser.autos > 1 and 2 or 0 do
    for _, auto in ipairs((round == 1 or #chooser.autos <= 3) and chooser.autos or {}) do
      turns[#turns + 1] = { auto }
    end
  end
  for _, autos in ipairs(turns) do
    local track, at = track_of(session, model, values, autos)
    local used = rule and rule_of({ rule = rule } --[[@as Chooser]], track) or rule_of(chooser, track)
    if track.rows < 2 then check.fail("%s: one row of data cannot choose anything", chooser.who) end
    local pick = #autos > 0 and rules[used.rule](track, used)
      or { t = 0, score = rules.score(track, used.folds or 5, 0) }
    values, choice.score, choice.criterion, choice.residuals = at(pick.t), pick.score, used.rule, pick.residuals
    if #autos == 1 then choice.limits[autos[1]] = pick.limit end
  end
  choice.values = values
  return choice
end

---@param model ConvexModel
---@param g Convex
---@return ConvexModel
local function with_huber(model, g)
  return model:with(function(old) return old.open and g or nil end)
end

---Huber's delta is 1.345 times the noise. That comes from a fit under the absolute loss: from its held-out errors if
---it chooses a lambda. Under fixed regularizers the loss's scale matters, so delta is iterated instead.
---@param session ConvexSession
---@param chooser Chooser
---@param model ConvexModel
---@return ConvexModel, table<Auto, number>? start
local function with_delta(session, chooser, model)
  local open, penalized = nil, false
  for k, group in ipairs(model.groups) do
    open, penalized = open or group.g.open and k, penalized or group.role == "penalty"
  end
  if not open then return model end
  local least, start, delta = 1e-8 * noise.spread(model.groups[open].b), nil, math.huge
  if #chooser.autos > 0 then
    local pilot = lambdas(session, chooser, with_huber(model, catalog.absolute()), nil, { default = true })
    delta, start = math.max(HUBER * noise.of(assert(pilot.residuals)), least), {}
    for _, auto in ipairs(chooser.autos) do
      start[auto] = pilot.values[auto] * (auto == session.groups[open].auto and 1 / delta or delta)
    end
  else
    for _ = 1, penalized and 12 or 1 do
      local g = not penalized and catalog.absolute() or delta < math.huge and catalog.huber(delta) or catalog.squared()
      local result, before = session:fit(with_huber(model, g), chooser.given, 1e-6), delta
      delta =
        math.max(HUBER * noise.of(result.residuals[open], not penalized and result.edf and result.edf() or 0), least)
      if math.abs(delta / before - 1) < 0.02 then break end
    end
  end
  return with_huber(model, catalog.huber(delta)), start
end

---With squared terms only, REML chooses as if the inequalities were not there.
---@param session ConvexSession
---@param chooser Chooser
---@return Choice?
local function by_reml(session, chooser)
  local problem = session.problem
  local relaxed = setmetatable({ terms = {}, solver = false, notes = {} }, { __index = problem })
  for _, term in ipairs(problem.terms) do
    if term.role ~= "bound" and not term.atom.g.quadratic or problem.bound then return nil end
    relaxed.terms[#relaxed.terms + 1] = term.role ~= "bound" and term or nil
  end
  if chooser.name ~= "reml" and #relaxed.terms < #problem.terms then return nil end
  local base = require("solvers.quadratic").new(relaxed)
  local choice = base:solve(chooser.given).choice
  for j, use in ipairs(base.uses) do
    session.base.uses[j].shape, session.base.uses[j].knots = use.shape, session.base.uses[j].knots or use.knots
  end
  choice.criterion, session.model = chooser.name, nil
  return choice
end

---@param session ConvexSession
---@param chooser Chooser
---@return ConvexModel, Choice
local function shapes(session, chooser)
  local best, best_shape
  require "solvers.shape"(session.base.tunables, function(t)
    session.base:shape(t)
    local model, start = with_delta(session, chooser, session:bind())
    local comparable = chooser.rule.default or chooser.name == "cv" or chooser.name == "loo"
    local choice = lambdas(session, chooser, model, start, not comparable and { default = true } or nil)
    if not best or choice.score < best.score then
      best, best_shape = choice, t
    end
    return { score = choice.score, hides = function() return false end }
  end, 0.15)
  session.base:shape(best_shape)
  local model = with_delta(session, chooser, session:bind())
  return model, #chooser.autos > 0 and lambdas(session, chooser, model, best.values) or best
end

---@param session ConvexSession
---@param chooser Chooser
---@param earlier? Choice
---@return ConvexModel, Choice|table
function tuning.choose(session, chooser, earlier)
  local open = #chooser.autos > 0 or #session.base.tunables > 0
  if open then chooser:check() end
  local choice = open and by_reml(session, chooser)
  if open and not choice and #session.base.tunables > 0 then return shapes(session, chooser) end
  session.model = session.model or session:bind()
  local model, start = with_delta(session, chooser, session.model)
  if not open then return model, { values = {}, limits = {} } end
  return model, choice or lambdas(session, chooser, model, start or earlier and earlier.values)
end

---@param session ConvexSession
---@param over Auto
---@return number low, number high
function tuning.range(session, over)
  local open = #session.problem.autos > 1 or #session.base.tunables > 0
  local values = open and session:solve().choice.values or {}
  session.model = session.model or session:bind()
  values[over] = math.exp(tuning.balanced(session, session.model, over, values))
  local model =
    with_delta(session, Chooser.new(session.problem, session.groups, session.main, values, {}), session.model)
  local track, at = track_of(session, model, values, { over })
  local low, high = rules.survey(track):range(1e-3)
  low, high = at(low)[over], at(high)[over]
  return math.min(low, high), math.max(low, high)
end

return tuning
