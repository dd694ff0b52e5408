local oracle = require "tests.linalg.oracle"
local near = require("tests.support").near

describe("an additive model", function()
  local rng = data.random(8)
  local a, b = rng:uniform(80), rng:uniform(80)
  local y = 5 + sin(4 * a) + b ^ 2 + 0.1 * rng:normal(80)
  local makers = {
    function() return space.linear(), reg.ridge end,
    function() return space.polynomial(4), reg.smoothness end,
    function() return space.fourier { terms = 3, period = 2 }, reg.smoothness end,
    function() return space.spline(), reg.smoothness end,
    function() return space.spline { period = 1 }, reg.smoothness end,
    function() return space.grid { points = 50 }, reg.smoothness end,
    function() return space.rbf(kernel.polyharmonic(3)), reg.smoothness end,
    function() return space.rbf(kernel.gaussian(0.3)), reg.smoothness end,
  }

  -- The sum is optimal if and only if each term is the fit to what the others leave.
  for _, first in ipairs(makers) do
    it("is optimal in each term, and the first has the constant: " .. tostring((first())), function()
      for _, second in ipairs(makers) do
        local f, rough_f = first()
        local g, rough_g = second()
        local s = minimize { loss.squared(f(a) + g(b) - y) + 0.01 * rough_f(f) + 0.02 * rough_g(g) }
        local u, v = s[f](a), s[g](b)
        near(minimize { loss.squared(f(a) + v - y) + 0.01 * rough_f(f) }[f](a), u, 1e-7) -- ten times the tolerance
        near(minimize { loss.squared(g(b) + u - y) + 0.02 * rough_g(g) }[g](b), v, 1e-7)
        near(v:mean(), 0, 1e-9)
        assert.same({}, s.notes)
      end
    end)
  end

  it("gives the constant to the first one written that could carry it", function()
    local c, f, g = variable(), space.spline(), space.spline()
    local rough = reg.smoothness(f) + reg.smoothness(g)
    local s = minimize { loss.squared(c + f(a) + g(b) - y) + rough }
    near({ s[c], s[f](a):mean(), s[g](b):mean() }, { y:mean(), 0, 0 }, 1e-9)
    s = minimize { rough + loss.squared(g(b) + f(a) - y) }
    near({ s[f](a):mean(), s[g](b):mean() }, { 0, y:mean() }, 1e-9)
  end)

  it("keeps the constant of a varying coefficient", function()
    local f, g = space.spline(), space.spline()
    local s = minimize { loss.squared(f(a) + b * g(a) - (1 + a + b * (3 - a))) + reg.smoothness(f) + reg.smoothness(g) }
    near(s[g](a), 3 - a, 1e-9)
  end)

  it("notes terms that share more than the constant, and still fits their sum", function()
    local f, g = space.linear(), space.spline()
    local s = minimize { loss.squared(f(a) + g(a) - y) + 0.01 * reg.smoothness(g) }
    local alone, one = fit(a, y, { lambda = 0.01 })
    near(s[f](a) + s[g](a), alone(a), 1e-9)
    near(s.edf, one.edf, 1e-8)
    assert.is_true(oracle.noted(s, "least norm"))
  end)

  it("grows a term whose signal is too fine for the first knots", function()
    local u, v, f, g = rng:uniform(3000), rng:uniform(3000), space.spline(), space.spline()
    local truth = sin(300 * u) + v ^ 2
    local misfit = loss.squared(f(u) + g(v) - truth - 0.2 * rng:normal(3000))
    local s = minimize { misfit + auto() * reg.smoothness(f) + auto() * reg.smoothness(g) }
    assert.is_true((s[f](u) + s[g](v) - truth):std() < 0.1) -- half the noise; the signal's is 0.7
  end)

  describe("on many rows", function()
    local n, random = 50000, data.random(3)
    local u, v, noise = data.linspace(0, 1, n), random:uniform(n), 0.2 * random:normal(n)
    local w, dummy = 0.5 + random:uniform(n), data.zeros(n)
    dummy[77] = 1 -- a column that a sample of the rows misses

    -- The largest distance, in standard errors, from the fit on 450 knots a term with the same lambdas.
    local function distance(x, z, misfit, period)
      local function solve(knots, first, second)
        local f, g = space.spline { knots = knots }, space.spline { knots = knots, period = period }
        local s = minimize { misfit(f(x) + g(z)) + first * reg.smoothness(f) + second * reg.smoothness(g) }
        return s[f], s[g], s
      end
      local first, second = auto(), auto()
      local f, g, s = solve(nil, first, second)
      local fine_f, fine_g = solve(450, s[first], s[second])
      local at = data.linspace(0.01, 0.99, 2000)
      return math.max((abs(f(at) - fine_f(at)) / f:stderr(at)):max(), (abs(g(at) - fine_g(at)) / g:stderr(at)):max()), f
    end

    it("has enough knots where the covariates nearly agree", function()
      local z = u + 0.02 * v
      assert.is_true(distance(u, z, function(e) return loss.squared(e - sin(6 * u) - sin(19 * z) - noise) end) < 0.2)
    end)

    it("has enough knots for a narrow peak, with weights, a period and other terms", function()
      local line, c = space.linear(), variable()
      local values = sin(5 * u) + 0.3 * exp(-((v - 0.4) / 0.01) ^ 2) + w + noise / sqrt(w)
      local function misfit(e) return loss.squared(e + line(dummy) + c * w - values, { weights = w }) end
      assert.is_true(distance(u, v, misfit, 1) < 0.2)
    end)

    it("adds no knots for data that it fits to rounding", function()
      for _, level in ipairs { 0, 1e6 } do
        local f, g, y_exact = space.spline(), space.spline(), level + u + 2 * v
        local s =
          minimize { loss.squared(f(u) + g(v) - y_exact) + auto() * reg.smoothness(f) + auto() * reg.smoothness(g) }
        near(s[f](u) + s[g](v) - y_exact, 0 * u, 1e-8)
        assert.is_true(#s[f].coefficients + #s[g].coefficients < 600)
      end
    end)

    it("finds a signal that is too weak for a sample of them", function()
      local weak = 0.02 * sin(50 * u)
      local _, f = distance(u, v, function(e) return loss.squared(e - weak - sin(5 * v) - noise) end)
      assert.is_true((f(u) - weak):std() < weak:std() / 2)
    end)
  end)

  for _, sizes in ipairs { { 8, 9 }, { 150, 7 }, { 7, 150 } } do
    it(("has the errors and samples of the centred model on %d and %d nodes"):format(sizes[1], sizes[2]), function()
      local p, q = sizes[1], sizes[2]
      local one, two = { { from = 0, to = 1, points = p } }, { { from = 0, to = 1, points = q } }
      local f, g = oracle.grid(one), oracle.grid(two)
      local s = minimize { loss.squared(f(a) + g(b) - y) + 0.001 * reg.smoothness(f) + 0.002 * reg.smoothness(g) }
      local F, G = oracle.grid_design(one, data.columns { a }), oracle.grid_design(two, data.columns { b })
      local Z = oracle.null_space(data.ones(1, 80) * G)
      local left, right = oracle.beside(data.eye(p), data.zeros(p, q - 1)), oracle.beside(data.zeros(q, p), Z)
      local S = 0.001 * left:t() * oracle.grid_penalty(one, 2) * left
        + 0.002 * right:t() * oracle.grid_penalty(two, 2) * right
      local plain = oracle.solve(F * left + G * right, y, S)
      near(s.edf, plain.edf, 1e-7)
      near(s[f]:stderr(a), plain.stderr(F * left), 1e-8)
      near(s[g]:stderr(b), plain.stderr(G * right), 1e-8)
      for h, x in pairs { [s[f]] = a[1], [s[g]] = b[1] } do
        near(h:sample({ x }, 4000, data.random(1)):std() / h:stderr(x), 1, 0.045) -- four standard errors
      end
    end)
  end
end)
