-- Every route through least squares against one plain dense solve. Tolerances allow for its normal equations.
local oracle = require "tests.linalg.oracle"
local by_route = require "tests.linalg.by_route"
local support = require "tests.support"
local near, raises = support.near, support.raises

describe("the back end", function()
  for _, name in ipairs { "dense", "banded", "sparse", "wide banded", "wide sparse" } do
    it(name .. " agrees with a dense solve on random weighted problems", function()
      for seed = 1, 12 do
        local rng, k, n = data.random(seed), 1 + seed % 3, 15 + 5 * seed
        local axes = { { from = 0, to = 1, points = 12 + 7 * seed % 30, periodic = seed % 4 == 0 } }
        local X, w, f = rng:uniform(n, 1), 0.5 + rng:uniform(n), oracle.grid(axes)
        local y, lambda = sin(6 * X:col(1)) + 0.2 * rng:normal(n), seed % 2 == 0 and auto() or 0.01 ^ k
        local s = by_route(name, { loss.squared(f(X) - y, { weights = w }) + lambda * reg.smoothness(f, k) })
        assert.matches(name:match "%a+$", tostring(s))
        local B, S = oracle.grid_design(axes, X), oracle.grid_penalty(axes, k)
        local function solve(at)
          return oracle.solve(oracle.diagonal(sqrt(w)) * B, sqrt(w) * y, at * S, axes[1].periodic and 1 or k)
        end
        local used = type(lambda) == "number" and lambda or s[lambda]
        local plain = solve(used)
        near(s[f].coefficients, plain.z, 1e-7)
        near({ s.objective, s.edf }, { plain.objective, plain.edf }, 1e-7)
        near(s[f]:stderr(X), plain.stderr(B), 1e-7)
        near(s[f]:sample(X:col(1):slice(1, 1), 4000, rng):std() / plain.stderr(B)[1], 1, 0.045) -- four standard errors
        if used ~= lambda then
          assert.is_true(plain.reml < math.min(solve(1.02 * used).reml, solve(used / 1.02).reml))
        end
      end
    end)
  end
end)

describe("a Tikhonov problem", function()
  for _, shape in ipairs { { 30, 8 }, { 150, 60 }, { 8, 30 }, { 20, 140 } } do
    it(("of %d by %d agrees with a dense solve"):format(shape[1], shape[2]), function()
      local rng, n, p = data.random(shape[1]), shape[1], shape[2]
      local A, v, L, prior = rng:normal(n, p), variable(p), rng:normal(p - 3, p), rng:normal(p)
      local b = A * sin(data.linspace(0, 3, p)) + 0.3 * rng:normal(n)
      local cases = {
        { v, data.eye(p), 0 },
        { diff(v, 2), oracle.difference(p, 2), 2 },
        { L * v, L, 3 },
        { diff(v):slice(1, p - 3), oracle.difference(p, 1):take(data.linspace(1, p - 3, p - 3)), 3 },
      }
      for _, case in ipairs(cases) do
        local lambda, S = auto "reml", case[2]:t() * case[2]
        local s, plain = minimize { loss.squared(A * v - b) + 0.7 * reg.ridge(case[1]) }, oracle.solve(A, b, 0.7 * S)
        near(s[v], plain.z, 1e-8)
        near({ s.objective, s.edf }, { plain.objective, plain.edf }, 1e-8)
        s = minimize { loss.squared(A * v - b) + lambda * reg.ridge(case[1]) }
        local function reml(at) return oracle.solve(A, b, at * S, case[3]).reml end
        if #s.notes == 0 then
          assert.is_true(reml(s[lambda]) < math.min(reml(1.1 * s[lambda]), reml(s[lambda] / 1.1)))
        end
      end
      near(
        minimize { loss.squared(A * v - b) + reg.ridge(v - prior) }[v],
        prior + oracle.solve(A, b - A * prior, data.eye(p)).z,
        1e-9
      )
    end)
  end

  it("keeps its degrees of freedom when it is wide and nearly interpolates", function()
    local rng, v, D = data.random(2), variable(400), oracle.difference(400, 1)
    local A, b = rng:normal(20, 400), rng:normal(20)
    local U, gains = (A * (D:t() * D + 1e-4 * data.eye(400)):solve(A:t())):svd()
    for _, lambda in ipairs { 1, 1e-3 } do
      local s = minimize { loss.squared(A * v - b) + lambda * (reg.ridge(diff(v)) + 1e-4 * reg.ridge(v)) }
      local slack = lambda / (gains + lambda)
      near((20 - s.edf) / slack:sum(), 1, 1e-5) -- edf has 13 digits, and is within 1e-7 of 20
      near(s.sigma / math.sqrt(loss.squared(slack * (U:t() * b)) / slack:sum()), 1, 1e-5)
    end
  end)

  it("is truncated by solver.svd", function()
    local v = variable(3)
    local s = minimize { loss.squared(oracle.diagonal { 2, 1, 1e-9 } * v - 1), solver = solver.svd { rcond = 1e-6 } }
    near(s[v], { 0.5, 1, 0 }, 1e-12)
    near(s.edf, 2, 1e-12)
  end)
end)

