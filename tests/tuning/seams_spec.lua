-- What must carry over from one part of the engine to another.
local internal = require "batten.internal"
local arrays = internal "linalg.arrays"
local tune = internal "tuning.tune"
local support = require "tests.support"
local near = support.near

local function surface(n, dimension)
  local rng = data.random(4)
  local X = rng:uniform(n, dimension)
  return X, sin(4 * X:col(1)) * X:col(2) + 0.1 * rng:normal(n)
end

describe("plot.criterion", function()
  it("samples the rule that chose, under the solver that was forced", function()
    local X, y = surface(400, 2)
    local f = space.rbf(kernel.thin_plate())
    local s = minimize { loss.huber(f(X) - y, 0.15) + auto "gcv" * reg.smoothness(f), solver = solver.krylov() }
    local profile = spy.on(tune, "profile")
    finally(function() profile:revert() end)
    support.temporary_folder(function(folder) plot { plot.criterion(s), file = folder .. "/criterion.svg" } end)
    local problem, samples = profile.calls[1].refs[1], profile.returnvals[1].refs[1]
    assert.equal("krylov", problem.solver.name)
    assert.same({ "gcv", "gcv" }, { s.criterion, samples.rule.name })
    local least = samples[1]
    for _, sample in ipairs(samples) do
      if samples.rule.shown(sample, samples.rows) < samples.rule.shown(least, samples.rows) then least = sample end
    end
    near(math.log(least.lambda), math.log(s.lambda), 1.5 * math.abs(math.log(samples[2].lambda / samples[1].lambda)))
  end)
end)

describe("the dense solver, when it follows the iterative one,", function()
  it("has its own tolerance, unless the user gave one", function()
    local X, y = surface(5001, 2)
    local function tolerances(given)
      local f = space.rbf(kernel.thin_plate())
      local spec = { loss.huber(f(X) - y, 0.15) + 0.01 * reg.smoothness(f), tolerance = given }
      local session, found = tune.session(internal("model.compile").problem("minimize", spec, {})), {}
      for attempt = 1, 2 do
        local bases, blocks = session:bind(session:first_setting(attempt))
        local model = internal("solvers.model").new(session.problem, session.uses, bases, blocks, { solves = 1 })
        assert.equal(attempt == 1, model:approximate())
        found[attempt] = model.tolerance
      end
      return found
    end
    assert.same({ 1e-6, 1e-8 }, tolerances())
    assert.same({ 1e-4, 1e-4 }, tolerances(1e-4))
  end)
end)

describe("auto() on a margin loss, which has no constant,", function()
  it("is the C of a classifier: the reciprocal of a lambda on the regularizer", function()
    local rng = data.random(5)
    local x = rng:uniform(200, 2)
    local truth = sin(5 * x:col(1)) + x:col(2) - 0.5
    local labels = arrays.sign(truth + 0.6 * rng:normal(200))
    local logistic = loss.custom {
      value = function(m) return log(1 + exp(-m)) end,
      slope = function(m) return -1 / (1 + exp(m)) end,
      curvature = function(m) return 1 / (2 + exp(m) + exp(-m)) end,
    }
    local f, C = space.polynomial(4), auto "cv"
    local s = minimize { C * logistic(f(x) * labels) + reg.smoothness(f) }
    near(minimize({ logistic(f(x) * labels) + 1 / s[C] * reg.smoothness(f) })[f](x), s[f](x), 1e-5)
    assert.is_true((arrays.sign(s[f](x)) * arrays.sign(truth)):mean() > 0.8)
    local by_default = minimize { auto() * logistic(f(x) * labels) + reg.smoothness(f) }
    assert.is_true((arrays.sign(by_default[f](x)) * arrays.sign(truth)):mean() > 0.8)
  end)
end)

describe("a fit on a subset of the centers", function()
  local X, y = surface(1200, 5)
  local function solve(lambda, which, centers)
    local f = space.rbf(kernel.gaussian(2), { centers = centers })
    local s = minimize { loss.squared(f(X) - y) + lambda * reg.smoothness(f), solver = which, strict = false }
    return s, s[f]
  end

  -- A Gram matrix loses what lies below 1e-14 of it, which matters more the smaller lambda is.
  it("has the optimum of the data's own rows, or says that it has not", function()
    local statuses = {}
    for i, lambda in ipairs { 1e-2, 1e-6, 1e-10 } do
      local s, g = solve(lambda, solver.krylov())
      statuses[i] = s.status
      if s.status == "optimal" then
        near(s.objective / (arrays.squares(g(X) - y) + lambda * g.basis:penalty(g.z, "smoothness")), 1, 1e-6)
        near(s.objective / solve(lambda, nil, g.basis.centers).objective, 1, 1e-6) -- its tolerance
      end
    end
    assert.same({ "optimal", "inaccurate" }, { statuses[1], statuses[3] })
  end)
end)

describe("two losses on an rbf", function()
  it("get the same weights by REML on the kernel back end as on a plain basis", function()
    local X, y = surface(300, 2)
    local S = data.random(6):uniform(300, 2)
    local noisier = sin(4 * S:col(1)) * S:col(2) + 0.4 * data.random(7):normal(300)
    local function chosen(centers)
      local f, weight, lambda = space.rbf(kernel.thin_plate(), { centers = centers }), auto(), auto()
      local s =
        minimize { loss.huber(f(X) - y, 1) + weight * loss.huber(f(S) - noisier, 1) + lambda * reg.smoothness(f) }
      assert.equal(centers == nil, tostring(s):find "%(kernel" ~= nil)
      return { math.log(s[weight]), math.log(s[lambda]) }
    end
    near(chosen(), chosen(data.stack { X, S }), 0.01)
  end)
end)

describe("several lambdas under kinks", function()
  it("each stop where their own regularizer is spent", function()
    local rng, v, effect, lambda = data.random(1), variable(3), space.levels(), auto()
    local A, site = rng:normal(40, 3), rng:integers(40, 4)
    local noise = 0.2 * rng:normal(40)
    local unseen = minimize { loss.squared(effect(site) - noise) }[effect(site) - noise]
    local misfit = loss.squared(A * v + effect(site) - A:col(1) - unseen)
    local s = minimize { misfit + auto() * reg.l1(v) + lambda * reg.ridge(effect) }
    assert.is_true(abs(s[effect].coefficients):max() < 1e-3)
    assert.is_true(s[lambda] < 1e10)
  end)
end)
