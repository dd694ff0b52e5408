-- Data far beyond the rest, under a loss of bounded slope. Such a row pulls as hard wherever it lies, so it is brought
-- in for the solve: the answer is the same, and the row's huge value no longer swamps the objective and its gap.
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local noise = require "losses.noise"

---@class Tamed: StandIn
---@field reach table<integer, number> by term, how far its rows have been allowed to stay

local wild = {}

-- How many times the data's robust spread, and the loss's own parameter, a value may lie from their median. That
-- costs the gap three of its digits at most.
local FAR = 1e3

---The model with such rows brought in, if there are any.
---@param model Model
---@return Tamed|false
function wild.stand_in(model)
  local sides, reach = {}, {}
  for k, term in ipairs(model.terms) do
    if term.role == "loss" and term.loss.robust then
      local some = arrays.sample_of(term.b)
      local middle, room = some:median(), FAR * (noise.spread(some) + (term.loss.delta or 0))
      if term.b:max() > middle + room or term.b:min() < middle - room then
        sides[k] = arrays.clip(term.b, middle - room, middle + room)
        reach[k] = room
      end
    end
  end
  if not next(sides) then return false end
  local tame = model:edited(function(term, k) return sides[k] and term:with { b = sides[k] } or term end)
  return { model = tame, reach = reach }
end

---The tamed model's fit as the model's own, if every row that was brought in is still far out on its side.
---@param model Model
---@param tamed Tamed
---@param fit Fit
---@return Fit?
function wild.restored(model, tamed, fit)
  local residuals, values = copy(fit.residuals), copy(fit.values)
  for k, room in pairs(tamed.reach) do
    local moved, loss = tamed.model.terms[k].b - model.terms[k].b, model.terms[k].loss
    local outward = (arrays.sign(moved) * fit:residual(k)):take(arrays.where(arrays.abs(moved), 0))
    if outward:min() < math.max(room / 2, loss.parameter or 0) then return nil end
    residuals[k] = fit:residual(k) + moved
    values[k] = nil
  end
  return copy(fit, { model = model, residuals = residuals, values = values })
end

return wild
