-- sum w max(|r| - eps, 0), the loss of support vector regression.
local absolute = require "losses.absolute"
local arrays = require "linalg.arrays"
local check = require "base.check"
local loss = require "losses.loss"
local working = require "losses.working"

local insensitive = { parameter = "required" }

---@param eps number
---@return Loss
function insensitive.new(eps)
  if check.finite("loss.insensitive", "eps", eps) < 0 then
    check.fail("loss.insensitive: eps cannot be negative, and it is %g", eps)
  end
  if eps == 0 then return absolute.new() end
  ---@param r Array
  ---@return Array
  local function excess(r) return arrays.positive_part(arrays.abs(r) - eps) end
  ---@param scale Array
  ---@return ConvexAtom[]
  local function atoms(scale)
    local above = loss.box(scale, { low = 0, high = 1, shift = eps })
    return { above, loss.box(scale, { low = -1, high = 0, shift = -eps }) }
  end
  ---@param r Array
  ---@return Array
  local function slope(r) return arrays.sign(r) * arrays.sign(excess(r)) end
  return loss.summed({
    kind = "insensitive",
    parameter = eps,
    robust = true,
    atoms = atoms,
    working = function(facts) return working.smooth(facts, slope) end,
  }, excess)
end

return insensitive
