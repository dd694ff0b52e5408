-- Parameters that enter nonlinearly: against planted solutions, derivatives by hand, and the convex problem nearby.
local support = require "tests.support"
local near, raises = support.near, support.raises

local t = data.linspace(0, 10, 120)
local clean = 1 + 3 * exp(-0.7 * t)
local y = clean + 0.05 * data.random(1):normal(#t)
local a, b = variable(), variable()

local function decay(p) return a + b * exp(-p.rate * t) end
local function squares(p) return loss.squared(decay(p) - y) end
local function solve(f, start, bounds) return minimize { f, start = start or { rate = 0.1 }, bounds = bounds } end
local function notes(s) return table.concat(s.notes, "\n") end

-- No value close by gives the convex problem a lower objective, and the solution's own gives the same.
local function assert_least(f, s, name, step)
  local function at(value) return minimize { f { [name] = value } }.objective end
  local value = s.parameters[name]
  near(at(value) / s.objective, 1, 1e-7)
  assert.is_true(math.min(at(value - step), at(value + step)) > s.objective * (1 - 1e-8))
end

describe("nonlinear parameters", function()
  it("recover a planted model, from a start of 0 too", function()
    for _, rate in ipairs { 0, 0.01, 20 } do
      local s = solve(function(p) return loss.squared(decay(p) - clean) end, { rate = rate })
      near({ s.parameters.rate, s[a], s[b] }, { 0.7, 1, 3 }, 1e-9)
      assert.equal("local", s.status)
    end
  end)

  it("leave a plateau where they are far too small or too large to have an effect", function()
    local best = solve(squares).parameters.rate
    for _, rate in ipairs { 1e-12, 1e-6, -1e-6, 1e4 } do
      near(solve(squares, { rate = rate }).parameters.rate, best, 1e-7)
    end
  end)

  it("are not held near zero by their own small size", function()
    local best = solve(squares).objective
    local function written(p) return loss.squared(p.a + p.b * exp(-p.rate * t) - y) end
    near(solve(written, { a = 0, b = 0, rate = 0 }).objective, best, 1e-9)
    local function rise(p) return p.top / (1 + exp(-p.slope * (t - p.at))) end
    local z = rise { top = 3, slope = 1.5, at = 4 }
    for _, at in ipairs { 0, 1e-20 } do
      local s = solve(function(p) return loss.squared(rise(p) - z) end, { top = 1.25, slope = 0, at = at })
      near(s.parameters.at, 4, 1e-7)
    end
  end)

  it("leave a start at which the model jumps, or has the wrong sign", function()
    near(solve(function(p) return loss.squared(a + b * t ^ p.k - 2 * sqrt(t)) end, { k = 0 }).parameters.k, 0.5, 1e-8)
    near(1 / solve(function(p) return squares { rate = 1 / p.tau } end, { tau = -5 }).parameters.tau, 0.7, 0.03)
  end)

  it("follow a model whose values are rounded", function()
    local exact = solve(squares)
    local function printed(p) return loss.squared(floor(1e5 * (p.a + p.b * exp(-p.rate * t)) + 0.5) / 1e5 - y) end
    local s = solve(printed, { a = 1, b = 1, rate = 0.2 })
    near(s.parameters.rate, exact.parameters.rate, 1e-3) -- a tenth of the standard error
    near(s:stderr "rate" / exact:stderr "rate", 1, 0.01)
  end)

  it("are not lost to a background under total variation", function()
    local x, f = data.linspace(0, 100, 300), space.grid { points = 100 }
    local function peak(p) return 1 / (1 + ((x - p.at) / p.w) ^ 2) end
    local z = 2 + sin(x / 25) + 3 * peak { at = 41, w = 2 } + 0.1 * data.random(9):normal(#x)
    local function both(p) return loss.squared(f(x) + b * peak(p) - z) + auto() * reg.tv(f, 2) end
    local p = solve(both, { at = 43, w = 3 }).parameters
    near({ p.at, p.w }, { 41, 2 }, 0.25) -- three standard errors under a spline
  end)

  it("blame the start for what goes wrong only there", function()
    raises(function() solve(squares, { rate = -100 }) end, "infinite value", "at the start, rate = -100")
    local _, why = pcall(solve, function(p) return loss.squared(decay(p) - { 1, 2 }) end)
    assert.not_matches("start", why)
    raises(function()
      solve(function(p) return squares(p), p.rate <= 2 end)
    end, "bounds = {")
  end)

  it("do not depend under Huber's loss on how far out a wild value lies, with unknowns or without", function()
    local function rates(wild)
      local z = y:copy()
      z[90] = wild
      local function written(p) return loss.huber(p.a + p.b * exp(-p.rate * t) - z) end
      local plain = solve(written, { a = 0, b = 1, rate = 0.1 })
      return { plain.parameters.rate, solve(function(p) return loss.huber(decay(p) - z) end).parameters.rate }
    end
    local rate = rates(10)[2]
    near(rates(1e7), { rate, rate }, 2e-6) -- far below the standard error, 0.01
  end)

  it("have the errors, edf, sigma and aic of the Jacobian", function()
    local s = solve(squares)
    local e = exp(-s.parameters.rate * t)
    local J, r = data.columns { t ^ 0, e, -s[b] * t * e }, s[decay] - y
    near(J:t() * r, { 0, 0, 0 }, 1e-7)
    local variance = r:dot(r) / (#t - 3)
    local C = variance * (J:t() * J):solve(data.eye(3))
    near({ s:stderr(a), s:stderr(b), s:stderr "rate" }, sqrt { C:get(1, 1), C:get(2, 2), C:get(3, 3) }, 1e-8)
    near({ s.edf, s.sigma }, { 3, sqrt(variance) }, 1e-9)
    near(s.aic, #t * (log(2 * pi * r:dot(r) / #t) + 1) + 8, 1e-6)
    near(s:covariance(decay):col(7), (J * C * J:t()):col(7), 1e-9)
    near(s:stderr(function(p) return 1 / p.rate end), s:stderr "rate" / s.parameters.rate ^ 2, 1e-8)
    near(s:held_out(), r / (1 - s:stderr(decay) ^ 2 / variance), 1e-7)
    assert.matches("rate = 0%.%d+ %+%- 0%.0", tostring(s))
  end)

  it("do not depend on their unit or origin", function()
    local s = solve(squares)
    for _, case in ipairs { { 1e-9, 0 }, { 1e9, 0 }, { 1e-9, -0.1 }, { 1e9, -0.1 }, { 1, 1e6 } } do
      local unit, origin = case[1], case[2]
      local function moved(p) return squares { rate = p.k / unit - origin } end
      local other = solve(moved, { k = (0.1 + origin) * unit })
      near(other.parameters.k / unit - origin, s.parameters.rate, 1e-7)
      near(other:stderr "k" / unit / s:stderr "rate", 1, 1e-5)
    end
  end)

  it("give the same answer however a number's column is written", function()
    local s, c = solve(squares), variable(1)
    local function scaled(p) return (data.matrix { { 2 } } * c):take(t ^ 0) * exp(-p.rate * t) end
    local other = solve(function(p) return loss.squared(a + scaled(p) - y) end)
    near({ other.parameters.rate, 2 * other[c][1] }, { s.parameters.rate, s[b] }, 1e-7)
  end)

  it("need no unknown", function()
    local s = solve(squares)
    local all = solve(function(p) return loss.squared(p.a + p.b * exp(-p.rate * t) - y) end, { a = 0, b = 1, rate = 1 })
    near({ all.parameters.b, all:stderr "b", all.objective }, { s[b], s:stderr(b), s.objective }, 1e-7)
    assert.equal(5, loss.squared { 1, 2 })
    raises(function() plot { all } end, "cannot be told from the data")
  end)

  local counts = data.random(2):poisson(exp(clean))
  for name, f in pairs {
    ["Huber's loss"] = function(p) return loss.huber(decay(p) - y, 0.03) end,
    ["a quantile"] = function(p) return loss.quantile(decay(p), y, 0.8) end,
    ["the largest residual"] = function(p) return loss.max(decay(p) - y) end,
    ["a likelihood"] = function(p) return loss.poisson(decay(p), counts) end,
    ["correlated noise"] = function(p) return loss.squared(decay(p) - y, { correlation = 0.6, weights = 1 + t }) end,
    ["a lasso"] = function(p) return squares(p) + 2 * reg.l1(b) end,
    ["a prior on them"] = function(p) return squares(p) + 30 * reg.ridge(p.rate - 0.5) end,
    ["constraints"] = function(p) return squares(p), decay(p)[10]:equals(2.5), a:at_least(1.02) end,
    ["a bounded term"] = function(p) return squares(p), reg.ridge(b):at_most(8) end,
  } do
    it("reach the least under " .. name, function() assert_least(f, solve(f), "rate", 1e-3) end)
  end

  it("reach a least that lies at a kink", function()
    local z = abs(t - t[50])
    z[50] = -1
    local function stick(p) return loss.squared(a + b * abs(t - p.at) - z) end
    local s = solve(stick, { at = 3 })
    near(s.parameters.at, t[50], 1e-5)
    assert_least(stick, s, "at", 1e-3)
  end)

  it("move the sites of a spline or an rbf", function()
    local rng = data.random(3)
    local u, v = rng:uniform(150), rng:uniform(150)
    local z = sin(3 * (u + 0.5 * v)) + 0.02 * rng:normal(150)
    for _, f in ipairs { space.spline(), space.rbf(kernel.polyharmonic(3)) } do
      local function index(p) return loss.squared(f(u + p.w * v) - z) + 1e-3 * reg.smoothness(f) end
      local s = solve(index, { w = 0 })
      near(s.parameters.w, 0.5, 3 * s:stderr "w")
      near(minimize { index(s.parameters) }.objective / s.objective, 1, 1e-4)
    end
  end)

  it("cover the truth as their errors say, on a background whose lambda is chosen", function()
    local f, rng, trials, squared = space.spline(), data.random(4), 60, data.zeros(3)
    for _ = 1, trials do
      local z = sin(t / 3) + exp(-((t - 4) / 0.4) ^ 2) + 0.05 * rng:normal(#t)
      local s = solve(
        function(p) return loss.squared(f(t) + b * exp(-((t - p.at) / p.w) ^ 2) - z) + auto() * reg.smoothness(f) end,
        { at = 4.2, w = 0.5 }
      )
      local misses = data.vector { s.parameters.at - 4, s.parameters.w - 0.4, s[b] - 1 }
      squared = squared + (misses / { s:stderr "at", s:stderr "w", s:stderr(b) }) ^ 2
    end
    near(sqrt(squared / trials), { 1, 1, 1 }, 0.27) -- three standard errors of 60 trials
  end)

  it("give lambda and a saved function the errors of the linearized problem", function()
    local f, lambda = space.spline { knots = 12 }, auto()
    local z = sin(t / 3) + exp(-(t - 4) ^ 2 * 4) + 0.02 * data.random(5):normal(#t)
    local function peak(p) return exp(-(t - p.at) ^ 2 * 4) end
    local s = solve(
      function(p) return loss.squared(f(t) + b * peak(p) - z) + lambda * reg.smoothness(f) end,
      { at = 4.2 }
    )
    local shape = peak(s.parameters)
    local slope = a * (8 * s[b] * (t - s.parameters.at) * shape)
    local linear = minimize { loss.squared(f(t) + b * shape + slope - z) + lambda * reg.smoothness(f) }
    near({ s[lambda] / linear[lambda], s:stderr "at" / linear:stderr(a), s.edf / linear.edf }, { 1, 1, 1 }, 1e-3)
    support.temporary_folder(function(folder)
      data.write(folder .. "/g.json", s[f])
      near(data.read(folder .. "/g.json"):stderr(4) / linear[f]:stderr(4), 1, 1e-3)
      plot { s, file = folder .. "/s.svg" }
      assert.matches("95%% band", support.read_file(folder .. "/s.svg"))
    end)
  end)

  it("are not lost to a background that takes up the misfit of their start", function()
    local x, f = data.linspace(0, 100, 300), space.spline()
    local function peak(at, width) return exp(-((x - at) / width) ^ 2) end
    local z = sin(x / 20) + 3 * peak(41, 2) + 1.5 * peak(47, 3) + 0.1 * data.random(1):normal(#x)
    local function both(p)
      return loss.squared(f(x) + a * peak(p.m1, p.w1) + b * peak(p.m2, p.w2) - z) + auto() * reg.smoothness(f)
    end
    for _, start in ipairs { { 40, 3, 49, 3 }, { 42, 1.5, 46, 4 }, { 39.5, 3.3, 49.5, 2 } } do
      local p = solve(both, { m1 = start[1], w1 = start[2], m2 = start[3], w2 = start[4] }).parameters
      near({ p.m1, p.w1, p.m2, p.w2 }, { 41, 2, 47, 3 }, 0.45) -- three of the largest standard error
    end
  end)

  it("go with a sweep, whose auto() may be made in the function", function()
    local function at(lambda)
      return function(p) return squares(p) + (lambda or auto()) * reg.ridge(b) end
    end
    for _, s in ipairs(sweep { at(), start = { rate = 0.1 }, values = { 3, 0, 0.2 } }) do
      local alone = solve(at(s.lambda))
      near({ s.parameters.rate, s.objective, s.edf }, { alone.parameters.rate, alone.objective, alone.edf }, 1e-6)
    end
  end)

  it("follow a narrow curved valley under a kinked loss", function()
    local c, z = variable(3), 0.1 * exp(-t / 8) + 0.9 * exp(-3 * t / 8) + 1.5 * exp(-5 * t / 8)
    local function three(p) return data.columns { exp(-p.k1 * t), exp(-p.k2 * t), exp(-p.k3 * t) } * c - z end
    local s = solve(function(p) return loss.absolute(three(p)) end, { k1 = 0.2, k2 = 0.5, k3 = 1 })
    near({ s.parameters.k1, s.parameters.k2, s.parameters.k3 }, { 1 / 8, 3 / 8, 5 / 8 }, 1e-5)
  end)

  it("let an error out through the library's search", function()
    local calls = 0
    local function changing(p)
      calls = calls + 1
      return (calls > 4 and 2 or 1) * squares(p)
    end
    raises(function() solve(changing) end, "multiplier cannot depend")
  end)

  it("stop at a bound, say so, and are never tried beyond it", function()
    local beyond = false
    local s = solve(function(p)
      beyond = beyond or p.rate < 0.1 or p.rate > 0.5
      return squares(p)
    end, nil, { rate = { 0.1, 0.5 } })
    assert.equal(0.5, s.parameters.rate)
    assert.is_false(beyond)
    near(s.objective, minimize { squares { rate = 0.5 } }.objective, 1e-7)
    assert.matches("rate is at its upper bound", notes(s))
  end)

  it("are named where the data do not determine them", function()
    local s = solve(function(p) return loss.squared(a + p.gain * b * exp(-p.rate * t) - y) end, { rate = 1, gain = 2 })
    assert.matches("do not determine gain", notes(s))
    assert.equal(math.huge, s:stderr "gain")
    near(s:stderr "rate", solve(squares):stderr "rate", 1e-6)
    near(s.parameters.gain * s[b], solve(squares)[b], 1e-6)
  end)

  it("take shorter steps where values go missing, and drop only the data's missing rows", function()
    local z = 1 + 2 * log(t + 0.01)
    z[30] = 0 / 0
    local s = solve(function(p) return loss.squared(a + b * log(t + p.c) - z) end, { c = 5 })
    near(s.parameters.c, 0.01, 1e-9)
    assert.matches("^1 row", notes(s))
    raises(function()
      solve(function(p) return loss.squared(b * log(t + p.c) - y) end, { c = -1 })
    end, "missing values at the start")
  end)

  it("raise where the search cannot go on", function()
    local function walled(p) return assert(p.rate < 0.5, "too fast") and squares(p) end
    raises(function() solve(walled) end, "did not converge", "too fast")
    assert.equal("inaccurate", minimize { walled, start = { rate = 0.1 }, strict = false }.status)
  end)

  it("refuse by name what they cannot do", function()
    for words, f in pairs {
      ["did you mean 'rate'"] = function(p) return p.rte end,
      ["must return a loss"] = function(p) return p.rate ^ 2 end,
      ["outside the function"] = function(p) return loss.squared(variable() * exp(-p.rate * t) - y) end,
      ["multiplier cannot depend"] = function(p) return squares(p) + p.rate * reg.ridge(b) end,
      ["plain number"] = function(p) return squares(p) + p.rate ^ 2 end,
      ["weights"] = function(p) return loss.squared(decay(p) - y, { weights = exp(p.rate * t) }) end,
    } do
      raises(function() solve(f) end, words)
    end
    raises(function() minimize { squares } end, "start = {")
    raises(function() solve(squares, { 0.1 }) end, "by name")
    raises(function() solve(squares, nil, { rate = { 1, 2 } }) end, "outside its bounds")
    raises(function() solve(squares, nil, { rate = { 1, 0 } }) end, "a lower and a higher")
    raises(function() solve(squares, nil, { rat = { 0, 1 } }) end, "rate")
    raises(function() solve(squares):predictor() end, "predictor")
  end)
end)
