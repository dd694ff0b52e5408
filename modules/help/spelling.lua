-- A misspelt name is just nil in Lua, and fails later as one. This finds the name behind such an error, and the
-- nearest that exists.
local check = require "base.check"

local spelling = {}

-- A statement of several lines fails at one of them, and may have read the name at another.
local NEARBY_LINES = 5

---The global that was last read without having a value, and the line that read it.
local missed, missed_line = nil, 0

---Makes the globals note each read of a name that they lack. It still gives nil.
function spelling.watch_globals()
  setmetatable(_G, {
    __index = function(_, name)
      missed, missed_line = name, (debug.getinfo(2, "l") or {}).currentline or 0
    end,
  })
end

---@param name string
---@param known string[]
---@return string?
function spelling.nearest(name, known)
  local near = #name > 1 and check.nearest(name, known)
  return near ~= name and near or nil
end

---The names and the values, temporary ones too, that a running function can see.
---@param level integer as the caller of `advice` counts it
---@return string[] names, any[] values
local function visible(level)
  local names, values, fn = {}, {}, debug.getinfo(level + 2, "f").func
  for index = 1, math.huge do
    local name, value = debug.getlocal(level + 2, index)
    if not name then break end
    names[#names + 1], values[#values + 1] = name:find "^[%a_]" and name or nil, value
  end
  for index = 1, debug.getinfo(fn, "u").nups do
    local name, value = debug.getupvalue(fn, index)
    names[#names + 1], values[#values + 1] = name, value
  end
  return names, values
end

---The nearest member of the values, the innermost value first.
---@param name string
---@param values any[]
---@param methods boolean
---@return string?
local function nearest_member(name, values, methods)
  local known = {}
  for index = #values, 1, -1 do
    local found = values[index] ~= _G and require "help.members"(values[index], methods) or {}
    table.move(found, 1, #found, #known + 1, known)
  end
  return spelling.nearest(name, known)
end

---@param name string
---@return boolean
local function is_array_method(name)
  for _, method in ipairs(#name > 1 and require "help.members"(require("data.native").zeros(0), true) or {}) do
    if method == name then return true end
  end
  return false
end

---What to add to an error's message, which is mostly nothing.
---@param message string
---@param level integer of the user's innermost call, as the caller counts it
---@param others? string[] further names that the user has
---@return string
function spelling.advice(message, level, others)
  if message:find "attempt to compare .*batten%.array" then
    return "; for 1 or 0 by element, write v:above(c) or v:below(c)"
  end
  if not message:find "%f[%w]nil%f[%W]" then return "" end
  local kind, name = message:match "a nil value %((%a+) '([%w_]+)'%)"
  local names, values = visible(level)
  local near
  if kind == "field" or kind == "method" then
    for _, key in ipairs(kind == "field" and check.sorted_keys(_G) or {}) do
      table.insert(values, 1, _G[key])
    end
    near = nearest_member(name, values, kind == "method")
  elseif kind == "global" or not kind and type(missed) == "string" then
    local lines, unnamed = math.abs(debug.getinfo(level + 1, "l").currentline - missed_line), not kind
    others = others or check.sorted_keys(_G)
    name, missed = name or missed, nil
    if message:find "attempt to call" and is_array_method(name) then
      return ("; it is a method of arrays: write v:%s()"):format(name)
    end
    near = spelling.nearest(name, table.move(others, 1, #others, #names + 1, names))
    if unnamed and (rawget(_G, name) ~= nil or lines > (near and NEARBY_LINES or 0)) then return "" end
    if unnamed then
      return ("; '%s' is not defined%s"):format(name, near and (": did you mean '%s'?"):format(near) or "")
    end
  end
  return near and ("; did you mean '%s'?"):format(near) or ""
end

---Forgets the last miss, before code whose lines are numbered afresh.
function spelling.forget() missed = nil end

return spelling
