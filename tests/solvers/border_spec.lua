-- The kernel back end with a dense border, against the same problem on a plain basis. Naming the sites as the centers
-- asks for that basis.
local support = require "tests.support"
local near = support.near

local n, rng = 400, data.random(3)
local X, Z, t, w = rng:uniform(n, 2), rng:normal(n, 2), rng:uniform(n), exp(0.3 * rng:normal(n))
for j = 1, 2 do
  X:set(2, j, X:get(1, j))
end
local y = sin(4 * X:col(1)) * X:col(2) + Z * data.vector { 1, -2 } + cos(5 * t) + 0.1 * rng:normal(n)
local S, corner = rng:uniform(6, 2), data.columns { { 0.5 }, { 1.1 } }

-- Each returns the objective and constraints, and the other function with sites for it.
local problems = {
  ["linear terms"] = function(f, lambda)
    local g = space.linear()
    return { loss.squared(f(X) + g(Z) - y, { weights = w }) + lambda * reg.smoothness(f) }, g, Z:slice(1, 6)
  end,
  ["linear terms that carry the constant"] = function(f, lambda)
    local g = space.linear()
    return { loss.squared(g(Z) + f(X) - y, { weights = w }) + lambda * reg.smoothness(f) }, g, Z:slice(1, 6)
  end,
  ["a spline"] = function(f, lambda)
    local g, h = space.spline { knots = 12 }, space.linear()
    return { loss.squared(f(X) + g(t) + h(Z) - y) + lambda * reg.smoothness(f) + 0.01 * reg.smoothness(g) }, g, S:col(1)
  end,
  ["equalities at a site, off the sites and on a sum"] = function(f, lambda)
    local g = space.linear()
    local objective = loss.squared(f(X) + g(Z) - y) + lambda * reg.smoothness(f)
    local tie = (f(X:slice(7, 7)) + g(Z:slice(3, 3))):equals(0.3)
    return { objective, f(corner):equals(1), tie, f(X:slice(11, 30)):mean():equals(0.2) }, g, Z:slice(1, 6)
  end,
  ["Huber's loss"] = function(f, lambda)
    local g = space.linear()
    return { loss.huber(f(X) + g(Z) - y, 0.7) + lambda * reg.smoothness(f) }, g, Z:slice(1, 6)
  end,
}

local function solve(state, lambda, options, which)
  local f = space.rbf(kernel.thin_plate(), options)
  local spec, g, at = state(f, lambda)
  spec.solver = which
  local s = minimize(spec)
  return s, s[f], s[g], at
end

describe("the kernel back end keeps", function()
  for name, state in pairs(problems) do
    it(name .. ", and gives the plain basis's answer", function()
      local s, f, g, at = solve(state, 0.05)
      local p, pf, pg = solve(state, 0.05, { centers = f.centers })
      assert.matches("%(kernel", tostring(s))
      assert.matches("%(dense", tostring(p))
      near(f(S), pf(S), 1e-7)
      near(g(at), pg(at), 1e-7)
      near({ s.objective / p.objective, s.edf / p.edf }, { 1, 1 }, 1e-5)
      -- Between the centers a plain basis lacks what the prior allows there.
      near(f:stderr(X:slice(3, 9)), pf:stderr(X:slice(3, 9)), 1e-5)
      near(g:stderr(at), pg:stderr(at), 1e-5)
      near(f:sample(S, 3000, rng):row(1):std() / f:stderr(S)[1], 1, 0.052) -- four standard errors
    end)

    it(name .. ", and chooses its lambda", function()
      for _, rule in ipairs(name:find "Huber" and { "reml" } or { "reml", "gcv", "loo", "cv" }) do
        local s, f = solve(state, auto(rule))
        near(s.lambda / solve(state, auto(rule), { centers = f.centers }).lambda, 1, 0.02)
      end
    end)

    it(name .. " on very many sites", function()
      local s, f, g, at = solve(state, auto(), nil, solver.krylov())
      local exact = solve(state, auto())
      local p, pf, pg = solve(state, s.lambda)
      assert.equal("krylov", s.solver)
      near(s.lambda / exact.lambda, 1, name:find "Huber" and 0.1 or 0.05) -- its rounds are on estimated fits
      near(f(S), pf(S), 1e-4) -- a residual of 1e-6, in the mean
      near(g(at), pg(at), 1e-4)
      near(s.edf / p.edf, 1, 0.03)
      near(f:stderr(S) / pf:stderr(S), data.ones(6), 0.05)
      near(g:stderr(at) / pg:stderr(at), data.ones(6), 0.05)
    end)
  end

  it("linear terms under the absolute loss, and an equality", function()
    local function state(f)
      local g = space.linear()
      return { loss.absolute(f(X) + g(Z) - y) + reg.smoothness(f), f(X:slice(5, 5)):equals(0) }, g
    end
    local s, f, g = solve(state)
    local _, pf, pg = solve(state, nil, { centers = f.centers })
    assert.matches("%(kernel", tostring(s))
    near(f(S), pf(S), 1e-6)
    near(g.coefficients, pg.coefficients, 1e-6)
  end)

  it("a column that its polynomial has too, and says so", function()
    local f, g = space.rbf(kernel.thin_plate()), space.linear()
    local s = minimize { loss.squared(f(X) + g(X:col(1), t) - y) + reg.smoothness(f) }
    local h = space.linear()
    near(s.objective, minimize { loss.squared(f(X) + h(t) - y) + reg.smoothness(f) }.objective, 1e-8)
    assert.matches("lost rank", table.concat(s.notes))
  end)

  it("its errors in a file", function()
    local _, f = solve(problems["equalities at a site, off the sites and on a sum"], 0.05)
    local read = support.with_file("json", "", function(path)
      data.write(path, f)
      return data.read(path)
    end)
    near(read:stderr(S), f:stderr(S), 1e-12)
    near(read:stderr(corner), { 0 }, 1e-5) -- the root of a variance's rounding
  end)
end)
