-- Every method of the registry on every problem here: it refuses, or else it reaches the optimum and says so.
local internal = require "batten.internal"
local methods = internal "solvers.methods"
local support = require "tests.support"
local near = support.near

local function regression(rows, columns)
  local rng = data.random(1)
  local A, v = rng:normal(rows, columns), variable(columns)
  return A * v - (A:col(1) - 2 * A:col(2) + 0.3 * rng:normal(rows)), v
end

local problems = {
  ridge = function()
    local r, v = regression(40, 8)
    return { loss.squared(r) + 2 * reg.ridge(v) }
  end,
  equality = function()
    local r, v = regression(40, 8)
    return { loss.squared(r), v:sum():equals(1) }
  end,
  lasso = function()
    local r, v = regression(40, 8)
    return { loss.squared(r) + 5 * reg.l1(v) }
  end,
  huber = function()
    local r, v = regression(40, 8)
    return { loss.huber(r, 0.2) + 2 * reg.ridge(v) }
  end,
  bounds = function()
    local r, v = regression(40, 8)
    return { loss.absolute(r), v:at_least(0) }
  end,
  signal = function()
    local v = variable(50)
    return { loss.squared(v - data.random(1):normal(50)) + reg.tv(v) }
  end,
  blurred = function()
    local u, taps = variable(6, 7), data.matrix { { 0, 1, 2 }, { 1, 5, 3 }, { 0, 2, 2 } } / 16
    return { loss.squared(convolve(u, taps) - data.random(1):normal(6, 7)) + 0.1 * reg.tv(u), u:at_least(-0.5) }
  end,
  counts = function()
    local r, v = regression(40, 8)
    return { loss.poisson(r, data.random(2):poisson(3 * data.ones(40))) + 2 * reg.l1(v) }
  end,
  zeros = function()
    local v = variable(8)
    return { loss.squared(data.random(1):normal(40, 8) * v), v:at_least(0) }
  end,
  tall = function() return { loss.absolute((regression(9000, 3))) } end,
  wide = function()
    local r, v = regression(40, 520)
    return { loss.absolute(r) + 8 * reg.l1(v) }
  end,
}

-- A matrix-free method takes only what is too large for the others, unless it is forced.
local FORCED = { ridge = true, equality = true, lasso = true, huber = true, signal = true, blurred = true }

local function model_of(name, entry)
  local spec = problems[name]()
  if entry and entry.matrix_free and FORCED[name] then spec.solver = solver[next(entry.forced)]() end
  local session = internal("tuning.tune").session(internal("model.compile").problem("minimize", spec, {}))
  local bases, blocks = session:bind(session:first_setting(1))
  return internal("solvers.model").new(session.problem, session.uses, bases, blocks, { solves = 1 })
end

-- The objective from the terms alone, and the most by which a constraint is missed.
local function judged(model, multipliers, z)
  local objective, missed = 0, 0
  for k, term in ipairs(model.terms) do
    local r = term:residual(z)
    objective = objective + multipliers[k] * term.loss.value(r, term.weights, term.labels)
    if term.role == "equality" then missed = math.max(missed, abs(r):max()) end
    if term.role == "bound" then missed = math.max(missed, -r:min()) end
  end
  return objective, missed
end

local names = internal("base.check").sorted_keys(problems)

for _, entry in ipairs(methods) do
  describe(entry.module, function()
    it("reaches the optimum of each problem that it takes, and takes some", function()
      local solved = 0
      for _, name in ipairs(names) do
        local model = model_of(name, entry)
        local multipliers = model:multipliers {}
        local solver, lack = internal(entry.module).accepts(model)
        assert.is_true(lack == nil or type(lack) == "string" and not solver, name)
        local fit = solver and solver:solve(multipliers, 1e-8)
        fit = fit and fit:certified()
        if fit and name == "zeros" then
          -- A method that only approaches zero may fall short, but none may settle for another answer.
          if fit:settled(1e-8) then
            near(fit:coefficients()[1], data.zeros(8), 0)
            solved = solved + 1
          end
        elseif fit then
          solved = solved + 1
          local objective, missed = judged(model, multipliers, fit:coefficients())
          assert.is_true(fit:settled(1e-8) and fit.gap <= 1e-8 and missed <= 1e-9, name)
          near(fit:objective() / objective, 1, 1e-10)
          assert.is_true(fit:edf() > 0 and fit:edf() <= model.rows, name)
          -- The last method, which works on any problem, is itself judged by random_problems.lua.
          local rival = internal(methods[#methods].module).accepts(model_of(name)):solve(multipliers, 1e-10)
          near(objective / judged(model, multipliers, rival.z), 1, 1e-8)
        end
      end
      assert.is_true(solved > 0)
    end)

    it("is allowed only by names that `solver` has", function()
      for name in pairs(entry.forced) do
        assert.equal(name, solver[name]().name)
      end
    end)
  end)
end
