-- batten study scripts/studies/defaults.lua
local N = 200

local function curve(x) return sin(6 * x) + x end

-- Student's t with 3 degrees of freedom.
local function heavy(rng) return rng:normal(N) / sqrt(rng:normal(N, 3) ^ 2 * data.ones(3) / 3) end

-- A problem has its loss, its regularizer, a constraint if any, the truth, and the expression that estimates it.
local function spline(misfit, x, truth)
  local f = space.spline()
  return { loss = misfit(f(x)), reg = reg.smoothness(f), truth = truth, f = f, sites = x }
end

local problems = {}

function problems.smoothing(rng)
  local x = rng:uniform(N)
  local y = curve(x) + 0.3 * rng:normal(N)
  return spline(function(e) return loss.squared(e - y) end, x, curve(x))
end

function problems.surface(rng)
  local X, f = rng:uniform(N, 2), space.rbf(kernel.thin_plate())
  local truth = sin(4 * X:col(1)) * X:col(2)
  local y = truth + 0.2 * rng:normal(N)
  return { loss = loss.squared(f(X) - y), reg = reg.smoothness(f), truth = truth, f = f, sites = X }
end

function problems.robust(rng)
  local x = rng:uniform(N)
  local y = curve(x) + 0.2 * heavy(rng)
  y[1] = 999999
  return spline(function(e) return loss.huber(e - y) end, x, curve(x))
end

function problems.median(rng)
  local x = rng:uniform(N)
  local y = curve(x) + 0.2 * heavy(rng)
  return spline(function(e) return loss.absolute(e - y) end, x, curve(x))
end

function problems.quantile(rng)
  local x = rng:uniform(N)
  local spread = 0.1 + 0.4 * x
  local y = curve(x) + spread * rng:normal(N)
  return spline(function(e) return loss.quantile(e, y, 0.9) end, x, curve(x) + 1.281552 * spread)
end

function problems.monotone(rng)
  local x = rng:uniform(N)
  local truth = 1 / (1 + exp(5 - 12 * x))
  local y = truth + 0.15 * rng:normal(N)
  local problem = spline(function(e) return loss.squared(e - y) end, x, truth)
  problem.constraint = problem.f:increasing()
  return problem
end

function problems.sparse(rng)
  local A, truth, v = rng:normal(N // 2, N), data.zeros(N), variable(N)
  for j = 1, 8 do
    truth[j] = (-1) ^ j * (0.5 + j / 8)
  end
  local b = A * truth + rng:normal(N // 2)
  return { loss = loss.squared(A * v - b), reg = reg.l1(v), truth = truth, v = v, selects = true }
end

-- Gravity surveying: the density along a line, from the field at a quarter of its length above it.
function problems.inverse(rng)
  local t, columns, v = data.linspace(0, 1, N // 2), {}, variable(N // 2)
  for j = 1, #t do
    columns[j] = (0.0625 + (t - t[j]) ^ 2) ^ -1.5 / #t
  end
  local A, truth = data.columns(columns), sin(pi * t) + 0.5 * sin(2 * pi * t)
  return { loss = loss.squared(A * v - A * truth - 0.1 * rng:normal(#t)), reg = reg.ridge(v), truth = truth, v = v }
end

local KINDS = { "smoothing", "surface", "robust", "median", "quantile", "monotone", "sparse", "inverse" }

local function error_of(problem, s)
  return ((problem.v and s[problem.v] or s[problem.f](problem.sites)) - problem.truth):norm()
end

-- The share of the truth that the 95% band holds. A lasso has no band.
local function coverage(problem, s)
  if problem.selects then return nil end
  local low, high = s:band(problem.v or problem.f(problem.sites))
  return (sign((high - problem.truth) * (problem.truth - low)):mean() + 1) / 2
end

study {
  title = "How near is the default lambda to the best, and does the band hold the truth?",
  description = "The best lambda is that of 17, within a factor of 100 of the chosen, whose fit is nearest the truth.",
  seed = 1,
  trials = 20,
  cases = { problem = KINDS },
  tolerance = 0.05, -- under a kink, rounding can move lambda to a neighbouring tooth of its score
  run = function(case, rng)
    local problem, lambda = problems[case.problem](rng), auto()
    local objective = problem.loss + lambda * problem.reg
    local s = minimize { objective, problem.constraint }
    local least = error_of(problem, s)
    local values = s[lambda] * data.geomspace(0.01, 100, 17)
    for _, other in ipairs(sweep { objective, problem.constraint, values = values }) do
      least = math.min(least, error_of(problem, other))
    end
    return { ratio = error_of(problem, s) / least, coverage = coverage(problem, s) }
  end,
  report = function(results, summary)
    local worst, trials = {}, #results // #KINDS
    for k = 1, #KINDS do
      worst[k] = results.ratio:slice((k - 1) * trials + 1, k * trials):max()
    end
    local columns = { { "problem", KINDS }, { "mean", summary.ratio }, { "worst", worst } }
    columns[4] = { "coverage", summary.coverage }
    print(data.table(columns))
    plot { plot.points(results.ratio, results.coverage), xlabel = "error over the best lambda's", ylabel = "coverage" }
  end,
}
