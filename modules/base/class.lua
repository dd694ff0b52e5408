---A table that serves as the metatable and method list of its instances. `name` is what messages call them.
---@param name? string
---@return any
return function(name)
  local class = { __name = name }
  class.__index = class
  return class
end
