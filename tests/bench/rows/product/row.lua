return {
  job = "fit a product of two splines, 16 by 16, to n rows, each lambda by REML",
  sizes = { 200000 },
  make = function(rng, n) return require("tests.bench.samples").surface(rng, n) end,
  peer = { name = "mgcv bam", script = "peer.R", packages = { "r-base", "r-mgcv" } },
  goal = 3,
  tolerance = 0.02, -- the peer rounds each site to one of 1,000 values, and sums its penalty over knots
}
