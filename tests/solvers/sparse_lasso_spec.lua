-- The lasso on a design too sparse to be made dense, by its optimality conditions.
local near = require("tests.support").near

local n, p, count = 2500, 5000, 40000
local rng = data.random(1)
local rows, cols = rng:integers(count, n), floor(10 * (p / 10) ^ rng:uniform(count)) - 9
local values = 0.2 + rng:uniform(count)
local X, z = data.sparse(rows, cols, values, n, p), variable(p)
local y = X * (rng:normal(p) * rng:uniform(p):below(0.1)) + rng:normal(n)

-- The pull of the smooth terms is lambda times a subgradient. A gap of 1e-8 leaves about six digits of each entry.
local function assert_optimal(s, pull, lambda, one_sided)
  local x = s[z]
  near(pull:dot(x) / (lambda * x:norm(1)), 1, 1e-6)
  near((one_sided and pull or abs(pull)):max() / lambda, 1, 1e-4)
  assert.is_true(s.gap <= 1e-8)
end

local function pull_of(s) return 2 * (X:t() * (y - X * s[z])) end

describe("a sparse lasso", function()
  it("is optimal along a path, down and up", function()
    local values_of_lambda = data.stack { data.geomspace(100, 1, 12), data.vector { 3, 3, 50 } }
    for _, s in ipairs(sweep { loss.squared(X * z - y) + auto() * reg.l1(z), values = values_of_lambda }) do
      assert.equal("coordinate_descent", s.solver)
      assert_optimal(s, pull_of(s), s.lambda)
    end
  end)

  it("gives the same answer in units beyond single precision, and far from zero", function()
    local c = variable()
    local function solved(unit, offset)
      return minimize { loss.squared(X * z + c - unit * (y + offset)) + 4 * unit * reg.l1(z) }
    end
    local plain = solved(1, 0)
    for _, case in ipairs { { 1e-60, 0 }, { 1e60, 0 }, { 1, 1e7 } } do
      local s = solved(case[1], case[2])
      assert.equal("coordinate_descent", s.solver)
      near(s.objective / case[1] ^ 2 / plain.objective, 1, 1e-8)
    end
  end)

  it("comes from a cold start to a tolerance far below single precision in few steps", function()
    local s = minimize { loss.squared(X * z - y) + 4 * reg.l1(z), tolerance = 1e-13 }
    assert.is_true(s.gap <= 1e-13)
    assert.is_true(s.iterations < 200)
  end)

  it("takes a ridge, weights, an intercept and bounds at zero", function()
    local w, c = exp(data.random(2):normal(n)), variable()
    local s = minimize { loss.squared(X * z + c - y, { weights = w }) + 4 * reg.l1(z) + 0.5 * reg.ridge(z) }
    local r = w * (y - X * s[z] - s[c])
    assert_optimal(s, 2 * (X:t() * r) - s[z], 4)
    near(r:sum() / r:norm(1), 0, 1e-7)
    s = minimize { loss.squared(X * z - y) + 2 * reg.l1(z), z:at_least(0) }
    assert.equal(0, s[z]:min())
    assert_optimal(s, pull_of(s), 2, true)
  end)

  it("is optimal under the logistic loss", function()
    local classes = y:above(y:median())
    for _, s in ipairs(sweep { loss.logistic(X * z, classes) + auto() * reg.l1(z), values = { 4, 3, 2, 1.5 } }) do
      assert_optimal(s, 2 * (X:t() * (classes - logistic(X * s[z]))), s.lambda)
    end
  end)

  it("counts a repeated column once in its degrees of freedom", function()
    local twice = data.sparse(data.stack { rows, rows }, data.stack { cols, cols + p }, data.stack { values, -values })
    local both = variable(twice.cols)
    local s = minimize { loss.squared(twice * both - y) + reg.l1(both) }
    local once = minimize { loss.squared(X * z - y) + reg.l1(z) }
    near(s.objective / once.objective, 1, 1e-8)
    near(once.edf, abs(once[z]):above(0):sum(), 0)
    assert.is_true(once.edf > 1000)
    near(s.edf, once.edf, 2) -- a coefficient within the tolerance of zero may be on either side
  end)

  it("takes indicators of levels with an intercept, and a ridge's degrees of freedom", function()
    local own, all = data.random(4), round(data.linspace(1, n, n))
    local levels = data.stack { own:integers(n, 500), 500 + own:integers(n, 3), 503 + own:integers(n, 40) }
    local A, c = data.sparse(data.stack { all, all, all }, levels, data.ones(3 * n)), variable()
    local v = variable(A.cols)
    for _, misfit in ipairs { loss.squared(c + A * v - y), loss.logistic(c + A * v, y:above(0)) } do
      local objective = misfit + reg.l1(v) + reg.ridge(v)
      local s, general = minimize { objective }, minimize { objective, solver = solver.interior_point() }
      assert.matches("coordinate_descent", tostring(s), 1, true)
      near(s.objective / general.objective, 1, 1e-8)
      near(s.edf / general.edf, 1, 0.01) -- a few coefficients are within the tolerance of zero
    end
  end)

  it("is solved on nested levels under a small lambda, which stall the iteration", function()
    local own, all = data.random(5), round(data.linspace(1, n, n))
    local fine = own:integers(n, 1000) - 1
    local levels = data.stack { 1 + fine, 1001 + floor(fine / 10), 1101 + floor(fine / 100) }
    local A = data.sparse(data.stack { all, all, all }, levels, data.ones(3 * n))
    local v, c = variable(A.cols), variable()
    local objective = loss.squared(c + A * v - y) + 1e-3 * reg.l1(v)
    near(minimize { objective }.objective / minimize { objective, solver = solver.interior_point() }.objective, 1, 1e-8)
  end)

  it("makes room in its Gram matrix when a tall design has had more columns in use than that holds", function()
    local internal = require "batten.internal"
    local lasso, operator = internal "solvers.lasso.native", internal "linalg.operator"
    local size, columns, block = 5000, 4800, 400
    local A = operator.join({ { operator.identity(columns), 0, 0 } }, size, columns)
    local zeros, lambda = data.zeros(columns), 0.25 * data.ones(columns)
    local problem = lasso.new(operator.transpose(A), data.zeros(size), data.ones(size))
    for skip = 0, columns - block, block do
      local b = data.stack { data.zeros(skip), data.ones(block), data.zeros(size - skip - block) }
      lasso.aim(problem, b)
      near(lasso.solve(problem, lambda, zeros, zeros, zeros, true).z, 0.75 * b:slice(1, columns), 1e-12)
    end
  end)

  it("is optimal on columns that are all but parallel", function()
    local bent = values * (1 + 1e-4 * data.random(3):normal(count))
    local few = cols - 300 * floor((cols - 1) / 300)
    local A = data.sparse(data.stack { rows, rows }, data.stack { few, few + 300 }, data.stack { values, bent })
    local v = variable(A.cols)
    local s = minimize { loss.squared(A * v - y) + 1e-3 * reg.l1(v) }
    assert.equal("coordinate_descent", s.solver)
    near(abs(2 * (A:t() * (y - A * s[v]))):max() / 1e-3, 1, 1e-2)
  end)
end)
