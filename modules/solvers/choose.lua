-- From a problem's auto() values to its groups' multipliers, and the choice of those values in one family.
local check = require "base.check"
local criteria = require "solvers.criteria"

---@class Chooser
---@field who string
---@field groups TermGroup[]
---@field main integer
---@field autos Auto[] those to choose
---@field given table<Auto, number> the others
---@field rule Auto|table
---@field name string of the rule
---@field sigma? number the noise, for a rule that needs it beforehand
local Chooser = require "base.class"()

---@class Choice
---@field values table<Auto, number>
---@field multipliers number[]
---@field score? number
---@field limits table<Auto, string>
---@field hides? Hides
---@field criterion? string
---@field resumed? boolean whether its search started from an earlier choice
---@field missed? number how far from its goal a rule with one stopped, as a logarithm

local ONE_LAMBDA = { edf = true, discrepancy = true, lcurve = true }

---The one rule among those named, or REML.
---@param who string
---@param autos Auto[]
---@return Auto|table
local function common_rule(who, autos)
  local rule
  for _, auto in ipairs(autos) do
    if auto.rule and rule and (auto.rule ~= rule.rule or auto.folds ~= rule.folds) then
      check.fail(
        '%s: the auto() values of a problem are chosen together, by one rule; it has "%s" and "%s"',
        who,
        rule.rule,
        auto.rule
      )
    end
    rule = rule or auto.rule and auto or nil
  end
  return rule or { rule = "reml", default = true }
end

