local oracle = require "tests.model.oracle"
local support = require "tests.support"
local near, raises = support.near, support.raises

local X, y = oracle.sample(1, 30)
local Q, plate = data.random(2):uniform(6, 2), kernel.thin_plate()
local w = 0.5 + data.random(3):uniform(30)

-- The dense oracle's systems have condition numbers up to about 1e6.
local CLOSE = 1e-9

local function stacked(A, B) return data.columns { A:t(), B:t() }:t() end

describe("an rbf fit", function()
  it("takes constant data at many sites", function()
    local sites = data.random(1):uniform(1000, 2)
    near(fit(sites, 3 * data.ones(1000))(0.5, 0.5), 3, 1e-12)
    near(interpolate(sites, 7.3 * data.ones(1000))(0.5, 0.5), 7.3, 1e-10)
  end)

  it("solves the bordered system, on random problems", function()
    local kernels = { plate, kernel.gaussian(0.3), kernel.matern(1.5, 1), kernel.multiquadric(0.4), kernel.duchon(2) }
    for seed = 1, 30 do
      local k, d, n = kernels[seed % 5 + 1], seed % 3 + 1, 12 + seed
      local Z, z, rng = oracle.sample(seed, n, d)
      local weights, lambda = seed % 4 > 0 and exp(rng:normal(n)) or nil, 10 ^ (-3 * rng:uniform())
      local degree = math.min(k.order - 1 + seed // 3 % 3, 2)
      local g, s = fit(Z, z, { kernel = k, degree = degree, weights = weights, lambda = lambda })
      local expected, at = oracle.fit(k, Z, z, lambda, { degree = degree, weights = weights }), rng:uniform(4, d)
      near(g(at), expected.at(at), CLOSE)
      near(g.coefficients, expected.c, CLOSE / lambda)
      near(g.polynomial, expected.d or {}, CLOSE / lambda)
      near({ s.objective, s.edf, s.sigma ^ 2 }, { expected.objective, expected.edf, expected.variance }, CLOSE)
      near(g:stderr(at) ^ 2, expected.covariance(at):times(data.eye(4)) * data.ones(4), CLOSE)
      assert.is_true(s.status == "optimal" and s.gap <= 1e-8)
    end
  end)

  it("is the same however the objective is written", function()
    local f, expected = space.rbf(plate), oracle.fit(plate, X, y, 0.01, { weights = w }).at(Q)
    local rough, misfit = reg.smoothness(f), loss.squared(f(X) - y, { weights = w })
    local function rows(i, j) return loss.squared(f(X:slice(i, j)) - y:slice(i, j), { weights = w:slice(i, j) }) end
    for _, objective in ipairs {
      rough + 100 * misfit,
      (misfit + rough / 100) * 1e-9 + 5,
      loss.squared(sqrt(w) * (y - f(X))) + 0.01 * rough,
      loss.squared(oracle.diagonal(sqrt(w)) * (f(X:col(1), X:col(2)) - y)) + 0.01 * rough,
      rows(11, 30) + 0.004 * rough + rows(1, 10) + 0.006 * rough,
    } do
      near(minimize { objective }[f](Q), expected, CLOSE)
    end
  end)

  it("takes weights that span 24 decades", function()
    local weights = 10 ^ (24 * data.random(4):uniform(30) - 12)
    near(
      fit(X, y, { weights = weights, lambda = 0.01 })(Q),
      oracle.fit(plate, X, y, 0.01, { weights = weights }).at(Q),
      CLOSE
    )
  end)

  it("divides each coordinate by its scale", function()
    local D, g = data.matrix { { 2, 0 }, { 0, 0.25 } }, fit(X, y, { scale = { 0.5, 4 }, lambda = 0.01 })
    near(g(Q), oracle.fit(plate, X * D, y, 0.01).at(Q * D), CLOSE)
    near(g:gradient(Q), fit(X * D, y, { lambda = 0.01 }):gradient(Q * D) * D, CLOSE)
  end)

  it("says that centers are no count", function()
    raises(function() space.rbf(plate, { centers = 20 }) end, "centers are sites")
  end)

  it("meets the optimality conditions on chosen centers, under either regularizer", function()
    local C = X:slice(1, 10)
    local B, P = data.columns { plate:matrix(X, C), oracle.monomials(X, 1) }, oracle.monomials(C, 1)
    for name, S in pairs { ridge = data.eye(10), smoothness = plate:matrix(C) } do
      local f = space.rbf(plate, { centers = C })
      local g = minimize { loss.squared(f(X) - y) + 0.1 * reg[name](f) }[f]
      local H = B:t() * B + 0.1 * oracle.bordered(S, data.zeros(10, 3))
      local right = stacked(B:t() * y, data.zeros(3))
      local z = oracle.bordered(H, stacked(P, data.zeros(3, 3))):solve(right:col(1))
      near(g.coefficients, z:slice(1, 10), CLOSE)
      near(g.polynomial, z:slice(11, 13), CLOSE)
    end
  end)

  it("counts each row at a repeated site", function()
    local Z, z = stacked(X, X:slice(1, 5)), stacked(y, y:slice(1, 5) + 0.2):col(1)
    local g, s = fit(Z, z, { lambda = 0.01 })
    local expected = oracle.fit(plate, Z, z, 0.01)
    near(g(Q), expected.at(Q), CLOSE)
    near({ s.objective, s.edf, s.sigma ^ 2 }, { expected.objective, expected.edf, expected.variance }, CLOSE)
    near(g.centers, X, 0)
    assert.is_true(oracle.noted(s, "5 rows repeat"))
    near(interpolate(Z, z)(X:slice(1, 5)), y:slice(1, 5) + 0.1, CLOSE)
  end)

  it("deletes rows with a missing value or no weight, and keeps residuals aligned", function()
    local Z, z, weights, f = X:copy(), y:copy(), w:copy(), space.rbf(plate)
    Z:set(30, 1, 0 / 0)
    z[29], weights[28], z[28] = 0 / 0, 0, math.huge
    local residual = f(Z) - z
    local s = minimize { loss.squared(residual, { weights = weights }) + 0.01 * reg.smoothness(f) }
    local expected = oracle.fit(plate, X:slice(1, 27), y:slice(1, 27), 0.01, { weights = w:slice(1, 27) })
    near(s[f](Q), expected.at(Q), CLOSE)
    near(s.sigma ^ 2, expected.variance, CLOSE)
    assert.equal(30, #s[residual])
    assert.is_true(s[residual][29] ~= s[residual][29] and oracle.noted(s, "2 rows with a missing value"))
  end)

  it("follows a change of unit and origin", function()
    for _, k in ipairs { plate, kernel.gaussian() } do
      local expected = fit(X, y, { kernel = k })(Q)
      for _, case in ipairs {
        { 100, 4.2e6, 1, 1e4 },
        { 86400, 1.7e9, 1e-90, 0 },
        { 1e-60, 0, 1e90, 0 },
        { 1e60, 0, 1, 0 },
      } do
        local a, b, c, d = table.unpack(case)
        near((fit(a * X + b, c * y + d, { kernel = k })(a * Q + b) - d) / c, expected, 1e-5) -- the search's steps
      end
    end
  end)

  it("refuses units whose squares a double cannot hold", function()
    for _, unit in ipairs { 1e-170, 1e170 } do
      raises(function() fit(unit * X, y) end, "change their unit")
      raises(function() fit(X, unit * y) end, "change their unit")
    end
  end)

  it("fits collinear sites along their line, and claims to know nothing off it", function()
    local t = X:col(1)
    local along = oracle.fit(plate, t, y, 0.01)
    for _, angle in ipairs { 0, 0.4 } do
      local function line(u) return data.columns { 5e3 + cos(angle) * u, 4e4 + sin(angle) * u } end
      local g, s = fit(line(t), y, { lambda = 0.01 })
      local u = data.vector { 0.5 }
      near(g(line(u)), along.at(u), 1e-8) -- the sites are rounded to 1e-11
      near(g:stderr(line(u)), { sqrt(along.covariance(u):get(1, 1)) }, 1e-8)
      assert.is_true(oracle.noted(s, "collinear"))
      assert.equal(math.huge, g:stderr(5e3, 4e4 + 1))
      raises(function() g:sample(5e3, 4e4 + 1, 1, data.random(1)) end, "collinear")
    end
  end)

  it("passes through one to three sites under every rule, with the noise unknown", function()
    for n = 1, 3 do
      for _, rule in ipairs { "reml", "gcv", "loo" } do
        local g = fit(X:slice(1, n), y:slice(1, n), { lambda = rule })
        near(g(X:slice(1, n)), y:slice(1, n), CLOSE)
        raises(function() g:stderr(Q) end, "noise is unknown")
      end
    end
  end)

  it("gives by a factor of low rank what the whole matrix gives", function()
    local Z, z = oracle.sample(5, 400, 1)
    local g, s = fit(Z, z, { kernel = kernel.gaussian(0.2) })
    local h, t = fit(Z, z, { kernel = kernel.custom { value = function(r) return exp(-r ^ 2 / 0.08) end } })
    assert.matches("of rank", tostring(s))
    near({ s.edf, g(0.3), g:stderr(0.3) }, { t.edf, h(0.3), h:stderr(0.3) }, 1e-4) -- lambda is found to 1e-4
  end)

  it("takes equalities and derivatives as data", function()
    local f = space.rbf(plate)
    near(minimize { reg.smoothness(f), f(X):equals(y) }[f](Q), oracle.fit(plate, X, y, 0).at(Q), CLOSE)
    near(minimize { loss.squared(f(X) - y) + reg.smoothness(f), f(0.5, 0.5):equals(3) }[f](0.5, 0.5), 3, CLOSE)
    f = space.rbf(kernel.gaussian(0.3))
    local s = minimize { loss.squared(f(X:col(1)) - y) + reg.smoothness(f), f:derivative(0.5):equals(2) }
    near(s[f]:derivative(0.5), 2, CLOSE)
  end)
end)

describe("an ill-conditioned kernel system", function()
  local function right_or_refused(Z, k)
    local ok, g = pcall(interpolate, Z, y, { kernel = k })
    if ok then
      near(g(Z), y, 2e-6)
    else
      assert.matches("ill-conditioned", g, 1, true)
    end -- 100 tolerances of the spread
    return ok
  end

  it("interpolates or is refused, as the kernel flattens or two sites meet", function()
    local outcomes = {}
    for p = 0, 15 do
      outcomes[right_or_refused(X, kernel.gaussian(0.1 * 1.5 ^ p))] = true
      local Z = X:copy()
      Z:set(2, 1, Z:get(1, 1) + 10 ^ -p)
      Z:set(2, 2, Z:get(1, 2))
      right_or_refused(Z, plate)
      near(fit(Z, y, { lambda = 0.01 })(Q), oracle.fit(plate, Z, y, 0.01).at(Q), CLOSE)
    end
    assert.same({ [true] = true, [false] = true }, outcomes)
  end)

  it("comes back marked under strict = false", function()
    local f = space.rbf(kernel.gaussian(5))
    local s = minimize { loss.squared(f(X) - y), strict = false }
    assert.is_true(s.status == "inaccurate" and oracle.noted(s, "ill-conditioned"))
  end)

  it("is truncated by solver.svd as the pseudo-inverse is", function()
    local k = kernel.gaussian(2)
    local U, S = k:matrix(X):svd()
    local kept = (sign(S - 1e-6 * S[1]) + 1) / 2
    local g, s = fit(X, y, { kernel = k, degree = -1, lambda = 0, solver = solver.svd { rcond = 1e-6 } })
    near(g(X), U * (kept * (U:t() * y)), 1e-8) -- rounding over rcond
    near(s.edf, kept:sum(), 0)
    assert.is_true(s.solver == "svd" and oracle.noted(s, "truncation"))
    near(fit(X, y, { lambda = 0.01, solver = solver.svd })(Q), oracle.fit(plate, X, y, 0.01).at(Q), CLOSE)
  end)

  it("is fitted with one site far off, and refused once rounding would choose lambda", function()
    local Z, z = oracle.sample(2, 100)
    local function with_site(far) return stacked(Z, data.matrix { { far, far } }), stacked(z, data.zeros(1)):col(1) end
    assert.is_true(oracle.rms(fit(with_site(1e3))(Z) - oracle.truth(Z)) < 0.07) -- well under the noise, 0.1
    raises(function() fit(with_site(1e7)) end, "ill-conditioned")
  end)
end)

describe("the posterior of an rbf fit", function()
  local g, expected = fit(X, y, { lambda = 0.01, weights = w }), oracle.fit(plate, X, y, 0.01, { weights = w })

  it("is the whole matrix's where a smooth kernel has low rank, inside the sites and beyond", function()
    local random, k = data.random(3), kernel.gaussian(0.4)
    local sites, at = random:uniform(2100, 2), data.matrix { { 0.5, 0.5 }, { 1, 1 }, { 1.3, 0.5 }, { 5, 5 } }
    local values, weights = sin(4 * sites:col(1)), exp(random:normal(2100))
    local options = { kernel = k, degree = -1, lambda = 1e-4, sigma = 1e-2, weights = weights }
    local K, cross = k:matrix(sites), k:matrix(sites, at)
    for i = 1, #sites do
      K:set(i, i, 1 + 1e-4 / weights[i])
    end
    local explained, errors = cross:t() * K:solve(cross), data.zeros(4)
    for i = 1, 4 do
      errors[i] = sqrt(1 - explained:get(i, i))
    end
    near(fit(sites, values, options):stderr(at) / errors, data.ones(4), 1e-5)

    local f = space.rbf(k, { degree = -1 })
    local misfit, idle = loss.squared(f(sites) - values, { weights = weights }), f(0.5, 0.5):at_least(-100)
    local plain = minimize { misfit + 1e-4 * reg.smoothness(f), idle, sigma = 1e-2 }[f] -- on a plain basis
    near(plain:stderr(at) / errors, data.ones(4), 0.01)
    support.with_file(".json", "", function(path)
      data.write(path, plain)
      near(data.read(path):stderr(at), plain:stderr(at), 1e-9)
    end)
  end)

  it("has bands at the normal quantile", function()
    local low, high = g:band(Q)
    near((high + low) / 2, g(Q), 1e-14)
    near((high - low) / 2, 1.959963984540054 * g:stderr(Q), 1e-12)
    near(g:band(0.5, 0.5, 0.6826894921370859), g(0.5, 0.5) - g:stderr(0.5, 0.5), 1e-12)
  end)

  it("has samples with the kriging covariance", function()
    local count, C = 20000, expected.covariance(Q)
    local D = g:sample(Q, count, data.random(1)) - data.columns { g(Q) } * data.ones(1, count)
    near(D * D:t() / count, C, 5 * C:max() * sqrt(2 / count)) -- five standard errors
  end)

  it("is the same through the general solver", function()
    local f = space.rbf(plate)
    local s = minimize { loss.squared(data.eye(30) * f(X) - y, { weights = w }) + 0.01 * reg.smoothness(f) }
    near(s[f]:stderr(3 * Q), g:stderr(3 * Q), CLOSE)
  end)

  it("is that of small lambdas for an interpolant, under REML's scale", function()
    local exact, close, solved = interpolate(X, y), fit(X, y, { lambda = 1e-9 })
    local scale = exact.coefficients:dot(y) / (#y - 3)
    near(exact:stderr(Q), close:stderr(Q) * sqrt(scale * 1e-9) / solved.sigma, 1e-5) -- lambda over the least eigenvalue
  end)
end)
