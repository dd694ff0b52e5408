local side = require "tests.bench.side"
local sites, z, lambda = data.columns { side.read "x", side.read "y" }, side.read "z", side.read "lambda"[1]

side.report(
  function() return fit(sites, z, { lambda = lambda }) end,
  function(g) return g(side.read "at_x", side.read "at_y") end
)
