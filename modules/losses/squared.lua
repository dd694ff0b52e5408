-- g(r) = r^2
local arrays = require "linalg.arrays"

return {
  quadratic = true,
  ---@param r Array
  ---@param weights? Array
  ---@return number
  value = function(r, weights) return arrays.squares(r, weights) end,
}
