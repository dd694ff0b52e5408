local samples = require "tests.bench.samples"

return {
  job = "trend filter of order 2 on a signal of n values, lambda given",
  sizes = { 100000 },
  make = function(rng, n)
    local t = data.linspace(0, 1, n)
    local truth = abs(sin(40 * t)) + 2 * abs(t - 0.4)
    return { y = truth + samples.noise * rng:normal(n), lambda = data.vector { n / 500 } }, truth
  end,
  objective = function(inputs, x) return loss.squared(x - inputs.y) + inputs.lambda[1] * reg.tv(x, 2) end,
  peer = { name = "l1_tf, SciPy", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 10,
  gap = 1e-8,
  tolerance = 1e-3, -- the square root of the peer's gap, which is up to 1e-8 of an objective near 1,000
}
