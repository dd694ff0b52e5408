-- An rbf on some of its sites, against the kernel back end's exact answers and against the truth.
local support = require "tests.support"
local near, raises = support.near, support.raises

local function rms(v) return v:norm() / math.sqrt(#v) end
local function field(X) return sin(6 * X:col(1)) * cos(4 * X:col(X.cols)) end

local function survey(n, d)
  local rng = data.random(n)
  local X = rng:uniform(n, d or 2)
  return X, field(X) + 0.3 * rng:normal(n), rng
end

local function noted(s, words) return table.concat(s.notes, "\n"):find(words, 1, true) ~= nil end

-- A bound that is never met takes a problem to the nodes and leaves its answer as it was.
local function on_nodes(X, y, K, lambda)
  local f = space.rbf(K)
  local s = minimize { loss.squared(f(X) - y) + (lambda or auto()) * reg.smoothness(f), f:at_most(100) }
  assert.is_true(noted(s, "sparse approximation"))
  return s[f], s
end

describe("an rbf on nodes", function()
  for name, K in pairs { plate = kernel.thin_plate(), matern = kernel.matern(3 / 2, 0.5) } do
    it("agrees with the exact fit, in a gap and beyond the edge too: " .. name, function()
      local X, y, rng = survey(1500)
      local kept = ((X:col(1) - 0.5) ^ 2 + (X:col(2) - 0.5) ^ 2):above(0.04)
      X, y = data.where(X, kept), data.where(y, kept)
      local exact, e = fit(X, y, { kernel = K })
      local g, s = on_nodes(X, y, K)
      local Q = 1.2 * rng:uniform(300, 2) - 0.1
      assert.is_true(#g.coefficients < #X)
      near(s.lambda / e.lambda, 1, 0.1)
      near(rms((g(Q) - exact(Q)) / exact:stderr(Q)), 0, 0.12)
      near(g:stderr(Q) / exact:stderr(Q), data.ones(300), 0.15)
    end)
  end

  it("puts its nodes where the sites are", function()
    local X, _, rng = survey(1500)
    X = data.stack { X:slice(1, 100), 0.4 + 0.01 * X:slice(101, 1500) }
    local y = sin(500 * X:col(1)) * X:col(1):above(0.399) * X:col(1):below(0.411) + 0.1 * rng:normal(1500)
    local exact, e = fit(X, y)
    local g = on_nodes(X, y, kernel.thin_plate(), e.lambda)
    near(rms((g(X) - exact(X)) / exact:stderr(X)), 0, 0.12)
  end)

  it("grows for a fine signal that its first nodes cannot see", function()
    local X, _, rng = survey(2500, 1)
    local truth = sin(2500 * X:col(1))
    local g = on_nodes(X, truth + 0.1 * rng:normal(2500), kernel.matern(3 / 2, 0.002))
    near(rms(g(X) - truth), 0, 0.15)
  end)

  it("tunes a width as the exact solver does", function()
    local X, y = survey(900)
    local exact = fit(X, y, { kernel = kernel.matern(5 / 2) })
    near(on_nodes(X, y, kernel.matern(5 / 2)).kernel.width / exact.kernel.width, 1, 0.2)
  end)

  it("takes a likelihood, and saves whole", function()
    local X, _, rng = survey(5500)
    local f, Q = space.rbf(kernel.thin_plate()), rng:uniform(20, 2)
    local s = minimize { loss.poisson(f(X), rng:poisson(exp(field(X)))) + auto() * reg.smoothness(f) }
    local g = s[f]
    assert.is_true(noted(s, "sparse approximation"))
    near(rms((g(X) - field(X)) / g:stderr(X)), 0.8, 0.3)
    local back = support.with_file("json", "", function(path)
      data.write(path, g)
      return data.read(path)
    end)
    near(back(Q), g(Q), 0)
    near(back:stderr(Q), g:stderr(Q), 1e-12)
    near(g:sample(Q, 2000, rng):std(2) / g:stderr(Q), data.ones(20), 0.1)
  end)

  it("takes a second rbf and levels", function()
    local X, y, rng = survey(2100)
    local T, group = rng:uniform(2100, 2), rng:integers(2100, 5)
    local f, h, a = space.rbf(kernel.thin_plate()), space.rbf(kernel.thin_plate()), space.levels()
    local e, more = f(X) + h(T) + a(group), T:col(1) ^ 2 * T:col(2) + 0.2 * group
    local s = minimize { loss.squared(e - y - more) + auto() * reg.smoothness(f) + auto() * reg.smoothness(h) }
    near(rms((s[e] - field(X) - more) / s:stderr(e)), 0.8, 0.3)
    near(s[f].edf + s[h].edf + s[a].edf, s.edf, 1e-6)
    assert.is_true(s[f].edf > 2 * s[h].edf)
    near(s[h](T):mean(), 0, 1e-3)
  end)

  it("returns a function that meets the constraints at given sites", function()
    local X, y = survey(2500)
    local f, corner = space.rbf(kernel.thin_plate()), data.matrix { { 0.123, 0.456 } }
    local g = minimize { loss.squared(f(X) - y) + 0.01 * reg.smoothness(f), f(X):at_least(y), f(corner):equals(3) }[f]
    near((g(X) - y):min(), 0, 1e-5)
    near(g(corner), { 3 }, 1e-6)
  end)

  it("gives way to a subset of the centers in more dimensions", function()
    local rng = data.random(2)
    local X = rng:uniform(5200, 4)
    local f, truth = space.rbf(kernel.gaussian(2)), X:col(1) * X:col(2) + X:col(4)
    local s = minimize { loss.absolute(f(X) - truth - 0.1 * rng:normal(5200)) + 0.01 * reg.smoothness(f) }
    assert.is_true(noted(s, "serve as centers"))
    near(rms(s[f](X) - truth), 0, 0.02)
  end)

  it("names what keeps a problem from every solver for many sites", function()
    local X, y = survey(21000)
    local f = space.rbf(kernel.thin_plate())
    raises(function() minimize { loss.squared(f(X) - y) + reg.ridge(f) } end, "reg.smoothness", "fewer centers")
  end)
end)

describe("a bound on an rbf", function()
  it("leaves an interpolant the width that it would have without", function()
    local S = data.random(3):uniform(15, 2)
    local z = sin(6 * S:col(1)) ^ 2 + sin(4 * S:col(2)) ^ 2
    for _, sloped in ipairs { false, true } do
      local h = space.rbf(kernel.matern(5 / 2))
      local function solve(bound)
        local spec = { reg.smoothness(h), h(S):equals(z), bound }
        spec[#spec + 1] = sloped and h:derivative(S, { 0, 1 }):equals(4 * sin(8 * S:col(2))) or nil
        return minimize(spec)
      end
      local s = solve(h(3 * S):at_least(0))
      assert.is_true(s[h](3 * S):min() > -1e-6)
      support.near(s[h](S), z, 1e-6)
      support.near(s.width / solve().width, 1, 0.02)
    end
  end)

  it("gives the best function of all, as a spline does in one dimension", function()
    local x = data.linspace(0, 1, 12)
    local y, Q = clip(sin(7 * x), 0), data.linspace(0, 1, 400)
    local answers = {}
    for i, f in ipairs { space.spline(), space.rbf(kernel.polyharmonic(3)) } do
      answers[i] = minimize { reg.smoothness(f), f(x):equals(y), f:at_least(0) }[f](Q)
    end
    near(answers[2], answers[1], 0.01)
    near(answers[2]:min(), 0, 3e-4)
  end)

  for d, n in ipairs { 30, 60, 80, 80 } do
    it(("holds on both sides over the box, in %d dimensions"):format(d), function()
      local X, _, rng = survey(n, d)
      local f, y = space.rbf(kernel.matern(5 / 2, 0.5)), clip(2 * field(X), -0.5, 1)
      local g = minimize { loss.squared(f(X) - y) + 1e-3 * reg.smoothness(f), f:at_least(-0.5), f:at_most(1) }[f]
      local values = g(0.1 + 0.8 * rng:uniform(20000, d))
      local allowed = 1.2 * 1.5 * ({ 2e-4, 2e-4, 2e-3, 1e-2 })[d] -- a fifth more than is promised
      assert.is_true(values:min() > -0.5 - allowed and values:max() < 1 + allowed)
      near(rms(g(X) - y), 0, 0.15)
    end)
  end

  it("adds no centers to those that the user chose", function()
    local X, y = survey(200)
    local f = space.rbf(kernel.gaussian(0.3), { centers = X:slice(1, 25) })
    local g = minimize { loss.squared(f(X) - y), f:at_least(-0.3) }[f]
    assert.equals(25, #g.coefficients)
    near(select(2, g:minimum()), -0.3, 1e-3)
  end)

  it("chooses lambda, and has errors", function()
    local X, _, rng = survey(700)
    local f, truth = space.rbf(kernel.thin_plate()), clip(field(X), 0)
    local y = truth + 0.2 * rng:normal(700)
    local g = minimize { loss.squared(f(X) - y) + auto() * reg.smoothness(f), f:at_least(0) }[f]
    assert.is_true(rms(g(X) - truth) < rms(fit(X, y)(X) - truth))
    assert.is_true(g:stderr(X):min() > 0)
    near(select(2, g:minimum()), 0, 5e-4)
  end)

  it("reports data that the bound rules out, and refuses other shapes by name", function()
    local X, y = survey(30)
    local f = space.rbf(kernel.thin_plate())
    raises(function() minimize { reg.smoothness(f), f(X):equals(y), f:at_least(0) } end, "infeasible")
    raises(function() f:increasing() end, "a spline, a grid function, levels or a product")
  end)
end)
