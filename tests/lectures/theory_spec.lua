local near = require("tests.support").near
local experiment, unchecked = require "tests.lectures.lecture"("theory", it)

local function below(a, b) assert(a < b, ("%g is not below %g"):format(a, b)) end
local function rises(list) below(0, diff(list):min()) end

describe("the lecture on regularization theory", function()
  experiment("01_risk", "the risk is the distance from the mean plus the noise's variance", function(found)
    near(data.vector(found.risk) - found.distance, 0.25 * data.ones(4), 0.015) -- 3 standard errors of 20,000 draws
    below(found.distance[4], found.distance[1] / 10)
  end)

  experiment("02_differentiation", "the derivative errs by eps omega, unless regularized", function(found)
    near(found.exact_error, found.eps * data.vector(found.omegas), 0.01)
    rises(-data.vector(found.smooth_error))
    below(found.smooth_error[5], found.exact_error[5] / 100)
  end)

  experiment("03_smoothest", "all interpolate, and the spline bends least", function(found)
    near(found.miss, { 0, 0, 0 }, 1e-10)
    below(found.roughness[1], math.min(found.roughness[2], found.roughness[3]))
  end)

  experiment("04_lambda", "lambda leads from the interpolant to the line, past the best fit", function(found)
    near({ found.misfit[1], found.edf[1], found.edf[2] }, { 0, 40, 2 }, 0.01)
    rises(found.misfit)
    local best = data.vector(found.wrong):min()
    below(best, 0.6 * math.min(found.wrong[1], found.wrong[#found.wrong]))
    below(found.chosen, 1.1 * best)
  end)

  experiment(
    "05_noise",
    "lambda grows about as the noise's variance",
    function(found) near(diff(log(data.vector(found.lambdas))) / diff(log(found.sigmas)), 2 * data.ones(5), 0.5) end
  )

  experiment("06_functionals", "each charges a power of the frequency, and prefers its own interpolant", function(found)
    local s = found.frequencies
    near(found.costs, { pi * s ^ 2, pi * s ^ 4, pi * (s ^ 2 + s ^ 4) }, 1e-5)
    for j = 1, 3 do
      below(found.scores[j][j], math.min(found.scores[j % 3 + 1][j], found.scores[(j + 1) % 3 + 1][j]))
    end
    near(found.scores[1][1], 0.2 ^ 2 / 4 + 1.8 ^ 2 / 2 + 0.1 ^ 2 / 4 + 1.1 ^ 2 / 6, 1e-7) -- that of the broken line
  end)

  experiment("07_definite", "a kernel is definite from its order on, and not before", function(least)
    for name, order in pairs { Gaussian = 0, multiquadric = 1, ["r² log r"] = 2, ["−r⁴ log r"] = 3 } do
      for m = 0, 3 do
        below(1e-9, least[name][m] * (m >= order and 1 or -1))
      end
    end
  end)

  experiment("08_bochner", "the transform and the eigenvalues are positive together", function(found)
    near(found.gaussian.transform, sqrt(pi) * exp(-16), 1e-12) -- its value at s = 8
    below(0, found.gaussian.eigenvalue)
    below(found.bump.transform, -0.1)
    below(found.bump.eigenvalue, -0.1)
  end)

  experiment("09_null_space", "a huge lambda leaves the polynomial of degree m - 1", function(distance)
    near({ distance[0], distance[1], distance[2], distance[3] }, data.zeros(4), 1e-6) -- of the order of n / lambda
  end)

  experiment("10_expansion", "the linear system gives the minimizer among all functions", function(found)
    near(found.side_condition, { 0, 0 }, 1e-9)
    near(found.fitted.coefficients, found.c, 1e-7)
    near(found.fitted.polynomial, found.d, 1e-7)
    near(found.on_grid, found.by_hand, 1e-4) -- the grid errs as h²
  end)

  experiment("11_conditioning", "the condition grows with n and falls with lambda", function(found)
    rises(found.bare:slice(1, 5))
    below(1e16, found.bare[10])
    rises(-found.by_lambda)
    below((found.held / (1 + found.sizes / 1e-4)):max(), 1)
    below((found.by_lambda / (1 + 100 / found.lambdas)):max(), 1)
  end)

  experiment("12_svd", "truncation tames the coefficients and the curve", function(found)
    below(1e8, found.size[1])
    below(100, found.wrong[1])
    below(math.max(found.size[2], found.size[3]), 100)
    below(math.max(found.wrong[2], found.wrong[3]), 0.25)
  end)

  experiment("13_bayes", "the fit is the posterior mean, sure at the data and not beyond", function(found)
    local g = found.fitted
    near(g(found.t), found.bayes_mean, 1e-10)
    below(g:stderr(found.x):max(), found.sigma)
    near(g:stderr(10), found.amplitude, 1e-6)
    local draws = g:sample({ 4, 10 }, 2000, data.random(1))
    near({ draws:row(1):mean(), draws:row(2):mean() }, g { 4, 10 }, 0.07) -- 3 standard errors
    near({ draws:row(1):std(), draws:row(2):std() }, g:stderr { 4, 10 }, 0.05)
  end)

  experiment("14_additive", "a sum of splines beats a radial kernel, and finds each term", function(found)
    below(found.additive, found.radial / 2)
    near(found.spread, { sqrt(1 / 2), sqrt(1 / 5), sqrt(1 / 12), 0 }, 0.04) -- those of the true terms
  end)

  it("has a claim for every script", function() assert.same({}, unchecked()) end)
end)
