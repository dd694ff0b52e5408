-- c'G c, as a loss of the values f = G c + P d. Only the kernel back end can find c, and so it gives the value.
local Dual = require "losses.atoms.dual"

---@param rbf RbfBasis
---@return Loss
return function(rbf)
  return {
    kind = "kernel",
    quadratic = true,
    smooth = true,
    value = function() return 0 / 0 end,
    atoms = function(scale) return { Dual.new(scale / rbf:kernel_size(), rbf.polynomial.size > 0) } end,
    steepness = function(size) return 2 * size / rbf:kernel_size() end,
  }
end
