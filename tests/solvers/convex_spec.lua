local problems = require "tests.solvers.random_problems"
local support = require "tests.support"
local near = support.near

local function nonzeros(v) return abs(sign(v)):sum() end

describe("the interior-point method", function()
  it("solves random combinations of space, loss, regularizer and constraint in any unit", function()
    for _, seed in ipairs { 173, 762, 2337, table.unpack(data.linspace(1, 60, 60):totable()) } do
      assert.is_nil(problems.check(math.tointeger(seed)))
    end
  end)

  it("does not take zero for an exact fit under a barrier, just below the lambda at which it is the answer", function()
    for seed = 1, 40 do
      local y, v = data.random(seed):normal(8), variable(8)
      local steepest = (2 * y / (1 - (y / 6) ^ 2)):norm()
      for _, share in ipairs { 0.9, 0.95, 0.99 } do
        local fitted = minimize { loss.log_barrier(v - y, 6) + share * steepest * reg.l2(v) }[v]
        local r = y - fitted
        near((2 * r / (1 - (r / 6) ^ 2)):norm() / steepest, share, 1e-4)
      end
    end
  end)

  -- A heavy penalty that pulls one entry to 2 must leave the loss where the equality does.
  local function holds_like_an_equality(misfit, penalty, lambdas)
    local rng = data.random(1)
    local A, y, v = rng:uniform(12, 4), rng:normal(12), variable(4)
    local held = minimize { misfit(A * v - y), v[1]:equals(2) }[v]
    for _, lambda in ipairs(lambdas) do
      local fitted = minimize { misfit(A * v - y) + lambda * penalty(v[1] - 2) }[v]
      near(misfit(A * fitted - y), misfit(A * held - y), 1e-7)
    end
  end

  it("does not take any fit for an exact one beside a heavy term that has data of its own", function()
    holds_like_an_equality(loss.absolute, reg.ridge, { 1e18, 1e24 })
    holds_like_an_equality(loss.max, reg.ridge, { 1e18, 1e24 })
  end)

  it("does not excuse the loss's gap by the rounding at a heavy penalty's kink", function()
    holds_like_an_equality(loss.absolute, reg.l1, { 1e14, 1e20 })
  end)

  it("gives the squared loss's answer under a barrier that is far wider than the residuals", function()
    local y, v = data.random(1):normal(30), variable(30)
    for _, penalty in ipairs { reg.tv(v), reg.ridge(diff(v, 2)), reg.l2(v) } do
      for _, bound in ipairs { false, v:at_least(0) } do
        local plain = minimize { loss.squared(v - y) + penalty, bound or nil }[v]
        for _, width in ipairs { 1e4, 1e5, 1e7, 1e14 } do
          near(minimize { loss.log_barrier(v - y, width) + penalty, bound or nil }[v], plain, 1e-6)
        end
      end
    end
    local flat = 0.3 + 1e-10 * y
    near(minimize { loss.log_barrier(v - flat, 6) + reg.tv(v, 2), v:at_least(0.3) }[v], flat, 1e-9)
  end)

  it("meets the conditions of a long trend filter under a large lambda", function()
    local n, lambda = 20000, 1e6
    local y, v = sin(data.linspace(0, 20, n)) + 0.3 * data.random(1):normal(n), variable(n)
    local fitted = minimize { loss.squared(v - y) + lambda * reg.tv(v, 2), solver = solver.interior_point() }[v]
    -- The dual variables are the residuals summed twice: they stay within lambda, reach it, and end at 0.
    local once, twice, most = 0, 0, 0
    for i = 1, n do
      once = once + 2 * (y[i] - fitted[i])
      twice = twice + once
      most = math.max(most, math.abs(twice))
    end
    near({ most / lambda, twice / lambda }, { 1, 0 }, 1e-6) -- two sums of 20,000 roundings
  end)

  it("recovers a sparse vector exactly from far fewer equations", function()
    local A, x, v = data.random(2):normal(60, 700), data.zeros(700), variable(700)
    for i = 1, 6 do
      x[100 * i] = i
    end
    local found = minimize { reg.l1(v), (A * v):equals(A * x) }[v]
    near(found, x, 1e-10) -- the polish leaves only rounding
    assert.equal(6, nonzeros(found))
  end)

  it("passes a wide median fit through as many rows as it has coefficients", function()
    local rng, v = data.random(3), variable(600)
    local A, b = rng:normal(40, 600), rng:normal(40)
    local x = minimize { loss.absolute(A * v - b) + 6 * reg.l1(v) }[v]
    local through = (A * x - b):map(function(r) return math.abs(r) < 1e-11 and 1 or 0 end):sum()
    assert.is_true(through > 0)
    assert.equal(through, nonzeros(x)) -- a vertex of the linear program
  end)

  it("agrees with each specialist", function()
    local rng = data.random(4)
    local y, Y, v, u = rng:normal(300), rng:normal(12, 9), variable(300), variable(12, 9)
    for unknown, objective in pairs {
      [v] = loss.squared(v - y) + 3 * reg.tv(v),
      [u] = loss.squared(u - Y) + 0.7 * reg.tv(u),
    } do
      local s = minimize { objective, tolerance = 1e-9 }
      local t = minimize { objective, tolerance = 1e-9, solver = solver.interior_point() }
      assert.equal("total_variation", s.solver)
      near(s[unknown], t[unknown], 1e-3) -- the root of the gap
      near(s.objective / t.objective, 1, 2e-9)
    end
  end)

  it("takes one norm over many sparse rows", function()
    local n = 3000
    local y, v = data.linspace(0, 1, n) ^ 2 + 0.1 * data.random(5):normal(n), variable(n)
    local s = minimize { loss.norm(v - y) + 50 * reg.ridge(diff(v)) }
    -- Its optimum is also that of the squared loss, over twice the residual's norm.
    local squared = minimize { loss.squared(v - y) / (2 * s[loss.norm(v - y)]) + 50 * reg.ridge(diff(v)) }
    near(s[v], squared[v], 1e-7)
  end)

  it("gives a kernel of low rank the answer of the full one", function()
    local rng = data.random(6)
    local x = rng:uniform(400)
    local y, k = sin(6 * x) + 0.1 * rng:normal(400), kernel.gaussian(0.2)
    local f = space.rbf(k)
    -- Huber's loss with a wide delta is the squared loss.
    local g = minimize { loss.huber(f(x) - y, 10) + 0.1 * reg.smoothness(f) }[f]
    near(g(x), fit(x, y, { kernel = k, lambda = 0.1 })(x), 1e-7)
  end)

  it("returns the least norm where a lasso's free columns repeat", function()
    local rng, v = data.random(7), variable(4)
    local a = rng:normal(30)
    local A = data.columns { a, a, rng:normal(30), rng:normal(30) }
    local x = minimize { loss.squared(A * v - 4 * a) + reg.l1(v:slice(3, 4)) }[v]
    near(x, { 2, 2, 0, 0 }, 1e-9)
  end)
end)

