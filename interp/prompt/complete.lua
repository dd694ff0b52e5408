-- Tab: completes names, fields, methods, columns, options, and within quotes columns, choices and paths.
-- To find what stands before a dot it follows names and indices, and never makes a call.
local check = require "base.check"
local lookup = require "help.lookup"
local members = require "help.members"

local MOST_LISTED, NAME = 120, "^[%a_][%w_]*$"
local KEYWORDS = "and break do else elseif end false for function goto if in local nil not or repeat return then true "
  .. "until while"

---The text with its strings and comments blanked, and the place of a quote that is still open.
---@param text string
---@return string code, integer? quote
local function blanked(text)
  local pieces, at = {}, 1
  while true do
    local start, _, mark = text:find("([\"'-])", at)
    if not start then return table.concat(pieces) .. text:sub(at) end
    local stop = start
    if text:find("^%-%-", start) then
      stop = text:find("\n", start) or #text
    elseif mark ~= "-" then
      repeat
        stop = stop + (text:sub(stop, stop) == "\\" and 2 or 1)
      until stop > #text or text:sub(stop, stop) == mark
      if stop > #text then return table.concat(pieces) .. text:sub(at, start - 1), start end
    end
    pieces[#pieces + 1] = text:sub(at, start - 1) .. (stop > start and " " or mark):rep(stop - start + 1)
    at = stop + 1
  end
end

---@param value any
---@param key any
---@return any
local function index(value, key)
  if lookup.class_of(value) or lookup.entry_of(value) then
    local ok, found = pcall(function() return value[key] end)
    return ok and found or nil
  end
  return type(value) == "table" and key ~= nil and rawget(value, key) or nil
end

---The value of the chain of names and indices that ends the text, such as path[3][f] or d["a b"].
---@param text string
---@param scope Scope
---@return any
local function value_ending(text, scope)
  local before, inside = text:match "^(.*)%[([^%[%]]*)%]$"
  if before then
    local key = tonumber(inside) or select(2, inside:match "^%s*([\"'])(.*)%1%s*$")
    return index(value_ending(before, scope), key or value_ending(inside:match "^%s*(.-)%s*$", scope))
  end
  local at, name = text:match "()%f[%w_]([%a_][%w_]*)$"
  if not at then return nil end
  before = text:sub(1, at - 1)
  if not before:find "[^.][.:]$" then return scope:value(name) end
  return index(value_ending(before:sub(1, -2), scope), name)
end

---The place of the innermost bracket that is still open.
---@param code string
---@return integer?
local function open_bracket(code)
  local open = {}
  for at, bracket in code:gmatch "()([%[%](){}])" do
    if bracket:find "[%[({]" then
      open[#open + 1] = at
    else
      open[#open] = nil
    end
  end
  return open[#open]
end

---The entry of the function whose arguments the end of the code is among.
---@param code string
---@param scope Scope
---@return Entry?
local function callee(code, scope)
  local entry = lookup.entry_of(value_ending(code:match "^(.-)%s*$", scope))
  local bracket = not entry and open_bracket(code)
  return entry or bracket and callee(code:sub(1, bracket - 1), scope) or nil
end

---@param code string up to the word
---@param scope Scope
---@return string[]
local function options(code, scope)
  local bracket, names = open_bracket(code), {}
  local entry = bracket and code:sub(bracket, bracket) == "{" and code:find "[{,;]%s*$" and callee(code, scope)
  for i, option in ipairs(entry and entry.options or {}) do
    names[i] = option.name .. " = "
  end
  return names
end

---@param code string up to the quote
---@param word string after it
---@param quote string
---@param scope Scope
---@param editor Editor
---@return string[]
local function quoted(code, word, quote, scope, editor)
  local found, entry = {}, callee(code, scope)
  local function add(list, ending)
    for _, name in ipairs(list) do
      found[#found + 1] = name:gsub("[\\" .. quote .. "]", "\\%0") .. ending
    end
  end
  if code:find "%[%s*$" then
    add(members(value_ending(code:match "^(.*)%[", scope), false), quote .. "]")
  elseif entry and entry.name == "help" then
    add(lookup.names(), quote)
  else
    add(entry and lookup.choices(entry, code:match "([%w_]+)%s*=%s*$") or {}, quote)
    for _, path in ipairs(#found == 0 and editor.glob(word:gsub("[][*?\\]", "\\%0") .. "*") or {}) do
      add({ path }, path:find "/$" and "" or quote)
    end
  end
  return found
end

---What may stand at the end of the text, and the word there.
---@param text string
---@param scope Scope
---@param editor Editor
---@return string[] candidates
---@return string word
---@return string? mark the dot or colon before it
local function candidates(text, scope, editor)
  local code, quote = blanked(text)
  if quote then
    local word = text:sub(quote + 1)
    return quoted(code, word, text:sub(quote, quote), scope, editor), word
  end
  local word = code:match "[%w_\128-\255]*$"
  code = code:sub(1, #code - #word)
  local mark = code:match "[^.]([.:])$"
  if mark then return members(value_ending(text:sub(1, #code - 1), scope), mark == ":"), word, mark end
  local names = options(code, scope)
  if word == "" and #names > 0 then return names, word end
  for _, name in ipairs(names) do
    if name:sub(1, #word) == word and not scope:value(word) then return names, word end
  end
  names = scope:names()
  for keyword in KEYWORDS:gmatch "%a+" do
    names[#names + 1] = keyword
  end
  return names, word
end

---@param names string[] sorted
---@return string
local function common_start(names)
  local first, last, length = names[1], names[#names], 0
  while length < #first and first:byte(length + 1) == last:byte(length + 1) do
    length = length + 1
  end
  while length > 0 and first:find("^[\128-\191]", length + 1) do
    length = length - 1
  end
  return first:sub(1, length)
end

---@param names string[]
---@param width integer
---@return string
local function in_columns(names, width)
  local shown, widest, lines = {}, 0, {}
  for i = 1, math.min(#names, MOST_LISTED) do
    shown[i] = names[i]:gsub("[\"']%]?$", ""):gsub(" $", "")
    widest = math.max(widest, utf8.len(shown[i]) + 2)
  end
  local rows = math.ceil(#shown / math.max(width // widest, 1))
  for i, name in ipairs(shown) do
    local row = (i - 1) % rows + 1
    lines[row] = (lines[row] or "") .. name .. (i + rows <= #shown and (" "):rep(widest - utf8.len(name)) or "")
  end
  lines[#lines + 1] = #names > #shown and ("and %d more"):format(#names - #shown) or nil
  return table.concat(lines, "\n")
end

---@param text string the entry, up to the cursor
---@param width integer of the screen
---@param scope Scope
---@param editor Editor
---@return integer? deleted characters before the cursor
---@return string? inserted
---@return string? listing
return function(text, width, scope, editor)
  if ("\n" .. text):find "\n[ \t]*$" then return 0, "  " end
  local all, word, mark = candidates(text, scope, editor)
  local matching = {}
  for _, name in ipairs(all) do
    if name:sub(1, #word) == word and utf8.len(name) and not name:find "%c" then matching[name] = true end
  end
  local names = check.sorted_keys(matching)
  if #names == 0 then return end
  local common = common_start(names)
  if mark == "." and #names == 1 and not (common:find(NAME) and load("local " .. common)) then
    return utf8.len(word) + 1, ("[%q]"):format(common)
  end
  if mark and not common:find(NAME) then common = word .. common:match("^[%w_\128-\255]*", #word + 1) end
  if #common > #word or #names == 1 then return 0, common:sub(#word + 1) end
  return 0, nil, in_columns(names, width)
end
