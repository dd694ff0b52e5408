-- A monotone median of what Engel's households spent on food.
local here = arg[0]:match ".*/" or ""
local d = data.read(here .. "../data/engel.csv")
local f = space.spline { knots = 12 }
local s = minimize { loss.quantile(f(d.income), d.foodexp, 0.5) + auto() * reg.smoothness(f), f:increasing() }
print(s)
plot { s, ylabel = "spent on food", file = arg[1] }
