-- Finite differences
-- On a grid of spacing h a derivative is a matrix times the values. The one-sided difference errs in proportion to h.
-- The central and the second difference err as h², and so does the straight line that joins two nodes.
local names = { "one-sided", "central", "second", "between nodes" }
local steps, errors = {}, { {}, {}, {}, {} }
for k, n in ipairs { 11, 21, 41, 81, 161 } do
  local x, h = data.linspace(-1, 1, n), 2 / (n - 1)
  local v, inner, halfway = exp(x), exp(x:slice(2, n - 1)), x:slice(2, n) - h / 2
  local f = space.grid { points = n }
  local g = minimize { loss.squared(f(x) - v) }[f]
  steps[k] = h
  errors[1][k] = abs(diff(v) / h - v:slice(2, n)):max()
  errors[2][k] = abs((v:slice(3, n) - v:slice(1, n - 2)) / (2 * h) - inner):max()
  errors[3][k] = abs(diff(v, 2) / h ^ 2 - inner):max()
  errors[4][k] = abs(g(halfway) - exp(halfway)):max()
end

local figure = { xlabel = "h", ylabel = "largest error", xlog = true, ylog = true, file = arg[1] }
for i, name in ipairs(names) do
  figure[i] = plot.line(steps, errors[i], { label = name })
end
plot(figure)
return errors
