-- What you know belongs in the problem
-- This rate repeats daily and is never negative. A plain spline knows neither; a period and a constraint say both.
local rng = data.random(3)
local function rate(hour) return 5 * exp(3 * cos(pi * (hour - 22) / 12) - 3) ^ 2 end
local hour, t = data.linspace(0.5, 23.5, 40), data.linspace(0, 24, 241)
local y = rate(hour) + 0.5 * rng:normal(#hour)

local plain = fit(hour, y, { lambda = 1 })
local f = space.spline { period = 24 }
local informed = minimize { loss.squared(f(hour) - y) + reg.smoothness(f), f:at_least(0) }[f]

plot {
  plot.points(hour, y, { color = "grey" }),
  plot.line(t, plain(t), { label = "plain" }),
  plot.line(t, informed(t), { label = "periodic, at least 0" }),
  xlabel = "hour", file = arg[1],
}
return { plain = plain(t), informed = informed(t), truth = rate(t) }
