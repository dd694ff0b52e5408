-- A model as the iterative methods see it: stages of rows under atoms, in the coordinates and on the back end that
-- least squares would use. It turns their outcome back into a fit.
local Fit = require "solvers.fit"
local System = require "linalg.system"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local lazy = require "base.lazy"
local native = require "solvers.native"
local operator = require "linalg.operator"
local plain = require "spaces.plain"
local refine = require "linalg.refine"
local remarks = require "solvers.remarks"

---What an iterative method has found, in the system's coordinates.
---@class Outcome
---@field x Array
---@field y? Array[][]
---@field floors? Floors of its certificate
---@field verdict Verdict
---@field steps? integer
---@field infeasible? boolean
---@field held? table<integer, { rows: Array, shift: number }[]> by stage, the rows that the polish held exactly
---@field edf? fun(): number

---@class Staging
---@field model Model
---@field terms Term[] the model's, arranged, and with epigraphs in place of losses that have no atoms
---@field owners integer[] the model's term that each belongs to
---@field system System
---@field known Stage[]
local Staging = require "base.class"()

-- About how many factorizations a solve takes.
local SOLVES = 15

-- Unknowns up to which the dense back end is a bearable second try: each of those factorizations takes 0.1 s.
local MOST_DENSE = 2500

---@param model Model
---@return Staging without its system
---@return SystemSetting
local function prepared(model)
  local self, blocks, rows = { model = model, terms = {}, owners = {}, known = {} }, { table.unpack(model.blocks) }, {}
  for k, term in ipairs(model:arranged()) do
    if term.loss.epigraph then blocks[#blocks + 1] = plain.bind { size = 1 } end
    for _, own in ipairs(term.loss.epigraph and term.loss.epigraph(term, #blocks) or { term }) do
      table.insert(self.terms, own)
      table.insert(self.owners, k)
    end
  end
  -- Squared rows are shortened once and for all. The weights of the others change at every step.
  for k, term in ipairs(self.terms) do
    local fixed = term.loss.quadratic and term:costs()
    rows[k] = term:with {
      role = term.role == "penalty" and "penalty" or "loss",
      weights = fixed and term.weights or false,
      reweighted = not fixed,
      constrains = term.role == "equality",
    }
  end
  local setting = {
    blocks = blocks,
    rows = rows,
    main = 0,
    carriers = model.carriers,
    mean = model.mean,
    tolerance = model.tolerance,
    solves = SOLVES,
  }
  return setmetatable(self, Staging), setting
end

---@param model Model
---@return Staging
local function new(model)
  local self, setting = prepared(model)
  self.system = System.new(setting)
  return self
end

---On a long band in its own coordinates, if its squared terms alone leave that well conditioned at these multipliers,
---and no other has a null space to keep exact.
---@param model Model
---@param multipliers number[]
---@return Staging?
function Staging.plain(model, multipliers)
  local self, setting = prepared(model)
  local weights = {}
  for k, rows in ipairs(setting.rows) do
    if rows.reweighted and (rows.pieces[1].kills or 0) > 0 then return nil end
    weights[k] = rows.reweighted and 0 or multipliers[self.owners[k]]
  end
  local system = System.plain(setting, weights)
  if not system then return nil end
  self.system = system
  return self
end

---The methods share one.
---@param model Model
---@return Staging
function Staging.of(model) return model:keep(Staging, new) end

---Moves to the dense back end, if that is a change and is affordable.
---@return boolean
function Staging:go_dense()
  local dense = self.system.unknowns <= MOST_DENSE and self.system:densely()
  if not dense then return false end
  self.system = dense
  self.known = {}
  return true
end

---@param multipliers number[]
---@return Stage[]
function Staging:stages(multipliers)
  local layout = self.system.layout
  for k, slab in ipairs(layout.slabs) do
    local term, b = self.terms[k], layout.sides[k]
    local stage = self.known[k]
      or { A = slab.A, b = b, role = term.role, data = term.role == "loss" or term.holds_data }
    stage.sizes = stage.sizes or operator.column_norms(slab.A)
    local multiplier = term.role == "bound" and 1 or multipliers[self.owners[k]]
    stage.atoms = term:atoms(multiplier, not self.system.rows[k].reweighted and #b or nil)
    self.known[k] = stage
  end
  return { table.unpack(self.known) }
end

---Rounding apart, the polish has put the held rows at their kinks and bounds. This takes the rounding out of those
---that a single coefficient, or two equal ones, can meet exactly.
---@param z Array[] changed in place
---@param held table
---@return table<integer, Array> zeros by block, held coefficients that are not coordinates of z
function Staging:snap(z, held)
  local rows, sides, zeros = {}, {}, {}
  for k, term in ipairs(self.terms) do
    local j, A = term.pieces[1].block, term.pieces[1].A
    local alone = #term.pieces == 1 and z[j] and j ~= self.system.layout.dual
    for _, own in ipairs(alone and held[k] or {}) do
      if term.coefficients then
        zeros[j] = arrays.stack { zeros[j] or arrays.zeros(0), term.coefficients:take(own.rows) }
      end
      if #own.rows > 0 and (not operator.is_dense(A) or A.cols <= 2) then
        rows[j] = rows[j] or {}
        sides[j] = sides[j] or {}
        table.insert(rows[j], operator.sparse(operator.take_rows(A, own.rows)))
        table.insert(sides[j], term.b:take(own.rows) + own.shift)
      end
    end
  end
  for j in pairs(rows) do
    z[j] = native.snap(operator.stack(rows[j]), arrays.stack(sides[j]), z[j])
  end
  return zeros
end

---A dual block's answer is certified on the values that its coefficients really give.
---@param fit table
---@param outcome Outcome
---@param stages Stage[]
---@return Array x
function Staging:realize(fit, outcome, stages)
  local backend = self.system.backend --[[@as KernelBackend]]
  local layout = self.system.layout
  local k = self.owners[backend.penalty]
  local x, natural = backend:realize(outcome.x, assert(outcome.y), fit.multipliers[k])
  fit.verdict = certificate.of(stages, x, outcome.y, outcome.floors)
  fit.natural = { [layout.dual] = layout:shifted(natural.z, x) }
  fit.values = { [k] = natural.norm }
  return x
end

---@param outcome? Outcome
---@param stages Stage[]
---@param multipliers number[]
---@param solver string
---@param why string
---@return Fit?
function Staging:fit(outcome, stages, multipliers, solver, why)
  if not outcome then return nil end
  local model, layout, x = self.model, self.system.layout, outcome.x
  local fit = {
    model = model,
    multipliers = multipliers,
    verdict = outcome.verdict,
    lost = layout.lost,
    steps = outcome.steps,
    infeasible = outcome.infeasible,
    y = outcome.y,
    solver = solver,
    why = ("%s; %s"):format(self.system.plan.method, why),
    notes = remarks.on_rank(layout),
    residuals = {},
  }
  if self.system.backend.inexact then fit.why = "fast sums, inside Newton's method" end
  if layout.dual and not outcome.infeasible then x = self:realize(fit, outcome, stages) end
  fit.z = { table.unpack(layout:coefficients(x), 1, #model.blocks) }
  fit.zeros = outcome.held and self:snap(fit.z, outcome.held)
  local spent = 0
  for k, term in ipairs(self.terms) do
    local own = model.terms[self.owners[k]]
    -- The certificate has the residuals of rows that stand as they were written, unless a snap has moved them since.
    local as_written = term == own and self.system.rows[k].reweighted and not outcome.held
    if as_written then fit.residuals[self.owners[k]] = fit.verdict.residuals[k] end
    -- High differences of rounded coefficients are all rounding under a large lambda; x has them without.
    if (term.pieces[1].kills or 0) > 1 then fit.residuals[self.owners[k]] = refine.residual(own, layout.maps[k], x) end
    -- The unknown of an epigraph takes one of the rows that its two bounds hold.
    if term.holds_data then spent = spent + 0.5 end
  end
  local edf = outcome.edf
  fit.later_edf = lazy(function() return edf and edf() - spent or 0 / 0 end)
  return Fit.new(fit)
end

return Staging
