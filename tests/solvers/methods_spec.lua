-- Newton's method, screening, working sets and the signals' solvers, each against the plain interior-point method.
local support = require "tests.support"
local near = support.near

-- Solves both ways, and returns the default's solution.
local function agreed(spec, name, phrase)
  local s = minimize(spec)
  spec.solver = solver.interior_point()
  local plain = minimize(spec)
  assert.equal(name, s.solver)
  assert.matches(phrase or "", tostring(s))
  near(s.objective / plain.objective, 1, 2e-8) -- each is within 1e-8 of the optimum
  return s, plain
end

local function heavy_tails(rng, n) return rng:normal(n) / (abs(rng:normal(n)) + 1e-4) end

describe("Newton's method", function()
  it("fits Huber's loss on every back end, in any unit", function()
    for seed, unit in ipairs { 1e-7, 1, 1e6 } do
      local rng, n = data.random(seed), 260
      local X, noise = rng:uniform(n, 2), 0.05 * heavy_tails(rng, n)
      local x, y = X:col(1), unit * (sin(4 * X:col(1)) + noise)
      for _, case in ipairs {
        { space.polynomial(6), x, 1e-6 },
        { space.spline(), x, 1e-3 },
        { space.spline(), x, 1e9 },
        { space.grid { points = { 30, 30 } }, X, 1e-3 },
        { space.rbf(kernel.thin_plate()), X, 0.1 },
      } do
        local f, sites, lambda = table.unpack(case)
        local misfit = loss.huber(f(sites) - y, 0.1 * unit, { weights = exp(rng:normal(n)) })
        local s, plain = agreed({ misfit + lambda * reg.smoothness(f) }, "newton")
        near(s[f](sites) / unit, plain[f](sites) / unit, 1e-7) -- both end on the same active set
        near(s.edf, plain.edf, 1e-3)
      end
    end
  end)

  it("still reaches the optimum under a delta far below the noise", function()
    local rng, v = data.random(4), variable(8)
    local A = rng:normal(200, 8)
    local objective = loss.huber(A * v - heavy_tails(rng, 200), 1e-7)
    near(minimize { objective }.objective / minimize { objective, solver = solver.interior_point() }.objective, 1, 2e-8)
  end)

  it("refuses a kink by name", function()
    local v = variable(2)
    local spec = { loss.absolute(v - { 1, 2 }), solver = solver.newton() }
    support.raises(function() minimize(spec) end, "solver.newton cannot do")
  end)
end)

