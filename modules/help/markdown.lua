-- The text of docs/reference.md.
local entries = require "help.entries"
local wording = require "help.wording"

local WIDTH = 120

local INTRODUCTION = [[
# Reference

Every public name, as `help` prints it. Square brackets mark optional arguments, and `-->` shows what a line prints,
rounded.
`make reference` writes this page from `modules/help/pages/`; edit those files.]]

---Escapes what Markdown would take for markup, outside spans of code.
---@param text string
---@return string
local function escaped(text)
  return (
    (text .. "``")
      :gsub("([^`]*)(`[^`]*`)", function(plain, code) return plain:gsub("[*<]", "\\%0") .. code end)
      :sub(1, -3)
  )
end

---@param entry Entry
---@param blocks string[] added to
local function add_entry(entry, blocks)
  local heading = entry.kind == "class" and "### %s" or "### `%s`"
  blocks[#blocks + 1] = heading:format(wording.signature(entry))
    .. (entry.type and (" → `%s`"):format(entry.type) or "")
  blocks[#blocks + 1] = wording.wrap(escaped(wording.text(entry)), WIDTH, "")
  local rows = { "| Option | Default | Meaning |", "|---|---|---|" }
  for _, option in ipairs(entry.options) do
    local meaning = escaped(option.meaning):gsub("|", "\\|")
    rows[#rows + 1] = ("| `%s` | %s | %s |"):format(option.name, option.default or "required", meaning)
  end
  blocks[#blocks + 1] = entry.options[1] and table.concat(rows, "\n")
  blocks[#blocks + 1] = entry.example[1] and ("```lua\n%s\n```"):format(table.concat(entry.example, "\n"))
end

local blocks, links = { INTRODUCTION, "" }, {}
for i, page in ipairs(entries.pages) do
  links[i] = ("- [%s](#%s)"):format(page.title, page.title:lower():gsub("[^%w ]", ""):gsub(" ", "-"))
  blocks[#blocks + 1] = "## " .. page.title
  blocks[#blocks + 1] = wording.wrap(escaped(wording.text(page)), WIDTH, "")
  for _, entry in ipairs(page.entries) do
    add_entry(entry, blocks)
  end
end
blocks[2] = table.concat(links, "\n")

return table.concat(blocks, "\n\n") .. "\n"
