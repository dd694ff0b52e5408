local internal = require "batten.internal"
local registry = internal "losses.registry"
local support = require "tests.support"
local near, raises = support.near, support.raises

local soft = loss.custom {
  value = function(r) return sqrt(1 + r ^ 2) - 1 end,
  slope = function(r) return r / sqrt(1 + r ^ 2) end,
  curvature = function(r) return (1 + r ^ 2) ^ -1.5 end,
}

local function with(name, parameter)
  return function(r, options) return loss[name](r, parameter, options) end
end

-- Each loss as it is written, with its formula for one residual. The two that are no sums have one for all.
local cases = {
  { "squared", loss.squared, function(r) return r * r end },
  { "absolute", loss.absolute, math.abs },
  { "lp", with("lp", 1.3), function(r) return math.abs(r) ^ 1.3 end },
  { "lp", with("lp", 3.5), function(r) return math.abs(r) ^ 3.5 end },
  { "insensitive", with("insensitive", 0.4), function(r) return math.max(math.abs(r) - 0.4, 0) end },
  { "huber", with("huber", 0.6), function(r) return math.abs(r) <= 0.6 and r * r or 1.2 * math.abs(r) - 0.36 end },
  { "log_barrier", with("log_barrier", 9), function(r) return -81 * math.log(1 - (r / 9) ^ 2) end },
  {
    "quantile",
    function(r, options) return loss.quantile(r, 0, 0.8, options) end,
    function(r) return math.max(-0.8 * r, 0.2 * r) end,
  },
  { "custom", soft, function(r) return math.sqrt(1 + r * r) - 1 end },
  { "norm", loss.norm, whole = function(r, w) return math.sqrt(w:dot(r * r)) end },
  { "max", loss.max, whole = function(r, w) return abs(w * r):max() end },
}

describe("the losses", function()
  local rng = data.random(1)
  local A, b, w = rng:normal(30, 3), rng:normal(30), exp(0.5 * rng:normal(30))

  it("all have a case here", function()
    local covered = {}
    for _, case in ipairs(cases) do
      covered[case[1]] = true
    end
    for _, name in ipairs(registry) do
      assert.is_true(covered[name] or internal("losses." .. name).check ~= nil, name) -- see likelihood_spec.lua
    end
  end)

  for _, case in ipairs(cases) do
    local name, written = case[1], case[2]
    local formula = case.whole or function(r, weights) return weights:dot(r:map(case[3])) end

    it(name .. " has its formula's value", function()
      near(written(b), formula(b, data.ones(30)), 1e-11) -- rounding in a sum of 30
      near(written(b, { weights = w }), formula(b, w), 1e-11)
    end)

    it(name .. " is minimized: no step in any direction lowers the formula", function()
      local v, directions = variable(3), data.random(2)
      local s = minimize { written(A * v - b, { weights = w }) }
      near(s.objective, formula(A * s[v] - b, w), 1e-11)
      for i = 1, 200 do
        local moved = s[v] + 10 ^ -(1 + i % 5) * directions:normal(3)
        assert.is_true(formula(A * moved - b, w) >= s.objective * (1 - 1e-8)) -- the tolerance
      end
    end)

    it(name .. " takes a missing value or a zero weight as a deleted row", function()
      local v, holed, masked = variable(3), b:copy(), w:copy()
      holed[29], holed[30], masked[30] = 0 / 0, 1e9, 0
      local kept = data.linspace(1, 28, 28)
      local s = minimize { written(A * v - holed, { weights = masked }) + 0.1 * reg.ridge(v) }
      local t = minimize { written((A * v - b):take(kept), { weights = w:take(kept) }) + 0.1 * reg.ridge(v) }
      near(s[v], t[v], 1e-9) -- the same rows reach the solver
      assert.equal(30, #s[A * v])
    end)

    if name ~= "custom" then
      it(name .. " of plain values is missing if one of them is", function()
        local value = written { 1, 0 / 0 }
        assert.is_true(value ~= value)
      end)
    end
  end

  it("give the median, a quantile and the midrange of a sample", function()
    local m, y = variable(), { 3, 9, 1, 4, 7, 20, 5 }
    near(minimize { loss.absolute(m - y) }[m], 5, 1e-12)
    near(minimize { loss.quantile(m, y, 0.8) }[m], 9, 1e-12)
    near(minimize { loss.max(m - y) }[m], 10.5, 1e-12)
  end)

  it("refuse parameters that are out of range", function()
    raises(function() loss.lp(b, 0.5) end, "at least 1")
    raises(function() loss.insensitive(b, -1) end, "negative")
    raises(function() loss.huber(b, 0) end, "positive")
    raises(function() loss.log_barrier(b, 0) end, "positive")
    raises(function() loss.quantile(b, 0, 1) end, "between 0 and 1")
  end)
end)

describe("Huber's delta", function()
  local rng = data.random(3)
  local x = rng:uniform(200)
  local y = sin(6 * x) + 0.2 * rng:normal(200)
  for i = 1, 200, 25 do
    y[i] = 50
  end

  it("is 1.345 times the noise, whatever the outliers and whatever lambda", function()
    local f = space.spline()
    local path = sweep { loss.huber(f(x) - y) + auto() * reg.smoothness(f), values = { 1e-9, 1e3 } }
    near(path[1].delta, 1.345 * 0.2, 0.06) -- the scatter of a median of 200, and 4% of outliers
    assert.equal(path[1].delta, path[2].delta)
  end)

  it("stays positive on exact data", function()
    local f, line = space.linear(), 1 + 2 * x
    line[7] = 100
    local s = minimize { loss.huber(f(x) - line) }
    assert.is_true(s.delta > 0)
    near(s[f].coefficients, { 1, 2 }, 1e-8) -- the outlier pulls with delta
  end)
end)

describe("a custom loss", function()
  local y, m = data.random(4):normal(20), variable()
  local function squares(slope, curvature)
    return loss.custom {
      value = function(r) return r ^ 2 end,
      slope = slope,
      curvature = function() return curvature end,
    }
  end

  it("is refused if its slope is not the derivative of its value, in any unit", function()
    for _, unit in ipairs { 1e-8, 1, 1e8 } do
      local halved = squares(function(r) return r end, 1)
      raises(function() minimize { halved(m - unit * y) + reg.ridge(m) } end, "slope must be the derivative")
    end
  end)

  it("is refused if it is not convex", function()
    raises(function()
      minimize { squares(function(r) return 2 * r end, -2)(m - y) }
    end, "not convex")
  end)

  it("is accepted where its value is mostly rounding", function()
    near(minimize { soft(m - (5 + 1e-3 * y)) }[m], 5 + 1e-3 * y:mean(), 1e-7) -- nearly the squared loss
  end)
end)
