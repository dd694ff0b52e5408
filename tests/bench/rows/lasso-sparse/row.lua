local path = require "tests.bench.path"

return path.row(path.squared, {
  job = "solve the lasso on n documents and 2.5 n words at 100 lambdas, down to 1/100 of the largest",
  sizes = { 20000 },
  shape = function(n) return 5 * n // 2, n // 40 + 1 end,
  words = 90,
  signal = 20,
  depth = 100,
  peer = { name = "glmnet", script = "peer.R", packages = { "r-base", "r-glmnet" } },
  goal = 2,
  tolerance = 0.5, -- the peer stops short of the optimum, and a rare word's coefficient is loosely held
})
