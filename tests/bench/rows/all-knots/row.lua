return {
  job = "fit a cubic spline with a knot at each of n random sites, lambda by REML",
  sizes = { 100000, 1000000 },
  make = require("tests.bench.samples").curve,
  tolerance = 0.015, -- about five standard errors of the fit at the smaller size
}
