-- Serially correlated noise: C_ij = rho^|i - j| within a group, and 0 between groups. Such noise is a Markov chain, so
-- each residual less what the one before it predicts is independent of the others:
--
--     r' W^1/2 C^-1 W^1/2 r = sum w_i / (1 - phi_i^2) (r_i - phi_i sqrt(w_j / w_i) r_j)^2,    phi_i = rho^(i - j),
--
-- where j is the last row in use before i.
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local operator = require "linalg.operator"

---@class Series
---@field rho number|Auto
---@field places Array by row, in the order of the chain, where each group is one stretch
---@field groups Array by row
local Series = require "base.class"()

---@param rho number|Auto
---@param count integer rows
---@param groups? Array
---@param times? Array that put the rows in order, if they are not; a row without one comes last
---@return Series
function Series.new(rho, count, groups, times)
  local order = arrays.range(1, count)
  if times then
    local known = arrays.where(times, -math.huge)
    order = arrays.stack { known:take(arrays.order(times:take(known))), arrays.others(known, count) }
  end
  if groups then order = order:take(arrays.order(groups:take(order))) end
  local places = arrays.accumulate(arrays.range(1, count), order, count)
  return setmetatable({ rho = rho, places = places, groups = groups or arrays.zeros(count) }, Series)
end

---@param rows? Array nil for all
---@return Series in which the others leave gaps
function Series:take(rows)
  if not rows then return self end
  return copy(self, { places = self.places:take(rows), groups = self.groups:take(rows) })
end

---For each row, the nearest of some rows on one side of it, and their correlation: 0 where there is none.
---@param way -1|1 before it, or after it
---@param among? Array those rows, if not all
---@return Array rows, Array correlations
function Series:neighbours(way, among)
  local n, order = #self.places, arrays.order(-way * self.places)
  local marks = among and arrays.marks(among, n):take(order) or arrays.ones(n)
  local passed = marks:cumsum() - marks
  local found = arrays.sign(passed)
  local nearest = order:take(arrays.where(marks, 0)):take(passed + 1 - found)
  local rows = arrays.accumulate(nearest, order, n)
  local linked = arrays.accumulate(found, order, n) * arrays.is_zero(arrays.abs(self.groups - self.groups:take(rows)))
  return rows, linked * self.rho ^ arrays.abs(self.places - self.places:take(rows))
end

---The operator that takes, for each row, a multiple of another's residual, in the row's own unit.
---@param rows Array
---@param factors Array
---@param weights? Array
---@return { [1]: Operator, [2]: integer, [3]: integer } placed for a sum
local function taking(rows, factors, weights)
  if weights then factors = factors * arrays.sqrt(weights:take(rows) / weights) end
  return { operator.selection(rows, #rows, factors), 0, 0 }
end

---@param weights? Array
---@return Operator from residuals to independent ones
---@return Array their weights
---@return number log det C
function Series:whitening(weights)
  local n, rows, phi = #self.places, self:neighbours(-1)
  local fresh = 1 - phi * phi
  local L = operator.join({ { operator.identity(n), 0, 0 }, taking(rows, -phi, weights) }, n, n)
  return L, (weights or 1) / fresh, arrays.log(fresh):sum()
end

---@param weights? Array
---@param among? Array rows, if not all
---@return Operator that predicts each row's noise from that of those rows, itself apart
---@return Array the share of its variance that is left
function Series:interpolation(weights, among)
  local before, a = self:neighbours(-1, among)
  local after, b = self:neighbours(1, among)
  local joint = 1 - (a * b) ^ 2
  local both = { taking(before, a * (1 - b * b) / joint, weights), taking(after, b * (1 - a * a) / joint, weights) }
  return operator.join(both, #a, #a), (1 - a * a) * (1 - b * b) / joint
end

return Series
