-- In b * x, a variable of one number is repeated down the rows and scaled by an array. That array is then its whole
-- design, and far quicker to use than the sparse matrix that it would make.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

-- By map, whether it is a column of ones. A function of parameters brings the same map at every trial.
local repeats = setmetatable({}, { __mode = "k" })

---@param part Functionals
---@return Array? that array, if the part is of this form
return function(part)
  local map, scale = part.map, part.scale
  if part.sites or type(scale) == "number" or not map or map.cols > 1 or map.rows == 1 then return nil end
  if repeats[map] == nil then
    local column = operator.apply(map, arrays.ones(1))
    repeats[map] = column:min() == 1 and column:max() == 1
  end
  return repeats[map] and scale or nil
end
