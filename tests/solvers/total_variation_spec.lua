-- The specialists for total variation, judged by duality gaps worked out here, planted answers and closed forms.
local internal = require "batten.internal"
local arrays, operator = internal "linalg.arrays", internal "linalg.operator"
local patterns, specialist = internal "linalg.patterns", internal "solvers.variation.method"
local support = require "tests.support"
local near = support.near

local function fit(kind, columns, size, b, weights, values)
  return { kind = kind, role = "loss", A = operator.selection(columns, size, values), b = b, weights = weights }
end

local function fit_all(kind, b, weights) return fit(kind, arrays.range(1, #b), #b, b, weights) end

local function penalty(kind, A, weights)
  return { kind = kind, role = "penalty", A = A, b = data.zeros(A.rows), weights = weights }
end

local function jumps(n, weights) return penalty("absolute", operator.difference(n, 1), weights) end

local function gradient(kind, m, n, steps, weights)
  local function padded(k) return operator.stack { operator.difference(k, 1), patterns.stencil(1, k, { 1 }, k) } end
  steps = steps or { 1, 1 }
  local down = operator.scale_rows(operator.kronecker(operator.identity(n), padded(m)), steps[1])
  local across = operator.scale_rows(operator.kronecker(padded(n), operator.identity(m)), steps[2])
  local count = 2 * m * n
  local interleave = operator.placement(arrays.stack { arrays.range(1, count, 2), arrays.range(2, count, 2) }, count)
  local rows = penalty(kind, operator.compose(interleave, operator.stack { down, across }), weights)
  rows.image = { rows = m, cols = n, steps = steps }
  return rows
end

local function model(...) return { size = (...).A.cols, terms = { ... } } end

local function solve(problem, lambda, tolerance)
  return assert(specialist.recognize(problem)):solve({ 1, lambda }, tolerance or 1e-8)
end

local function lengths(v) return sqrt(v:take(arrays.range(1, #v, 2)) ^ 2 + v:take(arrays.range(2, #v, 2)) ^ 2) end

-- Fails unless the duals are feasible and close the gap. Returns the objective.
local function certify(problem, multipliers, answer, tolerance)
  local objective, gap, imbalance, terms = 0, 0, data.zeros(problem.size), 0
  for k, rows in ipairs(problem.terms) do
    local r, y = operator.apply(rows.A, answer.z) - rows.b, answer.y[k]
    local w = multipliers[k] * (rows.weights or data.ones(#r))
    if rows.kind == "squared" then
      objective, gap = objective + w:dot(r ^ 2), gap + w:dot((r - y / (2 * w)) ^ 2)
    else
      local value = rows.kind == "cone" and multipliers[k] * lengths(r):sum() or w:dot(abs(r))
      assert.is_true((rows.kind == "cone" and lengths(y / w) or abs(y / w)):max() <= 1 + 1e-14)
      objective, gap = objective + value, gap + value - y:dot(r)
    end
    local force = operator.apply(rows.A, y, true)
    imbalance, terms = imbalance + force, terms + force:norm()
  end
  near(gap + abs(answer.z):dot(abs(imbalance)), 0, tolerance * objective)
  near(imbalance:norm(), 0, tolerance * terms)
  return objective
end

local function check(problem, lambda, tolerance)
  local answer = solve(problem, lambda, tolerance)
  return answer, certify(problem, { 1, lambda }, answer, tolerance)
end

local function count_jumps(z) return #arrays.where(abs(diff(z)), 0) end

describe("the total variation of a signal", function()
  it("is optimal with weights, scales, repeats and gaps, in any units", function()
    local rng = data.random(1)
    for trial = 1, 300 do
      local n, rows, unit = 2 + trial % 37, 3 + trial * 7 % 53, 10 ^ (trial % 17 - 8)
      local columns = (n * rng:uniform(rows)):map(math.floor) + 1
      local loss = fit("squared", columns, n, unit * rng:normal(rows), exp(2 * rng:normal(rows)), rng:normal(rows))
      local D = operator.take_rows(operator.difference(n, 1), rng:permutation(n - 1))
      local rough = penalty("absolute", operator.scale_rows(D, rng:normal(n - 1)), exp(rng:normal(n - 1)))
      -- Rounding is magnified by the spread of the weights and scales.
      check(model(loss, rough), unit * 10 ^ (trial % 7 - 3), 1e-9)
    end
  end)

  -- The string is found in parts, whose joins may lie in a stretch or far from any jump. On a clean slope it gives up.
  it("is optimal on a long signal of steps, noise or a clean slope, at any lambda", function()
    local n, rng = 140000, data.random(3)
    local t, noise = data.linspace(0, 1, n), 0.3 * rng:normal(n)
    for _, y in ipairs { floor(4 * sin(30 * t)) + noise, noise, t ^ 2, t ^ 2 + noise * t:above(0.8) } do
      local problem = model(fit_all("squared", y, exp(rng:normal(n))), jumps(n, exp(0.1 * rng:normal(n - 1))))
      for _, lambda in ipairs { 0.01, 5, 300, 1e7 } do
        check(problem, lambda, 1e-8)
      end
    end
  end)

  it("recovers a planted staircase, exactly flat, at any offset", function()
    local n, rng = 3000, data.random(2)
    local levels, z, flow = rng:normal(30), data.zeros(n), 1.8 * rng:uniform(n - 1) - 0.9
    for i = 1, n do
      z[i] = levels[(i + 99) // 100]
    end
    for i = 100, n - 1, 100 do
      flow[i] = sign(z[i + 1] - z[i])
    end
    local b = z + operator.apply(operator.difference(n, 1), flow, true) / 2
    for _, offset in ipairs { 0, -1e4, 1e9 } do
      local answer = solve(model(fit_all("squared", b + offset), jumps(n)), 1)
      near(answer.z, z + offset, 4 * arrays.EPSILON * (abs(offset) + 4))
      assert.are.equal(29, count_jumps(answer.z))
      assert.are.equal(30, answer.edf())
    end
  end)

  it("balances the duals of repeated entries far from zero", function()
    local columns = arrays.range(2, 201):map(function(i) return i // 2 end)
    check(model(fit("squared", columns, 100, data.random(14):normal(200) + 1e6), jumps(100)), 1, 1e-9)
  end)

  it("gives the data at a tiny lambda and their mean at a huge one", function()
    local b = data.random(3):normal(500) + 7
    local problem = model(fit_all("squared", b), jumps(500))
    near(check(problem, 1e-30, 1e-10).z, b, 0)
    local flat = check(problem, 1e30, 1e-10)
    near(flat.z, b:mean() * data.ones(500), 1e-14)
    assert.are.equal(0, count_jumps(flat.z))
  end)

  it("opens no jump of rounding size where the duals are degenerate", function()
    local rng = data.random(4)
    for trial = 1, 100 do
      local b = 0.1 * (4 * rng:uniform(60)):map(math.floor)
      local answer = check(model(fit_all("squared", b), jumps(60)), 0.1 * (1 + trial % 4), 1e-12)
      assert.are.equal(#arrays.where(abs(diff(answer.z)), 1e-6), count_jumps(answer.z))
      assert.are.equal(count_jumps(answer.z) + 1, answer.edf())
    end
  end)

  it("spreads a jump over the cheapest differences of a gap, and is flat beyond the data", function()
    local loss = fit("squared", { 2, 6 }, 7, data.vector { 0, 5 })
    local answer = solve(model(loss, jumps(7)), 1)
    near(answer.z, { 0.5, 0.5, 1.5, 2.5, 3.5, 4.5, 4.5 }, 1e-15)
    assert.are.equal(2, answer.edf())
    near(solve(model(loss, jumps(7, data.vector { 1, 3, 1, 3, 1, 1 })), 1).z, { 0.5, 0.5, 0.5, 2.5, 2.5, 4.5, 4.5 }, 0)
    near(solve(model(fit("squared", { 3 }, 4, data.vector { 9 }), jumps(4)), 1).z, { 9, 9, 9, 9 }, 0)
  end)

  it("is found with its terms reordered, scaled or dense", function()
    local b = data.random(5):normal(20)
    local loss = { kind = "squared", role = "loss", A = -2 * data.eye(20), b = -2 * b }
    local problem = model(penalty("absolute", -3 * operator.dense(operator.difference(20, 1))), loss)
    local answer = assert(specialist.recognize(problem)):solve({ 4, 3 }, 1e-8)
    certify(problem, { 4, 3 }, answer, 1e-12)
    near(answer.z, solve(model(fit_all("squared", b), jumps(20)), 1).z, 1e-14)
  end)

  it("refuses other problems, and says what it needs", function()
    local b, D = data.linspace(0, 1, 6), operator.difference(6, 1)
    local loss, shifted, periodic = fit_all("squared", b), jumps(6), gradient("cone", 2, 3)
    shifted.b, periodic.image.periodic = data.ones(5), true
    for _, case in ipairs {
      { "differences of one order", loss, penalty("absolute", operator.difference(6, 5)) },
      { "differences of one order", loss, penalty("absolute", operator.difference(6, 1, true)) },
      { "differences of one order", loss, penalty("absolute", operator.take_rows(D, data.vector { 1, 2, 2, 4, 5 })) },
      { "differences of one order", loss, penalty("absolute", patterns.stencil(5, 6, { 1, 1 })) },
      { "differences of one order", loss, shifted },
      { "single entries", { kind = "squared", A = patterns.stencil(5, 6, { 1, 1 }), b = data.ones(5) }, jumps(6) },
      { "one squared loss", fit_all("absolute", b), penalty("absolute", operator.difference(6, 2)) },
      { "one total variation", loss, jumps(6), jumps(6) },
      { "not periodic", loss, periodic },
      { "at most one value", fit("absolute", { 1, 1 }, 6, data.vector { 1, 2 }), gradient("cone", 2, 3) },
    } do
      local found, need = specialist.recognize(model(table.unpack(case, 2)))
      assert.is_nil(found)
      assert.matches(case[1], need)
    end
  end)
end)

-- A bright rectangle on a ramp, with noise.
local function picture(m, n, rng)
  local b = 0.1 * rng:normal(m * n)
  for k = 1, m * n do
    local i, j = (k - 1) % m / m, (k - 1) // m / n
    b[k] = b[k] + j / 3 + (i > 0.3 and i < 0.8 and j < 0.6 and 1 or 0)
  end
  return b
end

local function each_kind(use)
  for _, loss in ipairs { "squared", "absolute" } do
    for _, norm in ipairs { "cone", "absolute" } do
      use(loss, norm)
    end
  end
end

describe("the total variation of an image", function()
  it("closes its gap with weights, steps and missing pixels, on each vector unit", function()
    support.each_vector_unit(function()
      local rng = data.random(6)
      each_kind(function(kind, norm)
        for _, shape in ipairs { { 19, 13 }, { 8, 9 }, { 2, 11 }, { 1, 30 }, { 30, 1 } } do
          local m, n = shape[1], shape[2]
          local b, kept = picture(m, n, rng), rng:permutation(m * n):slice(1, m * n * 3 // 4)
          check(model(fit_all(kind, b), gradient(norm, m, n)), 0.5, 1e-6)
          local values = rng:normal(#kept)
          local loss = fit(kind, kept, m * n, values * b:take(kept), exp(rng:normal(#kept)), values)
          local costs = norm == "absolute" and exp(rng:normal(2 * m * n) / 2) or nil
          check(model(loss, gradient(norm, m, n, { 0.5, 2 }, costs)), 0.3, 1e-5)
        end
      end)
    end)
  end)

  it("is the same when cut into tiles, on any number of threads", function()
    local m, n = 150, 203
    local b = picture(m, n, data.random(13))
    check(model(fit_all("squared", b), gradient("cone", m, n)), 0.1, 1e-5)
    local script = [[
      local noise = data.random(1):normal(150 * 203)
      local image = { rows = 150, cols = 203, down = 1, across = 1, isotropic = true, absolute = true }
      image.weight, image.target = 1 + sign(noise + 1), noise
      local native = require "batten.internal" "solvers.variation.native"
      local z = native.image(image, 1, 1e-3, noise, data.zeros(2 * #noise))
      for i = 1, #z, 7 do io.write(("%a "):format(z[i])) end]]
    local alone, errors = support.run { "--threads", "1", "-e", script }
    assert.are.equal("", errors)
    assert.is_true(#alone > 0 and alone == support.run { "--threads", "3", "-e", script })
  end)

  it("takes repeated pixels under a squared loss", function()
    local rng = data.random(7)
    local columns = (120 * rng:uniform(300)):map(math.floor) + 1
    local b = picture(12, 10, rng):take(columns) + 0.1 * rng:normal(300)
    check(model(fit("squared", columns, 120, b), gradient("cone", 12, 10)), 0.3, 1e-5)
  end)

  it("follows a change of unit and origin", function()
    local b, kept = picture(14, 15, data.random(8)), arrays.others(arrays.range(1, 210, 4), 210)
    each_kind(function(kind, norm)
      local function objective(unit, offset)
        local factor = kind == "squared" and unit or 1
        local problem = model(fit(kind, kept, 210, unit * (b:take(kept) + offset)), gradient(norm, 14, 15))
        return select(2, check(problem, 0.6 * factor, 1e-5)) / (unit * factor)
      end
      local plain = objective(1, 0)
      for _, change in ipairs { { 1e-8, 0 }, { 1e8, 0 }, { 1, 1e6 }, { 1e-5, -1e4 } } do
        near(objective(change[1], change[2]), plain, 1e-5 * plain)
      end
    end)
  end)

  it("is right at every lambda, whatever was solved before", function()
    local b, kept = picture(16, 12, data.random(9)), arrays.others(arrays.range(3, 192, 5), 192)
    each_kind(function(kind, norm)
      for _, loss in ipairs { fit_all(kind, b), fit(kind, kept, 192, b:take(kept)) } do
        local problem = model(loss, gradient(norm, 16, 12))
        local solver = assert(specialist.recognize(problem))
        for _, lambda in ipairs { 1, 1e-12, 3, 1e12, 0.01, 10, 0.4, 0.4 } do
          certify(problem, { 2, 2 * lambda }, solver:solve({ 2, 2 * lambda }, 1e-5), 1e-5)
        end
      end
    end)
  end)

  it("is the mean or the median at a huge lambda, and a constant image itself", function()
    local b = picture(7, 9, data.random(10))
    each_kind(function(kind, norm)
      local answer = solve(model(fit_all(kind, b), gradient(norm, 7, 9)), 1e9)
      near(answer.z, (kind == "squared" and b:mean() or b:median()) * data.ones(63), 1e-15)
      assert.are.equal(1, answer.edf())
      near(solve(model(fit_all(kind, 0.3 * data.ones(6)), gradient(norm, 2, 3)), 1e-9).z, 0.3 * data.ones(6), 0)
      near(solve(model(fit_all(kind, data.vector { 4 }), gradient(norm, 1, 1)), 1).z, { 4 }, 0)
    end)
  end)

  it("agrees with the signal's solver where all columns are alike", function()
    local column = picture(25, 1, data.random(11))
    local exact = solve(model(fit_all("squared", column), jumps(25)), 0.3).z
    for _, norm in ipairs { "cone", "absolute" } do
      local problem = model(fit_all("squared", arrays.stack { column, column, column }), gradient(norm, 25, 3))
      local answer, objective = check(problem, 0.3, 1e-10)
      -- The gap bounds the squared distance from the optimum.
      near(answer.z, arrays.stack { exact, exact, exact }, sqrt(1e-10 * objective))
    end
  end)

  it("estimates its degrees of freedom as the number of flat regions", function()
    local m, n = 40, 30
    local problem = model(fit_all("squared", picture(m, n, data.random(12))), gradient("absolute", m, n))
    local solver = assert(specialist.recognize(problem))
    local answer = solver:solve({ 1, 0.1 }, 1e-11)
    local z, seen, regions = answer.z, {}, 0
    local function flood(k, level)
      if k < 1 or k > m * n or seen[k] or abs(z[k] - level) > 1e-7 then return end
      seen[k] = true
      for _, step in ipairs { m, -m, k % m ~= 0 and 1 or 0, k % m ~= 1 and -1 or 0 } do
        flood(k + step, level)
      end
    end
    for k = 1, m * n do
      regions = regions + (seen[k] and 0 or 1)
      flood(k, z[k])
    end
    local edf = answer.edf()
    -- Four standard deviations of a mean of 16 probes.
    near(edf, regions, 4 * sqrt(2 * regions / 16))
    solver:solve({ 1, 2 }, 1e-3)
    assert.are.equal(edf, answer.edf())
  end)
end)

describe("total variation in a script", function()
  local function agree(objective, tolerance)
    local s = minimize { objective }
    assert.matches("total.variation", s.solver)
    local general = minimize { objective, solver = solver.interior_point() }
    near(s.objective, general.objective, tolerance * general.objective)
    return s
  end

  it("finds the signal's solver however it is written", function()
    local rng, v = data.random(15), variable(60)
    local y, weights = picture(60, 1, rng), exp(rng:normal(60))
    y[1], y[19], y[60] = 0 / 0, 0 / 0, 0 / 0
    local s = agree(loss.squared(v - y, { weights = weights }) + 0.5 * reg.tv(v), 1e-8)
    local again = agree(reg.l1(3 * diff(v)) + 6 * loss.squared(y - v, { weights = weights }), 1e-8)
    near(again[v], s[v], 1e-14)
    assert.is_true(count_jumps(s[v]) < 15)
  end)

  it("starts wide flat regions from a coarser image, of odd sides and with missing pixels", function()
    local rng, u = data.random(1), variable(101, 75)
    local at = data.mesh(data.linspace(0, 1, u.rows), data.linspace(0, 1, u.cols))
    local b = (at:col(1) + at:col(2) ^ 2):above(0.8) + 0.1 * rng:normal(#at) + 0 / rng:uniform(#at):above(0.1)
    local function solved(forced)
      return minimize { loss.squared(u - b:reshape(u.rows, u.cols)) + 10 * reg.tv(u), solver = forced }
    end
    local s = solved()
    assert.equal("total_variation", s.solver)
    near(s.objective / solved(solver.first_order()).objective, 1, 1e-5) -- their tolerance
    assert.is_true(s.iterations < 2000) -- from the data themselves it takes twice that
  end)

  it("takes Huber's loss, the median's and bounds on an image", function()
    local rng, u = data.random(17), variable(12, 9)
    local noisy, weights = arrays.reshape(picture(12, 9, rng), 12, 9) + 3, 1 + rng:uniform(12, 9)
    noisy:set(2, 2, 0 / 0)
    for _, misfit in ipairs {
      loss.squared(u - noisy),
      loss.huber(2 * (noisy - u), 0.1, { weights = weights }),
      loss.quantile(u, noisy, 0.5),
    } do
      for _, bounds in ipairs { {}, { u:at_least(3.2) }, { u:at_most(3.7), u:at_least(3.1) }, { u:at_most(1) } } do
        for _, lambda in ipairs { 0.2, 100 } do
          local spec = { misfit + lambda * reg.tv(u), table.unpack(bounds) }
          local s = minimize(spec)
          spec.solver = solver.interior_point()
          assert.equal("total_variation", s.solver)
          near(s.objective / minimize(spec).objective, 1, 2e-5)
        end
      end
    end
  end)

  it("finds the image's solver, with missing pixels too", function()
    local u, noisy = variable(12, 9), arrays.reshape(picture(12, 9, data.random(16)), 12, 9)
    for _, corner in ipairs { 0.2, 0 / 0 } do
      noisy:set(1, 1, corner)
      for _, misfit in ipairs { loss.squared(u - noisy), loss.absolute(noisy - u) } do
        agree(misfit + 0.6 * reg.tv(u), 2e-5)
        agree(0.6 * reg.tv(u, { anisotropic = true }) + misfit, 2e-5)
      end
    end
  end)
end)
