-- Replaces many weighted rows by about as many rows as they have unknowns, with the same sum of squares at every
-- z. A search for lambda then costs nothing that grows with the data.
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local band = require "linalg.band"
local cells = require "linalg.cells"
local dense = require "linalg.dense"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"
local progress = require "base.progress"
local sparse = require "linalg.sparse"

---The rows sum_j A_j z_j - b, where z_j is one block of the unknowns.
---@class Rows
---@field pieces Piece[]
---@field b Array
---@field weights? Array
---@field role? string "loss", "penalty" or "equality"
---@field reweighted? boolean whether each row's weight will change, so that rows cannot be merged
---@field constrains? boolean whether those weights stand for equalities
---@field definite? boolean for a penalty: false if its null space may be more than its pieces declare
---@field logdet? number for a penalty: of its Gram matrix off its null space, if REML is to count that
---@field dual? boolean for a penalty: whether it is a kernel's norm of the rows, and not their sum of squares
---@field vacant? boolean for that norm: whether the problem leaves it out, and so interpolates
---@field noise? number the relative rounding that compression left in the operators

---@class Piece
---@field block integer
---@field A Operator
---@field low? Array what rounding took from a dense A
---@field kills? integer how many of the block's polynomial columns A maps to zero
---@field spectrum? AxisSpectrum of a penalty that shares its eigenvectors with the block's others

local compress = {}

-- Floating-point operations up to which QR is used even for sparse rows, whose Gram matrix is far cheaper.
local CHEAP_QR = 2e8

-- Rows are thin below this share of non-zeros. Their Gram matrix is then cheaper still, and takes over from QR so many
-- times sooner; their triangle is smaller than they are only from that many rows a column.
local THIN, THIN_SAVING, THIN_ROWS = 0.25, 20, 4

-- Entries that are made dense at once, 16 MB of them; and the fewest rows that keep a blocked QR busy.
local BATCH, FOLDED_ROWS = 1 << 21, 256

-- Rows that keep a Gram product near the speed of the machine, however many columns there are.
local GRAM_ROWS = 2048

-- A pivot of an equilibrated Gram matrix below this is rounding. Its root is the noise that this leaves in the rows.
local GRAM_ROUNDING, GRAM_NOISE = 1e-14, 1e-7

-- A Gram matrix squares the condition number. Down to this reciprocal it keeps half the digits, and refinement wins
-- back the rest.
local LEAST_RCOND = 1e-4

-- The share of |b|^2 that a subtraction may leave and still have twelve digits.
local CANCELLED = 1e-4

-- A band's triangle has a row for each column. It pays from this many times as many rows, and that many more.
local BAND_SAVING, BAND_OVERHEAD = 1.25, 8

-- A band is shortened through its normal equations from so many entries and so many rows a column, if their condition
-- is below the last. That of B-splines with data between all their knots is under a hundred.
local NORMAL_ENTRIES, NORMAL_ROWS, FIRM = 4e4, 4, 1e3

-- Columns from which a band no longer fits the cache of one core.
local UNCACHED = 3e4

-- Rows are folded by cells from this many entries each, where a cell has at least that many of them on average.
local CELL_ENTRIES, CELL_ROWS = 12, 40

---@param rows Rows
---@param factors Array|number by row
---@return Rows just the pieces and b, with each row times its factor
function compress.scaled(rows, factors)
  local pieces = {}
  for i, piece in ipairs(rows.pieces) do
    pieces[i] = { block = piece.block, kills = piece.kills, A = operator.scale_rows(piece.A, factors) }
  end
  return { pieces = pieces, b = factors * rows.b }
end

---The same rows with their weights taken in.
---@param rows Rows
---@return Rows
function compress.weigh(rows) return rows.weights and compress.scaled(rows, arrays.sqrt(rows.weights)) or rows end

---Cuts the dense matrix [A_1 A_2 ... b] back into pieces.
---@param like Piece[]
---@param R Array
---@return Rows
local function pieces_of(like, R)
  local pieces, at = {}, 0
  for i, piece in ipairs(like) do
    pieces[i] = { block = piece.block, kills = piece.kills, A = arrays.cut(R, 0, at, R.rows, piece.A.cols) }
    at = at + piece.A.cols
  end
  return { pieces = pieces, b = R:col(R.cols) }
end

