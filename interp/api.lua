-- The public names: globals in `batten`, and the table that `require "batten"` returns.
local api = {
  clock = require("base.native").clock,
  pi = math.pi,
}

return api
