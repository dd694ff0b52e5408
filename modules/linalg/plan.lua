-- Chooses the least-squares back end from the structure of the rows, by rough costs in nanoseconds. They need only put
-- the plans in order, and where two are close either will do. Throughout, p counts the unknowns and n the rows that are
-- no penalty's.
local arrays = require "linalg.arrays"
local band = require "linalg.band"
local compress = require "linalg.compress"
local operator = require "linalg.operator"

---@class Plan
---@field method "dense"|"banded"|"sparse"|"truncated"|"kernel"
---@field structured table<integer, boolean> by block
---@field long table<integer, boolean> by term
---@field main? integer the one structured block, if there is just one
---@field interpolates? "loss"|"equality" the role of the rows, where a kernel is to meet them exactly
---@field cost number of one factorization

---What the choice goes by.
---@class Structure
---@field blocks Block[]
---@field terms Rows[]
---@field p integer
---@field n integer
---@field long table<integer, boolean> by term
---@field long_rows integer
---@field entries integer of the rows whose weights stay the same
---@field gram number the cost of the rows' Gram matrix
---@field reweighted boolean whether that has to be formed anew for each factorization
---@field widths table<integer, integer|false>
---@field diagonals integer blocks of width 1

local plan = {}

-- Columns from which a band's normal equations save more than a tenth of a millisecond on its rotations.
plan.LONG_BAND = 2000

-- Unknowns up to which a dense factorization takes microseconds, and from which it takes seconds.
local SMALL, MANY = 40, 4000

-- A band of this width is cheap however few entries it has; a wider one must fill one in so many of its places.
local NARROW, BAND_FILL = 32, 4

-- A row with this many entries, in a block of that many columns, would spoil any band.
local LONG_ROW, LARGE_BLOCK = 64, 100

-- The sparse back end is not worth a look at the rows below this many unknowns, or beside a millisecond's
-- factorization. It is, whatever the rows, beside a band that takes a second.
local LEAST_SPARSE, CHEAP, DEAR = 200, 1e6, 1e9

-- A dense factorization: for each p^3, at the speed of the BLAS, and for each entry, which is copied and scaled.
local DENSE_CUBE, DENSE_ENTRY = 0.03, 10

-- A product of two entries in a Gram matrix, from sparse rows and from dense ones.
local SPARSE_PAIR, DENSE_PAIR = 0.3, 0.02

-- A row that joins a band: each Givens rotation, with its square root; and each pair of the border's columns.
local ROTATION, BORDER_PAIR = 25, 0.15

-- A long row, for each unknown: its product with another, and its solve with a band or with a sparse factor.
local LONG_PAIR, BAND_SOLVE, SPARSE_SOLVE = 0.1, 40, 800

-- A row of the border beside long rows, for each pair of its columns.
local FOLDED_PAIR = 0.2

-- A sparse factorization: for each p^1.5, which is a plane grid's growth, and once.
local SPARSE_GROWTH, SPARSE_OVERHEAD = 30, 2e5

-- It keeps all the rows, where the others fold them once: for each entry, the passes that go with a factorization.
local SPARSE_PASS = 10

---@param cost? number
---@return Plan
function plan.dense(cost) return { method = "dense", structured = {}, long = {}, cost = cost or 0 } end

---Whether these are a few rows, each of which joins much of a large block.
---@param rows Rows
---@param p integer
---@return boolean
local function is_long(rows, p)
  if #rows.b > p / 2 then return false end
  for _, piece in ipairs(rows.pieces) do
    if piece.A.cols > LARGE_BLOCK and operator.entries(piece.A) > LONG_ROW * #rows.b then return true end
  end
  return false
end

---@param block Block
---@param list Operator[] its sparse pieces
---@return integer|false false if they make no band
local function band_width(block, list)
  if block.dimension > 1 then return false end
  local widest = 1
  for _, A in ipairs(list) do
    local width = operator.width(block.order and operator.take_columns(A, block.order) or A)
    if width > NARROW and width * A.rows > BAND_FILL * operator.entries(A) then return false end
    widest = math.max(widest, width)
  end
  return widest
end

