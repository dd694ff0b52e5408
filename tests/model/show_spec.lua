-- What the model's objects print is what was written.
describe("printing", function()
  local x, z, y = data.vector { 1, 2, 3, 4 }, data.vector { 0, 5, 1, 7 }, data.vector { 1, 4, 9, 16 }
  local f, g, v, c = space.spline(), space.linear(), variable(4), variable()
  local A = data.random(1):normal(4, 4)

  for expected, value in pairs {
    ["2 f(x) + g(x2) + 3 (an expression of 4 values)"] = 2 * f(x) + g(z) + 3,
    ["f(x) - g(x) (an expression of 4 values)"] = f(x) - g(x),
    ["v (an expression of 2 by 3)"] = variable(2, 3),
    ["loss.squared(y - A v) + reg.l1(B v - y2)"] = loss.squared(y - A * v) + reg.l1(A:t() * v - z),
    ["loss.quantile(f(x), y, 0.9) - 1"] = loss.quantile(f(x), y, 0.9) - 1,
    ["loss.huber(v - y, 2, weights)"] = loss.huber(c - y, 2, { weights = x }),
    ["f'(0) = 1"] = f:derivative(0):equals(1),
    ["sum(v) - v[2] <= 5"] = (v:sum() - v[2]):at_most(5),
    ["v >= y"] = v:at_least(y),
    ["f increasing"] = f:increasing(),
    ["auto{ edf = 3 }"] = auto { edf = 3 },
    ['an unknown function in space.spline{ order = 3, knots = "all" }'] = space.spline { order = 3, knots = "all" },
    ["an unknown function in space.grid{ from = 0, points = 5 }"] = space.grid { from = 0, points = 5 },
    ["a generator of random numbers"] = data.random(1),
  } do
    it("gives " .. expected, function() assert.equal(expected, tostring(value)) end)
  end

  it("names few coefficients, in a solution and in its function", function()
    local d = data.table { { "dose", x }, { "age", z } }
    local p, wave = space.polynomial(1), space.fourier { terms = 1 }
    for expected, case in pairs {
      ["intercept = 1, dose = 2, age = 3"] = { g, g(d) - (1 + 2 * x + 3 * z) },
      ["constant = 1, x = 2, y = 3"] = { p, p(x, z) - (1 + 2 * x + 3 * z) },
      ["constant = 1, sin1 = 2, cos1 = 3"] = { wave, wave(x) - (1 + 2 * sin(x) + 3 * cos(x)) },
    } do
      local s = minimize { loss.squared(case[2]) }
      assert.matches(expected:gsub(", ", " %%+%%- %%S+\n +") .. " %+%- ", tostring(s))
      assert.matches(expected, tostring(s[case[1]]), 1, true)
    end
  end)

  it("shows the coefficients that a lasso kept", function()
    local w, b = variable(50), data.zeros(50)
    b[7], b[30] = 5, -3
    assert.matches("[7] = 4, [30] = -2, 48 zeros", tostring(minimize { loss.squared(w - b) + 2 * reg.l1(w) }), 1, true)
  end)

  it("stays short for a long problem, and keeps its data", function()
    local sum, problem = -y, {}
    for i = 1, 14 do
      local own = variable()
      sum, problem[i + 1] = sum + own, own:equals(i)
    end
    problem[1] = loss.squared(sum)
    local text = tostring(minimize(problem))
    assert.matches("%(4 more%) %- y%).*%(9 more%).*%(4 more unknowns%)", text)
  end)

  it("shows a path from its first solution to its last", function()
    local text = tostring(sweep { loss.squared(v - y) + auto() * reg.ridge(v), values = data.linspace(1, 99, 99) })
    assert.matches("^a path of 99 solutions of loss.squared%(v %- y%) %+ lambda %* reg.ridge%(v%)\n", text)
    assert.matches("\n +1 +1 +177 +2 .*\n +99 +99 +350.46 +0.04 ", text)
    assert.equal(13, select(2, text:gsub("\n", "")))
  end)

  it("names the columns of a wide table that it leaves out", function()
    local columns = {}
    for j = 1, 10 do
      columns[j] = { "c" .. j, { j } }
    end
    assert.matches("^table of 1 row and 10 columns\n.*\nnot shown: c5, c6$", tostring(data.table(columns)))
  end)
end)

describe("names in print", function()
  it("are the sites' columns, with dates as dates", function()
    local d = data.table { { "day no", data.dates { 0, 86400, 172800 } } }
    local g, s = fit(d[1], { 1, 3, 2 }, { lambda = 1 })
    assert.matches('f("day no")', tostring(s), 1, true)
    for _, value in ipairs { g, s } do
      assert.matches("from 1970-01-01 to 1970-01-03", tostring(value), 1, true)
    end
  end)
end)
