return {
  job = "fit a thin plate to n sites in 2-D, lambda given, by the direct solver",
  sizes = { 8000 },
  make = function(rng, n)
    local inputs, truth = require("tests.bench.samples").surface(rng, n)
    inputs.lambda = data.vector { 0.01 }
    return inputs, truth
  end,
  peer = { name = "NumPy with LU", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 1.5,
  tolerance = 1e-8, -- one linear system, whose condition number is near 1e5
}
