---The results of a function, or else nil and what it raised. Ctrl-C raises again outside.
---@param f function
---@param ... any
---@return any, any
return function(f, ...)
  local ok, result, why = pcall(f, ...)
  if ok then return result, why end
  return nil, tostring(result)
end
