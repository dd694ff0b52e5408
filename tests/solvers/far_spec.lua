-- Responses whose level is far above their noise, as times and frequencies are; and fits that are exact.
describe("responses far from zero", function()
  local n, FAR = 200, 2 ^ 37
  local rng = data.random(1)
  local x, z, X = rng:uniform(n), rng:uniform(n), rng:normal(n, 5)
  -- On a grid that the level leaves exact, so that both problems have the same data.
  local y = floor(1024 * (floor(data.linspace(0, 4, n)) + x + 0.3 * rng:normal(n))) / 1024

  local problems = {
    ["total variation under a bound"] = function(level)
      local v = variable(n)
      return v, { loss.squared(v - (y + level)) + 0.7 * reg.tv(v), v:at_least(level + 1) }
    end,
    ["total variation that must rise"] = function(level)
      local v = variable(n)
      return v, { loss.squared(v - (y + level)) + 0.7 * reg.tv(v), diff(v):at_least(0) }
    end,
    ["a rising median"] = function(level)
      local f = space.spline { knots = 12 }
      return f(x), { loss.absolute(f(x) - (y + level)) + 0.01 * reg.smoothness(f), f:increasing() }
    end,
    ["a robust surface"] = function(level)
      local f = space.rbf(kernel.thin_plate())
      return f(x, z), { loss.huber(f(x, z) - (y + level), 0.5) + 0.01 * reg.smoothness(f) }
    end,
    ["a blur, undone without a factor"] = function(level)
      local v = variable(n)
      local misfit = convolve(v, { 0.25, 0.5, 0.25 }, { edge = "reflect" }) - (y + level)
      return v, { loss.squared(misfit) + reg.ridge(diff(v)), solver = solver.first_order() }
    end,
    ["a robust lasso"] = function(level)
      local f = space.linear()
      return f(X), { loss.huber(f(X) - (y + level), 0.5) + 5 * reg.l1(f) }
    end,
  }

  for name, problem in pairs(problems) do
    it("give the answer of the same near zero: " .. name, function()
      local near_values, near = problem(0)
      local far_values, far = problem(FAR)
      local difference = minimize(far)[far_values] - FAR - minimize(near)[near_values]
      assert.is_true(abs(difference):max() < 1e-3) -- some thirty roundings of the level
    end)
  end

  it("keep an rbf within its bound", function()
    local f, level, line = space.rbf(kernel.thin_plate()), 2 ^ 27, data.linspace(0.1, 0.9, 60)
    local misfit = loss.squared(f(x, z) - (sin(5 * x) + 0.2 * X:col(1) + level))
    local g = minimize { misfit + 0.01 * reg.smoothness(f), f:at_most(level + 0.5) }[f]
    assert.is_true(g(data.mesh(line, line)):max() - level < 0.5 + 1e-3) -- 2e-4 of the range, and 1e-12 of the level
  end)

  it("keep their ties in a monotone interpolant", function()
    local f, sites = space.spline(), data.linspace(0, 1, 12)
    local s = minimize { reg.smoothness(f), f(sites):equals(floor(4 * sites) + 1e6), f:increasing() }
    -- Three steps between level ends cost 12 / h^3 each, and the last, with a free end, 3 / h^3.
    assert.is_true(math.abs(s.objective / (39 * 11 ^ 3) - 1) < 0.05)
  end)

  it("give a quantile the errors of the same near zero", function()
    local errors = {}
    for i, level in ipairs { 0, 1e6 } do
      local f = space.spline()
      local s = minimize { loss.quantile(f(x), sin(6 * x) + 0.1 * X:col(1) + level, 0.9) + auto() * reg.smoothness(f) }
      errors[i] = s[f]:stderr(0.5)
    end
    assert.is_true(math.abs(errors[2] / errors[1] - 1) < 1e-3)
  end)

  it("keep their level where a penalty bears on it", function()
    local v = variable(n)
    local s = minimize { loss.squared(v - (y + 1e6)) + 2e5 * reg.l1(v) }
    assert.is_true(abs(s[v] - (y + 9e5)):max() < 1e-6)
  end)
end)

describe("a nearly exact fit under kinks", function()
  it("is certified, whether noise or the rounding of a level keeps it from being exact", function()
    local v, line, noise = variable(50), data.linspace(0, 2.1, 50), data.random(1):normal(50)
    for _, y in ipairs { line + 1e5, line + 1e-13 * noise, line + 1e-11 * noise } do
      for _, misfit in ipairs { loss.absolute, loss.norm } do
        for _, lambda in ipairs { 1e3, 1e6 } do
          assert.is_true(abs(minimize { misfit(v - y) + lambda * reg.tv(v, 2) }[v] - y):max() < 1e-10)
        end
      end
    end
  end)
end)

describe("an exact fit under a kink and a bound on the same rows", function()
  it("is certified", function()
    for _, n in ipairs { 5, 50, 1000 } do
      for order, y in ipairs { 3.7 * data.ones(n), -2.2 * data.linspace(1, 2, n) } do
        local v = variable(n)
        local s = minimize { loss.squared(v - y) + 0.7 * reg.tv(v, order), diff(v, order):at_least(0) }
        assert.is_true(abs(s[v] - y):max() < 1e-9)
      end
    end
  end)

  it("is not taken for granted beside a distant bound", function()
    local y = data.random(2):normal(50)
    local v = variable(50)
    local objective = loss.absolute(v - y) + 0.7 * reg.tv(v, 2)
    local free, bounded = minimize { objective }, minimize { objective, v:at_most(1e18) }
    assert.is_true(math.abs(bounded.objective - free.objective) < 1e-7 * free.objective)
  end)

  it("is not taken for granted beside an unknown in other units", function()
    local y = data.random(2):normal(50)
    for _, misfit in ipairs { loss.absolute, loss.squared, loss.max, reg.l1 } do
      local v, u = variable(50), variable()
      local objective = misfit(v - y) + 0.7 * reg.tv(v, 2)
      local alone = minimize { objective }
      for _, other in ipairs { loss.squared, loss.absolute } do
        local both = minimize { objective + other(1e-16 * u - 1) }
        assert.is_true(math.abs(both.objective - alone.objective) < 1e-7 * alone.objective)
      end
    end
  end)
end)
