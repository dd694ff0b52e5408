-- Everything that a script can change, remembered so that each run starts from the same state: the tables, upvalues,
-- arrays and generators that can be reached from its globals and from `run`. Batten's own objects, such as unknowns
-- and solutions, do not change and are not entered.
local check = require "base.check"
local inputs = require "study.inputs"
local native = require "study.native"
local tables = require "data.table"

---@param value any
---@return boolean
local function is_ours(value)
  return type(value) == "function" and debug.getinfo(value, "S").source:find "^=%[batten%]" ~= nil
end

---The globals and the namespaces have a metatable of ours too, but one that only looks up or calls.
---@param meta table
---@return boolean
local function is_our_class(meta)
  for _, value in next, meta do
    if is_ours(value) and value ~= rawget(meta, "__call") and value ~= rawget(meta, "__index") then return true end
  end
  return is_ours(rawget(meta, "__index")) and rawget(meta, "__name") ~= nil
end

---@class ScriptState
---@field copies table<any, any> by table, array or generator
---@field metatables table<table, table|false>
---@field upvalues { [1]: function, [2]: integer, [3]: any }[]
---@field positions table<file*, integer>
local State = require "base.class"()

-- Each remembers one value, and passes what it holds to `reach`.
---@type table<string, fun(state: ScriptState, value: any, reach: fun(value: any))>
local remember = {}

function remember.table(state, value, reach)
  local meta = debug.getmetatable(value)
  if meta and is_our_class(meta) and not rawget(meta, "__reason") then return reach(tables.contents(value)) end
  state.copies[value], state.metatables[value] = native.remember(value), meta or false
  reach(meta)
  for key, item in next, value do
    reach(key)
    reach(item)
  end
end

remember["function"] = function(state, value, reach)
  if is_ours(value) then return end
  local about = debug.getinfo(value, "Su")
  for index = 1, about.nups do
    local _, held = debug.getupvalue(value, index)
    if about.what ~= "C" then table.insert(state.upvalues, { value, index, held }) end
    reach(held)
  end
end

function remember.userdata(state, value)
  state.copies[value] = native.remember(value)
  if inputs.opened[value] and io.type(value) == "file" then state.positions[value] = value:seek() end
end

function remember.thread(_, value)
  if coroutine.status(value) == "suspended" then
    check.fail "study: the runs share a coroutine, so each would depend on those before it; create it inside `run`"
  end
end

---@param root function
---@return ScriptState
function State.new(root)
  local state = setmetatable({ copies = {}, metatables = {}, upvalues = {}, positions = {} }, State)
  local seen, waiting = {}, {}
  local function reach(value)
    if remember[type(value)] and not seen[value] then
      seen[value], waiting[#waiting + 1] = true, value
    end
  end
  reach(root)
  reach(_G)
  while waiting[1] do
    local value = table.remove(waiting)
    remember[type(value)](state, value, reach)
  end
  return state
end

local getmetatable, setmetatable, setupvalue = debug.getmetatable, debug.setmetatable, debug.setupvalue

function State:restore()
  native.restore(self.copies)
  for value, meta in next, self.metatables do
    if getmetatable(value) ~= (meta or nil) then setmetatable(value, meta or nil) end
  end
  for _, upvalue in ipairs(self.upvalues) do
    setupvalue(upvalue[1], upvalue[2], upvalue[3])
  end
  for file, position in next, self.positions do
    if io.type(file) == "file" then file:seek("set", position) end
  end
end

return State
