-- The note for data that can be read two ways: as a rough curve in independent noise, or, far more likely, as a
-- smoother one in correlated noise. A fit absorbs most of such noise, so its residuals can only raise a suspicion; REML
-- then compares the two readings. Both steps see one stretch of the data, so their cost does not grow with the rows.
local Series = require "losses.series"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local noise = require "losses.noise"

-- The fewest rows that can tell the readings apart; and about the most that are read, which show a correlation of 0.1.
local FEWEST, MOST = 50, 2000

-- Standard errors by which neighbouring residuals must be more alike than expected: one plain fit in 40 goes further.
local SUSPICIOUS = 2

-- The pieces of the stretch, each of which must lean that way.
local PIECES = 4

-- Residuals whose root mean square is this many times their robust deviation are the misfit at a few places.
local UNEVEN = 1.3

-- Residuals count as at most so many deviations, so that a jump or a spike in the curve raises no suspicion.
local CLIPPED = 2

-- The fall in REML's score that is far likelier: 400 times, which chance gives in one fit of 4,000.
local FAR_LIKELIER = 12

-- The share of the sites that must differ for them to be a series: repeats at one site have no order.
local DISTINCT = 0.9

local SENTENCE = "these data read two ways: as this curve (edf %.3g) in independent noise or, far more likely, as a "
  .. "smoother one in noise with a serial correlation near %.2f. If the wiggles are noise, give correlation = auto(); "
  .. "if they are signal, correlation = 0"

---The loss, if the problem smooths one curve through its values by the default rule.
---@param answer Answer
---@return Term?
local function smoothed_loss(answer)
  local problem, main = answer.errors.problem, answer.errors.main
  local term = problem.terms[main]
  if answer.criterion ~= "reml" or answer.trouble or #problem.terms ~= 2 or #problem.autos ~= 1 then return nil end
  if not (term.loss.quadratic and problem.terms[3 - main].loss.quadratic and problem.terms[3 - main].unknown) then
    return nil
  end
  local part = term.parts[1]
  local plain = #term.parts == 1 and part.sites and part.sites.cols == 1 and not (part.map or part.derivative)
  if not plain or type(part.scale) ~= "number" or #term.b < FEWEST or next(answer.limits) then return nil end
  if term.outputs then return nil end
  return term
end

---@param sites Array
---@return Array the rows of the middle stretch, in the order of their sites
local function stretch(sites)
  if #sites <= MOST then return arrays.order(sites) end
  local some = arrays.sample_of(sites)
  some = some:take(arrays.order(some))
  local reach = MOST / #sites * #some / 2
  local middle, steps = #some // 2, math.max(math.floor(reach), 1)
  local low, high = some[math.max(middle - steps, 1)], some[middle + steps]
  local rows = arrays.where(sites, low, low + (high - low) * reach / steps)
  rows = rows:take(arrays.order(sites:take(rows)))
  return arrays.rows(rows, 0, math.min(#rows, 2 * MOST))
end

---How much more alike neighbouring residuals are than independent noise would leave them. Their covariance is then
---I - H, and next to its diagonal p, a cubic spline's H is about p exp(-2p) (cos 2p + sin 2p) (Silverman, 1984).
---@param r Array in the order of the sites
---@param p number degrees of freedom a row
---@return number by how many standard errors
local function excess(r, p)
  local n, reach = #r, CLIPPED * noise.of(r)
  r = (arrays.abs(r + reach) - arrays.abs(r - reach)) / 2
  local seen = arrays.rows(r, 0, n - 1):dot(arrays.rows(r, 1, n - 1)) / arrays.squares(r)
  local expected = -p * math.exp(-2 * p) * (math.cos(2 * p) + math.sin(2 * p)) / (1 - p)
  return (seen - expected) * math.sqrt(n) / (1 - expected ^ 2)
end

---Correlated noise shows everywhere, and a curve that is rough in places only there.
---@param r Array
---@param p number
---@return boolean
local function suspicious(r, p)
  local length, found = #r // PIECES, excess(r, p) > SUSPICIOUS
  found = found and arrays.squares(r) < #r * (UNEVEN * noise.of(r)) ^ 2
  for i = 1, PIECES do
    found = found and excess(arrays.rows(r, (i - 1) * length, length), p) > 0
  end
  return found
end

---@param answer Answer
---@return string?
return function(answer)
  local term = smoothed_loss(answer)
  if not term or answer.bases[1].kernel then return nil end
  local problem, part = answer.errors.problem, term.parts[1]
  local rows = stretch(part.sites)
  if #rows < FEWEST then return nil end
  local sites, b, weights = part.sites:take(rows), term.b:take(rows), term.weights and term.weights:take(rows)
  local gaps = arrays.diff(sites)
  if #arrays.where(gaps, 0) < DISTINCT * #gaps then return nil end
  -- `minimize` takes the rows as they come, so there the advice holds only for sorted ones.
  if problem.who ~= "fit" and arrays.diff(rows):min() < 0 then return nil end
  local state = answer.states[part.unknown]
  local r = part.scale * state.basis:values(state.z, sites) - b
  if noise.of(r) <= noise.floor(b) then return nil end
  if not suspicious(weights and arrays.sqrt(weights) * r or r, answer.edf() / #term.b) then return nil end
  local some = term:with { parts = { copy(part, { sites = sites, count = #rows }) }, b = b, weights = weights }
  local rho, gain = require("tuning.correlation").glance(function(rho)
    local terms = copy(problem.terms)
    terms[answer.errors.main] = some:with { series = Series.new(rho, #rows) }:whitened()
    return copy(problem, { terms = terms })
  end)
  return gain > FAR_LIKELIER and SENTENCE:format(answer.edf(), rho) or nil
end
