-- What every basis must offer, for each space of the registry.
local internal = require "batten.internal"
local arrays, operator = internal "linalg.arrays", internal "linalg.operator"
local functionals, quadrature = internal "linalg.functionals", internal "spaces.quadrature"
local registry = internal "spaces.registry"
local support = require "tests.support"
local near = support.near

local function written()
  return space.basis {
    { function(x) return 1 + 0 * x end, function(x) return 0 * x end },
    { sin, cos },
    { function(x) return x ^ 3 end, function(x) return 3 * x ^ 2 end },
  }
end

-- By space: the sites' dimension, how to make it, and how many derivatives to try.
local cases = {
  basis = { { 1, written, 1, unsaved = true } },
  fourier = { { 1, function() return space.fourier { terms = 4, period = 1.5 } end, 3 } },
  grid = {
    { 1, function() return space.grid { from = 0, to = 1, points = 12 } end, 1 },
    { 2, function() return space.grid { from = { 0, 0 }, to = { 1, 1 }, points = { 6, 5 } } end, 1 },
  },
  levels = { { 1, function() return space.levels() end, 0, labelled = true } },
  linear = { { 3, function() return space.linear() end, 1 } },
  polynomial = {
    { 1, function() return space.polynomial(5) end, 3 },
    { 2, function() return space.polynomial(3) end, 2 },
  },
  product = {
    {
      2,
      function() return space.product { space.spline { knots = 6 }, space.spline { knots = 5, period = 1 } } end,
      2,
    },
    { 2, function() return space.product { space.polynomial(3), space.fourier { terms = 2, period = 1.5 } } end, 2 },
  },
  rbf = {
    { 1, function() return space.rbf(kernel.gaussian(0.3)) end, 2 },
    { 2, function() return space.rbf(kernel.thin_plate()) end, 1 },
    { 2, function() return space.rbf(kernel.matern(5 / 2, 0.5), { scale = { 2, 1 }, rotate = 25 }) end, 3 },
    { 2, function() return space.rbf(kernel.polyharmonic(3), { sphere = 60 }) end, 1 },
    { 3, function() return space.rbf(kernel.gaussian(0.7)) end, 3 },
  },
  spline = {
    { 1, function() return space.spline { knots = 9 } end, 3 },
    { 1, function() return space.spline { knots = 9, period = 1 } end, 2 },
  },
}

local function fitted(case, class)
  local rng = data.random(1)
  local X = case[1] == 1 and rng:uniform(80) or rng:uniform(80, case[1])
  if case.labelled then X = floor(5 * X) end
  local f = case[2]()
  local regularizer = class.regularizers.smoothness and reg.smoothness or reg.ridge
  if class.along then
    regularizer = function(g) return reg.smoothness(g, { along = 1 }) + reg.smoothness(g, { along = 2 }) end
  end
  return f, minimize { loss.squared(f(X) - sin(5 * X:col(1)) - 0.1 * rng:normal(80)) + 1e-3 * regularizer(f) }
end

local function moved(X, axis, step)
  local shift = data.zeros(X.rows, X.cols)
  return X + arrays.place(shift, step * data.ones(X.rows), 0, axis - 1)
end

