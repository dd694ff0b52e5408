local oracle = require "tests.linalg.oracle"
local support = require "tests.support"
local near, raises = support.near, support.raises

local function axis(points, periodic, to) return { from = 0, to = to or 1, points = points, periodic = periodic } end

describe("space.grid", function()
  local shapes = {
    { axis(2) },
    { axis(3, true) },
    { axis(70, false, 2) },
    { axis(70, true) },
    { axis(2), axis(30) },
    { axis(9), axis(8, false, 2) },
    { axis(9, true), axis(8) },
    { axis(8, true), axis(7, true, 3) },
    { axis(4), axis(5), axis(3) },
    { axis(4), axis(4, true), axis(4) },
  }
  for index, axes in ipairs(shapes) do
    local rng, names = data.random(index), {}
    for k, a in ipairs(axes) do
      names[k] = a.points .. (a.periodic and " periodic" or "")
    end
    local X, Q = rng:uniform(90, #axes), rng:uniform(6, #axes)
    local y = sin(3 * X * data.ones(#axes)) + 0.1 * rng:normal(90)
    it(table.concat(names, " by ") .. " agrees with a dense solve under each regularizer", function()
      local B, A = oracle.grid_design(axes, X), oracle.grid_design(axes, Q)
      for k = -1, 3 do
        local f, lambda = oracle.grid(axes), 0.5 * 0.01 ^ math.max(k, 0)
        local s = minimize { loss.squared(f(X) - y) + lambda * (k < 0 and reg.ridge(f) or reg.smoothness(f, k)) }
        local plain = oracle.solve(B, y, lambda * (k < 0 and data.eye(B.cols) or oracle.grid_penalty(axes, k)))
        -- The oracle's normal equations have condition numbers up to 1e10.
        near(s[f].coefficients, plain.z, 1e-6)
        near({ s.objective, s.edf, s.sigma }, { plain.objective, plain.edf, plain.sigma }, 1e-6)
        near(s[f]:stderr(Q), plain.stderr(A), 1e-6)
      end
    end)
  end

  it("leaves the polynomial under a huge lambda", function()
    local X = data.random(1):uniform(80, 2)
    local y = exp(X:col(1) * X:col(2))
    for k = 1, 2 do
      local f, p = space.grid { from = 0, to = 1, points = 20 }, space.polynomial(k - 1)
      local s = minimize { loss.squared(f(X) - y) + 1e20 * reg.smoothness(f, k) }
      near(s[f](X), minimize { loss.squared(p(X) - y) }[p](X), 1e-10)
    end
  end)

  it("integrates and differentiates a planted plane", function()
    local X, f = data.random(2):uniform(50, 3), space.grid { from = 0, to = 1, points = 4 }
    local g = minimize { loss.squared(f(X) - (1 + X * data.vector { 2, 4, -6 })) + reg.smoothness(f) }[f]
    near(g:gradient(0.3, 0.2, 0.9), { { 2, 4, -6 } }, 1e-9)
    near(g:integral({ 0, 0, 0 }, { 1, 0.5, 1 }), 0, 1e-9)
    near(g:integral({ 0, 0, 0 }, { 1, 1, 0.5 }), 1.25, 1e-9)
  end)

  it("without a regularizer returns the node values of least norm", function()
    for _, points in ipairs { 8, 90 } do
      local x, y, f = data.vector { 0.1, 0.5, 0.52 }, data.vector { 1, 2, 4 }, oracle.grid { axis(points) }
      local s, B = minimize { loss.squared(f(x) - y) }, oracle.grid_design({ axis(points) }, data.columns { x })
      near(s[f].coefficients, B:t() * (B * B:t()):solve(y), 1e-9)
      assert.is_true(oracle.noted(s, "least norm"))
    end
  end)

  it("fits collinear sites, with a note", function()
    local x, f = data.linspace(0, 1, 30), space.grid { from = 0, to = 1, points = { 12, 12 } }
    local s = minimize { loss.squared(f(x, x) - (1 + 2 * x)) + reg.smoothness(f) }
    near(s[f](1, 0), 2, 1e-8)
    assert.is_true(oracle.noted(s, "least norm"))
  end)

  it("is too coarse by default for a spike at each of a few sites", function()
    local rng = data.random(1)
    local x, z = rng:uniform(100), rng:uniform(100)
    local truth, f = sin(4 * x) * cos(3 * z) + 2 * x, space.grid()
    local y = truth + 0.3 * rng:normal(100)
    local g = minimize { loss.squared(f(x, z) - y) + auto() * reg.tv(f) }[f]
    assert.is_true((g(x, z) - truth):std() < 0.75 * (y - truth):std())
    assert.equal(65 ^ 2, #minimize { loss.squared(f(x, z) - y) + reg.tv(f) }[f].coefficients)
  end)

  it("has by default a node on each line of a lattice, and the rest along transects", function()
    local rng, lines = data.random(1), data.linspace(0, 1, 3)
    local between = data.mesh(data.linspace(0.1, 0.9, 99), { 0.25, 0.75 })
    local lattice = data.mesh(data.linspace(0, 1, 60), lines)
    for _, X in ipairs { lattice, data.columns { lattice:col(1) + 0.01 * rng:uniform(180), lattice:col(2) } } do
      local f, y = space.grid(), sin(40 * X:col(1)) + 0.1 * rng:normal(180)
      local g = minimize { loss.squared(f(X) - y) + auto() * reg.smoothness(f, 1) }[f]
      assert.is_true((g(between) - sin(40 * between:col(1))):std() < 0.1)
    end
  end)

  it("refuses what it cannot do, at the user's line", function()
    local function solve(options, ...)
      local f = space.grid(options)
      local s = minimize { loss.squared(f(...) - 1) + reg.smoothness(f) }
      return s[f]
    end
    raises(function() solve({ from = 0, to = 1 }, { 0.5, 2 }) end, "grid_spec", "(2) is outside")
    raises(function() solve({ from = 1, to = 0 }, { 0.5 }) end, "grid_spec", "less than")
    raises(function() solve({}, { 0.5, 0.5 }) end, "grid_spec", "give from and to")
    raises(function() solve({ from = -1e308, to = 1e308 }, { 0.5 }) end, "grid_spec", "too long")
    raises(function() solve({ points = { 3, 3 } }, { 0, 1 }) end, "grid_spec", "2 dimensions")
    raises(function() solve({}, data.eye(4)) end, "grid_spec", "at most 3")
    raises(function() solve({}, { 0, 1 }):derivative(0.5, 2) end, "grid_spec", "no derivative")
  end)
end)
