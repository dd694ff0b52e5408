-- The public names: globals in `batten`, and the table that `require "batten"` returns.
local arity = require "base.arity"
local native = require "data.native"
local api = require "help.public"

api.clock = require("base.native").clock
function api.help(...) print(require "help.terminal"(...)) end

for _, module in ipairs { "linalg.api", "data.api", "model.api", "plot.api", "study.api" } do
  for name, value in pairs(require(module)) do
    if type(value) == "table" then arity.guard(name, value) end
    api[name] = value
  end
end

-- Last, since several modules give arrays methods.
arity.guard("batten.array", native.methods)
arity.guard("batten.random", getmetatable(native.random(0)).__index)

return arity.guard("", api)
