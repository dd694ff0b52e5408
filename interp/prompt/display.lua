-- The values of an entry as text. Where `print` would show an address, this shows a plain table's contents and a
-- public function's signature.
local check = require "base.check"

local MOST_ITEMS, MOST_DEPTH, WIDTH = 30, 2, 100

---@param value any
---@return boolean
local function is_plain(value)
  local meta = debug.getmetatable(value)
  return type(value) == "table" and not (meta and rawget(meta, "__tostring"))
end

local contents

---A value inside a table, on one line.
---@param value any
---@param depth integer
---@return string
local function inner(value, depth)
  if type(value) == "string" then return ("%q"):format(require("data.show").excerpt(value, 200)) end
  if type(value) == "function" then return "function" end
  if is_plain(value) then return depth < MOST_DEPTH and contents(value, depth + 1) or "{...}" end
  return (tostring(value):gsub("\n.*", " ..."))
end

---The list part in order, then the other keys sorted.
---@param t table
---@param depth integer
---@return string
function contents(t, depth)
  local items, others, listed = {}, {}, 0
  while rawget(t, listed + 1) ~= nil do
    listed = listed + 1
    items[#items + 1] = listed <= MOST_ITEMS and inner(t[listed], depth) or nil
  end
  for key in next, t do
    if not (math.type(key) == "integer" and key >= 1 and key <= listed) then others[#others + 1] = key end
  end
  local labels = {}
  for _, key in ipairs(others) do
    local named = type(key) == "string" and key:find "^[%a_][%w_]*$"
    labels[named and key or ("[%s]"):format(is_plain(key) and tostring(key) or inner(key, depth))] = key
  end
  for _, label in ipairs(check.sorted_keys(labels)) do
    if #items == MOST_ITEMS then break end
    items[#items + 1] = ("%s = %s"):format(label, inner(t[labels[label]], depth))
  end
  if #items == 0 then return "{}" end
  if listed + #others > #items then items[#items + 1] = ("... (%d in all)"):format(listed + #others) end
  local line = ("{ %s }"):format(table.concat(items, ", "))
  local tall = depth == 1 and #line > WIDTH and #line > 12 * #items
  return tall and ("{\n  %s\n}"):format(table.concat(items, ",\n  ")) or line
end

---@param value any
---@return string
local function outer(value)
  local signature = require("help.lookup").signature_of(value)
  return signature or is_plain(value) and contents(value, 1) or tostring(value)
end

---@param values { n: integer }
---@return string
return function(values)
  local texts, separator = {}, "\t"
  for i = 1, values.n do
    texts[i] = outer(values[i])
    if texts[i]:find "\n" then separator = "\n" end
  end
  return table.concat(texts, separator)
end
