local internal = require "batten.internal"
local support = require "tests.support"

local arrays = internal "linalg.arrays"
local operator = internal "linalg.operator"
local specialist = internal "solvers.lasso.method"
local near = support.near

-- An exact solve leaves rounding, which the smallest lambdas below magnify about 1e5 times.
local EXACT = 1e-9

local function squared(A, b, weights) return { kind = "squared", role = "loss", A = A, b = b, weights = weights } end

-- A penalty on each of the columns from `first` to p, times its entry.
local function penalty(kind, first, p, entries)
  local A = operator.selection(arrays.range(first, p), p, entries)
  return { kind = kind, role = "penalty", A = A, b = data.zeros(A.rows) }
end

local function l1(first, p, entries) return penalty("absolute", first, p, entries) end
local function ridge(first, p, entries) return penalty("squared", first, p, entries) end
local function model(...) return { size = (...).A.cols, terms = { ... } } end
local function nonzeros(z) return abs(sign(z)):sum() end
local function largest_lambda(A, b) return 2 * abs(A:t() * b):max() end

-- Fails unless each y is a subgradient of its term at z, and they cancel in each column. That proves z optimal.
local function check_optimal(problem, multipliers, answer, tolerance)
  local sum, size = 0, 0
  for k, group in ipairs(problem.terms) do
    local r, y = operator.apply(group.A, answer.z) - group.b, answer.y[k]
    local bound = multipliers[k] * (group.weights or data.ones(#r))
    if group.kind == "squared" then
      near((y / (2 * bound) - r):norm(), 0, 1e-10 * (group.b:norm() + r:norm()))
    else
      assert.is_true(abs(y / bound):max() <= 1 + 1e-15)
      near(y / bound * abs(sign(r)), sign(r), 1e-15)
    end
    sum = sum + operator.apply(group.A, y, true)
    size = size + sqrt(operator.column_squares(group.A, y ^ 2))
  end
  near(abs(sum * arrays.reciprocal(size)):max(), 0, tolerance or EXACT)
end

-- Solves for each list of multipliers in turn with one specialist, checks every answer, and returns the last.
local function solve(problem, ...)
  local lasso, answer = assert(specialist.recognize(problem)), nil
  for _, multipliers in ipairs { ... } do
    answer = lasso:solve(multipliers, 1e-8)
    check_optimal(problem, multipliers, answer)
  end
  return answer
end

-- Columns with a common factor, which gives each pair that correlation.
local function correlated(rng, n, p, correlation)
  return sqrt(1 - correlation) * rng:normal(n, p) + sqrt(correlation) * rng:normal(n, 1) * data.ones(1, p)
end

local function response(rng, A)
  local z = data.zeros(A.cols)
  for j = 1, math.min(A.cols, 5) do
    z[j] = (-1) ^ j * j
  end
  return A * z + rng:normal(A.rows)
end

describe("the lasso specialist", function()
  it("finds a planted solution, with exact zeros, on each vector unit", function()
    support.each_vector_unit(function()
      for _, shape in ipairs { { 61, 203 }, { 1103, 37 } } do
        local rng, n, p = data.random(1), shape[1], shape[2]
        local B, r, z, signs = rng:normal(n, p), rng:normal(n), data.zeros(p), 1.8 * rng:uniform(p) - 0.9
        for j = 1, 12 do
          z[3 * j] = rng:normal()
          signs[3 * j] = sign(z[3 * j])
        end
        -- Each column is moved along r until 2 A'r = -3 signs.
        local A = B - data.columns { r } * data.columns { (B:t() * r + 1.5 * signs) / r:dot(r) }:t()
        local answer = solve(model(squared(A, A * z - r), l1(1, p)), { 1, 3 })
        near(answer.z, z, 1e-12)
        near(sign(answer.z), sign(z), 0)
        assert.equal(12, answer.edf())
      end
    end)
  end)

  it("follows a path down, up and at random, tall or wide, however correlated", function()
    local rng = data.random(2)
    for _, shape in ipairs { { 40, 300 }, { 300, 90 }, { 50, 50 }, { 1, 9 }, { 9, 1 } } do
      for _, correlation in ipairs { 0, 0.9, 0.999 } do
        local A = correlated(rng, shape[1], shape[2], correlation)
        local b, path = response(rng, A), {}
        local top = largest_lambda(A, b)
        for k = 0, 30 do
          path[#path + 1] = { 1, top * 1e-4 ^ (1 - math.abs(k - 15) / 15) }
        end
        for _ = 1, 6 do
          path[#path + 1] = { 1, top * 1e-4 ^ rng:uniform() }
        end
        path[#path + 1] = { 1, top }
        assert.equal(0, nonzeros(solve(model(squared(A, b), l1(1, A.cols)), table.unpack(path)).z))
      end
    end
  end)

  it("starts cold at a lambda so small that the fit is saturated", function()
    local rng = data.random(3)
    local A = rng:normal(120, 900)
    local b = response(rng, A)
    local answer = solve(model(squared(A, b), l1(1, 900)), { 1, 1e-5 * largest_lambda(A, b) })
    assert.equal(120, nonzeros(answer.z))
  end)

  it("copes with duplicate, opposite, dependent, constant and zero columns", function()
    local rng = data.random(4)
    for _, n in ipairs { 6, 80 } do
      local X, ones = rng:normal(n, 8), data.ones(n)
      local u, v = X:col(1), X:col(2)
      local A = arrays.beside { ones, X, X, -X, data.columns { u + v, (u - v) / 2, 0 * u, 3 * ones } }
      local problem = model(squared(A, 7 + response(rng, X)), l1(2, A.cols))
      local answer = solve(problem, { 1, 10 }, { 1, 1e-2 }, { 1, 1 }, { 1, 1e-3 })
      near({ answer.z[A.cols - 1], answer.z[A.cols] }, { 0, 0 }, 0)
      assert.equal(math.min(n, 9), answer.edf())
    end
  end)

  it("copes with a smooth basis of low numerical rank", function()
    local x = data.linspace(-3, 3, 150)
    local A = kernel.gaussian(0.7):matrix(x, data.linspace(-3, 3, 200))
    local b = sign(x) + 0.1 * data.random(5):normal(150)
    solve(model(squared(A, b), l1(1, 200)), { 1, 0.01 }, { 1, 10 }, { 1, 0.1 })
  end)

  it("gives the same answer in any units, column by column", function()
    local rng = data.random(6)
    local A = correlated(rng, 30, 70, 0.5)
    local b, units = response(rng, A), 10 ^ (16 * rng:uniform(70) - 8)
    local z = solve(model(squared(A, b), l1(1, 70)), { 1, 2 }).z
    for _, unit in ipairs { 1e-8, 1e8 } do
      local problem = model(squared(arrays.scale_columns(A, units), unit * b), l1(1, 70, units))
      near(solve(problem, { unit, 2 * unit ^ 2 }).z * units / unit, z, 1e-11)
    end
  end)

  it("keeps the digits that a Gram matrix loses", function()
    local t = data.linspace(0, 19, 20)
    local A = data.columns { data.ones(20), 1e6 + t }
    local lasso = assert(specialist.recognize(model(squared(A, 3 + t / 2), l1(2, 2))))
    -- The condition number is near 3e5, and its square would leave five digits.
    near(lasso:solve({ 1, 10 }, 1e-8).z[2], 0.5 - 5 / 665, 1e-10)
  end)

  it("thresholds a selection, whose columns may occur twice or never", function()
    local A = operator.selection(data.vector { 3, 1, 1, 5, 4 }, 5, data.vector { -2, 1, 1, 1, 1 })
    local answer = solve(model(l1(1, 5), squared(A, data.vector { 6, 2, 4, 0.5, -0.6 })), { 1, 1 })
    near(answer.z, { 2.75, 0, -2.875, -0.1, 0 }, 1e-15)
    near(answer.edf(), 3, 1e-15)
  end)

  it("takes weights, several designs, several penalties and entries of any sign", function()
    local rng = data.random(7)
    local A, B, entries = rng:normal(25, 40), rng:normal(10, 40), rng:normal(39)
    entries[4] = 0
    local second = l1(20, 40)
    second.A, second.weights = operator.dense(second.A), rng:uniform(21)
    local smooth = { kind = "squared", role = "penalty", A = operator.difference(40, 1), b = data.zeros(39) }
    local first = squared(A, response(rng, A), 0.1 + rng:uniform(25))
    local problem = model(l1(2, 40, entries), first, second, squared(B, rng:normal(10)), smooth)
    local answer = solve(problem, { 1, 1, 1, 1, 1 }, { 9, 3, 1, 3, 3 }, { 2, 1, 30, 0.1, 1e-3 })
    assert.is_true(answer.z[1] ~= 0 and answer.z[5] ~= 0 and nonzeros(answer.z) < 35)
  end)

  it("solves the elastic net, and its edf outlasts later solves", function()
    local rng = data.random(8)
    local A = correlated(rng, 20, 60, 0.7)
    local problem = model(squared(A, response(rng, A)), l1(1, 60), ridge(1, 60))
    solve(problem, { 1, 1, 1 }, { 1, 1, 100 }, { 1, 20, 1e-6 }, { 2, 0.01, 5 })
    local lasso, multipliers = assert(specialist.recognize(problem)), { 1, 1, 4 }
    local answer = lasso:solve(multipliers, 1e-8)
    multipliers[3] = 50
    lasso:solve(multipliers, 1e-8)
    local _, d = arrays.take_columns(A, arrays.where(abs(answer.z), 0)):svd()
    near(answer.edf(), (d ^ 2 / (d ^ 2 + 4)):sum(), 1e-10)
  end)

  it("goes beyond the room of its Gram matrix, and comes back", function()
    local rng = data.random(9)
    local A = arrays.beside { data.ones(8), correlated(rng, 8, 2600, 0.5) }
    local w = 0.5 + rng:uniform(8)
    local problem = model(squared(A, 4 + response(rng, A), w), l1(2, 2601), ridge(2, 2601))
    local lasso = assert(specialist.recognize(problem))
    for _, multipliers in ipairs { { 1, 0.1, 3000 }, { 1, 0.2, 2000 }, { 1, 2, 30 } } do
      local answer = lasso:solve(multipliers, 1e-8)
      check_optimal(problem, multipliers, answer)
      assert.equal(multipliers[2] < 1, nonzeros(answer.z) > 2400)
      -- The intercept counts 1, and the other columns count as a ridge regression once they are centred.
      local B = arrays.take_columns(A, arrays.where(abs(answer.z), 0):slice(2))
      B = arrays.scale_rows(B - data.ones(8, 1) * data.columns { B:t() * w / w:sum() }:t(), sqrt(w))
      local squares = (B * B:t()):eigenvalues()
      near(answer.edf(), 1 + (squares / (squares + multipliers[3])):sum(), 1e-5)
    end
  end)

  it("misses no column when it screens them by a sketch, on each vector unit", function()
    support.each_vector_unit(function()
      for _, shape in ipairs { { 101, 2003 }, { 1301, 157 } } do
        local rng, n, p = data.random(12), shape[1], shape[2]
        -- Large means and one far row make the sketch coarse.
        local A = correlated(rng, n, p, 0.5) + data.ones(n, 1) * 10 ^ (4 * rng:uniform(1, p) - 2)
        for j = 1, p, 7 do
          A:set(3, j, 1e4)
        end
        local b, units = response(rng, A), 10 ^ (60 * rng:uniform(p) - 30)
        A = arrays.beside { data.ones(n), arrays.scale_columns(A, units), data.zeros(n) }
        local weights = arrays.stack { units, data.ones(1) }
        local lasso = assert(specialist.recognize(model(squared(A, b), l1(2, p + 2, weights))))
        for _, lambda in ipairs(data.geomspace(20 * n, n / 20, 15)) do
          local z = lasso:solve({ 1, lambda }, 1e-8).z
          local signs = (-2 / lambda * operator.apply(A, A * z - b, true)):slice(2) / weights
          assert.is_true(abs(signs):max() <= 1 + 1e-6)
          near(signs * abs(sign(z:slice(2))), sign(z:slice(2)), 1e-6)
        end
      end
    end)
  end)

  it("takes scattered sparse columns as they are, some of them empty", function()
    local rng = data.random(17)
    for _, shape in ipairs { { 150, 900 }, { 700, 260 } } do
      local n, p = shape[1], shape[2]
      local D = arrays.scale_columns(rng:normal(n, p):times(rng:uniform(n, p):below(0.05)), rng:uniform(p):above(0.1))
      local b, w = response(rng, D), 0.5 + rng:uniform(n)
      local top = largest_lambda(D, b)
      local path = { { 1, top / 2, 1 }, { 1, top / 100, 1 }, { 1, top / 5, 1e-3 }, { 1, top / 20, 2 } }
      local sparse = solve(model(squared(operator.sparse(D), b, w), l1(1, p), ridge(1, p)), table.unpack(path))
      local dense = solve(model(squared(D, b, w), l1(1, p), ridge(1, p)), path[4])
      near(sparse.z, dense.z, 1e-10)
      near(sparse.edf(), dense.edf(), 1e-8)
    end
  end)

  it("says what it needs", function()
    local rng = data.random(10)
    local fit, shifted = squared(rng:normal(5, 3), rng:normal(5)), l1(1, 3)
    shifted.b = data.ones(3)
    local function needs(words, ...)
      local found, why = specialist.recognize(model(...))
      assert.is_nil(found)
      assert.matches(words, why, 1, true)
    end
    needs("l1 penalty", fit, ridge(1, 3))
    needs("squared loss", l1(1, 3))
    needs("single coefficients", fit, shifted)
    needs("single coefficients", fit, { kind = "absolute", A = operator.difference(3, 1), b = data.zeros(2) })
    needs("squared terms", fit, l1(1, 3), penalty("cone", 1, 3))
    needs("dense design", squared(operator.difference(1000, 1), data.zeros(999)), l1(1, 1000))
    local band = operator.difference(1001, 1)
    local bordered = operator.join({ { band, 0, 0 }, { rng:normal(1000, 10), 0, 1001 } }, 1000, 1011)
    needs("scattered", squared(bordered, data.zeros(1000)), l1(1, 1011))
  end)
end)

describe("a lasso as a script writes it", function()
  local rng = data.random(11)
  local X = correlated(rng, 40, 90, 0.4) + 3
  local y = 10 + response(rng, X)

  local function by_specialist(s)
    assert.matches("coordinate", s.solver)
    return s
  end

  it("reaches the specialist in any form, and agrees with the interior-point method", function()
    local v, c, f = variable(90), variable(), space.linear()
    local plain = loss.squared(X * v + c - y) + 8 * reg.l1(v)
    local expected = minimize { plain, solver = solver.interior_point() }[v]
    for _, objective in ipairs { plain, reg.l1(-4 * v) + 0.5 * loss.squared(y - c - X * v) } do
      near(by_specialist(minimize { objective })[v], expected, EXACT)
    end
    near(by_specialist(minimize { loss.squared(f(X) - y) + 8 * reg.l1(f) })[f].coefficients:slice(2), expected, EXACT)
  end)

  it("sweeps a weighted elastic net, optimal at each lambda", function()
    local v, lambda, w, values = variable(90), auto(), 0.5 + rng:uniform(40), { 300, 1, 30, 1e6, 0.1 }
    local objective = loss.squared(X * v - y, { weights = w }) + lambda * (reg.l1(v) + 0.1 * reg.ridge(v))
    for k, s in ipairs(sweep { objective, over = lambda, values = values }) do
      local z = by_specialist(s)[v]
      local signs = -2 * (X:t() * (w * (X * z - y))) / values[k] - 0.2 * z
      assert.is_true(abs(signs):max() <= 1 + EXACT)
      near(signs * abs(sign(z)), sign(z), EXACT)
    end
  end)

  it("sweeps a tall design on its triangle, with the answers and the sigma of single solves", function()
    local A = correlated(rng, 400, 12, 0.8) + 5
    local v, c, lambda, w = variable(12), variable(), auto(), 0.5 + rng:uniform(400)
    local misfit = loss.squared(A * v + c - response(rng, A), { weights = w })
    for _, s in ipairs(sweep { misfit + lambda * reg.l1(v), values = { 1e4, 100, 1 } }) do
      local single = minimize { misfit + s.lambda * reg.l1(v) }
      near(by_specialist(s)[v], single[v], EXACT)
      near({ s.objective / single.objective, s.sigma, s.edf }, { 1, single.sigma, single.edf }, EXACT)
    end
  end)
end)

describe("least squares under bounds at zero", function()
  local rng = data.random(16)

  -- Agrees with the interior-point method, which shares no code with it.
  local function check(v, spec)
    local s = minimize(spec)
    spec.solver = solver.interior_point()
    local rival = minimize(spec)
    assert.matches("coordinate", tostring(s))
    near(s[v], rival[v], 1e-7)
    near(sign(s[v]), sign(rival[v]), 0)
    near(s.edf, rival.edf, 0.01) -- the rival's comes from large weights
    return s
  end

  it("goes to the active set, on the orthant and the simplex, with any other terms that it takes", function()
    for _, correlation in ipairs { 0, 0.95 } do
      local X, w = correlated(rng, 260, 110, correlation), 0.5 + rng:uniform(260)
      local y, v, c = response(rng, X) / 5, variable(110), variable()
      local misfit = loss.squared(X * v - y, { weights = w })
      local flips = sign(rng:normal(110))
      check(v, { misfit, v:at_least(0) })
      check(v, { loss.squared(X * v + c - y) + 3 * reg.ridge(v), v:times(3 * flips):at_most(0) })
      check(v, { misfit + 5 * reg.l1(v), v:slice(1, 70):at_least(0), (2 * v:slice(50, 90)):at_least(0) })
      near(check(v, { 7 * misfit, v:at_least(0), v:sum():equals(1) })[v]:sum(), 1, 1e-14)
      check(v, { misfit + 5 * reg.l1(v), (rng:normal(3, 110) * v):equals { 0, 1, 2 } })
      check(v, { loss.logistic(X * v + c, y:above(0)) + 4 * reg.l1(v), v:at_least(0), v:sum():equals(2) })
    end
  end)

  it("leaves to the general method what it cannot do", function()
    local X, v = rng:normal(150, 100), variable(100)
    local misfit = loss.squared(X * v - response(rng, X))
    support.raises(function() minimize { misfit, v:at_least(0), v:sum():equals(-1) } end, "infeasible")
    for _, other in ipairs { v:at_most(1), v:slice(1, 5):at_most(0), v:slice(1, 30):equals(0.1) } do
      assert.matches("interior", minimize { misfit, v:at_least(0), other }.solver)
    end
  end)
end)

describe("a lasso under a likelihood", function()
  -- Responses at eta, and half the slope and curvature of their deviance.
  local families = {
    logistic = {
      draw = function(rng, eta) return (logistic(eta) - rng:uniform(#eta)):above(0) end,
      derivatives = function(eta, y) return logistic(eta) - y, logistic(eta) * logistic(-eta) end,
    },
    poisson = {
      draw = function(rng, eta) return rng:poisson(exp(eta)) end,
      derivatives = function(eta, y) return exp(eta) - y, exp(eta) end,
    },
    gamma = {
      draw = function(rng, eta) return -exp(eta) * log(rng:uniform(#eta)) end,
      derivatives = function(eta, y) return 1 - y / exp(eta), y / exp(eta) end,
    },
  }

  -- Reweighting aims for a gap of 1e-14, and the slopes' error is about its root, over a small lambda.
  local SLOPES = 1e-4

  for _, name in ipairs { "logistic", "poisson", "gamma" } do
    it("is optimal down a path and across jumps, with weights, an intercept and a ridge: " .. name, function()
      local rng, family = data.random(13), families[name]
      for _, case in ipairs { { 120, 1800, 0 }, { 500, 20, 0 }, { 60, 90, 0.3 } } do
        local n, p, share = table.unpack(case)
        local X, w = correlated(rng, n, p, 0.6), 0.5 + rng:uniform(n)
        local y = family.draw(rng, 0.5 + response(rng, X) / 5)
        local v, c, lambda = variable(p), variable(), auto()
        local prior = share > 0 and reg.l1(v) + share * reg.ridge(v) or reg.l1(v)
        local values = arrays.stack { data.geomspace(n / 2, n / 20, 25), data.vector { n / 20, 9 * n, 1, n / 4 } }
        for _, s in ipairs(sweep { loss[name](X * v + c, y, { weights = w }) + lambda * prior, values = values }) do
          local z = s[v]
          local slope, curvature = family.derivatives(X * z + s[c], y)
          local signs = -2 * (X:t() * (w * slope)) / s.lambda - 2 * share * z
          assert.is_true(s.gap <= 1e-8 and abs(signs):max() <= 1 + SLOPES)
          near(signs * abs(sign(z)), sign(z), SLOPES)
          near(w:dot(slope) / s.lambda, 0, SLOPES)
          if nonzeros(z) > 0 then
            -- The intercept counts 1, and the others count as a ridge regression once they are centred.
            local B, W = arrays.take_columns(X, arrays.where(abs(z), 0)), w * curvature
            B = arrays.scale_rows(B - data.ones(n, 1) * data.columns { B:t() * W / W:sum() }:t(), sqrt(W))
            local squares = (B:t() * B):eigenvalues()
            near(s.edf, 1 + (squares / (squares + share * s.lambda)):sum(), 1e-5)
          end
        end
      end
    end)
  end

  it("is certified on a working set of columns where the loss is the user's own", function()
    local rng = data.random(15)
    local X, v = rng:normal(40, 600), variable(600)
    local r = X * v - response(rng, X)
    local square = { value = function(e) return e ^ 2 end, slope = function(e) return 2 * e end }
    function square.curvature(e) return 0 * e + 2 end
    near(
      minimize { loss.custom(square)(r) + 30 * reg.l1(v) }[v],
      minimize { loss.squared(r) + 30 * reg.l1(v) }[v],
      1e-6
    )
  end)

  it("says so where a column without a penalty separates the classes", function()
    local rng = data.random(14)
    local X, u, v, c = rng:normal(80, 30), rng:normal(80), variable(30), variable()
    local objective = loss.logistic(X * v + c * u, u:above(0)) + auto() * reg.l1(v)
    support.raises(function() sweep { objective, values = { 9, 8, 7 } } end, "separated")
  end)
end)
