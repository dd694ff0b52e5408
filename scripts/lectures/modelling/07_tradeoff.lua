-- Trade-off curves
-- ‖Ax − b‖₂ + λ‖x‖ for a square A of order 50, and λ from 2⁻¹² to 2¹². Both curves run from A⁻¹b to 0. On the way the
-- l1 norm drops the entries of x a few at a time; the l2 norm keeps all 50 until the very end.
local rng, x, lambda = data.random(1), variable(50), auto()
local A, b = rng:normal(50, 50), rng:normal(50)
local lambdas = data.geomspace(2 ^ -12, 2 ^ 12, 25)

local figure, curves = { file = arg[1] }, {}
for i, name in ipairs { "l1", "l2" } do
  local misfit, size = loss.norm(A * x - b), reg[name](x)
  local curve = { misfit = {}, size = {}, nonzeros = {} }
  for k, s in ipairs(sweep { misfit + lambda * size, over = lambda, values = lambdas }) do
    curve.misfit[k], curve.size[k] = s[misfit], s[size]
    curve.nonzeros[k] = s[x]:nonzeros(1e-6)
  end
  curves[name] = curve
  figure[i] = {
    plot.line(curve.misfit, curve.size, { label = name .. " norm of x" }),
    plot.line(curve.misfit, curve.nonzeros, { label = "non-zeros" }),
    plot.points(curve.misfit, curve.size, { color = "blue" }),
    xlabel = "‖Ax − b‖₂",
  }
end
plot.panels(figure)
return { curves = curves, exact = A:solve(b), b = b }
