-- Changes a layout's coordinates where its rows leave directions open: the penalties' null space, the constants that
-- functions share, and columns that depend on others. Dependent columns are taken out once, by pivoted QR; a tiny ridge
-- in its place would let x grow huge along them.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"
local rank = require "linalg.rank"

local undetermined = {}

local DATA = { loss = true, equality = true }

-- The share of a column below which what is left of it is the rounding of a QR factorization.
local ROUNDING = 1e-13

-- How many times the rounding in a design's entries a column's remainder may have gathered.
local NOISE_MARGIN = 16

-- The share of its size below which the data do not see a constant, or cannot tell it from others.
local UNSEEN = 1e-9

-- Independent columns nearly always show it on this many rows for each, and that many more.
local ROWS_A_COLUMN, MORE_ROWS = 4, 1000

---The share of a column below which what is left of it is rounding, or the noise in the rows.
---@param layout Layout
---@return number
local function noise_of(layout)
  local noise = 0
  for _, block in ipairs(layout.blocks) do
    noise = math.max(noise, block.noise or 0)
  end
  for _, rows in ipairs(layout.rows) do
    noise = math.max(noise, rows.noise or 0)
  end
  return ROUNDING + NOISE_MARGIN * noise
end

---Finds the penalties' null space, where it is not known, and gives it columns of its own.
---@param layout Layout
function undetermined.find_null_space(layout)
  local held = arrays.where(layout:squares "penalty", 0)
  local S = layout:columns(held, { penalty = true })
  S = arrays.scale_rows(S, arrays.reciprocal(arrays.sqrt(arrays.row_products(S))))
  local split = rank.dependence(S, arrays.sqrt(arrays.column_squares(S)), ROUNDING)
  if not split then return end
  local n = layout.size
  local pins = held:take(split.lost)
  local rest = arrays.others(pins, n)
  local kept = operator.compose(operator.placement(rest, n), operator.selection(rest, n))
  local null = operator.compose(arrays.accumulate(rank.null_space(split), held, n), operator.selection(pins, n))
  layout:change(operator.join({ { kept, 0, 0 }, { null, 0, 0 } }, n, n), kept)
end

---The functional of x that gives a function's mean, in units of its constant.
---@param layout Layout
---@param j integer
---@param mean fun(block: integer): Array
---@return Array
local function level_of(layout, j, mean)
  local functional = mean(j)
  return operator.apply(layout.outputs[j], functional, true) / functional:dot(assert(layout:constant(j)))
end

---A column's least-squares fit by some others.
---@param others Array[]
---@param column Array
---@return Array shares, number left the norm of its residual
local function regression(others, column)
  if #others == 0 then return arrays.zeros(0), column:norm() end
  local A = arrays.beside(others)
  local shares = A:solve(column)
  return shares, (column - A * shares):norm()
end

---Where the data cannot tell one function's constant from those of earlier ones, takes it out of x and arranges
---for that function to have mean zero. The dual block cannot give up its own, so it comes first, and afterwards hands
---its mean on to its heir: the first function that had a better claim.
---@param layout Layout
---@param mean fun(block: integer): Array the functional that averages a block's function over its sites
function undetermined.share_constants(layout, mean)
  local dual, shifts = layout.dual, layout.shifts
  if dual and #layout.constants < 2 then return end
  local penalties = layout:squares "penalty"
  local sizes = layout:seen_norms()
  local keepers, columns, dropped = {}, {}, {}
  local dual_constant = dual and layout:constant(dual)
  if dual_constant then
    keepers[1] = dual
    columns[1] = layout:image(dual_constant, DATA)
  end
  local before_dual = dual_constant ~= nil
  local heir
  for _, constant in ipairs(layout.constants) do
    local j, at = constant.block, constant.column
    if j == dual then before_dual = false end
    if at and penalties[at] == 0 then
      local column = layout:columns(arrays.array { at }, DATA):col(1)
      local shares, left = regression(columns, column)
      if left > UNSEEN * sizes[at] + noise_of(layout) * column:norm() then
        table.insert(keepers, j)
        table.insert(columns, column)
      else
        local level = level_of(layout, j, mean)
        shifts[j] = -level
        table.insert(dropped, at)
        for i, keeper in ipairs(keepers) do
          shifts[keeper] = (shifts[keeper] or 0) + shares[i] * level
        end
        if column:norm() <= UNSEEN * sizes[at] then
          layout.loose_constant = true
        elseif before_dual and #keepers == 1 and not heir then
          heir = { block = j, share = shares[1] }
        end
      end
    end
  end
  if dual and heir then
    local level = level_of(layout, dual, mean)
    shifts[heir.block] = shifts[heir.block] + (level + shifts[dual]) / heir.share
    shifts[dual] = -level
  end
  if #dropped == 0 then return end
  layout:change(operator.placement(arrays.others(arrays.array(dropped), layout.size), layout.size))
end

---How the data make some columns depend on each other, or on the dual block's polynomial.
---@param layout Layout
---@param free Array
---@return Split?
local function dependence(layout, free)
  local sizes = layout:seen_norms():take(free)
  local noise = noise_of(layout)
  if not layout.dual then
    -- Columns that are independent on some rows are so on all.
    local some = layout:columns(free, DATA, ROWS_A_COLUMN * #free + MORE_ROWS)
    if not rank.dependence(some, sizes, noise) then return nil end
  end
  local columns = layout:columns(free, DATA)
  if layout.dual then
    local P = layout:image(layout:kernel_block():free_values(), DATA)
    if P.cols > 0 then columns = columns - P * P:solve(columns) end
  end
  return rank.dependence(columns, sizes, noise)
end

---Confines the border's unpenalized columns to the solutions of least norm, if the data leave them a choice.
---@param layout Layout
function undetermined.drop(layout)
  local free = layout:free()
  free = free:take(arrays.where(free, layout.inner))
  local split = #free > 0 and dependence(layout, free)
  if not split then return end
  local metric = layout:norms(function(j) return layout.blocks[j].metric and layout.blocks[j].metric ^ 2 end)
  local n = layout.size
  local rest = arrays.others(free, n)
  local least =
    operator.compose(operator.placement(free, n), operator.sparse(rank.least_norm(split, metric:take(free))))
  layout:change(operator.join({ { operator.placement(rest, n), 0, 0 }, { least, 0, #rest } }, n, #rest + #split.kept))
  layout.lost = layout.lost + #split.lost
end

return undetermined
