-- Ways to represent a function
-- A finite basis turns a search among functions into one among weights: powers, waves, Gaussian bumps, or the values
-- on a grid. Nine of any kind follow this curve, and a line cannot. A grid needs 9ᵈ values in d dimensions.
local x = data.linspace(0, 2 * pi, 120)
local truth = exp(sin(x))
local y = truth + 0.1 * data.random(1):normal(#x)
local spaces = {
  { "linear", space.linear() },
  { "polynomial", space.polynomial(8) },
  { "trigonometric", space.fourier { terms = 4 } },
  { "Gaussians", space.rbf(kernel.gaussian(0.9), { centers = data.linspace(0, 2 * pi, 9), degree = -1 }) },
  { "grid", space.grid { points = 9 } },
}

local figure, weights, wrong = { columns = 3, file = arg[1] }, {}, {}
for i, each in ipairs(spaces) do
  local name, f = table.unpack(each)
  local g = minimize { loss.squared(f(x) - y) }[f]
  weights[name], wrong[name] = #g.coefficients, (g(x) - truth):std()
  figure[i] = { plot.points(x, y, { color = "grey" }), plot.curve(g), title = name }
end
plot.panels(figure)
return { weights = weights, wrong = wrong }
