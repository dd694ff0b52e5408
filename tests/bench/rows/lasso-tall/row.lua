local path = require "tests.bench.path"

return path.row(path.squared, {
  job = "solve the lasso on n rows and 300 correlated columns at 100 lambdas, down to 1/1000 of the largest",
  sizes = { 50000 },
  shape = function() return 300, 50 end,
  correlation = 0.5,
  depth = 1000,
  peer = { name = "scikit-learn", script = "peer.py", packages = { "numpy", "scikit-learn" } },
  goal = 1,
  tolerance = 0.1, -- the peer has its default threshold, and stops short of the optimum
})
