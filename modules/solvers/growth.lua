-- Decides whether a spline on fewer knots than sites has enough. It has not if its fit still moved by a fifth of
-- a standard error when it last grew. Two coarse fits can also agree by missing the same fine signal, so the
-- residuals are tested for that too. An additive model is costly to solve, so there a sample of the rows stands in
-- for the first fit, and a forecast for the last.
local Assembly = require "solvers.assemble"
local System = require "linalg.system"
local arrays = require "linalg.arrays"
local native = require "solvers.native"
local operator = require "linalg.operator"

---@class GrowthFacts
---@field variance number of the noise
---@field spread number of the data
---@field slack number how many times less the function's regularizer weighs than the data do, knot for knot
---@field pattern fun(): integer? the knots that would resolve what the residuals show, if anything

local growth = {}

local MOVE, PROBES, PATTERN, LEAST, TIE = 0.2, 1500, 4.5, 1.4, 0.01

-- About how many rows a sample has.
local PILOT_ROWS = 12000

-- The most coefficients to which the splines of an additive model grow, the largest one apart.
local MOST_BORDER = 4000

---The most that the function moved, in standard errors of the earlier fit.
---@param old State
---@param new State|{ basis: Basis, z: Array }
---@param variance number of the noise
---@param spread number of the data
---@return number
local function movement(old, new, variance, spread)
  local knots = new.basis:breaks(1)
  local picks = arrays.spread(#knots - 1, math.min(#knots - 1, PROBES))
  local X = arrays.stack { knots:take(picks), (knots:take(picks) + knots:take(picks + 1)) / 2 }
  local forms = old.posterior(variance, true).covariance:forms(old.basis:design(X))
  local errors = arrays.sqrt(arrays.abs(variance * forms)) + 1e-8 * spread + 1e-300
  return (arrays.abs(new.basis:values(new.z, X) - old.basis:values(old.z, X)) / errors):max()
end

---Knots about as far apart as the smoother's bandwidth are usually enough, so growth aims there.
---@param basis Basis|table
---@param slack number
---@return integer
local function aim(basis, slack)
  return math.ceil(basis.size * math.min(math.max(1.15 * slack ^ (1 / (2 * basis.description.order)), LEAST), 8))
end

---The knots that a function should have next, or nil if it has enough.
---@param old? State its fit before any function last grew
---@param new State
---@param facts GrowthFacts
---@return integer?
local function next_knots(old, new, facts)
  local size = new.basis.size
  local moved = math.huge
  if old then moved = old.basis.size < size and movement(old, new, facts.variance, facts.spread) or 0 end
  if moved >= MOVE or moved ~= moved then return aim(new.basis, facts.slack) end
  return facts.pattern()
end

---The main loss's residuals as pulls on a function at each of its sites, if its sites are just those rows'.
---@param session Session
---@param j integer
---@param residual Array weighted
---@return Array?
local function pulls(session, j, residual)
  local list = {}
  for _, member in ipairs(session.groups[session.main].members) do
    for _, part in ipairs(member.term.parts) do
      if part.unknown == session.problem.unknowns[j] then
        local pull = arrays.rows(residual, member.skip, #member.term.b)
        pull = part.scale == 1 and pull or pull * part.scale
        list[#list + 1] = part.map and operator.apply(part.map, pull, true) or pull
      end
    end
  end
  local all = #list > 0 and arrays.stack(list)
  return all and #all == session.uses[j].sites.rows and all or nil
end

---How many knots would resolve the pattern that the residuals show along a function's sites, if they show one.
---@param session Session
---@param j integer
---@param residual Array of the main loss, weighted
---@param knots integer
---@return integer?
function growth.pattern(session, j, residual, knots)
  local cache, along = session.uses[j].cache, pulls(session, j, residual)
  if not along then return nil end
  local bins, score = native.leftover(along:take(cache.order), cache.sorted, knots)
  return score > PATTERN and math.min(math.max(bins, 2 * knots), 8 * knots) or nil
end

---The same for a draft. Residuals say nothing of a fit whose smoothness was dictated.
---@param session Session
---@param chooser Chooser
---@param j integer
---@param draft Draft
---@return integer?
local function shown(session, chooser, j, draft)
  if #chooser.autos == 0 or chooser.name == "edf" or chooser.name == "discrepancy" then return nil end
  return growth.pattern(session, j, draft.residual(), draft.states[session.problem.unknowns[j]].basis.size)
end

---The multipliers of a function's own regularizers, added up: as they are, and relative to their references.
---@param session Session
---@param family Family
---@param multipliers number[]
---@param unknown Unknown
---@return number, number
local function lambda_of(session, family, multipliers, unknown)
  local plain, relative = 0, 0
  for k, group in ipairs(session.groups) do
    if group.members[1].term.unknown == unknown then
      plain, relative = plain + multipliers[k], relative + multipliers[k] / family.reference[k]
    end
  end
  return plain, relative
end

---A spline's fit on finer knots, without solving the problem again. The residuals pull on the finer spline, and
---its regularizers alone resist: the data would resist too, so the move is overstated however the terms of the
---model are correlated. A slight tie to the present fit fixes what the regularizers leave free. Nil if anything
---but the main loss and its own smoothness bears on the function.
---@param session Session
---@param j integer
---@param draft Draft
---@return { basis: Basis, z: Array }?
local function foreseen(session, j, draft)
  local unknown, use, main = session.problem.unknowns[j], session.uses[j], session.groups[session.main]
  local state, along = draft.states[unknown], pulls(session, j, draft.residual())
  local basis = state.basis --[[@as SplineBasis]]
  if not along or basis.span then return nil end
  local finer, tie = basis:finer(use, LEAST), TIE * (main.weights and main.weights:sum() or main.rows) / basis.size
  local rows = { { role = "loss", pieces = { { block = 1, A = finer:design(basis.knots) } } } }
  rows[1].b = basis:values(state.z, basis.knots)
  local multipliers, assembly = { tie }, Assembly.new(session.problem, { [j] = finer })
  for k, group in ipairs(session.groups) do
    for _, member in ipairs(group.members) do
      local term = member.term
      for _, part in ipairs(term.parts or {}) do
        if part.unknown == unknown and (part.derivative or k ~= session.main) then return nil end
      end
      if term.unknown == unknown then
        if term.atom.kind ~= "smoothness" then return nil end
        rows[#rows + 1] = assembly:rows(group)
        rows[#rows].pieces[1].block, multipliers[#rows] = 1, draft.multipliers[k]
      end
    end
  end
  local system = System.new { blocks = { finer }, groups = rows, main = 1, carriers = {}, solves = 1 }
  local factor, output = system:factor(multipliers), system.layout.outputs[1]
  if not factor then return nil end
  local pull = operator.apply(output, operator.apply(finer:design(use.sites), along, true), true)
  return { basis = finer, z = operator.apply(output, factor.x - factor:solve(pull)) }
end

---Whether the splines that want to grow can be seen to have enough knots already.
---@param session Session
---@param chooser Chooser
---@param draft Draft
---@param wanted table<integer, integer>
---@return boolean
local function confirmed(session, chooser, draft, wanted)
  local b, variance = assert(session.groups[session.main].b), draft.variance()
  for j, unknown in ipairs(session.problem.unknowns) do
    local state, finer = draft.states[unknown], wanted[j] and foreseen(session, j, draft)
    local still = finer and movement(state, finer, variance, b:max() - b:min()) < MOVE
    if wanted[j] and (not still or shown(session, chooser, j, draft)) then return false end
  end
  return true
end

---Whether the fit leaves nothing of the data but rounding, in which every test would find a pattern.
---@param session Session
---@param draft Draft
---@return boolean
local function exact(session, draft)
  for k, group in ipairs(session.groups) do
    if k ~= session.main and group.role ~= "penalty" then return false end
  end
  local main = session.groups[session.main]
  local b = assert(main.b)
  local misfit = draft.residual():norm() / (main.weights and main.weights:norm() or math.sqrt(#b))
  return misfit <= 1e-11 * (b:max() - b:min()) + 1e-14 * arrays.largest(b)
end

---The knots that each spline should have next; empty if all have enough.
---@param session Session
---@param chooser Chooser
---@param family Family|table
---@param draft Draft
---@param before? Draft
---@return table<integer, integer>
local function wishes(session, chooser, family, draft, before)
  if exact(session, draft) then return {} end
  local wanted, b = {}, assert(session.groups[session.main].b)
  local facts = { variance = before and draft.variance(), spread = b:max() - b:min() }
  local weights = session.groups[session.main].weights
  for j, unknown in ipairs(session.problem.unknowns) do
    local basis = family.bases[j]
    local lambda, relative = lambda_of(session, family, draft.multipliers, unknown)
    facts.slack = relative > 0 and 1 / relative or 1
    facts.pattern = function()
      -- A corner smooths so much that its residuals have a pattern on any knots: a rough fit's are tested instead.
      return shown(session, chooser, j, chooser.name == "lcurve" and family:draft(family.reference) or draft)
    end
    -- Sites that share knots get their own if the fit could bend between them.
    local bend = basis.span and basis.span ^ (2 * basis.order_wanted - 1) * (weights and weights:sum() or #b)
    if bend and (bend > 1e-4 * lambda or facts.pattern()) then
      session.uses[j].span, wanted[j] = basis.span / 100, 2 * basis.size
    elseif basis.available then
      wanted[j] = next_knots(before and before.states[unknown], draft.states[unknown], facts)
    end
  end
  return wanted
end

---@param bases Basis[]
---@param wanted table<integer, integer>
---@return boolean too_many, boolean slight whether no spline grows by more than the least step
local function weigh(bases, wanted)
  local total, largest, slight = 0, 0, true
  for j, basis in ipairs(bases) do
    local size = wanted[j] and math.min(wanted[j], basis.available or math.huge) or basis.size
    total, largest, slight = total + size, math.max(largest, size), slight and size <= 1.1 * LEAST * basis.size
  end
  return total - largest > MOST_BORDER, slight
end

---@param session Session
---@param wanted table<integer, integer>
local function ask(session, wanted)
  for j, knots in pairs(wanted) do
    knots = math.max(knots, (session.uses[j].knots or 0) + 1)
    -- The lambdas of a sweep share their bases if the counts come from a short ladder.
    local rungs = #session.uses > 1 and 2 or 1
    session.uses[j].knots = session.many and math.ceil(2 ^ (math.ceil(rungs * math.log(knots, 2)) / rungs)) or knots
  end
end

---The problem on one in `stride` of a term's rows, picked at random: even steps could fall in with their order.
---@param problem Problem
---@param whole ProblemTerm
---@param stride integer
---@return Problem
local function sampled(problem, whole, stride)
  local rows, terms = arrays.rows(arrays.sampler():permutation(#whole.b), 0, #whole.b // stride), {}
  rows = rows:take(arrays.order(rows))
  ---@param value? number|Array
  ---@return any
  local function take(value)
    return arrays.is_array(value) and (value --[[@as Array]]):take(rows) or value
  end
  local few = setmetatable({ b = take(whole.b), weights = take(whole.weights), parts = {} }, { __index = whole })
  for i, part in ipairs(whole.parts) do
    local map = part.map or not part.sites and operator.identity(#whole.b) or nil
    few.parts[i] = setmetatable({
      scale = take(part.scale),
      map = map and operator.take_rows(map, rows),
      sites = not map and take(part.sites) or nil,
    }, { __index = part })
  end
  for i, term in ipairs(problem.terms) do
    terms[i] = term == whole and few or term
  end
  return setmetatable({ terms = terms }, { __index = problem })
end

---The first fit only aims the counts of knots, so in a large additive model a sample of the rows serves for it:
---REML's lambdas estimate ratios of variances, which do not depend on how many rows there are. Sets the counts.
---@param session Session
---@param chooser Chooser
---@return Choice? start for the search on all rows
function growth.pilot(session, chooser)
  local whole = session.groups[session.main].members
  local stride = session.groups[session.main].rows // PILOT_ROWS
  if stride < 4 or #whole > 1 or #chooser.autos < 2 then return nil end
  local splines = false
  for _, unknown in ipairs(session.problem.unknowns) do
    if unknown.is_function and unknown.kind ~= "spline" and unknown.kind ~= "linear" then return nil end
    splines = splines or unknown.kind == "spline" and not unknown.options.knots
  end
  if not splines then return nil end
  local pilot = session.new(sampled(session.problem, whole[1].term, stride))
  local rule = pilot:chooser(chooser.given)
  rule.name = "reml"
  local family, choice = pilot:choose(rule)
  local wanted = {}
  for j, unknown in ipairs(session.problem.unknowns) do
    local _, relative = lambda_of(pilot, family, choice.multipliers, unknown)
    wanted[j] = family.bases[j].available and aim(family.bases[j], relative > 0 and stride / relative or 1)
  end
  if weigh(family.bases, wanted) then return nil end
  ask(session, wanted)
  -- A signal too weak for the sample must still be found, so no search starts smoother than a new one would.
  local land = rule:landscape(family)
  local start = rule:start_from(choice, land)
  for j, t in ipairs(start) do
    start[j] = math.min(t, land.reference[j] + math.log(stride) + 3)
  end
  return { values = land.values(start), multipliers = {}, limits = {} }
end

---Grows the splines until each has enough knots. Several lambdas are costly to choose, and slightly more knots
---hardly change them, so such a step is first tried with the lambdas as they are.
---@param session Session
---@param chooser Chooser
---@param family any a GeneralFamily
---@param choice Choice
---@return Family, Choice, string[] notes
function growth.settle(session, chooser, family, choice)
  local draft = family:draft(choice.multipliers)
  local wanted = draft and wishes(session, chooser, family, draft) or {}
  while next(wanted) do
    local too_many, slight = weigh(family.bases, wanted)
    if slight and #family.bases > 1 and confirmed(session, chooser, assert(draft), wanted) then break end
    if too_many then
      local sentence =
        "the splines stopped growing at the limit of %d knots in all, before the fit had settled; set knots"
      return family, choice, { sentence:format(MOST_BORDER) }
    end
    ask(session, wanted)
    local before = { states = assert(draft).states }
    family, draft = nil, nil -- luacheck: ignore 311 (their memory is wanted for the next)
    if slight and #chooser.autos > 1 and #session.tunables == 0 then
      family = session:cached(1)
      draft = family:draft(choice.multipliers)
      if draft and not next(wishes(session, chooser, family, draft, before)) then break end
    end
    family, choice = session:choose(chooser, choice)
    draft = family:draft(choice.multipliers)
    wanted = draft and wishes(session, chooser, family, draft, before) or {}
  end
  return family, choice, {}
end

return growth
