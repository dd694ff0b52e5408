-- What is to be chosen, and by which rule.
local Fit = require "solvers.fit"
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local operator = require "linalg.operator"
local rules = require "tuning.rules.registry"

---@class Task
---@field who string
---@field autos Auto[] the multipliers to choose
---@field given table<Auto, number> the values of the others
---@field tunes boolean whether the spaces' parameters are to be chosen too
---@field rule Rule
---@field options Auto|table the rule's, as the user gave them; `default` if they named none
---@field view? fun(model: Model): Model what the rule sees in place of the problem's own model
---@field smooth? boolean whether that is least squares
---@field resumed? boolean whether the search only follows a choice that has been made before
---@field variance? number of the noise, where it is known
---@field sigma? number an estimate of the noise, for a rule that needs one beforehand
---@field target? Array the coefficients that the rule "decay" aims for
---@field trial? boolean whether the choice is only to be compared with others
local Task = require "base.class"()

-- Rows from which GCV chooses a trend filter about as well as folds do, in half the time.
local LONG = 5000

-- Events below which the folds have only one or two each.
local FEW_EVENTS = 15

-- The sizes of data whose squares a double holds, with room for the sums and the ratios that the rules take.
local LARGEST, LEAST = 1e145, 1e-130

Task.with = copy

---@param name string
---@return Rule
function Task.rule_named(name) return (require(rules[name])) end

---The one rule among those named, or the default.
---@param who string
---@param autos Auto[]
---@return Auto|table
local function common_options(who, autos)
  local found
  for _, auto in ipairs(autos) do
    if auto.rule and found and (auto.rule ~= found.rule or auto.folds ~= found.folds) then
      local sentence = '%s: the auto() values of a problem are chosen together, by one rule; it has "%s" and "%s"'
      check.fail(sentence, who, found.rule, auto.rule)
    end
    if auto.rule then found = found or auto end
  end
  return found or { rule = "reml", default = true }
end

---Refuses a problem in which the data cannot choose.
---@param problem Problem
---@param given table<Auto, number>
---@param autos Auto[]
local function check_anchor(problem, given, autos)
  local main = problem.terms[Term.main(problem.terms)]
  local anchored, other = false, false
  for _, term in ipairs(problem.terms) do
    if term:costs() then
      anchored = anchored or not term.auto or given[term.auto] ~= nil or term.auto == problem.bound
      other = other or term.auto ~= main.auto
    end
  end
  if main.role ~= "loss" then
    check.fail("%s: auto() is chosen from the data, so the objective needs a loss", problem.who)
  end
  if not (anchored and other) and #autos > 0 then
    local sentence = "%s: every term is multiplied by an auto(), but only their ratios matter: leave one term without"
    check.fail(sentence, problem.who)
  end
  local size = arrays.largest(main.b) * math.sqrt(main.weights and main.weights:max() or 1)
  if main.loss.quadratic and (size > LARGEST or size > 0 and size < LEAST) then
    check.fail("%s: the squares of values near %.0e are beyond a double; change their unit", problem.who, size)
  end
end

---@param problem Problem
---@param given table<Auto, number>
---@param parameters Auto[] those that stand for widths and scales
---@param tunes boolean
---@return Task
function Task.new(problem, given, parameters, tunes)
  local autos, used = {}, {}
  for _, term in ipairs(problem.terms) do
    if term.auto then used[term.auto] = true end
  end
  for _, auto in ipairs(problem.autos) do
    if used[auto] and not given[auto] then autos[#autos + 1] = auto end
  end
  local options =
    common_options(problem.who, table.move(parameters, 1, #parameters, #autos + 1, { table.unpack(autos) }))
  local rule = Task.rule_named(options.rule)
  if (rule.goal or options.one_se) and #autos ~= 1 then
    local sentence = '%s: the rule "%s" chooses exactly one lambda, and this problem has %d; use "reml" or "gcv"'
    check.fail(sentence, problem.who, options.one_se and "one_se" or rule.name, #autos)
  end
  local has_loss = problem.terms[Term.main(problem.terms)].role == "loss"
  if #autos > 0 or tunes and has_loss then check_anchor(problem, given, autos) end
  local self = { who = problem.who, autos = autos, given = given, tunes = tunes, rule = rule, options = options }
  local family = problem.terms[Term.main(problem.terms)].loss.family
  if family and problem.sigma then check.fail("%s: a likelihood has its own noise, and takes no sigma", problem.who) end
  self.variance = family and not family.scaled and 1 or problem.sigma and problem.sigma ^ 2
  return setmetatable(self, Task)
end

---@return boolean whether anything is to be chosen
function Task:open() return #self.autos > 0 or self.tunes end

---The same task under another rule.
---@param name string
---@param options? table
---@return Task
function Task:by(name, options)
  local rule = Task.rule_named(name)
  return self:with { rule = rule, options = options or self.options.rule == name and self.options or { rule = name } }
end

---Whether each row of data has a coefficient of its own, which no other term ties to the rest. Nothing then predicts
---a held-out row.
---@param model Model
---@return boolean
function Task.isolated(model)
  if #model.blocks > 1 or model.blocks[1].smoother then return false end
  local losses = 0
  for _, term in ipairs(model.terms) do
    local A = term.pieces[1].A
    if not operator.is_sparse(A) or operator.width(A) > 1 then return false end
    if term.role == "loss" then
      if #arrays.where(operator.column_squares(A), 0) < A.rows then return false end
      losses = losses + 1
    end
  end
  return losses == 1
end

---Whether a rule for least squares can choose through the working model. Data that are all zero are margins, of which
---the residuals say nothing.
---@param problem Problem
---@return boolean
function Task.workable(problem)
  local main = problem.terms[Term.main(problem.terms)]
  if problem.bound or problem.iterates or main.role ~= "loss" or not Fit.workable(problem) then return false end
  return main.loss.quadratic or not main.loss.partial or arrays.largest(main.b) > 0
end

---Whether a likelihood under quadratic regularizers has so few events that the least held-out loss is luck, and often
---that of a fit which separates them.
---@param model Model
---@return boolean
local function scarce(model)
  local main = model.terms[model.main]
  local family = main.loss.family
  if not family or family.scaled or not Fit.workable(model) then return false end
  local weights = main.weights or arrays.ones(#main.b)
  local events = weights:dot(main.labels)
  if family.separable then events = math.min(events, weights:sum() - events) end
  return events < FEW_EVENTS
end

---The task as it is done on a model that least squares cannot take. The default is cross-validation under the
---problem's own loss.
---@param model Model
---@return Task
function Task:on_kinks(model)
  if model.rows < 2 then check.fail("%s: one row of data cannot choose anything", self.who) end
  if not self.options.default then
    if self.rule.name ~= "reml" then return self end
    if model.iterates then
      check.fail('%s: the rule "reml" needs a factor, and this problem is too large for one; use auto()', self.who)
    end
    check.fail(
      '%s: the rule "reml" needs every regularizer to be quadratic, and a loss that is a sum; use auto(), '
        .. '"cv" or "bic"',
      self.who
    )
  end
  local main = model.terms[model.main]
  local known_noise = #main.b == model.rows and (main.loss.quadratic or main.loss.edged)
  if model.iterates and known_noise then return self:by "risk" end
  if Task.isolated(model) then return self:by "sure" end
  if model.rows >= LONG and model:knotted() then return self:by "gcv" end
  return self:by("cv", { rule = "cv", default = true, one_se = #self.autos == 1 and scarce(model) or nil })
end

return Task