for _, name in ipairs(internal("base.check").sorted_keys(registry)) do
  local class = internal(registry[name])

  describe("space." .. name, function()
    it("has a case here", function() assert.truthy(cases[name]) end)

    for number, case in ipairs(cases[name] or {}) do
      describe("case " .. number, function()
        local f, s, g, basis, z, X
        setup(function()
          local rng = data.random(2)
          f, s = fitted(case, class)
          g = s[f]
          basis = g.basis
          z = rng:normal(basis.size)
          X = 0.1 + 0.8 * rng:uniform(15, case[1])
          if case.labelled then X = floor(5 * X) end
        end)

        it("has a design that gives its values", function()
          local B = basis:design(X)
          assert.same({ 15, basis.size }, { B.rows, B.cols })
          near(operator.apply(B, z), basis:values(z, X), 1e-10) -- rounding in sums of under 100 terms
          near(operator.apply(B, g.z), g(X), 1e-10)
        end)

        it("has derivatives that agree with differences", function()
          local h = 1e-6 -- rounding over h is 1e-10 of the values, and no site is this near a knot
          local orders = data.zeros(case[1])
          for k = 1, case[3] do
            local lower = functionals.derivative(orders)
            for axis = 1, case[1] do
              local rise = basis:values(z, moved(X, axis, h), lower) - basis:values(z, moved(X, axis, -h), lower)
              local allowed = 1e-7 * arrays.largest(rise / h) + 1e-9 * arrays.largest(basis:values(z, X, lower))
              local higher = functionals.derivative(orders + data.eye(case[1]):row(axis))
              near(basis:values(z, X, higher), rise / (2 * h), allowed)
              near(operator.apply(basis:design(X, higher), z), rise / (2 * h), allowed)
              if k == 1 then near(basis:gradient(z, X):col(axis), rise / (2 * h), allowed) end
            end
            orders[k % case[1] + 1] = orders[k % case[1] + 1] + 1
          end
        end)

        if not case.labelled then
          it("has many integrals at once, which agree with a fine rule on its values", function()
            local d, low = case[1], X:slice(1, 3)
            local high = low + (X:slice(4, 6) - low) / 2
            local found = g:integral(low, high)
            for i = 1, 3 do
              local breaks = {}
              for axis = 1, d do
                breaks[axis] = data.linspace(low:get(i, axis), high:get(i, axis), ({ 2000, 80, 5 })[d])
              end
              local nodes, weights = quadrature.box(breaks, 4)
              local allowed = 1e-6 * abs(weights):sum() -- that rule's error at a grid's kinks
              near(found[i], g(nodes):dot(weights), allowed)
              near(g:integral(low:row(i), high:row(i)), found[i], 1e-4 * allowed)
            end
          end)

          it("has integrals and derivatives as expressions, with the errors of the sums that come near them", function()
            local low, high = X:slice(1, 2), X:slice(3, 4)
            near(s[f:integral(low, high)], g:integral(low, high), 1e-10)
            near(s[f:gradient(low)], case[1] > 1 and g:gradient(low) or g:gradient(low):col(1), 1e-10)
            local breaks = {}
            for axis = 1, case[1] do
              breaks[axis] = data.linspace(low:get(1, axis), high:get(1, axis), ({ 200, 16, 3 })[case[1]])
            end
            local nodes, weights = quadrature.box(breaks, 3)
            local expected = s:stderr(f(nodes):dot(weights))
            near(s:stderr(f:integral(low, high))[1], expected, 1e-3 * expected)
          end)
        end

        if class.along then
          it("leaves free just the columns that a smoothness omits, its constant among them", function()
            for along = 1, 2 do
              local S = operator.dense(basis:smoothness_of({ along = along }).A)
              assert.equal(#arrays.where(arrays.column_squares(S), 0), internal("linalg.rank").of(S, 1e-10))
              near(arrays.largest(S * basis:polynomials(1)), 0, 0)
            end
            near(basis:values(basis:polynomials(1):col(1), X), data.ones(15), 1e-12)
          end)
        elseif class.regularizers.smoothness == true then
          it("declares the null space of its smoothness", function()
            for k = 1, 2 do
              local rough = basis:roughness("smoothness", k)
              local S = operator.dense(rough.A)
              if rough.weights then S = arrays.scale_rows(S, sqrt(rough.weights)) end
              local declared = #arrays.zeros_of(arrays.column_squares(S))
              if (rough.kills or 0) > 0 then
                local N, pins = basis:polynomials(rough.kills)
                assert.is_true(arrays.largest(S * N) <= 1e-11 * arrays.largest(S) * arrays.largest(N))
                assert.equal(rough.kills, internal("linalg.rank").of(N:take(pins), 1e-10))
                declared = rough.kills
              end
              local nullity = basis.size - internal("linalg.rank").of(S, 1e-10)
              assert.is_true(nullity == declared or rough.definite == false and nullity > declared)
            end
          end)
        elseif class.regularizers.smoothness then
          it("has a smoothness that leaves its constant free", function()
            assert.is_true(basis:penalty(g.z, "smoothness") > 0)
            near(basis:values(basis:level(), X), data.ones(15), 1e-12)
            near(basis:penalty(basis:level(), "smoothness"), 0, 1e-12)
          end)
        end

        it(case.unsaved and "refuses to be saved" or "is the same once saved and restored", function()
          support.temporary_folder(function(folder)
            local path = folder .. "/g.json"
            if case.unsaved then
              return support.raises(function() data.write(path, g) end, "space." .. name)
            end
            data.write(path, g)
            local again = data.read(path)
            near(again(X), g(X), 0)
            if not case.labelled then near(again:gradient(X), g:gradient(X), 0) end
            near(again:stderr(X), g:stderr(X), 1e-10) -- its covariance is factored anew
          end)
        end)
      end)
    end
  end)
end
