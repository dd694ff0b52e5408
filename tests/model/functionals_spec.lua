-- Derivatives and integrals as data, against dense solves with the Gaussian's closed forms and against other spaces.
local internal = require "batten.internal"
local arrays = internal "linalg.arrays"
local support = require "tests.support"
local near, raises = support.near, support.raises

local function rms(A) return A:norm() / math.sqrt(A.rows * A.cols) end

local function field(X) return sin(4 * X:col(1)) * cos(3 * X:col(2)) end

local function slopes(X)
  local u, v = X:col(1), X:col(2)
  return data.columns { 4 * cos(4 * u) * cos(3 * v), -3 * sin(4 * u) * sin(3 * v) }
end

local function means(low, high)
  local across = (cos(4 * low:col(1)) - cos(4 * high:col(1))) / 4 / (high - low):col(1)
  return across * (sin(3 * high:col(2)) - sin(3 * low:col(2))) / 3 / (high - low):col(2)
end

local function tiles(count)
  local starts = data.linspace(0, 1 - 1 / count, count)
  local low = data.mesh(starts, starts)
  return low, low + 1 / count
end

local function reloaded(g)
  local again
  support.temporary_folder(function(folder)
    data.write(folder .. "/g.json", g)
    again = data.read(folder .. "/g.json")
  end)
  return again
end

-- The Gaussian is a product over the axes. Along one, a functional is { site, order }, and an order of -1 is the
-- antiderivative; these are the kernel's derivatives of the orders -2 to 2.
local WIDTH = 0.35
local function along(order, gap)
  local u = gap / WIDTH
  local bell, area = math.exp(-u ^ 2 / 2), math.sqrt(2 * math.pi) * normal_cdf(u)
  return ({ u * area + bell, area, bell, -u * bell, (u ^ 2 - 1) * bell })[order + 3] / WIDTH ^ order
end

local function entry(first, second)
  local product = 1
  for axis = 1, #first do
    local sum = 0
    for _, a in ipairs(first[axis]) do
      for _, b in ipairs(second[axis]) do
        sum = sum + a.sign * b.sign * (-1) ^ b.order * along(a.order + b.order, a.site - b.site)
      end
    end
    product = product * sum
  end
  return product
end

---Adds a functional for each row: the derivative along an axis (0 for the value), or the integral up to `high`.
local function listed(list, X, axis, high)
  for i = 1, X.rows do
    local own = { constant = axis == 0 and 1 or 0 }
    for k = 1, X.cols do
      own[k] = { { site = X:get(i, k), order = k == axis and 1 or 0, sign = 1 } }
      if high then
        own[k] = { { site = high:get(i, k), order = -1, sign = 1 }, { site = X:get(i, k), order = -1, sign = -1 } }
        own.constant = own.constant * (high:get(i, k) - X:get(i, k))
      end
    end
    table.insert(list, own)
  end
  return list
end

