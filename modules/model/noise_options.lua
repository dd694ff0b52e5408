-- The options of a squared loss that describe its noise.
local Auto = require "model.auto"
local Series = require "losses.series"
local check = require "base.check"
local labels = require "model.labels"

local noise_options = {}

---@param who string
---@param name string
---@param auto Auto
---@return Auto
function noise_options.plain_auto(who, name, auto)
  if auto.rule and auto.rule ~= "reml" or auto.base ~= auto then
    check.fail("%s: %s takes a plain auto(), without a rule or a factor: it is chosen by REML", who, name)
  end
  return auto
end

---@param who string
---@param options table
---@param e Expression
---@param times? Array that put the rows in order
---@return Series?
function noise_options.series(who, options, e, times)
  local rho = options.correlation
  if rho == nil then
    if options.within ~= nil then check.fail("%s: within goes with correlation, as in correlation = auto()", who) end
    return nil
  end
  if Auto.is(rho) then
    noise_options.plain_auto(who, "correlation", rho)
  elseif type(rho) ~= "number" or not (rho > -1 and rho < 1) then
    check.fail("%s: correlation must be auto() or a number between -1 and 1, not %s", who, check.describe(rho))
  end
  local groups = options.within ~= nil and labels.numbers(who .. ": within", options.within) or nil
  if groups and #groups ~= e.length then check.fail("%s: %d values but %d labels in within", who, e.length, #groups) end
  if e.shape == "image" then check.fail("%s: correlation runs along a vector, and this is a matrix", who) end
  return Series.new(rho, e.length, groups, times)
end

return noise_options
