-- Errors at the user's line, and the checks of arguments and options that raise them.
local native = require "base.native"

local check = {}

local MOST_LISTED = 40 -- a few lines of a terminal

---Raises a formatted message at the user's line.
---@param format string
---@param ... any
function check.fail(format, ...) error(native.location() .. format:format(...), 0) end

---How a value is named in a message.
---@param value any
---@return string
function check.describe(value)
  if type(value) == "string" then return ('"%s"'):format(value) end
  if type(value) == "number" then return value ~= value and "NaN" or ("%.15g"):format(value) end
  if type(value) == "boolean" or value == nil then return tostring(value) end
  local meta = getmetatable(value)
  local name = type(meta) == "table" and meta.__name or type(value)
  name = name:gsub("^batten%.", "")
  if name:find "^an? " then return name end
  return (name:find "^[aeiou]" and "an " or "a ") .. name
end

---The edits, counting a swap of neighbours as one, that turn a into b.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local older, old = {}, {}
  for j = 0, #b do
    old[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = math.min(old[j] + 1, row[j - 1] + 1, old[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], older[j - 2] + 1)
      end
    end
    older, old = old, row
  end
  return old[#b]
end

---The first of the known names that are fewest edits away, if any is near.
---@param name any
---@param known string[]
---@return string?
function check.nearest(name, known)
  local word = tostring(name):lower():sub(1, 64)
  local best, least = nil, math.max(1, #word // 3) + 1
  for _, candidate in ipairs(known) do
    local edits = math.abs(#candidate - #word) < least and distance(word, candidate:lower()) or least
    if edits < least then
      best, least = candidate, edits
    end
  end
  return best
end

---Names with commas between, and dots for those beyond the first few dozen.
---@param names string[]
---@return string
function check.listed(names)
  return table.concat(names, ", ", 1, math.min(#names, MOST_LISTED)) .. (#names > MOST_LISTED and ", ..." or "")
end

---The end of a message about an unknown name: the nearest known one, if any is near, and the others.
---@param name any
---@param known string[]
---@return string
function check.suggest(name, known)
  if #known == 0 then return "there are none" end
  local best = check.nearest(name, known)
  local list = check.listed(known)
  return (best and ("did you mean '%s'? Known: %s"):format(best, list)) or ("known: " .. list)
end

---@param map table
---@return string[]
function check.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    if type(key) == "string" then keys[#keys + 1] = key end
  end
  table.sort(keys)
  return keys
end

---Returns the options, or an empty table for nil, after refusing any key that is not known.
---@param who string
---@param options any
---@param known string[]
---@param positional? boolean whether the table may also hold a list
---@return table
function check.options(who, options, known, positional)
  if options == nil then return {} end
  if type(options) ~= "table" or getmetatable(options) then
    check.fail("%s: a table of options expected, got %s", who, check.describe(options))
  end
  for key in pairs(options) do
    local found = positional and math.type(key) == "integer"
    for _, name in ipairs(known) do
      found = found or name == key
    end
    if not found and type(key) ~= "string" then
      check.fail("%s: options go by name, as in { %s = ... }", who, known[1] or "name")
    elseif not found then
      check.fail("%s: unknown option '%s'; %s", who, key, check.suggest(key, known))
    end
  end
  return options
end

---Refuses arguments for which a function has no use. A nil is no argument.
---@param who string
---@param advice string how to call it
---@param ... any
function check.no_more(who, advice, ...)
  local extra = table.pack(...)
  for k = 1, extra.n do
    local value = extra[k]
    local option = type(value) == "table" and not getmetatable(value) and check.sorted_keys(value)[1]
    if option then check.fail("%s: unexpected option '%s'; %s", who, option, advice) end
    if value ~= nil then check.fail("%s: unexpected argument (%s); %s", who, check.describe(value), advice) end
  end
end

---Makes a table of public names raise for a name that it lacks.
---@generic T: table
---@param name string
---@param names T
---@return T
function check.namespace(name, names)
  return setmetatable(names, {
    __index = function(_, key)
      check.fail("%s.%s does not exist; %s", name, tostring(key), check.suggest(key, check.sorted_keys(names)))
    end,
  })
end

---@param who string
---@param what string
---@param value any
---@return number
function check.finite(who, what, value)
  if type(value) ~= "number" or value - value ~= 0 then
    check.fail("%s: %s must be a finite number, not %s", who, what, check.describe(value))
  end
  return value
end

---@param who string
---@param what string
---@param value any
---@return number
function check.positive(who, what, value)
  if type(value) ~= "number" or not (value > 0 and value < math.huge) then
    check.fail("%s: %s must be a positive number, not %s", who, what, check.describe(value))
  end
  return value
end

---@param who string
---@param what string
---@param value any
---@param least integer
---@param most? integer
---@return integer
function check.integer(who, what, value, least, most)
  local whole = type(value) == "number" and math.tointeger(value)
  if not whole or whole < least or whole > (most or math.maxinteger) then
    local range = most and ("from %d to %d"):format(least, most) or ("of at least %d"):format(least)
    check.fail("%s: %s must be a whole number %s, not %s", who, what, range, check.describe(value))
  end
  return whole --[[@as integer]]
end

---@param who string
---@param what string
---@param value any
---@param default boolean
---@return boolean
function check.boolean(who, what, value, default)
  if value == nil then return default end
  if type(value) ~= "boolean" then
    check.fail("%s: %s must be true or false, not %s", who, what, check.describe(value))
  end
  return value
end

return check
