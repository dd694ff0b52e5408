-- The reference as data. pages/*.txt is the one source of help(), docs/reference.md, editor/batten.lua, the names
-- that luacheck knows and the number of arguments that each function accepts:
--
--   # Title of the page                            first, with its introduction under it
--   = data.zeros(n: integer, m?: integer): Array   a function; `Array:sum(): number` is a method
--   = pi: number                                   a value; `Solution.edf: number` is a field
--   = namespace loss
--   = class Solution s "a solution" "also"         how examples call one, and the __name of each metatable
--   Text, of which the first sentence is the summary. Types are those of LuaLS.
--   - name: type = default -- meaning              an option; those without a default are required
--   @overload fun(x: number): number               an annotation for the editor; an overload is also a signature
--   ! it takes no base                             what to say to an argument too many, in place of the signature
--   > print(1 + 1)  --> 2                          the example. The specs run it, and compare what follows -->
local PAGES = { "program", "arrays", "files", "unknowns", "kernels", "terms", "solving", "results", "plots", "studies" }

---@class Option
---@field name string
---@field type string
---@field default? string
---@field meaning string

---@alias Parameter { name: string, type: string, optional: boolean }

---@class Entry
---@field name string as in `loss.huber` or `Array:sum`
---@field key string its last part
---@field kind "function"|"method"|"value"|"namespace"|"class"
---@field owner? Entry
---@field members Entry[]
---@field parameters Parameter[]
---@field overloads Parameter[][]
---@field advice? string for a call with too many arguments
---@field type_name? string the `__name` of a class's first metatable
---@field type? string of a value, or of what a function returns
---@field variable? string what a class's instances are called
---@field text string[] lines
---@field options Option[]
---@field annotations string[]
---@field example string[] lines
---@field page HelpPage

---@class HelpPage
---@field name string
---@field title string
---@field text string[]
---@field entries Entry[]

---@type { pages: HelpPage[], list: Entry[], named: table<string, Entry>, classes: table<string, Entry> }
local entries = { pages = {}, list = {}, named = {}, classes = {} }

---Splits at the commas that are outside all brackets.
---@param text string
---@return Parameter[]
local function parameters_of(text)
  local found = {}
  local function hide(inside) return (inside:gsub(",", "\0")) end
  for piece in text:gsub("%b()", hide):gsub("%b{}", hide):gmatch "[^,]+" do
    local name, mark, type = piece:gsub("%z", ","):match "^%s*([%w_.]+)(%??): (.+)$"
    found[#found + 1] = { name = assert(name, piece), type = type, optional = mark == "?" }
  end
  return found
end

---@param heading string
---@param page HelpPage
---@return Entry
local function new_entry(heading, page)
  local entry = { members = {}, parameters = {}, text = {}, options = {}, annotations = {}, example = {}, page = page }
  entry.overloads = {}
  local kind, name, rest = heading:match "^(%l+) (%w+)(.*)"
  if kind then
    entry.kind, entry.name, entry.variable = kind, name, rest:match "^ (%w+)"
    for meta_name in rest:gmatch '"(.-)"' do
      entries.classes[meta_name] = entry
      entry.type_name = entry.type_name or meta_name
    end
  else
    entry.name, rest = heading:match "^([%w_.:]*[%w_])(.*)"
    local inside = rest:match "^%b()"
    entry.kind = not inside and "value" or entry.name:find ":" and "method" or "function"
    entry.parameters, entry.type = parameters_of((inside or ""):sub(2, -2)), rest:match("^: (.+)", #(inside or "") + 1)
  end
  local owner = entry.name:match "^(.*)[.:]"
  entry.key, entry.owner = entry.name:match "[%w_]+$", owner and assert(entries.named[owner], heading)
  if owner then table.insert(entry.owner.members, entry) end
  assert(not entries.named[entry.name], heading)
  entries.named[entry.name], entries.list[#entries.list + 1], page.entries[#page.entries + 1] = entry, entry, entry
  return entry
end

---@param line string
---@return Option
local function option_of(line)
  local name, declared, meaning = line:match "^([%w_]+): (.-) %-%- (.+)"
  local type, default = assert(declared, line):match "^(.-) = (.+)"
  return { name = name, type = type or declared, default = default, meaning = meaning }
end

for _, name in ipairs(PAGES) do
  local page = { name = name, text = {}, entries = {} }
  local current = page --[[@as Entry]]
  for line in require("help.pages." .. name):gmatch "[^\n]+" do
    local mark, rest = line:match "^([#=>!-]) (.*)"
    local overload = line:match "^@overload fun(%b())"
    if overload then table.insert(current.overloads, parameters_of(overload:sub(2, -2))) end
    if mark == "#" then
      page.title = rest
    elseif mark == "=" then
      current = new_entry(rest, page)
    elseif mark == "!" then
      current.advice = rest
    elseif mark == "-" then
      table.insert(current.options, option_of(rest))
    else
      table.insert(mark and current.example or line:find "^@" and current.annotations or current.text, rest or line)
    end
  end
  table.insert(entries.pages, page)
end

return entries
