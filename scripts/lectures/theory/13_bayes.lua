-- The Bayesian reading
-- Take exp(−λφ[f] / 2σ²) as the prior: a Gaussian process of covariance σ²G / λ. With Gaussian noise, the regularized
-- fit is the mean of the posterior. Samples of the posterior gather at the data, and return to the prior far away.
local rng, G, lambda = data.random(4), kernel.gaussian(0.7), 0.01
local x, t = data.vector { 0.5, 1, 1.3, 2, 2.4, 3, 5, 5.3, 6 }, data.linspace(0, 10, 101)
local y = sin(1.5 * x) + 0.1 * rng:normal(#x)
local g, s = fit(x, y, { kernel = G, degree = -1, lambda = lambda })

local amplitude = s.sigma / sqrt(lambda)
local U, variances = G:matrix(t):svd()
local prior = {}
for j = 1, 6 do
  prior[j] = amplitude * (U * (sqrt(variances) * rng:normal(#t)))
end

local range = { -3.2 * amplitude, 3.2 * amplitude }
local low, high = g:band(t)
plot.panels {
  { plot.line(t, data.columns(prior)), title = "prior", yrange = range },
  {
    plot.band(t, low, high),
    plot.line(t, g:sample(t, 6, rng)),
    plot.line(t, g(t), { label = "the fit" }),
    plot.points(x, y, { color = "black" }),
    title = "posterior", yrange = range,
  },
  file = arg[1],
}
local bayes_mean = G:matrix(t, x) * (G:matrix(x) + lambda * data.eye(#x)):solve(y)
return { fitted = g, t = t, x = x, bayes_mean = bayes_mean, amplitude = amplitude, sigma = s.sigma }
