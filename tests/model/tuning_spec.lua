local oracle = require "tests.model.oracle"
local support = require "tests.support"
local near, raises = support.near, support.raises

local plate = kernel.thin_plate()

describe("lambda of an rbf fit", function()
  local X, y, rng = oracle.sample(1, 24)
  local w = exp(0.5 * rng:normal(24))
  for j = 1, 2 do
    X:set(24, j, X:get(1, j))
  end -- a repeated site
  y[24] = y[1] + 0.15
  for rule, score in pairs {
    reml = function(k, lambda) return oracle.fit(k, X, y, lambda, { weights = w }).reml() end,
    gcv = function(k, lambda) return oracle.fit(k, X, y, lambda, { weights = w }).gcv() end,
    loo = function(k, lambda) return oracle.held_out(k, X, y, lambda, w, 24) end,
    cv = function(k, lambda) return oracle.held_out(k, X, y, lambda, w, 10) end,
  } do
    it("scores no worse by " .. rule .. " than brute force finds", function()
      for _, k in ipairs { plate, kernel.gaussian(0.4) } do
        local lambda = auto(rule == "cv" and { folds = support.in_turn(24, 10) } or rule)
        local _, s = fit(X, y, { kernel = k, weights = w, lambda = lambda })
        local least = math.min(score(k, 0.9 * s.lambda), score(k, 1.1 * s.lambda))
        for p = -5, 1, 0.5 do
          least = math.min(least, score(k, 10 ^ p))
        end
        assert.is_true(score(k, s.lambda) <= least + 2e-3) -- of -2 log likelihood: a search ends that near a limit
        assert.equal(rule, s.criterion)
      end
    end)
  end

  it("follows multipliers, and may stand on the loss", function()
    local f, lambda, expected = space.rbf(plate), auto(), select(2, fit(X, y)).lambda
    local misfit, rough = loss.squared(f(X) - y), reg.smoothness(f)
    near(minimize { 2 * lambda * rough + 14 * misfit }[lambda] / expected, 7, 1e-2) -- found to 1e-4 in its logarithm
    near(minimize { lambda * misfit + rough }[lambda] * expected, 1, 1e-3)
  end)

  it("settles as one row's weight grows without bound", function()
    local Z, z = oracle.sample(1, 40)
    for _, k in ipairs { plate, kernel.gaussian(0.3) } do
      for _, rule in ipairs { "reml", "gcv", "loo" } do
        local function summary(weight)
          local weights = data.ones(40)
          weights[7] = weight
          local _, s = fit(Z, z, { kernel = k, weights = weights, lambda = rule })
          return { s.edf, s.sigma }
        end
        near(summary(1e20), summary(1e7), 1e-2) -- the search's steps
      end
    end
  end)
end)

