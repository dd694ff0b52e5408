local samples = require "tests.bench.samples"

return {
  job = "median regression of n rows on 50 columns and an intercept",
  sizes = { 200000 },
  make = function(rng, n) return samples.regression(rng, n, 50) end,
  objective = function(inputs, answers) return loss.absolute(samples.linear(inputs.X, answers) - inputs.y) end,
  peer = { name = "quantreg pfn", script = "peer.R", packages = { "r-base", "r-quantreg" } },
  goal = 3,
  gap = 1e-8,
  tolerance = 1e-4, -- a thirtieth of a standard error: the objective is nearly flat between neighbouring vertices
}
