-- The thin plate on a grid
-- Charging the second differences, and so the change of slope, removes the corners that a linear spline has at the
-- data. The fit is closer to x² sin x, and its slope is far closer.
local rng = data.random(1)
local x, t = 6 * rng:uniform(200) - 3, data.linspace(-2.9, 2.9, 600)
local y = x ^ 2 * sin(x) + 0.2 * rng:normal(#x)
local truth, slope = t ^ 2 * sin(t), 2 * t * sin(t) + t ^ 2 * cos(t)

local fits, wrong, wrong_slope = {}, {}, {}
for k = 1, 2 do
  local f = space.grid { from = -3, to = 3, points = 200 }
  fits[k] = minimize { loss.squared(f(x) - y) + auto() * reg.smoothness(f, k) }[f]
  wrong[k], wrong_slope[k] = abs(fits[k](t) - truth):mean(), abs(fits[k]:derivative(t) - slope):mean()
end

plot.panels {
  {
    plot.points(x, y, { color = "grey" }),
    plot.line(t, truth, { label = "x² sin x", color = "red" }),
    plot.curve(fits[2], { label = "thin plate" }),
  },
  {
    plot.curve(fits[1], { derivative = 1, label = "linear spline", color = "grey" }),
    plot.curve(fits[2], { derivative = 1, label = "thin plate" }),
    ylabel = "slope",
  },
  file = arg[1],
}
return { wrong = wrong, wrong_slope = wrong_slope }
