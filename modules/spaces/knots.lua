-- Whether a spline on fewer knots than sites has enough. It has not if its fit still moved by a fifth of a standard
-- error when it last grew. Two coarse fits can also agree by missing the same fine signal, so the residuals are tested
-- for that too.
local arrays = require "linalg.arrays"
local clamp = require "base.clamp"
local contacts = require "spaces.contacts"
local forecast = require "spaces.forecast"
local native = require "spaces.native"

-- The standard errors by which a fit may have moved, and the most intervals in which it is watched.
local MOVE, PROBES = 0.2, 1500

-- Residuals have a pattern if neighbouring bins agree by this many standard deviations: chance does that about once in
-- 30,000 fits, over all the bins' sizes.
local SIGNIFICANT = 4.5

-- Knots grow by a factor between these. Less would not show whether the fit moves. More is safe only where lambda is
-- given, and so does not depend on them.
local LEAST, MOST = 1.4, 8

-- Knots about as far apart as the smoother's bandwidth are usually enough, so growth aims this far beyond that.
local BEYOND = 1.15

-- Without standard errors to go by, a spline has this many knots for each degree of freedom.
local KNOTS_PER_EDF = 5

-- Sites that share knots get their own if a bend between them would cost less than this share of what it could gain.
-- Their span then shrinks by that factor.
local BEND, SHRINK = 1e-4, 100

---How many knots would resolve the pattern that the residuals show along the sites, if they show one.
---@param spline SplineBasis
---@param evidence Evidence
---@return integer?
local function pattern(spline, evidence)
  local cache, pulls = evidence.use.cache, evidence.pulls()
  if not pulls then return nil end
  local bins, score = native.leftover(pulls:take(cache.order), cache.sorted, spline.size)
  return score > SIGNIFICANT and clamp(bins, 2 * spline.size, MOST * spline.size) or nil
end

---@param spline SplineBasis
---@param evidence Evidence
---@return integer?
local function wanted(spline, evidence)
  if not evidence.moves then return KNOTS_PER_EDF * evidence.edf() > spline.size and 2 * spline.size or nil end
  local knots = spline.knots
  local picks = arrays.spread(#knots - 1, math.min(#knots - 1, PROBES))
  local moves = evidence.moves(arrays.stack { knots:take(picks), (knots:take(picks) + knots:take(picks + 1)) / 2 })
  if moves and moves:max() < MOVE then return nil end
  local growth = BEYOND * evidence.slack ^ (1 / (2 * spline.description.order))
  -- Each further solve of an additive model is dear.
  local foreseen = evidence.use.additive and growth <= LEAST and forecast(spline, evidence)
  if foreseen and foreseen < MOVE then return nil end
  return math.ceil(spline.size * clamp(growth, LEAST, evidence.searched and MOST or assert(spline.available)))
end

---@param spline SplineBasis
---@param evidence Evidence
---@return Resolution?, string?, boolean?
return function(spline, evidence)
  if evidence.infeasible then return spline.depth and (contacts(spline, evidence)) end
  if spline.span and evidence.moves then
    local bend = spline.span ^ (2 * spline.order_wanted - 1) * evidence.weight
    if bend > BEND * evidence.lambda or pattern(spline, evidence) then
      return { size = 2 * spline.size, span = spline.span / SHRINK }
    end
  end
  local size = spline.available and (wanted(spline, evidence) or pattern(spline, evidence))
  if size then return { size = size } end
  if spline.depth then return contacts(spline, evidence) end
  return nil
end
