-- solver.krylov against the dense solver, at sizes where both run.
local support = require "tests.support"
local near, raises = support.near, support.raises

local n = 1200

local LAYOUTS = {
  uniform = function(rng, d) return rng:uniform(n, d) end,
  clustered = function(rng, d) return rng:normal(n, d) ^ 3 / 40 + 0.5 end,
  ["survey-line"] = function(rng, d)
    local X = rng:uniform(n, d):map(function(u) return u // 0.08 * 0.08 end)
    return X + data.columns { 0.08 * rng:uniform(n), data.zeros(n), d == 3 and data.zeros(n) or nil }
  end,
}

local function truth(X) return sin(6 * X:col(1)) * cos(4 * X:col(2) + (X.cols > 2 and 2 * X:col(3) or 0)) end

local function both(solve, X, y, options)
  options.solver = solver.krylov()
  local g, s = solve(X, y, options)
  options.solver = solver.direct()
  assert.equal("krylov", s.solver)
  return g, s, solve(X, y, options)
end

-- The accuracy that the docs state.
local function assert_close(X, g, s, h, exact)
  local S = X:slice(1, 40) + 0.003
  near(s.lambda / exact.lambda, 1, 0.05)
  near(s.edf / exact.edf, 1, 0.03)
  near(g:stderr(S) / h:stderr(S), data.ones(40), 0.05)
end

describe("solver.krylov", function()
  for name, layout in pairs(LAYOUTS) do
    for d = 2, 3 do
      it(("interpolates and smooths %s sites in %d-D"):format(name, d), function()
        local rng = data.random(d)
        local X = layout(rng, d)
        local g = interpolate(X, truth(X), { kernel = kernel.duchon(2), solver = solver.krylov() })
        near(g(X), truth(X), 1e-6)
        assert_close(X, both(fit, X, truth(X) + 0.3 * rng:normal(n), { kernel = kernel.duchon(2) }))
      end)
    end
  end

  it("takes every kind of kernel, with weights, scales, repeated sites and map coordinates", function()
    local rng = data.random(4)
    local U = rng:uniform(n, 2):take(data.linspace(1, n - 100, n):map(math.floor))
    local X, w = data.columns { 6e5 + 300 * U:col(1), 4e6 + 20 * U:col(2) }, exp(rng:normal(n))
    local y = truth(U) + 0.1 * rng:normal(n) / sqrt(w)
    for _, k in ipairs {
      kernel.polyharmonic(3),
      kernel.multiquadric(0.03),
      kernel.matern(1.5, 0.3),
      kernel.gaussian(0.06),
      kernel.wendland(0.4),
    } do
      local g, s, h, exact = both(fit, X, y, { kernel = k, weights = w, scale = { 300, 20 }, lambda = 0.1 })
      near(g(X), h(X), 3e-5) -- a residual of 1e-6, in the mean
      near({ s.objective / exact.objective, s.edf / exact.edf }, { 1, 1 }, 0.01)
    end
  end)

  it("chooses a small lambda too, and by the other rules", function()
    local rng = data.random(5)
    local X = rng:uniform(n, 2)
    assert_close(X, both(fit, X, truth(X) + 0.005 * rng:normal(n), {}))
    local y = truth(X) + 0.3 * rng:normal(n)
    for _, rule in ipairs { "gcv", "loo", auto { edf = 60 } } do
      local _, s, _, exact = both(fit, X, y, { lambda = rule })
      near(s.edf / exact.edf, 1, 0.03)
    end
  end)

  it("finds a signal that its first model is too coarse to see", function()
    local rng = data.random(6)
    local X = rng:uniform(2 * n, 2)
    local fine = sin(70 * X:col(1)) * sin(70 * X:col(2))
    local g, _, h = both(fit, X, fine + 0.3 * rng:normal(2 * n), {})
    near((g(X) - fine):std() / (h(X) - fine):std(), 1, 0.02)
  end)

  it("takes data that the polynomial fits alone", function()
    local X = data.random(7):uniform(n, 2)
    for _, y in ipairs { data.zeros(n), 1e9 * data.ones(n), 3 + X:col(1) } do
      near(fit(X, y, { solver = solver.krylov() })(X), y, 1e-12 * y:max())
      near(interpolate(X, y, { solver = solver.krylov() })(X), y, 1e-12 * y:max())
    end
  end)

  it("is not blinded by a trend, an offset or a tiny unit", function()
    local rng = data.random(7)
    local X = rng:uniform(n, 2)
    local y = truth(X) + 0.1 * rng:normal(n)
    local function fitted(values) return fit(X, values, { lambda = 0.01, solver = solver.krylov() })(X) end
    local plain = fitted(y)
    near(fitted(y + 1e7 * X:col(1)) - 1e7 * X:col(1), plain, 3e-5)
    near(fitted(y + 1e9) - 1e9, plain, 1e-4) -- a double holds 1e9 to 1e-7
    near(fitted(1e-170 * y) * 1e170, plain, 3e-5)
    raises(function() fit(X, 1e-170 * y, { solver = solver.krylov() }) end, "change their unit")
  end)

  it("smooths as heavily, or as lightly, as it is told", function()
    local rng = data.random(7)
    local X = rng:uniform(n, 2)
    local y = truth(X) + 0.1 * rng:normal(n)
    for _, lambda in ipairs { auto { edf = 4 }, auto { by = "discrepancy", sigma = 0.4 }, 1e15, 1e-300 } do
      assert_close(X, both(fit, X, y, { lambda = lambda }))
    end
  end)

  it("chooses lambda past a far site, and past a pattern that the kernel cannot follow", function()
    local rng = data.random(7)
    local X = rng:uniform(n, 2)
    local y = truth(X) + 0.03 * rng:normal(n)
    assert_close(X, both(fit, X, y + 0.2 * sin(40 * X:col(1)), { kernel = kernel.gaussian(0.3) }))
    X:set(n, 1, 3e4)
    assert_close(X, both(fit, X, y, { scale = { 1, 1 } }))
  end)

  it("solves on collinear sites", function()
    local t = data.random(7):uniform(n)
    local X = data.columns { t, 2 * t }
    local g, s, h = both(fit, X, sin(9 * t) + 0.1 * data.random(8):normal(n), { lambda = 0.01 })
    near(g(X), h(X), 3e-5)
    assert.matches("collinear", table.concat(s.notes))
  end)

  it("is chosen by itself for many sites, and its function survives a file", function()
    local rng = data.random(9)
    local X = rng:uniform(5100, 2)
    local g, s = fit(X, truth(X) + 0.2 * rng:normal(5100), { lambda = 0.1 })
    assert.same({ "krylov", true }, { s.solver, s.gap <= 1e-6 })
    assert.matches("estimates", table.concat(s.notes))
    local h = support.with_file("json", "", function(path)
      data.write(path, g)
      return data.read(path)
    end)
    local S = rng:uniform(5, 2)
    near(h(S), g(S), 0)
    near(h:stderr(S), g:stderr(S), 1e-12)
    near(g:sample(S, 3000, rng):row(1):std() / g:stderr(S)[1], 1, 0.052) -- four standard errors
  end)

  it("samples an interpolant", function()
    local rng = data.random(10)
    local X, S = rng:uniform(n, 2), rng:uniform(3, 2)
    local g = interpolate(X, truth(X), { solver = solver.krylov() })
    near(g:sample(S, 3000, rng):row(1):std() / g:stderr(S)[1], 1, 0.06)
  end)

  it("fits Huber's loss, past gross outliers", function()
    local rng, f = data.random(11), space.rbf(kernel.thin_plate())
    local X = rng:uniform(n, 2)
    local y = truth(X) + 0.1 * rng:normal(n) + 1e5 * (1 + sign(rng:uniform(n) - 0.95))
    local objective = loss.huber(f(X) - y, 0.15) + 0.05 * reg.smoothness(f)
    near(minimize { objective, solver = solver.krylov() }[f](X), minimize { objective }[f](X), 1e-5)
    local s = minimize { loss.huber(f(X) - y) + auto() * reg.smoothness(f), solver = solver.krylov() }
    near(s.delta, 0.14, 0.02) -- 1.345 times the noise, and a little for the outliers
    assert.is_true((s[f](X) - truth(X)):std() < 0.04)
  end)

  it("chooses Huber's lambda past one wild value, under weights that are no inverse variances, and by BIC", function()
    local rng, f = data.random(2), space.rbf(kernel.thin_plate())
    local X = rng:uniform(n, 2)
    local y = truth(X) + 0.1 * rng:normal(n)
    local function error_of(values, lambda, weights)
      local term = loss.huber(f(X) - values, { weights = weights })
      return (minimize { term + lambda * reg.smoothness(f), solver = solver.krylov() }[f](X) - truth(X)):std()
    end
    local spoilt = y + 50 * (1 + sign(rng:uniform(n) - 0.95))
    y[17] = 1e7
    -- Half the noise: a fit that follows an outlier errs by many times that.
    near(
      { error_of(y, auto()), error_of(spoilt, auto(), exp(rng:normal(n))), error_of(y, auto "bic") },
      { 0, 0, 0 },
      0.05
    )
  end)

  it("keeps a missing or far site from the standard errors at the others", function()
    local rng = data.random(15)
    local X, S = rng:uniform(n, 2), rng:uniform(60, 2)
    local g = fit(X, truth(X) + 0.1 * rng:normal(n), { lambda = 1, solver = solver.krylov() })
    local before = g:stderr(S)
    S:set(1, 1, 0 / 0)
    S:set(2, 1, 1e200)
    local after = g:stderr(S)
    assert.is_true(after[1] ~= after[1])
    near(after:slice(3, 60), before:slice(3, 60), 1e-10)
  end)

  it("interpolates with a tuned width that it can solve for", function()
    local X = data.random(16):uniform(400, 2)
    local g = interpolate(X, truth(X), { kernel = kernel.multiquadric(), solver = solver.krylov() })
    near(g(X), truth(X), 2e-6)
  end)

  it("grows a subset of centers in five dimensions", function()
    local rng = data.random(12)
    local X = rng:uniform(n, 5)
    local g, s, h = both(fit, X, sin(3 * X:col(1)) * X:col(4) + 0.2 * rng:normal(n), { kernel = kernel.gaussian(1) })
    assert.matches("only 500 of the 1200 sites serve as centers; the fit stopped moving", s.notes[1])
    assert.is_true(abs((g(X) - h(X)) / h:stderr(X)):max() < 0.2)
    near(g:stderr(X) / h:stderr(X), data.ones(n), 0.05)
  end)

  it("names the pair of sites that stalls it", function()
    local X = data.random(13):uniform(n, 2)
    X:set(1, 1, 0.5)
    X:set(1, 2, 0.25)
    X:set(2, 1, 0.5 + 1e-12)
    X:set(2, 2, 0.25)
    raises(
      function() interpolate(X, data.random(14):normal(n), { solver = solver.krylov() }) end,
      "stalled",
      "(0.5, 0.25)"
    )
  end)

  it("refuses what it cannot do, by name", function()
    local x, f, v = data.linspace(0, 1, 50), space.rbf(kernel.polyharmonic(3)), variable(50)
    for _, objective in ipairs {
      loss.squared(v - x),
      loss.absolute(f(x) - x) + reg.smoothness(f),
      loss.squared(f(x) - x) + auto "cv" * reg.smoothness(f),
    } do
      raises(function() minimize { objective, solver = solver.krylov() } end, "solver.krylov cannot do")
    end
  end)
end)
