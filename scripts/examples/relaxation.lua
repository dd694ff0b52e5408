-- A spectrum of relaxation times from a noisy decay: the inverse of Laplace's transform, kept smooth and non-negative.
local t, times = 10 ^ data.linspace(-3, 1.5, 400), 10 ^ data.linspace(-3, 1, 100)
local K = exp(-data.columns { t } * data.columns { 1 / times }:t())
local truth = 0.03 * exp(-(log(times / 0.02) / 0.7) ^ 2) + 0.05 * exp(-(log(times / 0.8) / 0.6) ^ 2)
local y = K * truth + 0.002 * data.random(1):normal(#t)

local x = variable(#times)
local s = minimize { loss.squared(K * x - y) + auto() * reg.ridge(diff(x, 2)), x:at_least(0) }
plot.panels {
  { plot.points(t, y, { color = "grey" }), plot.line(t, s[K * x]), xlog = true, xlabel = "time" },
  {
    plot.line(times, s[x], { label = "recovered" }),
    plot.line(times, truth, { label = "truth" }),
    xlog = true,
    xlabel = "relaxation time",
  },
  file = arg[1],
}
