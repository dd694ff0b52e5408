-- What Batten tells the user that is not a result. It goes to standard error, unless someone is listening.
local progress = require "base.progress"

---@alias NoteListener fun(sentence: string, label: string)

---@type NoteListener
local function print_note(sentence, label)
  progress.erase()
  io.stderr:write(label, ": ", sentence, "\n")
end

local listener = print_note

---@class Note
---@overload fun(sentence: string, label?: string)
local note = setmetatable({}, {
  __call = function(_, sentence, label) listener(sentence, label or "note") end,
})

---Hands every note from now on to the listener, and prints none.
---@param new NoteListener
---@return NoteListener before to be passed here in its turn
function note.listen(new)
  local before = listener
  listener = new
  return before
end

return note
