-- The text of editor/batten.lua: the public names as definitions for lua-language-server.
local entries = require "help.entries"
local wording = require "help.wording"

local WIDTH = 120

local INTRODUCTION = [[
---@meta
-- Batten's names, for lua-language-server. `make reference` writes this file from modules/help/pages/; edit those.

---@alias ArrayLike Array|Table|number[]|number[][]|Array[]
---@alias Sites ArrayLike|number
---@alias Operand Expression|ArrayLike|number]]

---@param entry Entry
---@return string
local function options_class(entry) return entry.name .. ".options" end

---The class of a function's options. Annotations of fields, such as those of its list part, belong to it.
---@param entry Entry
---@return string
local function options_of(entry)
  local lines = { "---@class " .. options_class(entry) }
  for _, option in ipairs(entry.options) do
    local mark = option.default and "?" or ""
    lines[#lines + 1] = ("---@field %s%s %s # %s"):format(option.name, mark, option.type, wording.option(option))
  end
  for _, annotation in ipairs(entry.annotations) do
    lines[#lines + 1] = annotation:find "^@field" and "---" .. annotation or nil
  end
  return table.concat(lines, "\n")
end

---@param entry Entry
---@param lines string[] added to
local function declare_table(entry, lines)
  lines[#lines + 1] = "---@class " .. (entry.kind == "class" and entry.name or "batten." .. entry.name)
  for _, member in ipairs(entry.members) do
    if member.kind == "value" then
      lines[#lines + 1] = ("---@field %s %s # %s"):format(member.key, member.type, wording.text(member))
    end
  end
  local callable = entry.kind == "function" and ("@overload fun(options: %s)"):format(options_class(entry))
  for _, annotation in ipairs(callable and { callable } or entry.annotations) do
    lines[#lines + 1] = "---" .. annotation
  end
  lines[#lines + 1] = (entry.kind == "class" and "local " or "") .. entry.name .. " = {}"
end

---@param entry Entry
---@param lines string[] added to
local function declare_function(entry, lines)
  local names = {}
  for _, annotation in ipairs(entry.annotations) do
    lines[#lines + 1] = not annotation:find "^@field" and "---" .. annotation or nil
  end
  for i, parameter in ipairs(entry.parameters) do
    local type = parameter.type:gsub("Options", options_class(entry))
    names[i], lines[#lines + 1] =
      parameter.name, ("---@param %s%s %s"):format(parameter.name, parameter.optional and "?" or "", type)
  end
  lines[#lines + 1] = entry.type and "---@return " .. entry.type
  lines[#lines + 1] = ("function %s(%s) end"):format(entry.name, table.concat(names, ", "))
end

---@param entry Entry
---@return string
local function definition(entry)
  local lines = { wording.wrap(wording.text(entry), WIDTH, "---") }
  lines[2] = entry.example[1] and ("---```lua\n---%s\n---```"):format(table.concat(entry.example, "\n---"))
  if entry.kind == "value" then
    lines[#lines + 1] = ("---@type %s\n%s = nil"):format(entry.type, entry.name)
  elseif entry.kind == "class" or entry.members[1] then
    declare_table(entry, lines)
  else
    declare_function(entry, lines)
  end
  return table.concat(lines, "\n")
end

local blocks = { INTRODUCTION }
for _, entry in ipairs(entries.list) do
  blocks[#blocks + 1] = entry.options[1] and options_of(entry)
  blocks[#blocks + 1] = not (entry.kind == "value" and entry.owner) and definition(entry) or nil
end

return table.concat(blocks, "\n\n") .. "\n"
