-- Non-negative deconvolution: three peaks, blurred and noisy, recovered with lambda at the corner of the L-curve.
local t, bell = data.linspace(1, 70, 70), kernel.gaussian(1.8)
local truth = bell(abs(t - 20)) + 0.7 * bell(abs(t - 28)) + 0.5 * bell(abs(t - 52))
local taps = kernel.gaussian(3)(abs(data.linspace(-9, 9, 19))) / 7.5
local y = convolve(truth, taps) + 0.01 * data.random(1):normal(#t)

local x = variable(#t)
local s = minimize { loss.squared(convolve(x, taps) - y) + auto "lcurve" * reg.ridge(x), x:at_least(0) }
plot.panels {
  {
    plot.points(y, { label = "data", color = "grey" }),
    plot.line(s[x], { label = "recovered" }),
    plot.line(truth, { label = "truth" }),
  },
  plot.criterion(s),
  file = arg[1],
}
