-- Held-out residuals and their errors, against solving each smaller problem afresh.
local oracle = require "tests.model.oracle"
local support = require "tests.support"
local near, raises = support.near, support.raises

-- `solve(weights)` gives a solution and the loss's expression. A weight of 0 deletes a row.
local function assert_as_afresh(solve, w, labels, rows, tolerance, error_tolerance)
  local s = solve(w)
  local r, se = s:held_out(labels)
  for _, i in ipairs(rows) do
    local fold = labels or data.linspace(1, #w, #w)
    local without, e = solve(w * abs(fold - fold[i]):above(0.5))
    near(r[i], without[e][i], tolerance)
    if error_tolerance then
      near(se[i] / math.sqrt(without:stderr(e[i]) ^ 2 + without.sigma ^ 2 / w[i]), 1, error_tolerance)
    end
  end
  return se
end

describe("held-out rows", function()
  local X, y, rng = oracle.sample(1, 60)
  local x, z, w = X:col(1), X:col(2), 0.5 + rng:uniform(60)
  local knots = data.linspace(0, 1, 9)

  local function additive(misfit, shape)
    return function(weights)
      local f, b = space.spline { knots = knots }, space.linear()
      local e = f(x) + b(z) - y
      local spec = { misfit(e, { weights = weights }) + 0.01 * reg.smoothness(f), shape and shape(f), sigma = 0.1 }
      return minimize(spec), e
    end
  end

  local function surface(sites, values, lambda, method)
    return function(weights)
      local f = space.rbf(kernel.thin_plate())
      local e = f(sites) - values
      local objective = loss.squared(e, { weights = weights }) + lambda * reg.smoothness(f)
      return minimize { objective, sigma = 0.1, solver = method }, e
    end
  end

  for name, labels in pairs { singly = false, ["in folds"] = support.in_turn(60, 4) } do
    labels = labels or nil

    it("are exact under least squares, " .. name, function()
      assert_as_afresh(additive(loss.squared), w, labels, { 1, 30, 59 }, 1e-8, 1e-8)
      assert_as_afresh(additive(loss.squared, function(f) return f(0):equals(1) end), w, labels, { 2 }, 1e-6, 1e-6)
      assert_as_afresh(surface(X, y, 0.01), w, labels, { 1, 30, 59 }, 1e-8, 1e-7)
    end)

    it("come from the real problem under kinks and bounds, " .. name, function()
      assert_as_afresh(additive(loss.absolute), w, labels, { 1, 30 }, 1e-6)
      assert_as_afresh(additive(loss.squared, function(f) return f:decreasing() end), w, labels, { 1, 30 }, 1e-5, 1e-6)
    end)

    it("have no errors under a lasso, " .. name, function()
      local function lasso(weights)
        local v = variable(2)
        return minimize { loss.squared(X * v - y, { weights = weights }) + reg.l1(v) }, X * v - y
      end
      assert.is_nil(assert_as_afresh(lasso, w, labels, { 3 }, 1e-6))
    end)
  end

  it("work on the iterative back end", function()
    local sites, values = oracle.sample(2, 1200)
    for _, lambda in ipairs { 1e-5, 0.1 } do
      local r, se = surface(sites, values, lambda, solver.krylov())():held_out(3)
      local exact, exact_se = surface(sites, values, lambda)():held_out(3)
      near(r, exact, 1e-4)
      near(se / exact_se, data.ones(1200), 0.1)
      r, se = surface(sites, values, lambda, solver.krylov())():held_out()
      exact, exact_se = surface(sites, values, lambda)():held_out()
      assert.is_true(oracle.rms((r - exact) / exact_se) < 0.1 and oracle.rms(se / exact_se - 1) < 0.1)
    end
  end)

  it("work where only some of the sites are centers", function()
    local sites, values = oracle.sample(2, 700, 5)
    local s = select(2, fit(sites, values, { kernel = kernel.matern(2.5, 2), solver = solver.krylov() }))
    for _, folds in ipairs { false, 4 } do
      local r, se = s:held_out(folds or nil)
      near((r / se):std(), 1, 0.15) -- five standard errors
    end
  end)

  it("may be integrals", function()
    local function binned(weights)
      local f = space.spline { knots = data.linspace(0, 1.1, 9) }
      local e = f:integral(x, x + 0.1) - 0.1 * y
      return minimize { loss.squared(e, { weights = weights }) + 1e-4 * reg.smoothness(f), sigma = 0.1 }, e
    end
    assert_as_afresh(binned, w, support.in_turn(60, 4), { 1, 30 }, 1e-8, 1e-8)
  end)

  it("of an interpolant have its kriging errors", function()
    local k, smooth = kernel.matern(1.5, 0.5), oracle.truth(X)
    local _, s = interpolate(X, smooth, { kernel = k })
    local r, se = s:held_out()
    local g = interpolate(X:slice(2, 60), smooth:slice(2, 60), { kernel = k })
    near(r[1], g(x[1], z[1]) - smooth[1], 1e-6)
    near(se[1] / g:stderr(x[1], z[1]), 1, 0.03) -- each estimates the prior's scale from its own rows
    near(s:held_out(60), r, 1e-6)
  end)

  it("are fitted less observed, aligned with the rows as they were written", function()
    local c = variable()
    local s = minimize { loss.squared({ 1, 0 / 0, 2 } - c) + loss.squared(c - { 6, 3 }), sigma = 1 }
    local r, se = s:held_out { "a", "a", "b", "b", "a" }
    near(r:take { 1, 3, 4, 5 }, { 3, 0, -4, 1 }, 1e-12)
    near(se:missing(), { 0, 1, 0, 0, 0 }, 0)
    near(se[1], math.sqrt(1.5), 1e-12)
  end)

  it("keep a bounded term's multiplier", function()
    local v = variable(2)
    local s = minimize { loss.squared(X * v - y) + 3 * reg.ridge(v) }
    local bounded = minimize { loss.squared(X * v - y), reg.ridge(v):at_most(s[reg.ridge(v)]) }
    near({ bounded:held_out(5) }, { s:held_out(5) }, 1e-5)
    local inverted = minimize { reg.ridge(v), loss.squared(X * v - y):at_most(s[loss.squared(X * v - y)]) }
    near({ inverted:held_out() }, { s:held_out() }, 1e-5)
    near(inverted:stderr(v, { noise = true }), s:stderr(v, { noise = true }), 1e-5)
    near({ inverted:stderr(v), inverted.aic }, { s:stderr(v), s.aic }, 1e-4)
    local slack = minimize { loss.squared(X * v - y), reg.ridge(v):at_most(1e6) }
    near({ slack:held_out() }, { minimize({ loss.squared(X * v - y) }):held_out() }, 1e-5)
  end)

  it("are not ruled by a wild value, and many take a step on the working model", function()
    local t = data.linspace(0, 1, 400)
    local values = sin(6 * t) + 0.2 * data.random(1):normal(400)
    values[400] = 999999
    local function robust(weights)
      local f = space.spline { knots = knots }
      return minimize { loss.huber(f(t) - values, 0.3, { weights = weights }) + 1e-3 * reg.smoothness(f) },
        f(t) - values
    end
    local se = assert_as_afresh(robust, data.ones(400), nil, { 1, 50, 200, 399 }, 0.02) -- a tenth of the noise
    near(se:median(), 0.2, 0.02)
  end)

  it("are missing where the fit cannot do without them", function()
    local f = space.linear()
    local s = minimize { loss.squared(f { 0, 0, 0, 1 } - { 1, 2, 3, 9 }) }
    near(s:held_out():missing(), { 0, 0, 0, 1 }, 0)
    near(s:held_out({ 1, 2, 3, 3 }):missing(), { 0, 0, 1, 1 }, 0)
    raises(function() s:held_out(5) end, "held_out", "5 folds")
    raises(function() s:held_out { 1, 2 } end, "2 labels", "4 rows")
    raises(function() minimize({ reg.ridge(variable() - 1) }):held_out() end, "no loss")
  end)
end)
