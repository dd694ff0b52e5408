-- The text that help() prints.
local check = require "base.check"
local entries = require "help.entries"
local lookup = require "help.lookup"
local wording = require "help.wording"

local WIDTH, LABEL_WIDTH = 80, 36

---@param text string
---@param first string
---@param indent? string
---@return string
local function wrap(text, first, indent) return wording.wrap(text:gsub("`", ""), WIDTH, first, indent) end

---Text beside a label, or under one that is too long.
---@param label string
---@param text string
---@param width integer
---@return string
local function labelled(label, text, width)
  local indent = (" "):rep(width + 4)
  if #label > width then return ("  %s\n%s"):format(label, wrap(text, indent)) end
  return wrap(text, "  " .. label .. (" "):rep(width - #label + 2), indent)
end

---@param list Entry[]
---@return string
local function summaries(list)
  local lines, width = {}, 0
  for _, entry in ipairs(list) do
    local length = #wording.signature(entry)
    width = math.max(width, length <= LABEL_WIDTH and length or 0)
  end
  for i, entry in ipairs(list) do
    lines[i] = labelled(wording.signature(entry), wording.summary(entry), width)
  end
  return table.concat(lines, "\n")
end

---@param entry Entry
---@return string
local function in_full(entry)
  local blocks =
    { wording.signature(entry) .. (entry.type and " -> " .. entry.type or ""), wrap(wording.text(entry), "  ") }
  local lines, width = {}, 0
  for _, option in ipairs(entry.options) do
    width = math.max(width, #option.name)
  end
  for i, option in ipairs(entry.options) do
    lines[i] = labelled(option.name, wording.option(option), width)
  end
  blocks[#blocks + 1] = lines[1] and table.concat(lines, "\n")
  blocks[#blocks + 1] = entry.members[1] and summaries(entry.members)
  blocks[#blocks + 1] = entry.example[1] and "    " .. table.concat(entry.example, "\n    ")
  return table.concat(blocks, "\n\n")
end

---@return string
local function overview()
  local lines = {}
  for _, page in ipairs(entries.pages) do
    local names = {}
    for _, entry in ipairs(page.entries) do
      local listed = entry.kind ~= "namespace" and not (entry.owner and entry.owner.kind == "class")
      names[#names + 1] = listed and entry.name or nil
    end
    lines[#lines + 1] = labelled(page.name, table.concat(names, " "), 8)
  end
  return ("Batten's names, by topic:\n\n%s\n\n%s"):format(
    table.concat(lines, "\n"),
    wrap(
      'Try help "fit", help(loss.huber), help(s) for any value s, help "arrays" for a topic, '
        .. 'or help "monotone" to search.',
      ""
    )
  )
end

---@param name string
---@return string
local function about_name(name)
  for _, page in ipairs(entries.named[name] and {} or entries.pages) do
    if page.name == name:lower() then
      return ("%s\n\n%s\n\n%s"):format(page.title, wrap(wording.text(page), "  "), summaries(page.entries))
    end
  end
  local found = lookup.named(name)
  local texts = {}
  for i, entry in ipairs(found) do
    texts[i] = in_full(entry)
  end
  if texts[1] then return table.concat(texts, "\n\n") end
  local near = lookup.nearest(name)
  found = lookup.mentioning(name)
  if found[1] then return ("Entries that mention '%s':\n\n%s"):format(name, summaries(found)) end
  return ("Nothing is called '%s'; %s"):format(
    name,
    near and ("did you mean '%s'?"):format(near) or "help() lists the names."
  )
end

---@param ... any nothing, a name, or a value
---@return string
return function(...)
  local subject = ...
  if select("#", ...) == 0 or subject == "" then return overview() end
  if subject == nil then check.fail 'help: got nil; put a name in quotes to search for it, as in help "spline"' end
  if type(subject) == "string" then return about_name(subject:match "^%s*(.-)[%s(){}]*$") end
  local entry = lookup.entry_of(subject) or lookup.class_of(subject) or subject == math.pi and entries.named.pi
  if entry then return in_full(entry) end
  return ("This is %s, with no entry of its own; help() lists Batten's names."):format(
    type(subject) == "number" and "a number" or check.describe(subject)
  )
end
