-- Any quadratic problem, as weighted least squares over the coefficients of its bases.
local Assembly = require "solvers.assemble"
local System = require "linalg.system"
local arrays = require "linalg.arrays"
local check = require "base.check"
local groups = require "solvers.groups"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local refine = require "linalg.refine"
local remarks = require "solvers.remarks"

---@class GeneralFamily: Family
---@field problem Problem
---@field list TermGroup[]
---@field uses Use[]
---@field setting SystemSetting
---@field system System
---@field prior? Prior
---@field spectral? SpectralBackend
---@field folds? table[]
---@field last? { backend: table, key: string, factor?: Factor }
local Family = require "base.class"()

local METHODS = { dense = "dense", banded = "banded", sparse = "sparse", truncated = "dense, truncated" }

---A structured system that may be singular is tried once, and gives way to the dense one, which can find its rank.
---@param setting SystemSetting
---@return System
local function sound_system(setting)
  local system = System.new(setting)
  return not system.sure and not system:factor(system.reference) and system:densely() or system
end

---@param problem Problem
---@param list TermGroup[]
---@param main integer
---@param bases Basis[]
---@param uses Use[]
---@param solves integer
---@return GeneralFamily
function Family.new(problem, list, main, bases, uses, solves)
  local blocks, rows = {}, {}
  for j, basis in ipairs(bases) do
    blocks[j] = basis.solvable and basis:solvable(uses[j]) or basis
  end
  local assembly = Assembly.new(problem, blocks)
  local self = { problem = problem, list = list, uses = uses, rows = 0, rounding = 1e-300 }
  for k, group in ipairs(list) do
    rows[k] = assembly:rows(group)
    if group.role == "loss" then
      self.rows, self.rounding = self.rows + group.rows, self.rounding + 1e-28 * arrays.squares(group.b, group.weights)
    end
  end
  self.setting = { blocks = blocks, groups = rows, main = main, carriers = assembly:carriers(), solves = solves }
  self.setting.mean = function(j) return assembly:mean(j, uses[j].sites) end
  for _, auto in ipairs(problem.autos) do
    self.setting.leverages = self.setting.leverages or auto.rule == "loo"
  end
  self.system = sound_system(self.setting)
  self.reference, self.costly = self.system.reference, self.system.plan.cost > 2e7
  return setmetatable(self, Family)
end

---@param rule string
---@param single boolean
---@return number? low, number? high
function Family:prepare(rule, single)
  self.prior = self.prior or require "solvers.prior"(self.system)
  self.nullity, self.single = self.prior.nullity, single
  self.capacity = math.min(self.rows, self.system.layout.size) - self.nullity
  self.spectral = self.spectral or single and self.system:spectral() or nil
  self.leverages = rule == "loo"
  if not self.spectral then return nil end
  self.costly = self.costly and self.leverages
  return self.spectral:range()
end

