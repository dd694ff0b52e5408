-- Where each block's coefficients stand in the coordinates x of a least-squares problem.
--
-- A block's coefficients are z = E u + N beta: N holds the polynomials that its penalties annihilate, and E all
-- but as many entries. A penalty is never applied to N, so its null space is exact however large its multiplier.
-- Structured columns come first in x, and the border last. A column that no row touches is left out.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

---What the rows say of a block's columns: their squared norms in some of the rows.
---@class Survey
---@field all Array
---@field data Array in all but the penalties
---@field short Array in all but the long rows
---@field held Array in the penalties
---@field nullity integer the most polynomials that a piece annihilates
---@field penalized boolean

---One block's columns. Each of the three kinds follows the place in x that its `_at` gives.
---@class Columns
---@field size integer of z
---@field survey Survey
---@field inner Array the entries of z that are structured, in their order
---@field outer Array those in the border
---@field N? Array
---@field inner_at integer
---@field outer_at integer
---@field null_at integer
---@field lost integer entries that are left out
local Columns = require "base.class"()

-- The most columns that a product's penalties may leave free for them to join the border: those of 16 groups' lines.
local FEW_FREE = 32

---@param blocks Block[]
---@param terms Rows[]
---@param plan Plan
---@return Survey[]
local function surveys_of(blocks, terms, plan)
  local surveys = {}
  for j, block in ipairs(blocks) do
    local n = block.size
    surveys[j] =
      { all = arrays.zeros(n), data = arrays.zeros(n), short = arrays.zeros(n), nullity = 0, penalized = false }
    surveys[j].held = arrays.zeros(n)
  end
  for k, rows in ipairs(terms) do
    for _, piece in ipairs(rows.pieces) do
      local survey = surveys[piece.block]
      local squares = operator.column_squares(piece.A)
      arrays.add(survey.all, squares)
      if not plan.long[k] then arrays.add(survey.short, squares) end
      if rows.role == "penalty" then
        survey.penalized = true
        arrays.add(survey.held, squares)
      else
        arrays.add(survey.data, squares)
      end
      if plan.method ~= "truncated" then survey.nullity = math.max(survey.nullity, piece.kills or 0) end
    end
  end
  return surveys
end

---Sorts a block's columns into the structured part, the border and the polynomials.
---@param block Block
---@param survey Survey
---@param structured? boolean
---@param shares boolean whether it may have to give up its constant, which then needs a column of its own
---@return Columns
local function divide(block, survey, structured, shares)
  local self = setmetatable({ size = block.size, survey = survey }, Columns)
  local count = survey.nullity
  if shares and block.constant == 0 then count = math.max(count, 1) end
  local own = arrays.sign(survey.all)
  -- A constant that no row sees stays for now, so that its function can be given mean zero.
  if (block.constant or 0) > 0 and block.dimension > 0 then own[block.constant] = 1 end
  local pins = arrays.zeros(0)
  if count > 0 then
    self.N, pins = block:polynomials(count)
  end
  for i = 1, #pins do
    own[pins[i]] = 0 -- the polynomials stand in for these entries
  end
  if structured then
    local order = block.order or arrays.range(1, block.size)
    local short = survey.short
    -- Only in the border can free columns be found to depend on others.
    if block.free_columns and survey.penalized and #arrays.zeros_of(survey.held) <= FEW_FREE then
      short = short * arrays.sign(survey.held)
    end
    self.inner = order:take(arrays.where((own * short):take(order), 0))
    self.outer = arrays.where(own * arrays.is_zero(short), 0)
  else
    self.inner = arrays.zeros(0)
    self.outer = arrays.where(own, 0)
  end
  self.lost = block.size - count - #self.inner - #self.outer
  if self.N and self.lost > 0 and survey.nullity == 0 then
    self.N = arrays.scale_rows(self.N, own + arrays.marks(pins, block.size))
  end
  return self
end

---@param blocks Block[]
---@param terms Rows[]
---@param plan Plan
---@param sharing boolean whether several blocks could carry a constant
---@return Columns[] by block
---@return integer inner how many columns of x are structured
---@return integer size of x
function Columns.of(blocks, terms, plan, sharing)
  local list, inner = {}, 0
  for j, survey in ipairs(surveys_of(blocks, terms, plan)) do
    list[j] = divide(blocks[j], survey, plan.structured[j], sharing and not survey.penalized)
    list[j].inner_at = inner
    inner = inner + #list[j].inner
  end
  local size = inner
  for _, columns in ipairs(list) do
    columns.outer_at = size
    columns.null_at = size + #columns.outer
    size = columns.null_at + (columns.N and columns.N.cols or 0)
  end
  return list, inner, size
end

---The map from x to z, without the first few polynomials.
---@param omitted integer how many
---@param size integer of x
---@return Operator
function Columns:map(omitted, size)
  local placed = {
    { operator.placement(self.inner, self.size), 0, self.inner_at },
    { operator.placement(self.outer, self.size), 0, self.outer_at },
  }
  if self.N and omitted < self.N.cols then
    local kept = operator.columns(self.N, omitted, self.N.cols - omitted)
    placed[3] = { operator.sparse(kept), 0, self.null_at + omitted }
  end
  return operator.join(placed, self.size, size)
end

---Where in x the block's constant is, if anywhere.
---@param column integer its `constant`
---@return integer?
function Columns:constant_at(column)
  if column == 0 then return self.N and self.null_at + 1 end
  local place = arrays.where(self.outer, column - 1, column):totable()[1]
  return place and math.tointeger(self.outer_at + place)
end

return Columns
