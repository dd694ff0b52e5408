return {
  job = "fit the median of n scattered sites in 2-D by a thin plate, lambda chosen",
  sizes = { 100000 },
  make = require("tests.bench.samples").surface,
  tolerance = 0.05, -- about five standard errors of the fit
}