---@param factor Factor
---@return number
function Family:leave_one_out(factor)
  local layout, total = self.system.layout, 0
  self.full = self.full or {}
  for k, group in ipairs(self.system.groups) do
    if group.role == "loss" then
      self.full[k] = self.full[k] or layout.in_coordinates(group, layout.maps[k])
      local A, weights = self.full[k], factor.multipliers[k] * (group.weights or arrays.ones(#group.b))
      local slack = arrays.abs(1 - weights * factor:inverse():forms(A)) + 1e-16
      total = total + arrays.squares((operator.apply(A, factor.x) - group.b) / slack, weights)
    end
  end
  return total
end

---@param factor Factor
---@param list Group[]
---@return number
local function edf_of(factor, list)
  local edf = 0
  for k, group in ipairs(list) do
    edf = edf + (group.role == "loss" and factor:trace(k) or 0)
  end
  return edf
end

---The last factor is kept: a search usually ends where the solve begins.
---@param backend System|SpectralBackend
---@param multipliers number[]
---@return Factor?
function Family:factor(backend, multipliers)
  local last, key = self.last, string.pack(("d"):rep(#multipliers), table.unpack(multipliers))
  if last and last.backend == backend and last.key == key then return last.factor end
  self.last = nil
  self.last = { backend = backend, key = key, factor = backend:factor(multipliers) }
  return self.last.factor
end

---@param multipliers number[]
---@return Point?
function Family:at(multipliers)
  local factor = self:factor(not self.leverages and self.spectral or self.system, multipliers)
  local logdet, share = assert(self.prior).at(multipliers)
  if not (factor and logdet) then return nil end
  local point, values = { objective = 0, loss = 0, determinant = self.prior.settled(factor) - logdet }, {}
  for k, group in ipairs(self.list) do
    values[k] = factor:value(k)
    point.objective = point.objective + values[k]
    if group.role == "loss" then
      point.loss, point.determinant = point.loss + values[k], point.determinant - group.rows * math.log(multipliers[k])
    end
  end
  point.freedom = lazy(function() return self.rows - edf_of(factor, self.system.groups) end)
  point.loo = function() return self:leave_one_out(factor) end
  point.share = function(k)
    return values[k], (self.list[k].role == "loss" and self.list[k].rows or share(k)) - factor:trace(k)
  end
  return point
end

---The problem without one fold's rows, and those rows.
---@param fold integer
---@param folds integer
---@return { system: System, backend: table, held: table<integer, Group> }
function Family:fold(fold, folds)
  local setting, held, skip = setmetatable({ groups = {} }, { __index = self.setting }), {}, 0
  for k, group in ipairs(self.setting.groups) do
    setting.groups[k] = group
    if group.role == "loss" then
      local rows, pieces = groups.held_rows(fold, folds, skip, #group.b), {}
      for i, piece in ipairs(group.pieces) do
        pieces[i] = { A = operator.take_rows(piece.A, rows) }
      end
      held[k], skip =
        { pieces = pieces, b = group.b:take(rows), weights = group.weights and group.weights:take(rows) },
        skip + #group.b
      setting.groups[k] =
        { role = "loss", pieces = group.pieces, b = group.b, weights = groups.without(group.weights, rows, #group.b) }
    end
  end
  local system = sound_system(setting)
  return { system = system, backend = self.spectral and system:spectral() or system, held = held }
end

---@param folds integer
---@param list number[][]
---@return Array
function Family:held_out(folds, list)
  local losses = arrays.zeros(folds, #list)
  self.folds = self.folds or {}
  for i = 1, folds do
    local fold = self.folds[i] or self:fold(i, folds)
    self.folds[i] = (fold.system.layout.size <= 20000 and self.rows <= 1e5 or not self.single) and fold or nil
    for at, multipliers in ipairs(list) do
      local factor, loss = fold.backend:factor(multipliers), 0
      local x = factor and factor.x
      for k = 1, x and #self.list or 0 do
        local held = fold.held[k]
        if held then
          loss = loss
            + multipliers[k] * arrays.squares(refine.residual(held, fold.system.layout.maps[k], x), held.weights)
        end
      end
      losses:set(i, at, x and loss or math.huge)
    end
  end
  return losses
end

---@param refined? Refined
---@return boolean
function Family:accurate(refined)
  return refined ~= nil and refined.error <= self.problem.tolerance and refined.violation <= self.problem.tolerance / 10
end

---Tries the quickest factor first, and surer ones as long as refinement does not settle.
---@param multipliers number[]
---@return Refined?, System, Factor?
function Family:settle(multipliers)
  local system, solver, refined, factor = self.system, self.problem.solver, nil, nil
  ---@param backend table
  ---@return boolean
  local function serves(backend)
    factor = self:factor(backend, multipliers)
    refined = factor and refine.solution(system.groups, system.layout.maps, factor)
    return self:accurate(refined)
  end
  if solver and solver.name == "svd" then
    system = System.new(setmetatable({ rcond = solver.rcond }, { __index = self.setting }))
    serves(system)
    return refined, system, factor
  end
  if self.spectral and serves(self.spectral) then return refined, system, nil end
  if serves(system) then return refined, system, factor end
  system = system:densely() or system
  if system ~= self.system and serves(system) or not refined or refined.violation == 0 then
    return refined, system, factor
  end
  local before, earlier, stiffness = refined, factor, system.stiffness
  system.stiffness, self.last = stiffness * (system.plan.method == "sparse" and 1e3 or 1e10), nil
  local better = serves(system) or refined and refined.error <= self.problem.tolerance
  system.stiffness, self.last = stiffness, nil
  if better then return refined, system, factor end
  return before, system, earlier
end

---@param j integer
---@param layout Layout
---@param x Array extended
---@param factor fun(): Factor
---@param multipliers number[]
---@return State
function Family:state(j, layout, x, factor, multipliers)
  local block, M, shift = layout.blocks[j], layout.outputs[j], layout.shifts[j]
  local both, constant, transform = refine.apply(M, x), layout:constant(j), block.transform
  local z = shift and both:col(1) + shift:dot(x:col(1)) * constant or both:col(1)
  local state, prior = { basis = block.natural or block, z = transform and transform * z or z }, 0
  state.low = block.extended and both:col(2) or nil
  for k, group in ipairs(block.whitened and state.basis.group and self.list or {}) do
    if group.members[1].term.unknown == self.problem.unknowns[j] then prior = prior + multipliers[k] end
  end
  local basis = state.basis
  function state.posterior(variance, passing)
    local map, level =
      transform and operator.compose(transform, M) or M, shift and transform and transform * constant or constant
    local posterior = { covariance = factor():covariance(map, level, shift, passing), variance = variance }
    -- What the kernel's prior allows between the centers is beyond the span of the basis.
    if prior > 0 then
      posterior.kriging = require("spaces.kriging").new { basis = basis, lambda = 0, scale = variance / prior }
    end
    return posterior
  end
  return state
end

---A solution without refinement or certificate, to judge the basis by.
---@class Draft
---@field states table<Unknown, State>
---@field multipliers number[]
---@field variance fun(): number of the noise
---@field residual fun(): Array of the main loss, times its weights

---@param multipliers number[]
---@return Draft?
function Family:draft(multipliers)
  local factor = self:factor(self.system, multipliers)
  if not factor then return nil end
  local layout, main, draft = self.system.layout, self.setting.main, { states = {}, multipliers = multipliers }
  local x = arrays.beside { factor.x, 0 * factor.x }
  for j, unknown in ipairs(self.problem.unknowns) do
    draft.states[unknown] = self:state(j, layout, x, function() return factor end, multipliers)
  end
  function draft.variance()
    local rows = self.list[main].rows
    return factor:value(main) / math.max(rows - (rows > 50 * layout.size and 0 or factor:trace(main)), 1)
  end
  draft.residual = lazy(function()
    local group = self.system.groups[main]
    local r = refine.residual(group, layout.maps[main], factor.x)
    return group.weights and group.weights * r or r
  end)
  return draft
end

---@param answer Answer
---@param refined Refined
function Family:certify(answer, refined)
  answer.gap = math.max(refined.error, refined.violation)
  if not self:accurate(refined) then
    answer.infeasible = refined.violation > 1e-7 and refined.error <= self.problem.tolerance
    answer.trouble = answer.infeasible
        and ("the constraints are infeasible: the nearest answer misses them by %.2g of their size"):format(
          refined.violation
        )
      or (
        "the problem is too ill-conditioned: its backward error stops at %.2g. Use a larger lambda, a smaller "
        .. "basis, or solver.svd"
      ):format(answer.gap)
  end
  answer.trouble = answer.trouble or remarks.cancellation(self.problem, self.list, self.setting.main, answer.states)
end

---A solution keeps only the short rows that its factor needs, and not the design.
---@param system System
---@param multipliers number[]
---@param known? Factor
---@return fun(): Factor
local function factor_later(system, multipliers, known)
  local backend, slabs, all = system.backend, system.layout.slabs, system:with_equalities(multipliers)
  local small = system:fits_densely()
  return lazy(
    function()
      return known
        or backend:factor(all)
        or small and require("linalg.backends.dense").new(slabs):factor(all)
        or check.fail "the problem is too ill-conditioned for its degrees of freedom or errors"
    end
  )
end

---@param multipliers number[]
---@return Answer
function Family:solve(multipliers)
  local refined, system, known = self:settle(multipliers)
  if not refined then
    check.fail(
      "%s: the problem is ill-conditioned, or leaves some of its %d unknowns undetermined. Add a regularizer, "
        .. "or use a larger lambda or a smaller basis",
      self.problem.who,
      system.layout.size
    )
  end
  ---@cast refined -?
  local layout, x = system.layout, refined.x:col(1)
  local answer = {
    states = {},
    values = {},
    notes = remarks.on_rank(layout, known and known.lost),
    loss = 0,
    steps = refined.steps,
    method = METHODS[system.plan.method],
  }
  local factor, roles = factor_later(system, multipliers, known), {}
  for k, group in ipairs(system.groups) do
    local residual, own = refine.residual(group, layout.maps[k], x), self.list[k]
    if own.b then
      groups.record(own, residual, answer.values)
    else
      answer.values[own.members[1].term.atom] = arrays.squares(residual, group.weights)
    end
    if group.role == "loss" then
      answer.loss = answer.loss + multipliers[k] * arrays.squares(residual, group.weights)
    end
    answer.residual = k == self.setting.main and residual or answer.residual
    roles[k] = { role = group.role }
  end
  for j, unknown in ipairs(self.problem.unknowns) do
    answer.states[unknown] = self:state(j, layout, refined.x, factor, multipliers)
  end
  local rows = self.rows
  local quick = not known and self.spectral and edf_of(self.spectral:factor(multipliers), roles)
  answer.edf = lazy(function() return math.min(quick or edf_of(factor(), roles), rows) end)
  self:certify(answer, refined)
  return answer
end

return Family
