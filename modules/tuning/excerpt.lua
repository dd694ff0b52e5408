-- One rbf function of a problem on its own: the rows of the main loss, less what the other unknowns explain of them. A
-- pilot sample of those rows tunes its kernel at a cost that their number does not enter.
local Basis = require "spaces.basis"
local Session = require "tuning.session"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local multipliers = require "tuning.multipliers"
local nearby = require "tuning.nearby"
local operator = require "linalg.operator"
local uses_of = require "solvers.uses"

---@class Excerpt
---@field session Session the whole problem's
---@field place integer of the function
---@field basis RbfBasis as it was bound to all the sites
---@field loss Term of the function's values alone
---@field penalty? Term
---@field group Array the center of each row
---@field task Task
local Excerpt = require "base.class"()

-- A pilot has far pairs of sites, which show the kernel's reach, and near ones, which tell the noise from the signal:
-- this share of it lies in clusters of that many sites.
local CLUSTERED, CLUSTER = 3 / 4, 20

-- One cluster in so many is taken from sites thinned by that factor, for the distances in between.
local WIDER, THINNED = 3, 16

---The function's only part in a term, if that takes its plain value in every row.
---@param term Term
---@param unknown Unknown
---@return PlacedPart?
local function plain_part(term, unknown)
  local found
  for _, part in ipairs(term.parts) do
    if part.unknown == unknown then
      if found or part.map or part.derivative or part.count < #term.b then return nil end
      found = part
    end
  end
  return found and arrays.abs(found.scale * arrays.ones(#term.b)):min() > 0 and found or nil
end

---The main loss's data, less the other unknowns' part in a first fit.
---@param model Model
---@param task Task
---@param j integer
---@return Array?
local function partial_residuals(model, task, j)
  local term = model.terms[model.main]
  if #term.pieces == 1 then return term.b end
  local fit = model:fit(multipliers(model, task:with { trial = true }).multipliers) --[[@as DirectFit]]
  if not fit.factored() then return nil end
  local left = term.b
  for _, piece in ipairs(term.pieces) do
    if piece.block ~= j then left = left - operator.apply(piece.A, fit:coefficients()[piece.block]) end
  end
  return left
end

---The function's smoothness, under a lambda of its own if the task leaves that open.
---@param session Session
---@param model Model
---@param task Task
---@param j integer
---@return Term?
local function penalty_of(session, model, task, j)
  local clause, main = session.uses[j].penalties[1], model.terms[model.main]
  for k, term in ipairs(model.terms) do
    if clause and term.members[1].clause == clause then
      local open = term.auto and not task.given[term.auto] or main.auto and not task.given[main.auto]
      local own = { role = "penalty", loss = clause.loss, unknown = term.unknown, members = term.members }
      own.factor = open and 1 or model:multipliers(task.given)[k]
      own.auto = open and {} or nil
      return term.new(own)
    end
  end
  return nil
end

---@param session Session
---@param task Task
---@param setting Setting
---@param j integer
---@return Excerpt? nil unless least squares takes the function's values, at its centers and under its smoothness
function Excerpt.of(session, task, setting, j)
  local unknown, penalties = session.problem.unknowns[j], session.uses[j].penalties
  if penalties[2] or penalties[1] and not Basis.only_smoothness(session.uses[j], 0) then return nil end
  local model = session:viewed(setting, task)
  local main, basis = model.terms[model.main], model.bases[j] --[[@as RbfBasis]]
  local part = model.quadratic and main.role == "loss" and not main.raw and plain_part(main, unknown)
  if not (part and basis.group) or basis.representers or not penalties[1] and #model.blocks > 1 then return nil end
  local b = partial_residuals(model, task, j)
  if not b then return nil end
  local self = { session = session, place = j, penalty = penalty_of(session, model, task, j) }
  local weights = (main.weights or 1) * part.scale ^ 2
  self.loss = main:with { pieces = false, auto = false, factor = 1, b = b / part.scale }
  self.loss.parts = { copy(part, { scale = 1 }) }
  self.loss.weights = weights ~= 1 and weights * arrays.ones(#b) or nil
  local group, first = arrays.distinct(basis:scaled(part.sites))
  self.group = group
  self.basis = copy(basis, { centers = part.sites:take(first), points = basis:scaled(part.sites:take(first)) })
  local own = task.rule.goal or task.options.folds
  self.task = (own and task:by "reml" or task):with { view = false, given = {} }
  self.task.autos = { self.penalty and self.penalty.auto }
  return setmetatable(self, Excerpt)
end

---The mean of the data at each center, and its weight.
---@return Array, Array
function Excerpt:merged()
  local loss, n = self.loss, self.basis.centers.rows
  local weights = loss.weights or arrays.ones(#loss.b)
  local totals = arrays.accumulate(weights, self.group, n)
  local sums = arrays.accumulate(arrays.scale_rows(loss.outputs or loss.b, weights), self.group, n)
  return arrays.scale_rows(sums, 1 / totals), totals
end

---@param points Array
---@param size integer
---@return Array about that many rows
local function pilot_sites(points, size)
  local order = arrays.sampler():permutation(points.rows)
  local thin = arrays.rows(order, 0, math.max(points.rows // THINNED, size))
  local list, few = { arrays.rows(order, 0, math.floor((1 - CLUSTERED) * size)) }, points:take(thin)
  for i = 1, math.floor(CLUSTERED * size / (CLUSTER - 1)) do
    list[i + 1] = i % WIDER > 0 and nearby(points, order[i], CLUSTER) or thin:take(nearby(few, i, CLUSTER))
  end
  return arrays.stack(list)
end

---The session of the function alone, on about that many of its sites. Its parameters mean what the whole one's do.
---@param size integer
---@return Session
function Excerpt:pilot(size)
  local whole, points = self.session, self.basis.points
  local rows = arrays.range(1, #self.group)
  if points.rows > size then
    rows = arrays.where(arrays.marks(pilot_sites(points, size), points.rows):take(self.group), 0)
  end
  local loss = self.loss:with({ pieces = {} }):take(rows):with { pieces = false, origin = false }
  loss.parts = { copy(loss.parts[1], { sites = loss.parts[1].sites:take(rows), count = #rows }) }
  local unknown = whole.problem.unknowns[self.place]
  local changes = { unknowns = { unknown }, terms = { loss, self.penalty }, autos = {}, distinct = false }
  local problem = copy(whole.problem, changes)
  problem.solver = nil
  problem.bound = nil
  local uses = uses_of(problem)
  unknown.space.inherit(unknown.options, uses[1], whole.uses[self.place])
  return Session.new(problem, false, uses)
end

return Excerpt
