local oracle = require "tests.model.oracle"
local support = require "tests.support"
local near, raises = support.near, support.raises

local WIDTH = 0.7
local function scaled(G)
  return function(r) return G(r / WIDTH) end
end
local function power_log(k, sign)
  return function(r) return r == 0 and 0 or sign * r ^ k * log(r) end
end
local function cauchy(r) return 1 / (1 + r ^ 2) end
local function matern5(u) return (1 + sqrt(5) * u + 5 * u ^ 2 / 3) * exp(-sqrt(5) * u) end

-- Each kernel, its formula, its order, and how many derivatives it has at its center (up to 4).
local KERNELS = {
  { kernel.gaussian(WIDTH), scaled(function(u) return exp(-u ^ 2 / 2) end), 0, 4 },
  { kernel.matern(0.5, WIDTH), scaled(function(u) return exp(-u) end), 0, 0 },
  { kernel.matern(1.5, WIDTH), scaled(function(u) return (1 + sqrt(3) * u) * exp(-sqrt(3) * u) end), 0, 2 },
  { kernel.matern(2.5, WIDTH), scaled(matern5), 0, 4 },
  { kernel.inverse_multiquadric(WIDTH), scaled(function(u) return 1 / sqrt(1 + u ^ 2) end), 0, 4 },
  { kernel.spherical(WIDTH), scaled(function(u) return u < 1 and 1 - 1.5 * u + 0.5 * u ^ 3 or 0 end), 0, 0 },
  { kernel.wendland(WIDTH), scaled(function(u) return math.max(1 - u, 0) ^ 4 * (1 + 4 * u) end), 0, 2 },
  { kernel.multiquadric(WIDTH), scaled(function(u) return -sqrt(1 + u ^ 2) end), 1, 4 },
  { kernel.polyharmonic(1), function(r) return -r end, 1, 0 },
  { kernel.thin_plate(), power_log(2, 1), 2, 1 },
  { kernel.polyharmonic(3), function(r) return r ^ 3 end, 2, 2 },
  { kernel.polyharmonic(4), power_log(4, -1), 3, 3 },
  { kernel.polyharmonic(5), function(r) return -r ^ 5 end, 3, 4 },
  { kernel.custom { value = cauchy }, cauchy, 0, 1 },
}

local function by_formula(G, X, Y)
  local A = data.zeros(X.rows, Y.rows)
  for i = 1, X.rows do
    for j = 1, Y.rows do
      A:set(i, j, G((X:row(i) - Y:row(j)):norm()))
    end
  end
  return A
end

for _, entry in ipairs(KERNELS) do
  local k, G, order, smooth = table.unpack(entry)
  describe(tostring(k), function()
    it("has its formula's values and matrices on each vector unit", function()
      local r = data.linspace(0, 2, 19)
      support.each_vector_unit(function()
        near(k(r), r:map(G), 1e-13) -- a few roundings of values up to 32
        near(k(0.3), G(0.3), 1e-15)
        for d = 1, 3 do
          local X, Y = data.random(d):uniform(13, d), data.random(9):uniform(5, d)
          near(k:matrix(X, Y), by_formula(G, X, Y), 1e-13)
          near(k:matrix(X), by_formula(G, X, X), 1e-13)
        end
      end)
    end)

    it("has sums and gradients that agree with its matrix on each vector unit", function()
      for d = 1, 3 do
        local X, y, rng = oracle.sample(d, 267, d) -- no multiple of a vector's length
        local g, Q, h = fit(X, y, { kernel = k, lambda = 1 }), rng:uniform(5, d), 1e-6
        local expected = k:matrix(Q, X) * g.coefficients + oracle.monomials(Q, math.max(order - 1, 0)) * g.polynomial
        support.each_vector_unit(function()
          near(g(Q), expected, 1e-11) -- rounding in 267 terms
          for axis = 1, d do
            local step = data.ones(5, 1) * data.matrix { h * data.eye(d):row(axis) }
            near(g:gradient(Q):col(axis), (g(Q + step) - g(Q - step)) / (2 * h), 1e-6) -- that rounding, over h
          end
        end)
      end
    end)

    it("has each derivative in 1-D that the differences of the one before give", function()
      local g = fit({ 0, 0.3, 0.5, 1.1, 1.6 }, { 1, -1, 2, 0, 1 }, { kernel = k, lambda = 0.1 })
      local at, h = data.vector { -0.25, 0.13, 0.77, 2 }, 1e-5
      for j = 1, smooth do
        local expected = (g:derivative(at + h, j - 1) - g:derivative(at - h, j - 1)) / (2 * h)
        near(g:derivative(at, j), expected, 1e-6 * expected:norm()) -- h^2 times a higher derivative
      end
      if smooth < 4 then raises(function() g:derivative(0.3, math.max(smooth + 1, 2)) end, "derivative") end
    end)

    it("is conditionally positive definite of its order, and of no lower one", function()
      assert.equal(order, k.order)
      local X = 4 * data.random(1):uniform(25, 2)
      local function least(m)
        local P = m > 0 and oracle.monomials(X, m - 1)
        local Z = P and data.eye(25) - P * P:solve(data.eye(25)) or data.eye(25)
        local A = Z * k:matrix(X) * Z
        return (A + A:t()):eigenvalues()[1]
      end
      assert.is_true(least(order) > -1e-10) -- rounding in entries up to 5e3
      if order > 0 then
        assert.is_true(least(order - 1) < -1e-3)
        raises(function() space.rbf(k, { degree = order - 2 }) end, "degree")
      end
    end)
  end)
end

describe("kernels", function()
  it("take duchon(m) as polyharmonic(2m - d)", function()
    for d = 1, 5 do
      local X = data.random(d):uniform(6, d)
      near(kernel.duchon(3):matrix(X), kernel.polyharmonic(6 - d):matrix(X), 0)
    end
  end)

  it(
    "subtract coordinates before squaring them",
    function() near(kernel.gaussian(1):matrix({ 1.7e9 }, { 1.7e9 + 1 }), { { exp(-0.5) } }, 1e-15) end
  )

  it("refuse what does not exist", function()
    raises(function() kernel.gaussian(0) end, "width")
    raises(function() kernel.gaussian()(1) end, "no width")
    raises(function() kernel.matern(2, 1) end, "nu")
    raises(function() kernel.polyharmonic(1.5) end, "whole number")
    raises(function() kernel.thin_plate(1) end, "no width")
    raises(function() kernel.duchon(2)(1) end, "dimension")
    raises(function() kernel.duchon(1):matrix(data.eye(2)) end, "2 dimensions")
    raises(function() kernel.wendland(1):matrix(data.eye(4)) end, "3 dimensions")
    raises(function() kernel.gaussian(1):matrix(data.eye(2), data.eye(3)) end, "dimensions")
    raises(function()
      kernel.custom { value = function() return 1 end } { 1, 2 }
    end, "one number for each")
    raises(function() kernel.custom { value = log } { 0, 1 } end, "not finite at the distance 0")
  end)

  it("refuse a custom one of the wrong sign, whatever lambda and the solver", function()
    local X, y = oracle.sample(1, 20)
    local k = kernel.custom { value = function(r) return r end, order = 1 }
    for _, options in ipairs { {}, { lambda = 100 }, { lambda = 0.01, solver = solver.svd } } do
      options.kernel = k
      raises(function() fit(X, y, options) end, "not conditionally positive definite")
    end
  end)
end)
