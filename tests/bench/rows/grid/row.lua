return {
  job = "fit a thin plate on a 512 by 512 grid to n scattered sites, lambda by REML",
  sizes = { 100000 },
  make = require("tests.bench.samples").surface,
  tolerance = 0.05, -- about five standard errors of the fit
}
