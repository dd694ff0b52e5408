-- `weights = auto()`: the logarithm of the noise's variance is a smooth function of the first function's sites. The fit
-- and that function take turns. A squared residual, with the share that the fit absorbed put back, is a gamma variable
-- about the local variance, so the function is a gamma regression on those, with its own lambda by REML.
local Auto = require "model.auto"
local Form = require "model.form"
local Sum = require "model.sum"
local arrays = require "linalg.arrays"
local check = require "base.check"
local clauses = require "model.clauses"
local compile = require "model.compile"
local copy = require "base.copy"
local kernels = require "kernels.catalog"
local noise = require "losses.noise"
local progress = require "base.progress"
local reg = require "model.penalties"
local space = require("model.unknowns").space
local tune = require "tuning.tune"

---The logarithm of the noise's variance, relative to that of weight 1.
---@class Variance
---@field basis Basis
---@field z Array
---@field low number its least at the data's sites; it is held between the two elsewhere
---@field high number
---@field level number its mean there, which is taken off
---@field unknown? Unknown at whose sites it is asked
---@field term? integer the loss of the problem
---@field edf? number
---@field place? integer of that unknown in a posterior, if it is there

-- The most turns; and the root mean square change in the logarithms at which they have settled.
local MOST_TURNS, SETTLED = 15, 0.02

-- Squares say little, so a variance over several coordinates needs few centers.
local CENTERS = 50

-- The fewest rows for each coefficient of a variance whose logarithm is linear.
local FEWEST = 5

-- A square counts as at most so many times its variance, 3.5 deviations, so that one outlier makes no peak.
local CEILING = 12

-- The median square of a standard normal variable.
local MEDIAN_SQUARE = 0.455

-- The first turn smooths the squares' logarithms, each raised by this share of their median so that none is far below.
local RAISED = 0.02

-- No variance is below this share of the mean: readings that are constant for a stretch would get infinite weight.
local LEAST = 1e-8

-- Up to so many rows for each degree of freedom, and in all, each row's own leverage is worked out.
local ROWS_PER_EDF, MOST_LEVERAGES = 100, 5000

