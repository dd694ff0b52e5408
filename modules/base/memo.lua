---A function of one object that never changes, which keeps each value for as long as that object lives.
---@generic K, V
---@param compute fun(key: K): V
---@return fun(key: K): V
return function(compute)
  local known = setmetatable({}, { __mode = "k" })
  return function(key)
    if known[key] == nil then known[key] = compute(key) end
    return known[key]
  end
end
