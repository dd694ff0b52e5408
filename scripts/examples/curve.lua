-- A curve with its band, and its derivative: the velocity of a damped spring, from noisy readings of its position.
local t = data.linspace(0, 10, 120)
local position = exp(-t / 4) * cos(2 * t) + 0.08 * data.random(1):normal(#t)
local f = space.spline { order = 4 } -- smoother than a cubic, which suits a derivative
local s = minimize { loss.squared(f(t) - position) + auto() * reg.smoothness(f) }
print(s)
plot.panels {
  { s, xlabel = "time", ylabel = "position" },
  { plot.curve(s[f], { derivative = 1 }), xlabel = "time", ylabel = "velocity" },
  file = arg[1],
}
