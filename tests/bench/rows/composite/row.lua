local samples = require "tests.bench.samples"

return {
  job = "insensitive loss + l1 on n rows and 200 columns, each coefficient between -1 and 1",
  sizes = { 4000 },
  make = function(rng, n)
    local X, z = rng:normal(n, 200), samples.sparse(rng, 200, 30)
    return { X = X, y = X * z + rng:normal(n), eps = data.vector { 0.5 }, lambda = data.vector { sqrt(n) } }, z
  end,
  objective = function(inputs, z)
    return loss.insensitive(inputs.X * z - inputs.y, inputs.eps[1]) + inputs.lambda[1] * reg.l1(z)
  end,
  peer = { name = "HiGHS", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 20,
  gap = 1e-8,
  tolerance = 1e-6, -- both end at the vertex
}
