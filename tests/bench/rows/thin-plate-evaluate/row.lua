return {
  job = "evaluate a thin plate of 4,000 sites at n others",
  sizes = { 250000 },
  make = function(rng, n)
    local inputs, truth = require("tests.bench.samples").surface(rng, 4000, n)
    inputs.lambda = data.vector { 0.01 }
    return inputs, truth
  end,
  peer = { name = "SciPy", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 40,
  tolerance = 1e-8, -- one linear system, whose condition number is near 1e5
}
