local samples = require "tests.bench.samples"

return {
  job = "support vector regression on n sites in 2-D, with a Gaussian kernel",
  sizes = { 8000 },
  make = function(rng, n)
    local inputs, truth = samples.surface(rng, n)
    inputs.width, inputs.eps, inputs.lambda = data.vector { 0.15 }, data.vector { 0.05 }, data.vector { 0.5 }
    return inputs, truth
  end,
  peer = { name = "scikit-learn", script = "peer.py", packages = { "numpy", "scikit-learn" } },
  goal = 3,
  tolerance = 5e-3, -- the peer stops when its optimality conditions hold to 1e-3, in the units of z
}
