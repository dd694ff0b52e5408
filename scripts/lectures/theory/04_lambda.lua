-- From interpolation to approximation
-- As λ goes to 0 the minimizer of Σ(y − f(x))² + λφ[f] passes through the noise, and as λ grows it becomes the
-- least-squares line. The error is least in between, near the λ that the data choose.
local x = data.linspace(0, 1, 40)
local truth = sin(8 * x) * exp(-x)
local y = truth + 0.15 * data.random(1):normal(#x)

local f, lambda = space.spline(), auto()
local objective = loss.squared(f(x) - y) + lambda * reg.smoothness(f)
local lambdas = data.geomspace(1e-11, 1e3, 57)
local path, chosen = sweep { objective, over = lambda, values = lambdas }, minimize { objective }

local function rms(s, target) return (s[f](x) - target):norm() / sqrt(#x) end
local misfit, wrong = {}, {}
for i, s in ipairs(path) do
  misfit[i], wrong[i] = rms(s, y), rms(s, truth)
end

plot.panels {
  {
    plot.curve(path[1][f], { label = "λ = 1e-11" }),
    plot.curve(chosen[f], { label = ("λ = %.1g, chosen"):format(chosen[lambda]) }),
    plot.curve(path[#path][f], { label = "λ = 1000" }),
    plot.points(x, y, { color = "black" }),
  },
  {
    plot.line(lambdas, misfit, { label = "from the data" }),
    plot.line(lambdas, wrong, { label = "from the truth" }),
    xlabel = "λ", ylabel = "distance", xlog = true,
  },
  file = arg[1],
}
return { misfit = misfit, wrong = wrong, chosen = rms(chosen, truth), edf = { path[1].edf, path[#path].edf } }
