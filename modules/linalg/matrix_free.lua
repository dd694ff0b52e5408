-- Least squares on operators that are only multiplied by: H = sum_k w_k A_k'W_k A_k is never formed. Each block of
-- the unknowns has a transform in which every A'W A is near a diagonal, its symbol. Where it is just that, H is
-- inverted at once; elsewhere the symbols precondition conjugate gradients.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"
local progress = require "base.progress"
local transform = require "linalg.transform"

---@class FreeSlab
---@field A Operator over all the blocks
---@field pieces Piece[]
---@field weights? Array
---@field image? { rows: integer, cols: integer, steps: number[] } whose gradient it is

---@class FreeBlock
---@field skip integer the unknowns before it
---@field size integer
---@field lattice? Lattice
---@field plan? userdata of its transform; without one its entries are their own spectrum
---@field count integer of the numbers in a spectrum

---@class MatrixFree
---@field slabs FreeSlab[]
---@field blocks FreeBlock[]
---@field size integer
---@field symbols table<integer, Array>[] by slab and block
---@field exact boolean[] by slab, whether its symbol is its Gram matrix
---@field covered boolean[] whether it is at least that
---@field excesses table<integer, number> as far as they are known
---@field transposed table<integer, Operator> of the sparse slabs, whose product by rows shares out among threads
local MatrixFree = require "base.class"()

-- Probes that give a symbol to about a fifth; and the error on a second probe below which the first gave it exactly.
local PROBES, EXACT = 12, 1e-8

-- The share of a symbol's largest entry that is added to all, so that directions which nothing sees stay as they are.
local FLOOR = 1e-12

-- The same of a symbol that is not exact: edges and gaps carry quick waves over into slow ones.
local LIFT = 3e-3

-- Steps that find the largest eigenvalue to a percent or two, and the margin for that.
local LANCZOS_STEPS, MARGIN = 20, 1.05

-- Entries in a row from which a sparse matrix is worth keeping by columns too.
local LONG_ROW = 8

-- Far more steps than a draw takes, unless the problem is singular.
local MOST_DRAW_STEPS = 5000

---@param block FreeBlock
---@param x Array its entries
---@return Array
function MatrixFree.spectrum(block, x) return block.plan and transform.forward(block.plan, x) or x:copy() end

---@param block FreeBlock
---@param spectrum Array
---@return Array
function MatrixFree.entries(block, spectrum)
  return block.plan and transform.inverse(block.plan, spectrum) or spectrum:copy()
end

---At least the inner product of two images, from the magnitudes of their spectra.
---@param block FreeBlock
---@param a Array
---@param b Array
---@return number
function MatrixFree.overlap(block, a, b)
  if not block.lattice then return a:dot(b) end
  return (block.lattice.periodic and 2 or 4) * a:dot(b) / block.size
end

