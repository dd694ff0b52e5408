-- The null spaces of the differences
-- The k-th difference vanishes on the polynomials of degree below k, and on nothing else. They cost nothing, so they
-- are what an enormous λ leaves: a constant, a line, a parabola.
local x = data.linspace(-1, 1, 41)
local y = x + 2 * x ^ 2 + 0.5 * sin(7 * x) + 0.1 * data.random(1):normal(#x)

local figure, found = { plot.points(x, y, { color = "grey" }), file = arg[1] }, {}
for k = 1, 3 do
  local f, p = space.grid { points = #x }, space.polynomial(k - 1)
  local g = minimize { loss.squared(f(x) - y) + 1e9 * reg.smoothness(f, k) }[f]
  figure[k + 1] = plot.curve(g, { label = "k = " .. k })

  local _, singular = diff(data.eye(#x), k):svd()
  found[k] = {
    nullity = #x - singular:nonzeros(1e-10),
    distance = abs(g(x) - minimize { loss.squared(p(x) - y) }[p(x)]):max(),
  }
end
plot(figure)
return found