describe("the convex layer", function()
  it("counts the degrees of freedom under the max norm", function()
    local f, x = space.polynomial(2), data.linspace(0, 1, 30)
    near(minimize { loss.max(f(x) - exp(3 * x)) }.edf, 3, 1e-3)
  end)

  it("splits a long signal into a trend and steps on the sparse back end", function()
    local n = 1500
    local t, a, c = data.linspace(0, 1, n), variable(n), variable(n)
    local y = sin(4 * t) + sign(t - 0.4) + 0.1 * data.random(1):normal(n)
    local s = minimize { loss.squared(a + c - y) + 1e6 * reg.ridge(diff(a, 2)) + 5 * reg.tv(c) }
    assert.matches("sparse", tostring(s))
    near(s[c][n] - s[c][1], 2, 0.3) -- less what the penalty takes
  end)
end)

describe("the interior-point method's last steps", function()
  it("go on where a custom loss's values cancel", function()
    local soft = loss.custom {
      value = function(r) return sqrt(1 + r ^ 2) - 1 end,
      slope = function(r) return r / sqrt(1 + r ^ 2) end,
      curvature = function(r) return (1 + r ^ 2) ^ -1.5 end,
    }
    for seed = 1, 20 do
      local v, y, lambda = variable(8), data.random(seed):normal(8), 1e-3
      local found = minimize { soft(v - y) + lambda * reg.l1(v) }[v]
      near(found, sign(y) * (abs(y) - lambda / math.sqrt(1 - lambda ^ 2)), 1e-7)
    end
  end)

  it("keep their digits under an equality beside heavy dense rows", function()
    for seed = 1, 20 do
      local rng, f = data.random(seed), space.rbf(kernel.thin_plate())
      local X = rng:uniform(25, 2)
      local objective = loss.max(f(X) - sin(5 * X:col(1)) - rng:normal(25)) + 0.005 * reg.smoothness(f)
      local s = minimize { objective, f(X)[2]:equals(0.5), tolerance = 1e-10 }
      near(s[f](X)[2], 0.5, 1e-10)
    end
  end)
end)

describe("the degrees of freedom under active bounds, on the sparse back end", function()
  it("are those of the fit with the active rows as equalities", function()
    local rng, n = data.random(1), 150
    local x, z = rng:uniform(n), rng:uniform(n)
    local y = sin(5 * x) + z + 0.3 * rng:normal(n)
    local f, g = space.spline(), space.spline()
    local e = (1 + z) * g(x) + f(x)
    local objective = loss.squared(e - y, { correlation = 0.5 }) + 0.01 * reg.smoothness(f) + reg.smoothness(g)
    local s = minimize { objective, e:at_most(1) }
    local active = {}
    for i, value in ipairs(s[e]) do
      active[#active + 1] = value > 1 - 1e-6 and i or nil
    end
    assert.is_true(math.abs(s.edf - minimize { objective, e:take(active):equals(1) }.edf) < 0.01)
  end)
end)
