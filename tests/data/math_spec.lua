local helpers = require "tests.data.helpers"
local support = require "tests.support"
local near, raises = support.near, support.raises

local EPSILON = 2 ^ -52

-- Within `ulps` of Lua's own result, at every element of a short array and at samples of a long one.
local function agrees(result, expected_at, ulps)
  for i = #result, 1, -(#result // 97 + 1) do
    near(result[i], expected_at(i), ulps * EPSILON * math.abs(expected_at(i)))
  end
end

describe("arithmetic and functions", function()
  local operators = {
    { function(a, b) return a + b end, 0 },
    { function(a, b) return a - b end, 0 },
    { function(a, b) return a * b end, 0 },
    { function(a, b) return a / b end, 0 },
    { function(a, b) return a ^ b end, 2 },
    { function(a, b) return -a + b end, 0 },
  }
  local functions = {
    [sin] = math.sin,
    [cos] = math.cos,
    [exp] = math.exp,
    [log] = math.log,
    [sqrt] = math.sqrt,
    [tanh] = function(x) return 1 - 2 / (math.exp(2 * x) + 1) end,
  }

  it("agree with Lua's on every vector unit, at lengths with and without threads", function()
    local rng = data.random(1)
    support.each_vector_unit(function()
      for _, n in ipairs { 1, 7, 8, 33, 140001 } do
        local x, y = rng:uniform(n) * 5 + 1, rng:normal(n)
        for _, case in ipairs(operators) do
          local op, ulps = case[1], case[2]
          agrees(op(x, y), function(i) return op(x[i], y[i]) end, ulps)
          agrees(op(2.5, y), function(i) return op(2.5, y[i]) end, ulps)
          for _, c in ipairs { -1, 0.5, 1, 2, 3, 4, 2.7 } do
            agrees(op(x, c), function(i) return op(x[i], c) end, ulps)
          end
        end
        -- tanh is good to 3.5 ulp, and the reference to 1 or 2.
        for ours, theirs in pairs(functions) do
          agrees(ours(x), function(i) return theirs(x[i]) end, 5)
        end
      end
    end)
  end)

  it("take numbers and lists, and keep NaN", function()
    assert.same({ 2, -1, 0 }, { abs(-2), sign(-3), sign(0) })
    assert.same({ "0x1p+0", "NaN" }, helpers.exact(sign { 0.1, 0 / 0 }))
    assert.same({ 4, 6 }, ({ 1, 2 } + data.vector { 3, 4 }):totable())
    assert.same({ { 2, 4 } }, data.matrix { { 1, 2 } }:map(function(x) return 2 * x end):totable())
  end)

  it("multiply as matrices only with a matrix on the left", function()
    local A = data.matrix { { 1, 2 }, { 3, 4 }, { 5, 6 } }
    assert.same({ 5, 11, 17 }, (A * { 1, 2 }):totable())
    assert.same({ { 35, 44 }, { 44, 56 } }, (A:t() * A):totable())
    assert.same({ { 1, 4 }, { 9, 16 }, { 25, 36 } }, A:times(A):totable())
  end)

  it("give the sizes that do not match", function()
    raises(function() return data.ones(3) + data.ones(4) end, "vector of 3", "vector of 4", "math_spec.lua")
    raises(function() return data.ones(3, 2) * data.ones(3, 2) end, "3 by 2", "times")
    raises(function() data.ones(3):dot { 1 } end, "3", "1")
    raises(function() sin "1" end, "sin", "string")
    raises(function() log(8, 2) end, "base")
    raises(function()
      data.ones(2):map(function() end)
    end, "element 1")
  end)

  it("leave a symbolic operand to do the work", function()
    local v, meta = data.ones(2), { __symbolic = true, __index = {} }
    local function echo(...) return { ... } end
    for _, event in ipairs { "add", "sub", "mul", "div", "pow", "diff", "convolve" } do
      meta["__" .. event] = echo
    end
    meta.__index.dot, meta.__index.times = echo, echo
    local e = setmetatable({}, meta)
    for _, got in ipairs { v + e, v - e, v * e, v / e, v ^ e } do
      assert.is_true(got[1] == v and got[2] == e)
    end
    for _, got in ipairs { v:dot(e), v:times(e), diff(e, v), convolve(e, v) } do
      assert.is_true(got[1] == e and got[2] == v)
    end
    raises(function() abs(e) end, "affine")
  end)
end)

