return {
  job = "fit a thin plate and 3 linear covariates to n sites in 2-D, lambda by REML",
  sizes = { 150000, 1000000 },
  make = function(rng, n)
    local inputs, truth = require("tests.bench.samples").surface(rng, n)
    inputs.Z = rng:normal(n, 3)
    inputs.shifted = inputs.z + inputs.Z * data.vector { 1, -2, 0.5 }
    return inputs, truth
  end,
  peer = { name = "no covariates", script = "peer.lua", packages = {} },
  goal = 0.5,
  tolerance = 2e-3, -- half a standard error: the two searches stop at slightly different lambdas
}
