return {
  job = "fit a thin plate to n sites in 2-D, lambda by GCV",
  sizes = { 3000 },
  make = require("tests.bench.samples").surface,
  peer = { name = "R fields", script = "peer.R", packages = { "r-base", "r-fields" } },
  goal = 10,
  tolerance = 2e-3, -- one criterion, whose flat minimum each side finds to a few percent of lambda
}
