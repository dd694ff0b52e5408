-- A quantity that depends on a solution's parameters, as an expression that has their errors too (the delta method).
local Slopes = require "tuning.nonlinear.slopes"
local arrays = require "linalg.arrays"
local attempt = require "base.attempt"
local check = require "base.check"
local expression = require "model.expression"
local linearized = require "tuning.nonlinear.linearized"
local missing = require "model.missing"

local derived = {}

---@param parameters Parameters
---@param e Expression
---@param slopes? Array by the shift
---@return Expression
function derived.with_slopes(parameters, e, slopes)
  if not slopes then return e end
  local parts = { table.unpack(e.parts) }
  parts[#parts + 1] = { unknown = parameters.shift, map = slopes, scale = 1 }
  return expression.new(parts, e.constant, e.rows, e.shape, e.cols)
end

---@param problem Problem|table that has parameters
---@param clause Clause
---@return Array? the slopes of its rows as they were written
function derived.slopes_of(problem, clause)
  local slopes = problem.parameters.slopes[clause]
  for _, term in ipairs(slopes and problem.singles or {}) do
    local member = term.members[1]
    if member.clause == clause then return missing.restored(slopes, member.kept, member.written) end
  end
  return nil
end

---@param parameters Parameters
---@param given string|function a parameter's name, or a function of them all
---@param at? Array their values, if not the solution's
---@return Expression
function derived.plain(parameters, given, at)
  local p = parameters.statement:named(at or parameters.values)
  local value = type(given) == "string" and p[given] or given(p)
  if value == nil then check.fail "a function of the parameters must return an expression, an array or a number" end
  return expression.lift(value)
end

---@param parameters Parameters
---@param given string|function
---@param states table<Unknown, State>
---@return Expression
function derived.expression(parameters, given, states)
  local e = derived.plain(parameters, given)
  for i, name in ipairs(parameters.statement.names) do
    if given == name then
      return derived.with_slopes(parameters, e, (arrays.eye(#parameters.units):col(i) / parameters.units):t())
    end
  end
  ---@param own Expression
  ---@return Array
  local function values_of(own)
    return linearized.residuals({ parts = own.parts, b = -(own.constant or arrays.zeros(own.length)) }, states)
  end
  for _, part in ipairs(e.parts) do
    if not states[part.unknown] then return e end
  end
  local values = values_of(e)
  local known = arrays.where(arrays.abs(values), -1, arrays.LARGEST)
  if #known == 0 then return e end
  local probe = { at = parameters.values, values = values:take(known) }
  probe.rounding = arrays.EPSILON * probe.values:norm() + arrays.TINY
  function probe.evaluate(at)
    return attempt(function() return values_of(derived.plain(parameters, given, at)):take(known) end)
  end
  local J = arrays.scale_columns(Slopes.new(parameters.statement):matrix(probe), 1 / parameters.units)
  return derived.with_slopes(parameters, e, missing.restored(J, #known < e.length and known or nil, e.length))
end

return derived
