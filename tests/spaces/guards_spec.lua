-- Kernel fits that defaults could get wrong without a word.
local support = require "tests.support"
local near, raises = support.near, support.raises

local function rms(v) return v:norm() / math.sqrt(#v) end

local function notes(s) return table.concat(s.notes, "\n") end

describe("a kernel fit", function()
  local rng = data.random(1)
  local u, v, e = rng:uniform(200), rng:uniform(200), 0.1 * rng:normal(200)

  it("to far clusters is right or refused, at every distance", function()
    local first = data.vector(data.linspace(1, 200, 200):map(function(i) return i <= 100 and 1 or 0 end))
    for _, power in ipairs { 2, 3, 5 } do
      for digits = 1, 6, 0.5 do
        local x = u + 10 ^ digits * first
        local ok, g = pcall(fit, x, sin(6 * u) + e, { kernel = kernel.polyharmonic(power) })
        if ok then near(rms(g(x) - sin(6 * u)), 0, 0.06) end
        assert.truthy(ok or digits > 1 and g:find "ill%-conditioned")
      end
    end
  end)

  it("names unlike units in minimize as in fit, unless a scale is given", function()
    local y = sin(6 * u) + v + e
    local function by_minimize(ratio, scale)
      local f = space.rbf(kernel.thin_plate(), { scale = scale })
      return minimize { loss.squared(f(u, ratio * v) - y) + auto() * reg.smoothness(f) }
    end
    local function by_fit(ratio, scale) return select(2, fit(data.columns { u, ratio * v }, y, { scale = scale })) end
    for _, run in ipairs { by_minimize, by_fit } do
      assert.equal("", notes(run(5)))
      assert.truthy(notes(run(30)):find "scale")
      assert.truthy(notes(run(1 / 90)):find "scale")
      raises(function() run(1e3) end, "scale")
      assert.equal("", notes(run(1e3, { 1, 1e3 })))
    end
  end)

  it("says when its tuned width runs far beyond the data", function()
    local function noted(y) return notes(select(2, fit(u, y, { kernel = kernel.matern(3 / 2) }))):find "tuned width" end
    assert.truthy(noted(100 * u + e))
    assert.falsy(noted(sin(12 * u) + e))
  end)
end)

describe("the solver for many sites", function()
  local rng = data.random(2)
  local X, T = rng:uniform(700, 2), rng:uniform(30, 2)
  local y = sin(6 * X:col(1)) * X:col(2) + 0.1 * rng:normal(700)

  it("agrees with the dense one under narrow kernels", function()
    for _, narrow in ipairs { kernel.gaussian(0.02), kernel.matern(5 / 2, 0.04), kernel.wendland(0.1) } do
      local g, s = fit(X, y, { kernel = narrow, solver = solver.krylov() })
      local exact, dense = fit(X, y, { kernel = narrow, solver = solver.direct() })
      near(s.lambda / dense.lambda, 1, 0.05)
      near(g:stderr(T) / exact:stderr(T), data.ones(30), 0.03)
    end
  end)

  it("takes Huber's loss with a delta far below the noise", function()
    local f = space.rbf(kernel.thin_plate())
    local objective = loss.huber(f(X) - y, 1e-5) + 3e-6 * reg.smoothness(f)
    local s = minimize { objective, solver = solver.krylov() }
    near(s[f](T), minimize({ objective })[f](T), 1e-3)
  end)
end)
