-- The spaces whose functions reach everywhere. Tolerances allow for the oracle's normal equations.
local oracle = require "tests.linalg.oracle"
local support = require "tests.support"
local near, raises = support.near, support.raises

local rng = data.random(3)
local x, z = 1 + 2 * rng:uniform(50), rng:uniform(50)
local y, one = sin(2 * x) + z + 0.1 * rng:normal(50), data.ones(50)

local function agrees(f, sites, regularizer, B, S)
  local s, plain = minimize { loss.squared(f(sites) - y) + 0.3 * regularizer }, oracle.solve(B, y, 0.3 * S)
  near(s[f].coefficients, plain.z, 1e-7)
  near({ s.objective, s.edf }, { plain.objective, plain.edf }, 1e-8)
  near(s[f]:stderr(sites), plain.stderr(B), 1e-8)
end

describe("space.linear", function()
  local X = data.columns { x, 10 * z }
  local B = data.columns { one, x, 10 * z }

  it("has a ridge without the constant, standardized if asked", function()
    local f, g, h = space.linear(), space.linear { standardize = true }, space.linear { intercept = false }
    agrees(f, X, reg.ridge(f), B, oracle.diagonal { 0, 1, 1 })
    agrees(g, X, reg.ridge(g), B, 49 / 50 * oracle.diagonal { 0, x:std() ^ 2, 100 * z:std() ^ 2 })
    agrees(h, X, reg.ridge(h), X, data.eye(2))
  end)

  it("shares a weight among redundant columns by least norm, and gives a constant column 0", function()
    local f = space.linear()
    local s = minimize { loss.squared(f(x, 2 * x + 7, 0.1 * one) - (1 + 5 * x)) }
    near(s[f].coefficients, { -13, 1, 2, 0 }, 1e-10)
    near(s.edf, 2, 1e-10)
    assert.is_true(oracle.noted(s, "least norm"))
  end)

  it("takes more columns than rows", function()
    local W, f = rng:normal(50, 130), space.linear()
    local S = data.eye(131)
    S:set(1, 1, 0)
    agrees(f, W, reg.ridge(f), oracle.beside(data.ones(50, 1), W), S)
    local centred = W - data.ones(50, 50) * W / 50
    local least = centred:t() * (centred * centred:t() + 1):solve(y - y:mean())
    near(minimize { loss.squared(f(W) - y) }[f].coefficients:slice(2, 131), least, 1e-10)
  end)

  it("refuses smoothness by name", function()
    raises(function() reg.smoothness(space.linear()) end, "global_spec", "linear")
  end)
end)

describe("space.polynomial", function()
  local B = data.columns { one, x, x ^ 2, x ^ 3 }

  it("has a ridge on the monomials, and smoothness over the data's range", function()
    local f = space.polynomial(3)
    agrees(f, x, reg.ridge(f), B, oracle.diagonal { 0, 1, 1, 1 })
    for k = 0, 4 do
      local S = oracle.matrix(4, 4, function(i, j)
        local factor, power = 1, i + j - 1 - 2 * k
        for step = 1, k do
          factor = factor * (i - step) * (j - step)
        end
        return factor == 0 and 0 or factor * (x:max() ^ power - x:min() ^ power) / power
      end)
      agrees(f, x, reg.smoothness(f, k), B, S)
    end
  end)

  it("has total degree in several dimensions", function()
    local f, X = space.polynomial(2), data.columns { x, z }
    local A, area = data.columns { one, x, z, x ^ 2, x * z, z ^ 2 }, (x:max() - x:min()) * (z:max() - z:min())
    agrees(f, X, reg.ridge(f), A, oracle.diagonal { 0, 1, 1, 1, 1, 1 })
    agrees(f, X, reg.smoothness(f), A, area * oracle.diagonal { 0, 0, 0, 4, 2, 4 })
  end)

  it("keeps its regularizers where a coordinate is constant", function()
    local f, X = space.polynomial(2), data.columns { x, 2 * one }
    local s = minimize { loss.squared(f(X) - y) + 0.3 * reg.ridge(f) }
    near(
      s[f](X),
      data.columns { one, x, x ^ 2 }
        * oracle.solve(data.columns { one, x, x ^ 2 }, y, oracle.diagonal { 0, 0.3, 0.3 }).z,
      1e-8
    )
  end)

  it("recovers planted coefficients of degree 7, which doubles hold exactly", function()
    local t, f, sum = data.linspace(0, 20, 21), space.polynomial(7), 0
    for _ = 0, 7 do
      sum = sum * t + 1
    end
    near(minimize { loss.squared(f(t) - sum) }[f].coefficients, data.ones(8), 1e-9)
  end)

  it("passes through fewer sites than terms, with a note", function()
    local f = space.polynomial(5)
    local s = minimize { loss.squared(f { 1, 2, 4 } - { 3, 0, 1 }) }
    near(s[f] { 1, 2, 4 }, { 3, 0, 1 }, 1e-10)
    assert.is_true(oracle.noted(s, "least norm"))
  end)

  it("of degree 0 is the mean, whatever its regularizer", function()
    local f = space.polynomial(0)
    for _, regularizer in ipairs { reg.ridge(f), reg.smoothness(f) } do
      for _, lambda in ipairs { 1, auto(), auto "gcv", auto "cv", auto "lcurve" } do
        near(minimize { loss.squared(f(x) - y) + lambda * regularizer }[f](0), y:mean(), 1e-12)
      end
    end
  end)
end)

