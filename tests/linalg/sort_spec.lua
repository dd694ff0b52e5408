local arrays = require "batten.internal" "linalg.arrays"

describe("the order of a long vector", function()
  local n = 51000
  local u = data.random(1):normal(n)
  local cases = { { "random", u }, { "tied", sign(u) }, { "constant", 0 * u }, { "falling", data.linspace(1, 0, n) } }
  for _, case in ipairs(cases) do
    it("sorts it, and keeps ties as they came: " .. case[1], function()
      local order = arrays.order(case[2])
      local rises = diff(case[2]:take(order))
      assert.is_true(rises:min() >= 0)
      assert.is_true((2 * sign(rises) + sign(diff(order))):min() > 0) -- so no index comes twice
    end)
  end
end)

describe("a long list of rows", function()
  it("is taken, and summed back to where it came from", function()
    local n, sites = 150000, data.random(2):uniform(150000)
    local order = arrays.order(sites)
    assert.equal(0, (arrays.accumulate(sites:take(order), order, n) - sites):norm())
    local f = space.spline { knots = 30 }
    local g = minimize { loss.squared(f(sites) - 1 - 2 * sites) }[f]
    assert.near(1.6, g(0.3), 1e-10)
  end)
end)