describe("equalities", function()
  local p, rng = 130, data.random(4)
  local v, D = variable(p), oracle.difference(p, 2)
  local y, S = sin(data.linspace(0, 6, p)) + 0.2 * rng:normal(p), D:t() * D
  local picks, R, eye = data.linspace(1, 129, 65), rng:normal(3, p), data.eye(p)
  local cases = {
    { "one value", { v[5]:equals(0) }, eye:take { 5 }, 1 },
    { "many values", { v:take(picks):equals(0) }, eye:take(picks), 0 },
    { "redundant values", { v[5]:equals(0), v[9]:equals(0), (v[5] + v[9]):equals(0) }, eye:take { 5, 9 }, 0 },
    { "a long sum", { v:sum():equals(0) }, data.ones(1, p), 1 },
    { "a long sum, twice", { v:sum():equals(0), v:mean():equals(0) }, data.ones(1, p), 1 },
    { "dense rows", { (R * v):equals(0) }, R, 0 },
  }
  for _, case in ipairs(cases) do
    it("confine the problem and its REML to their null space: " .. case[1], function()
      local Z, lambda = oracle.null_space(case[3]), auto()
      local function solve(at) return oracle.solve(Z, y, at * Z:t() * S * Z, case[4]) end
      for _, fixed in ipairs { 1e-4, 3, 1e6 } do
        local s, plain =
          minimize { loss.squared(v - y) + fixed * reg.ridge(diff(v, 2)), table.unpack(case[2]) }, solve(fixed)
        near(s[v], Z * plain.z, 1e-7)
        near(s.edf, plain.edf, 1e-5) -- the factor holds equalities as heavy rows
      end
      local chosen = minimize { loss.squared(v - y) + lambda * reg.ridge(diff(v, 2)), table.unpack(case[2]) }[lambda]
      assert.is_true(solve(chosen).reml < math.min(solve(1.05 * chosen).reml, solve(chosen / 1.05).reml) + 1e-3)
    end)
  end

  it("hold for a sum over a long vector", function()
    local u, b = variable(20000), rng:normal(20000)
    near(minimize { loss.squared(u - b), u:sum():equals(7) }[u], b + (7 - b:sum()) / 20000, 1e-12)
  end)

  it("hold on a spline and on a 2-D grid under any lambda", function()
    local X, f, g = rng:uniform(p, 2), space.spline(), space.grid { from = 0, to = 1, points = 15 }
    for _, lambda in ipairs { 1e-9, 1, 1e12, auto(), auto "gcv", auto "cv" } do
      local s =
        minimize { loss.squared(f(X:col(1)) - y) + lambda * reg.smoothness(f), f { 0, 0.5, 1 }:equals { 1, 0, 1 } }
      near(s[f] { 0, 0.5, 1 }, { 1, 0, 1 }, 1e-8)
      near(
        minimize { loss.squared(g(X) - y) + lambda * reg.smoothness(g), g(0.3, 0.3):equals(2) }[g](0.3, 0.3),
        2,
        1e-8
      )
    end
  end)

  it("may force the whole answer to zero", function()
    local c = variable()
    near(minimize { loss.squared(c - y), (3 * c):equals(0) }[c], 0, 1e-15)
    near(minimize { loss.squared(v - y), v:equals(0) }[v], 0 * y, 1e-15)
  end)

  it(
    "alone give the point of least norm",
    function()
      near(minimize { reg.ridge(v), (R * v):equals { 1, 2, 3 } }[v], R:t() * (R * R:t()):solve { 1, 2, 3 }, 1e-10)
    end
  )

  it("that contradict each other are reported", function()
    for _, pair in ipairs {
      { v[1]:equals(0), v[1]:equals(1) },
      { v:sum():equals(0), v:mean():equals(1) },
      { v[2]:equals(0), (0 * v[1]):equals(1) },
    } do
      raises(function() minimize { loss.squared(v - y), pair[1], pair[2] } end, "backends_spec", "infeasible")
      assert.equal("infeasible", minimize { loss.squared(v - y), pair[1], pair[2], strict = false }.status)
    end
  end)
end)

describe("the banded factorization", function()
  it("stays inside its triangle under an infinite weight", function()
    local internal = require "batten.internal"
    local A = internal("linalg.operator").stack {
      internal("linalg.operator").difference(5, 3),
      internal("linalg.operator").identity(5),
    }
    local scale = data.ones(7)
    scale[2] = math.huge
    local R = internal("linalg.band").qr(A, data.ones(7), 4, scale)
    assert.is_true(R:sum() ~= R:sum()) -- the sanitizers see the rest
  end)
end)
