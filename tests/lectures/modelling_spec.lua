local near = require("tests.support").near
local experiment, unchecked = require "tests.lectures.lecture"("modelling", it)

local function below(a, b) assert(a < b, ("%g is not below %g"):format(a, b)) end
local function count_near(v, value, tolerance) return (1 + sign(tolerance - abs(v - value))):sum() / 2 end

describe("the lecture on modelling", function()
  experiment("01_knowledge", "a period and a sign hold once stated, and help", function(found)
    below(found.plain:min(), -0.1)
    below(1, abs(found.plain[1] - found.plain[241]))
    below(-1e-9, found.informed:min())
    near(found.informed[1], found.informed[241], 1e-9)
    below((found.informed - found.truth):norm(), (found.plain - found.truth):norm())
  end)

  experiment("02_losses", "each follows its formula", function(found)
    local at = { 621, 701, 1001 }
    near(found.r:take(at), { 0.1, 0.5, 2 }, 1e-12)
    for name, expected in pairs {
      squared = { 0.01, 0.25, 4 },
      absolute = { 0.1, 0.5, 2 },
      insensitive = { 0, 0, 1 },
      Huber = { 0.01, 0.25, 3 },
      ["log-barrier"] = { -log(0.99), -log(0.75), math.huge },
    } do
      near(found.values[name]:take(at), expected, 1e-12)
    end
  end)

  experiment("03_residuals", "each loss leaves its mark on the residuals", function(found)
    local r = found.residuals
    near(found.A:t() * r.squared, data.zeros(100), 1e-9)
    assert.equal(100, count_near(r.absolute, 0, 1e-9))
    assert.equal(100, count_near(abs(r.insensitive), 0.5, 1e-9))
    below(count_near(r.squared, 0, 0.5001), count_near(r.insensitive, 0, 0.5001))
    assert.equal(0, count_near(r.Huber, 0, 1e-9))
    below(abs(r.squared):max(), abs(r.Huber):max())
    below(abs(r.Huber):max(), abs(r.absolute):max())
    below(abs(r["log-barrier"]):max(), 1.8)
    below(1.8, abs(r.squared):max())
  end)

  experiment("04_table", "the diagonal is least, and the ratios are near the lecture's", function(ratios)
    for j = 1, 4 do
      near(ratios:get(j, j), 1, 1e-12)
      below(1.01, (ratios + data.eye(4)):col(j):min())
      below(ratios:row(4):max(), ratios:row(j):max() + 1e-12)
    end
    local lecture =
      { { 1, 1.18, 1.19, 1.09 }, { 1.09, 1, 1.08, 1.02 }, { 1.11, 1.07, 1, 1.03 }, { 1.06, 1.03, 1.05, 1 } }
    near(ratios, lecture, 0.06) -- its A and b were other draws
  end)

  experiment("05_outliers", "they drag the square most and the absolute loss least", function(found)
    local function tilt(name) return abs(found.lines[name].coefficients[2] - 1) end
    below(tilt "absolute", 0.05)
    below(tilt "absolute", tilt "Huber")
    below(tilt "Huber", tilt "squared")
    below(0.8, tilt "squared")
    below(0.3, tilt "insensitive")
    below(1, count_near(abs(found.lines.insensitive(found.x) - found.y), 0.5, 1e-9))
    assert.equal("infeasible", found.barrier)
  end)

  experiment("06_cardinality", "p = 1 is the last convex power, and recovers a sparse vector", function(found)
    below(-1e-12, math.min(found.bend[2], found.bend[1]))
    below(math.max(found.bend[0.5], found.bend[0.1]), -0.01)
    near(found.l1, found.planted, 1e-8)
    assert.equal(0, count_near(found.l2, 0, 1e-6))
  end)

  experiment("07_tradeoff", "both curves fall from the exact solution to zero, and only l1 is sparse", function(found)
    for p, name in ipairs { "l1", "l2" } do
      local curve = found.curves[name]
      near({ curve.misfit[1], curve.size[1] }, { 0, found.exact:norm(p) }, 1e-6)
      near({ curve.misfit[25], curve.size[25] }, { found.b:norm(), 0 }, 1e-6)
      below(-1e-6, diff(curve.misfit):min())
      below(diff(curve.size):max(), 1e-6)
    end
    below(4, count_near(data.vector(found.curves.l1.nonzeros), 25, 24.5)) -- neither none nor all
    assert.equal(0, count_near(data.vector(found.curves.l2.nonzeros), 25, 24.5))
  end)

  experiment("08_bases", "nine weights of any kind get below the noise", function(found)
    for _, name in ipairs { "polynomial", "trigonometric", "Gaussians", "grid" } do
      assert.equal(9, found.weights[name])
      below(found.wrong[name], 0.05)
    end
    below(0.5, found.wrong.linear)
  end)

  experiment("09_expansions", "the regularizer halves the error, in both spaces and under each loss", function(wrong)
    for _, expansion in ipairs { "polynomial", "rbf" } do
      for _, name in ipairs { "squared", "absolute", "insensitive", "Huber" } do
        below(wrong[expansion .. ", regularized"][name], wrong[expansion][name] / 2)
      end
    end
  end)

  experiment("10_scale", "a ridge depends on the origin, and smoothness does not", function(change)
    below(0.2, change.ridge)
    near(change.smoothness, 0, 1e-9)
  end)

  experiment("11_differences", "the errors are of order 1, 2, 2 and 2", function(errors)
    for i, order in ipairs { 1, 2, 2, 2 } do
      near(math.log(errors[i][4] / errors[i][5], 2), order, 0.05)
    end
  end)

  experiment("12_variation", "the linear spline wins on the curve, and total variation on the step", function(found)
    local blurred, sharp = found["step, linear spline"], found["step, total variation"]
    below(found["x² sin x, linear spline"].wrong, found["x² sin x, total variation"].wrong)
    below(0.3, found["x² sin x, total variation"].flat)
    below(sharp.wrong, 0.7 * blurred.wrong)
    below(0.7, sharp.jump)
    below(blurred.jump, 0.3)
    below(0.9, sharp.flat)
  end)

  experiment("13_thin_plate", "second differences give a closer curve and a far closer slope", function(found)
    below(found.wrong[2], 0.7 * found.wrong[1])
    below(found.wrong_slope[2], found.wrong_slope[1] / 4)
  end)

  experiment("14_null_spaces", "the k-th difference frees the polynomials of degree k - 1", function(found)
    for k = 1, 3 do
      assert.equal(k, found[k].nullity)
      near(found[k].distance, 0, 1e-6) -- of the order of n / lambda
    end
  end)

  it("has a claim for every script", function() assert.same({}, unchecked()) end)
end)
