-- Under its smoothness, a function whose basis is left to Batten is the best of all functions.
local support = require "tests.support"
local near, raises = support.near, support.raises

local function rms(v) return v:norm() / math.sqrt(#v) end

describe("a default spline", function()
  local x, t = data.linspace(0, 7, 8), data.linspace(0, 7, 500)

  -- Its distance from the answer on a hundred knots a gap, as a share of that one's range.
  local function distance(problem, order)
    local f, fine = space.spline { order = order }, space.spline { order = order, knots = data.linspace(0, 7, 701) }
    local own, exact = minimize(problem(f))[f](t), minimize(problem(fine))[fine](t)
    return (own - exact):norm(math.huge) / (exact:max() - exact:min())
  end

  it("with clamped ends is the cubic that made the data, in any units", function()
    for _, unit in ipairs { 1e-6, 1, 1e5 } do
      local f = space.spline()
      local ends = f:derivative({ 0, 7 * unit }):equals { -4 / unit, 143 / unit }
      local g = minimize { reg.smoothness(f), f(unit * x):equals(x ^ 3 - 4 * x), ends }[f]
      near(g(unit * t), t ^ 3 - 4 * t, 1e-3)
    end
  end)

  it("given values and slopes is Hermite's cubic in each gap, around a period too", function()
    for _, period in ipairs { false, 8 } do
      local f, y, slopes = space.spline { period = period or nil }, cos(x), sin(3 * x)
      local g = minimize { reg.smoothness(f), f(x):equals(y), f:derivative(x):equals(slopes) }[f]
      near(g(x:slice(1, 7) + 0.5), y:slice(1, 7) + diff(y) / 2 - diff(slopes) / 8, 1e-4)
    end
  end)

  for name, case in pairs {
    increasing = { { 0, 0.01, 0.02, 0.1, 0.9, 0.98, 0.99, 1 } },
    at_least = { { 0.2, 0.1, 0.1, 6, 9, 0.3, 0, 0.2 }, 0 },
    convex = { { 9, 4, 1, 0.9, 0.85, 0.9, 5, 12 } },
  } do
    it("interpolates under the bound " .. name, function()
      for order = 2, 3 do
        local function problem(f) return { reg.smoothness(f), f(x):equals(case[1]), f[name](f, case[2]) } end
        near(distance(problem, order), 0, 2e-3)
      end
    end)
  end

  it("smooths under a bound", function()
    local y = { 0, 0.1, 0.02, 0.1, 0.9, 0.98, 0.9, 1 }
    near(
      distance(function(f) return { loss.squared(f(x) - y) + 1e-3 * reg.smoothness(f), f:increasing() } end),
      0,
      2e-3
    )
  end)

  it("is level between equal values, and leaves them as a clamped cubic does", function()
    local f = space.spline()
    local g = minimize { reg.smoothness(f), f({ 0, 1, 2, 3 }):equals { 0, 0, 1, 1 }, f:increasing() }[f]
    near(g { 0.5, 1.25, 1.5, 2.5 }, { 0, 3 / 16 - 2 / 64, 0.5, 1 }, 2e-3)
  end)

  it("adds no knots for a bound that holds of itself, or to knots that were named", function()
    local f, named = space.spline(), space.spline { knots = "all" }
    assert.equal(8, #minimize { reg.smoothness(f), f(x):equals(x + 0.1 * sin(x)), f:increasing() }[f].knots)
    local steep = { 0, 0.01, 0.02, 0.1, 0.9, 0.98, 0.99, 1 }
    raises(function() minimize { reg.smoothness(named), named(x):equals(steep), named:increasing() } end, "infeasible")
  end)

  it("still calls falling data infeasible", function()
    local f = space.spline()
    raises(function() minimize { reg.smoothness(f), f(x):equals(cos(x)), f:increasing() } end, "infeasible")
  end)

  it("meets any number of equalities among many sites, on few knots", function()
    local rng = data.random(1)
    local u = rng:uniform(6000)
    local y = sin(6 * u) + 0.1 * rng:normal(6000)
    for _, count in ipairs { 20, 21, 400 } do
      local f, at = space.spline(), rng:uniform(count)
      local g = minimize { loss.squared(f(u) - y) + auto() * reg.smoothness(f), f(at):equals(sin(6 * at)) }[f]
      near(g(at), sin(6 * at), 1e-8)
      near(rms(g(u) - sin(6 * u)), 0, 0.01)
      assert.is_true(count > 21 or #g.knots < 1000)
    end
  end)

  it("has no knots or centers where only a regularizer looks", function()
    for field, f in pairs { knots = space.spline(), centers = space.rbf(kernel.polyharmonic(3)) } do
      local g = minimize { loss.squared(f(x) - cos(x)) + 0.01 * reg.ridge(f:derivative(t, 2)) }[f]
      assert.equal(8, #g[field])
    end
  end)
end)

describe("a default grid", function()
  local function smoothed(f, X, y) return minimize { loss.squared(f(X) - y) + auto() * reg.smoothness(f) } end

  it("grows for a signal that it would miss altogether, unless its points are named", function()
    local rng = data.random(1)
    local x = rng:uniform(10000)
    local truth = x + sin(2 * pi * 400 * x)
    local y, f, named = truth + 0.1 * rng:normal(10000), space.grid(), space.grid { points = 201 }
    near(rms(smoothed(f, x, y)[f](x) - truth), 0, 0.06)
    assert.equal(201, #smoothed(named, x, y)[named].coefficients)
  end)

  it("grows along the axis that needs it, and stays as it is for a smooth signal", function()
    local rng, f = data.random(2), space.grid()
    local X = rng:uniform(4000, 2)
    local truth, noise = sin(50 * X:col(1)), 0.02 * rng:normal(4000)
    local g = minimize { loss.squared(f(X) - truth - noise) + 1e-6 * reg.smoothness(f) }[f]
    near(rms(g(X) - truth), 0, 0.02)
    assert.is_true(#g.coefficients > 65 ^ 2)
    local y = sin(3 * X:col(1)) + 5 * noise
    assert.equal(65 ^ 2, #minimize { loss.squared(f(X) - y) + 0.1 * reg.smoothness(f) }[f].coefficients)
  end)

  it("interpolates sites that share one of its first cells", function()
    local f, x, y = space.grid(), { 0, 0.501, 0.502, 0.503, 1 }, { 0, 1, 1.01, 1, 0 }
    near(minimize { reg.smoothness(f), f(x):equals(y) }[f](x), y, 1e-8)
  end)
end)
