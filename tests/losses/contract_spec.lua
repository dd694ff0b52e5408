-- What the engine relies on, for each loss of the registry: its atoms are the same function as its value, and its
-- working model is a sound least-squares problem.
local internal = require "batten.internal"
local arrays, operator = internal "linalg.arrays", internal "linalg.operator"
local Fit, Term = internal "solvers.fit", internal "solvers.term"
local support = require "tests.support"
local near = support.near

local PARAMETERS =
  { huber = { 0.6 }, insensitive = { 0.4 }, log_barrier = { 9 }, lp = { 1.3, 3.5 }, quantile = { 0.5, 0.8 } }

local function term_of(g, b, weights)
  local pieces = { { block = 1, A = operator.identity(#b) } }
  local term = Term.new { role = "loss", loss = g, b = b, weights = weights, pieces = pieces }
  return g.arrange and g.arrange(term) or term
end

-- The atoms' value and gap at r, with the duals shared out as each can take them.
local function certified(term, r, y)
  local value, gap = 0, 0
  for _, atom in ipairs(term:atoms(1)) do
    local own_value, own_gap, violation = atom:certify(r, y:copy())
    assert.equal(0, violation)
    value, gap = value + own_value, gap + own_gap
  end
  return value, gap
end

local function gradient(value, r)
  local y, h = data.zeros(#r), 1e-6
  for i = 1, #r do
    local step = h * arrays.marks(data.vector { i }, #r)
    y[i] = (value(r + step) - value(r - step)) / (2 * h)
  end
  return y
end

local function check_atoms(g)
  local rng = data.random(1)
  local r, w = rng:normal(30), exp(0.5 * rng:normal(30))
  local expected = g.value(r, w)
  local term = term_of(g, -r, w)
  r, w = -term.b, term.weights
  local function value(at) return g.value(at, w, term.labels) end
  near(certified(term, r, rng:normal(30)), expected, 1e-10)
  for _ = 1, 20 do -- Fenchel's inequality
    assert.is_true(select(2, certified(term, r, rng:normal(30))) > 0)
  end
  -- It is an equality at the gradient, which differences give to 1e-8. A barrier's atoms each have a slope of their
  -- own.
  if not g.reach then near(select(2, certified(term, r, gradient(value, r))), 0, 1e-6) end
end

-- The least t that meets an epigraph's bounds is the value.
local function check_epigraph(g)
  local rng = data.random(1)
  local r, w = rng:normal(30), exp(0.5 * rng:normal(30))
  local function at(t)
    local cost, violation = 0, 0
    for _, term in ipairs(g.epigraph(term_of(g, data.zeros(30), w), 2)) do
      local own, _, missed = term:atoms(1)[1]:certify(term:residual { r, data.vector { t } }, 0 * term.b)
      cost, violation = cost + own, violation + missed
    end
    return cost, violation
  end
  local value = g.value(r, w)
  near({ at(value) }, { value, 0 }, 1e-14)
  assert.is_true(select(2, at(0.999 * value)) > 0)
end

-- A constant fitted to noise: the working model's own fit is that constant, and its variance the constant's.
local function check_working(g, write)
  local n, trials, rng = 400, 150, data.random(3)
  local estimates, claimed = data.zeros(trials), data.zeros(trials)
  for trial = 1, trials do
    local b, v = rng:normal(n), variable(1)
    estimates[trial] = minimize({ write(data.ones(n, 1) * v - b) })[v][1]
    local working = g.working(Fit.facts(term_of(g, b), estimates[trial] - b, 1))
    local weights = working.weights or data.ones(n)
    assert.is_true(weights:min() > 0 and working.variance > 0)
    claimed[trial] = math.sqrt(working.variance / weights:sum())
    -- Pseudo-data round a kink off, which moves their fit by a part of its standard error.
    near(weights:dot(working.r) / weights:sum(), 0, claimed[trial] / 2)
  end
  near(claimed:mean() / estimates:std(), 1, 0.25) -- four standard errors of a deviation from 150 trials
end

-- Those that take responses have their contract in likelihood_spec.lua.
local of_residuals = {}
for _, name in ipairs(internal "losses.registry") do
  of_residuals[#of_residuals + 1] = not internal("losses." .. name).check and name or nil
end

for _, name in ipairs(of_residuals) do
  local file = internal("losses." .. name)

  describe("loss." .. name, function()
    it(
      "has its parameters here, if it takes any",
      function() assert.equal(not file.parameter, not PARAMETERS[name]) end
    )

    for _, parameter in ipairs(PARAMETERS[name] or { false }) do
      local g, label = file.new(parameter or nil), parameter and (" at " .. parameter) or ""
      local function write(e)
        if file.pair then return loss[name](e, 0, parameter) end
        if parameter then return loss[name](e, parameter) end
        return loss[name](e)
      end

      it(
        "is the function that its atoms certify" .. label,
        function() (g.epigraph and check_epigraph or check_atoms)(g) end
      )

      it("is convex, and about as steep as it says" .. label, function()
        local rng = data.random(2)
        for _ = 1, 20 do
          local a, b = rng:normal(30), rng:normal(30)
          assert.is_true(g.value((a + b) / 2) <= (g.value(a) + g.value(b)) / 2 + 1e-12)
        end
        local slopes = gradient(g.value, arrays.sign(rng:normal(30)) * (1 + 0.01 * rng:normal(30)))
        near(math.log(slopes:norm() / math.sqrt(30) / g.steepness(1, 30), 2), 0, 1)
      end)

      if g.working then
        it(
          "has a working model that agrees with its fit and its error" .. label,
          function() check_working(g, write) end
        )
      end
    end
  end)
end
