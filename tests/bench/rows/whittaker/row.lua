local function shape(t) return sin(3000 * t) + t end

return {
  job = "Whittaker's smoother of order 2 on a signal of n values, lambda given",
  sizes = { 1000000 },
  make = require("tests.bench.signals").make(shape, function() return 1e4 end),
  peer = { name = "SciPy", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 1,
  tolerance = 1e-9, -- the peer loses the condition number, 1e5, in roundings
}
