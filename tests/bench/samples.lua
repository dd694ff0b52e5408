-- The rows' data: noisy values of a known function at random sites.
-- Each returns the named vectors for both sides, and the true values at the sites where answers are asked for.
local samples = { noise = 0.1 }

local CHECKS = 1000

function samples.curve(rng, n)
  local function truth(x) return sin(12 * (x + 0.2)) / (x + 0.2) * 0.3 end
  local x, at_x = rng:uniform(n), data.linspace(0.02, 0.98, CHECKS)
  return { x = x, y = truth(x) + samples.noise * rng:normal(n), at_x = at_x }, truth(at_x)
end

function samples.surface(rng, n, checks)
  local function truth(x, y) return sin(6 * x) * cos(4 * y) + exp(-30 * ((x - 0.3) ^ 2 + (y - 0.6) ^ 2)) end
  local function inside() return 0.02 + 0.96 * rng:uniform(checks or CHECKS) end
  local x, y = rng:uniform(n), rng:uniform(n)
  local z = truth(x, y) + samples.noise * rng:normal(n)
  local at_x, at_y = inside(), inside()
  return { x = x, y = y, z = z, at_x = at_x, at_y = at_y }, truth(at_x, at_y)
end

-- y is a sum of waves, one in each of x1, x2, ..., each quicker than the last.
function samples.additive(rng, n, terms)
  local vectors, truth = { y = samples.noise * rng:normal(n) }, 0
  for j = 1, terms do
    local x, at_x = rng:uniform(n), 0.02 + 0.96 * rng:uniform(CHECKS)
    vectors["x" .. j], vectors["at_x" .. j] = x, at_x
    vectors.y, truth = vectors.y + sin(j * (x + 1)), truth + sin(j * (at_x + 1))
  end
  return vectors, truth
end

-- p coefficients, of which `count` are not zero.
function samples.sparse(rng, p, count)
  local z, places = data.zeros(p), rng:permutation(p)
  for k = 1, count do
    z[places[k]] = rng:normal()
  end
  return z
end

-- Normal columns with a common factor, which gives each pair that correlation.
function samples.correlated(rng, n, p, correlation)
  return sqrt(1 - correlation) * rng:normal(n, p) + sqrt(correlation) * rng:normal(n, 1) * data.ones(1, p)
end

-- A linear model with an intercept and p slopes, under Student's noise with 3 degrees of freedom.
function samples.regression(rng, n, p)
  local X, truth = rng:normal(n, p), rng:normal(p + 1)
  local noise = rng:normal(n) / sqrt(rng:normal(n, 3) ^ 2 * data.ones(3) / 3)
  return { X = X, y = samples.linear(X, truth) + noise }, truth
end

function samples.linear(X, coefficients) return coefficients[1] + X * coefficients:slice(2) end

return samples
