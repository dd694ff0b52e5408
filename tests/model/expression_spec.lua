local near = require("tests.support").near

-- Every comparison here is of a few operations on numbers near 1.
local ROUNDING = 1e-12

local rng = data.random(1)
local a, b, A = rng:normal(6), rng:normal(6), rng:normal(6, 6)

-- Each works on an array as well as on an expression, and keeps its length at 6.
local OPERATIONS = {
  function(e) return e + b end,
  function(e) return 2 - e end,
  function(e) return -e / 3 end,
  function(e) return b * e end,
  function(e) return e / (2 + abs(b)) end,
  function(e) return e:times(b) - e end,
  function(e) return A * e / 3 end,
  function(e) return e - e:mean() end,
  function(e) return e[2] * b + e:dot(b) end,
  function(e) return e:take { 6, 1, 1, 3, 2, 2 } end,
  function(e) return convolve(e, { 0.5, 0.2, -0.3 }) end,
  function(e) return diff(e, 2):take { 1, 2, 3, 4, 1, 2 } end,
  function(e) return e + e:slice(2, 4):sum() end,
}

describe("an expression", function()
  it("has the value that the same operations give on an array", function()
    local v, f, x = variable(6), space.rbf(kernel.polyharmonic(1)), data.linspace(0, 1, 6)
    for _, e in ipairs { v, f(x) } do
      local s = minimize { loss.squared(e - a) }
      for _ = 1, 60 do
        local symbolic, plain = e, a
        for _, i in ipairs(rng:permutation(#OPERATIONS):slice(1, 4)) do
          symbolic, plain = OPERATIONS[i](symbolic), OPERATIONS[i](plain)
        end
        near(s[symbolic], plain, ROUNDING * (1 + plain:norm()))
      end
    end
  end)

  it("is minimized as the matrix of those operations is", function()
    for _, operation in ipairs(OPERATIONS) do
      local v, offset, columns = variable(6), operation(data.zeros(6)), {}
      for j = 1, 6 do
        columns[j] = operation(data.eye(6):col(j)) - offset
      end
      local M = data.columns(columns)
      local s = minimize { loss.squared(operation(v) - a) + reg.ridge(v) }
      near(s[v], (M:t() * M + data.eye(6)):solve(M:t() * (a - offset)), ROUNDING)
    end
  end)

  it("takes the shape of a number or an image", function()
    local c, V, B = variable(), variable(6, 2), rng:normal(6, 2)
    local s = minimize { loss.squared(c - a) + loss.squared(V - B) }
    near({ s[c], s[V:get(3, 2)], s[V:sum()] }, { a:mean(), B:get(3, 2), B:sum() }, ROUNDING)
    near({ s[V], s[V:t()], s[A * V], s[V:times(B)] }, { B, B:t(), A * B, B:times(B) }, 10 * ROUNDING)
    near({ s[V:row(2)], s[V:col(2)], s[V:slice(2, 3)] }, { B:row(2), B:col(2), B:slice(2, 3) }, ROUNDING)
  end)

  it("may be summed in a long loop", function()
    local v, total = variable(6), 0
    for i = 1, 100 do
      total = total + i * v[i % 6 + 1]
    end
    local expected = 0
    for i = 1, 100 do
      expected = expected + i * a[i % 6 + 1]
    end
    near(minimize { loss.squared(v - a) }[total], expected, 5050 * ROUNDING)
  end)

  it("keeps the values that its arrays had", function()
    local function solved(spoil)
      local v = variable(3)
      local u, M, x =
        data.vector { 1, 2, 3 }, data.matrix { { 2, 1, 0 }, { 1, 3, 1 }, { 0, 1, 4 } }, data.vector { 0, 1, 3 }
      local scale, k = data.vector { 2 }, kernel.gaussian(1)
      local f = space.rbf(k, { centers = x, scale = scale })
      local e = M * v + u * v + convolve(v, u) + v:dot(u) + v:take(u) + f(x) - u
      local objective = loss.squared(e, { weights = u }) + reg.ridge(u + v) + reg.smoothness(f)
      if spoil then
        u[1], x[1], scale[1], k.width = 3, 9, 9, 9
        M:set(1, 1, 9)
      end
      local s = minimize { objective }
      if spoil then
        local g = s[f]
        s[v][1], s.scale[1], g.coefficients[1], g.polynomial[1], g.scale[1], g.kernel.width = 9, 9, 9, 9, 9, 9
        g.centers:set(1, 1, 9)
      end
      return { s[v], s[f](0.5), s[e], s.objective }
    end
    near(solved(true), solved(false), 0)
  end)
end)

describe("a solution", function()
  local v = variable(6)
  local misfit, size = loss.squared(v - a, { weights = abs(b) }), reg.ridge(v)
  local s, expected = minimize { misfit + 2 * size + 1 }, a * abs(b) / (abs(b) + 2)

  it("gives the value of any term, and the fit's statistics", function()
    local rss, edf = abs(b):dot((expected - a) ^ 2), (abs(b) / (abs(b) + 2)):sum()
    near(s[v], expected, ROUNDING)
    near({ s[misfit], s[3 * size + misfit] }, { rss, 3 * expected:dot(expected) + rss }, ROUNDING)
    near(s[loss.squared(v - 1)], loss.squared(expected - 1), ROUNDING)
    near(
      { s.objective, s.edf, s.sigma },
      { rss + 2 * expected:dot(expected) + 1, edf, sqrt(rss / (6 - edf)) },
      ROUNDING
    )
  end)

  it("meets equality constraints, or says that none can", function()
    near(minimize { loss.squared(v - a), v:sum():equals(6) }[v], a - a:mean() + 1, ROUNDING)
    assert.equal("infeasible", minimize { size, v[1]:equals(1), v[1]:equals(2), strict = false }.status)
  end)

  it("prints its problem, solver and choices", function()
    local g, t = fit({ { 0, 0 }, { 1, 0 }, { 0, 1 }, { 1, 1 }, { 0.5, 0.4 } }, { 0, 1, 1, 3, 2 }, { lambda = "gcv" })
    for _, words in ipairs { "loss.squared(f(x) - y) + lambda * reg.smoothness(f)", "direct", "by gcv", "of 5 rows" } do
      assert.matches(words, tostring(t), 1, true)
    end
    assert.matches("kernel.thin_plate(), 5 centers in 2-D", tostring(g), 1, true)
    assert.equal("2 * reg.ridge(diff(v, 2))", tostring(2 * reg.ridge(diff(v, 2))))
  end)
end)

describe("an expression over large arrays", function()
  it("keeps their values through later writes and collections", function()
    local X, f, v = data.random(1):normal(6000, 2), space.linear(), variable(2)
    local y = X * { 1, 2 }
    local first, second = f(X), X * v
    X:set(1, 1, 1e6)
    local third = X * v
    X:set(2, 1, 1e6)
    assert.same({ 1e6, 1e6 }, { X:get(1, 1), X:get(2, 1) })
    X = nil -- luacheck: ignore 311
    collectgarbage()
    local s = minimize { loss.squared(first - y) + loss.squared(second - y) }
    require("tests.support").near({ s[f].coefficients[2], s[v][1] }, { 1, 1 }, 1e-12)
    assert.is_true(s[third][1] > 1e5 and s[third][2] < 100)
  end)
end)

describe("a sum of terms built in a loop", function()
  it("leaves each partial sum as it was", function()
    local v = variable(3000)
    local sums = { loss.squared(v[1] - 1) }
    for i = 2, 3000 do
      sums[i] = i % 2 == 0 and sums[i - 1] + loss.squared(v[i] - i) or loss.squared(v[i] - i) + sums[i - 1]
    end
    local s = minimize { sums[3000] + reg.ridge(v) } -- v[i] = i / 2, and each term is (i / 2)^2
    for _, n in ipairs { 10, 3000, 2, 11 } do
      assert.near(1, s[sums[n]] / (n * (n + 1) * (2 * n + 1) / 24), 1e-12)
    end
  end)
end)
