local samples = require "tests.bench.samples"

-- The answers are the coefficients at these places on the path, one after another.
local CHECKED = { 25, 50, 75, 100 }

return {
  job = "solve the lasso on n rows and 10 n columns at 100 lambdas, down to a hundredth of the largest",
  sizes = { 1000 },
  make = function(rng, n)
    local p = 10 * n
    local X, z = rng:normal(n, p), samples.sparse(rng, p, n // 20 + 1)
    local y, truth = X * z + 3 * rng:normal(n), {}
    local largest = 2 * abs(X:t() * y):max()
    for k = 1, #CHECKED do table.move(z:totable(), 1, p, (k - 1) * p + 1, truth) end
    local lambda = data.geomspace(largest, largest / 100, 100)
    return { X = X, y = y, lambda = lambda, checked = data.vector(CHECKED) }, data.vector(truth)
  end,
  objective = function(inputs, answers)
    local sum, p = 0, inputs.X.cols
    for k, place in ipairs(CHECKED) do
      local z = answers:slice((k - 1) * p + 1, k * p)
      sum = sum + loss.squared(inputs.X * z - inputs.y) + inputs.lambda[place] * reg.l1(z)
    end
    return sum
  end,
  peer = { name = "glmnet", script = "peer.R", packages = { "r-base", "r-glmnet" } },
  goal = 3,
  gap = 1e-14,
  tolerance = 1e-3, -- the peer stops when its steps are small, which near saturation is some way from the optimum
}
