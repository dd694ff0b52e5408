local support = require "tests.support"
local near = support.near

local function raises(fn, words) assert.error_matches(fn, words, 1, true) end

local function saved(g)
  local path = os.tmpname()
  data.write(path .. ".json", g)
  local back = data.read(path .. ".json")
  os.remove(path)
  os.remove(path .. ".json")
  return back
end

describe("space.levels", function()
  local rng = data.random(3)
  local names, group, x = {}, data.zeros(60), rng:uniform(60)
  for i = 1, 60 do
    group[i] = i % 12 + 1
    names[i] = ("site %02d"):format(group[i])
  end
  local y = 3 + rng:normal(12):take(group) + 0.5 * rng:normal(60)
  local means = data.zeros(12)
  for i = 1, 60 do
    means[group[i]] = means[group[i]] + y[i] / 5
  end

  it("gives the groups' means, by text or by number, in sorted order", function()
    for _, labels in ipairs { names, group } do
      local f = space.levels()
      near(minimize { loss.squared(f(labels) - y) }[f].coefficients, means, 1e-12)
    end
    local f = space.levels()
    local g = minimize { loss.squared(f { "b", "7", "", "b" } - { 1, 5, 9, 3 }) }[f]
    assert.same({ "7", "b" }, g.levels)
    near({ g(7), g "b" }, { 5, 2 }, 1e-12)
    assert.is_true(g "" ~= g "")
    raises(function() return g "zebra" end, "'zebra' is new")
    raises(function() return g:derivative "b" end, "no derivative")
    raises(function() return g:maximum() end, "labels")
  end)

  it("leaves missing a label that only deleted rows had, and raises for any other", function()
    local f = space.levels()
    local e = f { "a", "b", "a" }
    local s = minimize { loss.squared(e - { 1, 0 / 0, 3 }) }
    near(s[e]:missing(), { 0, 1, 0 }, 0)
    raises(function() return s[f "c"] end, "'c' is new")
  end)

  it("is a random effect under ridge, with the balanced analysis of variance", function()
    local f, mean = space.levels(), variable()
    local s = minimize { loss.squared(mean + f(names) - y) + auto() * reg.ridge(f) }
    local within = (y - means:take(group)):norm() ^ 2 / 48
    local between = (means - y:mean()):norm() ^ 2 / 11 - within / 5
    near({ s.sigma ^ 2, s.sigma ^ 2 / s.lambda }, { within, between }, 2e-3) -- the search's own tolerance
    near(s[f].coefficients, (means - y:mean()) * 5 / (5 + s.lambda), 1e-9)
    local prior = s.sigma ^ 2 / s.lambda
    near(s:covariance(f { "p", "q", "p" }), prior * data.matrix { { 1, 0, 1 }, { 0, 1, 0 }, { 1, 0, 1 } }, 1e-9)
    near(s:stderr(mean + f "p") ^ 2, s:stderr(mean) ^ 2 + prior, 1e-9)
    near(s[f]:sample({ "p" }, 4000, rng):std(), sqrt(prior), 0.05 * sqrt(prior))
    for _, g in ipairs { s[f], s:predictor() } do
      local at = { "site 03", "p" }
      near(saved(g)(at), g(at), 0)
      near(saved(g):stderr(at), g:stderr(at), 1e-12)
    end
    assert.matches("site 12 = %S+ %+%- ", tostring(s))
  end)

  it("is optimal beside a spline and another effect, on many levels", function()
    local n, count = 6000, 300
    local a, b, t = rng:integers(n, count), rng:integers(n, 20), rng:uniform(n)
    local z = rng:normal(count):take(a) + sin(6 * t) + rng:normal(n)
    local f, g, h = space.spline { knots = 90 }, space.levels(), space.levels()
    for _, slope in ipairs { 0 * t, t } do
      local misfit = f(t) + g(a) - z
      if slope == t then misfit = misfit + h(b) * t end
      local s =
        minimize { loss.squared(misfit) + reg.smoothness(f) + 2 * reg.ridge(g) + (slope == t and reg.ridge(h) or 0) }
      local pull, r = data.zeros(count), s[misfit]
      for i = 1, n do
        pull[a[i]] = pull[a[i]] + r[i]
      end
      near(pull, -2 * s[g].coefficients, 1e-7)
      near(minimize { loss.squared(f(t) + r - s[f](t)) + reg.smoothness(f) }[f](t), s[f](t), 1e-7)
    end
  end)

  it("shares the constant with a spline as a plain factor of many levels", function()
    local a, t = rng:integers(6000, 300), rng:uniform(6000)
    local z, w = 1e3 + rng:normal(300):take(a) + sin(6 * t) + 0.1 * rng:normal(6000), 1 + rng:uniform(6000)
    local f, g = space.spline { knots = 60 }, space.levels()
    local misfit = f(t) + g(a) - z
    local s = minimize { loss.squared(misfit, { weights = w }) }
    assert.same({}, s.notes)
    near({ s.edf, s[g](a):mean() }, { 359, 0 }, 1e-6)
    near(minimize { loss.squared(g(a) + s[f](t) - z, { weights = w }) }[g](a), s[g](a), 1e-7)
    near(minimize { loss.squared(f(t) + s[g](a) - z, { weights = w }) }[f](t), s[f](t), 1e-7)
  end)

  it("takes other losses and bounds", function()
    local f = space.levels()
    local g = minimize { loss.absolute(f { 1, 1, 1, 2, 3, 3 } - { 1, 2, 9, 5, 4, 4 }), f:increasing() }[f]
    near(g.coefficients, { 2, 4, 4 }, 1e-7)
  end)

  describe("as text in space.linear", function()
    local d = data.table { { "x", x }, { "site", names } }

    it("is a column for each level but the first", function()
      local f, g, h = space.linear(), space.levels(), space.linear()
      local s, apart = minimize { loss.squared(f(d) - y) }, minimize { loss.squared(g(names) + h(x) - y) }
      near(s[f](d), apart[g(names) + h(x)], 1e-10)
      near(s[f].coefficients[3], apart[g "site 02" - g "site 01"], 1e-10)
      assert.matches("site=site 02 = ", tostring(s), 1, true)
      near(saved(s[f]):stderr(d), s[f]:stderr(d), 1e-12)
      near(s[f]:gradient(0.5, "site 03"):get(1, 1), s[f].coefficients[2], 1e-12)
      raises(function() return s[f](0.5, "moon") end, "'moon' is new")
      raises(function() return s[f("site 01", "site 01")] end, "fitted as numbers")
    end)

    it("keeps every level of the first without an intercept", function()
      local f = space.linear { intercept = false }
      near(minimize { loss.squared(f(names) - y) }[f].coefficients, means, 1e-12)
    end)

    it("refuses a column that is mostly numbers or dates", function()
      for _, cells in ipairs { { "1.5", "2", "oops" }, { "2020-01-01", "2020-01-02", "oops" } } do
        raises(function() return space.linear()(data.table { { "a", cells } }) end, "column 'a'")
      end
    end)
  end)
end)
