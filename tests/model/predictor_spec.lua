local support = require "tests.support"
local near, raises = support.near, support.raises

local function table_of(seed, n)
  local X = data.random(seed):uniform(n, 4)
  return data.table { { "a", X:col(1) }, { "b", X:col(2) }, { "c", X:col(3) }, { "w", X:col(4) } }
end

local function saved(g)
  return support.with_file("json", "", function(path)
    data.write(path, g)
    return data.read(path)
  end)
end

describe("a predictor", function()
  local d, new = table_of(1, 120), table_of(2, 7)
  local y = sin(4 * d.a) + d.b * d.c + d.w * d.a + 0.1 * data.random(3):normal(120)
  local f, g, h, v = space.spline(), space.rbf(kernel.thin_plate()), space.polynomial(1), variable(2)
  local function model(t) return f(t.a) + g(t.c, t.b) + t.w * h(t.a) + 2 * v[2] * t.b * t.b end
  local function named(t) return f(t.a) + g(t.c, t.b) - t.w * h(t.a) + v[1] * t.w end
  local penalty = 0.01 * reg.smoothness(f) + 0.01 * reg.smoothness(g) + reg.ridge(v)

  for name, misfit in pairs { squared = loss.squared, huber = loss.huber } do
    it("is the loss's fitted part, by name, and saves whole: " .. name, function()
      for _, residual in ipairs { named(d) - y, y - named(d) } do
        local s = minimize { misfit(residual) + penalty }
        local p = s:predictor()
        local q = saved(p)
        assert.same({ "a", "c", "b", "w" }, q.names)
        near(p(new), s[named(new)], 1e-12)
        near(p:stderr(new, { noise = true }), s:stderr(named(new), { noise = true }), 1e-12)
        near(p:band(new, 0.9, { simultaneous = true }), s:band(named(new), 0.9, { simultaneous = true }), 1e-9)
        near(q(new), p(new), 0)
        near(q:stderr(new, { noise = true }), p:stderr(new, { noise = true }), 1e-12) -- a factor is made anew
        near(q:sample(new, 3000, data.random(1)):row(1):std() / p:stderr(new)[1], 1, 0.052) -- four standard errors
      end
    end)
  end

  it("goes by position where a coordinate was computed", function()
    local s = minimize { loss.squared(model(d) - y) + penalty }
    local p = s:predictor()
    assert.is_nil(p.names)
    near(p(new.a, new.c, new.b, new.w, new.b ^ 2), s[model(new)], 1e-12)
  end)

  it("has the gradient, derivatives and integral of its sum", function()
    local p = minimize({ loss.squared(named(d) - y) + penalty }):predictor()
    local site, step = data.matrix { { 0.3, 0.4, 0.5, 0.6 } }, 1e-5
    for k = 1, 4 do
      local move = step * data.eye(4):slice(k, k)
      near(p:gradient(site):col(k), (p(site + move) - p(site - move)) / (2 * step), 1e-6)
    end
    local c, line = variable(), space.linear { intercept = false }
    local t = data.linspace(0, 1, 9)
    p = minimize({ loss.squared(c + t * line(t) - (1 + 3 * t ^ 2)) }):predictor()
    near({ p(2), p:derivative(2), p:derivative(2, 2), p:integral(0, 2) }, { 13, 12, 6, 10 }, 1e-9)
  end)

  it("takes its sign from the data's", function()
    local a, b, t = variable(), variable(), data.vector { 1, 2, 3 }
    near(minimize({ loss.squared(-b * t + a - { 5, 3, 1 }) }):predictor()(4), -1, 1e-12)
    near(minimize({ loss.squared({ 5, 3, 1 } - (a - b * t)) }):predictor()(4), -1, 1e-12)
    near(minimize({ loss.quantile(a - b * t, { 5, 3, 1 }, 0.3) }):predictor()(4), -1, 1e-7)
  end)

  it("keeps a constant through reshape", function()
    local line = space.linear()
    local s = minimize { loss.squared((line(d.a) + 3 - y):reshape(120)) }
    near(s:predictor()(0.5), s[line](0.5) + 3, 1e-12)
  end)

  it("of one function is that function", function()
    local curve, s = fit(d.a, y)
    assert.equal(curve, s:predictor())
  end)

  it("is drawn, and so is the band of a sum or a signal", function()
    local function drawn(what)
      return support.with_file("svg", "", function(path)
        plot { what, file = path }
        return support.read_file(path)
      end)
    end
    assert.truthy(drawn(minimize({ loss.squared(named(d) - y) + penalty }):predictor()):find "medians")
    local u, wave = variable(120), space.fourier { terms = 1, period = 0.3 }
    assert.truthy(drawn(minimize { loss.huber(u - y) + 9 * reg.ridge(diff(u)) }):find "95%% band")
    assert.truthy(drawn(minimize { loss.squared(f(d.a) + wave(d.a) - y) + reg.smoothness(f) }):find "95%% band")
    assert.falsy(drawn(minimize { loss.squared(u - y) + reg.tv(u) }):find "95%% band")
  end)

  it("refuses a fit that is no function of a row", function()
    local function refused(e, ...)
      local s = minimize { loss.squared(e - y:slice(1, #e)) + penalty + loss.squared(f { 0, 1 } + g({ 0, 1 }, 0)) }
      raises(function() s:predictor() end, "predictor", ...)
    end
    refused(data.columns { d.a, d.b } * v, "space.linear")
    refused(diff(f(d.a)), "several sites")
    raises(function() minimize({ loss.squared(variable() - y) }):predictor() end, "one number")
  end)
end)

describe("a predictor's known terms", function()
  local d, new = table_of(1, 80), table_of(2, 7)
  local y, f = sin(4 * d.a) + d.b + 3, space.polynomial(2)

  it("are its constant and its offset, however the residual is written", function()
    local all = data.linspace(1, 80, 80)
    for _, r in ipairs { f(d.a) + 3 + d.b - y, y - f(d.a) - 3 - d.b, f(d.a) - y + d.b + 3 } do
      local s = minimize { loss.squared(r) }
      local p = saved(s:predictor())
      assert.same({ "a", "b" }, p.names)
      near(p(new), s[f(new.a) + 3 + new.b], 1e-12)
      near(p:band(new), s:band(f(new.a) + 3 + new.b), 1e-12)
      near(p:integral({ 0, 0 }, { 1, 2 }), 2 * (s[f]:integral(0, 1) + 3 + 1), 1e-10)
      near(p:gradient(new):col(2), 0 * new.a + 1, 0)
    end
    local s = minimize { loss.squared(-(f(d.a) + 3 - y):take(all)) }
    near(s:predictor()(new.a), s[f](new.a) + 3, 1e-12)
  end)

  it("are all of a likelihood's first argument", function()
    local counts = data.random(1):poisson(exp(1 + d.a - d.b))
    local s = minimize { loss.poisson(2 - f(d.a) - d.b, counts) }
    near(s:predictor()(new), s[2 - f(new.a) - new.b], 1e-12)
  end)

  it("leave out what is on the side of the data", function()
    for _, r in ipairs { f(d.a) - d.b - y, f(d.a) - 5 } do
      local s = minimize { loss.squared(r) }
      near(s:predictor()(new.a), s[f](new.a), 0)
    end
  end)
end)
