local support = require "tests.support"
local near, raises = support.near, support.raises

-- Each makes noisy data, and returns a loss, a regularizer, an expression and its true value.
local function curve(name)
  return function(rng)
    local x, f = rng:uniform(120), space.spline { knots = 25 }
    local y = sin(8 * x) + 0.2 * rng:normal(120)
    for i = 1, 120, 11 do
      y[i] = y[i] + 4
    end
    return loss[name](f(x) - y), reg.smoothness(f), f(x), sin(8 * x)
  end
end

local simulations = {
  ["outliers under Huber's loss"] = curve "huber",
  ["outliers under the absolute loss"] = curve "absolute",
  ["steps"] = function(rng)
    local truth, v = sign(sin(data.linspace(0.1, 15, 300))), variable(300)
    return loss.squared(v - truth - 0.4 * rng:normal(300)), reg.tv(v), v, truth
  end,
  ["a sparse vector"] = function(rng)
    local A, truth, v = rng:normal(80, 120), data.zeros(120), variable(120)
    truth[3], truth[40], truth[77], truth[100] = 2, -1, 1.5, -2
    return loss.squared(A * v - A * truth - rng:normal(80)), reg.l1(v), v, truth
  end,
  ["a sparse signal, where no row predicts another"] = function(rng)
    local truth, v = data.zeros(400), variable(400)
    for i = 1, 400, 20 do
      truth[i] = 5
    end
    return loss.squared(v - truth - rng:normal(400)), reg.l1(v), v, truth
  end,
  ["an image"] = function(rng)
    local wave, v = data.columns { sign(sin(data.linspace(0.1, 6, 20))) }, variable(20, 20)
    local truth = wave * wave:t()
    return loss.squared(v - truth - 0.5 * rng:normal(20, 20)), reg.tv(v), v, truth
  end,
}

describe("the default auto() of a convex problem", function()
  for name, simulate in pairs(simulations) do
    it("comes near the best lambda for " .. name, function()
      local ratios = data.zeros(name:find "absolute" and 15 or 5) -- its held-out loss is the most ragged
      for seed = 1, #ratios do
        local fitting, penalty, e, truth = simulate(data.random(seed))
        local objective = fitting + auto() * penalty
        local s, least = minimize { objective }, math.huge
        for _, t in ipairs(sweep { objective, values = s.lambda * data.geomspace(0.02, 50, 13) }) do
          least = math.min(least, (t[e] - truth):norm())
        end
        ratios[seed] = (s[e] - truth):norm() / least
      end
      assert.is_true(ratios:median() < 1.25, tostring(ratios))
    end)
  end

  it("fits data without noise under Huber's loss", function()
    for seed = 1, 4 do
      local x, f = data.random(seed):uniform(40), space.spline()
      local y = 5 + seed % 2 * x
      near(minimize { loss.huber(f(x) - y) + auto() * reg.smoothness(f) }[f(x)], y, 1e-9)
    end
    local A, v = data.random(5):normal(40, 10), variable(10)
    near(minimize { loss.huber(A * v - A:col(3)) + auto() * reg.l1(v) }[v], data.eye(10):col(3), 1e-6)
  end)

  it("keeps a long trend filter with its specialist", function()
    local x, v = data.linspace(0, 1, 5000), variable(5000)
    local truth = abs(x - 0.3)
    local s = minimize { loss.squared(v - truth - 0.1 * data.random(1):normal(5000)) + auto() * reg.tv(v, 2) }
    assert.same({ "gcv", "total_variation" }, { s.criterion, s.solver })
    assert.is_true((s[v] - truth):std() < 0.01) -- a tenth of the noise
  end)

  it("follows a change of unit and origin, with weights and a missing value", function()
    local rng = data.random(1)
    local x, w = rng:uniform(50), exp(rng:normal(50))
    local y = sin(6 * x) + 0.2 * rng:normal(50)
    y[5] = 0 / 0
    for _, name in ipairs { "absolute", "huber", "norm" } do
      local function fitted(unit, origin)
        local f = space.spline { knots = 12 }
        local e = f((x + origin) / unit)
        local s = minimize { loss[name](e - unit * (y + origin), { weights = w }) + auto() * reg.smoothness(f) }
        return s[e] / unit - origin
      end
      near(fitted(1e-6, 3), fitted(1, 0), 1e-3) -- the search's fits are rough
    end
  end)
end)

