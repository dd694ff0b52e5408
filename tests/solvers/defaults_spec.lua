local in_turn = require("tests.support").in_turn

local function rms(v) return v:norm() / math.sqrt(#v) end

local function noted(s, word) return table.concat(s.notes, " "):find(word, 1, true) ~= nil end

local function smooth(term, f) return minimize { term + auto() * reg.smoothness(f) } end

describe("copies of rows", function()
  local rng = data.random(3)
  local x = rng:uniform(300)
  local y = sin(6 * x) + 0.3 * rng:normal(300)

  it("count once under every rule, while the fit has all rows", function()
    local twice = in_turn(600, 300)
    for _, rule in ipairs { "reml", "gcv", "loo", "cv", "bic" } do
      local g, once = fit(x, y, { lambda = rule })
      local h, s = fit(x:take(twice), y:take(twice), { lambda = rule })
      assert.near(0, rms(g(x) - h(x)), 1e-5)
      assert.near(2, s.lambda / once.lambda, 1e-3)
      assert.near(rms(h(x) - y) * math.sqrt(600 / (600 - s.edf)), s.sigma, 1e-8)
      assert.near(1, h:stderr(0.5) / g:stderr(0.5), 0.02) -- sigma has twice the rows for the same edf
      assert.is_true(noted(s, "300 rows repeat"))
    end
  end)

  it("are found in a resample of rounded readings, and among many rows", function()
    for _, n in ipairs { 500, 30000 } do
      local t = rng:uniform(n)
      local z = (100 * (sin(6 * t) + 0.3 * rng:normal(n))):map(math.floor) / 100
      local drawn = (n * rng:uniform(n)):map(math.floor) + 1
      local _, s = fit(t:take(drawn), z:take(drawn))
      assert.is_true(noted(s, "repeat") and s.edf < 30)
    end
  end)

  it("are found in a matrix, with labelled folds and missing values", function()
    local A, v, rows = rng:normal(40, 60), variable(60), in_turn(80, 40)
    local b = A:col(1) + 0.5 * rng:normal(40)
    b[3] = 0 / 0
    local once = minimize { loss.squared(A * v - b) + auto { by = "cv", folds = in_turn(40, 5) } * reg.l1(v) }
    local lambda = auto { by = "cv", folds = in_turn(80, 5) }
    local s = minimize { loss.squared(A:take(rows) * v - b:take(rows)) + lambda * reg.l1(v) }
    assert.near(0, (s[v] - once[v]):norm(), 1e-4)
  end)

  it("are not seen in rounded replicates, counts or yes and no", function()
    local dose = in_turn(400, 20) / 20
    local noisy = 3 * sin(3 * dose) + 0.1 * rng:normal(400)
    for _, z in ipairs { (10 * noisy):map(math.floor), noisy:map(math.floor), sign(noisy - 2) } do
      assert.is_false(noted(select(2, fit(dose, z)), "repeat"))
    end
  end)

  it("leave a wanted edf exact", function()
    local rows = in_turn(400, 300)
    assert.near(9, select(2, fit(x:take(rows), y:take(rows), { lambda = auto { edf = 9 } })).edf, 1e-4)
  end)
end)

describe("an unknown behind a smoothing operator", function()
  local taps = exp(-data.linspace(-3, 3, 15) ^ 2)

  local function ratio(truth, constrained)
    local v, lambda = variable(#truth), auto()
    local b = convolve(truth, taps)
    local objective = loss.squared(convolve(v, taps) - b - 0.02 * data.random(1):normal(#b)) + lambda * reg.ridge(v)
    local bound, least = constrained and v:at_least(0) or nil, math.huge
    for _, s in ipairs(sweep { objective, bound, values = data.geomspace(1e-5, 10, 19) }) do
      least = math.min(least, (s[v] - truth):norm())
    end
    local s = minimize { objective, bound }
    return (s[v] - truth):norm() / least, s
  end

  it("is recovered nearly as well as by the best lambda, at any size and under a bound", function()
    for _, case in ipairs { { 80 }, { 80, true }, { 1500 } } do
      local found, s = ratio(1 + sin(data.linspace(0, case[1] / 4, case[1])), case[2])
      assert.equal("decay", s.criterion)
      assert(found < (case[1] > 1000 and 2 or 1.25), found)
    end
  end)

  it("is left to REML if it is white", function()
    for _, n in ipairs { 80, 1500 } do
      local found, s = ratio(data.random(2):normal(n))
      assert.equal("reml", s.criterion)
      assert.is_true(found < 1.2)
    end
  end)
end)

describe("a robust fit", function()
  it("takes readings in whole degrees for what they are", function()
    local x, f = data.linspace(0, 1, 300), space.spline()
    local truth = 20 + 2 * sin(2 * pi * x)
    local y = (truth + 0.2 * data.random(4):normal(300) + 0.5):map(math.floor)
    y[40], y[200] = 85, -40
    for _, robust in ipairs { loss.huber, loss.absolute } do
      assert.is_true(rms(smooth(robust(f(x) - y), f)[f](x) - truth) < 0.15)
    end
  end)

  it("chooses lambda with one kinked solve", function()
    local InteriorPoint = require "batten.internal" "solvers.interior_point.method"
    local rng, f = data.random(1), space.spline()
    for _, n in ipairs { 3, 500, 8000 } do
      local x = rng:uniform(n)
      local y = sin(6 * x) + (0.1 + 0.3 * x) * rng:normal(n)
      for _, term in ipairs { loss.huber(f(x) - y), loss.absolute(f(x) - y), loss.quantile(f(x), y, 0.2) } do
        local solve, count = InteriorPoint.solve, 0
        InteriorPoint.solve = function(...)
          count = count + 1
          return solve(...)
        end
        local ok = pcall(smooth, term, f)
        InteriorPoint.solve = solve
        assert.is_true(ok and count <= 1)
      end
    end
  end)
end)

describe("the default under a robust loss", function()
  local rng, f = data.random(8), space.spline()

  it("keeps a peak, narrow or beside a covariate", function()
    for _, case in ipairs { { 100, 0.015 }, { 400, 0.01, true } } do
      local x, u, slope = data.linspace(0, 1, case[1]), rng:normal(case[1]), variable()
      local truth = exp(-((x - 0.5) / case[2]) ^ 2)
      local e = case[3] and f(x) + slope * u or f(x)
      local s = smooth(loss.huber(e - truth - 0.01 * rng:normal(#x)), f)
      assert.is_true(rms(s[f](x) - truth) < 0.015)
    end
  end)

  it("follows data without noise, also past a wild value", function()
    local x = rng:uniform(100)
    local y = sin(6 * x)
    assert.is_true(rms(smooth(loss.huber(f(x) - y), f)[f](x) - sin(6 * x)) < 1e-6)
    y[7] = 5
    assert.is_true(rms(smooth(loss.huber(f(x) - y), f)[f](x) - sin(6 * x)) < 1e-3)
  end)

  it("ignores a code for missing values in a tenth of the rows, runs of it too", function()
    local x = data.linspace(0, 1, 600)
    local gone = rng:uniform(600):below(0.1) + abs(x - 0.3):below(0.007)
    local y = sin(6 * x) + 0.1 * rng:normal(600)
    y = y + sign(gone) * (-9999 - y)
    for _, robust in ipairs { loss.huber, loss.absolute } do
      assert.is_true(rms(smooth(robust(f(x) - y), f)[f](x) - sin(6 * x)) < 0.06)
    end
  end)

  it("does not take several losses of the same rows for replicates", function()
    local x = rng:uniform(150)
    local y = sin(6 * x) + 0.1 * rng:normal(150)
    assert.is_true(smooth(loss.quantile(f(x), y, 0.25) + loss.quantile(f(x), y, 0.75), f).edf < 25)
  end)

  it("has errors where no row leaves the insensitive tube", function()
    local x = rng:uniform(150)
    local errors = smooth(loss.insensitive(f(x) - sin(6 * x) - 0.1 * rng:normal(150), 0.4), f)[f]:stderr(x)
    assert.is_true(errors:min() > 0.005 and errors:max() < 0.2)
  end)
end)

describe("solver.svd", function()
  it("gets the lambdas that the direct solver does", function()
    local rng, f, g = data.random(1), space.spline { knots = 20 }, space.spline { knots = 20 }
    local x, z = rng:uniform(150), rng:uniform(150)
    local misfit = loss.squared(f(x) + g(z) - sin(6 * x) - z ^ 2 - 0.1 * rng:normal(150))
    local objective = misfit + auto() * reg.smoothness(f) + auto() * reg.smoothness(g)
    assert.near(minimize({ objective }).edf, minimize({ objective, solver = solver.svd() }).edf, 0.05)
  end)
end)
