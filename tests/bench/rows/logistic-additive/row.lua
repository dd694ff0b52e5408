return {
  job = "fit a sum of 8 splines to n yes-or-no responses, each lambda by REML",
  sizes = { 200000 },
  make = function(rng, n)
    local inputs, truth = require("tests.bench.samples").additive(rng, n, 8)
    local eta = 0
    for j = 1, 8 do eta = eta + sin(j * (inputs["x" .. j] + 1)) end
    inputs.y = (logistic(eta) - rng:uniform(n)):above(0)
    return inputs, truth
  end,
  peer = { name = "mgcv bam", script = "peer.R", packages = { "r-base", "r-mgcv" } },
  goal = 5,
  tolerance = 0.05, -- one standard error of the sum: each side has its own knots
}