---[A_1 A_2 ... b] for `count` rows after the first `skip`, dense and weighted.
---@param rows Rows
---@param pieces Piece[]
---@param skip integer
---@param count integer
---@return Array
local function dense_rows(rows, pieces, skip, count)
  local list = {}
  local indices = count < #rows.b and arrays.range(skip + 1, skip + count)
  for i, piece in ipairs(pieces) do
    list[i] = operator.dense(indices and operator.take_rows(piece.A, indices) or piece.A)
  end
  list[#list + 1] = arrays.rows(rows.b, skip, count)
  local whole = arrays.beside(list)
  if not rows.weights then return whole end
  return arrays.scale_rows(whole, arrays.sqrt(arrays.rows(rows.weights, skip, count)))
end

---Folds the rows, with b as their last column, into an upper triangle.
---@param R Array updated in place
---@param rows Rows
---@return Array R
function compress.fold(R, rows)
  local step = math.max(BATCH // R.cols, FOLDED_ROWS)
  for skip = 0, #rows.b - 1, step do
    dense.fold_rows(R, dense_rows(rows, rows.pieces, skip, math.min(step, #rows.b - skip)))
  end
  return R
end

---A'W v
---@param rows Rows
---@param v Array
---@return Array
local function gather(rows, v)
  local list = {}
  if rows.weights then v = arrays.scale_rows(v, rows.weights) end
  for i, piece in ipairs(rows.pieces) do
    list[i] = operator.apply(piece.A, v, true)
  end
  return arrays.stack(list)
end

---@param rows Rows
---@return integer
function compress.entries(rows)
  local entries = 0
  for _, piece in ipairs(rows.pieces) do
    entries = entries + operator.entries(piece.A)
  end
  return entries
end

---@param rows Rows
---@return boolean
function compress.has_implicit(rows)
  for _, piece in ipairs(rows.pieces) do
    if operator.is_implicit(piece.A) then return true end
  end
  return false
end

---A'W A, from a batch of the rows at a time.
---@param rows Rows
---@param p integer
---@return Array
local function batched_gram(rows, p)
  local H = arrays.zeros(p + 1, p + 1)
  local step = math.max(BATCH // p, GRAM_ROWS)
  for skip = 0, #rows.b - 1, step do
    progress.detail("%d columns, row %d", p, skip)
    arrays.add(H, dense.gram(dense_rows(rows, rows.pieces, skip, math.min(step, #rows.b - skip))))
  end
  return arrays.cut(H, 0, 0, p, p)
end

---A'W A
---@param rows Rows
---@param p integer
---@return Array
local function gram(rows, p)
  if compress.has_implicit(rows) then return batched_gram(rows, p) end
  local H = arrays.zeros(p, p)
  local placed, at = {}, 0
  for _, piece in ipairs(rows.pieces) do
    local A = piece.A
    if not operator.is_dense(A) then
      placed[#placed + 1] = { A, 0, at }
    elseif #rows.pieces == 1 then
      return dense.gram(A, rows.weights)
    else
      local cross = gather(rows, A --[[@as Array]])
      arrays.place(H, cross, 0, at)
      arrays.place(H, cross:t(), at, 0)
    end
    at = at + A.cols
  end
  sparse.add_gram(H, placed, rows.weights)
  return H
end

---The right side that goes with a root of the Gram matrix, and the squares that it leaves over. Where |b|^2 less the
---fit's would cancel, they come through the residual of a first solution.
---@param rows Rows
---@param lead Triangle the root, on the kept columns
---@param kept Array
---@param p integer
---@return Array top, number rest
local function side_for(rows, lead, kept, p)
  local top = lead:half(gather(rows, rows.b):take(kept))
  local total = arrays.squares(rows.b, rows.weights)
  local rest = total - arrays.squares(top)
  if rest >= CANCELLED * total then return top, rest end
  local z = arrays.accumulate(lead:back(top), kept, p)
  local residual = rows.b:copy()
  local at = 0
  for _, piece in ipairs(rows.pieces) do
    arrays.add(residual, operator.apply(piece.A, arrays.rows(z, at, piece.A.cols)), -1)
    at = at + piece.A.cols
  end
  local more = lead:half(gather(rows, residual):take(kept))
  return top + more, arrays.squares(residual, rows.weights) - arrays.squares(more)
end

---A root of the Gram matrix, by pivoted Cholesky. Nil if `strict` and the columns are ill-conditioned.
---@param rows Rows
---@param p integer
---@param strict boolean
---@return Rows?
local function by_gram(rows, p, strict)
  local H = gram(rows, p)
  local sizes = arrays.sqrt(arrays.diagonal(H))
  local scale = arrays.reciprocal(sizes)
  dense.scale_symmetric(H, scale)
  local order, r = dense.pivoted_cholesky(H, GRAM_ROUNDING)
  local kept = arrays.rows(order, 0, r)
  local lead = assert(Triangle.new { matrix = arrays.cut(H, 0, 0, r, r, "L"), lower = true, scale = scale:take(kept) })
  if strict and (r < p or dense.rcond(lead.matrix, false) < LEAST_RCOND) then return nil end
  local top, rest = side_for(rows, lead, kept, p)
  local R = arrays.zeros(r + 1, p + 1)
  arrays.place(R, arrays.scale_rows(arrays.accumulate(arrays.cut(H, 0, 0, p, r, "L"), order, p), sizes):t(), 0, 0)
  arrays.place(R, top, 0, p)
  R:set(r + 1, p + 1, math.sqrt(math.max(rest, 0)))
  local short = pieces_of(rows.pieces, R)
  if not strict then short.noise = GRAM_NOISE end
  return short
end

---Sparse rows that have the same columns, as in a cell of a product of splines, to a triangle for each cell. Where
---that would save little they stay as they are.
---@param rows Rows
---@return Rows
function compress.by_cells(rows)
  local n, placed, p, suits = #rows.b, {}, 0, false
  for i, piece in ipairs(rows.pieces) do
    local A = piece.A
    placed[i] = { A, 0, p }
    p = p + A.cols
    suits = suits or operator.is_sparse(A) and A.entries >= CELL_ENTRIES * n and n > CELL_ROWS * A.cols / 2
  end
  if not suits or compress.has_implicit(rows) then return rows end
  local R = cells.fold(operator.sparse(operator.join(placed, n, p)), rows.b, rows.weights or nil, n // CELL_ROWS)
  if not R then return rows end
  local pieces = {}
  for i, piece in ipairs(rows.pieces) do
    local A = operator.columns(R, placed[i][3], piece.A.cols)
    pieces[i] = { block = piece.block, kills = piece.kills, A = operator.is_dense(piece.A) and operator.dense(A) or A }
  end
  return { pieces = pieces, b = arrays.flat(operator.dense(operator.columns(R, p, 1))) }
end

---To one dense triangle.
---@param rows Rows
---@param exact? boolean whether singular values down to rounding must be kept
---@return Rows
function compress.dense(rows, exact)
  rows = compress.by_cells(rows)
  local n = #rows.b
  local p = 0
  for _, piece in ipairs(rows.pieces) do
    p = p + piece.A.cols
  end
  if compress.has_implicit(rows) then return assert(by_gram(rows, p, false)) end
  local thin = compress.entries(rows) < THIN * n * p
  local few_rows = thin and THIN_ROWS * p or p + 1
  if n <= few_rows then return compress.weigh(rows) end
  local cheap = thin and CHEAP_QR / THIN_SAVING or CHEAP_QR
  if not exact and n * p * p > cheap then
    local short = by_gram(rows, p, not thin)
    if short then return short end
  end
  return pieces_of(rows.pieces, compress.fold(arrays.zeros(p + 1, p + 1), rows))
end

---What a diagonal block's QR would leave of thin other columns and of b, from their Gram matrix less its share.
---Nil if QR is cheap, or the fit is so close that its squares would cancel.
---@param rows Rows
---@param A Sparse with at most one entry a row
---@param others Piece[]
---@return Array? R, Array? top, Array? rest as `band.qr` gives them
local function by_diagonal(rows, A, others)
  local border, placed, n, q = { pieces = others, b = rows.b, weights = rows.weights }, {}, #rows.b, 0
  for i, piece in ipairs(others) do
    placed[i] = { piece.A, 0, q }
    q = q + piece.A.cols
  end
  if compress.entries(border) >= THIN * n * q or n * q * q <= CHEAP_QR / THIN_SAVING then return nil end
  local roots = arrays.sqrt(operator.column_squares(A, rows.weights))
  local onto =
    operator.scale_rows(sparse.transpose(operator.scale_rows(A, rows.weights or 1)), arrays.reciprocal(roots))
  local T, t = operator.dense(operator.compose(onto, operator.join(placed, n, q))), operator.apply(onto, rows.b)
  local residual = rows.b - operator.apply(A, t * arrays.reciprocal(roots))
  local H = gram(border, q)
  local sizes = arrays.sqrt(arrays.diagonal(H))
  local scale = arrays.reciprocal(sizes)
  arrays.add(H, dense.gram(T), -1)
  dense.scale_symmetric(H, scale)
  local order, r = dense.pivoted_cholesky(H, GRAM_ROUNDING)
  local kept = arrays.rows(order, 0, r)
  local lead = r > 0
    and Triangle.new { matrix = arrays.cut(H, 0, 0, r, r, "L"), lower = true, scale = scale:take(kept) }
  if not lead or arrays.diagonal(lead.matrix):max() ^ 2 < CANCELLED then return nil end
  local side = lead:half(gather(border, residual):take(kept))
  local left = arrays.squares(residual, rows.weights) - arrays.squares(side)
  if left < CANCELLED * arrays.squares(residual, rows.weights) then return nil end
  local rest = arrays.zeros(r + 1, q + 1)
  arrays.place(rest, arrays.scale_rows(arrays.accumulate(arrays.cut(H, 0, 0, q, r, "L"), order, q), sizes):t(), 0, 0)
  arrays.place(rest, side, 0, q)
  rest:set(r + 1, q + 1, math.sqrt(left))
  return arrays.reshape(roots, 1, #roots), arrays.beside({ T, t }):t(), rest
end

---The same for a band that its data hold firmly, from its normal equations. The rest comes from residuals.
---@param A Sparse
---@param right Array the other columns, and b
---@param weights? Array
---@return Array? R, Array? top, Array? rest
local function by_normal(A, right, weights)
  local R = arrays.zeros(operator.width(A), A.cols)
  band.add_gram(R, A, weights or 1)
  if not band.cholesky(R, FIRM) then return nil end
  local weighted = operator.dense(operator.scale_rows(right, weights or 1))
  local top = band.solve(R, operator.apply(A, weighted, true), true)
  local residuals = arrays.add(operator.apply(A, band.solve(R, top)), right, -1)
  local rest = arrays.zeros(right.cols, right.cols)
  dense.fold_rows(rest, operator.scale_rows(residuals, weights and arrays.sqrt(weights) or 1))
  return R, arrays.reshape(top, top.rows, top.cols):t(), rest
end

---Many rows in the order of their first columns in one piece, so that what follows reads its vectors straight through.
---@param rows Rows without weights
---@param place integer
---@return Rows
local function in_order(rows, place)
  local A = rows.pieces[place].A
  local starts = A.cols > UNCACHED and operator.is_sparse(A) and not patterns.taps(A) and band.starts(A)
  if not starts or arrays.diff(starts):min() >= 0 then return rows end
  local order, pieces = arrays.order(starts), {}
  for i, piece in ipairs(rows.pieces) do
    pieces[i] = { block = piece.block, kills = piece.kills, A = operator.take_rows(piece.A, order) }
  end
  return { pieces = pieces, b = rows.b:take(order) }
end

---To a band in one block, whose columns are taken in the given order, and dense columns in the others.
---@param rows Rows
---@param block integer
---@param order? Array
---@return Rows
function compress.banded(rows, block, order)
  local main, place
  local others = {}
  for i, piece in ipairs(rows.pieces) do
    if piece.block == block then
      main = piece
      place = i
    else
      others[#others + 1] = piece
    end
  end
  if not main then return compress.dense(rows) end
  if #rows.b <= BAND_SAVING * main.A.cols + BAND_OVERHEAD then return in_order(compress.weigh(rows), place) end
  local A = operator.sparse(main.A)
  if order then
    A = operator.take_columns(A, order) --[[@as Sparse]]
  end
  local R, top, rest, noise
  if operator.width(A) == 1 then
    R, top, rest = by_diagonal(rows, A, others)
    noise = R and GRAM_NOISE
  end
  if not (R and top) then
    local right = rows.b
    if #others > 0 then right = dense_rows({ b = rows.b, pieces = {} }, others, 0, #rows.b) end
    if A.entries > NORMAL_ENTRIES and A.rows > NORMAL_ROWS * A.cols then
      R, top, rest = by_normal(A, right, rows.weights or nil)
      noise = R and FIRM * arrays.EPSILON
    end
    if not R then
      R, top, rest = band.qr(A, right, math.max(operator.width(A), 1), rows.weights and arrays.sqrt(rows.weights))
    end
  end
  ---@cast top Array
  local short = pieces_of(others, arrays.stack { top:t(), rest })
  short.noise = noise
  local triangle = band.to_sparse(R)
  if order then triangle = sparse.product(triangle, operator.selection(order, A.cols)) end
  triangle = sparse.join({ { triangle, 0, 0 } }, #short.b, A.cols)
  table.insert(short.pieces, place, { block = block, kills = main.kills, A = triangle })
  return short
end

return compress
