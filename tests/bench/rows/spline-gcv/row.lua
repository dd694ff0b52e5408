return {
  job = "fit a cubic spline to n unsorted sites, lambda by GCV",
  sizes = { 1000000 },
  make = require("tests.bench.samples").curve,
  peer = { name = "R smooth.spline", script = "peer.R", packages = { "r-base" } },
  goal = 10,
  tolerance = 3e-3, -- four standard errors of the fit: each side picks its own knots
}
