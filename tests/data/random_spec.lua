local helpers = require "tests.data.helpers"
local support = require "tests.support"
local near, raises = support.near, support.raises

-- xoshiro256++ seeded by splitmix64, written out in Lua's integers.
local function reference_uniforms(seed)
  local s = {}
  for i = 0, 3 do
    seed = seed + 0x9e3779b97f4a7c15
    local z = (seed ~ (seed >> 30)) * 0xbf58476d1ce4e5b9
    z = (z ~ (z >> 27)) * 0x94d049bb133111eb
    s[i] = z ~ (z >> 31)
  end
  local function rotate(x, bits) return (x << bits) | (x >> (64 - bits)) end
  return function()
    local result, shifted = rotate(s[0] + s[3], 23) + s[0], s[1] << 17
    s[2], s[3] = s[2] ~ s[0], s[3] ~ s[1]
    s[0], s[1], s[2], s[3] = s[0] ~ s[3], s[1] ~ s[2], s[2] ~ shifted, rotate(s[3], 45)
    return (result >> 11) * 2 ^ -53
  end
end

describe("data.random", function()
  it("draws uniform values by xoshiro256++", function()
    local draw, v = reference_uniforms(-7), data.random(-7):uniform(100)
    for i = 1, #v do assert.equal(draw(), v[i]) end
  end)

  it("draws normal values by the polar method", function()
    local draw, v, i = reference_uniforms(5), data.random(5):normal(2000), 1
    while i < #v do
      local x, y = 2 * draw() - 1, 2 * draw() - 1
      local s = x * x + y * y
      if s < 1 then
        local factor = math.sqrt(-2 * math.log(s) / s)
        near({ v[i], v[i + 1] }, { x * factor, y * factor }, 4e-15) -- a few ulps of values up to 4
        i = i + 2
      end
    end
  end)

  it("keeps its stream, bit for bit, on every vector unit", function()
    support.each_vector_unit(function()
      local rng = data.random(2024, 3)
      local pinned = { "0x1.bc1e592028398p-2", "-0x1.4aa0e99ffba6ep+1", "0x1.7ba3cbb81eeb9p+0" }
      assert.same(pinned, helpers.exact(rng:normal(100000):slice(99998)))
      assert.same({ 2, 4, 1, 6, 3, 5 }, rng:permutation(6):totable())
    end)
  end)

  it("gives the same values however they are asked for", function()
    local rng, all = data.random(1), data.random(1):normal(8)
    assert.equal(all[1], rng:normal())
    near(rng:normal(3), all:slice(2, 4), 0)
    near(rng:normal(2, 2):col(2), all:slice(7, 8), 0)
    assert.are_not.equal(data.random(1, 2):uniform(), data.random(2, 1):uniform())
  end)

  it("has the right moments and shuffles evenly, within five standard errors", function()
    local rng, n, counts = data.random(9), 200000, {}
    local z = rng:normal(n)
    near({ z:mean(), (z:std() - 1) * math.sqrt(2), ((z ^ 4):mean() - 3) / math.sqrt(96) }, { 0, 0, 0 }, 5 / n ^ 0.5)
    for _ = 1, 6000 do
      local order = tostring(rng:permutation(3))
      counts[order] = (counts[order] or 0) + 1
    end
    for _, count in pairs(counts) do near(count, 1000, 5 * 29) end
  end)

  it("needs a whole seed, and a colon", function()
    raises(function() data.random() end, "seed")
    raises(function() data.random(0.5) end, "whole")
    raises(function() data.random(1).normal(3) end, "colon")
  end)
end)
