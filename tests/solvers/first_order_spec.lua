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
  ["counts under the log link"] = function()
    local counts = data.random(1):poisson(30 * exp(-3 * convolve(truth, skew)))
    return { loss.poisson(log(30) - 3 * convolve(u, skew), counts) + 2 * reg.tv(u) }
  end,
  ["yes or no"] = function()
    return { loss.logistic(convolve(u, skew), (truth + 10 * noise):above(0.4)) + reg.tv(u) }
  end,
  ["a power below 2"] = function() return { loss.lp(misfit "reflect", 1.3) + 0.1 * reg.tv(u) } end,
  ["a power above 2"] = function() return { loss.lp(misfit "reflect", 3) + 0.003 * reg.tv(u) } end,
  ["a barrier"] = function() return with_tv(loss.log_barrier(misfit "reflect", 0.2)) end,
  ["the largest residual"] = function()
    return { loss.max(misfit "periodic", { weights = 1 + truth }) + 0.002 * reg.tv(u) }
  end,
  ["a custom loss with straight tails"] = function()
    local function slope(r) return 2 * clip(r, -0.05, 0.05) end
    local function value(r) return slope(r) * (r - slope(r) / 4) end
    return with_tv(loss.custom { value, slope, function(r) return 2 * abs(r):below(0.05) end }(misfit "reflect"))
  end,
  ["correlated noise"] = function()
    return with_tv(loss.squared(misfit("reflect"):reshape(rows * cols), { correlation = 0.5 }))
  end,
  ["a bound on a term"] = function() return { reg.tv(u), loss.norm(misfit "reflect"):at_most(0.6) } end,
  ["a slack bound on a term"] = function()
    return { loss.squared(misfit "reflect") + 0.01 * reg.ridge(u), reg.tv(u):at_most(1e6) }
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

describe("a problem too large to factor", function()
  local n, reflect = 48, { edge = "reflect" }
  local sharp, v = scene(n, n), variable(n, n)
  local function blur(image) return convolve(image, bell(1), reflect) end
  local function noisy() return blur(sharp) + 0.02 * data.random(1):normal(n, n) end

  local function spiked()
    local seen = noisy()
    seen:set(9, 30, 3)
    return seen
  end

  local cases = {
    ["normal noise"] = function() return loss.squared(blur(v) - noisy()) end,
    ["a hot pixel"] = function() return loss.squared(blur(v) - spiked()) end,
    ["rounded readings"] = function() return loss.squared(blur(v) - round(20 * blur(sharp)) / 20) end,
    ["counts under the log link"] = function()
      return loss.poisson(log(1000) - blur(v), data.random(1):poisson(1000 * exp(-blur(sharp))))
    end,
  }
  for _, name in ipairs(require "batten.internal"("base.check").sorted_keys(cases)) do
    it("gets about the best lambda for its unknown with " .. name, function()
      local term = cases[name]()
      local function error_at(lambda)
        local s = minimize { term + lambda * reg.tv(v), tolerance = 1e-3 }
        assert.equal("first_order", s.solver)
        return (s[v] - sharp):norm(), s.lambda
      end
      local own, lambda = error_at(auto())
      for _, factor in ipairs { 1 / 16, 1 / 4, 4, 16 } do
        assert.is_true(own < 1.25 * error_at(factor * lambda), factor) -- the rule cannot see what the blur hides
      end
    end)
  end

  it("has standard errors from draws, with a note", function()
    local w = variable(20, 20)
    local objective = loss.squared(blur(w) - blur(scene(20, 20)) - 0.02 * data.random(1):normal(20, 20))
      + 0.01 * reg.ridge(w)
    local exact, s = minimize { objective, sigma = 0.02 }, forced { objective, sigma = 0.02 }
    local notes, ratios = require("tests.data.helpers").notes_of(function() return s:stderr(w) / exact:stderr(w) end)
    assert.matches("estimated from 400 draws", notes)
    near(ratios:mean(), 1, 0.01)
    assert.is_true(ratios:std() < 0.05) -- 400 draws give 3.5%
  end)

  it("has the exact errors of a few unknowns beside the image", function()
    local pair = variable(2)
    local trends = data.columns { data.ones(rows * cols), data.linspace(0, 1, rows * cols) }
    local objective = loss.squared(misfit("zero"):reshape(rows * cols) + trends * pair) + 0.01 * reg.ridge(u)
    local exact, s = minimize { objective, sigma = 0.05 }, forced { objective, sigma = 0.05 }
    near(s:covariance(pair), exact:covariance(pair), 1e-6)
  end)

  local function scattered(count, size, length)
    local rng, entries = data.random(1), count * length
    return data.sparse(rng:integers(entries, count), rng:integers(entries, size), rng:normal(entries), count, size)
  end

  local shapes = { { "few long rows", 2000, 20000, 30 }, { "short rows that fill a factor", 20000, 12000, 5 } }
  for _, shape in ipairs(shapes) do
    it("is one with a sparse matrix of " .. shape[1], function()
      local A, w = scattered(table.unpack(shape, 2)), variable(shape[3])
      local b = data.random(2):normal(A.rows)
      local s = minimize { loss.squared(A * w - b) + 2 * reg.ridge(w) }
      assert.equal("first_order", s.solver)
      near((A:t() * (A * s[w] - b) + 2 * s[w]):norm() / (A:t() * b):norm(), 0, 1e-4)
    end)
  end

  it("says what the method cannot do", function()
    local w = variable(512, 512)
    local r = (convolve(w, bell(2)) - 1):reshape(512 * 512)
    assert.error_matches(
      function() minimize { loss.squared(r, { correlation = auto() }) + reg.tv(w) } end,
      "too large to factor, and solver.first_order cannot do weights or a correlation that are fitted"
    )
  end)

  it("tells how to write its operator", function()
    assert.error_matches(function() convolve(skew, v) end, "an expression goes first")
    assert.error_matches(function() return data.sparse({ 1 }, { n * n }, 1) * v end, ":reshape%(2304%)")
  end)
end)

describe("a signal behind rows that join its entries at random", function()
  it("is preconditioned along its differences", function()
    local rng, m, p = data.random(4), 3000, 600
    local A = data.sparse(floor(data.linspace(1, m + 0.999, 8 * m)), rng:integers(8 * m, p), rng:normal(8 * m), m, p)
    local v, y = variable(p), A * sin(data.linspace(0, 9, p)) + rng:normal(m)
    local objective = loss.squared(A * v - y) + 1e7 * reg.ridge(diff(v, 2))
    local s = minimize { objective, solver = solver.first_order() }
    near(s.objective / minimize { objective }.objective, 1, 1e-5)
    assert.is_true(s.iterations < 2000) -- on scaled columns alone it takes four times that
  end)
end)