describe("the rules of a convex problem", function()
  local rng, v, n = data.random(2), variable(8), 60
  local A = rng:normal(n, 8)
  local b = A * data.vector { 3, 0, 0, -2, 0, 0, 1, 0 } + 0.5 * rng:normal(n)
  local fitting = loss.squared(A * v - b)
  local function lasso(lambda) return minimize { fitting + lambda * reg.l1(v) } end

  local function held_out(lambda, folds)
    local total = 0
    for fold = 1, folds do
      local out = data.linspace(1, n, n):map(function(i) return i % folds == fold % folds and 1 or 0 end)
      local s = minimize { loss.squared(A * v - b, { weights = 1 - out }) + lambda * reg.l1(v) }
      total = total + loss.squared(A * s[v] - b, { weights = out })
    end
    return total
  end

  it("cv has the least held-out loss, and one_se a larger lambda", function()
    local chosen = lasso(auto { by = "cv", folds = support.in_turn(n, 5) }).lambda
    local least = held_out(chosen, 5)
    for _, lambda in ipairs(data.geomspace(0.1, 100, 25)) do
      assert.is_true(least <= 1.002 * held_out(lambda, 5)) -- lambda is found to a quarter of its logarithm
    end
    assert.is_true(lasso(auto { by = "cv", folds = support.in_turn(n, 5), one_se = true }).lambda > 1.2 * chosen)
  end)

  it("loo is near the least leave-one-out loss", function()
    local chosen = lasso(auto "loo").lambda
    assert.is_true(held_out(chosen, n) < math.min(held_out(chosen / 3, n), held_out(chosen * 3, n)))
  end)

  it("gcv has the least score on the path", function()
    local function score(s) return s[fitting] / (n - s.edf) ^ 2 end
    local least = score(lasso(auto "gcv"))
    for _, s in ipairs(sweep { fitting + auto() * reg.l1(v) }) do
      assert.is_true(least <= 1.002 * score(s))
    end
  end)

  it("bic has the least score for noise of about the true size", function()
    local function score(s) return s[fitting] / 0.5 ^ 2 + s.edf * math.log(n) end
    local s = lasso(auto "bic")
    near(sign(s[v]:take { 1, 4, 7 }), { 1, -1, 1 }, 0)
    for _, other in ipairs(sweep { fitting + auto() * reg.l1(v) }) do
      assert.is_true(score(s) < score(other) + math.log(n)) -- sigma is estimated, which may cost a coefficient
    end
  end)

  it("discrepancy and edf meet their goals, or say that they cannot", function()
    near(lasso(auto { by = "discrepancy", sigma = 1 })[fitting], n, 1e-2)
    near(lasso(auto { edf = 2 }).edf, 2, 1e-3)
    raises(function() lasso(auto { edf = 20 }) end, "no lambda gives 20", "nearest is 8")
    raises(function() lasso(auto "reml") end, "quadratic")
  end)

  it("lcurve passes over the small corners of a fit that nearly interpolates", function()
    for seed = 1, 4 do
      local own, f = data.random(seed), space.spline()
      local x = own:uniform(80)
      local s = minimize { loss.absolute(f(x) - sin(6 * x) - 0.2 * own:normal(80)) + auto "lcurve" * reg.smoothness(f) }
      near(s.edf, 8, 4) -- one period of a sine
    end
  end)

  it(
    "take an auto() on the loss as the reciprocal",
    function() near(minimize { auto() * fitting + reg.l1(v) }.lambda * lasso(auto()).lambda, 1, 1e-6) end
  )

  it("stop where constraints keep the regularizer from falling further", function()
    local lambda = auto { folds = support.in_turn(n, 10) }
    local s =
      minimize { loss.absolute(A * (v - 1) - data.random(3):normal(n) / 10) + lambda * reg.l1(v), v:at_least(1) }
    near(s[v], data.ones(8), 1e-12)
    assert.matches("upper end", s.notes[1])
    assert.is_true(s.lambda < 1e7)
  end)

  it("sweep from the free fit to the empty one, and through 0 with a specialist", function()
    local path = sweep { fitting + auto() * reg.l1(v) }
    near({ #path, path[1].edf, path[100].edf }, { 100, 8, 0 }, 1e-9)
    near(path[100].lambda / (2 * abs(A:t() * b):max()), 1, 0.1) -- where the last coefficient leaves
    local free = sweep { fitting + auto() * reg.l1(v), values = { 0 }, solver = solver.coordinate_descent() }[1]
    near(free[v], A:solve(b), 1e-10)
  end)
end)
