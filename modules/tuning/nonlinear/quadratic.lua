-- The objective near a point as a sum of squares, which is what MINPACK takes: F - G + |R (d - d*)|^2, where the
-- linearized problem gains G by its step d*. Under least squares that is the linearized problem itself. Under another
-- loss d* and G are still exact, and R, which only bends the shorter steps, is that of least squares on the same rows.
local Fit = require "solvers.fit"
local arrays = require "linalg.arrays"
local attempt = require "base.attempt"
local dense = require "linalg.dense"
local likelihood = require "losses.likelihood"
local operator = require "linalg.operator"

---Without the inequalities, and the regularizers that have kinks.
---@param fit Fit
---@return Fit?
local function least_squares(fit)
  if fit.posterior then return fit end
  local pseudo = {}
  for k, term in ipairs(fit.model.terms) do
    local family, weights = term.loss.family, term.weights
    if family then weights = select(2, likelihood.squares(family, fit:residual(k), term.labels, weights)) end
    if term.role == "loss" then pseudo[k] = { b = term.b, weights = weights } end
  end
  local model = Fit.squares_on(fit.model, pseudo):edited(function(term) return term.loss.quadratic and term or nil end)
  local squares = model:fit(model:multipliers {})
  return squares and squares:certified()
end

---@param step Step
---@return Array? R up to a factor, unless those least squares leave the shift undetermined
local function root_of(step)
  local fit, count = least_squares(step.fit), #step.shift
  if not (fit and fit.posterior) then return nil end
  local covariance = fit.posterior({ #fit.model.blocks }, 1).covariance
  local C = covariance and covariance:matrix(operator.identity(count))
  return C and dense.cholesky(C) and dense.solve_triangle(C, "L", arrays.eye(count))
end

---@param v Array
---@return Array as a matrix of one row
local function row(v) return arrays.reshape(v, 1, #v) end

---The Jacobian of residuals that are (0, ..., 0, the root of the height).
---@param step Step
---@param height number F
---@return Array
return function(step, height)
  local d, gain = step.shift, math.min(step.gain, height)
  local R = arrays.scale_columns(attempt(root_of, step) or arrays.eye(#d), step.moving)
  R = R * (math.sqrt(gain) / (R * d):norm())
  local J = arrays.place(arrays.zeros(#d + 1, #d), R, 0, 0)
  -- Householder's reflection takes the residuals (-R d, the root of F - G) to the last axis.
  local normal = arrays.stack { R * (-1 * d), arrays.array { math.sqrt(height - gain) + math.sqrt(height) } }
  local along = row(normal / normal:norm())
  return 2 * along:t() * (along * J) - J
end
