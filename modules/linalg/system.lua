-- A weighted least-squares problem, min sum_k a_k |A_k z - b_k|^2 subject to equalities, ready to be factored for
-- any multipliers a. This is the one interface to the back ends.
local Layout = require "linalg.layout"
local arrays = require "linalg.arrays"
local backends = require "linalg.backends.registry"
local compress = require "linalg.compress"
local copy = require "base.copy"
local operator = require "linalg.operator"
local plan = require "linalg.plan"
local undetermined = require "linalg.undetermined"

---@class SystemSetting
---@field blocks Block[]
---@field rows Rows[]
---@field main integer the rows that the others' multipliers are relative to
---@field carriers integer[] blocks that could carry a constant, in the order of their claim
---@field mean? fun(block: integer): Array needed where there are carriers
---@field solves integer how many factorizations to expect
---@field tolerance number
---@field leverages? boolean whether each will be asked for the leverage of every row
---@field rcond? number asks for the truncated singular value decomposition

---@class System
---@field setting SystemSetting
---@field plan Plan
---@field rows Rows[] the setting's, with weights on the equalities
---@field data table<integer, boolean> which of them are losses
---@field layout Layout
---@field backend Backend
---@field reference number[] multipliers at which the rows weigh about the same
---@field definite boolean whether the penalties' null space is known to be just the free columns
---@field unknowns integer
---@field sure boolean whether the structured block is known to have full rank
local System = require "base.class"()

-- Unknowns up to which the dense back end is a bearable second try: about a second for each factorization.
local MOST_DENSE = 5000

-- Columns up to which one decomposition is quicker than a search's factorizations. It also keeps digits that they
-- lose, but not those that a Gram matrix has lost already.
local MOST_SPECTRAL, MOST_SPECTRAL_OF_GRAM = 3000, 500

-- Relative to such a Gram matrix's trace: the least multiplier, ten times its rounding, and a usual one.
local LEAST_OF_GRAM, USUAL_OF_GRAM = 1e-13, 1e-4

---For each term's rows, the multiplier that makes their typical column as large as the data's there.
---@param list Rows[] without weights
---@param main integer
---@return number[] reference, table<integer, Array> diagonal by block
local function balance(list, main)
  local squares, data, reference, diagonal = {}, {}, {}, {}
  for k, rows in ipairs(list) do
    squares[k] = {}
    for i, piece in ipairs(rows.role ~= "equality" and rows.pieces or {}) do
      squares[k][i] = operator.column_squares(piece.A)
      if k == main or rows.role == "loss" then data[piece.block] = (data[piece.block] or 0) + squares[k][i] end
    end
  end
  for k, rows in ipairs(list) do
    reference[k] = 1
    for i, own in ipairs(squares[k]) do
      local j = rows.pieces[i].block
      local touched = arrays.where(own, 0)
      if rows.role == "penalty" and k ~= main and data[j] and #touched > 0 then
        local ratio = data[j]:take(touched):mean() / arrays.typical(own)
        if ratio > 0 then reference[k] = ratio end
      end
    end
    for i, own in ipairs(squares[k]) do
      local j = rows.pieces[i].block
      diagonal[j] = (diagonal[j] or 0) + reference[k] * own
    end
  end
  return reference, diagonal
end

