-- The public names: globals in `batten`, and the table that `require "batten"` returns.
local api = {
  clock = require("base.native").clock,
  help = function(...) print(require "help.terminal"(...)) end,
}

for _, module in ipairs { "data.api", "linalg.api", "model.api", "plot.api", "study.api" } do
  for name, value in pairs(require(module)) do
    api[name] = value
  end
end

return api
