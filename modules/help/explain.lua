-- The message handler for a user's code: an error becomes text that points at the user's line.
local spelling = require "help.spelling"

local MOST_FRAMES, MOST_LEVELS = 10, 200 -- a runaway recursion has far more of both

---@param value any what was raised
---@return string
local function as_text(value)
  local meta = debug.getmetatable(value)
  if type(value) ~= "table" or (meta and meta.__tostring) then
    local ok, text = pcall(tostring, value)
    if ok and value ~= nil then return text end
  elseif type(rawget(value, "message")) == "string" then
    return value.message
  end
  return ("error raised with a %s value"):format(type(value))
end

---The active calls of Lua code that is not Batten's, innermost first.
---@return debuginfo[]
---@return integer? level of the first, as the caller counts it
local function user_frames()
  local frames, first = {}, nil
  for level = 2, MOST_LEVELS do
    local frame = debug.getinfo(level, "Sln")
    if not frame then break end
    if frame.currentline > 0 and not frame.source:find "^=%[batten%]" then
      frames[#frames + 1], first = frame, first or level - 1
    end
  end
  return frames, first
end

---@param frame debuginfo
---@return string
local function place(frame) return ("%s:%d"):format(frame.short_src, frame.currentline) end

---@param frames debuginfo[]
---@return string
local function traceback(frames)
  local lines = {}
  for index = 1, math.min(#frames, MOST_FRAMES) do
    local frame = frames[index]
    local name = frame.name and frame.name ~= "?" and (", in '%s'"):format(frame.name) or ""
    lines[index] = ("\n  %s %s%s"):format(index == 1 and "at" or "from", place(frame), name)
  end
  return table.concat(lines) .. (#frames > MOST_FRAMES and "\n  ..." or "")
end

---@param value any what was raised
---@param names? string[] the user's variables, where there are more than the globals
---@return string
return function(value, names)
  local message, frames, level = as_text(value), user_frames()
  if level then message = message .. spelling.advice(message, level, names) end
  local located = message:find "^[^\n]-:%d+: " and not message:find "^%[batten%]"
  if frames[1] and not located then message = place(frames[1]) .. ": " .. message end
  return #frames > 1 and message .. traceback(frames) or message
end
