-- Rich expansions need a regularizer
-- A polynomial of degree 7, or a Gaussian at every site, is free enough to chase two outliers under any loss. A charge
-- on the l2 norm of the weights limits what a single point can do. (Without it, the four rbf fits coincide.)
local losses = {
  { "squared", loss.squared },
  { "absolute", loss.absolute },
  { "insensitive", function(r) return loss.insensitive(r, 0.2) end },
  { "Huber", function(r) return loss.huber(r, 0.5) end },
}
local x, t = data.linspace(-1, 1, 20), data.linspace(-1, 1, 200)
local y = x + 0.1 * data.random(1):normal(#x)
y[2], y[19] = 2, -2
local spaces = { { "polynomial", space.polynomial(7) }, { "rbf", space.rbf(kernel.gaussian(0.15), { degree = -1 }) } }

local figure, wrong = { columns = 2, file = arg[1] }, {}
for _, lambda in ipairs { 0, 1.5 } do
  for _, expansion in ipairs(spaces) do
    local title, f = expansion[1] .. (lambda > 0 and ", regularized" or ""), expansion[2]
    local panel = { plot.points(x, y, { color = "black" }), title = title, yrange = { -3, 3 } }
    wrong[title] = {}
    for i, each in ipairs(losses) do
      local name, phi = table.unpack(each)
      local g = minimize { phi(f(x) - y) + lambda * reg.l2(f) }[f]
      wrong[title][name], panel[i + 1] = abs(g(t) - t):max(), plot.curve(g, { label = #figure == 0 and name or nil })
    end
    table.insert(figure, panel)
  end
end
plot.panels(figure)
return wrong
