-- The SVD steadies the solution
-- Solving Gc = y divides the noise by the smallest singular values, and the curve swings wildly between the sites.
-- Leaving out those directions cures it, much as a small λ does.
local rng = data.random(1)
local x, t = rng:uniform(30), data.linspace(0.05, 0.95, 400)
local y = sin(6 * x) + 0.05 * rng:normal(#x)
local G = kernel.gaussian(0.06)
local A, c = G:matrix(x), variable(#x)

local solutions = {
  { "solved exactly", A:solve(y) },
  { "truncated SVD", minimize { loss.squared(A * c - y), solver = solver.svd { rcond = 1e-2 } }[c] },
  { "λ = 0.01", (A + 0.01 * data.eye(#x)):solve(y) },
}
local curves, size, wrong = { plot.points(x, y, { color = "black" }), yrange = { -2, 2 } }, {}, {}
for i, each in ipairs(solutions) do
  local values = G:matrix(t, x) * each[2]
  size[i], wrong[i] = each[2]:norm(), abs(values - sin(6 * t)):max()
  curves[i + 1] = plot.line(t, values, { label = each[1] })
end

local _, singular = A:svd()
plot.panels { { plot.points(singular), ylabel = "singular value", ylog = true }, curves, file = arg[1] }
return { size = size, wrong = wrong }
