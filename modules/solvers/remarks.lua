-- What is said of a fit besides its gap.
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local max = require "losses.max"

local remarks = {}

-- Equalities that an accurate solve misses by more than this share of their size contradict each other.
local CONTRADICTION = 1e-7

---@param layout Layout
---@param cut? integer directions that solver.svd cut off
---@param others? string[] notes to come first
---@return string[]
function remarks.on_rank(layout, cut, others)
  local notes, lost = { table.unpack(others or {}) }, layout.lost + (cut or 0)
  if lost > 0 then
    local why = cut and "cut off by solver.svd" or "undetermined (redundant or collinear columns, or too few data)"
    local sentence = "the problem lost rank: %d of its coefficients are %s, and those of least norm are returned"
    notes[#notes + 1] = sentence:format(lost, why)
  end
  if layout.loose_constant then
    notes[#notes + 1] = "the data leave a function's constant undetermined, so it is given mean zero"
  end
  return notes
end

---@param solved Solved
---@param tolerance number
---@return string? trouble, boolean? infeasible
function remarks.on_least_squares(solved, tolerance)
  local exact = solved.gap <= tolerance
  if solved.violation == 1 and solved.natural then
    return "the constraints are infeasible: they ask for different values at one site", true
  end
  if solved.trouble then return solved.trouble end
  if exact and solved.violation <= (solved.natural and 100 or 0.1) * tolerance then return nil end
  if exact and solved.violation > CONTRADICTION then
    local sentence = "the constraints are infeasible: the nearest answer misses them by %.2g of their size"
    return sentence:format(solved.violation), true
  end
  local sentence = "the problem is too ill-conditioned: its backward error stops at %.2g. Use a larger lambda, a "
    .. "smaller basis, or solver.svd"
  return sentence:format(math.max(solved.gap, solved.violation))
end

---If a barrier is what makes the problem infeasible, the least width that would do.
---@param model Model
---@return string?
local function on_barrier(model)
  local narrowest, count = math.huge, 0
  local widest = model:edited(function(term)
    if not term.loss.reach then return not term:costs() and term or nil end
    narrowest = math.min(narrowest, term.loss.reach)
    count = count + 1
    return term:with { role = "loss", loss = max.new(), weights = false }
  end, { bound = false, solver = false, general = true })
  local fit = count == 1 and widest:fit(arrays.ones(#widest.terms):totable())
  if not fit or fit.infeasible or fit.verdict.value < narrowest * (1 - model.tolerance) then return nil end
  local sentence = "the problem is infeasible: loss.log_barrier keeps every residual below a = %.6g, but no fit does "
    .. "better than %.6g. Make a larger than that"
  return sentence:format(narrowest, fit.verdict.value)
end

---@param fit Fit
---@return string? trouble, boolean? infeasible
function remarks.on_verdict(fit)
  local verdict, tolerance = fit.verdict, fit.model.tolerance
  if fit.trouble or not verdict then return fit.trouble, fit.infeasible end
  if certificate.shortfall(verdict, tolerance) <= 1 and not fit.infeasible then return nil end
  local barrier = on_barrier(fit.model)
  if barrier then return barrier, true end
  if fit.infeasible then
    return "the constraints are infeasible: no answer meets them all. Loosen or remove one", true
  end
  local sentence = "solver.%s stopped at a gap of %.2g, short of the tolerance %g: the problem is ill-conditioned, or "
    .. "has no minimum. Use a larger tolerance, a regularizer, or a smaller basis"
  return sentence:format(fit.solver, certificate.shortfall(verdict, 1), tolerance)
end

---The trouble, if some function's coefficients cancel so far that it cannot be evaluated to the tolerance. The kernel
---back end judges its own least squares.
---@param fit Fit
---@param tolerance number
---@return string?
function remarks.on_cancellation(fit, tolerance)
  local model = fit.model
  for j, block in ipairs(model.blocks) do
    local basis = block.natural or block
    local noise = basis.rounding and not (block.smoother and model.quadratic) and basis:rounding(fit:state(j).z)
    local allowed = 0
    for k, term in ipairs(noise and model.terms or {}) do
      if k == model.main then
        allowed = math.max(allowed, arrays.allowance(term.b, tolerance))
      elseif not term:costs() and #term.b > 0 then
        allowed = math.max(allowed, arrays.allowance(arrays.stack { term.b, -term.b }, tolerance))
      end
    end
    if allowed > 0 and noise > allowed then
      local sentence = "the basis is ill-conditioned: its coefficients cancel so far that rounding moves the "
        .. "function by %.2g. Add a regularizer, use fewer centers or a narrower kernel, or truncate with solver.svd"
      return sentence:format(noise)
    end
  end
end

return remarks
