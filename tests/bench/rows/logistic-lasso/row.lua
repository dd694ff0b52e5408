local path = require "tests.bench.path"

return path.row(path.logistic, {
  job = "the logistic lasso on n rows and 5 n correlated columns at 100 lambdas, down to 1/20 of the largest",
  sizes = { 1000 },
  shape = function(n) return 5 * n, n // 50 + 1 end,
  correlation = 0.5,
  depth = 20,
  peer = { name = "glmnet", script = "peer.R", packages = { "r-base", "r-glmnet" } },
  goal = 2,
  tolerance = 0.1, -- the peer has its default threshold, and stops short of the optimum
})
