local oracle = require "tests.model.oracle"
local support = require "tests.support"

describe("a slip raises at the user's line:", function()
  local X, y = oracle.sample(1, 20)
  local g, s = fit(X, y)
  local names = { X = X, y = y, g = g, s = s, v = variable(3), f = space.rbf(kernel.thin_plate()) }
  setmetatable(names, { __index = _G })
  for _, slip in ipairs {
    { "fit(X, y:slice(2))", "20 sites but 19 values" },
    { "fit(X, y, { lamda = 1 })", "did you mean 'lambda'" },
    { "fit(X, y, { lambda = -1 })", "negative" },
    { "fit(X, y, { lambda = 'gvc' })", "unknown rule" },
    { "fit(X, y, { weights = -abs(y) })", "weight in row 1 is negative" },
    { "fit(X, y, { weights = true })", "weights must be numbers" },
    { "fit(X, y, { scale = 'auto' })", "one auto()" },
    { "fit(X, y, { scale = { auto(), auto() } })", "one auto()" },
    { "fit(X, y, { scale = { 1 } })", "2 dimensions" },
    { "fit(X, y, { kernel = kernel.gaussian })", "a kernel expected" },
    { "fit(X, y, { solver = 'svd' })", "solver.svd" },
    { "fit(X, y / 0)", "infinite value in row 1" },
    { "fit(X, y * (0 / 0))", "missing" },
    { "fit(data.columns { 1e4 * y, X:col(1) }, y)", "scale" },
    { "fit(data.random(1):uniform(1e6, 2), data.ones(1e6), { solver = solver.direct() })", "8e+03 GB" },
    { "g(0.5)", "2 dimensions" },
    { "g({ 1, 2 }, { 1 })", "2 values" },
    { "g + 1", "write g(x)" },
    { "g.stderr(X)", "colon" },
    { "g.coeficients", "did you mean 'coefficients'" },
    { "(function() g.coefficients = y end)()", "cannot be changed" },
    { "g:derivative(X)", "gradient" },
    { "g:band(X, 95)", "between 0 and 1" },
    { "g:sample(X, 2, io.stdout)", "generator" },
    { "s + 1", "index it" },
    { "s[v]", "not part of the problem" },
    { "s[auto()]", "not part of the problem" },
    { "s.sigam", "did you mean 'sigma'" },
    { "f - y", "write f(x)" },
    { "f ^ 2", "write f(x)" },
    { "v * v", "affine" },
    { "v % 2", "affine" },
    { "v * nil", "got nil" },
    { "v >= 0", "at_least" },
    { "v + y", "3 values and 20 values" },
    { "v * X", "from the left" },
    { "v[0]", "1 to 3" },
    { "v.sum()", "colon" },
    { "auto() + 1", "multiplies a term" },
    { "auto() * nil", "multiplies a term" },
    { "-1 * auto()", "negative" },
    { "reg.ridge(v) - reg.ridge(v)", "convex" },
    { "reg.ridge(v) * nil", "not by nil" },
    { "reg.smoothness(f, 2)", "no order" },
    { "2 * v:equals(0)", "list it after the objective" },
    { "minimize(reg.ridge(v))", "braces" },
    { "minimize { reg.ridge(v), v:sum() == 0 }", "equals" },
    { "minimize { reg.ridge(v), reg.ridge(v) }", "second objective" },
    { "minimize { reg.ridge(v), v:equals(1), v:equals(2) }", "infeasible" },
    { "minimize { reg.smoothness(f) }", "not used at any site" },
    { "sweep { reg.ridge(v), over = auto() }", "over must be" },
  } do
    it(slip[1], function()
      local message = support.raises(assert(load("local _ = " .. slip[1], "@script.lua", "t", names)), slip[2])
      assert.matches("^script.lua:1: ", message)
    end)
  end
end)

describe("a long run", function()
  it("stops at Ctrl-C inside a solve", function()
    local script = [[
      local X = data.random(1):uniform(2000, 3)
      pipe = io.popen "sleep 0.1; kill -INT $PPID"
      fit(X, sin(9 * X:col(1)), { kernel = kernel.matern(1.5), scale = auto() })
      print "finished"]]
    assert.same({ "", "batten: interrupted\n", 130 }, { support.run({ "-" }, script) })
  end)

  it("holds no kernel matrix in the fits that it keeps, and nothing of those it drops", function()
    local X, y = oracle.sample(1, 200)
    local function held()
      collectgarbage()
      collectgarbage()
      return 1024 * collectgarbage "count"
    end
    fit(X, y, { lambda = 1 })
    local before, matrix, kept = held(), 8 * 200 ^ 2, {}
    for i = 1, 10 do
      kept[i] = select(2, fit(X, y, { lambda = i % 2 == 0 and i or "gcv" }))
    end
    assert.is_true(held() - before < 2 * matrix) -- each keeps a few vectors
    for i in ipairs(kept) do
      kept[i] = nil
    end
    assert.is_true(held() - before < matrix / 2)
  end)
end)
