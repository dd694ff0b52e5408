return {
  job = "fit a sum of 8 splines to n rows, each lambda by REML",
  sizes = { 200000 },
  make = function(rng, n) return require("tests.bench.samples").additive(rng, n, 8) end,
  peer = { name = "mgcv bam", script = "peer.R", packages = { "r-base", "r-mgcv" } },
  goal = 5,
  tolerance = 0.02, -- the peer rounds each site to one of 1,000 values, which moves the sum by up to this
}
