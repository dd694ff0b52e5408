-- What any solver says of an answer besides its gap.
local arrays = require "linalg.arrays"

local remarks = {}

---@param layout Layout
---@param cut? integer directions that solver.svd cut off
---@return string[]
function remarks.on_rank(layout, cut)
  local notes, lost = {}, layout.lost + (cut or 0)
  if lost > 0 then
    local why = cut and "cut off by solver.svd" or "undetermined (redundant or collinear columns, or too few data)"
    local sentence = "the problem lost rank: %d of its coefficients are %s, and those of least norm are returned"
    notes[1] = sentence:format(lost, why)
  end
  if layout.loose_constant then
    notes[#notes + 1] = "the data leave a function's constant undetermined, so it is given mean zero"
  end
  return notes
end

---The trouble, if some function's coefficients cancel so far that it cannot be evaluated to the tolerance.
---@param problem Problem
---@param groups TermGroup[]
---@param main integer
---@param states table<Unknown, State>
---@return string?
function remarks.cancellation(problem, groups, main, states)
  for _, unknown in ipairs(problem.unknowns) do
    local state, allowed = states[unknown], 0
    local noise = state.basis.rounding and state.basis:rounding(state.z)
    for k, group in ipairs(noise and groups or {}) do
      local b = (k == main or group.role == "equality" or group.role == "bound") and group.b
      local spread = b and arrays.largest(k == main and b - b:mean() or b)
      allowed = math.max(allowed, b and 100 * problem.tolerance * spread + 1e-13 * arrays.largest(b) or 0)
    end
    if allowed > 0 and noise > allowed then
      local sentence = "the basis is ill-conditioned: its coefficients cancel so far that rounding moves the "
        .. "function by %.2g. Add a regularizer, use fewer centers or a narrower kernel, or truncate with solver.svd"
      return sentence:format(noise)
    end
  end
end

return remarks
