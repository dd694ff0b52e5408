-- The matrix-free method, against the methods that factor and against the truth that made the data.
local support = require "tests.support"
local near = support.near

local rows, cols = 12, 14
local skew = data.matrix { { 0, 1, 2 }, { 1, 5, 3 }, { 0, 2, 2 } } / 16

local function bell(width)
  local half = math.ceil(3 * width)
  local taps = data.columns { exp(-(data.linspace(-half, half, 2 * half + 1) / width) ^ 2 / 2) }
  return taps * taps:t() / taps:sum() ^ 2
end

-- A disc and a bar on a dark ground.
local function scene(m, n)
  local at = data.mesh(data.linspace(0, 1, m), data.linspace(0, 1, n))
  local x, y = at:col(1), at:col(2)
  return (((x - 0.4) ^ 2 + (y - 0.4) ^ 2):below(0.08) + 0.5 * x:above(0.7) * y:above(0.3)):reshape(m, n)
end

local truth, noise = scene(rows, cols), 0.05 * data.random(1):normal(rows, cols)
local u = variable(rows, cols)

local function misfit(edge, taps)
  local options = { edge = edge }
  return convolve(u, taps or skew, options) - (convolve(truth, taps or skew, options) + noise)
end

local function projections()
  local rng, size = data.random(2), rows * cols
  local A = data.sparse(rng:integers(2000, 90), rng:integers(2000, size), rng:uniform(2000), 90, size)
  return A * u:reshape(size), A * truth:reshape(size)
end

local function with_tv(term) return { term + 0.02 * reg.tv(u) } end
local function with_squares(term) return { loss.squared(misfit "reflect") + term } end
local function under(...) return { loss.squared(misfit "periodic") + 0.02 * reg.tv(u), ... } end

local problems = {
  ["zero edges"] = function() return with_tv(loss.squared(misfit "zero")) end,
  ["reflected edges"] = function() return with_tv(loss.squared(misfit("reflect", bell(1)))) end,
  ["taps wider than the image"] = function() return with_tv(loss.squared(misfit("periodic", bell(2.5)))) end,
  ["taps that sum to zero"] = function()
    return { loss.squared(misfit("reflect", { -1, 0, 1 })) + 0.02 * reg.tv(u) + 0.01 * reg.ridge(u) }
  end,
  weights = function() return with_tv(loss.squared(misfit "reflect", { weights = exp(20 * noise) })) end,
  ["missing pixels"] = function() return with_tv(loss.squared(misfit "reflect" + 0 / noise:below(0.03))) end,
  ["two exposures"] = function()
    return with_tv(loss.squared(misfit "zero") + loss.squared(misfit("zero", bell(1))))
  end,
  ["an absolute loss"] = function() return { loss.absolute(misfit "zero") + 0.2 * reg.tv(u) } end,
  ["a quantile"] = function() return { loss.quantile(convolve(u, skew), truth + noise, 0.8) + 0.1 * reg.tv(u) } end,
  ["Huber's loss"] = function() return with_tv(loss.huber(misfit "reflect", 0.03)) end,
  ["an insensitive loss"] = function() return { loss.insensitive(misfit "periodic", 0.03) + 0.2 * reg.tv(u) } end,
  ["a norm"] = function() return with_tv(loss.norm(misfit "periodic")) end,
  counts = function()
    local counts = data.random(1):poisson(convolve(20 * truth, skew) + 0.5)
    return { loss.poisson(convolve(u, skew) + 0.5, counts, { link = "identity" }) + 0.1 * reg.tv(u), u:at_least(0) }
  end,
  ["a ridge"] = function() return with_squares(0.01 * reg.ridge(u - 0.3)) end,
  ["an elastic net"] = function() return with_squares(0.02 * reg.l1(u) + 0.01 * reg.ridge(u)) end,
  ["anisotropic variation"] = function() return with_squares(0.02 * reg.tv(u, { anisotropic = true })) end,
  ["weighted variation"] = function() return with_squares(0.02 * reg.tv(u, { weights = 1 + truth })) end,
  ["a filter's l1 norm"] = function()
    local curvature = data.matrix { { 0, 1, 0 }, { 1, -4, 1 }, { 0, 1, 0 } }
    return with_squares(0.01 * reg.l1(convolve(u, curvature, { edge = "reflect" })))
  end,
  ["a flat answer"] = function() return with_squares(100 * reg.tv(u)) end,
  ["two bounds"] = function() return under(u:at_least(0), u:at_most(0.9)) end,
  ["a slack bound"] = function() return under(u:at_least(-5)) end,
  ["a total"] = function() return under(u:sum():equals(50)) end,
  ["known pixels"] = function() return under(u:reshape(rows * cols):slice(1, rows):equals(0.2)) end,
  ["a second unknown"] = function()
    return { loss.squared(misfit "zero" + variable() - 1) + 0.02 * reg.l1(u), u:at_least(0) }
  end,
  ["a sparse matrix"] = function()
    local seen, exact = projections()
    return { loss.squared(seen - exact - noise:reshape(rows * cols):slice(1, 90)) + 0.2 * reg.tv(u), u:at_least(0) }
  end,
  ["exact projections"] = function()
    local seen, exact = projections()
    return { reg.tv(u), seen:equals(exact) }
  end,
  ["other units"] = function()
    return { loss.squared(convolve(u, 1e-3 * skew) - 1e6 * (truth + noise)) + 20 * reg.tv(u), u:at_least(0) }
  end,
  ["a high level"] = function() return with_tv(loss.squared(misfit "reflect" - 1000)) end,
}

local function forced(spec)
  spec.solver = solver.first_order()
  return minimize(spec)
end

describe("the first-order method", function()
  for _, name in ipairs(require "batten.internal"("base.check").sorted_keys(problems)) do
    it("reaches the optimum with " .. name, function()
      local spec = problems[name]()
      spec.tolerance = 1e-8
      local exact, s = minimize(spec), forced(problems[name]())
      assert.are_not.equal(exact.solver, s.solver)
      near(s.objective / exact.objective, 1, 1e-5) -- its tolerance
    end)
  end
end)
