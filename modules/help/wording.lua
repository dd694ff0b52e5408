-- The parts of an entry as words, shared by the terminal, the reference page and the editor's definitions.
local wording = {}

---A member goes by an instance of its class: `s.edf`, `g:band`.
---@param entry Entry
---@return string
function wording.name(entry)
  local variable = entry.owner and entry.owner.variable
  return variable and variable .. entry.name:match "[.:][%w_]+$" or entry.name
end

---As in `data.zeros(n [, m])`, or `minimize{ ... }` for a function of one table.
---@param name string
---@param parameters Parameter[]
---@return string
function wording.call(name, parameters)
  if #parameters == 1 and parameters[1].name == "options" then return name .. "{ ... }" end
  local text = ""
  for i = #parameters, 1, -1 do
    text = (i > 1 and ", " or "") .. parameters[i].name .. text
    if parameters[i].optional then text = (i > 1 and " [%s]" or "[%s]"):format(text) end
  end
  return ("%s(%s)"):format(name, text)
end

---@param entry Entry
---@return string
function wording.signature(entry)
  if entry.kind ~= "function" and entry.kind ~= "method" then return wording.name(entry) end
  return wording.call(wording.name(entry), entry.parameters)
end

---@param entry Entry|HelpPage
---@return string
function wording.text(entry) return table.concat(entry.text, " ") end

---The first sentence.
---@param entry Entry|HelpPage
---@return string
function wording.summary(entry) return (wording.text(entry) .. " "):match "^(.-[^.]%.) " or wording.text(entry) end

---@param option Option
---@return string
function wording.option(option)
  return ("%s (%s)"):format(option.meaning, option.default and "default: " .. option.default or "required")
end

---Breaks text into lines at its spaces.
---@param text string
---@param width integer
---@param first string what the first line starts with
---@param indent? string and the others, if that differs
---@return string
function wording.wrap(text, width, first, indent)
  local lines, line, empty = {}, first, true
  for word in text:gmatch "[^ ]+" do
    if not empty and utf8.len(line) + 1 + utf8.len(word) > width and not word:find "^[-+*>=#]$" then
      lines[#lines + 1], line, empty = line, indent or first, true
    end
    line, empty = line .. (empty and "" or " ") .. word, false
  end
  lines[#lines + 1] = line
  return table.concat(lines, "\n")
end

return wording
