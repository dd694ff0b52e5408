---@param value number
---@param low number
---@param high number
---@return number
return function(value, low, high) return math.min(math.max(value, low), high) end
