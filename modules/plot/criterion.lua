-- The picture of how a solution's lambda was chosen. The problem is tuned again as it was, and its rule is sampled
-- across the range.
local Solution = require "model.solution"
local Task = require "tuning.task"
local arrays = require "linalg.arrays"
local check = require "base.check"
local compile = require "model.compile"
local copy = require "base.copy"
local layers = require "plot.layers"
local paths = require "plot.paths"
local tune = require "tuning.tune"

local criterion = {}

---@param s Solution
---@return table what `minimize` was given
local function statement(s)
  local problem = Solution.inside(s).problem
  local spec = copy(problem.options, { problem.objective, table.unpack(problem.constraints) })
  if problem.parameters then spec = copy(problem.parameters.statement.spec, { start = s.parameters }) end
  spec.strict = false
  return spec
end

---@param s Solution
---@param over Auto
---@return Mark[], string name
local function scores(s, over)
  local inside = Solution.inside(s)
  local linearized = inside.problem.parameters and inside.answer.errors.problem
  local profile = tune.profile(linearized or compile.problem("plot.criterion", statement(s), {}), over)
  local x, y, errors = arrays.zeros(#profile), arrays.zeros(#profile), arrays.zeros(#profile)
  for i, sample in ipairs(profile) do
    local value, spread = profile.rule.shown(sample, profile.rows)
    x[i], y[i], errors[i] = sample.lambda, value, spread or 0
  end
  local marks = { { kind = "line", x = x, y = y } }
  if errors:max() > 0 then
    table.insert(marks, 1, { kind = "band", x = x, y = y - errors, y2 = y + errors, label = "± s.e." })
  end
  return marks, profile.rule.label
end

---Solutions on both sides of the chosen one.
---@param s Solution
---@param over Auto
---@return Solution[]
local function swept(s, over)
  local spec = statement(s)
  spec.over = #Solution.inside(s).problem.autos > 1 and over or nil
  spec.values = s[over] * arrays.geomspace(1e-3, 1e3, 25)
  return require("model.minimize").sweep(spec)
end

---A rule with a goal shows what it steers, and the goal.
---@param s Solution
---@param over Auto
---@return Mark[], string name
local function steered(s, over)
  local path = swept(s, over)
  local x, y = arrays.zeros(#path), arrays.zeros(#path)
  for i, each in ipairs(path) do
    local answer = Solution.inside(each).answer
    x[i], y[i] = each.lambda, s.criterion == "edf" and each.edf or math.sqrt(answer.rss / answer.rows)
  end
  local goal = { kind = "rule", y = arrays.array { over.edf or over.sigma }, color = layers.GREY }
  return { { kind = "line", x = x, y = y }, goal }, s.criterion == "edf" and "degrees of freedom" or "RMS residual"
end

---@param s Solution
---@return Layer
function criterion.criterion(s)
  require("plot.solutions").check("plot.criterion", s)
  local inside, chosen = Solution.inside(s), {}
  for _, auto in ipairs(inside.problem.autos) do
    chosen[#chosen + 1] = inside.answer.chosen[auto] and auto
  end
  if not s.criterion or #chosen == 0 or #chosen < #inside.problem.autos then
    check.fail "plot.criterion: no rule chose this solution's lambda; give it the answer of minimize with an auto()"
  end
  return layers.new(function(view)
    if s.criterion == "lcurve" then return { paths.tradeoff(swept(s, chosen[1]), view, s) } end
    local panels = {}
    for k, over in ipairs(chosen) do
      ---@type table[], string
      local marks, name = (Task.rule_named(s.criterion).shown and scores or steered)(s, over)
      local values = require("plot.axis").usable(marks[1].y)
      local wide = s.criterion ~= "reml"
        and s.criterion ~= "decay"
        and values:min() > 0
        and values:max() > 5 * values:min()
      marks[#marks + 1] =
        { kind = "rule", x = arrays.array { s[over] }, color = layers.COLORS[2], label = paths.called(s[over]) }
      panels[k] =
        { marks = marks, x = { name = #chosen > 1 and "λ" .. k or "λ", log = true }, y = { name = name, log = wide } }
    end
    return panels
  end)
end

return criterion
