local support = require "tests.support"
local near, raises = support.near, support.raises

local function rms(v) return v:norm() / math.sqrt(#v) end
local function noted(s, word) return table.concat(s.notes, " "):find(word, 1, true) ~= nil end
local function y_log(y, mu) return y * log(y / mu + 1e-300) end
local function shape_two(rng, n) return -(log(rng:uniform(n)) + log(rng:uniform(n))) / 2 end

-- Each loss with its mean, a draw of responses, its rows' formula, and half that formula's slope and curvature in eta.
local FAMILIES = {
  logistic = {
    write = loss.logistic,
    mean = logistic,
    draw = function(rng, mu) return (mu - rng:uniform(#mu)):above(0) end,
    rows = function(y, mu) return 2 * (y_log(y, mu) + y_log(1 - y, 1 - mu)) end,
    newton = function(y, mu) return mu - y, mu * (1 - mu) end,
  },
  poisson = {
    write = loss.poisson,
    mean = exp,
    draw = function(rng, mu) return rng:poisson(mu) end,
    rows = function(y, mu) return 2 * (y_log(y, mu) - y + mu) end,
    newton = function(y, mu) return mu - y, mu end,
  },
  negative_binomial = {
    write = function(eta, y, options) return loss.negative_binomial(eta, y, 2, options) end,
    mean = exp,
    draw = function(rng, mu) return rng:poisson(mu * shape_two(rng, #mu)) end,
    rows = function(y, mu) return 2 * (y_log(y, mu) - y_log(y + 2, mu + 2)) end,
    newton = function(y, mu) return 2 * (mu - y) / (mu + 2), 2 * mu * (y + 2) / (mu + 2) ^ 2 end,
  },
  gamma = {
    write = loss.gamma,
    mean = exp,
    draw = function(rng, mu) return mu * shape_two(rng, #mu) end,
    rows = function(y, mu) return 2 * ((y - mu) / mu - log(y / mu)) end,
    newton = function(y, mu) return 1 - y / mu, y / mu end,
  },
}

local function hessian(A, weights, lambda)
  local columns = {}
  for j = 1, A.cols do
    columns[j] = A:t() * (weights * A:col(j))
    columns[j][j] = columns[j][j] + lambda
  end
  return data.columns(columns)
end

for name, family in pairs(FAMILIES) do
  describe("loss." .. name, function()
    local rng, n = data.random(#name), 120
    local A, w, offset = rng:normal(n, 8) / 3, exp(0.3 * rng:normal(n)), 0.2 * rng:normal(n)
    local y = family.draw(rng, family.mean(A * rng:normal(8) + offset))
    local v = variable(8)
    local misfit = family.write(A * v + offset, y, { weights = w })

    it(
      "has its formula's value",
      function() near(family.write(offset, y, { weights = w }), w:dot(family.rows(y, family.mean(offset))), 1e-10) end
    )

    it("has no slope at the answer of either method, and its curvature's errors", function()
      for _, forced in ipairs { solver.newton(), solver.interior_point() } do
        local s = minimize { misfit + 0.5 * reg.ridge(v), solver = forced }
        local slope, curvature = family.newton(y, family.mean(A * s[v] + offset))
        near(A:t() * (w * slope) + 0.5 * s[v], data.zeros(8), 1e-5)
        local inverse = hessian(A, w * curvature, 0.5):solve(data.ones(8))
        near(s:stderr(v:sum()), (s.sigma or 1) * math.sqrt(inverse:sum()), 1e-6)
      end
    end)

    it("takes the lambda at which Laplace's approximation is least", function()
      local s = minimize { misfit + auto() * reg.ridge(v) }
      local function score(lambda)
        local own = minimize { misfit + lambda * reg.ridge(v) }
        local _, curvature = family.newton(y, family.mean(A * own[v] + offset))
        local _, values = hessian(A, w * curvature, lambda):svd()
        return own.objective / (s.sigma or 1) ^ 2 + log(values / lambda):sum()
      end
      local below, here, above = score(s.lambda / 1.1), score(s.lambda), score(s.lambda * 1.1)
      near((above - below) / (above + below - 2 * here) / 2 * math.log(1.1), 0, 0.02) -- in log lambda
    end)

    it("finds a curve, with a band that holds it and held-out errors of the stated size", function()
      local covered, sizes, x = 0, 0, data.linspace(0, 1, 300)
      local truth = 1.5 * sin(6 * x)
      for trial = 1, 12 do
        local f, z = space.spline(), family.draw(data.random(trial), family.mean(truth))
        local s = minimize { family.write(f(x), z) + auto() * reg.smoothness(f) }
        local r, errors = s:held_out()
        covered = covered + abs((s[f](x) - truth) / s[f]:stderr(x)):below(1.96):mean() / 12
        sizes = sizes + rms(r / errors) / 12
      end
      assert(covered > 0.9, covered)
      near(sizes, 1, 0.12)
    end)

    it("deletes a row whose response is missing", function()
      local holed, kept = y:copy(), data.linspace(2, n, n - 1)
      holed[1] = 0 / 0
      local whole = minimize { family.write(A * v, holed) + reg.l1(v) }
      near(whole[v], minimize { family.write(A:take(kept) * v, y:take(kept)) + reg.l1(v) }[v], 1e-9)
    end)

    it("is drawn, printed and saved", function()
      local f, x = space.spline(), A:col(1)
      local s = minimize { family.write(f(x), y) + auto() * reg.smoothness(f) }
      assert.equal(name == "gamma", tostring(s):find "sigma" ~= nil)
      raises(function() s[f]:stderr(0, { noise = true }) end, "link")
      support.temporary_folder(function(folder)
        data.write(folder .. "/f.json", s[f])
        near(data.read(folder .. "/f.json"):stderr(0.1), s[f]:stderr(0.1), 1e-14)
        plot { plot.residuals(s), file = folder .. "/r.svg" }
        plot { s, file = folder .. "/s.svg" }
        assert.matches("95%% band", support.read_file(folder .. "/s.svg"))
      end)
    end)
  end)
end

describe("the likelihoods", function()
  local rng, f = data.random(5), space.linear()
  local x = rng:uniform(2000)

  it("name a response that cannot be, with its row", function()
    raises(function() loss.logistic(f { 1, 2 }, { 0, 1.5 }) end, "row 2", "between 0 and 1")
    raises(function() loss.negative_binomial(f { 1, 2 }, { -1, 1 }) end, "row 1")
    raises(function() loss.gamma(f { 1, 2 }, { 1, 0 }) end, "row 2", "positive")
    raises(function() loss.hinge(f { 1, 2 }, { 1, 2 }) end, "row 2")
    raises(function() loss.poisson(f { 1, 2 }, { 1, 2 }, { link = "sqrt" }) end, "identity")
    raises(function() minimize { loss.poisson(f { 1, 2 }, { 1, 2 }), sigma = 1 } end, "sigma")
  end)

  it("add up: two losses on parts of the rows are one on all", function()
    local at, draws = x:slice(1, 60), data.random(6)
    local classes, counts = draws:uniform(60):below(at), draws:poisson(exp(1 + at + draws:normal(60)))
    local responses =
      { logistic = classes, hinge = classes, poisson = counts, negative_binomial = counts, gamma = counts + 1 }
    for name, y in pairs(responses) do
      local function rows(first, last) return loss[name](f(at:slice(first, last)), y:slice(first, last)) end
      local whole = minimize { rows(1, 60) + reg.ridge(f) }
      for _, cut in ipairs { 1, 30 } do
        local parted = minimize { rows(1, cut) + rows(cut + 1, 60) + reg.ridge(f) }
        near(parted[f](at), whole[f](at), 1e-6) -- about the root of the gap
        near(parted.objective, whole.objective, 1e-6)
      end
    end
  end)

  it("take two texts for classes, and an empty one for a missing response", function()
    local at = { 1, 2, 3, 4, 5 }
    for _, write in ipairs { loss.logistic, loss.hinge } do
      local function fitted(y) return minimize { write(f(at), y) + reg.ridge(f) }[f](at) end
      near(fitted { "yes", "no", "", "yes", "yes" }, fitted { 1, 0, 0 / 0, 1, 1 }, 1e-12)
      raises(function() fitted { "yes", "no", "maybe", "yes", "yes" } end, "yes")
    end
  end)

  it("name separated classes, wholly, in part and under a regularizer", function()
    raises(function() minimize { loss.logistic(f(x), x:above(0.5)) } end, "separated")
    assert.is_true(noted(minimize { loss.logistic(f { 1, 2, 2, 3 }, { 0, 0, 1, 1 }) }, "separated"))
    local v = variable(2)
    local eta = data.columns { 1 + 0 * x, x - 0.5 } * v
    local s = minimize { loss.logistic(eta, x:above(0.5)) + auto() * reg.ridge(v) }
    assert.is_true(noted(s, "separates") and s[v][2] > 100)
  end)

  it("keep lambda from running to 0 on few rows", function()
    for seed = 1, 6 do
      local own, g = data.random(seed), space.product { space.spline(), space.spline() }
      local u, v = own:uniform(50), own:uniform(50)
      local y = (logistic(2 * sin(5 * u) * v) - own:uniform(50)):above(0)
      local penalty = auto() * reg.smoothness(g, { along = 1 }) + auto() * reg.smoothness(g, { along = 2 })
      assert.is_true(rms(minimize { loss.logistic(g(u, v), y) + penalty }[g](u, v)) < 6)
    end
  end)

  it(
    "print an offset as one",
    function()
      assert.matches("(f(x) + offset, y)", tostring(minimize { loss.poisson(f(x) + x, floor(3 * x)) }), 1, true)
    end
  )

  it("take a group of zero counts for data", function()
    local s = minimize { loss.poisson(f { 1, 1, 2, 2 }, { 0, 0, 1, 3 }) }
    near(exp(s[f] { 1, 2 }), { 0, 2 }, 1e-7)
    assert.is_true(noted(s, "zero"))
  end)

  it("find theta, also beside a lasso, and name counts that Poisson's law cannot spread", function()
    local y = rng:poisson(exp(1 + x) * shape_two(rng, 2000))
    near(minimize { loss.negative_binomial(f(x), y) }.theta, 2, 0.3)
    near(minimize { loss.negative_binomial(f(x), y) + auto() * reg.l1(f) }.theta, 2, 0.4)
    assert.is_true(noted(minimize { loss.poisson(f(x), y) }, "negative_binomial"))
    local plain = rng:poisson(exp(1 + x))
    assert.equal(0, #minimize { loss.poisson(f(x), plain) }.notes)
    assert.is_true(minimize { loss.negative_binomial(f(x), plain) }.theta > 30)
  end)

  it("have Akaike's criterion of the full likelihood", function()
    local c = variable()
    near(minimize { loss.poisson(c, { 1, 3 }) }.aic, -2 * (4 * math.log(2) - 4 - math.log(6)) + 2, 1e-9)
    near(minimize { loss.logistic(c, { 0.5 }, { weights = 4 }) }.aic, -2 * math.log(6 / 16) + 2, 1e-9)
  end)

  it("keep a mean at or above 0 under the identity link", function()
    local v, y = variable(4), data.vector { 0, 3, 0, 7 }
    near(minimize { loss.poisson(v, y, { link = "identity" }) + reg.l1(v) }[v], y / 1.5, 1e-4)
  end)

  it(
    "fit counts in the billions",
    function() near(minimize { loss.poisson(f(x), round(exp(21 + x))) }[f].coefficients, { 21, 1 }, 1e-8) end
  )

  it("give the widest margin under the hinge", function()
    local s = minimize { loss.hinge(f { -3, 1, 2, 6 }, { 0, -1, 1, 1 }) + 1e-3 * reg.ridge(f) }
    near(s[f].coefficients, { -3, 2 }, 1e-7)
    raises(function() s[f]:stderr(1) end, "margins")
  end)
end)
