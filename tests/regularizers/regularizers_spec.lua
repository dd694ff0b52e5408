local support = require "tests.support"
local near, raises = support.near, support.raises

describe("a regularizer of plain values", function()
  it("has its formula's value", function()
    local e, weighted = { 1, -2, 2 }, { weights = { 4, 0, 3 } }
    near({ reg.ridge(e), reg.l1(e), reg.l2(e), reg.group(e, { "a", "b", "a" }) }, { 9, 5, 3, 2 + 5 ^ 0.5 }, 1e-14)
    near({ reg.ridge(e, weighted), reg.l1(e, weighted), reg.l2(e, weighted) }, { 16, 10, 4 }, 1e-14)
    near({ reg.tv(e), reg.tv(e, 2), reg.tv(e, { weights = { 2, 1 } }) }, { 7, 7, 10 }, 1e-14)
    local image = data.matrix { { 1, 4 }, { 5, 9 } }
    near(
      { reg.tv(image), reg.tv(image, { anisotropic = true }), reg.tv(image, { weights = 2 }) },
      { 14, 16, 28 },
      1e-14
    )
  end)

  it("is refused where it has no meaning", function()
    raises(function() reg.tv(variable(3), 3) end, "order 3", "has 3")
    raises(function() reg.tv(variable(3, 3), 2) end, "no order but 1")
    raises(function() reg.tv(space.spline()) end, "not defined for space.spline")
    raises(function() reg.group(variable(3), { 1, 2 }) end, "3 values but 2 labels")
    raises(function() reg.l1(space.linear(), { weights = 2 }) end, "multiply it by 2")
  end)
end)

describe("a regularizer of a vector", function()
  local v, y = variable(4), data.vector { 3, -4, 0.2, 0.1 }
  local function shrunk(term) return minimize { loss.squared(v - y) + term }[v] end

  it("shrinks as its closed form does", function()
    near(shrunk(2 * reg.l1(v, { weights = { 1, 2, 1, 0 } })), { 2, -2, 0, 0.1 }, 1e-12)
    near(shrunk(2 * reg.l2(v)), y * (1 - 1 / y:norm()), 1e-7) -- a cone has no exact polish
    near(shrunk(2 * reg.group(v, { 1, 1, 2, 2 })), { 2.4, -3.2, 0, 0 }, 1e-7)
    near(shrunk(2 * reg.tv(v)), { 2, -2, -0.35, -0.35 }, 1e-12)
  end)

  it(
    "makes a whole group exactly zero",
    function() near(shrunk(2 * reg.group(v, { 1, 1, 2, 2 })):slice(3, 4), { 0, 0 }, 0) end
  )
end)

describe("a regularizer of a function", function()
  local rng = data.random(1)
  local x, u = rng:uniform(60), rng:uniform(60)
  local y = 5 + sin(6 * x) + 0.1 * rng:normal(60)

  it("leaves the constant free", function()
    for _, f in ipairs {
      space.linear(),
      space.polynomial(3),
      space.fourier { terms = 2 },
      space.rbf(kernel.gaussian(0.1)),
    } do
      for _, name in ipairs { "l1", "l2" } do
        near(minimize { loss.squared(f(x) - y) + 1e4 * reg[name](f) }[f](0.3), y:mean(), 1e-7)
      end
    end
  end)

  it("sees standardized coefficients, whatever the columns' units", function()
    local f = space.linear { standardize = true }
    local function slopes(unit)
      return minimize { loss.absolute(f(unit * x, u / unit) - y) + 2 * reg.l1(f) }[f].coefficients
    end
    near(slopes(1e6) * data.vector { 1, 1e6, 1e-6 }, slopes(1), 1e-9)
  end)

  it("is total variation in the grid's own spacing", function()
    local f = space.grid { from = 0, to = 1, points = 21 }
    for k = 1, 3 do
      local s = minimize { loss.absolute(f(x) - y) + 0.05 ^ k * reg.tv(f, k) }
      near(s[reg.tv(f, k)] / (0.05 * abs(diff(s[f].coefficients, k) / 0.05 ^ k):sum()), 1, 1e-9)
    end
    local g = space.grid { from = 0, to = { 1, 2 }, points = { 5, 4 } }
    local s = minimize { loss.squared(g(x, 2 * u) - y) + 0.1 * reg.tv(g) }
    local z, total = s[g].coefficients, 0
    for node = 1, 20 do
      local across = node % 5 > 0 and (z[node + 1] - z[node]) / (1 / 4) or 0
      local up = node <= 15 and (z[node + 5] - z[node]) / (2 / 3) or 0
      total = total + math.sqrt(across ^ 2 + up ^ 2) / 6
    end
    near(s[reg.tv(g)], total, 1e-10)
  end)

  it("leaves a polynomial's zeros exact, also once saved and under a bound", function()
    local f = space.polynomial(6)
    local s = minimize { loss.squared(f(x) - y) + 0.1 * reg.l1(f) }
    local zeros = 1 - abs(sign(s[f].coefficients))
    assert.is_true(zeros:sum() > 0)
    support.with_file("json", "", function(path)
      data.write(path, s[f])
      near(data.read(path).coefficients, s[f].coefficients, 0)
    end)
    local bounded = minimize { loss.squared(f(x) - y), reg.l1(f):at_most(s[reg.l1(f)]) }
    assert.equal(0, zeros:dot(abs(bounded[f].coefficients)))
  end)
end)
