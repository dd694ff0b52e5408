local support = require "tests.support"
local near, raises = support.near, support.raises

local function rms(v) return sqrt((v ^ 2):mean()) end

local function waves(X) return sin(9 * X:col(1)) * cos(7 * X:col(2)) end

-- A draw from a kernel's prior: that of a fit to sites too far away to matter.
local function field(k, X, rng)
  local far = { { -50, -50 }, { 50, 50 }, { 50, -50 }, { -50, 51 } }
  local draw = fit(far, { 1, -1, 1, -1 }, { kernel = k, lambda = 1, sigma = 1 }):sample(X, 1, rng):col(1)
  return draw - draw:mean()
end

local function is_rough(k) return k.power == 1 or k.nu == 0.5 end

describe("kernel = auto()", function()
  it("beats the thin plate on a smooth field, and is about as good as the true kernel on a rough one", function()
    for seed, n in ipairs { 150, 900 } do
      local rng = data.random(seed)
      local X, T = rng:uniform(n, 2), rng:uniform(300, 2)
      local y = waves(X) + 0.01 * rng:normal(n)
      assert.is_true(rms(fit(X, y, { kernel = auto() })(T) - waves(T)) < 0.6 * rms(fit(X, y)(T) - waves(T)))
    end
    local chosen, best = 0, 0
    for seed = 1, 6 do
      local rng, truth = data.random(seed), kernel.matern(0.5, 0.5)
      local all = rng:uniform(500, 2)
      local z = field(truth, all, rng)
      local X, y, T = all:slice(1, 150), z:slice(1, 150), all:slice(151, 500)
      chosen = chosen + rms(fit(X, y, { kernel = auto() })(T) - z:slice(151, 500))
      best = best + rms(interpolate(X, y, { kernel = truth })(T) - z:slice(151, 500))
    end
    near(chosen / best, 1, 0.03)
  end)

  it("does not take noise for a field of short range", function()
    local total = 0
    for seed = 1, 8 do
      local rng = data.random(seed)
      local X = rng:uniform(100, 2)
      total = total + rms(fit(X, rng:normal(100), { kernel = auto() })(X))
    end
    assert.is_true(total / 8 < 0.2) -- the mean alone errs by 0.08, and an interpolant by 1
  end)

  it("serves both gaps and neighbours, on a rough field that is blurred", function()
    local rng, axis = data.random(3), data.linspace(0, 1, 36)
    local X = data.mesh(axis, axis)
    local blur = kernel.gaussian(0.02):matrix(X)
    local y = blur * field(kernel.matern(0.5, 0.1), X, rng) / (blur * data.ones(#X))
    local outside = (1 + sign(0.2 - sin(8 * X:col(1)) * sin(8 * X:col(2)))) / 2
    local function errors(k)
      local g, s = fit(X, y, { kernel = k, weights = outside })
      return rms((1 - outside) * (g(X) - y)), rms(data.where(s:held_out(), outside))
    end
    local in_gaps, between = errors(auto())
    assert.is_true(in_gaps < errors(kernel.polyharmonic(3)))
    assert.is_true(between < 0.7 * select(2, errors(kernel.polyharmonic(1))))
  end)

  it("gives the fit that naming its choice gives, whatever the units, and saves it", function()
    local rng = data.random(4)
    local X = rng:uniform(120, 2)
    local y = waves(X) + 0.05 * rng:normal(120)
    local g, s = fit(X, y, { kernel = auto() })
    near(fit(X, y, { kernel = g.kernel, lambda = s.lambda })(X), g(X), 1e-9)
    near(fit(1e4 * X + 1e6, 1e-3 * y, { kernel = auto() })(1e4 * X + 1e6), 1e-3 * g(X), 1e-6)
    near(#s:held_out(), 120, 0)
    support.with_file(".json", "", function(path)
      data.write(path, g)
      near(data.read(path):stderr(X), g:stderr(X), 1e-9)
    end)
  end)

  it("sees the field behind a covariate, behind outliers and behind counts", function()
    local rng = data.random(5)
    local X, u = rng:uniform(300, 2), rng:normal(300)
    local y = waves(X) + 0.02 * rng:normal(300)
    local f, b = space.rbf(auto()), space.linear()
    local s = minimize { loss.squared(f(X) + b(u) - y - 5 * u) + auto() * reg.smoothness(f) }
    assert.is_false(is_rough(s[f].kernel))
    near(s[b].coefficients[2], 5, 0.01)
    local wild = y:copy()
    wild[7], wild[99], wild[200] = 30, -40, 25
    s = minimize { loss.huber(f(X) - wild) + auto() * reg.smoothness(f) }
    assert.is_false(is_rough(s[f].kernel))
    near(rms(s[f](X) - waves(X)), 0, 0.02)
    local mean = exp(6 + waves(X))
    s = minimize { loss.poisson(f(X), floor(mean + sqrt(mean) * rng:normal(300))) + auto() * reg.smoothness(f) }
    near(rms(s[f](X) - 6 - waves(X)), 0, 0.04)
  end)

  it("takes interpolation, other dimensions, scales, a degree, chosen centers and a handful of sites", function()
    local rng = data.random(6)
    for _, d in ipairs { 1, 5 } do
      local X, T = rng:uniform(40 * d, d), 0.1 + 0.8 * rng:uniform(20, d)
      near(interpolate(X, sin(X * data.ones(d)), { kernel = auto() })(T), sin(T * data.ones(d)), 0.02)
    end
    local X = rng:uniform(100, 2)
    local y = waves(X) + 0.01 * rng:normal(100)
    local long = X * data.matrix { { 1000, 0 }, { 0, 1 } }
    near(fit(long, y, { kernel = auto(), scale = auto() })(long), waves(X), 0.04)
    assert.equal(0, fit(X, y, { kernel = auto(), degree = -1 }).kernel.order)
    local f = space.rbf(auto(), { centers = X:slice(1, 60) })
    near(rms(minimize({ loss.squared(f(X) - y) + auto() * reg.smoothness(f) })[f](X) - waves(X)), 0, 0.05)
    local t, h = data.linspace(0, 1, 8), space.rbf(auto())
    local slopes = loss.squared(h:derivative(t) - 3 * cos(3 * t))
    near(minimize({ loss.squared(h(t) - sin(3 * t)) + slopes + auto() * reg.smoothness(h) })[h](0.5), sin(1.5), 1e-3)
    for n = 2, 5 do
      near(interpolate(X:slice(1, n), y:slice(1, n), { kernel = auto() })(X:slice(1, n)), y:slice(1, n), 1e-6)
    end
    near(fit(X, 0 * y + 3, { kernel = auto() })(0.5, 0.5), 3, 1e-9)
    raises(function() space.rbf(auto(), { degree = -2 }) end, "degree")
  end)
end)

describe("tuning on many sites", function()
  local rng = data.random(7)
  local X = rng:uniform(2600, 2)
  local y = field(kernel.matern(1.5, 0.1), X, rng) + 0.1 * rng:normal(2600)

  it("ends at a width that the likelihood cannot tell from its best", function()
    local S, z = X:slice(1, 1600), y:slice(1, 1600)
    local _, s = fit(S, z, { kernel = kernel.matern(1.5) })
    near(s.width, 0.1, 0.03)
    for _, factor in ipairs { 0.85, 1.15 } do
      assert.is_true(select(2, fit(S, z, { kernel = kernel.matern(1.5, factor * s.width) })).score > s.score - 0.25)
    end
  end)

  it("finds a signal that is too weak for a pilot to see", function()
    local S = rng:uniform(6000, 2)
    local z = waves(S) + 3 * rng:normal(6000)
    near(select(2, fit(S, z, { kernel = kernel.gaussian() })).width, 0.2, 0.1)
    near(rms(fit(S, z, { kernel = auto() })(S) - waves(S)), 0, 0.27)
  end)

  it("narrows a pilot's width until all the sites can be interpolated", function()
    local S = X:slice(1, 1600)
    local g = interpolate(S, waves(S), { kernel = kernel.gaussian() })
    near(g(X:slice(1601, 1700)), waves(X:slice(1601, 1700)), 1e-4)
  end)

  it("finds the dense solver's lambda by the iterative one, and then gives the dense solver's fit", function()
    local g, s = fit(X, y)
    near(s.lambda / select(2, fit(X, y, { solver = solver.direct() })).lambda, 1, 0.05)
    local h, exact = fit(X, y, { lambda = s.lambda, solver = solver.direct() })
    near(g(X), h(X), 1e-10)
    near(s.edf, exact.edf, 1e-6)
    near(g:stderr(0.5, 0.5), h:stderr(0.5, 0.5), 1e-9)
  end)
end)

describe("kernel = auto() on the whole problem", function()
  it("finds a smooth kernel for exact gradients along axes of unlike scales", function()
    local rng, w = data.random(4), data.vector { 2, 0.01, 0.5, 1e-4 }
    local X, T = rng:latin(12, 4), rng:uniform(200, 4)
    local function miss(k)
      local f, G = space.rbf(k, { scale = auto() }), data.columns { cos(X * w) } * data.matrix { w }
      local g = minimize { reg.smoothness(f), f(X):equals(sin(X * w)), f:gradient(X):equals(G) }[f]
      return rms(g(T) - sin(T * w))
    end
    assert.is_true(miss(auto()) < 0.1 * miss(kernel.polyharmonic(3)))
  end)

  it("goes by GCV where chosen centers have no regularizer", function()
    local rng = data.random(1)
    local X = rng:uniform(200, 2)
    local f = space.rbf(auto(), { centers = X:slice(1, 25) })
    assert.equal("gcv", minimize({ loss.squared(f(X) - waves(X) - 0.1 * rng:normal(200)) }).criterion)
  end)
end)
