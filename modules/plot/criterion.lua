-- The picture of how a solution's lambda was chosen. The search keeps no record, so the problem is stated again.
local Solution = require "model.solution"
local arrays = require "linalg.arrays"
local check = require "base.check"
local layers = require "plot.layers"
local paths = require "plot.paths"

local criterion = {}

---Each rule's name on the axis, and what it shows of a sample.
---@type table<string, { [1]: string, [2]: fun(sample: table, profile: Profile): number, number? }>
local SHOWN = {
  reml = { "REML score", function(sample) return sample.score end },
  bic = { "BIC", function(sample) return sample.score end },
  sure = { "SURE", function(sample) return sample.score end },
  gcv = { "GCV score", function(sample, profile) return profile.rows * math.exp(sample.score / profile.rows) end },
  loo = {
    "leave-one-out loss per row",
    function(sample, profile) return math.exp(sample.score / profile.rows) / profile.rows end,
  },
  cv = {
    "held-out loss per row",
    function(sample, profile)
      local losses = sample.losses * profile.folds / profile.rows
      return losses:mean(), losses:std() / math.sqrt(#losses)
    end,
  },
}

---@param s Solution
---@return table what `minimize` was given
local function statement(s)
  local problem = Solution.inside(s).problem
  return { problem.objective, strict = false, table.unpack(problem.constraints) }
end

---@param s Solution
---@param over Auto
---@return Profile
local function profile_of(s, over)
  local problem, terms, quadratic = require("model.compile").problem("plot.criterion", statement(s), {}), {}, true
  for _, term in ipairs(problem.terms) do
    -- REML chooses as if the inequalities were not there.
    if s.criterion ~= "reml" or term.role ~= "bound" then
      terms[#terms + 1], quadratic = term, quadratic and term.atom.g.quadratic
    end
  end
  problem.terms = terms
  if quadratic and not problem.bound then return require("solvers.quadratic").new(problem):profile(over) end
  return require("solvers.convex.tuning").profile(require("solvers.convex.session").new(problem), over)
end

---@param s Solution
---@param over Auto
---@return Mark[], string name
local function scores(s, over)
  local profile, name, shown = profile_of(s, over), table.unpack(SHOWN[s.criterion])
  local x, y, errors = arrays.zeros(#profile), arrays.zeros(#profile), arrays.zeros(#profile)
  for i, sample in ipairs(profile) do
    local value, spread = shown(sample, profile)
    x[i], y[i], errors[i] = sample.lambda, value, spread or 0
  end
  local marks = { { kind = "line", x = x, y = y } }
  if s.criterion == "cv" then
    table.insert(marks, 1, { kind = "band", x = x, y = y - errors, y2 = y + errors, label = "± s.e." })
  end
  return marks, name
end

---Solutions on both sides of the chosen one.
---@param s Solution
---@param over Auto
---@return Solution[]
local function swept(s, over)
  local spec = statement(s)
  spec.over, spec.values = over, s[over] * arrays.geomspace(1e-3, 1e3, 25)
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
    x[i], y[i] = each.lambda, s.criterion == "edf" and each.edf or math.sqrt(answer.loss / answer.rows)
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
    chosen[#chosen + 1] = inside.answer.choice.values[auto] and auto
  end
  if not s.criterion or #chosen == 0 or #chosen < #inside.problem.autos then
    check.fail "plot.criterion: no rule chose this solution's lambda; give it the answer of minimize with an auto()"
  end
  return layers.new(function(view)
    if s.criterion == "lcurve" then return { paths.tradeoff(swept(s, chosen[1]), view, s) } end
    local panels = {}
    for k, over in ipairs(chosen) do
      ---@type table[], string
      local marks, name = (SHOWN[s.criterion] and scores or steered)(s, over)
      local values = require("plot.axis").usable(marks[1].y)
      local wide = s.criterion ~= "reml" and values:min() > 0 and values:max() > 5 * values:min()
      marks[#marks + 1] =
        { kind = "rule", x = arrays.array { s[over] }, color = layers.COLORS[2], label = paths.called(s[over]) }
      panels[k] =
        { marks = marks, x = { name = #chosen > 1 and "λ" .. k or "λ", log = true }, y = { name = name, log = wide } }
    end
    return panels
  end)
end

return criterion
