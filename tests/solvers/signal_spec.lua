-- Signals as users write them, against the general method and against planted answers.
local support = require "tests.support"
local near = support.near

local LOSSES = {
  squared = function(u, y, w) return loss.squared(u - y, { weights = w }) end,
  absolute = function(u, y, w) return loss.absolute(y - 2 * u, { weights = w }) end,
  huber = function(u, y, w) return loss.huber(u - y, 0.3, { weights = w }) end,
  insensitive = function(u, y, w) return loss.insensitive(y - 2 * u, 0.5, { weights = w }) end,
  quantile = function(u, y, w) return loss.quantile(u, y, 0.8, { weights = w }) end,
}

-- Every third draw is rounded, and so full of ties; every other one has weights, and gaps.
local function draw(rng, trial)
  local n = 3 + trial * 17 % 150
  local y = floor(3 * sin(data.linspace(0, 9, n))) + rng:normal(n)
  if trial % 3 == 0 then y = round(y) end
  local w = trial % 2 == 0 and exp(rng:normal(n)) * rng:uniform(n):above(0.2) or nil
  if w then w[2] = 1 end
  return variable(n), y, w
end

describe("a signal's specialist", function()
  for name, misfit in pairs(LOSSES) do
    it("reaches the general method's objective under the " .. name .. " loss", function()
      local rng = data.random(1)
      for trial = 1, 24 do
        local u, y, w = draw(rng, trial)
        local order = trial % 4 < 2 and diff(u):at_least(0) or diff(u):at_most(0)
        local variation = 2 ^ (trial % 9 - 3) * reg.tv(u)
        for _, statement in ipairs { { misfit(u, y, w) + variation }, { misfit(u, y, w), order } } do
          local quick = minimize(statement)
          statement.solver = solver.interior_point()
          assert.equal("total_variation", quick.solver)
          near(quick.objective, minimize(statement).objective, 1e-7 * (1 + quick.objective))
        end
      end
    end)
  end

  it("pools a long noisy signal as the max-min formula does, beside a wild value", function()
    local n, rng = 400, data.random(2)
    for _, wild in ipairs { 0, 1e15 } do
      local u, y = variable(n), data.linspace(0, 2, n) + rng:normal(n)
      y[n - 3] = y[n - 3] + wild
      local z, sums = minimize { loss.squared(u - y), diff(u):at_least(0) }[u], y:cumsum()
      for i = 1, n - 4, 9 do
        local best = -math.huge
        for first = 1, i do
          local before = first > 1 and sums[first - 1] or 0
          local lengths = data.linspace(i - first + 1, n - first + 1, n - i + 1)
          best = math.max(best, ((sums:slice(i) - before) / lengths):min())
        end
        near(z[i], best, 1e-12)
      end
    end
  end)

  it("keeps Huber's loss on data far from zero", function()
    local u, y = variable(3000), data.linspace(0, 3, 3000) + data.random(4):normal(3000)
    local function solutions(values)
      local misfit = loss.huber(u - values, 0.5)
      return { minimize { misfit + 2.1 * reg.tv(u) }, minimize { misfit, diff(u):at_least(0) } }
    end
    local plain = solutions(y)
    for k, far in ipairs(solutions(y + 1e6)) do
      assert.equal("total_variation", far.solver)
      near(far.objective / plain[k].objective, 1, 1e-9) -- the data are rounded to 1e-10
    end
  end)

  it("does not lag behind the data where an insensitive loss leaves it free", function()
    local u, truth = variable(2000), data.linspace(0, 2, 2000)
    local misfit = loss.insensitive(u - truth - 0.3 * data.random(1):normal(2000), 1)
    for _, statement in ipairs { { misfit + 3 * reg.tv(u) }, { misfit, diff(u):at_least(0) } } do
      near((minimize(statement)[u] - truth):mean(), 0, 0.05)
    end
  end)

  it("gives the median at a huge lambda, and the data at a tiny one", function()
    local u, y = variable(5000), data.random(3):normal(5000)
    near(minimize { loss.absolute(u - y) + 1e9 * reg.tv(u) }[u], y:median() * data.ones(5000), 1e-15)
    near(minimize { loss.absolute(u - y) + 1e-9 * reg.tv(u) }[u], y, 0)
  end)
end)
