-- sum w r^2
local arrays = require "linalg.arrays"
local loss = require "losses.loss"

local squared = {}

---@return Loss
function squared.new()
  return loss.summed({
    kind = "squared",
    quadratic = true,
    smooth = true,
    value = function(r, weights) return arrays.squares(r, weights) end,
    atoms = function(scale) return { loss.box(scale, { q = 0.5 }) } end,
    steepness = function(size) return 2 * size end,
  }, arrays.abs)
end

return squared
