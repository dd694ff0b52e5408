local side = require "tests.bench.side"
local X, z = data.columns { side.read "x", side.read "y" }, side.read "z"

side.report(function() return fit(X, z, { lambda = "gcv" }) end,
  function(g) return g(side.read "at_x", side.read "at_y") end)
