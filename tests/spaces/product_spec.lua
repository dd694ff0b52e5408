local near = require("tests.support").near

local function raises(fn, words) assert.error_matches(fn, words, 1, true) end

local function along_each(f, first, second)
  return first * reg.smoothness(f, { along = 1 }) + second * reg.smoothness(f, { along = 2 })
end

describe("space.product", function()
  local rng = data.random(5)
  local x, z = rng:uniform(300), 2 * rng:uniform(300)
  x[1], x[2], z[1], z[2] = 0, 1, 0, 2
  local noise = 0.1 * rng:normal(300)
  local y = sin(4 * x) * z + noise

  it("has its factors' coefficients, and integrates a smoothness over the other range", function()
    local f = space.product { space.polynomial(2), space.polynomial(1) }
    local g = minimize { loss.squared(f(x, z) - 1 - 3 * x ^ 2 * z) }[f]
    near(g.coefficients, { 1, 0, 0, 0, 0, 3 }, 1e-10)
    near(reg.smoothness(g, { along = 1 }), 36 * 8 / 3, 1e-8) -- the integral of (6 z)^2
    near(reg.smoothness(g, 1, { along = 2 }), 9 / 5 * 2, 1e-8) -- and of (3 x^2)^2
    near(g:gradient(0.5, 1):row(1), { 3, 0.75 }, 1e-10)
    near(g:integral({ 0, 0 }, { 1, 2 }), 4, 1e-10)
  end)

  it("leaves the bilinear fit under huge lambdas", function()
    local f, plane = space.product { space.spline(), space.spline() }, space.linear()
    local g = minimize { loss.squared(f(x, z) - y) + along_each(f, 1e20, 1e20) }[f]
    near(g(x, z), minimize { loss.squared(plane(x, z, x * z) - y) }[plane](x, z, x * z), 1e-8)
  end)

  it("is the groups fitted apart, and is saved whole", function()
    local t, labels, values = data.stack { x, x }, {}, data.stack { y, cos(3 * x) + noise }
    for i = 1, 600 do
      labels[i] = i <= 300 and "p" or "q"
    end
    for _, make in ipairs {
      function() return space.spline { knots = 9 } end,
      function() return space.spline { knots = 9, period = 1.5 } end,
      function() return space.fourier { terms = 3, period = 2 } end,
    } do
      local f, own = space.product { space.levels(), make() }, make()
      local g = minimize { loss.squared(f(labels, t) - values) + 0.01 * reg.smoothness(f), sigma = 0.1 }[f]
      local h = minimize { loss.squared(own(x) - y) + 0.01 * reg.smoothness(own), sigma = 0.1 }[own]
      near(g("p", x), h(x), 1e-9)
      near(g:stderr("p", x), h:stderr(x), 1e-9)
      local path = os.tmpname()
      data.write(path .. ".json", g)
      near(data.read(path .. ".json"):band("q", x), (g:band("q", x)), 1e-12)
      os.remove(path)
      os.remove(path .. ".json")
      raises(function() return g("r", 0.5) end, "'r' is new")
    end
  end)

  it("leaves the constant to an earlier function", function()
    local f, w = space.product { space.spline { knots = 6 }, space.spline { knots = 5 } }, rng:uniform(300)
    local line = space.linear()
    local s = minimize { loss.squared(line(w) + f(x, z) - y - 5) + along_each(f, 0.01, 0.01) }
    near(s[f](x, z):mean(), 0, 1e-9)
    assert.same({}, s.notes)
  end)

  it("finds the line that it shares with a spline beside it", function()
    local f, g = space.spline { knots = 9 }, space.product { space.spline { knots = 80 }, space.spline { knots = 70 } }
    local s = minimize { loss.squared(f(x) + g(x, z) - y) + reg.smoothness(f) + along_each(g, 1, 1) }
    assert.matches("1 of its coefficients are undetermined", s.notes[1], 1, true)
  end)

  it("grows along the axis that needs it, to the fit on many more knots", function()
    local u, v = rng:uniform(1500), rng:uniform(1500)
    local w, lambdas = sin(30 * u) * v + 0.1 * rng:normal(1500), { auto(), auto() }
    local f = space.product { space.spline(), space.spline() }
    local s = minimize { loss.squared(f(u, v) - w) + along_each(f, lambdas[1], lambdas[2]) }
    assert.is_true(s[f].basis.factors[1].size > 2 * s[f].basis.factors[2].size)
    local fine = space.product { space.spline { knots = 150 }, space.spline { knots = 14 } }
    local g = minimize { loss.squared(fine(u, v) - w) + along_each(fine, s[lambdas[1]], s[lambdas[2]]) }[fine]
    assert.is_true(((s[f](u, v) - g(u, v)) / g:stderr(u, v)):std() < 0.2)
  end)

  it("finds a pattern that neither lambda can free alone", function()
    local u, v = rng:uniform(800), rng:uniform(800)
    local truth, f = sin(19 * u) * sin(19 * v), space.product { space.spline(), space.spline() }
    local s = minimize { loss.squared(f(u, v) - truth - 0.1 * rng:normal(800)) + along_each(f, auto(), auto()) }
    assert.is_true((s[f](u, v) - truth):std() < 0.1)
  end)

  it("counts a quantile surface's degrees of freedom as the rows that it meets", function()
    local f = space.product { space.spline { knots = 20 }, space.spline { knots = 20 } }
    local s = minimize { loss.quantile(f(x, z), y, 0.9) + along_each(f, 0.01, 0.01) }
    near(s.edf, abs(s[f](x, z) - y):below(1e-7):sum(), 2)
  end)

  it("takes bounds on its shape", function()
    local f = space.product { space.spline { knots = 7 }, space.spline { knots = 5 } }
    local g = minimize { loss.squared(f(x, z) - y) + along_each(f, 1e-3, 1e-3), f:increasing(1), f:at_most(0.4) }[f]
    assert.is_true(g:gradient(x, z):col(1):min() > -1e-7 and g(x, z):max() < 0.4 + 1e-7)
  end)

  it("says what is wrong", function()
    local f = space.product { space.spline(), space.spline() }
    raises(function() return reg.smoothness(f) end, "along = 1")
    raises(function() return reg.smoothness(space.spline(), { along = 1 }) end, "space.product")
    raises(function() return space.product { space.spline(), space.grid() } end, "factor 2")
    raises(function() return minimize { loss.squared(f(x) - y) } end, "2 factors")
    raises(function() return minimize { loss.squared(f(x, z) - y) } end, "too many coefficients")
  end)
end)

