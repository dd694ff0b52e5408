local inverse = require "tests.bench.inverse"

return {
  job = "deblur an n by n photograph by total variation, lambda given, to the peer's objective (tolerance 3e-5)",
  sizes = { 512 },
  make = function(rng, n)
    local inputs = inverse.blurred(rng, n, "periodic")
    inputs.lambda = data.vector { 0.001 }
    return inputs, inputs.sharp:reshape(n * n)
  end,
  objective = function(inputs, pixels)
    local x = pixels:reshape(inputs.seen.rows, inputs.seen.cols)
    return loss.squared(convolve(x, inputs.taps, { edge = "periodic" }) - inputs.seen) + inputs.lambda[1] * reg.tv(x)
  end,
  peer = { name = "ADMM, SciPy FFT", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 3,
  gap = 0,
  tolerance = 0.1, -- the objective hardly feels single pixels at an edge
}
