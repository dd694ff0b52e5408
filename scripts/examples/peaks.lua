-- Two overlapping peaks on a smooth background. Only their places and widths need a start.
local x = data.linspace(0, 100, 600)
local function peak(at, width) return exp(-((x - at) / width) ^ 2) end
local y = 2 + sin(x / 20) + 3 * peak(41, 2) + 1.5 * peak(47, 3) + 0.1 * data.random(1):normal(#x)
local background, a, b = space.spline(), variable(), variable()
local function model(p) return background(x) + a * peak(p.at1, p.width1) + b * peak(p.at2, p.width2) end
local s = minimize {
  function(p) return loss.squared(model(p) - y) + auto() * reg.smoothness(background) end,
  start = { at1 = 40, width1 = 3, at2 = 49, width2 = 3 },
}
print(s)
plot {
  plot.points(x, y, { label = "data", color = "grey" }),
  plot.line(x, s[model], { label = "fit" }),
  plot.curve(s[background], { label = "background" }),
  file = arg[1],
}
