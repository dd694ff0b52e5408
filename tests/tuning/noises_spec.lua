-- Losses whose noises differ by an unknown ratio, and derivatives as noisy data.
local support = require "tests.support"
local raises = support.raises

local function rms(v) return sqrt((v ^ 2):mean()) end

local function within(value, low, high)
  assert.is_true(value > low and value < high, ("%g is not between %g and %g"):format(value, low, high))
end

local function field(X)
  local u, v = X:col(1), X:col(2)
  return sin(4 * u) * cos(3 * v), data.columns { 4 * cos(4 * u) * cos(3 * v), -3 * sin(4 * u) * sin(3 * v) }
end

describe("an auto() on one of two losses", function()
  local rng = data.random(1)
  local x, t = rng:uniform(150), rng:uniform(200)
  local good, poor = sin(6 * x) + 0.05 * rng:normal(150), sin(6 * t) + 0.2 * rng:normal(200)
  local function solve(rule, misfit)
    local f, weight = space.spline { knots = 15 }, auto(rule)
    local s = minimize { misfit(f(x) - good) + weight * misfit(f(t) - poor) + auto() * reg.smoothness(f) }
    return s[weight], rms(s[f](x) - sin(6 * x))
  end

  for _, rule in ipairs { "reml", "gcv", "loo", "cv" } do
    it("is about the ratio of their variances by " .. rule, function()
      local weight, miss = solve(rule, loss.squared)
      within(weight, 1 / 16 / 4, 4 / 16) -- held-out errors hardly feel a factor of 4
      within(miss, 0, 0.02) -- the poor readings alone leave 0.04
    end)
  end

  it("leaves both a say under kinks", function()
    local weight, miss = solve("cv", loss.absolute)
    within(weight, 0.01, 2)
    within(miss, 0, 0.025)
  end)

  it("is refused by the rules that pool them", function()
    raises(function() solve("bic", loss.squared) end, '"bic" cannot weigh')
    raises(function() solve("gcv", loss.absolute) end, '"gcv" cannot weigh')
  end)
end)

describe("noisy derivatives", function()
  local rng = data.random(2)
  local X = rng:uniform(80, 2)
  local values, slopes = field(X)
  local y, G = values + 0.05 * rng:normal(80), slopes + 0.2 * rng:normal(80, 2)

  it("are smoothed under the roughest kernel that admits them", function()
    local f = space.rbf(kernel.polyharmonic(3))
    local function solve(lambda) return minimize { loss.squared(f:gradient(X) - G) + lambda * reg.smoothness(f) } end
    local s, plain = solve(auto()), solve(auto "reml")
    assert.same({ "gcv", "reml" }, { s.criterion, plain.criterion })
    within(s.sigma, 0.15, 0.25)
    within(rms(s[f]:gradient(X) - slopes) / rms(plain[f]:gradient(X) - slopes), 0, 0.8)
  end)

  it("stay with REML where the truth is as rough as the prior", function()
    local t = data.linspace(0, 1, 200)
    for seed = 1, 5 do
      local random, f = data.random(seed), space.rbf(kernel.polyharmonic(3))
      local walk = random:normal(200):cumsum() + 2 * random:normal(200)
      assert.equal("reml", minimize({ loss.squared(f:derivative(t) - walk) + auto() * reg.smoothness(f) }).criterion)
    end
  end)

  local function with_values(k)
    local f, weight = space.rbf(k), auto()
    local misfit = loss.squared(f(X) - y) + weight * loss.squared(f:gradient(X) - G)
    local s = minimize { misfit + auto() * reg.smoothness(f) }
    return s[f], s[weight]
  end

  it("get their own noise beside values", function()
    within(select(2, with_values(kernel.polyharmonic(3))), 1 / 16 / 4, 4 / 16)
  end)

  it("choose a smooth kernel for a smooth function", function()
    local g = with_values(auto())
    assert.matches("gaussian", tostring(g.kernel))
    within(rms(g:gradient(X) - slopes), 0, 0.1) -- half the noise
  end)
end)
