-- Data on which a default has to do more than follow its rule, judged by the truth that made them.
local support = require "tests.support"
local near, raises = support.near, support.raises

local function rms(v) return v:norm() / math.sqrt(#v) end
local function noted(s, words) return table.concat(s.notes, " "):find(words, 1, true) ~= nil end

local function smoothed(misfit)
  local f = space.spline()
  local s = minimize { misfit(f) + auto() * reg.smoothness(f) }
  return s[f], s
end

describe("few events", function()
  it("do not send the log odds off, unless a line separates them", function()
    for seed = 1, 12 do
      local rng = data.random(seed)
      local x = rng:uniform(8)
      local truth = 1.5 * sin(5 * x)
      local y = (logistic(truth) - rng:uniform(8)):above(0)
      local ok, g = pcall(smoothed, function(f) return loss.logistic(f(x), y) end)
      assert(ok and rms(g(x) - truth) < 4 or not ok and g:find "the classes are separated", seed)
    end
  end)

  it("are named as none where every response is 0", function()
    local x = data.linspace(0, 1, 30)
    local g, s = smoothed(function(f) return loss.poisson(f(x), 0 * x) end)
    assert.is_true(exp(g(x)):max() < 1e-6 and noted(s, "every response is 0") and not noted(s, "the others"))
    raises(function()
      smoothed(function(f) return loss.logistic(f(x), 0 * x) end)
    end, "every response is 0")
  end)
end)

local function coverage(g, x, truth) return abs((g(x) - truth) / g:stderr(x)):below(1.96):mean() end

describe("classes along a skewed covariate", function()
  it("get a smooth curve, though its tail is all one class", function()
    for seed = 5, 8 do
      local rng = data.random(seed)
      local x = exp(1.5 * rng:normal(500))
      local y = (logistic(log(x)) - rng:uniform(500)):above(0)
      local g, s = smoothed(function(f) return loss.logistic(f(x), y) end)
      assert.is_true(s.edf < 12 and rms(logistic(g(x)) - logistic(log(x))) < 0.08)
    end
  end)
end)

describe("responses that vary more than their law says", function()
  local rng = data.random(2)
  local x = rng:uniform(300)
  local truth, extra = sin(6 * x), 0.5 * rng:normal(300)
  local counts = rng:poisson(exp(3 + truth + extra - 0.125))

  it("get a smooth curve and a band that holds, as counts and as shares", function()
    local chances = data.columns { logistic(truth + extra) } * data.ones(1, 100)
    local shares = (chances - rng:uniform(300, 100)):above(0):mean(2)
    for _, misfit in ipairs {
      function(f) return loss.poisson(f(x) + 3, counts) end,
      function(f) return loss.logistic(f(x), shares, { weights = 100 }) end,
    } do
      local g, s = smoothed(misfit)
      local r, errors = s:held_out()
      assert.is_true(s.edf < 12 and rms(g(x) - truth) < 0.16 and coverage(g, x, truth) > 0.8 and noted(s, "allow for"))
      near(rms(r / errors), 1, 0.15)
    end
  end)

  it("keep their law under a named rule, and where a random effect has the excess", function()
    local f, effect, row = space.spline(), space.levels(), data.linspace(1, 300, 300)
    assert.is_true(minimize { loss.poisson(f(x), counts) + auto "reml" * reg.smoothness(f) }.edf > 50)
    local lambda = auto()
    local penalty = auto() * reg.smoothness(f) + lambda * reg.ridge(effect)
    local s = minimize { loss.poisson(f(x) + effect(round(row)), counts) + penalty }
    near(s[lambda] ^ -0.5, 0.5, 0.07)
    near(tonumber(tostring(s):match "standard deviation (%S+)"), s:stderr(effect(999)), 1e-4)
    assert.is_false(noted(s, "vary"))
  end)

  it("are not seen in weights that count equal rows", function()
    local age, plain = round(10 * x), rng:poisson(exp(truth))
    local _, s = smoothed(function(f) return loss.poisson(f(age), plain, { weights = 20 }) end)
    assert.is_false(noted(s, "vary"))
  end)

  it("have errors of the right size under loss.gamma", function()
    local covered = 0
    for seed = 1, 8 do
      local y = exp(truth + 1.5 * data.random(seed):normal(300) - 1.125)
      covered = covered + coverage(smoothed(function(f) return loss.gamma(f(x), y) end), x, truth) / 8
    end
    assert(covered > 0.85, covered)
  end)
end)

describe("a quantile of many rows", function()
  it("is the same from its working model's residuals as from scratch", function()
    local rng, f = data.random(3), space.spline { knots = 150 }
    local x = rng:uniform(9000)
    local misfit = loss.quantile(f(x), round(10 * sin(7 * x) + (1 + 2 * x) * rng:normal(9000)), 0.9)
    local s = minimize { misfit + auto() * reg.smoothness(f) }
    near(s.objective / minimize { misfit + s.lambda * reg.smoothness(f) }.objective, 1, 1e-8)
    assert.matches("near a kink", tostring(s))
  end)
end)

describe("Huber's band", function()
  it("holds where the noise grows", function()
    local x, covered = data.linspace(0, 1, 400), 0
    for seed = 1, 12 do
      local y = sin(6 * x) + (0.03 + x ^ 2) * data.random(seed):normal(400)
      covered = covered + coverage(smoothed(function(f) return loss.huber(f(x) - y) end), x, sin(6 * x)) / 12
    end
    assert(covered > 0.86, covered)
  end)
end)

describe("a narrow peak", function()
  local x = data.linspace(0, 1, 200)
  local truth = exp(-((x - 0.5) / 0.015) ^ 2)

  it("has the noise of the rows beside it, and a band that holds", function()
    for seed = 1, 4 do
      local g, s = fit(x, truth + 1e-3 * data.random(seed):normal(200))
      local low, high = g:band(x)
      assert.is_true(s.sigma > 0.7e-3 and s.sigma < 1.7e-3 and noted(s, "quiet rows"))
      assert.is_true(((truth - low) * (high - truth)):above(0):mean() > 0.88)
      assert.is_nil(tostring(s):find "as given")
    end
  end)

  it("is interpolated where there is none", function()
    local g, s = fit(x, truth + sin(3 * x))
    near(g(x), truth + sin(3 * x), 1e-6)
    assert.is_false(noted(s, "quiet rows"))
  end)
end)

describe("a join that brings in a covariate", function()
  it("does not pass for data without noise", function()
    local rng = data.random(7)
    local x = rng:uniform(200)
    local y, twice = sin(6 * x) + 0.1 * rng:normal(200), floor(data.linspace(2, 401, 400) / 2)
    local other = variable() * rng:normal(400)
    local g, s = smoothed(function(f) return loss.squared(f(x:take(twice)) + other - y:take(twice)) end)
    assert.is_true(rms(g(x) - sin(6 * x)) < 0.04 and noted(s, "copies"))
  end)
end)

describe("convex data that all but have a corner", function()
  local x = data.vector { -2, -1, 0, 1, 2 }
  local function through(y)
    local f = space.spline()
    return minimize { reg.smoothness(f), f(x):equals(y), f:convex() }[f]
  end

  it("are interpolated", function()
    local y = data.vector { 2.001, 1, 0, 1, 2.001 }
    local g = through(y)
    near(g(x), y, 1e-9)
    assert.is_true(g:derivative(data.linspace(-2, 2, 4001), 2):min() > -1e-6)
  end)

  it("are infeasible once they are not convex", function()
    raises(function() through { 1.9, 1, 0, 1, 2 } end, "infeasible")
  end)
end)

describe("several lambdas", function()
  it("find a fine signal beyond a smooth local best", function()
    local rng = data.random(3)
    local x, z = rng:uniform(280), rng:uniform(280)
    local truth = sin(3 * x) + 0.3 * sin(90 * x) + z ^ 2
    local f, g = space.spline(), space.spline()
    local misfit = loss.squared(f(x) + g(z) - truth - 0.1 * rng:normal(280))
    local s = minimize { misfit + auto() * reg.smoothness(f) + auto() * reg.smoothness(g) }
    assert.is_true(rms(s[f(x) + g(z)] - truth) < 0.08) -- the smooth fit errs by 0.21
  end)
end)

describe("a product", function()
  it("finds a pattern that neither axis shows alone, though its first knots could not follow it", function()
    local rng, f = data.random(4), space.product { space.spline(), space.spline() }
    local x, z = rng:uniform(600), rng:uniform(600)
    local truth = 0.7 * sin(19 * x) * sin(19 * z)
    local penalty = auto() * reg.smoothness(f, { along = 1 }) + auto() * reg.smoothness(f, { along = 2 })
    local s = minimize { loss.squared(f(x, z) - truth - 0.3 * rng:normal(600)) + penalty }
    assert.is_true(rms(s[f](x, z) - truth) < rms(truth) / 2)
  end)
end)
