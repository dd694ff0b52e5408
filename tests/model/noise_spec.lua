-- Correlated noise against dense generalized least squares, and fitted correlations and variances against the truth.
local oracle = require "tests.model.oracle"
local support = require "tests.support"
local near, raises, rms = support.near, support.raises, oracle.rms

local function serial(rng, n, rho)
  local e = rng:normal(n)
  for i = 2, n do
    e[i] = rho * e[i - 1] + math.sqrt(1 - rho ^ 2) * e[i]
  end
  return e
end

local function matrix(n, entry)
  local rows = {}
  for i = 1, n do
    rows[i] = {}
    for j = 1, n do
      rows[i][j] = entry(i, j)
    end
  end
  return data.matrix(rows)
end

local function solve(A, B) return A:solve(B) end

local function within(value, low, high) assert(value >= low and value <= high, value) end

describe("correlated noise", function()
  local n, rng = 30, data.random(1)
  local x, w, groups = rng:uniform(n), 0.5 + rng:uniform(n), support.in_turn(n, 2)
  local y, X = 1 + 2 * x + serial(rng, n, 0.6), data.columns { data.ones(n), x }

  local function covariance(rho)
    return matrix(
      n,
      function(i, j) return (i - j) % 2 == 0 and rho ^ math.abs((i - j) // 2) / (w[i] * w[j]) ^ 0.5 or 0 end
    )
  end

  local function line(rho, weights, sigma)
    local f = space.linear()
    local options = { correlation = rho, within = groups, weights = weights }
    return minimize { loss.squared(f(x) - y, options), sigma = sigma }, f
  end

  -- The matrix that gives the coefficients from all the data, of which it uses some rows.
  local function estimator(rho, rows)
    local S = data.eye(n):take(rows)
    local QX = solve(S * covariance(rho) * S:t(), S * X)
    return solve((S * X):t() * QX, QX:t()) * S
  end

  local function rows_where(keeps)
    local rows = {}
    for i = 1, n do
      rows[#rows + 1] = keeps(i) and i or nil
    end
    return data.vector(rows)
  end

  it("is generalized least squares, with weights, groups and gaps", function()
    local gapped = w:copy()
    gapped[7], gapped[9], gapped[30] = 0, 0, 0
    for _, rho in ipairs { -0.7, 0, 0.9 } do
      local s, f = line(rho, gapped, 1)
      local E = estimator(rho, rows_where(function(i) return gapped[i] > 0 end))
      near(s[f].coefficients, E * y, 1e-10)
      near(s:stderr(f(0)) ^ 2, (E * covariance(rho) * E:t()):get(1, 1), 1e-10)
      assert.equal(rho, s.correlation)
    end
  end)

  it("has the value r'C^-1 r", function()
    local value = loss.squared(y, { correlation = 0.5, within = groups, weights = w })
    near(value, y:dot(solve(covariance(0.5), y)), 1e-9)
  end)

  it("counts log det C and a fitted correlation in the AIC", function()
    local open = line(auto(), w)
    local s = line(open.correlation, w)
    local logdet = (n - 2) * math.log(1 - s.correlation ^ 2) - log(w):sum()
    near(s.aic, n * math.log(2 * pi * s.objective / n) + n + logdet + 6, 1e-8)
    near(open.aic, s.aic + 2, 1e-8)
  end)

  it("holds out rows as they were written", function()
    for _, labels in ipairs { false, support.in_turn(n, 3) } do
      local r, se = line(0.7, w, 1):held_out(labels or nil)
      for _, i in ipairs { 1, 14, 30 } do
        local rows = rows_where(function(j) return labels and labels[j] ~= labels[i] or not labels and j ~= i end)
        local v = estimator(0.7, rows):t() * X:row(i) - data.eye(n):col(i)
        near(r[i], v:dot(y), 1e-9)
        near(se[i] ^ 2, v:dot(covariance(0.7) * v), 1e-9)
      end
    end
  end)

  local t = data.linspace(0, 1, 400)
  local truth = sin(6 * t)
  local z = truth + 0.3 * serial(data.random(2), 400, 0.7)

  it("runs along the sites in fit, whatever the order of the rows", function()
    local order, rho = data.random(3):permutation(400), auto()
    local g, s = fit(t, z, { correlation = rho })
    local sites = t:take(order)
    near(fit(sites, z:take(order), { correlation = auto() })(t), g(t), 1e-5)
    within(s[rho], 0.6, 0.8)
    assert.matches("correlation 0.", tostring(s), 1, true)
    sites[5] = 0 / 0
    near(select(2, fit(sites, z:take(order), { correlation = auto() })).correlation, s.correlation, 0.02)
  end)

  it("is told from a fast signal, and may be negative", function()
    for _, rho in ipairs { -0.6, 0 } do
      local _, s = fit(t, sin(120 * t) + 0.2 * serial(data.random(4), 400, rho), { correlation = auto() })
      near(s.correlation, rho, 0.2)
    end
  end)

  it("is 0 where there is no noise", function()
    assert.equal(0, select(2, fit(t, 2 * t, { correlation = auto() })).correlation)
    assert.equal(0, select(2, fit(t, 0 * t, { correlation = auto() })).correlation)
  end)

  it("goes with every rule, and with a sweep", function()
    for _, rule in ipairs { "gcv", "loo", "cv", "bic", auto { edf = 7 }, auto { sigma = 0.3 } } do
      within(rms(fit(t, z, { correlation = auto(), lambda = rule })(t) - truth), 0, 0.2)
    end
    local f = space.spline { knots = 20 }
    local objective = loss.squared(f(t) - z, { correlation = auto() }) + auto() * reg.smoothness(f)
    local path = sweep { objective, values = { 0, 1e-3, 1 } }
    assert.equal(minimize({ objective }).correlation, path[1].correlation)
    assert.equal(path[1].correlation, path[3].correlation)
  end)

  it("goes with kernels, constraints and kinks", function()
    local e = 0.2 * serial(data.random(5), 400, 0.7)
    local f, v, g = space.spline(), variable(400), space.rbf(kernel.thin_plate())
    local steps = t:above(0.3) - 2 * t:above(0.7)
    for _, case in ipairs {
      { f(t), t ^ 2, reg.smoothness(f), f:increasing() },
      { v, steps, reg.tv(v) },
      { g(t), truth, reg.smoothness(g) },
    } do
      local s = minimize { loss.squared(case[1] - case[2] - e, { correlation = auto() }) + auto() * case[3], case[4] }
      within(s.correlation, 0.5, 0.9)
      within(rms(s[case[1]] - case[2]), 0, 0.13)
      within(rms((s:held_out(5))), 0.1, 0.3)
    end
  end)

  it("is named where it is far likelier, unless the user has spoken", function()
    assert(oracle.noted(select(2, fit(t, z)), "correlation = auto()"))
    assert.same({}, select(2, fit(t, z, { correlation = 0 })).notes)
    for seed, curve in ipairs { truth, sin(120 * t), t:above(0.5), sin(2 / (t + 0.1)) } do
      assert(not oracle.noted(select(2, fit(t, curve + 0.1 * data.random(seed):normal(400))), "correlation"))
    end
  end)

  it("refuses what has no meaning", function()
    local f = space.linear()
    raises(function() fit(t, z, { correlation = 1 }) end, "between -1 and 1")
    raises(function() fit(t, z, { within = groups }) end, "within goes with correlation")
    raises(function() fit(t, z, { correlation = 0.5, within = groups }) end, "400 values but 30 labels")
    raises(function() fit(t, z, { correlation = auto "gcv" }) end, "plain auto()")
    raises(function() loss.squared(z, { correlation = auto() }) end, "give a number")
    raises(function() loss.absolute(f(t) - z, { correlation = 0.5 }) end, "correlation")
  end)
end)

describe("fitted weights", function()
  local rng = data.random(1)
  local x = rng:uniform(600)
  local sd = 0.05 * exp(3 * sin(pi * x) ^ 2)
  local y, at = sin(6 * x) + sd * rng:normal(600), data.vector { 0.1, 0.5, 0.9 }
  local wanted = 0.05 * exp(3 * sin(pi * at) ^ 2)

  it("follow the variance, and so do prediction intervals, saved or not", function()
    local gapped = y:copy()
    gapped[3] = 0 / 0
    local g, s = fit(x, gapped, { weights = auto() })
    assert(s.weights[3] ~= s.weights[3])
    within(rms(log(s.sigma / sqrt(s.weights) / sd):slice(4, 600)), 0, 0.15)
    near(log(g:stderr(at, { noise = true }) / wanted), { 0, 0, 0 }, 0.25)
    near(fit(x, gapped, { weights = s.weights })(at), g(at), 1e-6)
    local low, high = g:band(at, { noise = true, simultaneous = true })
    near(log((high - low) / 4.8 / wanted), { 0, 0, 0 }, 0.3)
    support.with_file(".json", "", function(path)
      data.write(path, g)
      near(data.read(path):stderr(at, { noise = true }), g:stderr(at, { noise = true }), 1e-12)
    end)
    local r, se = s:held_out()
    near(rms((r / se):slice(4, 600)), 1, 0.1)
    assert(s.aic < select(2, fit(x, gapped)).aic - 100)
    assert.matches("along the sites", tostring(s))
  end)

  it("stay near 1 under one variance, and under none", function()
    local _, s = fit(x, sin(6 * x) + 0.2 * data.random(2):normal(600), { weights = auto() })
    within(rms(log(s.weights)), 0, 0.25)
    near(log(s.weights):mean(), 0, 1e-10)
    near(select(2, fit(x, 2 * x, { weights = auto() })).weights, data.ones(600), 1e-10)
  end)

  it("go with additive models, surfaces, constraints and correlation", function()
    local u, f, h = data.random(3):uniform(600), space.spline(), space.linear()
    local misfit = loss.squared(f(x) + h(u) - y - u, { weights = auto() })
    local s = minimize { misfit + auto() * reg.smoothness(f), f(x):at_most(0.95) }
    near(log(s:predictor():stderr(at, at, { noise = true }) / wanted), { 0, 0, 0 }, 0.25)
    raises(function() s[h]:stderr(0.5, { noise = true }) end, "first function's sites")
    local g = fit(data.columns({ x, u }):slice(1, 300), y:slice(1, 300), { weights = auto() })
    near(log(g:stderr(at, at, { noise = true }) / wanted), { 0, 0, 0 }, 0.5)
    local t = data.linspace(0, 1, 600)
    local z = sin(6 * t) + 0.05 * exp(2 * t) * serial(data.random(4), 600, 0.6)
    local _, both = fit(t, z, { weights = auto(), correlation = auto() })
    near(both.correlation, 0.6, 0.1)
    near(log(both.weights[100] / both.weights[500]), 8 / 3, 0.6)
  end)

  it("need a function, enough rows and a squared loss", function()
    raises(function() minimize { loss.squared(variable() - y, { weights = auto() }) } end, "a site for each row")
    raises(function() fit({ 1, 2, 3, 4 }, { 1, 3, 2, 5 }, { weights = auto() }) end, "at least 10 rows")
    raises(function() loss.huber(variable() - y, { weights = auto() }) end, "only loss.squared")
  end)
end)

describe("correlated noise beside other terms", function()
  local rng, n = data.random(2), 600
  local x, z, e = data.linspace(0, 1, n), rng:uniform(n), rng:normal(n)
  for i = 2, n do
    e[i] = 0.6 * e[i - 1] + 0.8 * e[i]
  end

  it("is found in a sum of default splines", function()
    local f, g = space.spline(), space.spline()
    local misfit = loss.squared(f(x) + g(z) - sin(6 * x) - sin(4 * z) - 0.5 * e, { correlation = auto() })
    assert.near(0.6, minimize({ misfit + auto() * reg.smoothness(f) + auto() * reg.smoothness(g) }).correlation, 0.12)
  end)

  it("lets each group of a random effect be held out", function()
    local f, a, group = space.linear(), space.levels(), floor(19.99 * x)
    local misfit = loss.squared(f(z) + a(group) - z - sin(7 * group) - e, { correlation = 0.5, within = group })
    local r, errors = minimize({ misfit + auto() * reg.ridge(a) }):held_out(group)
    assert.near(1, (r / errors):std(), 0.2)
  end)
end)

describe("a variance over labels", function()
  local rng, n = data.random(4), 600
  local group, x, e = rng:integers(n, 6), rng:uniform(n), rng:normal(n)
  local sizes = data.vector({ 1, 0.1, 2, 0.2, 3, 0.05 }):take(group)
  local names = {}
  for i = 1, n do
    names[i] = "g" .. group[i]
  end

  it("has an effect for each, beside a smooth function of the numbers, and saves whole", function()
    local u, line = space.levels(), space.linear()
    local d = data.table { { "group", names }, { "x", x } }
    for _, case in ipairs { { u(d.group), sizes }, { line(d.group, d.x), sizes * exp(x) } } do
      local s = minimize { loss.squared(case[1] - group - case[2] * e, { weights = auto() }) }
      within(rms(log(s.sigma / sqrt(s.weights) / case[2])), 0, 0.15) -- 100 rows fix a deviation to 7%
      support.with_file("json", "", function(path)
        data.write(path, s:predictor())
        near(data.read(path):stderr(d, { noise = true }), s:stderr(case[1], { noise = true }), 1e-10)
      end)
    end
  end)
end)

describe("a correlation on many rows", function()
  local n = 6000
  local x = data.linspace(0, 1, n)
  local function solved(y)
    local f = space.spline()
    return minimize { loss.squared(f(x) - y, { correlation = auto() }) + auto() * reg.smoothness(f) }, f
  end

  it("is the noise's own beside a smooth curve", function()
    local s = solved(sin(8 * x) + serial(data.random(1), n, 0.7))
    near(s.correlation, 0.7, 0.03) -- three standard errors
    within(s.edf, 4, 20)
  end)

  it("does not take a fine signal in white noise for correlation", function()
    local truth = sin(8 * x) + 0.5 * sin(900 * x)
    local s, f = solved(truth + 0.3 * data.random(1):normal(n))
    near(s.correlation, 0, 0.1)
    within(rms(s[f](x) - truth), 0, 0.12)
  end)
end)
