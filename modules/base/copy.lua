---A record like the given one, but for some fields. A change to `false` takes a field out.
---@generic T: table
---@param record T
---@param changes? table
---@return T
return function(record, changes)
  local copy = {}
  for key, value in pairs(record) do
    copy[key] = value
  end
  for key, value in pairs(changes or {}) do
    copy[key] = value or nil
  end
  return setmetatable(copy, getmetatable(record))
end
