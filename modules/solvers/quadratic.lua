-- Solves a problem whose terms are all quadratic: fixes the bases, chooses the lambdas and widths, and grows any
-- spline that has too few knots. A session keeps what it has factored, for the next lambda of a sweep.
local Chooser = require "solvers.choose"
local arrays = require "linalg.arrays"
local check = require "base.check"
local groups = require "solvers.groups"
local progress = require "base.progress"

---@class Session
---@field problem Problem
---@field groups TermGroup[]
---@field main integer
---@field uses Use[]
---@field tunables table[]
---@field families table<string, Family> by the knots of its splines
---@field store table
---@field many boolean whether more than one solve is coming
---@field shapes Auto[] those that stand for widths and scales
---@field densely? boolean whether the iterative solver has fallen short
local Session = require "base.class"()

---How the problem uses each unknown.
---@param problem Problem
---@return Use[]
local function uses_of(problem)
  local uses, by_unknown, sites, functions = {}, {}, {}, 0
  for j, unknown in ipairs(problem.unknowns) do
    uses[j] = { penalties = {}, cache = { names = unknown.names }, together = unknown.together }
    by_unknown[unknown], sites[unknown], functions = uses[j], {}, functions + (unknown.is_function and 1 or 0)
  end
  local has_loss = false
  for _, term in ipairs(problem.terms) do
    has_loss = has_loss or term.role == "loss"
    if term.unknown and term.role == "penalty" then
      table.insert(by_unknown[term.unknown].penalties, term.atom)
      by_unknown[term.unknown].penalized = true
    end
    for _, part in ipairs(term.parts or {}) do
      local use = by_unknown[part.unknown]
      table.insert(sites[part.unknown], part.sites)
      use.penalized, use.pinned =
        use.penalized or term.role == "penalty", use.pinned or term.role == "equality" and #term.b > 20
    end
  end
  for j, unknown in ipairs(problem.unknowns) do
    if unknown.is_function and #sites[unknown] == 0 then
      check.fail(
        "%s: a function of space.%s is not used at any site; fit it to data, as in loss.squared(f(x) - y)",
        problem.who,
        unknown.kind
      )
    end
    uses[j].sites, uses[j].additive = unknown.is_function and arrays.stack(sites[unknown]) or nil, functions > 1
    uses[j].pinned = uses[j].pinned or not has_loss
  end
  return uses
end

---Whether some spline has fewer knots than it could.
---@param family Family
---@return boolean
local function reduced(family)
  for _, basis in ipairs(family.bases) do
    if basis.available or basis.span then return true end
  end
  return false
end

