-- Linear splines against total variation
-- 200 samples with noise 0.2, off the nodes of a grid. ‖Df‖₂² follows a smooth curve well, but blurs a step and
-- wiggles beside it. ‖Df‖₁ keeps the step sharp and the rest flat, but turns a smooth curve into stairs.
-- The truth is drawn in red.
local rng = data.random(1)
local x, t = 6 * rng:uniform(200) - 3, data.linspace(-3, 3, 600)
local noise = 0.2 * rng:normal(#x)
local targets = {
  { "x² sin x", function(u) return u ^ 2 * sin(u) end },
  { "step", function(u) return (1 + sign(u)) / 2 end },
}
local regularizers = { { "linear spline", reg.smoothness }, { "total variation", reg.tv } }

local figure, found = { columns = 2, file = arg[1] }, {}
for _, target in ipairs(targets) do
  local truth = target[2]
  for _, regularizer in ipairs(regularizers) do
    local f, y = space.grid { from = -3, to = 3, points = 200 }, truth(x) + noise
    local g = minimize { loss.squared(f(x) - y) + auto() * regularizer[2](f, 1) }[f]
    local title, jumps = target[1] .. ", " .. regularizer[1], abs(diff(g.coefficients))
    found[title] = { wrong = abs(g(t) - truth(t)):mean(), jump = jumps:max(), flat = 1 - sign(jumps):mean() }
    local points = plot.points(x, y, { color = "grey" })
    table.insert(figure, { points, plot.line(t, truth(t), { color = "red" }), plot.curve(g), title = title })
  end
end
plot.panels(figure)
return found
