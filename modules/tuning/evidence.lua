-- What a fit says of whether a function's basis is fine enough.
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local lazy = require "base.lazy"
local noise = require "losses.noise"
local operator = require "linalg.operator"

---@class Evidence
---@field use Use
---@field moves? fun(X: Array): Array? how far the function moved when it last grew, in standard errors; nil before
---that. Only least squares has standard errors to go by
---@field errors? fun(X: Array): Array its standard errors now, likewise
---@field infeasible? boolean whether no answer was found within the constraints; if so nothing more is known
---@field state fun(): State the function now
---@field coefficients fun(): Array the block's own
---@field before? State and before the last growth
---@field edf fun(): number about how many degrees of freedom the function has
---@field error fun(): number about its standard error; 0 without noise
---@field held fun(): Array 1 for each coefficient that a bound on its shape holds, else 0
---@field bounds { sign: integer, level: number }[] on all its values, as far as this fit was held to them
---@field margins fun(): Margins[] of the inequalities that take its values at given sites
---@field slack number how many times less the function's regularizers weigh than the data do, column for column
---@field lambda number the sum of their multipliers
---@field weight number that of the data's rows
---@field pulls fun(): Array? the main loss's on the function, at each of its sites; nil if they would say nothing
---@field searched boolean whether lambda is being chosen
---@field fallback boolean whether a surer basis is left to try

---How far a function's values at some sites may rise or fall before an inequality breaks.
---@class Margins
---@field sites Array
---@field room Array
---@field used number|Array by a unit rise of the function

---A fit before some function grew.
---@class Earlier
---@field states table<integer, State> by block, for those that could grow and whose state is cheap
---@field covariances table<integer, Covariance>

local evidence = {}

-- The share of the data's spread that stands in for a standard error, where there is no noise.
local LEAST_ERROR = 1e-8

-- A misfit below these shares of the data's spread and of their size is rounding, in which any test finds a pattern.
local ROUNDING_OF_SPREAD, ROUNDING_OF_SIZE = 1e-11, 1e-14

-- Rows for each coefficient from which the degrees of freedom do not matter to the noise's variance.
local PLENTY = 50

-- A bound holds where its slack is below this share of the largest, or that share of the coefficients.
local NO_SLACK, NO_SLACK_OF_SIZE = 1e-6, 1e-12