describe("diff and convolve", function()
  it("differences down each column", function()
    assert.same({ 3, 5, 7 }, diff { 1, 4, 9, 16 }:totable())
    assert.same({ { 2, 0 } }, diff({ { 1, 1 }, { 4, 2 }, { 9, 3 } }, 2):totable())
    assert.same({ { 1, 2 }, {} }, { diff({ 1, 2 }, 0):totable(), diff({ 1, 2 }, 5):totable() })
    near(diff(data.linspace(1, 100, 100) ^ 3, 3), data.ones(97) * 6, 0)
  end)

  it("flips the taps, and is zero beyond the ends", function()
    local roll = helpers.dice(2)
    for _, size in ipairs { { 1, 1 }, { 2, 9 }, { 5, 3 }, { 2100, 7 } } do
      local x, taps, expected = {}, {}, {}
      for i = 1, size[1] do
        x[i] = roll(9)
      end
      for k = 1, size[2] do
        taps[k] = roll(9)
      end
      for i = 1, #x do
        expected[i] = 0
        for k = 1, #taps do
          expected[i] = expected[i] + taps[k] * (x[i + (#taps + 1) // 2 - k] or 0)
        end
      end
      near(convolve(x, taps), expected, 0)
    end
    local taps = { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }
    near(convolve({ { 0, 0, 0 }, { 0, 1, 0 }, { 0, 0, 0 } }, taps), taps, 0)
    raises(function() convolve({ 1, 2 }, { 1, 1 }) end, "odd")
  end)
end)

describe("reductions", function()
  it("match closed forms on every vector unit", function()
    support.each_vector_unit(function()
      for _, n in ipairs { 2, 31, 32, 1001, 140000 } do
        local v = data.random(n):permutation(n)
        local sum, squares = n * (n + 1) / 2, n * (n + 1) * (2 * n + 1) / 6
        assert.same({ sum, sum / n, sum / n, 1, n }, { v:sum(), v:mean(), v:median(), v:min(), v:max() })
        assert.same({ squares, sum, n }, { v:dot(v), (-v):norm(1), (-v):norm(math.huge) })
        near({ v:norm() ^ 2 / squares, v:norm(3) ^ 3 / sum ^ 2, v:std() ^ 2 * 6 / sum }, { 1, 1, 1 }, 16 * EPSILON)
      end
    end)
  end)

  it("are NaN wherever the NaN is", function()
    support.each_vector_unit(function()
      for _, place in ipairs { { 1, 1 }, { 70, 1 }, { 70, 30 }, { 70, 70 }, { 140000, 99999 } } do
        local v = data.ones(place[1])
        v[place[2]] = 0 / 0
        for _, name in ipairs { "sum", "mean", "median", "std", "min", "max", "norm" } do
          helpers.is_nan(v[name](v))
        end
        for _, p in ipairs { 1, 3, math.huge } do
          helpers.is_nan(v:norm(p))
        end
      end
    end)
  end)

  it("lose nothing to cancellation or range", function()
    assert.equal(2, data.vector { 1, 1e100, 1, -1e100 }:sum())
    assert.same({ 0.1, 0 }, { (data.ones(1003) * 0.1):mean(), (data.ones(1003) * 0.1):std() })
    assert.equal(1, (data.vector { 1, 2, 3 } + 1e15):std())
    assert.same({ 1e308, 1e308 }, { data.vector { 1e308, 1e308 }:mean(), data.vector { 1e308, 1e308 }:median() })
    for _, unit in ipairs { 2 ^ 1000, 2 ^ -1070 } do
      assert.equal(5 * unit, (data.vector { 3, 4 } * unit):norm())
    end
    assert.same({ 1 / 0, 1 / 0 }, { data.vector { 1, 1 / 0 }:sum(), data.vector { 1, -1 / 0 }:norm() })
    raises(function() data.ones(2):norm(0.5) end, "at least 1")
  end)

  it("find the median among ties and infinities, and leave the array alone", function()
    local roll = helpers.dice(3)
    for _ = 1, 200 do
      local list = {}
      for i = 1, 2 * roll(20) - 1 do
        list[i] = ({ -1 / 0, -1, 0, 0, 2, 1 / 0 })[roll(6)]
      end
      local v = data.vector(list)
      local median = v:median()
      assert.same(list, v:totable())
      table.sort(list)
      assert.equal(list[(#list + 1) // 2], median)
    end
  end)
end)

describe("everyday arithmetic", function()
  it("clips, and leaves missing values missing", function()
    assert.equal("[0, 0.5, NaN, 1]", tostring(clip({ -2, 0.5, 0 / 0, math.huge }, 0, 1)))
    assert.same({ { -5, 1 } }, clip({ { -5, 5 } }, nil, 1):totable())
    assert.equal(0, clip(-2, 0))
    raises(function() clip(1, 2, 1) end, "above")
    raises(function() clip(1, 0 / 0) end, "NaN")
    raises(function() clip(variable(), 0, 1) end, "at_least")
  end)

  it("counts non-zeros", function()
    local A = data.matrix { { 0, -1e-9 }, { 2, -0.0 } }
    assert.same({ 2, 1, 0 }, { A:nonzeros(), A:nonzeros(1e-9), data.zeros(0):nonzeros() })
    assert.equal("[NaN]", tostring(data.vector { data.vector({ 1, 0 / 0 }):nonzeros() }))
    raises(function() A:nonzeros(-1) end, "at least 0")
  end)

  it("tells how to write an outer product", function()
    local u, v = data.vector { 1, 2 }, data.vector { 3, 4 }
    raises(function() return u * v:t() end, "data.columns{ u } * v:t()")
    assert.same({ { 3, 4 }, { 6, 8 } }, (data.columns { u } * v:t()):totable())
  end)

  it("keeps dates under the addition of seconds alone", function()
    local days = data.dates { 0, data.day }
    assert.equal("[1970-01-08, 1970-01-09]", tostring(days + 7 * data.day))
    assert.equal("[1970-01-02, 1970-01-02]", tostring({ data.day, 0 } + days))
    for _, seconds in ipairs { days - days[1], (days + days) / 2, 1 * days } do
      assert.equal("[0, 86400]", tostring(seconds))
    end
    local v = variable(2)
    assert.equal("[0, 86400]", tostring(minimize({ loss.squared(v) })[days - v]))
  end)
end)
