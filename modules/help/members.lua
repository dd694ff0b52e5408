-- The names that may follow a value's dot or colon, for completion and for spelling. It runs none of the user's code.
local MOST_PARENTS = 10

---@param value any
---@param methods boolean whether they follow a colon
---@return string[]
return function(value, methods)
  local names, columns = {}, require("data.table").contents(value)
  if columns then return methods and names or columns.names end
  local class = require("help.lookup").class_of(value)
  if class then
    for _, entry in ipairs(class.members) do
      names[#names + 1] = (entry.kind == "method") == methods and entry.key or nil
    end
    return names
  end
  for _ = 1, MOST_PARENTS do
    for key, member in next, type(value) == "table" and value or {} do
      names[#names + 1] = type(key) == "string" and (not methods or type(member) == "function") and key or nil
    end
    value = rawget(debug.getmetatable(value) or {}, "__index")
    if type(value) ~= "table" then break end
  end
  table.sort(names)
  return names
end
