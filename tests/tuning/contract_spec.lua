-- Every rule of the registry, on a smooth function in noise.
local internal = require "batten.internal"
local registry = internal "tuning.rules.registry"
local support = require "tests.support"
local near = support.near

local n, sigma = 200, 0.2
local x = data.linspace(0, 1, n)
local truth = sin(7 * x)
local y = truth + sigma * data.random(1):normal(n)

-- What `auto` is given for a rule that needs more than its name, in the data's unit.
local options = {
  discrepancy = function(unit) return { sigma = sigma * unit } end,
  edf = function() return { edf = 9 } end,
}

-- Rules that no script names: the engine takes them for the problems here. Each comes with what should be near `truth`.
local implied = {
  decay = function(unit)
    local v, blur = variable(n), data.zeros(n, n)
    for i = 1, n do
      for j = 1, n do
        blur:set(i, j, math.exp(-((x[i] - x[j]) / 0.05) ^ 2) / 18)
      end
    end
    return { loss.squared(blur * v - unit * (blur * truth + (y - truth) / 10)) + auto() * reg.ridge(v) }, v
  end,
  risk = function(unit)
    local v, taps = variable(n), { 0.25, 0.5, 0.25 }
    local seen = unit * (convolve(truth, taps) + y - truth)
    return { loss.squared(convolve(v, taps) - seen) + auto() * reg.ridge(diff(v)), solver = solver.first_order() }, v
  end,
  sure = function(unit)
    local v = variable(n)
    local spikes = data.zeros(n)
    for i = 10, n, 20 do
      spikes[i] = 3
    end
    return { loss.squared(v - unit * (spikes + y - truth)) + auto() * reg.l1(v) }, v - unit * (spikes - truth)
  end,
}

local function solve(name, unit, misfit)
  local spec, fitted
  if implied[name] then
    spec, fitted = implied[name](unit)
  else
    local f = space.spline { knots = 25 }
    fitted = f(x)
    spec = {
      (misfit or loss.squared)(fitted - unit * y)
        + auto(options[name] and options[name](unit) or name) * reg.smoothness(f),
    }
  end
  local s = minimize(spec)
  return s, s[fitted] / unit
end

for _, name in ipairs(internal("base.check").sorted_keys(registry)) do
  local rule = internal(registry[name])

  describe("the rule " .. name, function()
    it("has what a search and a plot need", function()
      assert.equal(name, rule.name)
      assert.is_function(rule.score or rule.sample or rule.choose)
      assert.equal(rule.shown == nil, rule.label == nil)
    end)

    it("takes out much of the noise, and says that it chose", function()
      local s, fitted = solve(name, 1)
      assert.equal(name, s.criterion)
      assert.equal("optimal", s.status)
      assert.is_true((fitted - truth):norm() / math.sqrt(n) < 0.7 * sigma)
    end)

    it("chooses the same fit in other units", function()
      near(select(2, solve(name, 1e6)), select(2, solve(name, 1)), 0.01 * sigma) -- lambda is found to about 1%
    end)

    if not implied[name] then
      it("chooses much the same under a Huber's loss that is the square", function()
        local s, fitted = solve(name, 1, function(r) return loss.huber(r, 1e3) end)
        assert.equal(name, s.criterion)
        near(fitted, select(2, solve(name, 1)), 0.1 * sigma) -- a third of a standard error
      end)
    end
  end)
end
