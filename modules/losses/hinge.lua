-- sum w max(0, 1 - y f), the loss of a support vector classifier. The residual is f - y, for y of 1 or -1.
local arrays = require "linalg.arrays"
local likelihood = require "losses.likelihood"
local loss = require "losses.loss"

local hinge = { pair = "the scores and the classes, as in loss.hinge(f(x), y)", classes = true }

---@param y Array
---@return Array with -1 for 0
local function signs(y) return y - arrays.is_zero(arrays.abs(y)) end

---@param y Array
function hinge.check(y)
  likelihood.refuse("loss.hinge", y, arrays.abs(arrays.abs(signs(y)) - 1), "1 for one class, and -1 or 0 for the other")
end

---@return Loss
function hinge.new()
  local own = { kind = "hinge", centre = signs, margins = true }
  function own.arrange(term) return term:scaled(-signs(term.labels)) end
  function own.atoms(scale) return { loss.box(scale, { low = 0, high = 1 }) } end
  return loss.summed(own, function(r, y) return arrays.positive_part(-signs(y) * r) end)
end

return hinge
