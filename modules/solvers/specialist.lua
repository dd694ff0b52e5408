-- What the specialists share. Each recognizes its problem in the terms' rows over one vector of all the coefficients,
-- solves it in its own way, and meets the same certificate as the general methods.
local Fit = require "solvers.fit"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local copy = require "base.copy"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local rank = require "linalg.rank"

---@class Flat
---@field size integer
---@field terms FlatRows[]

---A term, with its pieces side by side.
---@class FlatRows: Stage
---@field kind string of its loss; a median's counts as half the absolute value
---@field weights? Array
---@field parameter? number
---@field starts? Array
---@field image? { rows: integer, cols: integer, steps: number[], periodic?: boolean }

---What a specialist's solver gives.
---@class Found
---@field z Array
---@field origin? Array from which z is measured, here and in its own stages
---@field y (Array|Array[])[] by term, the duals of its atom or atoms
---@field steps integer
---@field edf fun(): number
---@field stages? table<integer, Stage|FlatRows> rows that it has solved for in place of a term's own
---@field residuals? table<integer, Array> those that it has at hand
---@field pulls? table<integer, Array> likewise, as the certificate takes them

---@class Specialty
---@field name string of its solver
---@field likely fun(model: Model): boolean whether the losses alone make it worth a closer look
---@field recognize fun(flat: Flat, model: Model): table?, string? its solver and a phrase for it, or what is lacking

---@class Specialist: Solver
---@field model Model
---@field flat Flat
---@field own table the solver that was recognized
---@field name string
---@field why string
local Specialist = require "base.class"()

-- The share of its size below which a column is a combination of the others.
local DEPENDENT = 1e-10

---@param loss Loss
---@return boolean whether it is half the absolute value
local function is_median(loss) return loss.kind == "quantile" and loss.parameter == 0.5 end

---@param model Model
---@param others? table<string, boolean> further kinds that are allowed
---@return boolean whether every loss is a square or an absolute value
function Specialist.plain(model, others)
  for _, term in ipairs(model.terms) do
    local loss = term.loss
    local plain = loss.kind == "squared" or loss.kind == "absolute" or is_median(loss)
    if not (plain or others and others[loss.kind]) then return false end
  end
  return true
end

---@param model Model
---@return Flat
local function flattened(model)
  local offsets, size, list = {}, 0, {}
  for j, block in ipairs(model.blocks) do
    offsets[j] = size
    size = size + block.size
  end
  for k, term in ipairs(model:arranged()) do
    local placed = {}
    for i, piece in ipairs(term.pieces) do
      placed[i] = { piece.A, 0, offsets[piece.block] }
    end
    list[k] = {
      kind = term.loss.kind,
      role = term.role,
      A = operator.join(placed, #term.b, size),
      b = term.b,
      weights = term.weights,
      starts = term.starts,
      image = #model.blocks == 1 and term.image or nil,
      parameter = term.loss.parameter,
    }
    if is_median(term.loss) then
      list[k].kind = "absolute"
      list[k].weights = (term.weights or arrays.ones(#term.b)) / 2
    end
  end
  return { size = size, terms = list }
end

---Whether columns that no penalty holds depend on each other. A specialist would not give the answer of least norm.
---@param flat Flat
---@return boolean
local function undetermined(flat)
  local held, rows = nil, {}
  for _, term in ipairs(flat.terms) do
    if operator.is_identity(term.A) and term.kind == "squared" then return false end
    local sparse = not operator.is_dense(term.A)
    local kinked = term.kind == "absolute" or term.role == "bound"
    local holds = term.role == "penalty" or sparse and (kinked or operator.width(term.A) <= 1)
    if holds then held = arrays.plus(held, operator.column_squares(term.A)) end
  end
  local free = held and arrays.zeros_of(held) or arrays.range(1, flat.size)
  if #free < 2 then return false end
  for _, term in ipairs(flat.terms) do
    if term.role == "loss" then rows[#rows + 1] = operator.dense(operator.take_columns(term.A, free)) end
  end
  if #rows == 0 then return false end
  local F = arrays.stack(rows)
  return rank.dependence(F, arrays.sqrt(arrays.column_squares(F)), DEPENDENT) ~= nil
end

---The `accepts` of a specialist's method.
---@param specialty Specialty
---@return fun(model: Model): Specialist?, string?
function Specialist.accepting(specialty)
  return function(model)
    local forced, open = model.purpose.solver ~= nil, #model.carriers <= 1
    for _, block in ipairs(model.blocks) do
      open = open and not block.smoother
    end
    if not (forced or open and specialty.likely(model)) then return nil end
    local flat = model:keep(Specialist, flattened)
    local own, phrase = specialty.recognize(flat, model)
    if not own then return nil, phrase and "this problem: it needs " .. phrase end
    if not forced and undetermined(flat) then return nil end
    local self = { model = model, flat = flat, own = own, name = specialty.name, why = phrase, knotted = own.knotted }
    return setmetatable(self, Specialist), nil
  end
end

---@param stage Stage
local function measure(stage) stage.sizes = stage.sizes or operator.column_norms(stage.A) end

---@param found Found
---@param multipliers number[]
---@return Fit
function Specialist:fit(found, multipliers)
  local model, own = self.model, found.stages or {}
  local terms, stages, y = model:arranged(), {}, {}
  for k, term in ipairs(terms) do
    local stage = own[k] or self.flat.terms[k]
    if own[k] then term = term:with { weights = stage.weights } end
    stage.size = operator.common_norm(stage.A)
    if not stage.size then measure(stage) end
    stage.atoms = term:atoms(multipliers[k])
    stages[k] = stage
    y[k] = arrays.is_array(found.y[k]) and { found.y[k] } or found.y[k]
  end
  local r = certificate.residuals(stages, found.z, found.residuals)
  local verdict = certificate.strict(stages, found.z, y, r, nil, found.pulls)
  -- The allowances take longer than a signal's whole solve.
  if certificate.shortfall(verdict, model.tolerance) > 1 then
    for _, stage in ipairs(stages) do
      measure(stage)
    end
    verdict = certificate.allowing(verdict, stages, found.z, y, certificate.floors(stages))
  end
  local z, residuals, values, at = {}, {}, {}, 0
  local whole = arrays.plus(found.origin, found.z)
  for j, block in ipairs(model.blocks) do
    z[j] = arrays.rows(whole, at, block.size)
    at = at + block.size
  end
  for k, term in ipairs(model.terms) do
    if stages[k].b == term.b then residuals[k] = r[k] end
    if term:costs() and multipliers[k] > 0 then values[k] = verdict.costs[k] / multipliers[k] end
  end
  return Fit.new {
    model = model,
    multipliers = multipliers,
    z = z,
    residuals = residuals,
    values = values,
    verdict = copy(verdict, { residuals = false, pull = false, sizes = false }),
    steps = found.steps,
    later_edf = lazy(found.edf),
    solver = self.name,
    why = self.why,
  }
end

---@param multipliers number[]
---@param tolerance number
---@return Fit?
function Specialist:solve(multipliers, tolerance)
  local found = self.own:solve(multipliers, tolerance)
  return found and self:fit(found, multipliers)
end

return Specialist
