-- Errors of expressions against dense formulas, on every back end.
local by_route = require "tests.linalg.by_route"
local oracle = require "tests.model.oracle"
local support = require "tests.support"
local near, raises = support.near, support.raises

local DRAWS = 4000

local function diagonal(C) return C:times(data.eye(C.rows)) * data.ones(C.rows) end

local function inverse(A) return A:solve(data.eye(A.rows)) end

local function assert_errors(s, e, C, share)
  local size = diagonal(C):max()
  near(s:covariance(e), C, share * size)
  near(s:stderr(e) ^ 2, diagonal(C), share * size)
  local draws = s:sample(e, DRAWS, data.random(3)) - oracle.diagonal(s[e]) * data.ones(#e, DRAWS)
  near(draws * draws:t() / DRAWS, C, (share + 4 * math.sqrt(2 / DRAWS)) * size) -- four standard errors
end

describe("the errors of an expression", function()
  local rng = data.random(1)
  local n = 40
  local y, w, z = rng:normal(n), 0.5 + rng:uniform(n), rng:normal(n)
  local I = data.eye(n)
  local D = diff(I, 2)
  local A = data.columns { I, z }
  local S = data.columns { D, data.zeros(n - 2) }
  local G = A:t() * oracle.diagonal(w) * A
  local V = inverse(G + 5 * S:t() * S)

  for _, route in ipairs { "dense", "banded", "sparse" } do
    it("are joint over the unknowns: " .. route, function()
      local v, b = variable(n), variable()
      local s = by_route(route, { loss.squared(v + b * z - y, { weights = w }) + 5 * reg.ridge(diff(v, 2)) })
      local M = data.random(2):normal(6, n)
      assert_errors(s, v + b * z - y, s.sigma ^ 2 * A * V * A:t(), 1e-9)
      local B = data.columns { M, data.ones(6) }
      assert_errors(s, M * v + b, s.sigma ^ 2 * B * V * B:t(), 1e-9)
      near(s:stderr(b) ^ 2, s.sigma ^ 2 * V:get(n + 1, n + 1), 1e-10)
      near(s:covariance(b), s:stderr(b) ^ 2, 1e-12)
    end)
  end

  it("are conditioned by equalities, and have the expression's shape", function()
    local v = variable(2, 3)
    local s = minimize { loss.squared(v - data.ones(2, 3)), v:sum():equals(0), v:get(1, 1):equals(2), sigma = 0.5 }
    local e = math.sqrt(0.25 * 4 / 5)
    near(s:stderr(v), { { 0, e, e }, { e, e, e } }, 1e-5) -- the root of the equalities' slack
    near(s:band(v), s[v] - 1.959963984540054 * s:stderr(v), 1e-9)
  end)

  it("stay aligned with missing sites, and with sites off a grid", function()
    local x, f = data.linspace(0, 1, n), space.grid { from = 0, to = 1, points = 9 }
    local s = minimize { loss.squared(f(x) - y) + reg.smoothness(f) }
    local e = f { 0.2, 0 / 0, 7, 0.6 }
    local errors, C, draws = s:stderr(e), s:covariance(e), s:sample(e, 2, data.random(1))
    near(errors:take { 1, 4 }, s[f]:stderr { 0.2, 0.6 }, 1e-14)
    near(errors:missing(), { 0, 1, 1, 0 }, 0)
    near(C:row(1):missing() + draws:col(2):missing(), { 0, 2, 2, 0 }, 0)
    near(s:band(e, { simultaneous = true }):missing(), { 0, 1, 1, 0 }, 0)
    raises(function() s[f]:stderr(7) end, "outside the grid")
  end)

  for _, k in ipairs { kernel.thin_plate(), kernel.matern(1.5, 0.4) } do
    local X, values = oracle.sample(1, 60)
    local Z = data.random(2):uniform(300, 2)
    local exact = oracle.fit(k, X, values, 0.05)

    it("of an rbf are correlated between sites: " .. tostring(k), function()
      local f = space.rbf(k)
      local s = minimize { loss.squared(f(X) - values) + 0.05 * reg.smoothness(f) }
      local few, scale = Z:slice(1, 8), data.linspace(1, 2, 8)
      local C = exact.covariance(few)
      assert_errors(s, scale * f(few), oracle.diagonal(scale) * C * oracle.diagonal(scale), 1e-8)
      local L = diff(data.eye(8))
      assert_errors(s, f(few:slice(2, 8)) - f(few:slice(1, 7)), L * C * L:t(), 1e-8)
      C = exact.covariance(Z)
      L = diff(data.eye(300))
      near(s:stderr(diff(f(Z))) ^ 2, diagonal(L * C * L:t()), 1e-9) -- in several batches
      near(s:stderr(f(Z):mean()) ^ 2, C:mean(), 1e-10)
    end)
  end

  it("of an rbf's derivative are the limit of its differences'", function()
    local x, f = data.linspace(0, 3, n), space.rbf(kernel.matern(2.5, 1), { scale = 2 })
    local s = minimize { loss.squared(f(x) - sin(x) - 0.1 * y) + 0.01 * reg.smoothness(f), f(0):equals(0) }
    local q, h = data.vector { 0.05, 1.3, 4 }, 1e-3
    assert_errors(s, f:derivative(q) + f(q), s:covariance((f(q + h) - f(q - h)) / (2 * h) + f(q)), 1e-4) -- h^2, or so
    f = space.rbf(kernel.matern(1.5, 1))
    s = minimize { loss.squared(f(x) - y) + reg.smoothness(f) }
    raises(function() s:stderr(f:derivative(q, 2)) end, "too rough")
  end)

  it("of an rbf with a drift are those of universal kriging, on either back end", function()
    local k = kernel.matern(1.5, 0.4)
    for _, rows in ipairs { 30, 400 } do
      local X, values, own = oracle.sample(1, rows)
      local drift, Z, at = own:normal(rows), own:uniform(5, 2), own:normal(5)
      local f, b = space.rbf(k), space.linear()
      local s = minimize { loss.squared(f(X) + b(drift) - values) + 0.1 * reg.smoothness(f), sigma = 0.3 }
      local M = oracle.bordered(k:matrix(X) + 0.1 * data.eye(rows), oracle.monomials(data.columns { drift }, 1))
      local B = data.columns { k:matrix(Z, X), data.ones(5), at }
      local C, L = 0.9 * (k:matrix(Z) - B * M:solve(B:t())), diff(data.eye(5))
      assert_errors(s, f(Z) + b(at), C, 1e-7)
      assert_errors(s, diff(f(Z) + b(at)), L * C * L:t(), 1e-7)
      near({ s[b].edf, s[f].edf + s[b].edf }, { 1, s.edf }, 1e-6)
    end
  end)

  it("on the iterative back end are near the dense one's", function()
    local X, values = oracle.sample(1, 1500)
    local Z = 0.1 + 0.8 * data.random(2):uniform(6, 2)
    for _, lambda in ipairs { 1e-6, 0.3 } do
      local errors = {}
      for i, method in ipairs { solver.krylov(), solver.direct() } do
        local f = space.rbf(kernel.thin_plate())
        local s = minimize { loss.squared(f(X) - values) + lambda * reg.smoothness(f), solver = method }
        errors[i] = s:stderr(f(Z + 0.05) - f(Z))
      end
      near(errors[1] / errors[2], data.ones(6), 0.1) -- twice what docs/many-sites.md says of one value
    end
  end)

  it("at very many sites need no matrix of them all", function()
    local X, values = oracle.sample(1, 30)
    local f = space.rbf(kernel.thin_plate())
    local s = minimize { loss.squared(f(X) - values) + 0.01 * reg.smoothness(f) }
    local Z = data.random(2):uniform(1e5, 2)
    local errors = s:stderr(f(Z) - f(0.5, 0.5))
    near(errors[99999], s:stderr(f(Z:get(99999, 1), Z:get(99999, 2)) - f(0.5, 0.5)), 1e-10)
    near(s:stderr(f(Z):mean()) / s:stderr(f(Z:slice(1, 2000)):mean()), 1, 0.05) -- two samples of one square
    raises(function() s:covariance(f(data.zeros(1e6, 2))) end, "memory")
  end)

  it("say why there are none", function()
    local v, x = variable(n), data.linspace(0, 1, n)
    local function refused(objective, ...)
      local s = minimize { objective }
      raises(function() s:stderr(v) end, "asking_spec", "stderr", ...)
    end
    refused(loss.squared(v - y) + reg.l1(v), "reg.l1", "not quadratic")
    refused(loss.squared(v - y) + reg.tv(v), "reg.tv")
    refused(loss.max(v - y) + reg.ridge(v), "loss.max")
    refused(loss.custom { exp, exp, exp }(y * v) + reg.ridge(v), "margins")
    refused(loss.squared(v - y), "noise is unknown", "sigma")
    local f = space.linear()
    local s = minimize { loss.squared(f(x) - y) }
    raises(function() s:stderr(f) end, "write f(x)")
    raises(function() s:stderr(y) end, "an expression")
    raises(function() s:stderr(v) end, "not part of the problem")
    raises(function() s.stderr(f(x)) end, "colon")
    raises(function() s:stderr(f(x), { simultaneous = true }) end, "unknown option")
    raises(function() s:band(f(x), 95) end, "between 0 and 1")
    raises(function() minimize { loss.squared(v - y), sigma = 0 } end, "sigma")
  end)
end)

describe("a band", function()
  it("that is simultaneous has the factor of independent values, or Scheffe's for a line", function()
    local v = variable(20)
    local s = minimize { loss.squared(v - data.zeros(20)), sigma = 1 }
    near(select(2, s:band(v, { simultaneous = true }))[1], 3.016, 0.04) -- Sidak's; three errors of the simulation
    local f = space.linear()
    local g = minimize { loss.squared(f { -1, 0, 1 } - { 0, 0, 0 }), sigma = 1 }[f]
    local t = tan(data.linspace(-1.57, 1.57, 300))
    near((select(2, g:band(t, 0.9, { simultaneous = true })) / g:stderr(t))[1], math.sqrt(-2 * math.log(0.1)), 0.04)
    near(g:band(1, { simultaneous = true }), g:band(1), 0)
  end)

  for name, misfit in pairs { squared = loss.squared, huber = loss.huber, absolute = loss.absolute } do
    it("with noise holds new observations: " .. name, function()
      local inside, x = 0, data.linspace(0, 1, 300)
      for seed = 1, 8 do
        local rng, f = data.random(seed), space.spline()
        local y = sin(6 * x) + 0.2 * rng:normal(300)
        if name ~= "squared" then y[100] = 999999 end
        local s = minimize { misfit(f(x) - y) + auto() * reg.smoothness(f) }
        local low, high = s[f]:band(x, { noise = true })
        local new = sin(6 * x) + 0.2 * rng:normal(300)
        inside = inside + ((new - low) * (high - new)):above(0):mean() / 8
      end
      near(inside, 0.95, 0.02) -- four standard errors
    end)
  end

  it("is in proportion to a noise that is given, under a robust loss too", function()
    local y, c = data.random(1):normal(2000), variable()
    near(minimize { loss.absolute(c - y), sigma = 3 }:stderr(c) / (3 * math.sqrt(math.pi / 2 / 2000)), 1, 0.15)
    near(minimize { loss.huber(c - y), sigma = 3 }:stderr(c, { noise = true }), 3, 0.01)
  end)
end)

describe("a solution's summary", function()
  local rng = data.random(1)
  local X = rng:uniform(80, 3)
  local x, z, u = X:col(1), X:col(2), X:col(3)
  local y, w = sin(5 * x) + z ^ 2 + u + 0.1 * rng:normal(80), 0.5 + rng:uniform(80)

  it("gives each function the trace of its block of the influence matrix", function()
    local f, g = space.linear(), space.linear { intercept = false }
    local P, Q = data.columns { x, x ^ 2 }, data.columns { z, u, z * u }
    local s = minimize { loss.squared(f(P) + g(Q) - y, { weights = w }) + 2 * reg.ridge(f) + 3 * reg.ridge(g) }
    local A = data.columns { data.ones(80), P, Q }
    local G = A:t() * oracle.diagonal(w) * A
    local shares = diagonal((G + oracle.diagonal { 0, 2, 2, 3, 3, 3 }):solve(G))
    near({ s[f].edf, s[g].edf }, { shares:slice(1, 3):sum(), shares:slice(4, 6):sum() }, 1e-9)
  end)

  it("gives the same shares on a structured back end", function()
    local shares = {}
    for i, route in ipairs { "dense", "banded", "sparse" } do
      local f, g, h = space.spline { knots = 9 }, space.grid { points = 30 }, space.spline { knots = 20 }
      local penalty = 0.01 * (reg.smoothness(f) + reg.smoothness(g) + reg.smoothness(h))
      local s = by_route(route, { loss.squared(f(x) + g(z) + h(u) - y, { weights = w }) + penalty })
      shares[i] = { s[f].edf, s[g].edf, s[h].edf }
      near(shares[i], shares[1], 1e-7)
    end
  end)

  it("charges an inequality to the function that it holds", function()
    local f, b = space.spline(), space.linear()
    local s = minimize { loss.squared(f(x) + b(u) - y) + 1e-3 * reg.smoothness(f), f:decreasing() }
    near({ s[b].edf, s[f].edf }, { 1, s.edf - 1 }, 1e-6)
  end)

  it("has the rule's own formula, and Akaike's", function()
    for _, rule in ipairs { "gcv", "loo", "cv" } do
      local _, s = fit(x, y, { lambda = rule, weights = w })
      local r = s:held_out(rule == "cv" and 10 or nil)
      near(s.score / (rule == "gcv" and 80 * s.sigma ^ 2 / (80 - s.edf) or w:dot(r ^ 2)), 1, 1e-4) -- the search's step
    end
    local g, s = fit(x, y, { lambda = 0.01, weights = w })
    local variances = w:dot((g(x) - y) ^ 2) / 80 / w
    near(s.aic, (log(2 * pi * variances) + (g(x) - y) ^ 2 / variances):sum() + 2 * s.edf + 2, 1e-8)
    assert.is_nil(s.score)
    assert.is_nil(minimize { loss.absolute(variable() - y) }.aic)
  end)

  it("prints each function's edf and lambda, and linear coefficients with their errors", function()
    local d = data.table { { "x", x }, { "dose", u } }
    local f, b = space.spline(), space.linear()
    local s = minimize { loss.squared(b(d.dose) + f(d.x) - y) + 0.002 * reg.smoothness(f) }
    local text = tostring(s)
    assert.truthy(text:find(("edf %.4g, lambda 0.002"):format(s[f].edf), 1, true))
    assert.truthy(text:find(("dose = %.6g +- %.3g"):format(s[b(1) - b(0)], s:stderr(b(1) - b(0))), 1, true))
    assert.truthy(text:find(("intercept = %.6g +- %.3g"):format(s[b(0)], s:stderr(b(0))), 1, true))
  end)
end)
