-- Non-negative deconvolution: three peaks, blurred and noisy, recovered with lambda at the corner of the L-curve.
local t, bell = data.linspace(1, 120, 120), kernel.gaussian(2.5)
local truth = bell(abs(t - 35)) + 0.7 * bell(abs(t - 48)) + 0.5 * bell(abs(t - 85))
local taps = kernel.gaussian(5)(abs(data.linspace(-15, 15, 31))) / 12.5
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
