-- Makes public functions refuse arguments beyond their signatures in the help pages, which Lua would drop in silence.
local arities = require "base.arities"
local check = require "base.check"
local native = require "base.native"

local arity = {}

---Only scripts are held to the signatures: Batten's own calls may pass on all that another call returned.
---@param who string
---@param advice string
---@param ... any the arguments that are too many
local function refuse(who, advice, ...)
  local caller = debug.getinfo(3, "S")
  if not (caller and caller.source:find "^=%[batten%]") then check.no_more(who, advice, ...) end
end

---Guards, in place, the functions of a namespace or the methods of a class. A callable table is guarded as a function.
---@generic T: table
---@param owner string the namespace's name, the `__name` of the class, or "" for the globals
---@param functions T
---@return T
function arity.guard(owner, functions)
  for name, limit in pairs(arities[owner] or {}) do
    local holder, key, most = functions, name, limit[1]
    if type(rawget(functions, key)) == "table" then
      holder = getmetatable(functions[key])
      key = "__call"
      most = most + 1
    end
    local fn = rawget(holder, key)
    if fn then holder[key] = native.limited(fn, most, refuse, limit[2], limit[3]) end
  end
  return functions
end

return arity