describe("a tuned width", function()
  local function excess(X, y, make, widths)
    local _, s = fit(X, y, { kernel = make() })
    local least = math.huge
    for _, width in ipairs(widths) do
      for p = -3, 1, 0.5 do
        least = math.min(least, oracle.fit(make(width), X, y, 10 ^ p).reml())
      end
    end
    return oracle.fit(make(s.width), X, y, s.lambda).reml() - least
  end

  it("scores no worse by REML than a grid does", function()
    local X, y = oracle.sample(3, 40)
    for _, make in ipairs { kernel.gaussian, kernel.wendland, kernel.multiquadric } do
      assert.is_true(excess(X, y, make, data.geomspace(0.05, 3, 12)) < 1e-3) -- the search's steps
    end
  end)

  it("finds a fine signal on top of a broad one", function()
    local rng = data.random(4)
    local x = rng:uniform(400)
    local truth = sin(5 * x) + 0.3 * sin(150 * x)
    local g = fit(x, truth + 0.05 * rng:normal(400), { kernel = kernel.gaussian() })
    assert.is_true(oracle.rms(g(x) - truth) < 0.05) -- to miss the fine one costs 0.21
  end)

  it("is not misled by a site far from the rest", function()
    local X, y = oracle.sample(2, 100)
    local expected = select(2, fit(X, y, { kernel = kernel.gaussian() })).width
    X:set(1, 1, 1e4)
    local _, s = fit(X, y, { kernel = kernel.gaussian(), scale = { 1, 1 } })
    near(s.width / expected, 1, 0.3) -- one row in 100 has changed
    _, s = fit(X, y, { kernel = kernel.gaussian(), scale = auto() })
    near(log(s.scale / expected), { 0, 0 }, 0.7) -- the truth varies about as fast along both axes
  end)

  it("interpolates smooth data closely, and rough data at all", function()
    local X, y, rng = oracle.sample(2, 120, 2, 0)
    local Q = 0.1 + 0.8 * rng:uniform(50, 2)
    near(interpolate(X, y, { kernel = kernel.gaussian() })(Q), oracle.truth(Q), 1e-4) -- the thin plate errs by 1e-2
    X, y = oracle.sample(2, 400, 1)
    near(interpolate(X, y, { kernel = kernel.multiquadric() })(X), y, 1e-6) -- 100 tolerances
  end)

  it("is chosen by GCV for a few centers without a regularizer", function()
    local X, y = oracle.sample(1, 80)
    local function solved(width)
      local f = space.rbf(kernel.gaussian(width), { centers = X:slice(1, 12) })
      return minimize { loss.squared(f(X) - y) }
    end
    local s = solved()
    assert.equal("gcv", s.criterion)
    for _, width in ipairs { 0.1, 0.2, 0.4, 0.7 } do
      assert.is_true(s.objective <= 1.001 * solved(width).objective) -- edf is fixed, so GCV follows the loss
    end
  end)

  it("is reported through its auto(), and multiples of it", function()
    local X, y = oracle.sample(1, 30)
    local half, scale = auto(), auto()
    local _, s = fit(X, y, { kernel = kernel.gaussian(2 * half) })
    near(s[half], s.width / 2, 0)
    _, s = fit(X, y, { scale = scale })
    near(s[scale], s.scale, 0)
    raises(function() fit(X, y, { kernel = kernel.gaussian(half), lambda = half }) end, "of its own")
  end)
end)

describe("tuned scales", function()
  it("find the axis that matters, whatever the units", function()
    local rng = data.random(1)
    local X = rng:uniform(60, 2)
    local y, units = sin(8 * X:col(1)) + 0.05 * rng:normal(60), data.vector { 1e4, 1e-3 }
    for _, k in ipairs { plate, kernel.gaussian() } do
      local g, s = fit(X, y, { kernel = k, scale = auto() })
      local Z = X * oracle.diagonal(units)
      assert.is_true(s.scale[2] > 5 * s.scale[1])
      near(fit(Z, y, { kernel = k, scale = auto() })(Z), g(X), 1e-3) -- the search stops within 1% of a scale
    end
  end)
end)

describe("sweep", function()
  local X, y = oracle.sample(1, 30)

  it("gives the solutions in the order of its values", function()
    local f, lambda, values = space.rbf(plate), auto(), { 1, 0, 1e-3, 10 }
    local path = sweep { loss.squared(f(X) - y) + lambda * reg.smoothness(f), over = lambda, values = values }
    assert.equal(4, #path)
    for i, s in ipairs(path) do
      local expected = oracle.fit(plate, X, y, values[i])
      near({ s[lambda], s.edf, s.objective }, { values[i], expected.edf, expected.objective }, 1e-9) -- cond 1e6
    end
    assert.matches("a path of 4 solutions", tostring(path))
    raises(function() return path[f] end, "list of solutions")
  end)

  it("spans the degrees of freedom by default", function()
    local f = space.rbf(plate)
    local path = sweep { loss.squared(f(X) - y) + auto() * reg.smoothness(f) }
    assert.equal(100, #path)
    near({ path[1].edf, path[100].edf }, { 30, 3 }, 0.5)
  end)

  it("keeps by default to lambdas that rounding allows", function()
    local cases = { { kernel.gaussian(0.4), 2 }, { kernel.polyharmonic(3), 1 }, { kernel.multiquadric(1), 2 } }
    for _, case in ipairs(cases) do
      local f, Z, z = space.rbf(case[1]), oracle.sample(2, 150, case[2])
      local path = sweep { loss.squared(f(Z) - z) + auto() * reg.smoothness(f) }
      assert.is_true(path[1].status == "optimal" and path[1].edf > 2 * select(2, fit(Z, z, { kernel = case[1] })).edf)
    end
  end)
end)
