-- A constraint, as the loss that is 0 where it holds.
local loss = require "losses.loss"

local SENSES = { at_least = 1, at_most = -1 }

---@param kind "equals"|"at_most"|"at_least" r against 0
---@return Loss
return function(kind)
  ---@param scale Array
  ---@return ConvexAtom[]
  local function atoms(scale)
    return { loss.box(scale, { low = kind == "at_most" and 0 or nil, high = kind == "at_least" and 0 or nil }) }
  end
  local fields = { kind = kind, sense = SENSES[kind], quadratic = kind == "equals", atoms = atoms }
  return loss.summed(fields, function(r) return 0 * r end)
end
