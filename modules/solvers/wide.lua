-- A barrier that is far wider than the residuals, as any is at a nearly exact fit. Its two logarithms then cancel to
-- rounding, so the problem is solved under the square. That is nowhere above the barrier, and within a share
-- (r / a)^2 of it at a residual r, so its answer is the barrier's too.
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local squared = require "losses.squared"

local wide = {}

-- The share of the tolerance that the difference between the two losses may take.
local SHARE = 0.5

---@param term Term
---@return Term
local function without_barrier(term) return term.loss.reach and term:with { loss = squared.new() } or term end

---@param model Model
---@return StandIn|false
function wide.stand_in(model)
  -- A method that hands on a part of its problem reads the duals of that part's own losses.
  if model.purpose.general then return false end
  if not Term.find(model.terms, function(term) return term.loss.reach end) then return false end
  return { model = model:edited(without_barrier) }
end

---@param model Model
---@param _ StandIn
---@param fit Fit
---@return Fit? nil if some barrier is felt
function wide.restored(model, _, fit)
  local found = fit:certified()
  if not found or found.infeasible then return nil end
  local values, felt = copy(found.values), 0
  for k, term in ipairs(model.terms) do
    if term.loss.reach then
      felt = math.max(felt, (arrays.largest(found:residual(k)) / term.loss.reach) ^ 2)
      values[k] = nil
    end
  end
  if felt > SHARE * model.tolerance then return nil end
  return copy(found, { model = model, values = values, gap = found.gap + felt, posterior = false })
end

return wide
