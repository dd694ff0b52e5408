return require("tests.bench.orthant").row {
  job = "least squares on n rows and n / 4 correlated columns, with no coefficient below zero",
  peer = { name = "SciPy", script = "peer.py", packages = { "numpy", "scipy" } },
  goal = 2,
  gap = 1e-12,
  tolerance = 1e-10,
}
