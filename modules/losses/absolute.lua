-- sum w |r|: twice the loss of the median.
local arrays = require "linalg.arrays"
local loss = require "losses.loss"
local working = require "losses.working"

local absolute = {}

---@return Loss
function absolute.new()
  return loss.summed({
    kind = "absolute",
    robust = true,
    level = 0.5,
    atoms = function(scale) return { loss.box(scale, { low = -1, high = 1 }) } end,
    working = function(facts) return working.kinked(facts, 0.5, 2) end,
  }, arrays.abs)
end

return absolute
