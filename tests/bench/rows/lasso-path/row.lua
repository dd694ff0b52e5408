local path = require "tests.bench.path"

return path.row(path.squared, {
  job = "solve the lasso on n rows and 10 n correlated columns at 100 lambdas, down to 1/100 of the largest",
  sizes = { 1000 },
  shape = function(n) return 10 * n, n // 20 + 1 end,
  correlation = 0.5,
  depth = 100,
  peer = { name = "glmnet", script = "peer.R", packages = { "r-base", "r-glmnet" } },
  goal = 2,
  tolerance = 0.1, -- the peer has its default threshold, and stops short of the optimum
})
