-- A problem that is written a number at a time has the answers of the same one written with a vector.
local near = require("tests.support").near

local N = 150

local function each_way(state)
  local v, u = {}, variable(N)
  local entries = {}
  for i = 1, N do
    v[i] = variable()
    entries[i] = u[i]
  end
  return minimize(state(v)), v, minimize(state(entries)), u
end

local function values(s, v)
  local list = data.zeros(#v)
  for i, own in ipairs(v) do
    list[i] = s[own]
  end
  return list
end

describe("many small variables", function()
  local y = sin(data.linspace(0, 6, N)) + 0.2 * data.random(1):normal(N)

  it("have the lambda, values and errors of one vector", function()
    local s, v, whole, u = each_way(function(x)
      local misfit, rough = 0, 0
      for i = 1, N do
        misfit = misfit + loss.squared(x[i] - y[i])
        if i > 1 then rough = rough + reg.ridge(x[i] - x[i - 1]) end
      end
      return { misfit + auto() * rough }
    end)
    near(s.lambda / whole.lambda, 1, 1e-6)
    near(values(s, v), whole[u], 1e-7)
    near(s:stderr(v[3] - 2 * v[90]), whole:stderr(u[3] - 2 * u[90]), 1e-7)
    assert.matches("loss.squared%(v1 .*loss.squared%(v2 .*\nvariables +150 numbers", tostring(s))
  end)

  it("take constraints, and leave out rows that are missing", function()
    local s, v, whole, u = each_way(function(x)
      local statement, sum = { 0 }, 0
      for i = 1, N do
        statement[1] = statement[1] + loss.absolute(x[i] - data.vector { y[i], 0 / 0 }) + reg.ridge(x[i])
        statement[i + 1] = x[i]:at_least(0)
        sum = sum + x[i]
      end
      statement[N + 2] = sum:equals(20)
      return statement
    end)
    near(values(s, v), whole[u], 1e-7)
    near(s.objective, whole.objective, 1e-7)
    assert.has_error(function() return s[variable()] end)
  end)

  it("make a predictor, as the coefficients of columns", function()
    local X = data.random(2):normal(20, N)
    local s, v = each_way(function(x)
      local fitted, size = 0, 0
      for i = 1, N do
        fitted = fitted + x[i] * X:col(i)
        size = size + reg.ridge(x[i])
      end
      return { loss.squared(fitted - y:slice(1, 20)) + size }
    end)
    near(s:predictor()(X), X * values(s, v), 1e-12)
  end)

  it("are fitted, like few, beside one whose only datum is missing", function()
    for _, count in ipairs { 3, N } do
      local v, objective = {}, loss.squared(variable() - 0 / 0)
      for i = 1, count do
        v[i] = variable()
        objective = objective + loss.squared(v[i] - y[i])
      end
      local s = minimize { objective }
      near(values(s, v), y:slice(1, count), 1e-12)
      near(s.objective, 0, 1e-20)
    end
  end)

  it("leave the constant to the variable that is beside a function", function()
    local x, f, level, objective = data.linspace(0, 1, N), space.spline(), variable(), 0
    for i = 1, N do
      objective = objective + loss.squared(variable() - y[i])
    end
    local s = minimize { objective + loss.squared(level + f(x) - y - 5) + 1e-3 * reg.smoothness(f) }
    near(s[level], y:mean() + 5, 1e-9)
  end)
end)
