-- An additive model: each term gets its own lambda, so the one that is straight comes out straight.
local rng = data.random(3)
local d = data.table {}
d.hour, d.wind, d.heat = 24 * rng:uniform(400), 12 * rng:uniform(400), 30 * rng:uniform(400)
d.ozone = 40 - 12 * cos(pi * d.hour / 12) + 30 * exp(-d.wind / 3) + 0.8 * d.heat + 5 * rng:normal(400)

local f, g, h = space.spline { period = 24 }, space.spline(), space.spline()
local roughness = auto() * reg.smoothness(f) + auto() * reg.smoothness(g) + auto() * reg.smoothness(h)
local s = minimize { loss.squared(f(d.hour) + g(d.wind) + h(d.heat) - d.ozone) + roughness }
print(s)
plot { s, file = arg[1] }
