local oracle = require "tests.linalg.oracle"
local support = require "tests.support"
local near, raises = support.near, support.raises

local function factorial(n) return n < 2 and 1 or n * factorial(n - 1) end

-- The smoothing spline as a sum of Green's functions and a polynomial with `count` terms.
local function by_kernel(green, count, x, y, lambda, at)
  local n = #x
  local function entry(t, j) return j <= n and green(t - x[j]) or t ^ (j - n - 1) end
  local K = oracle.matrix(n + count, n + count, function(i, j)
    if i > n then return j <= n and entry(x[j], i) or 0 end
    return entry(x[i], j) + (i == j and lambda or 0)
  end)
  local c = K:solve(oracle.matrix(n + count, 1, function(i) return i <= n and y[i] or 0 end):col(1))
  return oracle.matrix(#at, n + count, function(i, j) return entry(at[i], j) end) * c
end

local function natural(m)
  return function(r) return (-1) ^ m * math.abs(r) ^ (2 * m - 1) / (2 * factorial(2 * m - 1)) end
end

-- On the unit circle the Green's function is a Bernoulli polynomial.
local function periodic(m)
  local bernoulli = { [0] = 1, -1 / 2, 1 / 6, 0, -1 / 30, 0, 1 / 42, 0, -1 / 30, 0, 5 / 66 }
  return function(r)
    local sum = 0
    for k = 0, 2 * m do
      sum = sum + bernoulli[k] * (r % 1) ^ (2 * m - k) / (factorial(k) * factorial(2 * m - k))
    end
    return (-1) ^ (m - 1) * sum
  end
end

local function smooth(options, x, y, lambda, k)
  local f = space.spline(options)
  local s = minimize { loss.squared(f(x) - y) + lambda * reg.smoothness(f, k) }
  return s[f], s
end

describe("space.spline", function()
  local rng, at = data.random(5), data.linspace(-0.2, 1.2, 15)
  local layouts = {
    few = rng:uniform(9),
    scattered = rng:uniform(70),
    tied = rng:uniform(70):map(function(u) return u // 0.05 * 0.05 end),
  }
  layouts.clustered = layouts.tied + 1e-9 * rng:uniform(70)

  for order = 1, 5 do
    for _, name in ipairs { "few", "scattered", "tied", "clustered" } do
      local x, lambda = layouts[name], 0.01 ^ order
      local y = sin(2 * pi * x) + 0.2 * rng:normal(#x)
      -- The kernel systems have condition numbers up to 1e9, which sets the tolerance.
      it(
        ("of order %d on %s sites is the natural smoothing spline"):format(order, name),
        function()
          near(smooth({ order = order }, x, y, lambda)(at), by_kernel(natural(order), order, x, y, lambda, at), 2e-6)
        end
      )
      it(
        ("of order %d on %s sites is the periodic smoothing spline"):format(order, name),
        function()
          near(
            smooth({ order = order, period = 1 }, x - 3, y, lambda)(at),
            by_kernel(periodic(order), 1, x, y, lambda, at),
            2e-6
          )
        end
      )
    end

    it(("of order %d leaves the polynomial under a huge lambda, and interpolates under none"):format(order), function()
      local x, p = data.linspace(0, 1, 60) ^ 1.3, space.polynomial(order - 1)
      local y = exp(x) + 0.1 * rng:normal(60)
      for _, lambda in ipairs { 1e15, 1e100 } do
        local g, s = smooth({ order = order }, x, y, lambda)
        local polynomial = minimize { loss.squared(p(x) - y) }[p]
        near(g(x), polynomial(x), 1e-11)
        near(g(at), polynomial(at), 1e-14 * 200 ^ (order - 1)) -- each derivative divides rounding by the least gap
        near(s.edf, order, 1e-8)
      end
      near(smooth({ order = order }, x, y, 0)(x), y, 1e-8)
    end)

    it(("of order %d fits one to three sites"):format(order), function()
      for n = 1, 3 do
        local x, y = data.vector { 0.1, 0.7, 0.4 }:slice(1, n), data.vector { 2, -1, 3 }:slice(1, n)
        local m = math.min(order, n)
        near(smooth({ order = order }, x, y, 0.1)(at), by_kernel(natural(m), m, x, y, 0.1, at), 1e-9)
        near(smooth({ order = order, period = 1 }, x, y, 1e-6)(at), by_kernel(periodic(order), 1, x, y, 1e-6, at), 1e-8)
      end
    end)

    it(("of order %d has the stated regularizers"):format(order), function()
      local x = data.linspace(0, 2, 45)
      local y, fine = sin(3 * x) + 0.1 * rng:normal(45), data.linspace(0, 2, 44001):slice(1, 44000) + 1 / 44000
      for _, period in ipairs { false, 2 } do
        for k = 0, math.min(2 * order - 1, 5) do
          local f = space.spline { order = order, period = period or nil }
          local rough, misfit = reg.smoothness(f, k), loss.squared(f(x) - y)
          local s = minimize { misfit + 0.01 ^ k * rough }
          -- The midpoint rule has 1,000 nodes between knots.
          near(s[rough] / (2 * (s[f]:derivative(fine, k) ^ 2):mean()), 1, 1e-4)
          -- At the optimum, scaling the function changes nothing to first order.
          near(s[f](x):dot(y - s[f](x)), 0.01 ^ k * s[rough], 1e-7)
        end
        local f = space.spline { order = order, period = period or nil }
        local s = minimize { loss.squared(f(x) - y) + 0.3 * reg.ridge(f) }
        near(s[f](x):dot(y - s[f](x)), 0.3 * s[f].coefficients:norm() ^ 2, 1e-9)
      end
    end)
  end

  it("of a high order stays accurate on many sites, and beyond them", function()
    local x = rng:uniform(1500)
    local y = sin(6 * x) + 0.1 * rng:normal(1500)
    for order = 5, 8 do
      local p, g = space.polynomial(order - 1), smooth({ order = order }, x, y, 1e10)
      near((g(at) - minimize { loss.squared(p(x) - y) }[p](at)) / g:stderr(at), 0 * at, 0.01)
      near(smooth({ order = order }, x, y, auto())(x), sin(6 * x), 0.1) -- the noise of a single value
    end
  end)

  it("is not coarsened by one far site", function()
    local x = rng:uniform(500)
    local y = sin(9 * x) + 0.1 * rng:normal(500)
    for order, far in pairs { [2] = 1e10, [3] = 1e5 } do
      local sites, weights = x:copy(), data.ones(500)
      sites[1], weights[1] = -far, 0
      local f, lambda = space.spline { order = order }, 0.01 ^ order
      local without = minimize { loss.squared(f(x) - y, { weights = weights }) + lambda * reg.smoothness(f) }[f]
      near(smooth({ order = order }, sites, y, lambda)(x), without(x), 1e-3) -- its pull falls with its distance
      near(smooth({ order = order }, sites, y, auto())(x), sin(9 * x), 0.1) -- the noise of a single value
    end
  end)

  it("on given knots is the regression on natural truncated powers", function()
    local x, knots = data.linspace(0, 1, 40), { 0, 0.2, 0.5, 0.6, 1 }
    local y, f = cos(5 * x), space.spline { knots = { 0.6, 0.2, 0.5, 0.5 } }
    local function d(t, k) return (math.max(t - knots[k], 0) ^ 3 - math.max(t - 1, 0) ^ 3) / (1 - knots[k]) end
    local function design(t)
      return oracle.matrix(#t, 5, function(i, j) return j <= 2 and t[i] ^ (j - 1) or d(t[i], j - 2) - d(t[i], 4) end)
    end
    local g = minimize { loss.squared(f(x) - y) }[f]
    near(g.knots, knots, 0)
    near(g(at), design(at) * design(x):solve(y), 1e-10)
  end)

  it("takes a count of knots, or all", function()
    local x = rng:uniform(2100)
    assert.equal(12, #smooth({ knots = 12 }, x, sin(x), 1).knots)
    assert.equal(12, #smooth({ knots = 12, period = 1 }, x, sin(x), 1).knots)
    assert.equal(2100, #smooth({ knots = "all" }, x, sin(x), 1).knots)
  end)

  it("has on very many knots the lambda that a whole search there finds, for smooth and for fine signals", function()
    local x = rng:uniform(31000)
    for _, rate in ipairs { 5, 4000 } do
      local y, lambdas = sin(7 * x) + 0.3 * sin(rate * x) + 0.2 * rng:normal(#x), {}
      for i, knots in ipairs { "all", x } do -- knots that are listed are searched from the start
        local f = space.spline { knots = knots }
        lambdas[i] = minimize { loss.squared(f(x) - y) + auto() * reg.smoothness(f) }.lambda
      end
      near(lambdas[1] / lambdas[2], 1, 0.03) -- both stop within 1% or so
    end
  end)

  it("grows until it is within a fifth of a standard error of the spline on all knots", function()
    for _, case in ipairs { { 5, auto() }, { 900, auto() }, { 900, auto "gcv" }, { 5, 1e-9 } } do
      local x = rng:uniform(5000)
      local y = sin(case[1] * x) + 0.2 * rng:normal(5000)
      local g, s = fit(x, y, { lambda = case[2] })
      local full = smooth({ knots = "all" }, x, y, s.lambda)
      assert.is_true((abs(g(x) - full(x)) / full:stderr(x)):max() < 0.2)
    end
  end)

  it("integrates and differentiates a planted line, beyond the data too", function()
    local x = layouts.scattered
    local g = smooth({}, x, 2 + 3 * x, 1)
    near({ g:integral(-1, 2), g:integral(2, -1), g:integral(1, 1) }, { 10.5, -10.5, 0 }, 1e-10)
    near(g:derivative(at), 3 + 0 * at, 1e-10)
  end)

  it("integrates over any number of periods", function()
    local x = data.linspace(0, 1, 200)
    local g = smooth({ period = 1 }, x, 2 + cos(2 * pi * x), 1e-12)
    for _, ends in ipairs { { 0.1, 0.4 }, { -3.3, 7.45 }, { 0.9, 1.9 }, { 1e3 + 0.2, 0.3 }, { -0.5, 0.75 } } do
      local a, b = ends[1], ends[2] -- a cubic on 200 knots is within 1e-8 of the cosine
      near(g:integral(a, b), 2 * (b - a) + (sin(2 * pi * b) - sin(2 * pi * a)) / (2 * pi), 1e-7)
    end
  end)

  it("refuses what it cannot do, at the user's line", function()
    local x = layouts.few
    raises(function() space.spline { order = 0 } end, "spline_spec", "order")
    raises(function() space.spline { knots = "most" } end, "spline_spec", "knots")
    raises(function() space.spline { knots = true } end, "spline_spec", "knots")
    raises(function() space.spline { period = -1 } end, "spline_spec", "period")
    raises(function() smooth({}, x, x, 1, 4) end, "spline_spec", "no derivative of order 4")
    raises(function() smooth({}, data.columns { x, x }, x, 1) end, "spline_spec", "1 dimension")
  end)
end)

describe("a spline on tight clusters that lie far apart", function()
  it("keeps the detail within each", function()
    local rng = data.random(1)
    local u = rng:uniform(400)
    local x, y = u + 1e9 * (1 + sign(rng:normal(400))), sin(9 * u) + 0.1 * rng:normal(400)
    for order = 2, 3 do
      local f = space.spline { order = order }
      local s = minimize { loss.squared(f(x) - y) + auto() * reg.smoothness(f) }
      assert.is_true((s[f](x) - sin(9 * u)):norm() / 20 < 0.05) -- half the noise; a smooth line errs by 0.7
    end
  end)
end)

describe("a cubic spline at many sites", function()
  it("has the values and derivatives that it has at few", function()
    local rng = data.random(2)
    local x = rng:uniform(40) ^ 4
    local g, at = fit(x, rng:normal(40), { lambda = 1e-6 }), 1.2 * rng:uniform(20000) ^ 4 - 0.001
    for i = 1, 40 do
      at[i] = x[i]
    end
    for k = 0, 3 do
      local few = g:derivative(at:slice(1, 2000), k)
      require("tests.support").near(g:derivative(at, k):slice(1, 2000), few, 1e-7 * few:norm(math.huge))
    end
  end)
end)

describe("a sweep over a spline on fewer knots than sites", function()
  it("shares a few sets of knots, each enough for its lambda", function()
    local rng, f, all, lambda = data.random(5), space.spline(), space.spline { knots = "all" }, auto()
    local x = rng:uniform(4000)
    local y, values = sin(8 * x) + 0.1 * rng:normal(4000), data.geomspace(1e-9, 1e-5, 12)
    local path = sweep { loss.squared(f(x) - y) + lambda * reg.smoothness(f), over = lambda, values = values }
    local seen, count = {}, 0
    for _, s in ipairs(path) do
      local size = #s[f].coefficients
      if not seen[size] then count = count + 1 end
      seen[size] = true
    end
    assert.is_true(count <= 5) -- from 256 knots to all, by doubling
    for _, i in ipairs { 1, 6, 12 } do
      local exact = minimize { loss.squared(all(x) - y) + values[i] * reg.smoothness(all) }[all]
      assert.is_true((abs(path[i][f](x) - exact(x)) / exact:stderr(x)):max() < 0.2)
    end
  end)
end)

describe("a rule that smooths more than the likelihood would", function()
  local rng = data.random(6)
  local x, noise = rng:uniform(30000), 0.1 * rng:normal(30000)

  it("does not take its own bias for a want of knots", function()
    for _, rule in ipairs { auto "lcurve", auto { by = "discrepancy", sigma = 0.12 } } do
      assert.is_true(#fit(x, sin(8 * x) + noise, { lambda = rule }).coefficients < 500)
    end
  end)

  it("still finds a signal that is too fine for the first knots", function()
    local truth = sin(1500 * x)
    for _, rule in ipairs { auto "lcurve", auto { by = "discrepancy", sigma = 0.1 } } do
      assert.is_true((fit(x, truth + noise, { lambda = rule })(x) - truth):std() < 0.1) -- the signal's is 0.7
    end
  end)
end)
