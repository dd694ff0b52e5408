local support = require "tests.support"
local near, raises = support.near, support.raises

describe("a constraint on a function's shape", function()
  local rng = data.random(1)
  local x = rng:uniform(50)
  local y, fine = sin(6 * x) + 0.2 * rng:normal(50), data.linspace(x:min(), x:max(), 1000)
  -- What must not be negative, from the function's values.
  local slack = {
    increasing = diff,
    decreasing = function(v) return -diff(v) end,
    convex = function(v) return diff(v, 2) end,
    concave = function(v) return -diff(v, 2) end,
    at_least = function(v) return v end,
    at_most = function(v) return -v end,
  }

  it("holds between the sites too", function()
    for _, f in ipairs {
      space.spline { order = 1 },
      space.spline(),
      space.spline { order = 3 },
      space.grid { points = 30 },
    } do
      local objective = loss.squared(f(x) - y) + 1e-7 * reg.smoothness(f)
      local free = minimize { objective }[f](fine)
      for name, of in pairs(slack) do
        local constraint = name:find "^at" and f[name](f, 0) or f[name](f)
        assert.is_true(of(free):min() < -1e-6, name)
        assert.is_true(of(minimize { objective, constraint }[f](fine)):min() > -1e-10, name)
      end
    end
  end)

  it("is refused in other spaces, with the form that does work", function()
    raises(function() space.polynomial(3):convex() end, "f:derivative(x, 2):at_least(0)")
    raises(function() space.polynomial(3):at_most(1) end, "f(x):at_most(c)")
  end)
end)

describe("a bound on an expression", function()
  local v = variable(4)
  local objective = loss.squared(v - { 1, 3, 2, 5 })

  it("is met exactly", function()
    near(minimize { objective, diff(v):at_least(0) }[v], { 1, 2.5, 2.5, 5 }, 1e-14)
    near(minimize { objective, v:at_most { math.huge, 2, 4, 0.1 } }[v]:take { 2, 4 }, { 2, 0.1 }, 0)
  end)

  it("prints as it was written", function() assert.equal("v <= 3", tostring(v:at_most(3))) end)

  it("is refused if it is a missing number", function()
    raises(function() v:at_most(0 / 0) end, "NaN")
  end)

  it("is named if it cannot be met, with no search for lambda", function()
    local problem = { loss.huber(v - { 1, 3, 2, 5 }) + auto() * reg.l1(v), v:at_least(1), v:sum():equals(1) }
    raises(function() minimize(problem) end, "infeasible")
    problem.strict = false
    assert.matches("infeasible", tostring(minimize(problem)))
  end)
end)

describe("a bound on a term", function()
  local rng, v = data.random(2), variable(6)
  local A = rng:normal(40, 6)
  local b = A * data.vector { 3, 0, -2, 0, 0, 1 } + rng:normal(40)

  it("gives the answer of the multiplier that reaches it, in any unit", function()
    for _, unit in ipairs { 1e-8, 1, 1e8 } do
      local fitting, size = loss.squared(A * v - unit * b), reg.l1(v)
      local s = minimize { fitting + 30 * unit * size }
      near(minimize { fitting, size:at_most(s[size]) }[v] / unit, s[v] / unit, 1e-5) -- the root of the gap
      near(minimize { size, fitting:at_most(s[fitting]) }[v] / unit, s[v] / unit, 1e-5)
    end
  end)

  it("changes nothing if it is far from active, or bounds a constant", function()
    local fitting = loss.absolute(A * v - b)
    for _, bound in ipairs { reg.l2(v):at_most(1e12), (0 * reg.l1(v)):at_most(1) } do
      near(minimize { fitting, bound }[v], minimize { fitting }[v], 1e-7)
    end
  end)

  it("may be zero", function()
    for _, name in ipairs { "l1", "ridge" } do
      near(minimize { loss.squared(A * v - b), reg[name](v):at_most(0) }[v]:norm(), 0, 1e-8)
    end
  end)

  it("gives the term's least value if it is below that", function()
    local least = ("%.6g"):format(minimize { loss.max(A * v - b) }.objective)
    raises(function() minimize { reg.l1(v), loss.max(A * v - b):at_most(0.1) } end, "infeasible", least)
    raises(function() minimize { reg.l1(v), (0 * reg.l1(v)):at_most(-1) } end, "infeasible")
  end)
end)
