-- auto(): a number that the data choose.
local check = require "base.check"
local labels = require "model.labels"
local misuse = require "model.misuse"

---@class Auto
---@field rule string|false
---@field base Auto itself, or the auto that this is a multiple of
---@field factor number
---@field folds? integer|Array a count, or a label for each row
---@field one_se? boolean
---@field sigma? number
---@field edf? number
local Auto = require "base.class" "an auto()"
Auto.__hint = "auto() multiplies a term, as in auto() * reg.smoothness(f), and not an expression or an array"
Auto.__symbolic = true

-- The customary count: each fit then has nine tenths of the rows.
local FOLDS = 10

local RULES = { "reml", "gcv", "loo", "cv", "bic", "lcurve", "discrepancy", "edf" }
local OWNERS = { folds = "cv", one_se = "cv", sigma = "discrepancy", edf = "edf" }

---@param value any
---@return boolean
function Auto.is(value) return getmetatable(value) == Auto end

---@param how? string|table
---@return Auto
function Auto.new(how)
  how =
    check.options("auto", type(how) == "string" and { by = how } or how, { "by", "folds", "one_se", "sigma", "edf" })
  local rule, known = how.by, false
  for _, name in ipairs(check.sorted_keys(how)) do
    rule = rule or OWNERS[name]
  end
  rule = type(rule) == "string" and rule:lower() or rule
  for _, name in ipairs(RULES) do
    known = known or name == rule
  end
  if rule and not known then
    check.fail("auto: unknown rule %s; %s", check.describe(rule), check.suggest(rule, RULES))
  end
  for _, name in ipairs(check.sorted_keys(how)) do
    if name ~= "by" and OWNERS[name] ~= rule then
      check.fail('auto: %s goes with the rule "%s", not "%s"', name, OWNERS[name], rule)
    end
  end
  local self = setmetatable({ rule = rule or false, factor = 1 }, Auto)
  self.base = self
  if rule == "cv" then
    self.folds = labels.folds("auto", how.folds or FOLDS)
    self.one_se = check.boolean("auto", "one_se", how.one_se, false)
  elseif rule == "discrepancy" then
    self.sigma = check.positive("auto", "sigma, the noise level,", how.sigma)
  elseif rule == "edf" then
    self.edf = check.positive("auto", "edf", how.edf)
  end
  return self
end

---@param a any
---@param b any
---@return any
function Auto.__mul(a, b)
  local self, other = a, b
  if not Auto.is(a) then
    self, other = b, a
  end
  local meta = getmetatable(other)
  if Auto.is(other) then check.fail "a term can be multiplied by only one auto()" end
  if type(meta) == "table" and meta.__name == "a term" then return meta.__mul(other, self) end
  if type(other) ~= "number" then check.fail(Auto.__hint) end
  if check.finite("auto()", "its multiplier", other) < 0 then
    check.fail("auto() cannot have the negative multiplier %g", other)
  end
  return setmetatable({ rule = self.rule, base = self.base, factor = self.factor * other }, Auto)
end

---@param a any
---@param b any
---@return Auto
function Auto.__div(a, b)
  if type(b) ~= "number" then check.fail(Auto.__hint) end
  return a * (1 / b)
end

misuse.refuse_operators(Auto, Auto.__hint)

---@return string
function Auto:__tostring()
  local settings = {}
  for _, name in ipairs(check.sorted_keys(OWNERS)) do
    settings[#settings + 1] = self.base[name] and ("%s = %s"):format(name, check.describe(self.base[name])) or nil
  end
  local how = settings[1] and ("{ %s }"):format(table.concat(settings, ", "))
    or self.rule and (' "%s"'):format(self.rule)
  return (self.factor ~= 1 and ("%g * "):format(self.factor) or "") .. "auto" .. (how or "()")
end

return Auto
