-- The problems of matrix.lua: each space under each loss, with each kind of regularizer and constraint that it has.
local cells = {}

local NOISE = 0.3

local function curve(x) return sin(5 * x) / 2 + 2 * x end
local function surface(x, z) return sin(4 * x) * cos(3 * z) + 2 * x end

local function on_line(make)
  return function(rng, n)
    local x, f = rng:uniform(n), make()
    return f, f(x), curve(x)
  end
end

local function on_plane(make)
  return function(rng, n)
    local x, z, f = rng:uniform(n), rng:uniform(n), make()
    return f, f(x, z), surface(x, z)
  end
end

-- Each gives an unknown, its values at n rows, and the true ones.
cells.spaces = {
  linear = function(rng, n)
    local X, f = rng:normal(n, 20), space.linear()
    return f, f(X), 1 + (X:col(1) - X:col(2) + X:col(3)) / 3
  end,
  levels = function(rng, n)
    local count = math.ceil(n / 50)
    local labels, f = rng:integers(n, count), space.levels()
    return f, f(labels), curve(labels / count)
  end,
  signal = function(_, n)
    local u = variable(n)
    return u, u, curve(data.linspace(0, 1, n))
  end,
  polynomial = on_line(function() return space.polynomial(12) end),
  spline = on_line(function() return space.spline() end),
  grid = on_line(function() return space.grid() end),
  mesh = on_plane(function() return space.grid() end),
  product = on_plane(function() return space.product { space.spline(), space.spline() } end),
  rbf = on_plane(function() return space.rbf(kernel.thin_plate()) end),
}

local function noisy(name, ...)
  local rest = { ... }
  return function(rng, e, truth) return loss[name](e - (truth + NOISE * rng:normal(#truth)), table.unpack(rest)) end
end

cells.losses = {
  squared = noisy "squared",
  huber = noisy "huber",
  absolute = noisy "absolute",
  insensitive = noisy("insensitive", NOISE / 3),
  lp = noisy("lp", 1.5),
  quantile = function(rng, e, truth) return loss.quantile(e, truth + NOISE * (rng:normal(#truth) - 0.8416), 0.8) end,
  logistic = function(rng, e, truth) return loss.logistic(e, (logistic(truth) - rng:uniform(#truth)):above(0)) end,
  poisson = function(rng, e, truth) return loss.poisson(e, rng:poisson(exp(truth))) end,
}

local function quadratic(name, f)
  if name == "signal" then return auto() * reg.ridge(diff(f, 2)) end
  if name == "linear" or name == "levels" then return auto() * reg.ridge(f) end
  if name ~= "product" then return auto() * reg.smoothness(f) end
  return auto() * reg.smoothness(f, { along = 1 }) + auto() * reg.smoothness(f, { along = 2 })
end

local HAVE_SHAPE = { levels = true, spline = true, grid = true, mesh = true, product = true }

-- Each gives a regularizer and perhaps a constraint, or nothing where the space has none of that kind.
cells.terms = {
  quadratic = quadratic,
  kinked = function(name, f)
    if name == "linear" or name == "levels" then return auto() * reg.l1(f) end
    if name == "signal" or name == "grid" or name == "mesh" then return auto() * reg.tv(f) end
  end,
  rising = function(name, f)
    if name == "signal" then return quadratic(name, f), diff(f):at_least(0) end
    if HAVE_SHAPE[name] then return quadratic(name, f), f:increasing(1) end
  end,
  bounded = function(name, f)
    if name == "signal" or name == "rbf" or HAVE_SHAPE[name] then return quadratic(name, f), f:at_least(0.2) end
  end,
}

-- Prints the seconds and the error against the truth, or nothing if the space has no such term.
function cells.run(space_name, loss_name, term_name, n)
  local rng = data.random(1)
  local f, e, truth = cells.spaces[space_name](rng, n)
  local misfit, penalty, constraint = cells.losses[loss_name](rng, e, truth), cells.terms[term_name](space_name, f)
  if not penalty then return end
  local start = clock()
  local s = minimize { misfit + penalty, constraint }
  print(("%.2g (%.3f)"):format(clock() - start, (s[e] - truth):norm() / math.sqrt(n)))
  io.stdout:flush()
end

return cells
