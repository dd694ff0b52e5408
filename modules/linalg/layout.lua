-- The coordinates x in which a least-squares problem is solved: its rows in them, and the way back to each block's
-- coefficients. columns.lua lays them out, and undetermined.lua takes out the directions that nothing determines.
local Columns = require "linalg.columns"
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"
local refine = require "linalg.refine"

---What least squares needs to know of one unknown's coefficients.
---@class Block
---@field size integer
---@field dimension integer of its function's sites; 0 for a variable
---@field constant? integer the column that is constant, or 0 if the constant is the first of `polynomials`
---@field polynomials? fun(self: Block, count: integer): Array, Array a null space, and as many rows that fix it
---@field free_columns? boolean whether its penalties leave some of its own columns free, besides `polynomials`
---@field order? Array an order of the columns that suits factorization
---@field metric? Array what turns coefficients into those of centred coordinates, for answers of least norm
---@field noise? number the relative rounding in the design that comes from the sites' own
---@field uniform? boolean whether all columns have the same scale, so that a tiny one is rounding
---@field transform? Array to the coefficients that the answer is given in
---@field extended? boolean whether its design can give the part that rounding took
---@field smoother? function only a KernelBlock has one
---@field Smoother? table the class of that

---A function's values at its centers, under a kernel's norm. It is solved in its dual form.
---@class KernelBlock: Block
---@field natural RbfBasis the basis that it stands for
---@field Smoother table the class that solves its system
---@field kernel_size fun(self: KernelBlock): number of the kernel's values
---@field free_values fun(self: KernelBlock): Array the polynomials, which the norm leaves free
---@field at_centers fun(self: KernelBlock, z: Array, indices: Array): Array
---@field column_fitter fun(self: KernelBlock, omega: Array, lambda: number): fun(Y: Array): Array, Array

---@class Layout
---@field blocks Block[]
---@field rows Rows[]
---@field size integer of x
---@field inner integer structured columns
---@field outputs Operator[] by block, the map from x to z
---@field maps Operator[][] by term and piece, the same without what that piece annihilates
---@field slabs Slab[]
---@field sides Array[] their right sides
---@field dual? integer the block that is solved in its dual form, whose polynomial has no columns
---@field seen Array[] by block, the squared norms of its columns in the data's rows
---@field constants { block: integer, column?: integer, vector: Array }[] of the blocks that have one
---@field shifts table<integer, Array> by block: z gains its constant vector times this dotted with x
---@field lost integer undetermined directions, apart from constants that functions share
---@field loose_constant? boolean whether the data do not determine some function's constant at all
local Layout = require "base.class"()

