-- The source of the module base.arities, which tools/embed.lua compiles in: how many arguments each public function
-- and method takes, by the longest of its signatures. One whose signatures end in `...` checks its own.
local entries = require "help.entries"
local wording = require "help.wording"

---@param parameters Parameter[]
---@return number
local function count_of(parameters)
  local last = parameters[#parameters]
  if last and last.name == "..." then return math.huge end
  return #parameters
end

---The most arguments of a call, counting a method's object. A class's overloads are those of calling an instance.
---@param entry Entry
---@return number? nil for what cannot be called
local function most_of(entry)
  local most = ({ ["function"] = 0, method = 1 })[entry.kind]
  most = most and most + count_of(entry.parameters)
  for _, parameters in ipairs(entry.overloads) do
    most = math.max(most or 0, count_of(parameters) + (entry.kind == "class" and 1 or 0))
  end
  return most
end

local lines, owners = { "local arities = {}" }, {}
for _, entry in ipairs(entries.list) do
  local owner, key, usage = entry.owner, entry.key, wording.signature(entry)
  if entry.kind == "class" and entry.overloads[1] then
    owner = entry
    key = "__call"
    usage = wording.call(entry.variable, entry.overloads[1])
  end
  local most = most_of(entry)
  if most and most < math.huge then
    local name = owner and (owner.type_name or owner.name) or ""
    if not owners[name] then lines[#lines + 1] = ("arities[%q] = {}"):format(name) end
    owners[name] = true
    local advice = entry.advice or ("it is called as " .. usage)
    local who = entry.kind == "method" and key or entry.type_name or entry.name
    lines[#lines + 1] = ("arities[%q][%q] = { %d, %q, %q }"):format(name, key, most, who, advice)
  end
end

return table.concat(lines, "\n") .. "\nreturn arities"