---The equalities with weights that make each about as stiff as the rest of the problem is along it.
---@param rows Rows
---@param diagonal table<integer, Array>
---@return Rows
local function levelled(rows, diagonal)
  local softness = arrays.zeros(#rows.b)
  for _, piece in ipairs(rows.pieces) do
    local known = diagonal[piece.block] or arrays.ones(piece.A.cols)
    local filled = arrays.filled(known, 1)
    softness = softness + operator.column_squares(operator.transpose(piece.A), 1 / filled)
  end
  return copy(rows, { weights = arrays.reciprocal(softness) })
end

---The rows without weights, and as few as the plan allows.
---@param rows Rows
---@param chosen Plan
---@param long? boolean
---@param blocks Block[]
---@return Rows
local function shortened(rows, chosen, long, blocks)
  local short
  if rows.reweighted or long then
    short = compress.weigh(rows)
  elseif chosen.method == "dense" or chosen.method == "truncated" then
    short = compress.dense(rows, chosen.method == "truncated")
  elseif chosen.method == "banded" and chosen.main then
    short = compress.banded(rows, chosen.main, blocks[chosen.main].order)
  elseif chosen.method == "sparse" then
    short = compress.weigh(compress.by_cells(rows))
  else
    short = compress.weigh(rows)
  end
  return copy(rows, { pieces = short.pieces, b = short.b, noise = short.noise, weights = false })
end

---A back end for some slabs in this system's coordinates.
---@param slabs Slab[]
---@param shape? table what it is told besides the system's own shape
---@param method? string in place of the plan's
---@return Backend
function System:backend_for(slabs, shape, method)
  local setting, inner = self.setting, self.layout.inner
  method = method or self.plan.method
  if inner == 0 and method ~= "truncated" then method = "dense" end
  local own = {
    inner = inner,
    block = setting.blocks[self.plan.main],
    rcond = setting.rcond,
    solves = setting.solves,
    tolerance = setting.tolerance,
    leverages = setting.leverages,
    interpolates = self.plan.interpolates,
  }
  return require(backends[method]).new(slabs, copy(own, shape))
end

---@param setting SystemSetting
---@param chosen? Plan
---@return System
function System.new(setting, chosen)
  chosen = chosen or plan.choose(setting)
  local blocks, short = setting.blocks, {}
  local self = { setting = setting, plan = chosen, rows = {}, data = {}, unknowns = 0 }
  -- For the answer of least norm the coefficients stay as they are, with no null space split off.
  self.definite = chosen.method ~= "truncated"
  setmetatable(self, System)
  for _, block in ipairs(blocks) do
    self.unknowns = self.unknowns + block.size
  end
  for k, rows in ipairs(setting.rows) do
    if chosen.interpolates and rows.role == "equality" then rows = copy(rows, { role = "loss" }) end
    self.rows[k] = rows
    self.data[k] = rows.role == "loss"
    self.definite = self.definite and rows.definite ~= false
    short[k] = rows.role == "equality" and rows or shortened(rows, chosen, chosen.long[k], blocks)
  end
  local diagonal
  self.reference, diagonal = balance(short, setting.main)
  for k, rows in ipairs(self.rows) do
    if rows.role == "equality" then
      self.rows[k] = levelled(rows, diagonal)
      short[k] = shortened(self.rows[k], chosen, chosen.long[k], blocks)
    end
  end
  local layout = Layout.new(blocks, short, chosen, setting.carriers)
  if chosen.method == "dense" and not self.definite then
    undetermined.find_null_space(layout)
    self.definite = true
  end
  undetermined.share_constants(layout, setting.mean)
  if chosen.method ~= "truncated" then undetermined.drop(layout) end
  self.layout = layout
  self.sure = layout.inner == 0 or self.definite and #arrays.where(layout:free(), 0, layout.inner) == 0
  local sizes = not self.sure and arrays.rows(arrays.sqrt(layout:squares "loss"), 0, layout.inner)
  self.backend = self:backend_for(layout.slabs, { sizes = sizes })
  return self
end

---A long band under no equalities, in its own coordinates. That is all it needs at multipliers which leave it well
---conditioned: no direction is then open, and no null space has to be kept exact.
---@param setting SystemSetting
---@param multipliers number[]
---@return System?, Factor?
function System.plain(setting, multipliers)
  if not plan.is_band(setting) then return nil end
  local block, short = setting.blocks[1], {}
  local chosen = { method = "banded", structured = { true }, long = {}, main = 1, cost = 0 }
  local self = { setting = setting, plan = chosen, rows = setting.rows, data = {}, unknowns = block.size }
  for k, rows in ipairs(setting.rows) do
    self.data[k] = rows.role == "loss"
    short[k] = copy(rows, compress.weigh(rows))
  end
  self.layout = Layout.plain(block, short)
  self.backend = setmetatable(self, System):backend_for(self.layout.slabs)
  local backend = self.backend --[[@as BandedBackend]]
  local factor = backend:by_cholesky(multipliers)
  if not factor then return nil end
  return self, factor
end

---Whether the dense back end, which can find any rank, would be a change, and the problem is small enough for it.
---@return boolean
function System:fits_densely()
  return (self.plan.method == "banded" or self.plan.method == "sparse") and self.unknowns <= MOST_DENSE
end

---The same problem on the dense back end, if it fits.
---@return System?
function System:densely() return self:fits_densely() and System.new(self.setting, plan.dense()) or nil end

---The weights of all the slabs, given the multipliers of the losses and penalties.
---@param multipliers number[]
---@param stiffer? number what the equalities' usual weight is multiplied by
---@return number[]
function System:weights(multipliers, stiffer)
  local weights, most = {}, 0
  for k, rows in ipairs(self.rows) do
    if rows.role ~= "equality" then most = math.max(most, multipliers[k] / self.reference[k]) end
  end
  local heavy = (stiffer or 1) * self.backend.stiffness * (most > 0 and most or 1)
  for k, rows in ipairs(self.rows) do
    weights[k] = rows.role == "equality" and heavy or multipliers[k]
  end
  return weights
end

---@param multipliers number[]
---@return Factor?
function System:factor(multipliers) return self.backend:factor(self:weights(multipliers)) end

---Between which multipliers of a slab the fit changes and can be computed, if that is known.
---@param k integer
---@return Limits?
function System:limits(k)
  local rcond, usual = self.setting.rcond, self.reference[k]
  -- A heavier multiplier would have the data's own directions cut off, which a rule would take for a simpler fit.
  if rcond then
    return { low = usual * arrays.EPSILON, high = usual / math.max(rcond, arrays.EPSILON), start = usual }
  end
  if self.backend.limits then return self.backend:limits(k, self.layout.sides) end
  if not compress.has_implicit(self.rows[self.setting.main]) or #self.rows > 2 then return nil end
  -- Below the rounding in the rows' Gram matrix, refinement against the rows themselves would not settle.
  local size = self.layout:squares("loss"):dot(arrays.sign(self.layout:squares "penalty")) + arrays.TINY
  return { low = LEAST_OF_GRAM * size, high = size / math.sqrt(LEAST_OF_GRAM), start = USUAL_OF_GRAM * size }
end

---A back end that makes every multiplier cheap after one decomposition, if the problem has the form for it.
---@return SpectralBackend?
function System:spectral()
  local main, layout, method = self.setting.main, self.layout, self.plan.method
  if #self.rows ~= 2 or not (self.data[main] and self.definite) or compress.has_implicit(self.rows[main]) then
    return nil
  end
  local penalty = self.rows[3 - main]
  if penalty.role ~= "penalty" or arrays.largest(penalty.b) > 0 then return nil end
  local dense = method == "dense" or method == "banded" and self.plan.long[main]
  local most = layout.rows[main].noise and MOST_SPECTRAL_OF_GRAM or MOST_SPECTRAL
  if not dense or math.min(layout.slabs[main].A.rows, layout.size) > most then return nil end
  return require("linalg.backends.spectral").new(layout.slabs, main, layout:free())
end

return System
