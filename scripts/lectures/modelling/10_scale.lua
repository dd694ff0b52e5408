-- Regularize the function, not its weights
-- Weights must be comparable before their norm means anything. Move the origin of x, and the same polynomials have
-- other weights, so a ridge gives another fit. A charge on the derivative sees only the function.
local x = data.linspace(-1, 1, 30)
local y = sin(4 * x) + 0.2 * data.random(1):normal(#x)

local figure, change = { file = arg[1] }, {}
for i, each in ipairs { { "ridge", 0.5 }, { "smoothness", 0.02 } } do
  local name, lambda = table.unpack(each)
  local panel, fits = { plot.points(x, y, { color = "grey" }), title = "reg." .. name }, {}
  for k, shift in ipairs { 0, 4 } do
    local f = space.polynomial(7)
    fits[k] = minimize { loss.squared(f(x + shift) - y) + lambda * reg[name](f) }[f(x + shift)]
    panel[k + 1] = (k == 1 and plot.line or plot.points)(x, fits[k], { label = "origin at " .. -shift })
  end
  figure[i], change[name] = panel, abs(fits[1] - fits[2]):max()
end
plot.panels(figure)
return change
