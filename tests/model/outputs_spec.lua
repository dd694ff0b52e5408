local support = require "tests.support"
local near, raises = support.near, support.raises

local rng = data.random(1)
local X, Q = rng:uniform(80, 2), rng:uniform(5, 2)
local noise = rng:normal(80, 3)
local Y = data.columns {
  sin(5 * X:col(1)) * X:col(2) + 0.05 * noise:col(1),
  1e4 * (cos(4 * X:col(1)) + 0.1 * noise:col(2)),
  7 + 1e-3 * (X:col(1) ^ 2 + 0.02 * noise:col(3)),
}

local function relative(actual, expected, tolerance)
  near(actual / abs(expected):max(), expected / abs(expected):max(), tolerance)
end

-- Each output must be what it would be alone.
local function assert_alone(how, sites, values, options, at, tolerance)
  local g, s = how(sites, values, options)
  for j = 1, values.cols do
    local own = { kernel = g.kernel, lambda = how == fit and s.lambda or nil, weights = options.weights }
    own.sigma = options.sigma
    local h, alone = how(sites, values:col(j), own)
    relative(g(at):col(j), h(at), tolerance)
    relative(g:gradient(at)[j], h:gradient(at), 100 * tolerance)
    relative(g:stderr(at):col(j), h:stderr(at), 1e3 * tolerance)
    relative(g:output(j):stderr(at, { noise = true }), h:stderr(at, { noise = true }), 1e3 * tolerance)
    relative(
      select(2, g:band(at, 0.9, { noise = true })):col(j),
      select(2, h:band(at, 0.9, { noise = true })),
      1e3 * tolerance
    )
    near(s.sigma[j], alone.sigma, 1e3 * tolerance * alone.sigma)
    near(s.edf[j], alone.edf, 1e3 * tolerance * alone.edf)
  end
  return g, s
end

describe("several outputs", function()
  it("are each fitted as alone, with weights, repeated sites, a known sigma and a tuned kernel", function()
    assert_alone(fit, X, Y, {}, Q, 1e-8)
    assert_alone(fit, X, Y, { kernel = kernel.matern(2.5), weights = exp(noise:col(1)) }, Q, 1e-8)
    assert_alone(fit, X, Y, { lambda = 0.01, sigma = 2 }, Q, 1e-8)
    assert_alone(fit, data.stack { X:slice(1, 60), X:slice(1, 20) }, Y, { kernel = auto() }, Q, 1e-8)
    assert_alone(interpolate, X, Y, { kernel = kernel.matern(1.5) }, Q, 1e-8)
    assert_alone(interpolate, data.stack { X:slice(1, 60), X:slice(1, 20) }, Y, {}, Q, 1e-8)
  end)

  it("take sites in 1-D, on a spline or a kernel", function()
    assert_alone(fit, X:col(1), Y, { kernel = kernel.polyharmonic(3) }, Q:col(1), 1e-8)
    assert_alone(fit, X:col(1), Y, {}, Q:col(1), 1e-4) -- alone, each may get other knots
    local t = data.linspace(0, 1, 9)
    near(interpolate(t, Y:slice(1, 9))(t), Y:slice(1, 9), 1e-8)
  end)

  it("are drawn a panel each", function()
    local g, s = fit(X, data.table { { "wind", Y:col(1) }, { "heat", Y:col(2) } })
    for _, drawn in ipairs { g, s } do
      support.with_file("svg", "", function(path)
        plot { drawn, file = path }
        local file <close> = assert(io.open(path))
        assert.matches(">wind<.*>heat<", file:read "a")
      end)
    end
    raises(function() plot.residuals(s) end, ":output(j)")
    raises(function() plot.curve(g) end, ":output(j)")
  end)

  it("go to the solver for many sites", function()
    local g, s = fit(X, Y, { solver = solver.krylov() })
    relative(g(Q):col(2), fit(X, Y:col(2), { lambda = s.lambda })(Q), 1e-5)
  end)

  it("share the lambda with the least sum of their scores, whatever their units and order", function()
    local lambda = select(2, fit(X, Y)).lambda
    near(select(2, fit(X, data.columns { Y:col(3), 1e-9 * Y:col(1), -Y:col(2) })).lambda / lambda, 1, 1e-3)
    local function score(at)
      local total = 0
      for j = 1, 3 do
        local _, s = fit(X, Y:col(j), { lambda = at })
        total = total + (80 - 3) * s.objective ^ -1 * (s.objective - s.sigma ^ 2 * (80 - s.edf)) - (s.edf - 3)
      end
      return total
    end
    near(score(lambda), 0, 0.01) -- REML's slope in log lambda
  end)

  it("keep their own rows where cells are missing, even with no row complete", function()
    local holes = Y:copy()
    holes:set(3, 1, 0 / 0)
    holes:set(9, 3, 0 / 0)
    assert_alone(fit, X, holes, { kernel = kernel.matern(1.5) }, Q, 1e-8)
    for i = 1, 80 do
      holes:set(i, i % 2 + 1, 0 / 0)
    end
    local _, s = assert_alone(fit, X, holes, {}, Q, 1e-8)
    assert.matches("each output is fitted to the rows that it has", tostring(s))
  end)

  it("have names, print, validate and save whole", function()
    local d = data.table { { "a", Y:col(1) }, { "b", Y:col(2) } }
    d.a[5] = 0 / 0
    local g, s = fit(X, d)
    assert.matches("2 outputs %(a, b%)", tostring(g))
    near(g:output "b"(Q), g(Q):col(2), 1e-8)
    near(g(0.3, 0.4), g({ { 0.3, 0.4 } }):row(1), 0)
    near(s:held_out():col(2), (select(2, fit(X, d.b, { lambda = s.lambda })):held_out()), 1e-6)
    support.with_file(".json", "", function(path)
      for _, own in ipairs { g, (fit(X:col(1), Y)) } do
        data.write(path, own)
        local at, back = own.dimension == 1 and Q:col(1) or Q, data.read(path)
        near(back(at), own(at), 0)
        near(back:stderr(at, { noise = true }), own:stderr(at, { noise = true }), 1e-8)
        assert.same(own.outputs, back.outputs)
      end
    end)
  end)

  it("take constant columns, and refuse what they cannot share", function()
    local g = fit(X, data.columns { Y:col(1), 0 * Y:col(1), 0 * Y:col(1) + 4 })
    near(g(0.5, 0.5):slice(2, 3), { 0, 4 }, 1e-10)
    near(g:stderr(0.5, 0.5):slice(2, 3), { 0, 0 }, 1e-10)
    raises(function() fit(X, Y, { lambda = "cv" }) end, "takes one output")
    raises(function() fit(X, Y, { correlation = 0.5 }) end, "fit each alone")
    raises(function() fit(X, data.columns { Y:col(1), 0 / 0 * Y:col(1) }) end, "output 2 has no values")
    raises(function() fit(X, data.columns { Y:col(1), Y:col(1) / 0 }) end, "infinite")
    raises(function() return g:output(4) end, "number")
    raises(function() return g.coefficients end, "g:output(j)")
  end)
end)

describe("an output that the polynomial fits exactly", function()
  it("has no say in lambda", function()
    local _, alone = fit(X, Y:col(1))
    local _, s = fit(X, data.columns { Y:col(1), 7.3 + 0 * X:col(1), 2 - X:col(2) })
    near(s.lambda / alone.lambda, 1, 1e-3)
    near(fit(X, data.columns { 0 * X:col(1), 2 + 0 * X:col(1) })(0.5, 0.5), { 0, 2 }, 1e-12)
  end)
end)
