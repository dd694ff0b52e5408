-- The rules for lambda against brute force. A search is asked for 1% of lambda, which moves no fit visibly.
local oracle = require "tests.linalg.oracle"
local support = require "tests.support"
local near, raises = support.near, support.raises

local rng, n = data.random(11), 90
local x, z = rng:uniform(n), rng:uniform(n)
local y = sin(7 * x) + 0.2 * rng:normal(n)

for _, points in ipairs { 25, 60 } do
  describe(("on a grid of %d nodes, the rule"):format(points), function()
    local axes = { { from = 0, to = 1, points = points } }
    local f, B, S = oracle.grid(axes), oracle.grid_design(axes, data.columns { x }), oracle.grid_penalty(axes, 2)
    local function plain(lambda) return oracle.solve(B, y, lambda * S, 2) end
    local function chosen(rule)
      local lambda = auto(rule)
      return minimize { loss.squared(f(x) - y) + lambda * reg.smoothness(f) }[lambda]
    end
    local function fold_losses(lambda)
      local losses = data.zeros(5)
      for fold = 1, 5 do
        local kept, held = {}, {}
        for i = 1, n do
          table.insert((i - 1) % 5 + 1 == fold and held or kept, i)
        end
        local A = B:take(kept)
        losses[fold] = loss.squared(B:take(held) * (A:t() * A + lambda * S):solve(A:t() * y:take(kept)) - y:take(held))
      end
      return losses
    end

    for _, rule in ipairs { "reml", "gcv", "loo" } do
      it(rule .. " finds its least score", function()
        near(chosen(rule) / oracle.least(function(lambda) return plain(lambda)[rule] end, 1e-7, 1), 1, 0.01)
      end)
    end

    it("cv finds the least held-out loss, and one_se the largest lambda within a standard error", function()
      local best = oracle.least(function(lambda) return fold_losses(lambda):sum() end, 1e-7, 1)
      near(chosen { by = "cv", folds = support.in_turn(n, 5) } / best, 1, 0.01)
      local losses = fold_losses(best)
      local rise = fold_losses(chosen { folds = support.in_turn(n, 5), one_se = true }):mean() - losses:mean()
      near(rise / (losses:std() / math.sqrt(5)), 1, 0.02)
    end)

    it("lcurve finds the greatest curvature", function()
      local function straightness(lambda)
        local u, v = {}, {}
        for i = 1, 3 do
          local at = lambda * math.exp(0.05 * (i - 2))
          local fit = oracle.solve(B, y, at * S)
          u[i], v[i] = math.log(fit.rss), math.log(fit.penalty / at)
        end
        local du, dv = (u[3] - u[1]) / 2, (v[3] - v[1]) / 2
        return (dv * diff(u, 2)[1] - du * diff(v, 2)[1]) / (du ^ 2 + dv ^ 2) ^ 1.5
      end
      near(chosen "lcurve" / oracle.least(straightness, 1e-7, 0.1), 1, 0.01)
    end)

    it("discrepancy and edf meet their goals", function()
      near(plain(chosen { by = "discrepancy", sigma = 0.25 }).rss, n * 0.25 ^ 2, 1e-6)
      near(plain(chosen { edf = 6.5 }).edf, 6.5, 1e-6)
      raises(function() chosen { edf = 1 } end, "lambda_spec", "degrees of freedom")
      raises(function() chosen { edf = 80 } end, "lambda_spec", "degrees of freedom")
    end)

    it("is not needed by a sweep, whose solutions are those of single solves", function()
      local lambda, values = auto(), { 1, 1e-5, 1e-2 }
      local objective = loss.squared(f(x) - y) + lambda * reg.smoothness(f)
      for i, s in ipairs(sweep { objective, over = lambda, values = values }) do
        local expected = plain(values[i])
        near(s[f].coefficients, expected.z, 1e-7)
        near({ s[lambda], s.edf }, { values[i], expected.edf }, 1e-6)
        near(s[f]:stderr(x), expected.stderr(B), 1e-7)
      end
      local path = sweep { objective, over = lambda }
      assert.equal(100, #path)
      assert.is_true(path[1].edf > 0.8 * points and path[100].edf < 2.2)
    end)
  end)
end

describe("auto()", function()
  it("follows the units and origins of the data", function()
    for _, rule in ipairs { "reml", "gcv", "loo", "cv", "lcurve" } do
      local _, s = fit(x, y, { lambda = rule })
      for _, unit in ipairs { 1e-6, 1e5 } do
        local _, moved = fit(unit * (x + 1000), (y - 1e6) / unit, { lambda = rule })
        near(moved.lambda / unit ^ 3 / s.lambda, 1, 0.01)
      end
    end
  end)

  it("gives the reciprocal when it multiplies the loss", function()
    local f, weight = space.spline(), auto()
    near(
      minimize { weight * loss.squared(f(x) - y) + 3 * reg.smoothness(f) }[weight] * select(2, fit(x, y)).lambda,
      3,
      0.03
    )
  end)

  it("notes a lambda at either end of its range", function()
    local t = data.linspace(0, 1, 50)
    for _, rule in ipairs { "reml", "gcv", "loo", "cv" } do
      local _, s = fit(t, t + 0.1 * cos(49 * pi * t), { lambda = rule })
      near(s.edf, 2, 0.01)
      assert.is_true(oracle.noted(s, "limit"))
    end
    assert.is_true(oracle.noted(select(2, fit(t, sin(9 * t))), "limit"))
    assert.is_true(oracle.noted(select(2, fit(x, y, { lambda = auto { sigma = 5 } })), "limit"))
  end)

  it("fits data without noise or variation under every rule", function()
    for _, rule in ipairs { "reml", "gcv", "loo", "cv", "lcurve" } do
      for _, exact in ipairs { 0 * x, 3 + 0 * x, 1 + 2 * x } do
        near(fit(x, exact, { lambda = rule })(x), exact, 1e-9)
      end
    end
  end)

  for _, rule in ipairs { "reml", "gcv", "loo" } do
    it("tunes several together by " .. rule, function()
      local axes = { { from = 0, to = 1, points = 12 } }
      local f, g, a, b, target = oracle.grid(axes), oracle.grid(axes), auto(rule), auto(rule), y + cos(4 * z)
      local s = minimize { loss.squared(f(x) + g(z) - target) + a * reg.smoothness(f) + b * reg.smoothness(g) }
      local left, right =
        oracle.beside(data.eye(12), data.zeros(12, 11)),
        oracle.beside(data.zeros(12, 12), oracle.null_space(data.ones(1, 12)))
      local B = oracle.grid_design(axes, data.columns { x }) * left
        + oracle.grid_design(axes, data.columns { z }) * right
      local S = oracle.grid_penalty(axes, 2)
      local function score(u, v)
        return oracle.solve(B, target, u * left:t() * S * left + v * right:t() * S * right, 3)[rule]
      end
      near(s[a] / oracle.least(function(u) return score(u, s[b]) end, 1e-6, 1), 1, 0.03) -- a joint search is coarser
      near(s[b] / oracle.least(function(v) return score(s[a], v) end, 1e-6, 1), 1, 0.03)
    end)
  end

  it("tunes two regularizers of one function by REML", function()
    local axes = { { from = 0, to = 1, points = 45 } }
    local f, a, b = oracle.grid(axes), auto(), auto()
    local s = minimize { loss.squared(f(x) - y) + a * reg.smoothness(f) + b * reg.ridge(f) }
    local B, S = oracle.grid_design(axes, data.columns { x }), oracle.grid_penalty(axes, 2)
    local function reml(u, v) return oracle.solve(B, y, u * S + v * data.eye(45), 0).reml end
    near(s[a] / oracle.least(function(u) return reml(u, s[b]) end, 1e-7, 1), 1, 0.03)
    near(s[b] / oracle.least(function(v) return reml(s[a], v) end, 1e-7, 1), 1, 0.03)
  end)

  it("refuses a choice that the data cannot make", function()
    local f = space.spline()
    local misfit, rough = loss.squared(f(x) - y), reg.smoothness(f)
    raises(function() minimize { auto() * misfit + auto() * rough } end, "lambda_spec", "ratios")
    raises(
      function() minimize { misfit + auto "gcv" * rough + auto "reml" * reg.ridge(f) } end,
      "lambda_spec",
      "one rule"
    )
    raises(
      function() minimize { misfit + auto "lcurve" * rough + auto() * reg.ridge(f) } end,
      "lambda_spec",
      "exactly one"
    )
    raises(function() fit({ 1, 2, 3, 4 }, { 1, 3, 2, 5 }, { lambda = "cv" }) end, "lambda_spec", "10 folds")
  end)
end)

describe("the 95% band", function()
  it("covers the true curve at about that rate, averaged over the sites", function()
    local noise, covered, trials = data.random(7), 0, 200
    for _ = 1, trials do
      local t = noise:uniform(150)
      local truth = sin(8 * t) * exp(-t) + exp(-100 * (t - 0.6) ^ 2)
      local low, high = fit(t, truth + 0.2 * noise:normal(150)):band(t)
      covered = covered + (1 + sign((truth - low) * (high - truth))):mean() / 2
    end
    -- One trial's coverage varies by 0.06, so the mean by 0.004; smoothing bias moves it by a point or two.
    near(covered / trials, 0.95, 0.025)
  end)
end)
