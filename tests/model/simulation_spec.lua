local support = require "tests.support"

local rng = data.random(1)
local X = rng:uniform(150, 2)
local y = sin(9 * X:col(1)) * cos(7 * X:col(2)) + 0.05 * rng:normal(150)
local SIDE, DRAWS = 80, 60
local nodes = data.mesh(data.linspace(-0.1, 1.1, SIDE), data.linspace(-0.1, 1.1, SIDE))
local some = floor(data.linspace(1, SIDE ^ 2 / 2, 150))

local function about_mean(draws, mean) return draws - data.matrix(mean):t():take(data.ones(draws.cols)):t() end

-- Sixty draws at 150 partly dependent places give a variance to about 5%.
local function assert_variance(deviations, errors)
  local ratios = (deviations ^ 2) * data.ones(deviations.cols) / deviations.cols / errors ^ 2
  support.near(ratios:mean(), 1, 0.15)
end

describe("draws at many sites", function()
  local kernels = { kernel.matern(0.5, 0.3), kernel.gaussian(0.05), kernel.thin_plate(), kernel.polyharmonic(3) }
  for _, k in ipairs(kernels) do
    it("have the posterior's variances, of values and of near and far differences, under " .. tostring(k), function()
      local f, weights = space.rbf(k), exp(data.random(2):normal(150))
      local s = minimize { loss.squared(f(X) - y, { weights = weights }) + auto() * reg.smoothness(f) }
      local D = about_mean(s:sample(f(nodes), DRAWS, data.random(3)), s[f](nodes))
      assert_variance(D:take(some), s[f]:stderr(nodes:take(some)))
      for _, step in ipairs { 1, 5, SIDE ^ 2 / 2 } do
        assert_variance(D:take(some) - D:take(some + step), s:stderr(f(nodes:take(some)) - f(nodes:take(some + step))))
      end
    end)
  end

  it("pass through an interpolant's data, agree at repeated sites, and are the same after saving", function()
    local g = interpolate(X, y, { kernel = kernel.matern(1.5, 0.2) })
    local at = data.stack { X, nodes, nodes:slice(1, 10) }
    local draws = g:sample(at, 2, data.random(4))
    support.near(draws:col(2):slice(1, 150), y, 1e-8)
    support.near(draws:slice(151, 160), draws:slice(#at - 9, #at), 1e-12)
    support.with_file(".json", "", function(path)
      data.write(path, g)
      support.near(data.read(path):sample(at, 2, data.random(4)), draws, 1e-9)
    end)
  end)

  it("are conditioned by the solver for many sites", function()
    local S = rng:uniform(1500, 2)
    local z = sin(9 * S:col(1)) + 0.1 * rng:normal(1500)
    local g = fit(S, z, { kernel = kernel.matern(0.5, 1), lambda = 0.05, solver = solver.krylov() })
    local exact = fit(S, z, { kernel = kernel.matern(0.5, 1), lambda = 0.05, solver = solver.direct() })
    assert_variance(about_mean(g:sample(nodes, 30, rng), g(nodes)):take(some), exact:stderr(nodes:take(some)))
  end)
end)
