-- Of all interpolants, the smoothest
-- Endlessly many functions pass through the same points, so the data alone settle nothing. A functional such as
-- ∫(f″)² ranks them, and the one that it ranks first is unique: the natural cubic spline.
local x, y = { 0, 1, 2, 3, 4, 5, 6, 7 }, { 0.2, 1, 0.4, 0.6, -0.5, 0.1, -0.2, 0.7 }
local t = data.linspace(0, 7, 1401)

local p = space.polynomial(7)
local interpolants = {
  { "cubic spline", (interpolate(x, y)) },
  { "polynomial", minimize { loss.squared(p(x) - y) }[p] },
  { "narrow Gaussians", (interpolate(x, y, { kernel = kernel.gaussian(0.25) })) },
}

local figure, miss, roughness = { file = arg[1] }, {}, {}
for i, each in ipairs(interpolants) do
  local name, g = table.unpack(each)
  miss[i], roughness[i] = abs(g(x) - y):max(), 7 * (g:derivative(t, 2) ^ 2):mean()
  figure[i] = plot.curve(g, { label = ("%s: %.0f"):format(name, roughness[i]) })
end
figure[4] = plot.points(x, y, { color = "black" })
plot(figure)
return { miss = miss, roughness = roughness }
