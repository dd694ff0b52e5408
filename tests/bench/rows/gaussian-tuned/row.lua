return {
  job = "fit a Gaussian kernel to n sites in 2-D, width and lambda tuned",
  sizes = { 2000 },
  make = require("tests.bench.samples").surface,
  peer = { name = "scikit-learn", script = "peer.py", packages = { "numpy", "scikit-learn" } },
  goal = 10,
  tolerance = 0.01, -- half the fit's standard error: the peer subtracts the mean, where REML estimates it
}
