-- The null space is the polynomials
-- The functional of a kernel of order m is a seminorm: it charges nothing for a polynomial of degree below m, so an
-- enormous λ leaves the least-squares polynomial. That of a positive definite kernel is a norm, and leaves zero.
local x = data.linspace(-1, 1, 60)
local y = 1.5 + x + 2 * x ^ 2 + 0.5 * sin(7 * x) + 0.1 * data.random(1):normal(#x)

local figure, distance = { plot.points(x, y, { color = "grey" }), file = arg[1] }, {}
for m = 0, 3 do
  local g = fit(x, y, { kernel = m == 0 and kernel.gaussian(0.3) or kernel.duchon(m), degree = m - 1, lambda = 1e9 })
  local p = m > 0 and space.polynomial(m - 1)
  local polynomial = p and minimize { loss.squared(p(x) - y) }[p(x)] or 0
  distance[m] = abs(g(x) - polynomial):max()
  table.insert(figure, plot.curve(g, { label = "order " .. m }))
end
plot(figure)
return distance
