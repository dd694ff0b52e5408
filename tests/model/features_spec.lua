-- Roots, extremes, and integrals as expressions.
local support = require "tests.support"
local near, raises = support.near, support.raises

local function through(f, X, y) return minimize { loss.squared(f(X) - y) }[f] end

local function spaces()
  return {
    space.spline(),
    space.spline { order = 3, period = 2 * pi },
    space.polynomial(25),
    space.fourier { terms = 3 },
    space.rbf(kernel.polyharmonic(3)),
    space.rbf(kernel.matern(5 / 2, 1)),
    space.basis { sin, cos },
  }
end

describe("roots", function()
  it("are found in every space", function()
    local x = data.linspace(-0.5, 10, 300)
    for _, f in ipairs(spaces()) do
      near(through(f, x, sin(x)):roots(0.5), { pi / 6, 5 * pi / 6, 13 * pi / 6, 17 * pi / 6 }, 1e-5)
    end
    near(through(space.grid { points = 3 }, { 0, 1, 2 }, { -1, 3, -1 }):roots(), { 0.25, 1.75 }, 1e-11)
    near(through(space.linear(), { 0, 4 }, { -1, 3 }):roots(), { 1 }, 1e-11)
  end)

  it("are parted when close, and counted once when they touch", function()
    local rng = data.random(1)
    for _ = 1, 20 do
      local x, r = data.linspace(0, 1, 9), 0.1 + 0.8 * rng:uniform(1)[1]
      local function roots(y) return through(space.polynomial(3), x, y):roots() end
      near(roots((x - r) * (x - r - 1e-5)), { r, r + 1e-5 }, 1e-7)
      near(roots((x - r) * (x - r - 3e-4) * (x - r - 6e-4)), { r, r + 3e-4, r + 6e-4 }, 1e-5)
      near(roots((x - r) ^ 2), { r }, 1e-6)
      near(roots((x - r) ^ 3), { r }, 1e-4)
      assert.equal(0, #roots((x - r) ^ 2 + 1e-9))
    end
  end)

  it("may lie at the ends, be thousands, or be far from the origin", function()
    near(interpolate({ 0, 1, 2 }, { 0, 1, 0 }):roots(), { 0, 2 }, 1e-11)
    local x = data.linspace(0.5, 2000.5, 20001)
    near(interpolate(x + 1e9, sin(pi * x)):roots() - 1e9, data.linspace(1, 2000, 2000), 1e-4)
    near(interpolate({ 0, 1, 2 }, { 3, 3, 3 }):roots(3), { 1 }, 1e-12)
  end)

  it("need one coordinate and a number", function()
    local X = data.random(1):uniform(9, 2)
    raises(function() interpolate(X, X:col(1)):roots() end, "2 coordinates")
    raises(function() interpolate({ 0, 1 }, { 0, 1 }):roots "a" end, "the level")
  end)
end)

describe("extremes", function()
  it("are found in every space, inside the range or at its end", function()
    local x = data.linspace(0, 4, 200)
    for _, f in ipairs(spaces()) do
      local g = through(f, x, sin(x))
      near({ g:maximum() }, { pi / 2, 1 }, 1e-4)
      near({ g:minimum() }, { 4, math.sin(4) }, 1e-6)
    end
  end)

  it("beat every site of a fine sample, among many local ones", function()
    local rng = data.random(2)
    for d = 1, 4 do
      local X, y = rng:uniform(150, d), rng:normal(150)
      local g = through(d == 1 and space.spline() or space.rbf(kernel.thin_plate()), X, y)
      local T = rng:uniform(50000, d) * 0.96 + 0.02
      local site, value = g:minimum()
      assert.is_true(value <= math.min(g(T):min(), y:min()) + 1e-9)
      near(d == 1 and g(site) or g(table.unpack(site:totable())), value, 1e-6)
      assert.is_true(select(2, g:maximum()) >= math.max(g(T):max(), y:max()) - 1e-9)
    end
  end)

  it("lie along a slanting valley, or at a grid's node", function()
    local X = data.mesh(data.linspace(-2, 2, 9), data.linspace(-1, 3, 9))
    local x, y = X:col(1), X:col(2)
    near(through(space.polynomial(4), X, (1 - x) ^ 2 + 100 * (y - x ^ 2) ^ 2):minimum(), { 1, 1 }, 1e-4)
    local z = data.random(3):normal(81)
    near(select(2, through(space.grid { points = 9 }, X, z):maximum()), z:max(), 1e-9)
  end)
end)

describe("an integral as an expression", function()
  it("has the fitted function's value in every space", function()
    local x, a, b = data.linspace(0, 10, 100), { 0.3, 9, 2, 0 }, { 4.1, 1, 2, 10 }
    for _, f in ipairs { space.grid { points = 50 }, space.linear(), table.unpack(spaces()) } do
      local s = minimize { loss.squared(f(x) - sin(x)) }
      for i, value in ipairs(s[f:integral(a, b)]) do
        near(value, s[f]:integral(a[i], b[i]), 1e-8)
      end
      near(s[2 * f:integral(1, 2) - f(3)], 2 * s[f]:integral(1, 2) - s[f](3), 1e-8)
    end
  end)

  it("as data gives the smoothest function with those averages", function()
    -- Its fourth derivative is constant in each interval, and its second and third vanish at the ends.
    local f, a = space.spline(), data.linspace(0, 2, 3)
    local g = minimize { reg.smoothness(f), f:integral(a, a + 1):equals { 0, 1, 0 } }[f]
    local fine = space.spline { knots = data.linspace(0, 3, 601) }
    local exact = minimize { reg.smoothness(fine), fine:integral(a, a + 1):equals { 0, 1, 0 } }[fine]
    near({ g:integral(0, 1), g:integral(1, 2), g:integral(2, 3) }, { 0, 1, 0 }, 1e-9)
    near(g(data.linspace(0, 3, 100)), exact(data.linspace(0, 3, 100)), 1e-3)
  end)

  it("recovers a curve from noisy bins, less those that are missing", function()
    local a = data.linspace(0, 0.998, 500)
    local y = (cos(6 * a) - cos(6 * (a + 0.002))) / 6 / 0.002 + 0.05 * data.random(1):normal(500)
    for _, f in ipairs {
      space.spline(),
      space.grid(),
      space.rbf(kernel.polyharmonic(3), { centers = data.linspace(0, 1, 20) }),
    } do
      local b = a + 0.002
      b[7] = 0 / 0
      local s = minimize { loss.squared(f:integral(a, b) / 0.002 - y) + auto() * reg.smoothness(f) }
      assert.truthy(s.notes[1]:find "1 row with a missing value")
      near(s[f](a), sin(6 * a), 0.06)
      local values = s[f:integral(a, b)]
      assert.is_true(values[7] ~= values[7] and values[8] == values[8])
    end
  end)

  it("has the error of the mean that it is", function()
    local f, x = space.polynomial(1), data.linspace(-1, 1, 25)
    near(minimize({ loss.squared(f(x) - x), sigma = 1 }):stderr(f:integral(-1, 1)), 2 / 5, 1e-10)
  end)

  it("prints, and refuses ends of too few coordinates", function()
    local f = space.polynomial(1)
    assert.truthy(tostring(f:integral(0, 1)):find("f:integral(0, 1)", 1, true))
    f({ 0 }, { 1 })
    raises(function() f:integral(0, 1) end, "2 coordinates")
  end)
end)
