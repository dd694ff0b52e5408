local path = require "tests.bench.path"

return path.row(path.logistic, {
  job = "the logistic lasso on n rows and 500 correlated columns at 100 lambdas, down to 1/100 of the largest",
  sizes = { 20000 },
  shape = function() return 500, 25 end,
  correlation = 0.5,
  depth = 100,
  peer = { name = "glmnet", script = "peer.R", packages = { "r-base", "r-glmnet" } },
  goal = 2,
  tolerance = 0.1, -- the peer has its default threshold, and stops short of the optimum
})
