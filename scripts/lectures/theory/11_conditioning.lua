-- Conditioning against λ and n
-- The matrix G + λI grows worse with every site, and at λ = 0 a hundred sites exhaust double precision. Any λ > 0
-- holds the condition number of a Gaussian kernel's matrix below 1 + n / λ.
local G = kernel.gaussian(0.05)
local function condition(n, lambda) return (G:matrix(data.linspace(0, 1, n)) + lambda * data.eye(n)):cond() end

local sizes, lambdas = data.linspace(10, 100, 10), data.geomspace(1e-12, 1, 13)
local bare = sizes:map(function(n) return condition(n, 0) end)
local held = sizes:map(function(n) return condition(n, 1e-4) end)
local by_lambda = lambdas:map(function(lambda) return condition(100, lambda) end)

plot.panels {
  {
    plot.line(sizes, bare, { label = "λ = 0" }),
    plot.line(sizes, held, { label = "λ = 0.0001" }),
    xlabel = "n", ylabel = "condition number", ylog = true,
  },
  { plot.line(lambdas, by_lambda, { label = "n = 100" }), xlabel = "λ", xlog = true, ylog = true },
  file = arg[1],
}
return { sizes = sizes, bare = bare, held = held, lambdas = lambdas, by_lambda = by_lambda }
