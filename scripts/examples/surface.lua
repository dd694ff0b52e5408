-- A robust surface: one height in twelve is wrong. The squared loss follows them, and Huber's does not.
local rng = data.random(4)
local x, y = rng:uniform(150), rng:uniform(150)
local z = sin(5 * x) * cos(4 * y) + 0.05 * rng:normal(150)
for i = 12, #z, 12 do
  z[i] = z[i] + 3
end

local f = space.rbf(kernel.thin_plate())
local plain = minimize { loss.squared(f(x, y) - z) + auto() * reg.smoothness(f) }
local robust = minimize { loss.huber(f(x, y) - z) + auto() * reg.smoothness(f) }
print(robust)
plot.panels { { plain, title = "squared loss" }, { robust, title = "Huber's loss" }, file = arg[1] }