---@param problem Problem
---@param term Term
---@return PlacedPart the first function's
local function first_function(problem, term)
  for _, part in ipairs(term.parts) do
    if part.sites and not part.map then
      local fewest = FEWEST * (part.sites.cols + 1)
      if #term.b >= fewest then return part end
      check.fail("%s: weights = auto() needs at least %d rows here, and there are %d", problem.who, fewest, #term.b)
    end
  end
  local sentence = "%s: weights = auto() makes the variance a function of the sites, so the loss needs a function with "
    .. "a site for each row, as in f(x) - y"
  check.fail(sentence, problem.who) ---@diagnostic disable-line: missing-return
end

---@param X Array
---@return Unknown|function
local function smooth_over(X)
  if X.cols == 1 then return space.spline() end
  local _, firsts = arrays.distinct(X)
  local low, high = arrays.column_ranges(X)
  local centers = X:take(firsts:take(arrays.spread(#firsts, math.min(#firsts, CENTERS + X.cols))))
  return space.rbf(kernels.thin_plate(), { centers = centers, scale = arrays.filled(high - low, 1) })
end

---The variance's functions: an effect for each coordinate that is labels, and a smooth one of all the others.
---@param X Array
---@param labels table<integer, Labels> by coordinate
---@return { f: Unknown|function, columns: Array, penalty: function }[]
local function functions_over(X, labels)
  local list, numeric = {}, {}
  for j = 1, X.cols do
    if labels[j] then
      table.insert(list, { f = space.levels(), columns = arrays.array { j }, penalty = reg.ridge })
    else
      table.insert(numeric, j)
    end
  end
  if #numeric == 0 then return list end
  local columns = arrays.array(numeric)
  local f = smooth_over(arrays.take_columns(X, columns))
  table.insert(list, { f = f, columns = columns, penalty = reg.smoothness })
  return list
end

---Only differences between the values count, so labels' effects shrink toward the mean.
---@param who string
---@param X Array
---@param labels table<integer, Labels>
---@param y Array
---@return Variance, Array its values at the sites
local function smoothed(who, X, labels, y)
  local list, residual, penalties = functions_over(X, labels), y:mean() - y, 0
  for _, own in ipairs(list) do
    residual = own.f(arrays.take_columns(X, own.columns)) + residual
    penalties = penalties + Auto.new() * own.penalty(own.f)
  end
  local answer = tune.solve(tune.session(compile.problem(who, { clauses.loss.squared(residual) + penalties }, {})))
  local bases, z, summands = {}, {}, {}
  for i, own in ipairs(list) do
    bases[i] = answer.states[own.f].basis
    z[i] = answer.states[own.f].z
    summands[i] = { place = i, scale = 1, columns = own.columns }
  end
  local state =
    { basis = #list == 1 and bases[1] or Sum.new(bases, summands, arrays.zeros(3, X.cols)), z = arrays.stack(z) }
  local logs = state.basis:values(state.z, X)
  local variance = { basis = state.basis, z = state.z, edf = answer.edf() }
  variance.low = logs:min()
  variance.high = logs:max()
  variance.level = logs:mean()
  return variance, logs
end

---By row, what the fit says of the noise's variance there; nil if it leaves nothing but rounding.
---@param problem Problem
---@param k integer
---@param answer Answer
---@return Array?
local function squares_of(problem, k, answer)
  local term = problem.terms[k]
  local errors, bases, blocks, z = answer.errors, {}, {}, {}
  for j, unknown in ipairs(problem.unknowns) do
    bases[j] = answer.states[unknown].basis
    blocks[j] = j
    z[j] = answer.states[unknown].z
  end
  local form = Form.of_members(term, problem.unknowns, bases)[1]
  local raw, weights = term.raw or term, term.weights or 1
  local r = arrays.flat(form:apply(arrays.stack(z))) - term.b
  if answer.infeasible or arrays.largest(r) <= noise.least(raw.b) then return nil end
  local squares, share = weights * r * r, answer.edf() / answer.rows
  local leverages = share ---@type number|Array
  if errors.fit.posterior and share > 1 / ROWS_PER_EDF and #r <= MOST_LEVERAGES then
    leverages = errors:multiplier(k) * weights * form:variances(errors.fit.posterior(blocks, 1))
  end
  local usual = squares:mean() / math.max(1 - share, 1 / #r)
  squares = (squares + leverages * usual) / (raw.weights or 1)
  return arrays.greater(squares, math.max(noise.floor(raw.b) ^ 2, LEAST * squares:mean()))
end

---@param problem Problem
---@param k integer the loss
---@return Problem with its weights, and the variance that they come from
return function(problem, k)
  local _ <close> = progress.start "fitting the variance"
  local term = problem.terms[k]
  local part = first_function(problem, term.raw or term)
  local X, logs = assert(part.sites), nil
  for _ = 1, MOST_TURNS do
    local answer = tune.solve(tune.session(problem))
    local squares, labels = squares_of(problem, k, answer), answer.states[part.unknown].basis.labels or {}
    if not squares then break end
    ---@cast squares Array
    local before = logs or select(2, smoothed(problem.who, X, labels, arrays.log(squares + RAISED * squares:median())))
    local ratios = squares * arrays.exp(-before)
    local level = arrays.lesser(ratios, CEILING * ratios:median() / MEDIAN_SQUARE):mean()
    local variance
    variance, logs =
      smoothed(problem.who, X, labels, before + math.log(level) + arrays.lesser(ratios / level, CEILING) - 1)
    local weights = arrays.exp(variance.level - logs)
    problem = problem.edited(
      function(own) return own.varies and (own.raw or own):with { weights = weights }:whitened() or own end
    )
    problem.variance = copy(variance, { unknown = part.unknown, term = k })
    local change = logs - before
    if arrays.squares(change - change:mean()) < SETTLED ^ 2 * #logs then break end
  end
  return problem
end
