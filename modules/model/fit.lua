-- The short forms `fit` and `interpolate`.
local Auto = require "model.auto"
local Solution = require "model.solution"
local arrays = require "linalg.arrays"
local check = require "base.check"
local minimize = require "model.minimize"
local sites = require "model.sites"
local clauses = require "model.clauses"
local space = require("model.unknowns").space

local short = {}

local SHARED = { "kernel", "degree", "scale", "rotate", "sphere", "solver", "tolerance" }

---@param who string
---@param at any
---@param y any
---@param options table
---@return Unknown|function f, Expression residual, Sum loss
local function misfit(who, at, y, options)
  local X = sites.of(who, at)
  if type(y) ~= "table" and not arrays.is_array(y) then
    check.fail("%s: the values must be a vector, not %s", who, check.describe(y))
  end
  y = arrays.array(y)
  if y.cols ~= 1 then check.fail("%s: the values must be one vector, and these have %d columns", who, y.cols) end
  if X.rows ~= y.rows then check.fail("%s: %d sites but %d values", who, X.rows, y.rows) end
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
  local loss = clauses.squares(who, residual, noise, X.cols == 1 and X:col(1) or nil)
  return f, residual, loss --[[@as Sum]]
end

---@param at ArrayLike
---@param y ArrayLike
---@param options? table
---@return Fitted, Solution
function short.fit(at, y, options)
  options =
    check.options("fit", options, { "lambda", "weights", "correlation", "within", "sigma", table.unpack(SHARED) })
  local lambda = options.lambda
  if lambda == nil or type(lambda) == "string" then lambda = Auto.new(lambda) end
  if not Auto.is(lambda) and check.finite("fit", "lambda, unless it is a rule's name or an auto(),", lambda) < 0 then
    check.fail("fit: lambda cannot be negative, and it is %g", lambda)
  end
  local f, _, loss = misfit("fit", at, y, options)
  local objective = loss + lambda * clauses.reg.smoothness(f)
  local s = minimize.quietly(
    "fit",
    { objective, solver = options.solver, tolerance = options.tolerance, sigma = options.sigma }
  )
  s.lambda = Auto.is(lambda) and s[lambda] or lambda
  minimize.announce { s }
  return s[f], s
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

---@param at ArrayLike
---@param y ArrayLike
---@param options? table
---@return Fitted, Solution
function short.interpolate(at, y, options)
  options = check.options("interpolate", options, SHARED)
  local f, residual, loss = misfit("interpolate", at, y, options)
  local s = minimize.quietly("interpolate", { loss, solver = options.solver, tolerance = options.tolerance })
  if f.kind == "spline" or s.solver == "svd" then
    local repeats = check_misses(s, residual, Solution.inside(s).problem.tolerance)
    if repeats > 0 and f.kind == "spline" then
      table.insert(s.notes, ("%d rows repeat an earlier site and were merged with it"):format(repeats))
    end
  end
  s.lambda = 0
  minimize.announce { s }
  return s[f], s
end

return short