describe("space.fourier", function()
  it("has the stated regularizers", function()
    local f, w = space.fourier { terms = 2, period = 3 }, 2 * pi / 3
    local B = data.columns { one, sin(w * x), cos(w * x), sin(2 * w * x), cos(2 * w * x) }
    agrees(f, x, reg.ridge(f), B, oracle.diagonal { 0, 1, 1, 1, 1 })
    for k = 0, 3 do
      local a, b = w ^ (2 * k), (2 * w) ^ (2 * k)
      agrees(f, x, reg.smoothness(f, k), B, 1.5 * oracle.diagonal { k == 0 and 2 or 0, a, a, b, b })
    end
  end)

  it("gives 0 to a harmonic that the sites cannot see", function()
    local t, f = data.linspace(0, 7, 8), space.fourier { terms = 4, period = 8 }
    near(minimize { loss.squared(f(t) - cos(pi * t)) }[f].coefficients, { 0, 0, 0, 0, 0, 0, 0, 0, 1 }, 1e-12)
  end)

  it("with no terms is the mean", function()
    local f = space.fourier { terms = 0 }
    near(minimize { loss.squared(f(x) - y) + reg.smoothness(f) }[f](0), y:mean(), 1e-12)
  end)
end)

describe("space.basis", function()
  it("has a ridge on all its coefficients", function()
    local f = space.basis { sin, function() return 2 end, exp }
    agrees(f, x, reg.ridge(f), data.columns { sin(x), 2 * one, exp(x) }, data.eye(3))
  end)

  it("refuses a function that returns the wrong thing", function()
    for _, wrong in ipairs { "a", { 1, 2 }, { "a" }, {}, data.ones(50, 2) } do
      local f = space.basis { sin, function() return wrong end }
      raises(function() minimize { loss.squared(f(x) - y) } end, "global_spec", "function 2")
    end
    local f = space.basis { function(t) return log(t - 2) end }
    raises(function() minimize { loss.squared(f(x) - y) } end, "global_spec", "undefined")
  end)
end)

describe("a fitted function", function()
  it("is missing at a missing site, and empty at none", function()
    local spaces = {
      space.linear(),
      space.polynomial(2),
      space.fourier { terms = 2 },
      space.spline(),
      space.spline { period = 1 },
      space.grid { points = 5 },
    }
    for _, f in ipairs(spaces) do
      local g = minimize { loss.squared(f(x) - y) + reg.ridge(f) }[f]
      for _, value in ipairs { g(0 / 0), g:stderr(0 / 0), g:derivative(0 / 0) } do
        assert.not_equal(value, value)
      end
      assert.same({ 0, 0 }, { #g {}, #g:stderr {} })
    end
  end)
end)

describe("derivatives as data", function()
  local line = { function(t) return t end, function() return 1 end }
  local constant = { function() return 1 end, function() return 0 end }
  local spaces = {
    space.linear(),
    space.polynomial(3),
    space.spline(),
    space.spline { order = 3 },
    space.grid { from = 0, to = 3, points = 60 },
    space.basis { line, constant },
  }
  for _, f in ipairs(spaces) do
    it("recover a line from its slope and one value: " .. tostring(f), function()
      local objective = loss.squared(f:derivative(x) - 3) + loss.squared(f(2) - 7)
      if f.kind == "spline" or f.kind == "grid" then objective = objective + reg.smoothness(f) end
      near(minimize { objective }[f](x), 1 + 3 * x, 1e-8)
    end)
  end

  it("alone leave a function of mean zero, with a note", function()
    for _, f in ipairs { space.fourier { terms = 2 }, space.polynomial(14), space.spline { order = 3 } } do
      local s = minimize { loss.squared(f:derivative(x) - cos(x)) + 1e-12 * reg.smoothness(f) }
      near(s[f](x), sin(x) - sin(x):mean(), 1e-4) -- how well the spline approximates a sine
      assert.is_true(oracle.noted(s, "mean zero"))
    end
  end)
end)
