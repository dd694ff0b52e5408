local support = require "tests.support"
local near, raises = support.near, support.raises

local rng = data.random(1)
local x, y = rng:uniform(40), rng:uniform(40)
local z = sin(3 * x) + 2 * y ^ 2 + 0.05 * rng:normal(40)
local d = data.table { { "x", x }, { "y", y } }
local swapped = data.table { { "y", y }, { "x", x } }
local wide = data.table { { "Y", y }, { "z", z }, { "x", x } }
local labels = {}
for i = 1, 40 do labels[i] = "well " .. i end
wide.label = labels

local function solved(f, ...) return minimize { loss.squared(f(...) - z) + 0.01 * reg.ridge(f) }[f] end

local function reread(g)
  return support.with_file("json", "", function(path)
    data.write(path, g)
    return data.read(path)
  end)
end

local function assert_by_name(g, names, at)
  assert.same(names, g.names)
  for _, t in ipairs { swapped, wide } do
    near(g(t), g(at), 0)
    near(g:gradient(t), g:gradient(at), 0)
    near(g:stderr(t), g:stderr(at), 0)
    near({ g:band(t, 0.9) }, { g:band(at, 0.9) }, 0)
    near(g:sample(t, 2, data.random(2)), g:sample(at, 2, data.random(2)), 0)
    if #names == 1 then near(g:derivative(t, 1), g:derivative(at, 1), 0) end
  end
end

describe("a function fitted to named columns", function()
  local plane, line = { "x", "y" }, { "x" }
  local X = data.columns { x, y }
  for name, case in pairs {
    linear = { plane, function() return solved(space.linear(), d) end },
    polynomial = { plane, function() return solved(space.polynomial(2), d.x, d.y) end },
    grid = { plane, function() return solved(space.grid { points = 4 }, data.columns { d.x, d.y }) end },
    rbf = { plane, function() return solved(space.rbf(kernel.gaussian(0.3)), d) end },
    fourier = { line, function() return solved(space.fourier { terms = 2 }, d.x) end },
    spline = { line, function() return solved(space.spline { knots = 6 }, d[1]) end },
    ["fit in 1-D"] = { line, function() return (fit(d.x, z, { lambda = 0.1 })) end },
    ["fit in 2-D"] = { plane, function() return (fit(d, z)) end },
  } do
    it("finds them by name, also after saving: " .. name, function()
      local g, at = case[2](), case[1] == line and x or X
      assert_by_name(g, case[1], at)
      assert_by_name(reread(g), case[1], at)
    end)
  end

  it("does so in a basis of one's own, as an interpolant, under any loss and along a path", function()
    local own, f = space.basis { function(a, b) return a + 3 * b end }, space.linear()
    for _, g in ipairs {
      solved(own, d),
      interpolate(d, z),
      minimize { loss.absolute((f(d) - z):slice(1, 30)) }[f],
      sweep { loss.squared(f(d) - z) + auto() * reg.l1(f), values = { 0 } }[1][f],
    } do
      near(g(swapped), g(x, y), 0)
    end
  end)

  it("raises for one that is absent, and otherwise goes by position", function()
    local g = interpolate(d, z)
    raises(function() g(data.table { { "x", x }, { "yy", y } }) end, "coordinates_spec", "no column 'y'", "yy")
    near(g(data.table { { "a", x }, { "b", y } }), z, 1e-8)
    near(g(d.y, d.x), g(y, x), 0)
    raises(function() g(data.table { { "a", x }, { "b", y }, { "c", y } }) end, "2 dimensions", "have 3")
    raises(function() g(data.table { { "x", x }, { "y", y }, { "y", y } }) end, "could be column 2 or 3")
    raises(function() g(data.table { { "y", y } }, x) end, "'y' is coordinate 2, not 1")
    local cased = interpolate(data.table { { "T", x }, { "t", y } }, z)
    near(cased(data.table { { "t", y }, { "T", x } }), z, 1e-8)
    raises(function() cased(data.table { { "t", y }, { "u", x } }) end, "no column 'T'")
  end)

  it("has no names if a coordinate was computed, or two have one name", function()
    for _, sites in ipairs { { d.x, 2 * d.y }, { d.x, d.y:copy() }, { data.matrix(d) }, { d.x, swapped.x } } do
      assert.is_nil(solved(space.linear(), table.unpack(sites)).names)
    end
    local g = solved(space.linear(), d.x, 1 * d.y)
    near(g(swapped), g(y, x), 0)
    for name, column in pairs(data.table { { "x", x } }) do
      assert.same({ name }, solved(space.linear(), column).names)
    end
  end)
end)

describe("an unknown function", function()
  it("takes two tables' columns in one order", function()
    local f = space.polynomial(2)
    local s = minimize { loss.squared(f(d) - z) + loss.squared(f(swapped) - z), f(wide):at_most(100) }
    local plain = space.polynomial(2)
    near(s[f].coefficients, minimize { loss.squared(plain(x, y) - z) }[plain].coefficients, 1e-6)
    near(s[f(wide)], s[f](x, y), 1e-12)
    raises(function() f(data.table { { "x", x }, { "w", y } }) end, "no column 'y'")
  end)

  it("finds its centers' coordinates by name", function()
    local centers = data.table { { "y", { 0, 0.2, 0.9 } }, { "x", { 0.1, 0.8, 0.5 } } }
    local g = solved(space.rbf(kernel.gaussian(0.3), { centers = centers }), d)
    near(g.centers, data.columns { centers.x, centers.y }, 0)
  end)

  it("is named by each problem's own sites", function()
    local f = space.linear()
    local first, second = minimize { loss.squared(f(d.x) - z) }, minimize { loss.squared(f(d.y) - z) }
    near(second[f(d)], second[f](y), 0)
    raises(function() return first[f(d)] end, "took y from a table of x, y")
    assert.is_nil(solved(f, log(d.x)).names)
    assert.same({ { "x" }, { "y" } }, { first[f].names, second[f].names })
  end)

  it("never drops a column because of an earlier problem", function()
    local f = space.linear()
    solved(f, d.x)
    raises(function() solved(f, d) end, "coordinates_spec", "took x from", "make a new function")
  end)
end)
