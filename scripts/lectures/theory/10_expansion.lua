-- The minimizer is a sum of kernels
-- Among all functions the best is Σ cᵢ G(x − xᵢ) plus a polynomial, where (G + λI)c + Γᵀd = y and Γc = 0. Here that
-- system is solved by hand for G = r³. It agrees with `fit`, and with a fine grid that knows nothing of kernels.
local rng = data.random(2)
local x = data.linspace(0, 1, 12) + 0.02 * rng:normal(12)
local y, lambda = sin(6 * x) + 0.2 * rng:normal(#x), 0.003

local G, P = kernel.polyharmonic(3), data.columns { data.ones(#x), x } -- P is Γᵀ
local M = G:matrix(x) + lambda * data.eye(#x)
local d = (P:t() * M:solve(P)):solve(P:t() * M:solve(y))
local c = M:solve(y - P * d)
local t = data.linspace(x:min(), x:max(), 40)
local by_hand = G:matrix(t, x) * c + d[1] + d[2] * t

local g = fit(x, y, { kernel = G, lambda = lambda })
local f = space.grid { points = 1000 }
local on_grid = minimize { loss.squared(f(x) - y) + lambda / 12 * reg.smoothness(f) }[f] -- cᵀGc is ∫(f″)² / 12

plot {
  plot.points(x, y, { label = "data", color = "black" }),
  plot.curve(on_grid, { label = "1,000 free values" }),
  plot.points(t, by_hand, { label = "12 kernels and a line" }),
  file = arg[1],
}
return { c = c, d = d, side_condition = P:t() * c, fitted = g, by_hand = by_hand, on_grid = on_grid(t) }
