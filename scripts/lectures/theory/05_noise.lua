-- More noise calls for a larger λ
-- In the Bayesian reading λ is the variance of the noise over that of the prior, so it grows about as σ² does.
local x = data.linspace(0, 1, 300)
local noise = data.random(1):normal(#x)

local sigmas, lambdas, fits = data.geomspace(0.02, 0.64, 6), {}, {}
for i, sigma in ipairs(sigmas) do
  local _, s = fit(x, sin(8 * x) * exp(-x) + sigma * noise)
  lambdas[i], fits[i] = s.lambda, s
end

plot.panels {
  { fits[2], title = "σ = 0.04" },
  { fits[6], title = "σ = 0.64" },
  { plot.line(sigmas, lambdas), title = "the λ chosen", xlabel = "σ", xlog = true, ylog = true },
  file = arg[1],
}
return { sigmas = sigmas, lambdas = lambdas }
