-- The numbers behind the pictures.
local internal = require "batten.internal"
local support = require "tests.support"
local near = support.near

local function panels(layer) return layer.draw { x = {}, y = {}, layers = { layer } } end
local function of_solution(s) return panels(internal("plot.solutions").layer(s)) end

local function mark(panel, kind)
  for _, each in ipairs(panel.marks) do
    if each.kind == kind then return each end
  end
end

local rng = data.random(1)
local x, z = data.linspace(0, 1, 60), rng:uniform(60)
local y = sin(6 * x) + 2 * z + 0.1 * rng:normal(60)

describe("the picture of a solution", function()
  it("holds the data, the fit and its band, however the residual is written", function()
    local f = space.spline()
    for _, r in ipairs { f(x) - y, y - f(x), 3 * (f(x) - y), (f(x) - y) / (1 + z) } do
      local s = minimize { loss.squared(r) + 0.01 * reg.smoothness(f) }
      local panel = of_solution(s)[1]
      local line, band = mark(panel, "line"), mark(panel, "band")
      near(mark(panel, "points").y, y, 1e-12)
      near(line.y, s[f](line.x), 0)
      near(band.y2, select(2, s[f]:band(band.x)), 0)
      near(mark(panels(plot.residuals(s))[1], "points").y, y - s[f](x), 1e-12)
    end
  end)

  it("shows the residuals' autocorrelation, beside the loss's own", function()
    local f = space.linear()
    local s = minimize { loss.squared(f(x) - y, { correlation = 0.5 }) }
    local r = y - s[f](x) - (y - s[f](x)):mean()
    local panel = panels(plot.residuals(s))[2]
    near(mark(panel, "points").y[2], r:slice(3, 60):dot(r:slice(1, 58)) / r:dot(r), 1e-12)
    near(mark(panel, "line").y[2], 0.25, 0)
  end)

  it("leaves out deleted rows, and has no band under a loss without errors", function()
    local f, w = space.polynomial(2), data.ones(60)
    w[60] = 0
    local panel = of_solution(minimize { loss.max(f(x) - y, { weights = w }) })[1]
    assert.is_nil(mark(panel, "band"))
    assert.is_true(mark(panel, "points").y[60] ~= mark(panel, "points").y[60])
    near(mark(panel, "line").x:max(), x[59], 1e-15)
  end)

  it("finds the data in a bounded loss, and the sites in a constraint", function()
    local f, g = space.spline { knots = 8 }, space.polynomial(3)
    local s = minimize { reg.smoothness(f), loss.squared(f(x) - y):at_most(30) }
    near(mark(of_solution(s)[1], "points").y, y, 1e-12)
    s = minimize { reg.ridge(g), g({ 2, 5 }):equals { 1, 0 } }
    near(mark(of_solution(s)[1], "line").x:max(), 5, 0)
  end)

  it("gives each additive term its partial residuals", function()
    local f, g = space.spline(), space.linear()
    local s = minimize { loss.squared(f(x) + g(z) - y) + 0.01 * reg.smoothness(f) }
    local all = of_solution(s)
    assert.equal(2, #all)
    near(mark(all[1], "points").y, y - s[g](z), 1e-12)
    near(mark(all[2], "points").y, y - s[f](x), 1e-12)
    support.raises(function() plot { s, plot.line(x, y) } end, "2 panels", "plot.panels")
  end)

  it("folds a season into one period, after the whole fit", function()
    local f, g = space.linear(), space.fourier { terms = 1, period = 0.25 }
    local all = of_solution(minimize { loss.squared(f(x) + g(x) - y) })
    assert.equal(3, #all)
    near(mark(all[3], "points").x, x:map(function(t) return t % 0.25 end), 1e-15)
  end)

  it("maps a surface with x across", function()
    local f = space.linear()
    local image = mark(of_solution(minimize { loss.squared(f(x, z) - x) })[1], "image")
    near(image.z:row(1):std(), 0, 1e-12)
    assert.is_true(image.z:get(image.z.rows, 1) > 1)
  end)

  it("shows signals, images and coefficients", function()
    local v, u, A = variable(60), variable(4, 6), rng:normal(4, 6)
    local s = minimize { loss.squared(v - y) + reg.tv(v) }
    near(mark(of_solution(s)[1], "line").y, s[v], 0)
    s = minimize { loss.squared(u - A) + reg.ridge(u) }
    near(mark(of_solution(s)[1], "image").z, A:t(), 1e-15)
    near(mark(of_solution(s)[2], "image").z, A:t() / 2, 1e-12)
    local f, d = space.linear(), data.table { { "a", x }, { "b", z }, { "c", x * z } }
    local stems = of_solution(minimize { loss.squared(f(d) - (1 + 2 * z)) })[2]
    assert.same({ "a", "b", "c" }, stems.y.categories)
    near(mark(stems, "points").x, { 0, 2, 0 }, 1e-10)
  end)
end)

describe("the pictures of lambda", function()
  it("have the least criterion next to the chosen value", function()
    local f, g, v = space.spline(), space.spline(), variable(60)
    local signal = y - 2 * z
    local objectives = {
      loss.squared(f(x) + g(z) - (y + sin(7 * z))) + auto "gcv" * reg.smoothness(f) + auto() * reg.smoothness(g),
      auto() * loss.squared(f(x) - signal) + reg.smoothness(f),
      loss.squared(v - signal) + auto "cv" * reg.tv(v),
    }
    for _, rule in ipairs { "reml", "gcv", "loo", "cv", "bic" } do
      objectives[#objectives + 1] = loss.squared(f(x) - signal) + auto(rule) * reg.smoothness(f)
    end
    for _, objective in ipairs(objectives) do
      for _, panel in ipairs(panels(plot.criterion(minimize { objective }))) do
        local line, best = mark(panel, "line"), 1
        for i, score in ipairs(line.y) do
          best = score < line.y[best] and i or best
        end
        near(log(line.x[best]), log(mark(panel, "rule").x[1]), 2 * abs(log(line.x[2] / line.x[1])))
      end
    end
  end)

  it("show GCV by its formula", function()
    local line = mark(panels(plot.criterion(select(2, fit(x, y, { lambda = "gcv" }))))[1], "line")
    local g, s = fit(x, y, { lambda = line.x[30] })
    near(line.y[30] / (60 * loss.squared(g(x) - y) / (60 - s.edf) ^ 2), 1, 1e-6)
  end)

  it("follow a path in order of lambda", function()
    local v, b = variable(2), data.vector { 3, 4 }
    local path = sweep { loss.squared(v - b) + auto() * reg.ridge(v), values = { 3, 1 } }
    local line = mark(internal("plot.paths").tradeoff(path, { x = {}, y = {} }), "line")
    near(line.x, { 25 / 4, 25 * 9 / 16 }, 1e-12)
    near(line.y, { 25 / 4, 25 / 16 }, 1e-12)
    line = panels(plot.coefficients(path))[1].marks[1]
    assert.equal("2", line.label)
    near(line.y, { 2, 1 }, 1e-12)
  end)
end)

describe("reducing data", function()
  it("counts every finite value in a histogram", function()
    for _, v in ipairs { y, { 1, 2, 2, 3 }, { 5, 5 }, { 0.1, 0.3, 0.7 }, 1e9 + z, { -1e308, 1e308 } } do
      for _, bins in ipairs { false, 1, 7 } do
        assert.equal(#v, mark(panels(plot.histogram(v, { bins = bins or nil }))[1], "bars").y:sum())
      end
    end
    near(mark(panels(plot.histogram { 1, 2, 2, 3, 0 / 0 })[1], "bars").y, { 1, 2, 1 }, 0)
  end)

  it("keeps a line's spikes and gaps", function()
    local v = data.zeros(1000)
    v[333], v[555], v[777] = 1, 0 / 0, -1
    local kept = internal("plot.native").outline(data.linspace(0, 1, 1000), v, 10)
    assert.is_true(#kept < 40)
    assert.matches(" 333%.0 .* 555%.0 .* 777%.0 ", table.concat(kept:totable(), " "))
  end)
end)

describe("the bins of a histogram", function()
  local function bars(layer, view) return mark(layer.draw(view)[1], "bars") end

  it("are near Freedman and Diaconis's", function() -- 2 * 1.349 / 1000^(1/3) = 0.27
    local found = mark(panels(plot.histogram(data.random(1):normal(1000)))[1], "bars")
    near(found.x2[1] - found.x[1], 0.27, 0.1)
  end)

  it("are shared in a panel, unless different numbers are asked for", function()
    local a, b, c = plot.histogram({ 0, 1.5 }, { bins = 4 }), plot.histogram { 2.5, 4 }, plot.histogram(x, { bins = 1 })
    local view = { x = {}, y = {}, layers = { a, b, c } }
    near(bars(a, view).x, { 0, 1 }, 0)
    near(bars(b, view).x, { 2, 3 }, 0)
    near(bars(c, view).x2, { 1 }, 0)
  end)

  it("divide xrange, and count nothing beyond it", function()
    local a = plot.histogram({ -9, 0, 2.5, 4, 9 }, { bins = 4 })
    local found = bars(a, { x = { range = { 0, 4 } }, y = {}, layers = { a } })
    near(found.x, { 0, 2, 3 }, 0)
    near(found.y, { 1, 1, 1 }, 0)
  end)
end)

describe("the picture of a constant", function()
  it("runs along the rows", function()
    local panel = of_solution(minimize { loss.squared(variable() - { 1, 2, 6 }) })[1]
    near(mark(panel, "points").x, { 1, 2, 3 }, 0)
    near(mark(panel, "line").y, { 3, 3, 3 }, 1e-12)
  end)
end)

describe("a variogram", function()
  local X = rng:uniform(70, 2)
  local field = sin(7 * X:col(1)) + X:col(2) + 0.1 * rng:normal(70)

  -- The mean of a matrix over the pairs that are within 0.2 of each other and pass a test.
  local function near_mean(of, test)
    local total, count = 0, 0
    for i = 1, 70 do
      for j = 1, i - 1 do
        local step = X:row(i) - X:row(j)
        if step:norm() <= 0.2 and (not test or test(step)) then
          total, count = total + of(i, j), count + 1
        end
      end
    end
    return total / count
  end

  it("has Matheron's estimate and the model's curve, by direction, without the other terms and deleted rows", function()
    local f, b, u = space.rbf(kernel.matern(0.5, 0.3), { scale = { 1, 4 } }), variable(), rng:normal(71)
    local S, values = data.stack { X, { { 0.5, 0.5 } } }, data.stack { field, { 0 / 0 } } + 2 * u
    local s = minimize { loss.squared(f(S) + b * u - values) + 0.2 * reg.smoothness(f) }
    local marks = panels(plot.variogram(s, { directions = 2, cutoff = 0.4, bins = 2 }))[1].marks
    local left = values - s[b] * u
    local function upright(step) return abs(step[2]) > abs(step[1]) end
    near(marks[3].y[1], near_mean(function(i, j) return (left[i] - left[j]) ^ 2 / 2 end, upright), 1e-12)
    near(marks[2].y, s.sigma ^ 2 * (1 + (1 - exp(-marks[2].x / 0.3)) / 0.2), 1e-12)
    near(marks[4].y, s.sigma ^ 2 * (1 + (1 - exp(-marks[4].x / 1.2)) / 0.2), 1e-12)
  end)

  it("has what a thin plate expects of the residuals from a plane", function()
    local _, s = fit(X, field, { lambda = 0.01 })
    local P = data.columns { data.ones(70), X }
    local R = data.eye(70) - P * P:solve(data.eye(70))
    local C = s.sigma ^ 2 * R * (kernel.thin_plate():matrix(X) / 0.01 + data.eye(70)) * R
    local line = mark(panels(plot.variogram(s, { cutoff = 0.4, bins = 2 }))[1], "line")
    near(line.y[1], near_mean(function(i, j) return (C:get(i, i) + C:get(j, j)) / 2 - C:get(i, j) end), 1e-10)
  end)

  it("says what it needs", function()
    support.raises(function() plot.variogram(select(2, fit(x, y))) end, "no rbf")
    local _, s = fit(x, y, { kernel = kernel.gaussian(0.2) })
    support.raises(function() plot.variogram(s, { directions = 2 }) end, "plane")
    support.raises(function() plot.variogram(s, { cutoff = 1e-9 }) end, "no two sites")
  end)
end)