describe("screening", function()
  local n = 12000

  it("finds the vertex of a tall quantile fit with far sites, a rare column and weights", function()
    for seed, tau in ipairs { 0.5, 0.1, 0.7 } do
      local rng, f = data.random(seed), space.linear()
      local rare = (1 + sign(rng:uniform(n) - 0.999)) / 2
      local X = data.columns { rng:normal(n), exp(2 * rng:normal(n)), rare }
      local y = X * { 1, 2, 3 } + heavy_tails(rng, n)
      local s =
        agreed({ loss.quantile(f(X), y, tau, { weights = 1 + rng:uniform(n) }) }, "interior_point", "near a kink")
      local r = s[f](X) - y
      assert.equal(4, r:map(function(e) return math.abs(e) < 1e-11 and 1 or 0 end):sum())
      near(s.edf, 4, 1e-2)
    end
  end)

  it("keeps regularizers, bounds and exact zeros", function()
    local rng, v = data.random(4), variable(6)
    local A = rng:normal(n, 6)
    local objective = loss.insensitive(A * v - A * { 2, 0, 0, -1, 0.3, 0 } - rng:normal(n), 0.5) + 400 * reg.l1(v)
    local x = agreed({ objective, v:at_most(1.5) }, "interior_point", "near a kink")[v]
    assert.same({ 1.5, 0, 0, 0 }, { x[1], x[2], x[3], x[6] })
  end)

  it("closes in on a far quantile, under heavy-tailed rows, and for a tiny Huber's delta", function()
    local rng, f = data.random(7), space.linear()
    local X = rng:normal(2 * n, 4)
    local y = X * rng:normal(4) + rng:normal(2 * n)
    local heavy = X / (abs(rng:normal(2 * n, 1)) * data.ones(1, 4))
    for _, objective in ipairs {
      loss.quantile(f(X), y, 0.98),
      loss.absolute(f(heavy) - y),
      loss.huber(f(X) - y, 1e-7),
    } do
      agreed({ objective }, "interior_point", "near a kink")
    end
  end)

  it("serves a monotone spline", function()
    local rng, f = data.random(5), space.spline { knots = 60 }
    local x = rng:uniform(2 * n)
    local objective = loss.absolute(f(x) - tanh(9 * x - 4) - rng:normal(2 * n)) + 1e-3 * reg.smoothness(f)
    agreed({ objective, f:increasing() }, "interior_point", "near a kink")
  end)

  it("gives way where most rows tie on the kink", function()
    local rng, f = data.random(6), space.linear()
    local x = rng:uniform(n):map(function(u) return u // 0.2 end)
    local y = 2 * x + rng:normal(n):map(function(e) return (e + 1) // 2 end)
    near(agreed({ loss.absolute(f(x) - y) }, "interior_point")[f].coefficients, { 0, 2 }, 1e-9)
  end)
end)

describe("a working set of columns", function()
  local rng, n, p = data.random(8), 40, 500
  local X, weights = rng:normal(n, p), 1 + rng:uniform(n)
  local y = 3 * X:col(1) - 2 * X:col(2) + X:col(3) + 0.3 * rng:normal(n)

  it("agrees under any loss, bound and ridge, with exact zeros", function()
    local v, f = variable(p), space.linear { standardize = true }
    for _, case in ipairs {
      { v, { loss.squared(X * v - y, { weights = weights }) + 20 * reg.l1(v), v:at_least(0), v:at_most(9) } },
      { v, { 3 * reg.l1(v, { weights = 1 + rng:uniform(p) }) + loss.insensitive(y - X * v, 0.2), v:at_most(2) } },
      { v, { loss.lp(X * v - y, 1.5) + 9 * reg.l1(v) + reg.ridge(v), v:sum():equals(1) } },
      { f, { loss.huber(f(X) - y - 50, 0.5) + 8 * reg.l1(f) } },
    } do
      local s, plain = agreed(case[2], "interior_point", "not held at zero")
      local ours, theirs = s[case[1]], plain[case[1]]
      if rawequal(case[1], f) then
        ours, theirs = ours.coefficients, theirs.coefficients
      end
      near(sign(ours), sign(theirs), 0)
      near(ours, theirs, 1e-4) -- a smooth loss leaves the square root of the gap
      near(s.edf, plain.edf, 1e-2)
    end
  end)

  it("gives a sweep the answers of single solves, from all zeros on", function()
    local v, lambda, values = variable(p), auto(), { 1e4, 5, 2e4, 20 }
    for i, s in ipairs(sweep { loss.absolute(X * v - y) + lambda * reg.l1(v), over = lambda, values = values }) do
      assert.matches("not held at zero", tostring(s))
      near(s[v], minimize { loss.absolute(X * v - y) + values[i] * reg.l1(v) }[v], 1e-9)
    end
  end)

  it("gives way where a constraint needs the other columns", function()
    local v = variable(p)
    local s = minimize { loss.huber(X * v - y, 1) + 20 * reg.l1(v), v:at_least(0.01) }
    near(s[v]:min(), 0.01, 1e-12)
  end)
end)

describe("the interior-point method", function()
  it("reaches the large duals of a long convex sequence", function()
    local n = 10000
    local v, t = variable(n), data.linspace(0, 1, n)
    local y = abs(sin(40 * t)) + 2 * abs(t - 0.4) + 0.1 * data.random(1):normal(n)
    local x = minimize { loss.squared(v - y), diff(v, 2):at_least(0) }[v]
    assert.is_true(diff(x, 2):min() > -1e-12)
    near((y - x):dot(x) / x:dot(x), 0, 1e-8) -- a projection on a cone
  end)
end)

describe("a monotone signal", function()
  it("agrees in either direction, with weights, repeats and gaps", function()
    for seed = 1, 12 do
      local rng, n = data.random(seed), 2 + 7 * seed
      local v, places = variable(n), (1 + n * rng:uniform(2 * n)):map(math.floor)
      local y = 100 + (seed % 2 * 2 - 1) * places / n + 0.3 * rng:normal(2 * n)
      local order = ({ (3 * diff(v)):at_least(0), diff(v):at_most(0), (-diff(v)):at_least(0) })[seed % 3 + 1]
      local misfit = 5 * loss.squared(v:take(places) - y, { weights = exp(rng:normal(2 * n)) })
      local s, plain = agreed({ misfit, order }, "total_variation", "monotone")
      near(s[v]:take(places), plain[v]:take(places), 1e-8)
      near(s.edf, plain.edf, 1e-2)
    end
  end)
end)

describe("the trend filter", function()
  it("takes missing entries, scattered, in a run and at the ends", function()
    for seed = 1, 30 do
      local rng, k, n = data.random(seed), 2 + seed % 3, 120
      local v, y = variable(n), abs(sin(data.linspace(0, 7, n))) + 0.1 * rng:normal(n)
      for i = 1, n do
        if rng:uniform() < 0.2 or seed % 2 == 0 and (i < 5 or i > 50 and i < 75 or i > 110) then y[i] = 0 / 0 end
      end
      local objective = loss.squared(v - y) + 10 ^ (5 * rng:uniform() - 2) * reg.tv(v, k)
      local s, plain = agreed({ objective }, "total_variation")
      near(s.edf, plain.edf, 1e-2)
    end
  end)

  it("takes a long signal whose penalty is written as a loss", function()
    local v = variable(100000)
    local objective = loss.absolute(diff(v, 2)) + loss.squared(data.linspace(0, 1, 100000) ^ 2 - v)
    assert.equal("total_variation", minimize { objective }.solver)
  end)

  it("agrees at every order, lambda, weighting and unit", function()
    for seed = 1, 45 do
      local rng, k = data.random(seed), 2 + seed % 3
      local n, unit = k + 1 + math.floor(300 * rng:uniform() ^ 2), 10 ^ (16 * rng:uniform() - 8)
      local v, y = variable(n), unit * (5 + abs(sin(data.linspace(0, 7, n))) + 0.1 * rng:normal(n))
      local misfit = loss.squared(v - y, { weights = exp(seed % 2 * rng:normal(n)) })
      local rough = seed % 4 == 0 and reg.l1(diff(v, k), { weights = 1 + rng:uniform(n - k) }) or reg.tv(v, k)
      local s, plain = agreed({ misfit + unit * 10 ^ (6 * rng:uniform() - 3) * rough }, "total_variation")
      near(s[v] / unit, plain[v] / unit, 1e-7)
    end
  end)

  it("gives a sweep the answers of single solves", function()
    local v, lambda, values = variable(500), auto(), { 100, 0.1, 10, 1e4 }
    local y = sin(data.linspace(0, 9, 500)) + 0.2 * data.random(1):normal(500)
    for i, s in ipairs(sweep { loss.squared(v - y) + lambda * reg.tv(v, 2), over = lambda, values = values }) do
      near(s[v], minimize { loss.squared(v - y) + values[i] * reg.tv(v, 2) }[v], 1e-10)
    end
  end)
end)

describe("data of zero", function()
  it("give exactly zero under any loss and bound", function()
    local X = data.random(1):uniform(210, 2)
    local x = X:col(1)
    for _, misfit in ipairs { loss.squared, loss.absolute, loss.max, loss.norm } do
      for _, case in ipairs { { space.spline(), x }, { space.grid(), x }, { space.rbf(kernel.thin_plate()), X } } do
        local f, sites = case[1], case[2]
        local objective = misfit(f(sites) - 0 * x) + reg.smoothness(f)
        near(minimize { objective }[f](sites), 0 * x, 0)
        near(minimize { objective, f:at_least(0), f:at_most(1) }[f](sites), 0 * x, 0)
      end
    end
  end)

  it("are met by a mixture whose columns cancel, and do not excuse a bound", function()
    local A, v = data.random(1):normal(3, 40), variable(40)
    local mixture = minimize { loss.squared(A * v), v:at_least(0), v:sum():equals(1) }[v]
    near(A * mixture, data.zeros(3), 1e-10)
    near(mixture:sum(), 1, 1e-10)
    near(minimize { loss.max(v), v:at_least(1) }[v], data.ones(40), 1e-8)
  end)
end)
