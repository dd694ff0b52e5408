local samples = require "tests.bench.samples"

local ROWS_A_LEVEL = 40

return {
  job = "fit a spline on 21 knots and a random effect of n / 40 levels to n rows, by REML",
  sizes = { 200000 },
  make = function(rng, n)
    local vectors, truth = samples.curve(rng, n)
    local count = n // ROWS_A_LEVEL
    local effects = samples.noise * rng:normal(count)
    vectors.group, vectors.at_group = rng:integers(n, count), rng:integers(#truth, count)
    vectors.y = vectors.y + effects:take(vectors.group)
    return vectors, truth + effects:take(vectors.at_group)
  end,
  peer = { name = "lme4", script = "peer.R", packages = { "r-base", "r-lme4" } },
  goal = 10,
  tolerance = 0.03, -- the peer's spline has fixed knots and no penalty
}
