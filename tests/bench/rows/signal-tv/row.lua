local function shape(t) return floor(4 * sin(300 * t)) end

return {
  job = "total variation of a signal of n values, lambda given",
  sizes = { 1000000 },
  make = require("tests.bench.signals").make(shape, function() return 5 end),
  peer = { name = "Condat, Numba", script = "peer.py", packages = { "numpy", "numba" } },
  goal = 1,
  tolerance = 1e-9, -- both are exact, but the peer carries its sums through the whole signal
}
