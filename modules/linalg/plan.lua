-- Chooses the least-squares back end from the structure of the rows, by rough costs in nanoseconds.
local compress = require "linalg.compress"
local operator = require "linalg.operator"

---@class Plan
---@field method "dense"|"banded"|"sparse"|"truncated"|"kernel"
---@field structured table<integer, boolean> by block
---@field long table<integer, boolean> by group
---@field main? integer the one structured block, if there is just one
---@field interpolates? "loss"|"equality" the role of the rows, where a kernel is to meet them exactly
---@field cost number of one factorization

local plan = {}

local SMALL, MOST_DENSE, NARROW = 40, 4000, 32

---@param cost? number
---@return Plan
function plan.dense(cost) return { method = "dense", structured = {}, long = {}, cost = cost or 0 } end

---Whether these are a few rows, each of which joins much of a large block.
---@param group Rows
---@param p integer
---@return boolean
local function is_long(group, p)
  local rows = #group.b
  for _, piece in ipairs(group.pieces) do
    if piece.A.cols > 100 and rows <= p / 2 and operator.entries(piece.A) > 64 * rows then return true end
  end
  return false
end

---For each block that only sparse rows touch, long ones apart: its band's width, or false if it has no band.
---@param blocks Block[]
---@param groups Rows[]
---@param long table<integer, boolean>
---@return table<integer, integer|false>
local function widths(blocks, groups, long)
  local found, dense = {}, {}
  for k, group in ipairs(groups) do
    for _, piece in ipairs(long[k] and {} or group.pieces) do
      local j, A = piece.block, piece.A
      dense[j] = dense[j] or not operator.is_sparse(A)
      if not dense[j] and found[j] ~= false and blocks[j].dimension <= 1 then
        local width = operator.width(blocks[j].order and operator.take_columns(A, blocks[j].order) or A)
        found[j] = (width <= NARROW or width * A.rows <= 4 * A.entries) and math.max(found[j] or 1, width)
      else
        found[j] = false
      end
    end
  end
  for j in pairs(blocks) do
    if dense[j] then found[j] = nil end
  end
  return found
end

---One banded block with the rest as its border.
---@param blocks Block[]
---@param found table<integer, integer|false>
---@param long table<integer, boolean>
---@param sizes { p: integer, n: integer }
---@return Plan?, number? setup
local function bordered_band(blocks, found, long, sizes)
  local main
  for j, block in ipairs(blocks) do
    if found[j] ~= nil and (not main or block.size > blocks[main].size) then main = j end
  end
  local w = main and found[main]
  if not w then return nil end
  local q = sizes.p - blocks[main].size
  local row = 25 * w + w * w + 2 * w * q + 0.15 * q * q
  return {
    method = "banded",
    structured = { [main] = true },
    long = long,
    main = main,
    cost = 2 * blocks[main].size * row,
  },
    sizes.n * row
end

---@param found table<integer, integer|false>
---@return table<integer, boolean> structured, boolean banded
local function all_structured(found)
  local structured, banded = {}, true
  for j, width in pairs(found) do
    structured[j], banded = true, banded and width and true
  end
  return structured, banded
end

---Whether the structured blocks' rows all run from their first column to their last, as a signal's do.
---@param groups Rows[]
---@param long table<integer, boolean>
---@param structured table<integer, boolean>
---@return boolean
local function in_step(groups, long, structured)
  for k, group in ipairs(groups) do
    for _, piece in ipairs(not long[k] and #group.pieces > 1 and #group.b > 1 and group.pieces or {}) do
      local starts = structured[piece.block] and require("linalg.band").starts(piece.A)
      if starts and require("linalg.arrays").diff(starts):min() < 0 then return false end
    end
  end
  return true
end

---Fewer data than unknowns: the penalties alone are the structure, and every other row is long.
---@param blocks Block[]
---@param groups Rows[]
---@param sizes { p: integer, n: integer }
---@return Plan?
local function wide(blocks, groups, sizes)
  local long, n, q = {}, sizes.n, sizes.p
  for k, group in ipairs(groups) do
    long[k] = group.role ~= "penalty"
    if not long[k] and (group.definite == false or #group.pieces > 1) then return nil end
  end
  local structured, banded = all_structured(widths(blocks, groups, long))
  for j in pairs(structured) do
    q = q - blocks[j].size
  end
  if not next(structured) or n > sizes.p then return nil end
  local cost = n * sizes.p * (0.1 * n + (banded and 40 or 800)) + 0.2 * (n + q) * q * q
  return { method = banded and "banded" or "sparse", structured = structured, long = long, cost = cost }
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

---@param setting SystemSetting
---@return Plan
function plan.choose(setting)
  local blocks, groups, solves, leverages = setting.blocks, setting.rows, setting.solves, setting.leverages
  for j, block in ipairs(blocks) do
    if block.smoother then return dual(setting, j) end
  end
  if setting.rcond then return { method = "truncated", structured = {}, long = {}, cost = 0 } end
  for _, rows in ipairs(groups) do
    if compress.has_implicit(rows) then return plan.dense(math.huge) end
  end
  local sizes, long, long_rows, pairs_seen = { p = 0, n = 0 }, {}, 0, 0
  for _, block in ipairs(blocks) do
    sizes.p = sizes.p + block.size
  end
  local p, reweighted = sizes.p, false
  if p <= SMALL then return plan.dense() end
  for k, group in ipairs(groups) do
    local rows, entries = math.max(#group.b, 1), 0
    for _, piece in ipairs(group.pieces) do
      entries = entries + operator.entries(piece.A)
    end
    reweighted = reweighted or group.reweighted or false
    long[k], pairs_seen = is_long(group, p), pairs_seen + entries * math.min(0.3 * entries / rows, 0.02 * p)
    long_rows, sizes.n = long_rows + (long[k] and rows or 0), sizes.n + (group.role ~= "penalty" and rows or 0)
  end
  local found = widths(blocks, groups, long)
  local banded, setup = bordered_band(blocks, found, long, sizes)
  -- Weights that change grow far apart, which only the band's rotations take at no extra cost.
  if reweighted and banded and p - blocks[banded.main].size <= NARROW and long_rows == 0 then return banded end
  local best, setups = plan.dense(0.03 * p ^ 3 + 10 * p * p), reweighted and solves or 1
  -- A row's leverage costs a pass over each dense column, so a band saves that for its own.
  if leverages and banded then pairs_seen = pairs_seen + solves * 2 * sizes.n * blocks[banded.main].size end
  local least, extra = setups * pairs_seen + solves * best.cost, long_rows * p * (0.1 * long_rows + 40)
  ---@param candidate? Plan
  ---@param first? number the cost before any factorization
  local function consider(candidate, first)
    if candidate and (first or 0) + solves * candidate.cost < least then
      best, least = candidate, (first or 0) + solves * candidate.cost
    end
  end
  consider(banded, setup and setups * setup + solves * extra)
  consider(wide(blocks, groups, sizes))
  local structured, all_bands = all_structured(found)
  -- Bands that every row joins at about the same place, as two signals do, leave a sparse factor little to fill.
  local aligned = p > 200 and best.cost > 1e6 and best.method ~= "sparse"
  if
    next(structured)
    and (
      not all_bands
      or aligned and in_step(groups, long, structured)
      or p > MOST_DENSE and best.method == "dense"
      or banded and banded.cost > 1e9 and p > 2 * MOST_DENSE
    )
  then
    consider { method = "sparse", structured = structured, long = long, cost = 30 * p ^ 1.5 + 2e5 + extra }
  end
  return best
end

return plan
