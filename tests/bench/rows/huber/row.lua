local samples = require "tests.bench.samples"

return {
  job = "Huber regression of n rows on 50 columns and an intercept, delta given",
  sizes = { 200000 },
  make = function(rng, n)
    local inputs, truth = samples.regression(rng, n, 50)
    inputs.delta = data.vector { 1.5 }
    return inputs, truth
  end,
  objective = function(inputs, answers)
    return loss.huber(samples.linear(inputs.X, answers) - inputs.y, inputs.delta[1])
  end,
  peer = { name = "SciPy L-BFGS-B", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 2,
  gap = 1e-8,
  tolerance = 3e-4, -- an objective within 1e-8 fixes the coefficients to about its square root
}
