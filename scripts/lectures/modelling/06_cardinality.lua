-- Why the l1 norm stands for sparsity
-- As p falls to 0, Σ|x|ᵖ becomes the count of non-zeros. p = 1 is the nearest to it that is still convex, and that is
-- enough to recover 5 non-zeros among 100 from 40 equations. The solution of least l2 norm is dense.
local t = data.linspace(-1.5, 1.5, 601)
local powers, bend = { title = "|x|ᵖ" }, {}
for i, p in ipairs { 2, 1, 0.5, 0.1 } do
  powers[i], bend[p] = plot.line(t, abs(t) ^ p, { label = "p = " .. p }), diff(abs(t) ^ p, 2):min()
end

local A, planted, x = data.random(1):normal(40, 100), data.zeros(100), variable(100)
planted[8], planted[30], planted[41], planted[67], planted[90] = 1, -2, 1.5, -1, 2
local equations = (A * x):equals(A * planted)
local l1, l2 = minimize { reg.l1(x), equations }, minimize { reg.l2(x), equations }

plot.panels {
  powers,
  { plot.coefficients(l1), title = "least l1 norm", yrange = { -2.2, 2.2 } },
  { plot.coefficients(l2), title = "least l2 norm", yrange = { -2.2, 2.2 } },
  file = arg[1],
}
return { bend = bend, planted = planted, l1 = l1[x], l2 = l2[x] }