describe("an operator's smoothness", function()
  local t = data.vector { 0, 1, 2.5, 4, 7, 9 }

  it("is the integral of its square", function()
    local f = space.polynomial(2)
    local g = minimize { loss.squared(f { 0, 0.5, 1 } - { 0, 0.25, 1 }) }[f]
    near(reg.smoothness(g, { operator = { 1, 0, -1 } }), 1 / 5 - 4 / 3 + 4, 1e-10) -- of (x^2 - 2)^2
  end)

  it("is the usual one for a single derivative", function()
    local f = space.spline()
    local g = minimize { loss.squared(f(t) - cos(t)) + reg.smoothness(f, { operator = { 0, 0, 2, 0 } }) }[f]
    near(g(t), fit(t, cos(t), { lambda = 4 })(t), 1e-10)
  end)

  it("follows the equation between few sites", function()
    local at = data.linspace(0, 9, 50)
    for _, f in ipairs { space.spline(), space.spline { order = 3 }, space.fourier { terms = 4 } } do
      local g = minimize { loss.squared(f(t) - sin(2 * t + 1)) + reg.smoothness(f, { operator = { 4, 0, 1 } }) }[f]
      near(g(at), sin(2 * at + 1), 2e-3) -- the promise of default knots: 1e-3 of the range
    end
  end)

  it("refuses what has none", function()
    raises(function() return reg.smoothness(space.spline(), { operator = { 0, 0 } }) end, "not all zero")
    raises(function() return reg.smoothness(space.spline(), 2, { operator = { 1 } }) end, "not both")
    local f = space.grid()
    raises(
      function() minimize { loss.squared(f(t) - t) + reg.smoothness(f, { operator = { 1, 1 } }) } end,
      "needs a spline"
    )
  end)
end)

describe("a bound between two splines", function()
  local rng = data.random(6)
  local x, z, fine = data.linspace(0, 1, 30), data.linspace(0, 1, 23), data.linspace(0, 1, 2000)

  it("holds between the sites, and costs what it does on a fine mesh", function()
    local f, g =
      space.spline { knots = data.linspace(0, 1, 9) }, space.spline { knots = data.linspace(0, 1, 7), order = 3 }
    local objective = loss.squared(f(x) - sin(6 * x)) + loss.squared(g(z) - 0.1 * rng:normal(23))
    local s = minimize { objective, f:at_least(g) }
    assert.is_true((s[f](fine) - s[g](fine)):min() > -1e-8)
    near(s.objective / minimize { objective, f(fine):at_least(g(fine)) }.objective, 1, 1e-3)
    near(minimize { objective, g:at_most(f) }.objective, s.objective, 1e-6)
    assert.matches("f >= g", tostring(s), 1, true)
  end)

  it("changes nothing where it is slack", function()
    local f, g = space.spline(), space.spline()
    local objective = loss.squared(f(x) - 3 - sin(6 * x))
      + loss.squared(g(z) - z)
      + reg.smoothness(f)
      + reg.smoothness(g)
    near(minimize { objective, f:at_least(g) }[f](x), minimize { objective }[f](x), 1e-6)
    raises(function() return f:at_least(space.linear()) end, "at given sites")
  end)
end)
