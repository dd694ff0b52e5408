-- A monotone median, and two more quantiles, of what Engel's households spent on food.
local d = data.read "scripts/data/engel.csv"
local f = space.spline()
local function quantile(tau)
  local s = minimize { loss.quantile(f(d.income), d.foodexp, tau) + auto() * reg.smoothness(f), f:increasing() }
  return plot.curve(s[f], { label = ("%g%%"):format(100 * tau) })
end
plot { plot.points(d.income, d.foodexp, { color = "grey" }), quantile(0.5), quantile(0.1), quantile(0.9), file = arg[1] }
