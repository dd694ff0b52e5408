local function shape(t) return 3 * t ^ 2 end

return {
  job = "isotonic regression of a signal of n values",
  sizes = { 1000000 },
  make = require("tests.bench.signals").make(shape),
  peer = { name = "SciPy", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 1,
  tolerance = 1e-12, -- both are exact
}
