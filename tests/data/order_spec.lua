-- Order statistics, masks, reductions along an axis, and random counts and designs.
local helpers = require "tests.data.helpers"
local support = require "tests.support"
local exact, near, raises = helpers.exact, support.near, support.raises

local NAN = 0 / 0

describe("ordering", function()
  it("is stable, with missing values of either sign last, at every size", function()
    local rng = data.random(1)
    for _, n in ipairs { 0, 1, 20, 300, 60000 } do
      local v = rng:integers(n, 50) - 25 + 0 * log(rng:normal(n) + 1)
      v = v * sign(rng:normal(n))
      local order, sorted = v:argsort(), v:sort()
      assert.equal(n, #order:unique())
      for k = 2, n do
        local a, b = v[order[k - 1]], v[order[k]]
        local are_same = a == b or a ~= a and b ~= b
        assert(are_same and order[k - 1] < order[k] or a < b or a == a and b ~= b, k)
        assert(sorted[k] == b or b ~= b)
      end
    end
    raises(function() data.eye(2):sort() end, "data.sort")
  end)

  it("finds distinct values and extremes", function()
    local v = data.vector { NAN, 2, -1 / 0, 2, -NAN, 7, 7 }
    assert.same(exact { -1 / 0, 2, 7, NAN }, exact(v:unique()))
    assert.same({ 3, 6 }, { v:argmin(), v:argmax() })
    assert.same({ 2, 3 }, { data.matrix({ { 1, 2, 3 }, { 4, 5, 0 } }):argmin() })
    raises(function() data.vector({ NAN }):argmin() end, "only missing")
    raises(function() data.zeros(0):argmax() end, "empty")
    assert.equal("[1970-01-01, 1970-01-02]", tostring(data.dates({ 86400, 0, 0 }):unique()))
  end)

  it("interpolates quantiles", function()
    local v = data.vector { 10, 0, 30, 70 }
    near(v:quantile { 0, 0.1, 0.5, 2 / 3, 1 }, { 0, 3, 20, 30, 70 }, 1e-14)
    assert.same({ 0, 1 / 0 }, { data.vector({ -1e308, 1e308 }):quantile(0.5), data.vector({ 1, 1 / 0 }):quantile(0.5) })
    helpers.is_nan(data.vector({ 1, NAN }):quantile(0))
    helpers.is_nan(data.zeros(0):quantile(0.5))
    raises(function() v:quantile(90) end, "0 to 1", "90")
  end)
end)

describe("an array", function()
  it("reduces along either axis as its rows and columns do", function()
    local A = data.random(2):normal(37, 5)
    for _, name in ipairs { "sum", "mean", "std", "min", "max" } do
      local reduce = A[name]
      assert.same({ 5, 37 }, { #reduce(A, 1), #reduce(A, 2) })
      near({ reduce(A, 1)[4], reduce(A, 2)[30] }, { reduce(A:col(4)), reduce(A:row(30)) }, 1e-14)
      raises(function() reduce(A, 3) end, name, "axis")
    end
    near(data.zeros(0, 2):sum(1), { 0, 0 }, 0)
  end)

  it("has running sums that lose nothing to cancellation", function()
    near(data.vector({ 1e20, 1, -1e20 }):cumsum(), { 1e20, 1e20, 1 }, 0)
    near(data.ones(2, 2):cumsum(), { { 1, 1 }, { 2, 2 } }, 0)
  end)

  it("gives masks, in which a missing value passes neither comparison", function()
    local v = data.vector { 1, NAN, 3, 2 }
    near({ v:above(2), v:below(2), v:missing() }, { { 0, 0, 1, 0 }, { 1, 0, 0, 0 }, { 0, 1, 0, 0 } }, 0)
    near(v:above { 0, 0, 5, 1 }, { 1, 0, 0, 1 }, 0)
    raises(function() v:above "2020-01-01" end, "data.date")
  end)

  it("is reshaped column by column", function()
    near(data.matrix({ { 1, 2, 3 }, { 4, 5, 6 } }):reshape(3, 2), { { 1, 5 }, { 4, 3 }, { 2, 6 } }, 0)
    raises(function() data.ones(6):reshape(4, 2) end, "vector of 6", "4 by 2")
  end)

  it("goes through functions that keep their accuracy in the tails", function()
    local x = data.random(3):normal(19)
    near(tan(x) / x:map(math.tan), data.ones(19), 1e-15)
    near(atan(x), x:map(math.atan), 1e-15)
    near({ floor { -0.5, 1e17, 2.9 }, round { -1.5, 0.49999999999999994, 2.5 } }, { { -1, 1e17, 2 }, { -2, 0, 2 } }, 0)
    near(logistic { -1 / 0, 0, 800 }, { 0, 0.5, 1 }, 0)
    near({ logistic(-700) / math.exp(-700), normal_cdf(-30) / 4.906713927148187e-198 }, { 1, 1 }, 1e-12)
    for _, f in ipairs { tan, atan, floor, round, logistic, normal_cdf } do
      helpers.is_nan(f(NAN))
    end
  end)
end)

describe("a generator", function()
  it("draws counts with Poisson's probabilities", function()
    local n = 200000
    for _, mean in ipairs { 0.2, 9.9, 10, 37.5, 900 } do
      local counts, log_p, cumulative = data.random(4):poisson(mean * data.ones(n)), -mean, 0
      for k = 0, 2 * mean + 5 do
        cumulative = cumulative + math.exp(log_p)
        log_p = log_p + math.log(mean / (k + 1))
        near(counts:below(k + 0.5):mean(), cumulative, 1.95 / math.sqrt(n)) -- Kolmogorov's bound at 0.001
      end
    end
    local large = data.random(4):poisson(1e12 * data.ones(n))
    near({ (large:mean() - 1e12) / 1e6, large:std() / 1e6 }, { 0, 1 }, 4 / math.sqrt(n))
    assert.same(exact { 0, NAN }, exact(data.random(1):poisson { 0, NAN }))
    assert.equal(0, data.random(1):poisson(0))
    raises(function() data.random(1):poisson { 1, -2 } end, "-2")
  end)

  it("draws whole numbers evenly", function()
    local v = data.random(5):integers(60000, 6)
    near(v:unique(), { 1, 2, 3, 4, 5, 6 }, 0)
    near(v:mean(), 3.5, 0.03) -- four standard errors
    raises(function() data.random(1):integers(3, 0) end, "from 1")
  end)

  it("draws a Latin hypercube with independent columns", function()
    local X = data.random(6):latin(1000, 3)
    for j = 1, 3 do
      near(floor(1000 * X:col(j)):sort(), data.linspace(0, 999, 1000), 0)
    end
    near((X:col(1) - 0.5):dot(X:col(2) - 0.5) * 12 / 1000, 0, 4 / math.sqrt(1000))
  end)
end)