---The rows as one operator on x.
---@param rows Rows
---@param maps Operator[]
---@return Operator
function Layout.in_coordinates(rows, maps)
  local placed, at = {}, 0
  for i, piece in ipairs(rows.pieces) do
    placed[i] = { piece.A, 0, at }
    at = at + piece.A.cols
  end
  return operator.compose(operator.join(placed, #rows.b, at), operator.stack(maps))
end

---Lists the constants of the blocks that have one in x, and the dual block's.
---@param columns Columns[]
---@param carriers integer[]
function Layout:list_constants(columns, carriers)
  for _, j in ipairs(carriers) do
    if j == self.dual then
      table.insert(self.constants, { block = j, vector = arrays.ones(self.blocks[j].size) })
    else
      local at = columns[j]:constant_at(self.blocks[j].constant)
      if at then
        local vector = arrays.flat(operator.dense(operator.columns(self.outputs[j], at - 1, 1)))
        table.insert(self.constants, { block = j, column = at, vector = vector })
      end
    end
  end
end

---@param columns Columns[]
---@param rows Rows
---@param long? boolean
function Layout:add_rows(columns, rows, long)
  local maps = {}
  for i, piece in ipairs(rows.pieces) do
    local own = columns[piece.block]
    local omitted = math.min(piece.kills or 0, own.survey.nullity)
    maps[i] = omitted == 0 and self.outputs[piece.block] or own:map(omitted, self.size)
  end
  table.insert(self.maps, maps)
  table.insert(self.sides, rows.b)
  table.insert(self.slabs, {
    A = Layout.in_coordinates(rows, maps),
    long = long,
    hard = rows.role == "equality",
    data = rows.role == "loss",
    dual = rows.dual,
  })
end

---@param blocks Block[]
---@param terms Rows[] without weights
---@param plan Plan
---@param carriers integer[] the blocks that could carry a constant, in the order of their claim to it
---@return Layout
function Layout.new(blocks, terms, plan, carriers)
  local columns, inner, size = Columns.of(blocks, terms, plan, #carriers > 1)
  local self = setmetatable({
    blocks = blocks,
    rows = terms,
    inner = inner,
    size = size,
    lost = 0,
    outputs = {},
    seen = {},
    constants = {},
    shifts = {},
    maps = {},
    sides = {},
    slabs = {},
  }, Layout)
  if plan.method == "kernel" then self.dual = plan.main end
  for j, own in ipairs(columns) do
    self.lost = self.lost + own.lost
    self.outputs[j] = own:map(0, size)
    self.seen[j] = own.survey.data
    if blocks[j].uniform then self.seen[j] = own.survey.data:max() * arrays.ones(own.size) end
  end
  self:list_constants(columns, carriers)
  for k, rows in ipairs(terms) do
    self:add_rows(columns, rows, plan.long[k])
  end
  return self
end

---The layout in which x is the coefficients of the one block, as they are.
---@param block Block
---@param terms Rows[] without weights
---@return Layout
function Layout.plain(block, terms)
  local same = operator.identity(block.size)
  local self = { blocks = { block }, rows = terms, inner = block.size, size = block.size, lost = 0, outputs = { same } }
  for _, name in ipairs { "seen", "constants", "shifts", "maps", "sides", "slabs" } do
    self[name] = {}
  end
  for k, rows in ipairs(terms) do
    self.maps[k] = { same }
    self.sides[k] = rows.b
    self.slabs[k] = { A = rows.pieces[1].A, data = rows.role == "loss" }
  end
  return setmetatable(self, Layout)
end

---The block that is solved in its dual form. There must be one.
---@return KernelBlock
function Layout:kernel_block()
  return self.blocks[self.dual] --[[@as KernelBlock]]
end

---Changes coordinates to x = W y. The penalties take `penalty` for W, if it is given.
---@param W Operator
---@param penalty? Operator
function Layout:change(W, penalty)
  for k, slab in ipairs(self.slabs) do
    local map = self.rows[k].role == "penalty" and penalty or W
    slab.A = operator.compose(slab.A, map)
    for i, old in ipairs(self.maps[k]) do
      self.maps[k][i] = operator.compose(old, map)
    end
  end
  for j, output in ipairs(self.outputs) do
    self.outputs[j] = operator.compose(output, W)
  end
  for j, shift in pairs(self.shifts) do
    self.shifts[j] = operator.apply(W, shift, true)
  end
  self.size = W.cols
end

---Some columns of the slabs with the given roles, as one dense matrix.
---@param columns Array
---@param roles table<string, boolean>
---@param most? integer rows to take from each, evenly spread
---@return Array
function Layout:columns(columns, roles, most)
  local list = { arrays.zeros(0, #columns) }
  for k, slab in ipairs(self.slabs) do
    if roles[self.rows[k].role] then
      local A = slab.A
      if most and A.rows > most then A = operator.take_rows(A, arrays.spread(A.rows, most)) end
      list[#list + 1] = operator.dense(operator.take_columns(A, columns))
    end
  end
  return arrays.stack(list)
end

---The squared norms of the columns of the slabs with a role, added up.
---@param role string
---@return Array
function Layout:squares(role)
  local total = arrays.zeros(self.size)
  for k, slab in ipairs(self.slabs) do
    if self.rows[k].role == role then arrays.add(total, operator.column_squares(slab.A)) end
  end
  return total
end

---The columns that no penalty touches.
---@return Array
function Layout:free() return arrays.zeros_of(self:squares "penalty") end

---Norms of the columns of x that follow from squared norms of the blocks' own.
---@param squares_of fun(j: integer): Array?
---@return Array
function Layout:norms(squares_of)
  local total = arrays.zeros(self.size)
  for j, output in ipairs(self.outputs) do
    arrays.add(total, operator.column_squares(output, squares_of(j)))
  end
  return arrays.sqrt(total)
end

---The norms that the columns of x would have in the data's rows if nothing in them cancelled.
---@return Array
function Layout:seen_norms()
  return self:norms(function(j) return self.seen[j] end)
end

---What the rows of some roles make of vectors of the dual block's values.
---@param Z Array
---@param roles table<string, boolean>
---@return Array
function Layout:image(Z, roles)
  local X = operator.apply(self.outputs[self.dual], Z, true)
  local list = { arrays.rows(Z, 0, 0) }
  for k, slab in ipairs(self.slabs) do
    if roles[self.rows[k].role] then list[#list + 1] = operator.apply(slab.A, X) end
  end
  return arrays.stack(list)
end

---The vector of a block's coefficients that stands for its constant.
---@param j integer
---@return Array?
function Layout:constant(j)
  for _, constant in ipairs(self.constants) do
    if constant.block == j then return constant.vector end
  end
end

---The map from x to a block's answer, apart from its shift, and the constant that the shift multiplies.
---@param j integer
---@return Operator, Array?
function Layout:output(j)
  local transform = self.blocks[j].transform
  local constant = self.shifts[j] and self:constant(j)
  if not transform then return self.outputs[j], constant end
  return operator.compose(transform, self.outputs[j]), constant and transform * constant
end

---Each block's coefficients; and, from an x in extended precision, what rounding took from those that can use it.
---@param x Array
---@param extended? Array
---@return Array[] z, table<integer, Array> low
function Layout:coefficients(x, extended)
  local z, low = {}, {}
  for j, output in ipairs(self.outputs) do
    if extended then
      local both = refine.apply(output, extended)
      z[j] = both:col(1)
      if self.blocks[j].extended then low[j] = both:col(2) end
    else
      z[j] = operator.apply(output, x)
    end
    if self.shifts[j] then z[j] = z[j] + self.shifts[j]:dot(x) * self:constant(j) end
  end
  return z, low
end

---The dual block's own coefficients, with its shift.
---@param own Array
---@param x Array
---@return Array
function Layout:shifted(own, x)
  local shift = self.shifts[self.dual]
  local basis = self:kernel_block().natural
  return shift and own + shift:dot(x) * basis:level() or basis:levelled(own)
end

---The layout without its rows and blocks, which an answer need not keep: enough for `output`.
---@return Layout
function Layout:outputs_only()
  local kept =
    { outputs = self.outputs, shifts = self.shifts, constants = self.constants, dual = self.dual, blocks = {} }
  for j, block in ipairs(self.blocks) do
    kept.blocks[j] = { transform = block.transform }
  end
  return setmetatable(kept, Layout)
end

return Layout
