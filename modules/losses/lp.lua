-- sum w |r|^p
local Smooth = require "losses.atoms.smooth"
local absolute = require "losses.absolute"
local arrays = require "linalg.arrays"
local check = require "base.check"
local loss = require "losses.loss"
local squared = require "losses.squared"
local working = require "losses.working"

local lp = { parameter = "required" }

---@param p number
---@return Loss
function lp.new(p)
  if check.finite("loss.lp", "p", p) < 1 then
    check.fail("loss.lp: p must be at least 1 for the loss to be convex, and it is %g", p)
  end
  if p == 1 then return absolute.new() end
  if p == 2 then return squared.new() end
  local g = {
    value = function(r) return arrays.abs(r) ^ p end,
    slope = function(r) return p * arrays.sign(r) * arrays.abs(r) ^ (p - 1) end,
    curvature = function(r) return p * (p - 1) * arrays.abs(r) ^ (p - 2) end,
  }
  ---@param scale Array
  ---@return ConvexAtom[]
  local function atoms(scale)
    local power = loss.box(scale, { low = -1, high = 1, power = p })
    return { p < 2 and power or Smooth.new(scale, g, power) }
  end
  return loss.summed({
    kind = "lp",
    parameter = p,
    atoms = atoms,
    steepness = function(size) return p * size ^ (p - 1) end,
    working = function(facts) return working.smooth(facts, g.slope) end,
  }, g.value)
end

return lp
