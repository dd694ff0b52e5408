-- Squared loss plus lambda times the smoothness of one rbf function whose centers are its sites: what the dense and
-- the iterative solver share. Rows at one site are merged into their weighted mean; what they lose by that is the
-- pure error.
local arrays = require "linalg.arrays"
local check = require "base.check"
local groups = require "solvers.groups"

---@class CenterFamily: Family
---@field problem Problem
---@field data table
---@field basis RbfBasis
---@field mean Array of the rows at each center
---@field total? Array their weight
---@field pure number the loss of the rows about their means
---@field exact boolean whether the function is to interpolate

local centers = {}

---The rows as values y with weights at centers, if the problem has this form.
---@param problem Problem
---@param list TermGroup[]
---@param basis RbfBasis|Basis
---@return table?
function centers.recognize(problem, list, basis)
  if #problem.unknowns > 1 or not basis.group or #list > 2 then return nil end
  local data = {} ---@type table<string, any>
  local scales, scaled = {}, false
  for k, group in ipairs(list) do
    if group.role ~= "penalty" then
      data.k, data.group = k, not data.k and group or nil
    elseif group.members[1].term.atom.kind == "smoothness" and not data.penalty then
      data.penalty, data.atom = k, group.members[1].term.atom
    else
      return nil
    end
  end
  if not data.group or data.group.role == "equality" and not data.penalty then return nil end
  for i, member in ipairs(data.group.members) do
    local part = member.term.parts[1]
    if #member.term.parts > 1 or part.map or part.derivative then return nil end
    scales[i], scaled = part.scale * arrays.ones(#member.term.b), scaled or part.scale ~= 1
  end
  data.scale, data.index, data.count = arrays.stack(scales), basis.group, basis.centers.rows
  if arrays.abs(data.scale):min() == 0 then return nil end
  data.y, data.weights =
    data.group.b / data.scale, scaled and (data.group.weights or 1) * data.scale ^ 2 or data.group.weights
  return data
end

---@param data table
---@param weights? Array by row
---@return Array mean, Array? total weight, by center
function centers.merge(data, weights)
  if #data.y == data.count then return data.y, weights end
  local total = arrays.accumulate(weights or arrays.ones(#data.y), data.index, data.count)
  return arrays.accumulate((weights or 1) * data.y, data.index, data.count) * arrays.reciprocal(total), total
end

---The fields that do not depend on the solver.
---@param problem Problem
---@param data table from `recognize`
---@param basis RbfBasis
---@return table
function centers.family(problem, data, basis)
  local self = { problem = problem, data = data, basis = basis, reference = { 1, 1 } }
  self.mean, self.total = centers.merge(data, data.weights)
  self.pure = arrays.squares(data.y - self.mean:take(data.index), data.weights)
  self.exact = not data.penalty or data.group.role == "equality"
  self.rows = self.exact and data.count or #data.y
  self.rounding = 1e-28 * arrays.squares(data.y) * (data.weights and data.weights:median() or 1) + 1e-300
  return self
end

---A rule needs the squares of the values.
---@param family CenterFamily
function centers.check_squares(family)
  local size = arrays.largest(family.mean * (family.total and arrays.sqrt(family.total) or 1))
  if size > 1e145 or size > 0 and size < 1e-130 then
    check.fail("%s: the squares of values near %.0e are beyond a double; change their unit", family.problem.who, size)
  end
end

---What G is multiplied by in the prior, given the noise's variance. An interpolant has no noise to go by, and takes
---REML's estimate.
---@param family CenterFamily
---@param solved { c: Array, sums: Array }
---@param lambda number
---@return fun(variance: number): number
function centers.prior_scale(family, solved, lambda)
  local size = family.capacity > 0 and math.abs(solved.c:dot(solved.sums)) / family.capacity or 0 / 0
  local repeated = #family.data.y > family.data.count
  return function(variance) return lambda > 0 and (variance > 0 or repeated) and variance / lambda or size end
end

---@param family CenterFamily
---@param multipliers number[]
---@return number
function centers.lambda(family, multipliers) return family.exact and 0 or multipliers[family.data.penalty] end

---The leave-one-out loss. A row's residual is divided by 1 - h, where h is its share of its center's leverage.
---@param family CenterFamily
---@param misfit Array by center, its mean less its fitted value
---@param slack Array by center, 1 less its leverage
---@return number
function centers.leave_one_out(family, misfit, slack)
  local data, total = family.data, family.total
  if family.exact then return arrays.squares(misfit / slack, total) end
  local share = total and (data.weights or 1) / total:take(data.index) or 1
  local residual = data.y - family.mean:take(data.index) + misfit:take(data.index)
  -- The guard is for a row that the polynomial needs. A heavy row's 1 - h is truly small, so its guard is smaller.
  local guard = 1e-16 * (data.weights and data.weights:min() / data.weights or 1)
  return arrays.squares(residual / (1 - share + share * slack:take(data.index) + guard), data.weights)
end

---Adds the terms' values, the notes and the function to an answer.
---@param family CenterFamily
---@param answer table
---@param system { order: Array, P: Array, map?: Array }
---@param solved { c: Array, d: Array, sums: Array } in the system's order
---@param lambda number
---@return Array fitted by center
function centers.conclude(family, answer, system, solved, lambda)
  local data, count, order = family.data, family.data.count, system.order
  local fitted = arrays.accumulate(solved.sums + system.P * solved.d, order, count)
  local c = arrays.accumulate(solved.c, order, count)
  answer.residual = data.scale * fitted:take(data.index) - data.group.b
  groups.record(data.group, answer.residual, answer.values)
  -- The residuals are lambda c / w. Taken from c, they are free of the rounding that a great weight would magnify.
  answer.loss = data.group.role == "loss"
      and family.pure + arrays.squares(lambda * c, family.total and 1 / family.total)
    or 0
  if data.atom then answer.values[data.atom] = math.max(solved.c:dot(solved.sums), 0) end
  if data.group.role == "equality" and family.pure > 1e-18 * arrays.squares(data.y, data.weights) then
    answer.infeasible, answer.trouble =
      true, "the constraints are infeasible: they ask for different values at one site"
  end
  if #data.y > count then
    table.insert(answer.notes, ("%d rows repeat an earlier site and were merged with it"):format(#data.y - count))
  end
  if system.map then
    local sentence = "the sites are collinear, coplanar or too few, so the polynomial lost rank (%d of %d terms are "
      .. "determined); the one of least norm is used"
    table.insert(answer.notes, sentence:format(system.map.cols, system.map.rows))
  end
  local z = arrays.stack { c, system.map and system.map * solved.d or solved.d }
  answer.states = { [family.problem.unknowns[1]] = { basis = family.basis, z = z } }
  return fitted
end

return centers
