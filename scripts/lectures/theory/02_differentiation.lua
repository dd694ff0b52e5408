-- Differentiation is ill-posed, and regularization cures it
-- A ripple ε sin ωx moves a function by ε and its derivative by εω, which has no bound. The derivative of a
-- regularized fit depends continuously on the data: the faster the ripple, the less of it gets through.
local x, eps = data.linspace(0, 2 * pi, 2000), 0.02
local function slope_error(g) return abs(g:derivative(x) - cos(x)):max() end

local omegas, exact, smooth, exact_error, smooth_error = { 10, 20, 40, 80, 160 }, {}, {}, {}, {}
for i, omega in ipairs(omegas) do
  local y = sin(x) + eps * sin(omega * x)
  exact[i], smooth[i] = interpolate(x, y), fit(x, y, { lambda = 0.1 })
  exact_error[i], smooth_error[i] = slope_error(exact[i]), slope_error(smooth[i])
end

plot.panels {
  { plot.curve(exact[3]), title = "the data, at ω = 40" },
  {
    plot.curve(exact[3], { derivative = 1, label = "as given" }),
    plot.curve(smooth[3], { derivative = 1, label = "regularized" }),
    title = "their derivative",
  },
  {
    plot.line(omegas, exact_error),
    plot.line(omegas, smooth_error),
    title = "its largest error", xlabel = "ω", ylog = true,
  },
  file = arg[1],
}
return { eps = eps, omegas = omegas, exact_error = exact_error, smooth_error = smooth_error }
