local function shape(t) return logistic(20 * (t - 0.5)) + 0.3 * t end

return {
  job = "Whittaker's smoother of a signal of n values that must rise, lambda given",
  sizes = { 100000 },
  make = require("tests.bench.signals").make(shape, function() return 1e3 end),
  peer = { name = "Clarabel", script = "peer.py", packages = { "numpy", "scipy", "clarabel" } },
  goal = 2,
  seconds = function() return 0.25 * 92 / 150 end,
  megabytes = 500,
  tolerance = 1e-3, -- the square root of the peer's gap
}
