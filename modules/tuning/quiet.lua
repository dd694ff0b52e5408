-- The noise beside a sharp feature. REML takes a curve to be as rough everywhere as it is on average. A narrow peak
-- then accounts for the finest wiggles of the quiet rows too, and the likeliest noise is next to none. Those rows still
-- show it: the median residual is that of pure noise under the same fit, in proportion to its size.
local arrays = require "linalg.arrays"

-- At REML's choice the residuals' share of the objective is their share of the degrees of freedom. Above this, they
-- tell the noise well enough.
local MOST_SHARE = 0.25

-- The fewest rows for a median; and the most under a kernel, where each further fit is as dear as the first.
local FEWEST, MOST_OF_KERNEL = 30, 2000

-- Draws of pure noise are made until there are this many values, which fix their median to 4%.
local DRAWN = 1000

-- A feature is sharp if a fit this many times smoother than the balance leaves residuals whose root mean square is that
-- many times their median. Under normal noise, or an evenly rough curve, it is 1.5.
local SMOOTHER, PEAKED = 100, 3

-- How many times too small REML's noise must be: twice the error of a median of 100.
local TOO_SMALL = 1.25

-- Residuals are noise if a second fit leaves at least this share of what it would of noise. It takes up a smooth rest.
local WHITE = 0.5

---@param v Array
---@return number
local function usual(v) return arrays.abs(v):median() end

---@param choice Choice
---@return DirectFit? its fit, if that is one loss's by the default rule and all but interpolates
local function suspect(choice)
  local model, task = choice.model, choice.task
  local open = task.options.default and task.rule.name == "reml" and #task.autos > 0 and not task.variance
  if not (open and model:direct()) or task.view or model.rows < FEWEST then return nil end
  if #model.terms[model.main].b < model.rows or model.terms[model.main].outputs then return nil end
  if model:direct().system().layout.dual and model.rows > MOST_OF_KERNEL then return nil end
  local fit = model:fit(choice.multipliers) --[[@as DirectFit]]
  return fit.factored() and fit:rss() < MOST_SHARE * fit:objective() and fit or nil
end

---@param model Model
---@param roots Array of the rows' weights
---@return boolean
local function peaked(model, roots)
  local multipliers = (SMOOTHER * arrays.array(model:direct().system().reference)):totable()
  multipliers[model.main] = 1
  local fit = model:fit(multipliers) --[[@as DirectFit]]
  local r = fit.factored() and roots * fit:residual(model.main)
  return r and r:norm() > PEAKED * math.sqrt(#r) * usual(r) or false
end

---@param choice Choice
---@return number? sigma if REML has missed it
return function(choice)
  local fit = suspect(choice)
  if not fit then return nil end
  local model, n = fit.model, fit.model.rows
  local roots = arrays.sqrt(model.terms[model.main].weights or arrays.ones(n))
  if not peaked(model, roots) then return nil end
  ---@param data Array in units of the noise
  ---@return Array what the fit would leave of them
  local function left(data)
    local other = model:edited(
      function(term, k) return term:with { b = k == model.main and data / roots or 0 * term.b } end,
      { solves = 1 }
    )
    local own = assert(other:fit(choice.multipliers)) --[[@as DirectFit]]
    return own.factored() and roots * own:residual(model.main) or 0 * data
  end
  local r, random, draws = roots * fit:residual(model.main), arrays.sampler(), {}
  for i = 1, math.ceil(DRAWN / n) do
    draws[i] = left(random:normal(n))
  end
  local sigma = usual(r) / usual(arrays.stack(draws))
  local missed = sigma > TOO_SMALL * math.sqrt(fit:objective() / (n - fit:nullity()))
  return missed and usual(left(r)) > WHITE * sigma * usual(left(draws[1])) and sigma or nil
end
