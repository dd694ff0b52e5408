-- Hands any convex model to the interior-point method, in the coordinates and on the back end that least squares
-- would use for its rows, and turns the outcome back into coefficients.
local System = require "linalg.system"
local arrays = require "linalg.arrays"
local catalog = require "losses.catalog"
local certificate = require "solvers.convex.certificate"
local methods = require "solvers.convex.methods"
local operator = require "linalg.operator"
local refine = require "linalg.refine"

---@class General
---@field model ConvexModel
---@field groups ConvexGroup[] the model's, with each max norm spelled out
---@field owners integer[] the model's group that each belongs to
---@field system System
local General = require "base.class"()

---max |w r| is the least t with -t <= w r <= t.
---@param group ConvexGroup
---@param block integer t's
---@return ConvexGroup[]
local function max_norm(group, block)
  local list, n, w = {}, #group.b, group.weights or 1
  for i, kind in ipairs { "at_most", "at_least" } do
    local pieces = {}
    for j, piece in ipairs(group.pieces) do
      pieces[j] = { block = piece.block, A = operator.scale_rows(piece.A, w) }
    end
    pieces[#pieces + 1] = { block = block, A = (i == 1 and -1 or 1) * arrays.ones(n, 1) }
    list[i] = { role = "bound", g = catalog.constraint(kind), pieces = pieces, b = w * group.b }
    list[i].counts = group.role == "loss"
  end
  list[3] = {
    role = "cost",
    g = catalog.absolute(),
    pieces = { { block = block, A = operator.identity(1) } },
    b = arrays.zeros(1),
  }
  return list
end

---@param model ConvexModel
---@return General
function General.new(model)
  local self, blocks, rows = { model = model, groups = {}, owners = {} }, { table.unpack(model.blocks) }, {}
  for k, group in ipairs(model.groups) do
    if group.g.kind == "max" then blocks[#blocks + 1] = require("spaces.plain").bind { size = 1 } end
    for _, own in ipairs(group.g.kind == "max" and max_norm(group, #blocks) or { group }) do
      self.groups[#self.groups + 1], self.owners[#self.owners + 1] = own, k
    end
  end
  -- Squared rows are shortened once and for all. The weights of the others change at every step.
  for k, group in ipairs(self.groups) do
    local squared = group.g.kind == "squared"
    rows[k] = { role = group.role == "penalty" and "penalty" or "loss", pieces = group.pieces, b = group.b }
    rows[k].definite, rows[k].weights, rows[k].reweighted =
      group.definite, squared and group.weights or nil, not squared
  end
  self.system =
    System.new { blocks = blocks, groups = rows, main = 0, carriers = model.carriers, mean = model.mean, solves = 15 }
  return setmetatable(self, General)
end

---@param multipliers number[]
---@return Stage[]
function General:stages(multipliers)
  local stages = {}
  for k, slab in ipairs(self.system.layout.slabs) do
    local group = self.groups[k]
    slab.stage = slab.stage
      or { A = slab.A, b = slab.b, role = group.role, sizes = arrays.sqrt(operator.column_squares(slab.A)) }
    stages[k], slab.stage.counts = slab.stage, group.counts
    stages[k].atoms = self.model.atoms(
      group,
      group.role == "bound" and 1 or multipliers[self.owners[k]],
      #slab.b,
      group.g.kind == "squared"
    )
  end
  return stages
end

---Rounding apart, the polish has put the held rows at their kinks and bounds. This takes the rounding out of those
---that a single coefficient, or two equal ones, can meet exactly.
---@param z Array[]
---@param held table
---@return table<integer, Array> zeros by block, held coefficients that are not coordinates of z
function General:snap(z, held)
  local rows, sides, zeros = {}, {}, {}
  for k, group in ipairs(self.groups) do
    local j, A = group.pieces[1].block, group.pieces[1].A
    for _, own in ipairs(#group.pieces == 1 and z[j] and held[k] or {}) do
      if group.coefficients then
        zeros[j] = arrays.stack { zeros[j] or arrays.zeros(0), group.coefficients:take(own.rows) }
      end
      if #own.rows > 0 and (not operator.is_dense(A) or A.cols <= 2) then
        rows[j], sides[j] = rows[j] or {}, sides[j] or {}
        table.insert(rows[j], operator.sparse(operator.take_rows(A, own.rows)))
        table.insert(sides[j], group.b:take(own.rows) + own.shift)
      end
    end
  end
  for j in pairs(rows) do
    z[j] = require("solvers.native").snap(operator.stack(rows[j]), arrays.stack(sides[j]), z[j])
  end
  return zeros
end

---@param outcome Outcome
---@return Result
function General:result(outcome)
  local layout, x, z, residuals = self.system.layout, outcome.x, {}, {}
  for j in ipairs(self.model.blocks) do
    z[j] = operator.apply(layout.outputs[j], x)
    if layout.shifts[j] then z[j] = z[j] + layout.shifts[j]:dot(x) * layout:constant(j) end
  end
  local zeros = outcome.held and self:snap(z, outcome.held) or {}
  -- High differences of rounded coefficients are all rounding under a large lambda; x has them without.
  for k, group in ipairs(self.groups) do
    if (group.pieces[1].kills or 0) > 1 then residuals[self.owners[k]] = refine.residual(group, layout.maps[k], x) end
  end
  local result = { z = z, zeros = zeros, residuals = residuals, verdict = outcome.verdict, steps = outcome.steps }
  result.y, result.infeasible, result.edf, result.notes =
    outcome.y, outcome.infeasible, outcome.edf, require("solvers.remarks").on_rank(layout)
  -- The bound of a max norm takes one of the rows that it holds.
  local bounds = 0
  for _, group in ipairs(self.groups) do
    bounds = bounds + (group.counts and 0.5 or 0)
  end
  if bounds > 0 and outcome.edf then result.edf = function() return outcome.edf() - bounds end end
  result.solver, result.why = methods.name(outcome, self.system.plan.method)
  return result
end

---A structured back end that falls short gives way to the dense one, where that is affordable.
---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Result?
function General:solve(multipliers, tolerance, rough)
  local outcome = methods.run(self.model.problem, self.system, self:stages(multipliers), tolerance, rough)
  local settled = outcome and (outcome.infeasible or certificate.shortfall(outcome.verdict, tolerance) <= 1)
  local surer = not settled and self.system.unknowns <= 2500 and self.system:densely()
  if not surer then return outcome and self:result(outcome) end
  self.system = surer
  return self:solve(multipliers, tolerance, rough)
end

return General
