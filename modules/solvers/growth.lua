-- Decides whether a spline on fewer knots than sites has enough. It has not if its fit still moved by a fifth of
-- a standard error when it last grew. Two coarse fits can also agree by missing the same fine signal, so the
-- residuals are tested for that too.
local arrays = require "linalg.arrays"
local native = require "solvers.native"
local operator = require "linalg.operator"

---@class GrowthFacts
---@field variance number of the noise
---@field spread number of the data
---@field slack number how many times less the function's regularizer weighs than the data do, knot for knot
---@field pattern fun(): integer? the knots that would resolve what the residuals show, if anything

local growth = {}

local MOVE, PROBES, PATTERN, LEAST = 0.2, 1500, 4.5, 1.4

-- The most coefficients to which the splines of an additive model grow, the largest one apart.
local MOST_BORDER = 4000

---The most that the function moved, in standard errors of the earlier fit.
---@param old State
---@param new State
---@param facts GrowthFacts
---@return number
local function movement(old, new, facts)
  local knots = new.basis:breaks(1)
  local picks = arrays.spread(#knots - 1, math.min(#knots - 1, PROBES))
  local X = arrays.stack { knots:take(picks), (knots:take(picks) + knots:take(picks + 1)) / 2 }
  local forms = old.posterior(facts.variance, true).covariance:forms(old.basis:design(X))
  local errors = arrays.sqrt(arrays.abs(facts.variance * forms)) + 1e-8 * facts.spread + 1e-300
  return (arrays.abs(new.basis:values(new.z, X) - old.basis:values(old.z, X)) / errors):max()
end

---The knots that a function should have next, or nil if it has enough.
---@param old? State its fit before any function last grew
---@param new State
---@param facts GrowthFacts
---@return integer?
local function next_knots(old, new, facts)
  local size = new.basis.size
  local moved = math.huge
  if old then moved = old.basis.size < size and movement(old, new, facts) or 0 end
  if moved >= MOVE or moved ~= moved then
    -- Knots about as far apart as the smoother's bandwidth are usually enough, so growth aims there.
    local aim = 1.15 * facts.slack ^ (1 / (2 * new.basis.description.order))
    return math.ceil(size * math.min(math.max(aim, LEAST), 8))
  end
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

---The knots that each spline should have next; empty if all have enough.
---@param session Session
---@param chooser Chooser
---@param family Family|table
---@param draft Draft
---@param before? Draft
---@return table<integer, integer>
local function wishes(session, chooser, family, draft, before)
  local wanted, b = {}, assert(session.groups[session.main].b)
  local facts = { variance = before and draft.variance(), spread = b:max() - b:min() }
  local searched, weights = #chooser.autos > 0 and chooser.name ~= "edf", session.groups[session.main].weights
  for j, unknown in ipairs(session.problem.unknowns) do
    local basis = family.bases[j]
    local lambda, relative = lambda_of(session, family, draft.multipliers, unknown)
    facts.slack = relative > 0 and 1 / relative or 1
    facts.pattern = function() return searched and growth.pattern(session, j, draft.residual(), basis.size) or nil end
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
    if too_many then
      local sentence =
        "the splines stopped growing at the limit of %d knots in all, before the fit had settled; set knots"
      return family, choice, { sentence:format(MOST_BORDER) }
    end
    for j, knots in pairs(wanted) do
      session.uses[j].knots = math.max(knots, (session.uses[j].knots or 0) + 1)
    end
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