---The symbol of an image's gradient. A periodic one has a few more rows, and so covers it.
---@param lattice Lattice
---@param steps number[]
---@return Array
local function laplacian(lattice, steps)
  local turn = (lattice.periodic and 2 or 1) * math.pi
  ---@type fun(k: Array, n: integer, step: number): Array
  local function along(k, n, step) return (2 * step * arrays.sin(turn / (2 * n) * k)) ^ 2 end
  local lines = arrays.range(1, lattice.rows // 2 + 1) - 1
  local places = arrays.mesh({ 0, 1 }, arrays.range(1, lattice.cols) - 1)
  local second, across = places:col(1), along(places:col(2), lattice.cols, steps[2])
  local down = {
    along(lines, lattice.rows, steps[1]),
    along(lattice.rows - lines, lattice.rows, steps[1]),
    arrays.ones(#lines),
  }
  return arrays.flat(arrays.beside { 1 - second, second, across } * arrays.beside(down):t())
end

---The norm of each row of a Gram matrix in a transform, from what it makes of noise.
---@param plan userdata
---@param A Operator
---@return Array symbol, boolean exact
local function probed(plan, A)
  local rng = arrays.sampler()
  local function probe()
    local x = rng:uniform(A.cols) - 0.5
    return x, operator.apply(A, operator.apply(A, x), true)
  end
  local x, Hx = probe()
  local given, taken = transform.power(plan, x) + arrays.TINY, transform.power(plan, Hx)
  local symbol = arrays.sqrt(taken / given)
  x, Hx = probe()
  if (Hx - transform.filter(plan, x, symbol)):norm() <= EXACT * Hx:norm() then return symbol, true end
  for _ = 2, PROBES do
    x, Hx = probe()
    arrays.add(given, transform.power(plan, x))
    arrays.add(taken, transform.power(plan, Hx))
  end
  symbol = arrays.sqrt(taken / given)
  return symbol + LIFT * symbol:max(), false
end

---@param slab FreeSlab
---@param A Operator its piece in this block
---@param block FreeBlock
---@return Array symbol, boolean exact, boolean? covered
local function symbol_of(slab, A, block)
  local lattice, image = block.lattice, not slab.weights and slab.image
  if not lattice then return operator.column_squares(A, slab.weights), operator.width(A) <= 1 end
  if image and image.rows == lattice.rows then return laplacian(lattice, image.steps), not lattice.periodic, true end
  if operator.is_identity(A) and not slab.weights then return arrays.ones(block.count), true end
  local plan, core = assert(block.plan), operator.free(A) and A:core() or A
  local symbol, exact = probed(plan, core)
  if core == A and not slab.weights then return symbol, exact end
  return symbol * (operator.column_squares(A, slab.weights):sum() / operator.column_squares(core):sum()), false
end

---@param slabs FreeSlab[]
---@param shapes { size: integer, lattice?: Lattice }[] of the blocks
---@return MatrixFree
function MatrixFree.new(slabs, shapes)
  local self = { slabs = slabs, blocks = {}, size = 0, symbols = {}, exact = {}, covered = {} }
  self.excesses = {}
  self.transposed = {}
  for j, shape in ipairs(shapes) do
    local lattice = shape.lattice
    local block = { skip = self.size, size = shape.size, count = shape.size, lattice = lattice }
    if lattice then
      block.plan, block.count = transform.plan(lattice.rows, lattice.cols, lattice.periodic and "periodic" or "cosine")
    end
    self.blocks[j] = block
    self.size = self.size + block.size
  end
  for k, slab in ipairs(slabs) do
    self.symbols[k] = {}
    for _, piece in ipairs(slab.pieces) do
      local symbol, exact, covered = symbol_of(slab, piece.A, self.blocks[piece.block])
      self.symbols[k][piece.block] = symbol
      self.exact[k] = exact and #slab.pieces == 1
      self.covered[k] = (covered or exact) and #slab.pieces == 1
    end
  end
  return setmetatable(self, MatrixFree)
end

---A'y for one slab.
---@param k integer
---@param y Array
---@return Array
function MatrixFree:pull(k, y)
  local A = self.slabs[k].A
  if not operator.is_sparse(A) or A.entries < LONG_ROW * A.rows then return operator.apply(A, y, true) end
  self.transposed[k] = self.transposed[k] or operator.transpose(A)
  return operator.apply(self.transposed[k], y)
end

---H x
---@param weights table<integer, number> of the slabs that count
---@param x Array
---@return Array
function MatrixFree:times(weights, x)
  local total = arrays.zeros(self.size)
  for k, slab in ipairs(self.slabs) do
    local Ax = weights[k] and operator.scale_rows(operator.apply(slab.A, x), slab.weights or 1)
    if Ax then arrays.add(total, self:pull(k, Ax --[[@as Array]]), weights[k]) end
  end
  return total
end

---@param weights table<integer, number>
---@param j integer
---@return Array the symbol of H in one block
function MatrixFree:symbol(weights, j)
  local total = arrays.zeros(self.blocks[j].count)
  for k, symbols in ipairs(self.symbols) do
    if weights[k] and symbols[j] then arrays.add(total, symbols[j], weights[k]) end
  end
  return total
end

---@param weights table<integer, number>
---@param shift? number the share of each symbol's largest entry that is added to it
---@return Array[] by block, the reciprocal of the symbol of H
function MatrixFree:inverses(weights, shift)
  local list = {}
  for j in ipairs(self.blocks) do
    local symbol = self:symbol(weights, j)
    list[j] = 1 / (symbol + ((shift or FLOOR) * symbol:max() + arrays.TINY))
  end
  return list
end

---@param x Array
---@param factors Array[] by block, what its spectrum is multiplied by
---@return Array
function MatrixFree:filtered(x, factors)
  local parts = {}
  for j, block in ipairs(self.blocks) do
    local own = arrays.rows(x, block.skip, block.size)
    parts[j] = block.plan and transform.filter(block.plan, own, factors[j]) or own * factors[j]
  end
  return arrays.stack(parts)
end

---How many times a slab's Gram matrix exceeds its symbol, at most: the largest eigenvalue that Lanczos's method finds.
---@param k integer
---@return number
function MatrixFree:excess(k)
  if self.covered[k] then return 1 end
  if self.excesses[k] then return self.excesses[k] end
  local weights, T = { [k] = 1 }, arrays.zeros(LANCZOS_STEPS + 1, LANCZOS_STEPS + 1)
  local inverses, before = self:inverses(weights), 0
  local r = self:times(weights, arrays.sampler():uniform(self.size) - 0.5)
  for i = 1, LANCZOS_STEPS do
    local z = self:filtered(r, inverses)
    local size = math.sqrt(r:dot(z))
    if size ~= size or size <= (i > 1 and EXACT or 0) then break end
    local Hz = self:times(weights, z / size)
    T:set(i, i, z:dot(Hz) / size)
    if i > 1 then
      T:set(i, i - 1, size)
      T:set(i - 1, i, size)
    end
    r, before = Hz - T:get(i, i) / size * r - size * before, r / size
  end
  self.excesses[k] = MARGIN * select(2, T:svd()):max()
  return self.excesses[k]
end

---H^-1 side, by conjugate gradients.
---@param weights table<integer, number>
---@param side Array
---@param accuracy number of the residual, relative to the side
---@param most integer steps
---@return Array x, integer steps
function MatrixFree:solve(weights, side, accuracy, most)
  local inverses, x, r = self:inverses(weights), arrays.zeros(self.size), side:copy()
  local goal, direction, before = accuracy * side:norm(), x, 1
  for steps = 0, most - 1 do
    if r:norm() <= goal then return x, steps end
    progress.detail("conjugate gradients, step %d", steps)
    local z = self:filtered(r, inverses)
    local now = r:dot(z)
    direction = arrays.add(z, direction, now / before)
    before = now
    local Hd = self:times(weights, direction)
    local bend = direction:dot(Hd)
    if bend <= 0 or bend ~= bend then return x, steps end
    arrays.add(x, direction, now / bend)
    arrays.add(r, Hd, -now / bend)
  end
  return x, most
end

---A draw with the covariance H^-1.
---@param weights number[]
---@param rng Random
---@param accuracy number
---@return Array
function MatrixFree:draw(weights, rng, accuracy)
  local side = arrays.zeros(self.size)
  for k, slab in ipairs(self.slabs) do
    arrays.add(side, self:pull(k, rng:normal(slab.A.rows) * (weights[k] * (slab.weights or 1)) ^ 0.5))
  end
  return (self:solve(weights, side, accuracy, MOST_DRAW_STEPS))
end

return MatrixFree
