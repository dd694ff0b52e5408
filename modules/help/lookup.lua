-- Finds the entries for a value or a name.
local api = require "help.public"
local check = require "base.check"
local entries = require "help.entries"
local lazy = require "base.lazy"
local wording = require "help.wording"

local lookup = {}

---The class that a value is an instance of.
---@param value any
---@return Entry?
function lookup.class_of(value)
  local meta = debug.getmetatable(value)
  return meta and entries.classes[rawget(meta, "__name")]
end

---An instance of each class that has methods, to find them by.
---@return table<string, any>
local function instances()
  local v = api.variable()
  return {
    Array = api.data.zeros(0),
    SparseMatrix = api.data.sparse({}, {}, {}, 0, 0),
    Random = api.data.random(1),
    Expression = v,
    Term = api.loss.squared(v),
    Unknown = api.space.spline(),
    Kernel = api.kernel.thin_plate(),
    Fitted = setmetatable({}, require "model.fitted"),
    Outputs = setmetatable({}, require "model.outputs"),
    Several = setmetatable({}, require "model.several"),
    Solution = setmetatable({}, require "model.solution"),
  }
end

---The public function, method or namespace of each entry that has one.
---@type fun(): table<Entry, any>
lookup.values = lazy(function()
  local found = {}
  local owners = instances()
  for _, entry in ipairs(entries.list) do
    local owner = entry.owner and (owners[entry.owner.name] or api[entry.owner.name]) or not entry.owner and api
    if owner and entry.kind ~= "value" and entry.kind ~= "class" then found[entry] = owner[entry.key] end
  end
  return found
end)

---The entry of a public function, method or namespace.
---@param value any
---@return Entry?
function lookup.entry_of(value)
  for _, entry in ipairs(entries.list) do
    if value ~= nil and rawequal(lookup.values()[entry], value) then return entry end
  end
end

---@param value any
---@return string?
function lookup.signature_of(value)
  local entry = lookup.entry_of(value)
  if not entry or entry.kind == "namespace" then return nil end
  return ("%s: %s"):format(wording.signature(entry), (wording.summary(entry):gsub("`", "")))
end

---Every name that help answers to, besides the last parts of names.
---@return string[]
function lookup.names()
  local names = {}
  for _, entry in ipairs(entries.list) do
    names[#names + 1] = wording.name(entry)
  end
  for _, page in ipairs(entries.pages) do
    names[#names + 1] = not entries.named[page.name] and page.name or nil
  end
  return names
end

---The strings that an option may be, or else those that a function's arguments may be.
---@param entry Entry
---@param option? string
---@return string[]
function lookup.choices(entry, option)
  local found = {}
  for _, slot in ipairs(option and entry.options or entry.parameters) do
    for choice in (slot.name == (option or slot.name) and slot.type or ""):gmatch '"(.-)"' do
      found[#found + 1] = choice
    end
  end
  return found
end

---@param test fun(entry: Entry): any
---@return Entry[]
local function where(test)
  local found = {}
  for _, entry in ipairs(entries.list) do
    found[#found + 1] = test(entry) and entry or nil
  end
  return found
end

---The entries that a name means: the one that has it in full, or else all that end in its last part.
---@param name string
---@return Entry[]
function lookup.named(name)
  local exact = where(function(entry) return entry.name == name or wording.name(entry) == name end)
  local key = name:match "[%w_]*$":lower()
  return exact[1] and exact or where(function(entry) return entry.key:lower() == key end)
end

---The entries whose text or options hold the words.
---@param words string
---@return Entry[]
function lookup.mentioning(words)
  return where(function(entry)
    local text = entry.name .. " " .. wording.text(entry)
    for _, option in ipairs(entry.options) do
      text = ("%s %s %s"):format(text, option.name, option.meaning)
    end
    return text:lower():find(words:lower(), 1, true)
  end)
end

---@param name string
---@return string?
function lookup.nearest(name)
  local keys = {}
  for i, entry in ipairs(entries.list) do
    keys[i] = entry.key
  end
  local key = check.nearest(name:match "[%w_]*$", keys)
  return check.nearest(name, lookup.names()) or key and wording.name(lookup.named(key)[1])
end

return lookup
