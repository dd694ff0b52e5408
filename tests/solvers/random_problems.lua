-- Random convex problems over every space, loss, regularizer and constraint, in units from 1e-8 to 1e8, and a check
-- of their answers that does not rest on the solver's certificate. It runs in the suite, and alone for longer:
--
--     build/batten tests/solvers/random_problems.lua 5000
--
-- An answer must be feasible and have the objective that it claims. It must also be no worse than feasible rivals: the
-- answers to neighbouring problems, and points between them and it, down to a thousandth of the way, which by
-- convexity would show any direction of descent that they have. The same problem in other units must have the
-- same optimum. Problems with a planted answer check the optimum itself.
local problems = {}

local function chooser(seed)
  local rng = data.random(seed)
  local function pick(list) return list[math.floor(rng:uniform() * #list) + 1] end
  local function between(low, high) return low * (high / low) ^ rng:uniform() end
  return rng, pick, between
end

local soft = loss.custom {
  value = function(r) return sqrt(1 + r ^ 2) - 1 end,
  slope = function(r) return r / sqrt(1 + r ^ 2) end,
  curvature = function(r) return (1 + r ^ 2) ^ -1.5 end,
}

-- Each loss of a residual in some unit, and the power of that unit which it carries.
local LOSSES = {
  { "squared", 2, function(r, _, w) return loss.squared(r, w) end },
  { "absolute", 1, function(r, _, w) return loss.absolute(r, w) end },
  { "lp 1.2", 1.2, function(r, _, w) return loss.lp(r, 1.2, w) end },
  { "lp 1.7", 1.7, function(r, _, w) return loss.lp(r, 1.7, w) end },
  { "lp 4", 4, function(r, _, w) return loss.lp(r, 4, w) end },
  { "insensitive", 1, function(r, unit, w) return loss.insensitive(r, 0.1 * unit, w) end },
  { "huber", 2, function(r, unit, w) return loss.huber(r, 0.2 * unit, w) end },
  { "log_barrier", 2, function(r, unit, w) return loss.log_barrier(r, 6 * unit, w) end },
  { "quantile", 1, function(r, _, w) return loss.quantile(r, 0, 0.8, w) end },
  { "norm", 1, function(r, _, w) return loss.norm(r, w) end },
  { "max", 1, function(r, _, w) return loss.max(r, w) end },
  { "custom", 0, function(r, unit, w) return soft(r / unit, w) end },
  -- These make responses of the data y, none of which could send eta off without end.
  { "logistic", 0, function(r, unit, w, y) return loss.logistic(r / unit + y, logistic(3 * y), w) end },
  { "poisson", 0, function(r, unit, w, y) return loss.poisson(r / unit + y, 1 + floor(exp(y)), w) end },
  {
    "poisson identity",
    0,
    function(r, unit, w, y)
      local mean = r / unit + y + 1
      -- A rival fitted to shifted data may lie outside the domain, which a count of 0 would not show.
      if type(mean) == "userdata" and mean:min() < -1e-7 then return math.huge end
      return loss.poisson(mean, floor(exp(y)), { link = "identity", weights = w and w.weights })
    end,
  },
  { "gamma", 0, function(r, unit, w, y) return loss.gamma(r / unit + y, exp(y), w) end },
  {
    "negative_binomial",
    0,
    function(r, unit, w, y) return loss.negative_binomial(r / unit + y, 1 + floor(exp(y)), 2, w) end,
  },
  { "hinge", 0, function(r, unit, w, y) return loss.hinge(r / unit + y, sign(y), w) end },
}

local function labels(n)
  return data.linspace(1, n, n):map(function(i) return (i * 7) % 3 end)
end

-- Regularizers as { name, degree, function }, for a function with n coefficients to regularize or an expression.
local function of_coefficients(n)
  return {
    { "ridge", 2, reg.ridge },
    { "l1", 1, reg.l1 },
    { "l2", 1, reg.l2 },
    { "group", 1, function(f) return reg.group(f, labels(n)) end },
  }
end

local SMOOTHNESS = { "smoothness", 2, reg.smoothness }

local function tv(k)
  return { "tv " .. k, 1, function(f) return reg.tv(f, k) end }
end

local function with(list, ...) return table.move({ ... }, 1, select("#", ...), #list + 1, list) end

local function of_function(name, f, sites, regularizers, shapes)
  return { name = name, unknown = f, fitted = f(sites), regularizers = regularizers, shapes = shapes, sites = sites }
end

local SPACES = {
  function(rng, n, pick)
    local p = pick { 3, 12, 60 }
    local v = variable(p)
    return {
      name = "matrix " .. p,
      unknown = v,
      fitted = rng:normal(n, p) * v / p ^ 0.5,
      regularizers = with(of_coefficients(p), tv(1)),
    }
  end,
  function(_, n)
    local v = variable(n)
    return { name = "signal", unknown = v, fitted = v, regularizers = with(of_coefficients(n), tv(1), tv(2), tv(3)) }
  end,
  function(_, n)
    local v = variable(n)
    return {
      name = "blur",
      unknown = v,
      fitted = convolve(v, { 0.2, 0.5, 0.3 }),
      regularizers = with(of_coefficients(n), tv(1)),
    }
  end,
  function(rng, n)
    return of_function("linear", space.linear { standardize = true }, 10 + rng:normal(n, 5), of_coefficients(5))
  end,
  function(rng, n)
    return of_function("polynomial", space.polynomial(5), 2 * rng:uniform(n) - 1, with(of_coefficients(5), SMOOTHNESS))
  end,
  function(rng, n)
    return of_function("fourier", space.fourier { terms = 3 }, 6 * rng:uniform(n), with(of_coefficients(6), SMOOTHNESS))
  end,
  function(rng, n)
    local f = space.basis { sin, cos, exp }
    return of_function("basis", f, 2 * rng:uniform(n), of_coefficients(3))
  end,
  function(rng, n, pick)
    local k = pick { kernel.thin_plate(), kernel.gaussian(0.2), kernel.matern(1.5, 0.4) }
    return of_function(tostring(k), space.rbf(k), rng:uniform(n, 2), { SMOOTHNESS })
  end,
  function(rng, n)
    local f = space.rbf(kernel.gaussian(0.1), { centers = data.linspace(0, 1, 9) })
    return of_function("rbf network", f, rng:uniform(n), with(of_coefficients(9), SMOOTHNESS))
  end,
  function(rng, n, pick)
    local order = pick { 1, 2, 2, 3 }
    return of_function("spline " .. order, space.spline { order = order }, 10 * rng:uniform(n), { SMOOTHNESS }, true)
  end,
  function(rng, n, pick)
    local points = pick { 15, 120 }
    return of_function(
      "grid " .. points,
      space.grid { points = points },
      10 * rng:uniform(n),
      { SMOOTHNESS, tv(1), tv(2) },
      true
    )
  end,
  function(rng, n, pick)
    local across = { "anisotropic", 1, function(f) return reg.tv(f, { anisotropic = true }) end }
    return of_function(
      "plane grid",
      space.grid { points = pick { { 5, 6 }, { 16, 15 } } },
      rng:uniform(n, 2),
      { SMOOTHNESS, tv(1), across }
    )
  end,
  function(rng, n, pick)
    local sites = rng:integers(n, pick { 3, 40 })
    return of_function("levels", space.levels(), sites, of_coefficients(#sites:unique()))
  end,
  function(rng, n)
    local f = space.product { space.spline { knots = 5 }, space.spline { knots = 4 } }
    local function both(g) return reg.smoothness(g, { along = 1 }) + reg.smoothness(g, { along = 2 }) end
    return of_function("product", f, 3 * rng:uniform(n, 2), { { "smoothness", 2, both }, { "ridge", 2, reg.ridge } })
  end,
  function(rng, n)
    local f = space.product { space.spline { knots = 6 }, space.levels() }
    local sites = data.columns { 10 * rng:uniform(n), labels(n) }
    return of_function("groups", f, sites, { SMOOTHNESS, { "ridge", 2, reg.ridge } })
  end,
  function(rng, n)
    local damped = { "operator", 2, function(f) return reg.smoothness(f, { operator = { 0.3, 0.1, 1 } }) end }
    return of_function("spline 12", space.spline { knots = 12 }, 10 * rng:uniform(n), { damped }, true)
  end,
}

-- Each constraint as a function of the space and the unit, with how far some values of the fit are from meeting it,
-- and the quadratic terms of any function that it brings in.
local function constraints_for(made, pick)
  local e = made.fitted
  local list = {
    { "none" },
    { "none" },
    { "floor", function(unit) return e:at_least(-0.2 * unit) end, function(v) return -0.2 - v:min() end },
    { "ceiling", function(unit) return e:at_most(0.3 * unit) end, function(v) return v:max() - 0.3 end },
    {
      "mean",
      function(unit) return e:mean():equals(0.25 * unit) end,
      function(v) return math.abs(v:mean() - 0.25) end,
    },
    { "pin", function(unit) return e[2]:equals(0.5 * unit) end, function(v) return math.abs(v[2] - 0.5) end },
    { "ball", function(unit) return loss.norm(e):at_most(2 * unit) end, function(v) return v:norm() - 2 end },
  }
  if made.shapes then
    local order = require("batten.internal")("linalg.indices").order(made.sites)
    local function falls(v) return -diff(v:take(order)):min() end
    with(list, { "increasing", function() return made.unknown:increasing() end, falls })
    with(
      list,
      { "below", function(unit) return made.unknown:at_most(0.3 * unit) end, function(v) return v:max() - 0.3 end }
    )
    with(list, { "concave", function() return made.unknown:concave() end, function() return 0 end })
  end
  if made.name:find "^spline" then
    local g = space.spline { knots = 6 }
    local function below(v, s, unit) return (s[g](made.sites) / unit - v):max() end
    local function cost(unit) return loss.squared(g(made.sites) - unit * cos(made.sites)) + reg.smoothness(g) end
    with(list, { "above g", function() return made.unknown:at_least(g) end, below, cost })
  end
  return pick(list)
end

local function fail(format, ...) error(format:format(...), 0) end

-- A matrix problem built around its answer: b is chosen so that the loss's slope balances a subgradient of l1.
local function planted(seed)
  local rng, pick, between = chooser(seed)
  local n, p, unit = pick { 30, 80 }, pick { 6, 20 }, between(1e-8, 1e8)
  local A, x, pull = rng:normal(n, p), rng:normal(p), 1.8 * rng:uniform(p) - 0.9
  for j = 1, p do
    x[j] = j % 3 == 1 and x[j] + sign(x[j]) or 0
    pull[j] = x[j] ~= 0 and sign(x[j]) or pull[j]
  end
  local y = -A * (A:t() * A):solve(pull)
  local lambda, power = 0.9 / y:norm(math.huge), pick { 1, 1.5, 2, 3 }
  y = lambda * y
  local r = power == 1 and y / 2 or sign(y) * (abs(y) / power) ^ (1 / (power - 1))
  local v, b = variable(p), unit * (A * x - r)
  local misfit = power == 1 and loss.huber(A * v - b, 0.5 * unit) / unit
    or loss.lp(A * v - b, power) / unit ^ (power - 1)
  local found = minimize { misfit + lambda * reg.l1(v), solver = seed % 20 == 0 and solver.interior_point() or nil }[v]
    / unit
  -- A gap of 1e-8 fixes a smooth problem's answer to about its root; the polish gives the others to rounding.
  if (found - x):norm(math.huge) > (power % 1 == 0 and power < 3 and 1e-9 or 1e-4) then
    fail("planted, power %g: off by %g", power, (found - x):norm(math.huge))
  end
  for j = 1, p do
    if (x[j] == 0) ~= (found[j] == 0) then fail("planted, power %g: coefficient %d is %g", power, j, found[j]) end
  end
end

-- The problem of one seed: its name, and a function that states it in some unit with some changes.
function problems.draw(seed)
  local rng, pick, between = chooser(seed)
  local n = pick { 8, 25, 70, 150 }
  local made, misfit = pick(SPACES)(rng, n, pick), pick(LOSSES)
  local penalties, constraint = { pick(made.regularizers) }, constraints_for(made, pick)
  penalties[2] = rng:uniform() < 0.25 and pick(made.regularizers) or nil
  local t = made.sites and made.sites:col(1) or data.linspace(0, 1, n)
  local y = sin(5 * (t - t:min()) / (t:max() - t:min())) + 0.2 * rng:normal(n)
  y[n // 2] = y[n // 2] + 2
  local w = rng:uniform() < 0.4 and { weights = exp(rng:normal(n)) } or nil
  local lambdas, unit = { between(1e-3, 30), between(1e-3, 1) }, between(1e-8, 1e8)
  local name = ("%s, n %d, %s, %s%s, lambda %.2g, %s%s, unit %.0e"):format(
    made.name,
    n,
    misfit[1],
    penalties[1][1],
    penalties[2] and " + " .. penalties[2][1] or "",
    lambdas[1],
    constraint[1],
    w and ", weights" or "",
    unit
  )
  -- Terms are multiplied so that the objective is the one in unit 1 times a power of the unit.
  local function state(scale, tilt, shift)
    local penalty = 0
    for i, own in ipairs(penalties) do
      penalty = penalty + tilt * lambdas[i] * scale ^ (misfit[2] - own[2]) * own[3](made.unknown)
    end
    if constraint[4] then penalty = penalty + tilt * scale ^ (misfit[2] - 2) * constraint[4](scale) end
    local objective = misfit[3](made.fitted - scale * (y + shift), scale, w, y) + penalty
    return { objective, constraint[2] and constraint[2](scale) or nil, tolerance = 1e-8 }, penalty
  end
  local function value(fitted) return misfit[3](fitted - y, 1, w, y) end
  return {
    name = name,
    state = state,
    value = value,
    unit = unit,
    power = misfit[2],
    made = made,
    misses = constraint[3],
    noise = rng:normal(n),
  }
end

local function compared(problem)
  local unit, made = problem.unit, problem.made
  local spec, penalty = problem.state(unit, 1, 0)
  local s = minimize(spec)
  local scale = unit ^ problem.power
  local fitted, best, rough = s[made.fitted] / unit, s.objective / scale, s[penalty] / scale
  -- Ten times the solver's tolerance, on the objective or on what the data would cost unfitted.
  local slack = 1e-7 * (best + 1e-4 * problem.value(0 * fitted))
  local missed = problem.misses and problem.misses(fitted, s, unit) or 0
  if missed > 1e-7 then fail("infeasible by %g", missed) end
  if math.abs(problem.value(fitted) + rough - best) > slack then
    fail("claims %.12g, has %.12g", best, problem.value(fitted) + rough)
  end
  local plain = minimize((problem.state(1, 1, 0))).objective
  if math.abs(plain - best) > slack then fail("%.12g, but %.12g in unit 1", best, plain) end
  for _, change in ipairs { { 1.3, 0 }, { 0.8, 0.03 * problem.noise } } do
    local other, own = problem.state(1, change[1], change[2])
    local rival = minimize(other)
    for _, share in ipairs { 1, 0.03, 0.001 } do
      -- A blend's regularizers are at most the blend of their values.
      local bound = problem.value(fitted + share * (rival[made.fitted] - fitted))
        + rough
        + share * (rival[own] / change[1] - rough)
      if bound < best - slack then fail("%.12g, but a rival has %.12g", best, bound) end
    end
  end
end

-- Nil if the problem of this seed passes, or else what went wrong.
function problems.check(seed)
  local problem = seed % 10 ~= 0 and problems.draw(seed)
  local ok, why = pcall(problem and compared or planted, problem or seed)
  return not ok and ("seed %d (%s): %s"):format(seed, problem and problem.name or "planted", why) or nil
end

if not package.loaded["busted.runner"] and arg[0]:find "random_problems" then
  local first, count, failed = math.tointeger(arg[2] or 1), math.tointeger(arg[1] or 5000), 0
  for seed = first, first + count - 1 do
    local fault = problems.check(seed)
    if fault then print(fault) end
    failed = failed + (fault and 1 or 0)
  end
  print(("%d passed, %d failed"):format(count - failed, failed))
  os.exit(failed == 0)
end

return problems
