-- A curve with its band, and its derivative: the velocity of a damped spring, from noisy readings of its position.
local t = data.linspace(0, 10, 120)
local position = exp(-t / 4) * cos(2 * t) + 0.08 * data.random(1):normal(#t)
local g, s = fit(t, position)
print(s)
plot.panels {
  { s, xlabel = "time", ylabel = "position" },
  { plot.curve(g, { derivative = 1 }), xlabel = "time", ylabel = "velocity" },
  file = arg[1],
}
