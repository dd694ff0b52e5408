return require("tests.bench.orthant").row {
  job = "least squares on n rows and n / 4 correlated columns, with coefficients that are shares of 1",
  peer = { name = "SciPy", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 2,
  gap = 1e-8, -- the peer meets the sum only nearly
  tolerance = 1e-7,
}