---The main loss's residuals as pulls on a function at each of its sites, if its sites are just those rows' and
---some equalities', which leave nothing.
---@param use Use
---@param term Term
---@param pull Array by row of the term
---@return Array?
local function at_sites(use, term, pull)
  local list = {}
  if term.origin then
    pull = arrays.accumulate(pull, term.origin, term.parts[#term.parts].skip + term.parts[#term.parts].count)
  end
  for i, placed in ipairs(use.parts) do
    local part = placed.part
    if placed.term.role == "equality" then
      list[i] = arrays.zeros(placed.sites.rows)
    elseif placed.term.members == term.members and placed.sites == part.sites then
      local own = arrays.rows(pull, part.skip, part.count)
      if part.scale ~= 1 then own = own * part.scale end
      list[i] = part.map and operator.apply(part.map, own, true) or own
    else
      return nil
    end
  end
  return arrays.stack(list)
end

---@param fit Fit
---@return Array the main loss's residuals times their weights, or under kinks their signs
local function pull_of(fit)
  local model = fit.model
  local r, weights = fit:residual(model.main), model.terms[model.main].weights
  if not model.quadratic then return arrays.sign(r - r:median()) end
  return weights and weights * r or r
end

---What will test whether a choice's residuals show something that other parameters could fit. Only the residuals are
---found now: the test costs several kernel sums, and most trials are never asked.
---@param session Session
---@param choice Choice
---@return (fun(): boolean)?
function evidence.hidden(session, choice)
  local model = choice.model
  if not model.quadratic or model:direct().system().plan.interpolates then return nil end
  local term, bases = model.terms[model.main], model.bases
  local pull = pull_of(assert(model:fit(choice.multipliers)))
  local main = term:with { pieces = false }
  return function()
    for j in pairs(session.tunables) do
      local pulls = at_sites(session.uses[j], main, pull)
      if not pulls or bases[j]:hides(session.uses[j], pulls) then return true end
    end
    return false
  end
end

---@param fit Fit|DirectFit
---@return Earlier
function evidence.earlier(fit)
  local earlier = { states = {}, covariances = {} }
  for j, block in ipairs(fit.model.blocks) do
    if block.finer and not (fit.infeasible or block.expansion) then
      earlier.states[j] = fit:state(j)
      earlier.covariances[j] = fit.covariance and (fit --[[@as DirectFit]]):covariance(j)
    end
  end
  return earlier
end

---@param fit Fit
---@return boolean whether it leaves nothing of the data but rounding
function evidence.exact(fit)
  local model = fit.model
  for k, term in ipairs(model.terms) do
    if k ~= model.main and term.role ~= "penalty" then return false end
  end
  local main = model.terms[model.main]
  local misfit = math.sqrt(fit:rss() / (main.weights and main.weights:sum() or #main.b))
  return misfit <= ROUNDING_OF_SPREAD * (main.b:max() - main.b:min()) + ROUNDING_OF_SIZE * arrays.largest(main.b)
end

---@param fit Fit
---@param basis Basis
---@param covariance? Covariance of its coefficients
---@param X Array
---@return Array the standard errors of its values
local function errors_at(fit, basis, covariance, X)
  local model, size = fit.model, 0
  local b = model.terms[model.main].b
  for _, block in ipairs(model.blocks) do
    size = size + block.size
  end
  local variance = fit:rss() / math.max(model.rows > PLENTY * size and model.rows or fit:rdf(), 1)
  -- Without a covariance, a function is taken to use a quarter of its coefficients.
  local forms = covariance and covariance:forms(basis:design(X)) or basis.size / 4 / model.rows * arrays.ones(X.rows)
  return arrays.sqrt(arrays.abs(variance * forms)) + LEAST_ERROR * (b:max() - b:min()) + arrays.TINY
end

---@param fit Fit
---@param j integer
---@param earlier? Earlier
---@return fun(X: Array): Array?
local function mover(fit, j, earlier)
  local old = earlier and earlier.states[j]
  return function(X)
    if not (earlier and old) then return nil end
    local new = fit:state(j)
    if new.basis.size <= old.basis.size then return arrays.zeros(X.rows) end
    local move = new.basis:values(new.z, X) - old.basis:values(old.z, X)
    return arrays.abs(move) / errors_at(fit, old.basis, earlier.covariances[j], X)
  end
end

---@param term Term
---@param j integer
---@return boolean whether it is a regularizer or a constraint of that block's function itself
local function of_function(term, j) return term.unknown ~= nil and term.pieces[1].block == j end

---Least squares leaves a function what its regularizers do not take. Any other fit's degrees of freedom are shared
---among the functions that may grow by their sizes.
---@param fit Fit|DirectFit
---@param j integer
---@return number
local function edf_of(fit, j)
  if fit.parts and #fit.model.blocks > 1 and not fit.model:approximate() then
    local left = fit.model.blocks[j].size
    ---@cast fit DirectFit
    for k, term in ipairs(fit.model.terms) do
      if term.role == "penalty" and of_function(term, j) then left = left - fit:parts():trace(k) end
    end
    return left
  end
  local growing, fixed, edf = 0, 0, fit:edf()
  for _, block in ipairs(fit.model.blocks) do
    if block.finer then
      growing = growing + block.size
    else
      fixed = fixed + block.size
    end
  end
  return (edf - math.min(fixed, edf / 2)) * fit.model.blocks[j].size / math.max(growing, 1)
end

---The typical standard error of a fitted value, taken to be the same share of a function's spread as of the data's.
---@param fit Fit
---@param j integer
---@return number
local function error_of(fit, j)
  local model = fit.model
  local main = model.terms[model.main]
  if main.role ~= "loss" then return 0 end
  local edf = fit:edf() * #main.b / model.rows
  local sigma = noise.of(fit:residual(model.main))
  return sigma * math.sqrt(math.max(edf, 0) / #main.b) * noise.spread(fit:state(j).z) / noise.spread(main.b)
end

---@param fit Fit
---@param j integer
---@return Array
local function held_in(fit, j)
  local z = fit:coefficients()[j]
  local held = arrays.zeros(#z)
  for k, term in ipairs(fit.model.terms) do
    for _, piece in ipairs(term.role == "bound" and term.unknown and #term.b > 0 and term.pieces or {}) do
      if piece.block == j then
        local slack = arrays.abs(fit:residual(k))
        local rows = arrays.where(slack, -1, NO_SLACK * slack:max() + NO_SLACK_OF_SIZE * arrays.largest(z))
        held = held + operator.column_squares(piece.A, arrays.marks(rows, #slack))
      end
    end
  end
  return arrays.sign(held)
end

---@param model Model
---@param j integer
---@return { sign: integer, level: number }[]
local function bounds_on(model, j)
  local list = {}
  for _, term in ipairs(model.terms) do
    local level = term.role == "bound" and of_function(term, j) and term.members[1].clause.level
    if level then list[#list + 1] = { sign = term.loss.sense, level = level } end
  end
  return list
end

---@param fit Fit
---@param unknown Unknown
---@return Margins[]
local function margins_of(fit, unknown)
  local list = {}
  for k, term in ipairs(fit.model.terms) do
    for _, part in ipairs(term.role == "bound" and term.parts or {}) do
      if part.unknown == unknown and not (part.map or part.derivative) then
        local room = term.loss.sense * arrays.rows(fit:residual(k), part.skip, part.count)
        list[#list + 1] = { sites = part.sites, room = room, used = -term.loss.sense * part.scale }
      end
    end
  end
  return list
end

---The evidence for each block, where no answer was found within the constraints.
---@param session Session
---@return fun(j: integer): Evidence
function evidence.of_none(session)
  return function(j) return { use = session.uses[j], infeasible = true } end
end

---The evidence for each block.
---@param session Session
---@param choice Choice
---@param fit Fit
---@param earlier? Earlier
---@return fun(j: integer): Evidence
function evidence.of(session, choice, fit, earlier)
  local model, task, direct = fit.model, choice.task, fit.model:direct()
  local main = model.terms[model.main]
  local telling = #task.autos > 0 and not (task.rule.steers or Term.find(model.terms, Term.bounds))
  local pull = lazy(function()
    -- A corner smooths so much that its residuals have a pattern on any knots: a rough fit's are tested instead.
    return pull_of(direct and task.rule.goal and assert(model:fit(direct.system().reference)) or fit)
  end)
  return function(j)
    local lambda, relative = 0, 0
    for k, term in ipairs(model.terms) do
      if term.role == "penalty" and of_function(term, j) then
        lambda = lambda + fit.multipliers[k]
        relative = relative + (direct and fit.multipliers[k] / direct.system().reference[k] or 0)
      end
    end
    return {
      use = session.uses[j],
      moves = direct and mover(fit, j, earlier),
      errors = direct and function(X)
        return errors_at(fit, model.blocks[j], (fit --[[@as DirectFit]]):covariance(j), X)
      end,
      state = lazy(function() return fit:state(j) end),
      before = earlier and earlier.states[j],
      edf = function() return edf_of(fit, j) end,
      error = lazy(function() return error_of(fit, j) end),
      held = function() return held_in(fit, j) end,
      bounds = bounds_on(model, j),
      margins = function() return margins_of(fit, session.problem.unknowns[j]) end,
      coefficients = function() return fit:coefficients()[j] end,
      slack = relative > 0 and 1 / relative or 1,
      lambda = lambda,
      weight = main.weights and main.weights:sum() or #main.b,
      pulls = lazy(function() return telling and at_sites(session.uses[j], main, pull()) or nil end),
      searched = #task.autos > 0,
      fallback = session:has_fallback(choice.setting),
    }
  end
end

return evidence