---For each block that only sparse rows touch, long ones apart: its band's width, or false if it has no band.
---@param blocks Block[]
---@param terms Rows[]
---@param long table<integer, boolean>
---@return table<integer, integer|false>
local function widths_of(blocks, terms, long)
  local lists, dense = {}, {}
  for k, rows in ipairs(terms) do
    if not long[k] then
      for _, piece in ipairs(rows.pieces) do
        lists[piece.block] = lists[piece.block] or {}
        table.insert(lists[piece.block], piece.A)
        if not operator.is_sparse(piece.A) then dense[piece.block] = true end
      end
    end
  end
  local widths = {}
  for j, block in ipairs(blocks) do
    if lists[j] and not dense[j] then widths[j] = band_width(block, lists[j]) end
  end
  return widths
end

---@param blocks Block[]
---@param terms Rows[]
---@param p integer
---@return Structure
local function structure_of(blocks, terms, p)
  local self = { blocks = blocks, terms = terms, p = p, n = 0, long = {}, long_rows = 0, gram = 0, reweighted = false }
  self.entries = 0
  for k, rows in ipairs(terms) do
    local count = math.max(#rows.b, 1)
    local entries = compress.entries(rows)
    self.gram = self.gram + entries * math.min(SPARSE_PAIR * entries / count, DENSE_PAIR * p)
    if not rows.reweighted then self.entries = self.entries + entries end
    self.long[k] = is_long(rows, p)
    if self.long[k] then self.long_rows = self.long_rows + count end
    if rows.role ~= "penalty" then self.n = self.n + count end
    if rows.reweighted then self.reweighted = true end
  end
  self.widths = widths_of(blocks, terms, self.long)
  self.diagonals = 0
  for _, width in pairs(self.widths) do
    if width == 1 then self.diagonals = self.diagonals + 1 end
  end
  return self
end

---The largest sparse block as a band, with the rest as its border.
---@param structure Structure
---@return Plan?, number? setup the cost of folding the data into the band
local function bordered_band(structure)
  local main, size = nil, -1
  for j, block in ipairs(structure.blocks) do
    if structure.widths[j] ~= nil and block.size > size then
      main = j
      size = block.size
    end
  end
  local w = main and structure.widths[main]
  if not (main and w) then return nil end
  local q = structure.p - size
  local row = ROTATION * w + w * w + 2 * w * q + BORDER_PAIR * q * q
  local chosen = { method = "banded", structured = { [main] = true }, long = structure.long, main = main }
  chosen.cost = 2 * size * row
  return chosen, structure.n * row
end

---@param widths table<integer, integer|false>
---@return table<integer, boolean> structured, boolean all_bands
local function all_structured(widths)
  local structured, all_bands = {}, true
  for j, width in pairs(widths) do
    structured[j] = true
    if not width then all_bands = false end
  end
  return structured, all_bands
end

---Whether the rows that join several blocks all run from each sparse block's first column to its last, as those of two
---signals do. That leaves a sparse factor little to fill, and so does a block whose columns share no row. Beside two
---of those, a small block hardly counts.
---@param structure Structure
---@return boolean
local function in_step(structure)
  for k, rows in ipairs(structure.terms) do
    if not structure.long[k] and #rows.pieces > 1 and #rows.b > 1 then
      for _, piece in ipairs(rows.pieces) do
        local width = structure.widths[piece.block]
        local small = piece.A.cols <= LEAST_SPARSE and structure.diagonals > 1
        if width ~= nil and width ~= 1 and not small and arrays.diff(band.starts(piece.A)):min() < 0 then
          return false
        end
      end
    end
  end
  return true
end

---Fewer data than unknowns: the penalties alone are the structure, and every other row is long.
---@param structure Structure
---@return Plan?
local function wide(structure)
  local n, p = structure.n, structure.p
  if n > p then return nil end
  local long = {}
  for k, rows in ipairs(structure.terms) do
    long[k] = rows.role ~= "penalty"
    if not long[k] and (rows.definite == false or #rows.pieces > 1) then return nil end
  end
  local structured, all_bands = all_structured(widths_of(structure.blocks, structure.terms, long))
  if not next(structured) then return nil end
  local q = p
  for j in pairs(structured) do
    q = q - structure.blocks[j].size
  end
  local solve = all_bands and BAND_SOLVE or SPARSE_SOLVE
  local cost = n * p * (LONG_PAIR * n + solve) + FOLDED_PAIR * (n + q) * q * q
  return { method = all_bands and "banded" or "sparse", structured = structured, long = long, cost = cost }
end

---What the long rows add to each factorization.
---@param structure Structure
---@return number
local function long_cost(structure)
  return structure.long_rows * structure.p * (LONG_PAIR * structure.long_rows + BAND_SOLVE)
end

---Whether the sparse back end is a candidate. Its cost is a plane grid's, which is far too low for bands that the rows
---join at random; those go to it only when nothing else is bearable.
---@param structure Structure
---@param best Plan so far
---@param banded? Plan
---@return boolean
local function suits_sparse(structure, best, banded)
  local structured, all_bands = all_structured(structure.widths)
  local p = structure.p
  if not next(structured) then return false end
  if not all_bands then return true end
  if #structure.blocks == 1 and structure.widths[1] <= NARROW then return false end
  if p > LEAST_SPARSE and best.cost > CHEAP and best.method ~= "sparse" and in_step(structure) then return true end
  if p > MANY and best.method == "dense" then return true end
  return banded ~= nil and banded.cost > DEAR and p > 2 * MANY
end

---@param structure Structure
---@param solves integer
---@param leverages? boolean
---@return Plan
local function cheapest(structure, solves, leverages)
  local p = structure.p
  local banded, setup = bordered_band(structure)
  local band_size = banded and structure.blocks[banded.main].size
  -- Weights that change grow far apart, which only the band's rotations take at no extra cost.
  if banded and structure.reweighted and p - band_size <= NARROW and structure.long_rows == 0 then return banded end
  local setups = structure.reweighted and solves or 1
  local dense_setup = structure.gram
  -- A row's leverage costs a pass over each dense column, so a band saves that for its own.
  if banded and leverages then dense_setup = dense_setup + solves * 2 * structure.n * band_size end
  local best = plan.dense(DENSE_CUBE * p ^ 3 + DENSE_ENTRY * p * p)
  local least = setups * dense_setup + solves * best.cost
  ---@param candidate Plan
  ---@param besides number what it costs apart from its factorizations
  local function consider(candidate, besides)
    local total = besides + solves * candidate.cost
    if total < least then
      best = candidate
      least = total
    end
  end
  if banded then consider(banded, setups * setup + solves * long_cost(structure)) end
  local by_penalties = wide(structure)
  if by_penalties then consider(by_penalties, 0) end
  if suits_sparse(structure, best, banded) then
    local cost = SPARSE_GROWTH * p ^ 1.5 + SPARSE_OVERHEAD + long_cost(structure)
    local passes = solves * SPARSE_PASS * structure.entries
    consider(
      { method = "sparse", structured = all_structured(structure.widths), long = structure.long, cost = cost },
      passes
    )
  end
  return best
end

---A block with a smoother is solved in its dual form. Equalities are long rows, unless they are all the data.
---@param setting SystemSetting
---@param j integer
---@return Plan
local function dual(setting, j)
  local chosen = { method = "kernel", structured = { [j] = true }, long = {}, main = j }
  chosen.cost = setting.blocks[j].Smoother.inexact and math.huge or 0
  chosen.interpolates = "equality"
  for _, rows in ipairs(setting.rows) do
    if rows.role == "loss" then chosen.interpolates = nil end
  end
  for k, rows in ipairs(setting.rows) do
    if rows.vacant then chosen.interpolates = "loss" end
    chosen.long[k] = not chosen.interpolates and (rows.role == "equality" or rows.constrains)
  end
  return chosen
end

---Whether the problem is one long and narrow band, as it stands.
---@param setting SystemSetting
---@return boolean
function plan.is_band(setting)
  local block = setting.blocks[1]
  if #setting.blocks > 1 or block.size < plan.LONG_BAND or block.smoother or setting.rcond then return false end
  for _, rows in ipairs(setting.rows) do
    local A = rows.pieces[1] and rows.pieces[1].A
    local narrow = A and operator.is_sparse(A) and operator.width(A) <= NARROW
    if rows.role == "equality" or not narrow then return false end
  end
  return true
end

---@param setting SystemSetting
---@return Plan
function plan.choose(setting)
  local p = 0
  for j, block in ipairs(setting.blocks) do
    if block.smoother then return dual(setting, j) end
    p = p + block.size
  end
  if setting.rcond then return { method = "truncated", structured = {}, long = {}, cost = 0 } end
  for _, rows in ipairs(setting.rows) do
    if compress.has_implicit(rows) then return plan.dense(math.huge) end
  end
  if p <= SMALL then return plan.dense() end
  return cheapest(structure_of(setting.blocks, setting.rows, p), setting.solves, setting.leverages)
end

return plan
