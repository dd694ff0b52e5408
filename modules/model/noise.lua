-- Fills in what a problem leaves open about its noise: correlations, and a variance that changes. That is done once,
-- before anything else is chosen, so all the lambdas of a sweep share it.
local Auto = require "model.auto"
local check = require "base.check"
local copy = require "base.copy"

local noise = {}

---@param problem Problem
---@param rhos table<Auto, number>
---@return Problem
local function correlated(problem, rhos)
  return problem.edited(function(term)
    local rho = term.raw and rhos[term.members[1].clause.series.rho]
    return rho and term.raw:with { series = copy(term.raw.series, { rho = rho }) }:whitened() or term
  end)
end

-- Each of several correlations is chosen with the others held, so many times round.
local TURNS = 2

local AT_LIMIT = "the correlation is at its limit, %.4f: the noise wanders like a random walk, or the model leaves "
  .. "out a trend"

---@param problem Problem
---@param autos Auto[]
---@return Problem
local function with_correlations(problem, autos)
  local rhos, notes = {}, {}
  for _ = 1, math.min(#autos, TURNS) do
    notes = { table.unpack(problem.notes) }
    for _, auto in ipairs(autos) do
      local rho, limited = require("tuning.correlation").choose(
        function(rho) return correlated(problem, copy(rhos, { [auto] = rho })) end
      )
      rhos[auto] = rho
      notes[#notes + 1] = limited and AT_LIMIT:format(rho) or nil
    end
  end
  return copy(correlated(problem, rhos), { notes = notes, correlations = rhos })
end

---@param problem Problem
---@param term Term
---@param name string
local function check_role(problem, term, name)
  if term.role ~= "loss" or problem.bound and term.auto == problem.bound then
    check.fail("%s: %s = auto() needs a loss of the objective, with data in it", problem.who, name)
  end
end

---@param problem Problem
---@return integer? the loss whose weights are open
local function open_variance(problem)
  local found
  for k, term in ipairs(problem.terms) do
    if term.varies then
      check_role(problem, term, "weights")
      if found then check.fail("%s: only one loss can have weights = auto()", problem.who) end
      found = k
    end
  end
  return found
end

---@param problem Problem|table
---@return Auto[] the open correlations
local function open_correlations(problem)
  local autos, seen = {}, {}
  for _, term in ipairs(problem.terms) do
    local rho = term.raw and term.members[1].clause.series.rho
    if rho and Auto.is(rho) and not seen[rho] then
      check_role(problem, term, "correlation")
      seen[rho] = true
      autos[#autos + 1] = rho
    end
  end
  for _, auto in ipairs(problem.autos) do
    if seen[auto] then check.fail("%s: a correlation needs an auto() of its own, apart from lambda's", problem.who) end
  end
  return autos
end

---The noise of a problem with parameters waits until those have been fitted.
---@param problem Problem|table
---@return Problem|table
function noise.closed(problem)
  if problem.statement then return problem end
  local autos, varying = open_correlations(problem), open_variance(problem)
  local notes = problem.notes
  if autos[1] then problem = with_correlations(problem, autos) end
  if not varying then return problem end
  problem = require "model.variance"(problem, varying)
  -- The first correlations were those of the noisiest rows.
  return autos[1] and with_correlations(copy(problem, { notes = notes }), autos) or problem
end

return noise
