-- Carbon dioxide at Mauna Loa, as a trend plus a season that repeats each year.
local here = arg[0]:match ".*/" or ""
local d = data.read(here .. "../data/co2_weekly.csv")
local trend, season = space.spline(), space.fourier { terms = 4, period = data.year }
local s = minimize { loss.squared(trend(d.date) + season(d.date) - d.co2) + auto { edf = 25 } * reg.smoothness(trend) }
print(("in 2000 it rose by %.2f ppm a year"):format(s[trend]:derivative(data.date "2000-07-01") * data.year))
plot.panels { s, plot.residuals(s), title = "Carbon dioxide at Mauna Loa, in ppm", file = arg[1] }
