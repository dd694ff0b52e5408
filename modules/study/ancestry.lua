-- What Linux tells about this process and those that started it. Launchers' variables are inherited, and so say
-- less than it seems: these are the facts behind them.
local ancestry = {}

---@class Process
---@field id integer
---@field parent integer
---@field has_terminal boolean
---@field command string its words, each followed by a space

---@param path string
---@return string?
local function contents(path)
  local file <close> = io.open(path, "rb")
  return file and file:read "a"
end

---@param id integer|"self"
---@return Process? process nil if there is none, or it is hidden
function ancestry.process(id)
  local status = contents(("/proc/%s/stat"):format(id)) or ""
  local own, parent, terminal = status:match "^(%d+) %(.*%) %S+ (%d+) %S+ %S+ (%S+)"
  if not own then return nil end
  local command = contents(("/proc/%s/cmdline"):format(id)) or ""
  return {
    id = tonumber(own),
    parent = tonumber(parent),
    has_terminal = terminal ~= "0",
    command = command:gsub("%z", " "),
  }
end

---What a pattern captures in the command of the nearest process that it matches, from this one upwards.
---@param pattern string
---@return string?
function ancestry.nearest(pattern)
  local process = ancestry.process "self"
  while process and not process.command:find(pattern) do
    process = ancestry.process(process.parent)
  end
  return process and process.command:match(pattern)
end

return ancestry