---@param problem Problem
---@param many? boolean
---@return Session
function Session.new(problem, many)
  local self =
    { problem = problem, uses = uses_of(problem), tunables = {}, shapes = {}, families = {}, store = {}, many = many }
  self.groups, self.main = groups.of(problem)
  for j, unknown in ipairs(problem.unknowns) do
    local tunable = unknown.space.tunable and unknown.space.tunable(unknown.options, self.uses[j])
    if tunable then
      tunable.use, self.tunables[#self.tunables + 1] = self.uses[j], tunable
      table.move(tunable.autos, 1, #tunable.autos, #self.shapes + 1, self.shapes)
    end
  end
  return setmetatable(self, Session)
end

---The family for the knots and shapes that the uses now ask for.
---@param solves integer
---@return Family
function Session:family(solves)
  local problem, bases = self.problem, {}
  for j, unknown in ipairs(problem.unknowns) do
    bases[j] = unknown.space.bind(unknown.options, self.uses[j])
  end
  local data = bases[1].kind == "rbf" and require("solvers.centers").recognize(problem, self.groups, bases[1])
  local many = (data or problem.solver)
    and not self.densely
    and require("solvers.routes").iterative(problem, bases[1], data)
  local route = not many and "kernel" or bases[1].dimension > 3 and "subset" or "krylov"
  local family = data and require(("solvers.%s_family"):format(route)).new(problem, data, bases[1], self.store)
    or require("solvers.general_family").new(problem, self.groups, self.main, bases, self.uses, solves)
  family.bases = bases
  return family
end

---Hands the tuned parameters out to the spaces.
---@param t number[]
function Session:shape(t)
  local at = 1
  for _, tunable in ipairs(self.tunables) do
    tunable.use.shape, at = { table.unpack(t, at, at + tunable.count - 1) }, at + tunable.count
  end
end

---Searches again for as long as the family finds its own approximations too rough at the choice.
---@param chooser Chooser
---@param family Family
---@param scored boolean
---@param earlier? Choice
---@return Choice
function Session.refined(chooser, family, scored, earlier)
  local choice
  repeat
    choice = chooser:choose(family, scored, earlier)
  until not (family.refine and family:refine(choice.multipliers, scored))
  return choice
end

---@param chooser Chooser
---@return Family, Choice
function Session:tune_shapes(chooser)
  local tried = 0
  local best, best_shape
  require "solvers.shape"(self.tunables, function(t)
    tried = tried + 1
    local _ <close> = progress.start("tuning the kernel, trial " .. tried)
    self:shape(t)
    local family = self:family(30)
    local choice = Session.refined(chooser, family, true, best)
    local trial = { score = choice.score }
    if not best or choice.score < best.score - 1e-7 then
      best, best_shape = choice, t
      best.hides = not family.hides or family:hides(choice.multipliers)
    end
    function trial.hides() return best.hides end
    return trial
  end)
  self:shape(best_shape)
  local family = self:family(1)
  return family, family.refine and Session.refined(chooser, family, false) or best
end

---@param chooser Chooser
---@param earlier? Choice
---@param trial? boolean whether the choice need only be roughly right
---@return Family, Choice
function Session:choose(chooser, earlier, trial)
  if #self.tunables > 0 then return self:tune_shapes(chooser) end
  local family = self:cached((#chooser.autos > 0 or self.many) and 30 or 1)
  if self.many and #chooser.autos == 0 then family:prepare("", true) end
  return family, Session.refined(chooser, family, trial or false, earlier)
end

---@param solves integer
---@return Family
function Session:cached(solves)
  local key = {}
  for j, use in ipairs(self.uses) do
    key[j] = ("%d %a"):format(use.knots or 0, use.span or 0)
  end
  local name = table.concat(key, " ")
  if not self.many and not self.families[name] and next(self.families) then
    self.families = {}
    collectgarbage() -- the last family's design is as large as the next one's
  end
  self.families[name] = self.families[name] or self:family(solves)
  return self.families[name]
end

---@param given? table<Auto, number>
---@return Chooser
function Session:chooser(given)
  local chooser = Chooser.new(self.problem, self.groups, self.main, given or {}, self.shapes)
  if #chooser.autos > 0 or #self.tunables > 0 and self.groups[self.main].role == "loss" then chooser:check() end
  return chooser
end

---A robust estimate of the noise: from a signal's differences, or else from the residuals of the fit by REML.
---@param given? table<Auto, number>
---@return number
function Session:noise(given)
  local noise, group, chooser = require "solvers.noise", self.groups[self.main], self:chooser(given)
  local sigma = noise.of_signal(group)
  if sigma then return sigma end
  chooser.name = "reml"
  local family, choice = self:choose(chooser)
  local answer, n = family:solve(choice.multipliers), group.rows
  local scaled = group.weights and arrays.sqrt(group.weights) * answer.residual or answer.residual
  return math.max(
    noise.of(assert(scaled)) * math.sqrt(n / math.max(n - answer.edf(), 1)),
    1e-8 * noise.spread(assert(group.b))
  )
end

---@param given? table<Auto, number> values for some of the autos
---@return Answer
function Session:solve(given)
  local chooser = self:chooser(given)
  if chooser.name == "bic" then chooser.sigma = self:noise(given) end
  for _, use in ipairs(self.uses) do
    use.knots, use.span = nil, nil
  end
  local family, choice = self:choose(chooser, #self.uses > 1 and require("solvers.growth").pilot(self, chooser) or nil)
  local notes = {}
  if reduced(family) then
    family, choice, notes = require("solvers.growth").settle(self, chooser, family, choice)
  end
  local answer = family:solve(choice.multipliers)
  if
    (answer.trouble or answer.unsettled)
    and family.iterative
    and require("solvers.routes").fits_densely(self.problem, family.bases[1])
  then
    self.densely, self.families = true, {}
    return self:solve(given)
  end
  table.move(notes, 1, #notes, #answer.notes + 1, answer.notes)
  if choice.missed and math.abs(choice.missed) > 2e-3 then
    check.fail(
      "%s: no lambda gives %g degrees of freedom; the nearest is %.4g",
      self.problem.who,
      chooser.rule.edf,
      answer.edf()
    )
  end
  answer.choice, answer.bases, answer.residual = choice, family.bases, nil
  answer.rows = self.groups[self.main].role == "loss" and math.max(family.rows, self.groups[self.main].rows) or 0
  answer.criterion = (#chooser.autos > 0 or #self.tunables > 0) and chooser.name or nil
  return answer
end

---The values of one auto between which the fit changes.
---@param over Auto
---@return number low, number high
function Session:range(over)
  local given, fixed = {}, #self.problem.autos > 1 or #self.tunables > 0
  local chosen = (fixed or reduced(self:cached(30))) and self:solve().choice.values or {}
  for _, auto in ipairs(self.problem.autos) do
    given[auto] = auto ~= over and chosen[auto] or nil
  end
  local chooser = self:chooser(given)
  chooser.name = "reml"
  local line, land = chooser:line(#self.tunables > 0 and self:family(30) or self:cached(30))
  local low, high = line:range(0.05)
  low, high = land.values({ low })[over], land.values({ high })[over]
  return math.min(low, high), math.max(low, high)
end

---A rule's score at each of some lambdas, and for cross-validation the held-out loss of each fold in use.
---@class Profile
---@field rows integer
---@field folds? integer
---@field [integer] { lambda: number, score: number, losses?: Array }

---The rule's score across the range of one lambda, with the others where it chose them.
---@param over Auto
---@return Profile
function Session:profile(over)
  local whole = self:chooser()
  local name = whole.name
  local sigma, given = name == "bic" and self:noise() or nil, self:solve().choice.values
  local chosen = given[over]
  given[over] = nil
  local chooser, family = self:chooser(given), #self.tunables > 0 and self:family(30) or self:cached(30)
  chooser.rule, chooser.name, family.sigma = whole.rule, name, sigma
  local line, land = chooser:line(family)
  local low, high = line:range(0.05)
  local middle = math.log(chosen) * select(2, chooser:signs())[1]
  local profile = { rows = family.rows, folds = chooser.rule.folds }
  local ts, list = arrays.linspace(math.min(low, middle - 1), math.max(high, middle + 1), 60), {}
  for i, t in ipairs(ts) do
    list[i] = land.multipliers { t }
  end
  local losses = name == "cv" and family:held_out(profile.folds, list) or nil
  for i, t in ipairs(ts) do
    local score = losses and 0 or chooser:score(family, list[i])
    profile[i] = { lambda = land.values({ t })[over], score = score, losses = losses and losses:col(i) }
  end
  return profile
end

return Session