---Universal kriging from some functionals to others: means, variances in units of the prior, and REML's score.
local function kriged(given, y, lambda, wanted)
  local n = #given
  local A, B, own = data.zeros(n + 1, n + 1), data.zeros(n + 1, #wanted), data.zeros(#wanted)
  for i, first in ipairs(given) do
    for j, second in ipairs(given) do
      A:set(i, j, entry(first, second) + (i == j and lambda or 0))
    end
    A:set(i, n + 1, first.constant)
    A:set(n + 1, i, first.constant)
    for j, second in ipairs(wanted) do
      B:set(i, j, entry(first, second))
    end
  end
  for j, second in ipairs(wanted) do
    B:set(n + 1, j, second.constant)
    own[j] = entry(second, second)
  end
  local padded = arrays.stack { y, data.zeros(1) }
  local z = A:solve(padded)
  local score = (n - 1) * math.log(z:dot(padded)) + log(abs(A:eigenvalues())):sum()
  return B:t() * z, own - B:times(A:solve(B)):sum(1), score
end

describe("an rbf with values, gradients and integrals as data", function()
  local rng = data.random(1)
  local X, Q, low = rng:uniform(9, 2), rng:uniform(4, 2), 0.6 * rng:uniform(5, 2)
  local high, G = low + 0.1 + 0.3 * rng:uniform(5, 2), slopes(X) + 0.1 * rng:normal(9, 2)
  local y, totals = field(X) + 0.1 * rng:normal(9), 0.06 * means(low, high)
  local given = listed(listed(listed(listed({}, X, 0), X, 1), X, 2), low, 0, high)
  local all = arrays.stack { y, G:col(1), G:col(2), totals }
  local wanted = listed(listed(listed({}, Q, 0), Q, 2), Q, 0, Q + 0.3)

  local function misfit(f, of) return of(f(X) - y) + of(f:gradient(X) - G) + of(f:integral(low, high) - totals) end

  local function wide_huber(e) return loss.huber(e, 100) end

  for name, of in pairs { ["squared loss"] = loss.squared, ["a Huber loss that is squared throughout"] = wide_huber } do
    it("is universal kriging under " .. name .. ", also once saved", function()
      local f = space.rbf(kernel.gaussian(WIDTH))
      local s = minimize { misfit(f, of) + 0.01 * reg.smoothness(f), sigma = 0.1 }
      local expected, variances = kriged(given, all, 0.01, wanted)
      local asked = { f(Q), f:derivative(Q, { 0, 1 }), f:integral(Q, Q + 0.3) }
      for i, e in ipairs(asked) do
        near(s[e], expected:slice(4 * i - 3, 4 * i), 1e-7) -- the solvers' tolerance
        if of == loss.squared then near(s:stderr(e) ^ 2, variances:slice(4 * i - 3, 4 * i), 1e-10) end
      end
      local g = reloaded(s[f])
      near(arrays.stack { g(Q), g:gradient(Q):col(2), g:integral(Q, Q + 0.3) }, expected, 1e-7)
      near(g:stderr(Q), s:stderr(f(Q)), 1e-10)
      near(g.coefficients, s[f].coefficients, 0)
    end)
  end

  it("has the same errors in a plain basis, and coefficients of the functionals as written", function()
    local f, idle = space.rbf(kernel.gaussian(WIDTH)), variable()
    local s = minimize { misfit(f, loss.squared) + 0.01 * reg.smoothness(f), idle:equals(0), sigma = 0.1 }
    near(s:stderr(f:gradient(Q)):col(2) ^ 2, select(2, kriged(given, all, 0.01, wanted)):slice(5, 8), 1e-9)
    near(0.01 * s[f].coefficients:slice(10, 18), s[G - f:gradient(X)]:col(1), 1e-8)
  end)

  it("has the lambda that REML's formula likes best", function()
    local f = space.rbf(kernel.gaussian(WIDTH))
    local lambda = minimize({ misfit(f, loss.squared) + auto() * reg.smoothness(f) }).lambda
    local function score(at) return (select(3, kriged(given, all, at, wanted))) end
    assert.is_true(score(lambda) < score(1.05 * lambda) and score(lambda) < score(lambda / 1.05))
  end)

  it("does not depend on the units, with a tuned width", function()
    local found = {}
    for i, unit in ipairs { 1, 1e-6, 1e6 } do
      local f, Z = space.rbf(kernel.matern(5 / 2)), unit * (X + 100)
      local s = minimize { reg.smoothness(f), f(Z):equals(field(X)), f:gradient(Z):equals(slopes(X) / unit) }
      found[i] = s[f](unit * (Q + 100))
      near(found[i], found[1], 1e-4) -- the search for the width stops at 0.3%
    end
  end)

  it("drops just the elements that are missing", function()
    local f, holed = space.rbf(kernel.polyharmonic(3)), G:copy()
    holed:set(9, 2, 0 / 0)
    local g = minimize({ loss.squared(f(X) - y) + loss.squared(f:gradient(X) - holed) + reg.smoothness(f) })[f]
    local apart = loss.squared(f:derivative(X:col(1), X:col(2), { 1, 0 }) - G:col(1))
      + loss.squared(f:derivative(X:slice(1, 8), { 0, 1 }) - G:col(2):slice(1, 8))
    near(g(Q), minimize({ loss.squared(f(X) - y) + apart + reg.smoothness(f) })[f](Q), 1e-10)
  end)

  it("prints its functionals as they were written", function()
    local f = space.rbf(kernel.gaussian(WIDTH))
    local text = tostring(minimize { misfit(f, loss.squared) + reg.smoothness(f) })
    for _, words in ipairs { "(f:gradient(x) - ", "f:integral(", "9 values, 18 derivatives, 5 integrals" } do
      assert.truthy(text:find(words, 1, true), text)
    end
  end)
end)

describe("gradients as data", function()
  it("improve a surrogate in twelve dimensions, with errors of the right size", function()
    local rng, w = data.random(2), data.linspace(1, 0.1, 12) ^ 2
    local X, T, f = rng:uniform(20, 12), rng:uniform(100, 12), space.rbf(kernel.gaussian())
    local G = data.columns { cos(X * w) } * data.matrix { w }
    local g = minimize({ reg.smoothness(f), f(X):equals(sin(X * w)), f:gradient(X):equals(G) })[f]
    local miss = rms(g(T) - sin(T * w))
    assert.is_true(miss < rms(interpolate(X, sin(X * w), { kernel = kernel.gaussian() })(T) - sin(T * w)) / 3)
    assert.is_true(math.abs(math.log(rms(g:stderr(T)) / miss)) < 1)
  end)

  it("give a potential of mean zero, of which only differences have errors, under any loss", function()
    local rng = data.random(3)
    local X, Q = rng:uniform(60, 2), rng:uniform(50, 2)
    for _, of in ipairs { loss.squared, loss.absolute } do
      local f = space.rbf(kernel.gaussian())
      local s = minimize { of(f:gradient(X) - slopes(X) - 0.1 * rng:normal(60, 2)) + auto() * reg.smoothness(f) }
      near(s[f](X):mean(), 0, 1e-10)
      assert.is_true((s[f](Q) - field(Q)):std() < 0.03)
      assert.equal(math.huge, s[f]:stderr(0.5, 0.5))
      assert.is_true(s:stderr(f(0.2, 0.2) - f(0.7, 0.7)) < 0.05)
      assert.truthy(table.concat(s.notes):find "mean zero")
    end
  end)

  it("give a curve from its normals, and a slope across a line of sites", function()
    local angles, f = data.linspace(0, 6, 25), space.rbf(kernel.polyharmonic(3))
    local C = data.columns { 2 * cos(angles), sin(angles) }
    local G = f:gradient(C)
    local g =
      minimize({ reg.smoothness(f), f(C):equals(0), (G:col(1) * cos(angles) + G:col(2) * sin(angles)):equals(1) })
    near(g[f](2 * cos(1.1), sin(1.1)), 0, 1e-3)
    local line = minimize { reg.smoothness(f), f({ 0, 1 }, 0):equals(1), f:gradient({ 0, 1 }, 0):col(2):equals(2) }
    near(line[f](0.5, 0.5), 2, 1e-9)
  end)

  it("are met on turned axes and on a sphere", function()
    local X = data.random(4):uniform(15, 2)
    for _, options in ipairs { { scale = { 2, 1 }, rotate = 70 }, { sphere = 60 } } do
      local f = space.rbf(kernel.polyharmonic(3), options)
      local g = minimize({ reg.smoothness(f), f(X):equals(field(X)), f:gradient(X):equals(slopes(X)) })[f]
      local x, y, h = X:col(1), X:col(2), 1e-6
      near(data.columns { g(x + h, y) - g(x - h, y), g(x, y + h) - g(x, y - h) } / (2 * h), slopes(X), 1e-3)
    end
  end)

  it("are refused under a kernel that is too rough, unless the centers are chosen", function()
    local X = data.random(5):uniform(15, 2)
    local function solve(k, options)
      local f = space.rbf(k, options)
      return minimize { loss.squared(f:gradient(X) - slopes(X)) + reg.smoothness(f) }
    end
    for _, k in ipairs { kernel.thin_plate(), kernel.matern(1 / 2, 1), kernel.spherical(1) } do
      raises(function() solve(k) end, tostring(k), "too rough", "polyharmonic(3)")
    end
    raises(function()
      solve(kernel.custom { value = function(r) return exp(-r ^ 2) end })
    end, "custom")
    assert.equal("optimal", solve(kernel.thin_plate(), { centers = X }).status)
  end)

  it("are refused at once in a number that no solver takes", function()
    local X, f = data.random(6):uniform(3000, 8), space.rbf(kernel.gaussian(1))
    raises(function() minimize { loss.squared(f:gradient(X) - X) + reg.smoothness(f) } end, "24000", "centers")
  end)
end)

describe("a default spline", function()
  local t, at = data.vector { 0, 0.1, 0.45, 0.5, 0.8, 1 }, data.linspace(0, 1, 101)

  for order = 1, 3 do
    it(("of order %d is the polyharmonic rbf, for averages and for slopes"):format(order), function()
      local low, high, found = t:slice(1, 5), t:slice(2, 6), {}
      for i, f in ipairs { space.spline { order = order }, space.rbf(kernel.polyharmonic(2 * order - 1)) } do
        local averages = (f:integral(low, high) / (high - low)):equals { 2, 5, 4, 1, 3 }
        found[i] = { minimize({ reg.smoothness(f), averages })[f](at) }
        if order > 1 then
          found[i][2] = minimize({ reg.smoothness(f), f(t):equals(sin(9 * t)), f:derivative(t):equals(cos(t)) })[f](at)
        end
      end
      for i, exact in ipairs(found[2]) do
        near(found[1][i], exact, 1e-3 * (exact:max() - exact:min()))
      end
    end)
  end
end)

describe("averages over blocks", function()
  local low, high = tiles(8)
  local Q = data.random(7):uniform(100, 2)

  it("are met exactly, with no error left, and within a bound", function()
    for _, k in ipairs { kernel.thin_plate(), kernel.matern(1 / 2), kernel.spherical(2) } do
      local f = space.rbf(k)
      local s = minimize { reg.smoothness(f), (64 * f:integral(low, high)):equals(means(low, high)) }
      near(64 * s[f]:integral(low, high), means(low, high), 1e-8)
      assert.is_true(rms(s[f](Q) - field(Q)) < 0.03)
      assert.is_true(s:stderr(f:integral({ 0, 0 }, { 1, 1 })) < 1e-2 * s[f]:stderr(Q):min())
    end
    local f, rain = space.rbf(kernel.thin_plate()), clip(means(low, high), 0.02)
    local g = minimize({ reg.smoothness(f), (64 * f:integral(low, high)):equals(rain), f:at_least(0) })[f]
    assert.is_true(g(Q):min() > -1e-3)
  end)

  it("give a fine grid nearly the degrees of freedom of a coarse one", function()
    local y, edf = means(low, high) + 0.05 * data.random(8):normal(64), {}
    for i, f in ipairs { space.grid { points = 33 }, space.grid { points = 73 } } do -- its rows are long in the second
      edf[i] = minimize({ loss.squared(64 * f:integral(low, high) - y) + 1e-3 * reg.smoothness(f) }).edf
    end
    near(edf[2], edf[1], 0.5)
  end)

  it("take the sparse approximation when they are very many", function()
    local many, tops = tiles(101)
    local f, y = space.rbf(kernel.thin_plate()), means(many, tops) + 0.3 * data.random(9):normal(#many)
    local s = minimize { loss.squared(101 ^ 2 * f:integral(many, tops) - y) + reg.smoothness(f) }
    assert.truthy(table.concat(s.notes):find "approximation")
    assert.is_true(rms(s[f](Q) - field(Q)) < 0.04)
    near(s:stderr(f:integral({ 0, 0 }, { 1, 1 })), 0.3 / 101, 1e-4)
  end)

  it("of a predictor are those of its terms", function()
    local f, h, u = space.rbf(kernel.matern(1 / 2, 0.4)), space.spline(), data.random(10):uniform(100)
    local s = minimize { loss.squared(f(Q) + h(u) - field(Q) - u ^ 2) + reg.smoothness(f) + reg.smoothness(h) }
    local p, expected = s:predictor(), s[f]:integral({ 0, 0 }, { 1, 1 }) / 2 + s[h]:integral(0, 0.5)
    near(p:integral({ 0, 0, 0 }, { 1, 1, 0.5 }), expected, 1e-12)
    near(p:derivative(0.2, 0.3, 0.4, { 0, 0, 2 }), s[h]:derivative(0.4, 2), 1e-12)
  end)
end)

describe("the ends of an integral", function()
  local X = data.random(11):uniform(20, 2)

  it("are one box once another use tells the function's coordinates", function()
    local f, shift = space.polynomial(1), variable()
    local whole = f:integral({ 0, 0 }, { 2, 1 })
    local s = minimize { loss.squared(whole - 8) + loss.squared(f(1, 0.5) - 1), (f(0, 0) - shift):equals(0) }
    near(s[f](1, 0.5), 17 / 5, 1e-10) -- (2c - 8)^2 + (c - 1)^2, with the integral counted once
    near(s[whole], 34 / 5, 1e-10)
    f = space.polynomial(1)
    local mixed = f:integral({ 0, 0 }, { 2, 1 }):equals { 1, 2 }
    raises(function() minimize { loss.squared(f(X) - 1), mixed } end, "corners as rows")
  end)

  it("may be shared, reversed, equal or missing", function()
    for _, f in ipairs { space.polynomial(2), space.rbf(kernel.thin_plate()) } do
      local s = minimize { loss.squared(f(X) - X:col(1)) }
      local corners = { { 0, 0 }, { 2, 0 }, { 1, 0 }, { 0, 0 / 0 } }
      for _, found in ipairs { s[f]:integral(corners, { 1, 1 }), s[f:integral(corners, { 1, 1 })] } do
        near(found:slice(1, 3), { 0.5, -1.5, 0 }, 1e-9)
        assert.is_true(found[4] ~= found[4])
      end
    end
    near(interpolate({ 0, 1, 2 }, { 0, 2, 4 }):integral(0, { 1, -1, 3 }), { 1, 1, 9 }, 1e-12)
  end)

  it("and the orders of a derivative are checked", function()
    local g = interpolate(X, field(X))
    raises(function() g:integral({ 0, 0, 0 }, { 1, 1, 1 }) end, "2 coordinates")
    raises(function() g:integral(X, X:slice(1, 3)) end, "20 lower ends but 3")
    raises(function() g:integral({ 0, 0 }, { 1, math.huge }) end, "finite")
    raises(function() g:derivative(X) end, "{ 1, 0 }")
    raises(function() g:derivative(X, { 1, 0, 0 }) end, "3 orders")
    raises(function() g:derivative(X, { 1, -1 }) end, "order")
    raises(function() g:derivative(X, { 1, 1 }) end, "thin_plate", "order 2")
  end)
end)
