---A function that calls `compute` the first time, and gives the same value ever after.
---@generic T
---@param compute fun(...): T which gets the first call's arguments
---@return fun(...): T
return function(compute)
  ---@type function?, any
  local pending, value = compute, nil
  return function(...)
    if pending then
      value, pending = pending(...), nil
    end
    return value
  end
end