---@param problem Problem
---@param groups TermGroup[]
---@param main integer
---@param given table<Auto, number>
---@param shapes Auto[] those that stand for widths and scales
---@return Chooser
function Chooser.new(problem, groups, main, given, shapes)
  local self, used = { who = problem.who, groups = groups, main = main, given = given, autos = {} }, {}
  for _, group in ipairs(groups) do
    used[group.auto or used] = true
  end
  for _, auto in ipairs(problem.autos) do
    self.autos[#self.autos + 1] = used[auto] and not given[auto] and auto or nil
  end
  self.rule = common_rule(problem.who, table.move(shapes, 1, #shapes, #self.autos + 1, { table.unpack(self.autos) }))
  self.name = self.rule.rule
  if (ONE_LAMBDA[self.name] or self.rule.one_se) and #self.autos ~= 1 then
    check.fail(
      '%s: the rule "%s" chooses exactly one lambda, and this problem has %d; use "reml" or "gcv"',
      problem.who,
      self.rule.one_se and "one_se" or self.name,
      #self.autos
    )
  end
  return setmetatable(self, Chooser)
end

---Refuses a problem in which the data cannot choose.
function Chooser:check()
  local anchored, other = false, false
  for _, group in ipairs(self.groups) do
    if group.role == "loss" or group.role == "penalty" then
      anchored = anchored or not group.auto or self.given[group.auto] ~= nil
      other = other or group.auto ~= self.groups[self.main].auto
    end
  end
  if self.groups[self.main].role ~= "loss" then
    check.fail("%s: auto() is chosen from the data, so the objective needs a loss", self.who)
  end
  if #self.autos > 0 and not (anchored and other) then
    check.fail(
      "%s: every term is multiplied by an auto(), but only their ratios matter: leave one term without",
      self.who
    )
  end
end

---@param values table<Auto, number>
---@return number[]
function Chooser:multipliers(values)
  local list = {}
  for k, group in ipairs(self.groups) do
    list[k] = group.factor * (group.auto and (values[group.auto] or self.given[group.auto]) or 1)
  end
  local unit = list[self.main]
  for k = 1, #list do
    list[k] = list[k] / unit
  end
  return list
end

---How each lambda's logarithm enters each multiplier's. One on the main loss is searched as its reciprocal, so
---that larger always means smoother.
---@return number[][] signs, number[] ways
function Chooser:signs()
  local signs, ways = {}, {}
  for j, auto in ipairs(self.autos) do
    local on_main = self.groups[self.main].auto == auto
    signs[j], ways[j] = {}, on_main and -1 or 1
    for k, group in ipairs(self.groups) do
      signs[j][k] = group.role ~= "equality" and (group.auto == auto) ~= on_main and 1 or 0
    end
  end
  return signs, ways
end

---@param family Family
---@return Landscape|{ values: function, offsets: number[] }
function Chooser:landscape(family)
  local signs, ways = self:signs()
  local land = { family = family, signs = signs, reference = {}, offsets = {}, direct = true }
  function land.values(t)
    local values = {}
    for j, auto in ipairs(self.autos) do
      values[auto] = math.exp(ways[j] * (t[j] or 0))
    end
    return values
  end
  function land.multipliers(t, tilt)
    local list = self:multipliers(land.values(t))
    for k, group in ipairs(tilt and self.groups or {}) do
      list[k] = list[k] * (group.role == "penalty" and math.exp(tilt) or 1)
    end
    return list
  end
  local unit = land.multipliers {}
  for j, own in ipairs(signs) do
    for k = #own, 1, -1 do
      if own[k] ~= 0 then
        land.offsets[j], land.reference[j] = math.log(unit[k]), math.log(family.reference[k] / unit[k])
        land.direct = land.direct and self.groups[k].role == "penalty" and (ways[j] == 1 or #signs == 1)
      end
    end
  end
  return land
end

---The search along this chooser's one lambda.
---@param family Family
---@return Line, table landscape
function Chooser:line(family)
  local low, high = family:prepare(self.name, true)
  local land = self:landscape(family)
  local offset = land.offsets[1]
  return require("solvers.one_lambda").new(
    family,
    function(t) return land.multipliers { t } end,
    land.reference[1],
    low and math.log(low) - offset,
    high and math.log(high) - offset
  ),
    land
end

---What a choice scores, for comparing widths. Rules that have no score to compare leave that to REML.
---@param family Family
---@param multipliers number[]
---@return number
function Chooser:score(family, multipliers)
  local point = family:at(multipliers)
  local score = point
    and (
      self.name == "cv" and criteria.held_out(family, family:held_out(self.rule.folds, { multipliers }))
      or (criteria[self.name] or criteria.reml)(family, point)
    )
  return score == score and score or math.huge
end

---An earlier choice as the start of a search. Knots that go on growing may resolve a signal that the earlier ones
---smoothed away, and REML has a separate minimum for it: with `rough`, each lambda is also tried at a rough fit.
---@param earlier Choice
---@param land Landscape
---@param rough? boolean
---@return number[]
function Chooser:start_from(earlier, land, rough)
  local start, _, ways = {}, self:signs()
  for j, auto in ipairs(self.autos) do
    start[j] = ways[j] * math.log(earlier.values[auto])
  end
  if not rough then return start end
  ---@return number
  local function score()
    local point = land.family:at(land.multipliers(start))
    return point and criteria.reml(land.family, point) or math.huge
  end
  local least = score()
  for j, kept in ipairs(start) do
    start[j] = math.min(kept, land.reference[j])
    local new = start[j] < kept and score() or least
    if new < least then
      least = new
    else
      start[j] = kept
    end
  end
  return start
end

---@param family Family
---@param scored boolean whether the choice is to be compared with another family's
---@param earlier? Choice where to start from
---@return Choice
function Chooser:choose(family, scored, earlier)
  local choice, autos = { values = {}, limits = {}, resumed = earlier ~= nil }, self.autos
  family.sigma = self.sigma
  if (#autos > 0 or scored) and self.name == "cv" and family.rows < self.rule.folds then
    check.fail(
      "%s: cross-validation in %d folds needs at least that many rows, and there are %d",
      self.who,
      self.rule.folds,
      family.rows
    )
  end
  if #autos == 1 then
    local line, land = self:line(family)
    local best = line:choose(self.rule, self.name)
    choice.values, choice.limits[autos[1]] = land.values { best.t }, best.limit
    choice.score, choice.missed =
      not ONE_LAMBDA[self.name] and best.score or nil, self.name == "edf" and best.score or nil
  elseif #autos > 1 or scored then
    family:prepare(self.name, false)
  end
  if #autos > 1 then
    local land = self:landscape(family)
    local start = earlier and self:start_from(earlier, land, earlier.resumed and not scored)
    local best = require("solvers.several_lambdas").choose(land, self.rule, self.name, start)
    choice.values, choice.score = land.values(best.t), best.score
    for j, auto in ipairs(autos) do
      choice.limits[auto] = best.limits[j]
    end
  end
  choice.multipliers = self:multipliers(choice.values)
  choice.score = choice.score or scored and self:score(family, choice.multipliers) or nil
  return choice
end

return Chooser
