-- The short forms `fit` and `interpolate`.
local Auto = require "model.auto"
local Solution = require "model.solution"
local arrays = require "linalg.arrays"
local captions = require "data.captions"
local check = require "base.check"
local copy = require "base.copy"
local minimize = require "model.minimize"
local sites = require "model.sites"
local clauses = require "model.clauses"
local reg = require "model.penalties"
local space = require("model.unknowns").space

local short = {}

local SHARED = { "kernel", "degree", "scale", "rotate", "sphere", "solver", "tolerance" }

---@param who string
---@param X Array
---@param y Array
---@param options table
---@param outputs? Array of which y is a blend
---@return Unknown|function f, Expression residual, Sum loss
local function misfit(who, X, y, options, outputs)
  local f
  if X.cols > 1 or options.kernel ~= nil or options.rotate or options.sphere then
    local kernel = options.kernel == nil and require("kernels.catalog").thin_plate() or options.kernel
    local own = { degree = options.degree, scale = options.scale, rotate = options.rotate, sphere = options.sphere }
    f = space.rbf(kernel, own)
  elseif options.degree ~= nil or options.scale ~= nil then
    check.fail("%s: degree and scale go with a kernel; without one, sites in 1 dimension get a cubic spline", who)
  else
    f = space.spline()
  end
  local residual = f(X) - y
  local noise = { weights = options.weights, correlation = options.correlation, within = options.within }
  local loss = clauses.squares(who, residual, noise, X.cols == 1 and X:col(1) or nil, outputs)
  return f, residual, loss --[[@as Sum]]
end

---@param g Fitted|Outputs
---@param s Solution|Several
---@return Fitted|Outputs, Solution|Several
local function announced(g, s)
  minimize.announce { s }
  return g, s
end

---Fits one column of values, or several.
---@param who string
---@param solve fun(X: Array, y: Array, options: table, outputs?: Array): Fitted, Solution
---@param at any
---@param values any
---@param options table
---@return Fitted|Outputs, Solution|Several
local function of_columns(who, solve, at, values, options)
  local X = sites.of(who, at)
  if type(values) ~= "table" and not arrays.is_array(values) then
    check.fail("%s: the values must be a vector, not %s", who, check.describe(values))
  end
  local Y = arrays.array(values)
  if X.rows ~= Y.rows then check.fail("%s: %d sites but %d values", who, X.rows, Y.rows) end
  if Y.cols == 0 then check.fail("%s: the values have no columns", who) end
  if Y.cols == 1 then return announced(solve(X, Y, options)) end
  -- A solution may fit again later, by when the user may have changed the arrays.
  local kept = captions.carry(X:copy(), X)
  local function fit(...) return solve(kept, ...) end
  return announced(require("model.several").fit(who, fit, Y:copy(), copy(options), sites.names(values)))
end

---@param X Array
---@param y Array
---@param options table
---@param outputs? Array
---@return Fitted, Solution
local function smooth(X, y, options, outputs)
  local lambda, f, _, loss = options.lambda, misfit("fit", X, y, options, outputs)
  local objective = loss + lambda * reg.smoothness(f)
  local s = minimize.quietly(
    "fit",
    { objective, solver = options.solver, tolerance = options.tolerance, sigma = options.sigma }
  )
  s.lambda = Auto.is(lambda) and s[lambda] or lambda
  return s[f], s
end

---@param at ArrayLike
---@param y ArrayLike
---@param options? table
---@return Fitted|Outputs, Solution|Several
function short.fit(at, y, options)
  options =
    check.options("fit", options, { "lambda", "weights", "correlation", "within", "sigma", table.unpack(SHARED) })
  local lambda = options.lambda
  if lambda == nil or type(lambda) == "string" then lambda = Auto.new(lambda) end
  if not Auto.is(lambda) and check.finite("fit", "lambda, unless it is a rule's name or an auto(),", lambda) < 0 then
    check.fail("fit: lambda cannot be negative, and it is %g", lambda)
  end
  return of_columns("fit", smooth, at, y, copy(options, { lambda = lambda }))
end

---A spline and solver.svd solve in the sense of least squares, so whether they pass through the data is yet to be seen.
---@param s Solution
---@param residual Expression
---@param tolerance number
---@return integer rows that repeat an earlier site
local function check_misses(s, residual, tolerance)
  local misses = s[residual]
  local kept = arrays.where(arrays.abs(misses), -1)
  local group, first = arrays.distinct(residual.parts[1].sites:take(kept))
  local counts = arrays.accumulate(arrays.ones(#kept), group, #first)
  local miss = arrays.largest(arrays.accumulate(misses:take(kept), group, #first) / counts)
  if miss > arrays.allowance(residual.constant:take(kept), tolerance) then
    check.fail(
      "interpolate: the system is ill-conditioned: the best answer misses the data by %.2g. Merge sites that "
        .. "nearly coincide, or smooth with fit",
      miss
    )
  end
  return #kept - #first
end

---@param X Array
---@param y Array
---@param options table
---@param outputs? Array
---@return Fitted, Solution
local function pass_through(X, y, options, outputs)
  local f, residual, loss = misfit("interpolate", X, y, options, outputs)
  local s = minimize.quietly("interpolate", { loss, solver = options.solver, tolerance = options.tolerance })
  if f.kind == "spline" or s.solver == "svd" then
    local repeats = check_misses(s, residual, Solution.inside(s).problem.tolerance)
    if repeats > 0 and f.kind == "spline" then
      table.insert(s.notes, ("%d rows repeat an earlier site and were merged with it"):format(repeats))
    end
  end
  s.lambda = 0
  return s[f], s
end

---@param at ArrayLike
---@param y ArrayLike
---@param options? table
---@return Fitted|Outputs, Solution|Several
function short.interpolate(at, y, options)
  return of_columns("interpolate", pass_through, at, y, check.options("interpolate", options, SHARED))
end

return short
