local support = require "tests.support"
local near = support.near

local function by_kernel(s) return tostring(s):find "%(kernel;" ~= nil end

describe("the kernel back end of the interior-point method", function()
  local rng, n = data.random(1), 210
  local x, y, w, between = rng:uniform(n), rng:uniform(n), 0.5 + rng:uniform(n), rng:uniform(20, 2)
  x[2], y[2] = x[1], y[1]
  local truth = sin(4 * x) * cos(3 * y)
  local z = truth + 0.1 * rng:normal(n)
  for i = 1, n, 17 do
    z[i] = z[i] + 3
  end

  for _, k in ipairs { kernel.thin_plate(), kernel.matern(1.5, 0.3) } do
    for name, parameter in pairs { huber = 0.1, lp = 1, insensitive = 0.1 } do
      it(("agrees with the dense one for %s under loss.%s"):format(k, name), function()
        local f = space.rbf(k)
        local objective = loss[name](f(x, y) - z, parameter, { weights = w }) + 0.05 * reg.smoothness(f)
        -- Only the dense back end takes a constraint; this one is far from active.
        local s, t = minimize { objective }, minimize { objective, f(0.5, 0.5):at_most(100) }
        assert.same({ true, false }, { by_kernel(s), by_kernel(t) })
        near(s[f](between), t[f](between), 1e-7) -- both end on the exact active set
        near({ s.objective / t.objective, s[reg.smoothness(f)] / reg.smoothness(t[f]) }, { 1, 1 }, 1e-7)
        near(s.edf, t.edf, 1e-2)
      end)
    end
  end

  it("chooses a good lambda, and the same fit in any units", function()
    local function fitted(unit)
      local f = space.rbf(kernel.thin_plate())
      local e = f(unit * (x + 7), unit * y)
      local s = minimize { loss.absolute(e - z / unit) + auto() * reg.smoothness(f) }
      assert.is_true(by_kernel(s))
      return s[e] * unit
    end
    local found = fitted(1)
    assert.is_true((found - truth):std() < 0.06) -- the noise is 0.1, and 0.7 with the outliers
    near(fitted(1e5), found, 1e-4)
  end)

  it("leaves to the dense one what it cannot do", function()
    local f = space.rbf(kernel.thin_plate())
    assert.matches("lost rank", minimize { loss.absolute(f(x, 2 * x) - z) + reg.smoothness(f) }.notes[1])
    local g = space.rbf(kernel.custom { value = function(r) return -exp(-r) end })
    support.raises(function() minimize { loss.absolute(g(x, y) - z) + reg.smoothness(g) } end, "positive definite")
  end)
end)
