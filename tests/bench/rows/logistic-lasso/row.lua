local samples = require "tests.bench.samples"

-- The answers are the coefficients at these places on the path, one after another.
local CHECKED = { 25, 50, 75, 100 }

return {
  job = "solve the logistic lasso on n rows and 5 n columns at 100 lambdas, down to a twentieth of the largest",
  sizes = { 1000 },
  make = function(rng, n)
    local p = 5 * n
    local X, z = rng:normal(n, p), samples.sparse(rng, p, n // 50 + 1)
    local y, truth = (logistic(X * z) - rng:uniform(n)):above(0), {}
    local largest = 2 * abs(X:t() * (y - 0.5)):max()
    for k = 1, #CHECKED do table.move(z:totable(), 1, p, (k - 1) * p + 1, truth) end
    local lambda = data.geomspace(largest, largest / 20, 100)
    return { X = X, y = y, lambda = lambda, checked = data.vector(CHECKED) }, data.vector(truth)
  end,
  objective = function(inputs, answers)
    local sum, p = 0, inputs.X.cols
    for k, place in ipairs(CHECKED) do
      local z = answers:slice((k - 1) * p + 1, k * p)
      sum = sum + loss.logistic(inputs.X * z, inputs.y) + inputs.lambda[place] * reg.l1(z)
    end
    return sum
  end,
  peer = { name = "glmnet", script = "peer.R", packages = { "r-base", "r-glmnet" } },
  goal = 2,
  gap = 1e-10,
  tolerance = 0.01, -- the peer has its default threshold, and stops short of the optimum
}
