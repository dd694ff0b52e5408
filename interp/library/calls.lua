-- The Lua half of the C API. Loading it makes the state ready; library.c calls its functions.
local api = require "interp.api"
local check = require "base.check"
local explain = require "help.explain"
local note = require "base.note"
local parcel = require "interp.library.parcel"
local progress = require "base.progress"
local spelling = require "help.spelling"

local calls = {
  explain = explain,
  table = api.data.table,
  ---@type table<integer, any> the fitted functions that the host holds
  functions = {},
  ---@type string[] of the present call
  notes = {},
}

local last_handle = 0

---What a call returns to the host, who holds each fitted function in it from now on.
---@param values { n: integer }
---@return Parcel[]
local function hand_over(values)
  local parcels, functions = {}, {}
  for k = 1, values.n do
    parcels[k] = parcel.of(values[k], functions)
  end
  for _, each in ipairs(functions) do
    last_handle = last_handle + 1
    calls.functions[last_handle] = each.content
    each.content = last_handle
  end
  return parcels
end

---@param handle integer
---@return any
function calls.held(handle)
  return calls.functions[handle] or check.fail("the state has no function %d; it may have been released", handle)
end

---@param path string
---@return Parcel
function calls.load(path)
  local value = api.data.read(path)
  if not parcel.is_fitted(value) then check.fail("%s holds no fitted function", path) end
  return hand_over(table.pack(value))[1]
end

---@param g any
---@param path string
---@return Parcel
function calls.save(g, path)
  if not path:lower():gsub("%.gz$", ""):find "%.json$" then
    check.fail("cannot write %s: the name of a saved function ends in .json", path)
  end
  api.data.write(path, g)
  return { type = "nil" }
end

---By batten_quantity.
local QUANTITIES = {
  [0] = function(g, sites) return g(sites) end,
  function(g, sites) return g:gradient(sites) end,
  function(g, sites) return g:stderr(sites) end,
}

---@param g any
---@param quantity integer
---@param sites any
---@return Parcel
function calls.evaluate(g, quantity, sites)
  local evaluate = QUANTITIES[quantity] or check.fail("%d is no quantity", quantity)
  return hand_over(table.pack(evaluate(g, sites)))[1]
end

---@param code string
---@param globals? table
---@param wanted boolean whether the host takes the results
---@return Parcel
function calls.run(code, globals, wanted)
  globals = globals or {}
  if type(globals) ~= "table" or getmetatable(globals) or globals[1] ~= nil then
    check.fail "the globals must be a record"
  end
  local chunk, problem = load(code, "=code", "t", setmetatable(globals, { __index = _G }))
  if not chunk then error(problem, 0) end
  spelling.forget()
  local results = table.pack(chunk())
  return { type = "list", content = wanted and hand_over(results) or {} }
end

for name, value in pairs(api) do
  _G[name] = value
end
spelling.watch_globals()
rawset(os, "exit", function() check.fail "os.exit would end the program that runs this script; use return or error" end)
progress.silence()
note.listen(
  function(sentence, label)
    calls.notes[#calls.notes + 1] = label == "note" and sentence or ("%s: %s"):format(label, sentence)
  end
)

return calls
