-- The problems whose answers are saved in this folder, each under its name; those of format 2 are in format2/.
-- The files were written by the first release of their format and are never rewritten: later releases must open them.
local by_route = require "tests.linalg.by_route"

local x = data.linspace(0, 1, 12) ^ 1.5
local z = (1 + sin(40 * x)) / 2
local y, X = sin(5 * x) + z + 0.1 * cos(70 * x), data.columns { x, z }

local function smooth(f, sites, regularizer)
  return minimize { loss.squared(f(sites) - y) + 0.01 * (regularizer or reg.smoothness)(f) }[f]
end

local function line(points) return space.grid { from = 0, to = 1, points = points } end

-- By name: what the file must hold to be the case that it is kept for, the first format that has it, and its fit.
return {
  linear = {
    holds = '"names"',
    fit = function()
      return smooth(space.linear { standardize = true }, data.table { { "x", x }, { "z", z } }, reg.ridge)
    end,
  },
  polynomial = { holds = '"low"', fit = function() return smooth(space.polynomial(2), X) end },
  fourier = { holds = '"terms"', fit = function() return smooth(space.fourier { terms = 2, period = 2 }, x) end },
  spline = { holds = '"knots"', fit = function() return smooth(space.spline(), x) end },
  periodic_spline = {
    holds = '"period"',
    fit = function() return smooth(space.spline { order = 3, period = 1.5 }, x) end,
  },
  grid = {
    holds = '"axes"',
    fit = function()
      local f = space.grid { points = { 3, 4 }, from = 0, to = 1, periodic = { true, false } }
      return smooth(f, X)
    end,
  },
  rbf = {
    holds = '"kriging"',
    fit = function() return fit(X, y, { lambda = 0.01, scale = { 1, 2 }, weights = 1 + x }) end,
  },
  rbf_estimated = {
    holds = '"estimated"',
    fit = function() return fit(X, y, { lambda = 0.01, weights = 1 + x, solver = solver.krylov() }) end,
  },
  rbf_additive = {
    holds = '"covariance"',
    fit = function()
      local f, g = space.rbf(kernel.matern(1.5, 0.4)), space.linear()
      return minimize { loss.squared(f(x) + g(z) - y) + 0.01 * reg.smoothness(f) }[f]
    end,
  },
  interpolant = { holds = '"space"', fit = function() return (interpolate(x, y)) end },
  banded = {
    holds = '"band"',
    fit = function()
      local f = line(8)
      return by_route("banded", { loss.squared(f(x) - y) + 0.01 * reg.smoothness(f) })[f]
    end,
  },
  wide = {
    holds = '"slack"',
    fit = function()
      local f = line(14)
      return by_route("wide banded", { loss.squared(f(x) - y) + 0.01 * reg.smoothness(f) })[f]
    end,
  },
  shifted = {
    holds = '"shift"',
    fit = function()
      local f, g = space.linear(), line(8)
      return by_route("banded", { loss.squared(f(z) + g(x) - y) + 0.01 * reg.smoothness(g) })[g]
    end,
  },
  sparse = {
    holds = '"precision"',
    fit = function()
      local f = line { 4, 3 }
      return by_route("sparse", { loss.squared(f(X) - y) + 0.01 * reg.smoothness(f) })[f]
    end,
  },
  robust = {
    holds = '"noise"',
    since = 2,
    -- What its writer gave at the spec's sites. A new fit has others, since it lets the noise's size vary.
    errors = {
      fit = { 0.2426017697, 0.2273961874, 0.2162397580, 0.2273234158, 0.1904647595, 0.2393935503, 0.4090429355 },
      noise = { 0.5764806292, 0.5702484750, 0.5658921542, 0.5702194600, 0.5565528922, 0.5751378697, 0.6639204924 },
    },
    fit = function()
      local f = space.polynomial(2)
      return minimize { loss.huber(f(x) - y, 0.3) }[f]
    end,
  },
  rbf_seen = {
    holds = '"seen"',
    since = 2,
    fit = function()
      local sites, f = data.linspace(0, 1, 300), space.rbf(kernel.matern(0.5, 0.4))
      return minimize { loss.squared(f(sites) - sin(99 * sites)) + reg.smoothness(f), f(0):equals(0) }[f]
    end,
  },
  predictor = {
    holds = '"krigings"',
    since = 2,
    fit = function()
      local d = data.table { { "x", x }, { "z", z } }
      local f, g, b = space.polynomial(1), space.rbf(kernel.matern(1.5, 0.4)), variable()
      return minimize({ loss.squared(d.z * f(d.x) + g(d.z) + b * d.x - y) + 0.01 * reg.smoothness(g) }):predictor()
    end,
  },
  predictor_banded = {
    holds = '"shift":{',
    since = 2,
    fit = function()
      local f, g = space.linear(), line(8)
      return by_route("banded", { loss.squared(f(z) + g(x) - y) + 0.01 * reg.smoothness(g) }):predictor()
    end,
  },
}
