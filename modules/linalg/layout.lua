-- The coordinates x in which a least-squares problem is solved, and its rows in them.
--
-- A block's coefficients are z = E u + N beta: N holds the polynomials that its penalties annihilate, and E all
-- but as many entries. A penalty is never applied to N, so its null space is exact however large its multiplier.
-- Structured columns come first in x, and the border last. Directions that nothing determines are taken out.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"
local rank = require "linalg.rank"
local refine = require "linalg.refine"

---What least squares needs to know of one unknown's coefficients.
---@class Block
---@field size integer
---@field dimension integer of its function's sites; 0 for a variable
---@field constant? integer the column that is constant, or 0 if the constant is the first of `polynomials`
---@field polynomials? fun(self: Block, count: integer): Array, Array a null space, and as many rows that fix it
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
---@field maps Operator[][] by group and piece, the same without what that piece annihilates
---@field slabs Slab[]
---@field sides Array[] their right sides
---@field dual? integer the block that is solved in its dual form, whose polynomial has no columns
---@field seen Array[] by block, the squared norms of its columns in the data's rows
---@field constants { block: integer, column?: integer, vector: Array }[] of the blocks that have one
---@field shifts table<integer, Array> by block: z gains its constant vector times this dotted with x
---@field lost integer undetermined directions, apart from constants that functions share
---@field loose_constant? boolean whether the data do not determine some function's constant at all
local Layout = require "base.class"()

---What the rows say of each block's columns.
---@param blocks Block[]
---@param groups Rows[]
---@param plan Plan
---@return { data: Array, all: Array, short: Array, kills: integer, penalized: boolean }[]
local function survey(blocks, groups, plan)
  local found = {}
  for j, block in ipairs(blocks) do
    found[j] =
      { data = arrays.zeros(block.size), all = arrays.zeros(block.size), short = arrays.zeros(block.size), kills = 0 }
  end
  for k, group in ipairs(groups) do
    for _, piece in ipairs(group.pieces) do
      local block, squares = found[piece.block], operator.column_squares(piece.A)
      arrays.place(block.all, squares, 0, 0, 1)
      if not plan.long[k] then arrays.place(block.short, squares, 0, 0, 1) end
      if group.role ~= "penalty" then arrays.place(block.data, squares, 0, 0, 1) end
      block.penalized = block.penalized or group.role == "penalty"
      block.kills = math.max(block.kills, plan.method ~= "truncated" and piece.kills or 0)
    end
  end
  return found
end

---A block's columns, sorted into the structured part, the border and the polynomials.
---@param block Block
---@param found table
---@param structured boolean
---@param shares boolean whether it may have to give up its constant
---@return { inner: Array, outer: Array, N?: Array, lost: integer }
local function divide(block, found, structured, shares)
  local count, parts = math.max(found.kills, shares and block.constant == 0 and 1 or 0), {}
  local usable = arrays.sign(found.all)
  -- A constant that no row sees stays for now, so that its function can be given mean zero.
  if (block.constant or 0) > 0 and block.dimension > 0 then usable[block.constant] = 1 end
  if count > 0 then
    local pins
    parts.N, pins = block:polynomials(count)
    for i = 1, #pins do
      usable[pins[i]] = -1
    end
  end
  local order = structured and block.order or arrays.range(1, block.size)
  local inside = structured and usable * arrays.sign(found.short) or 0 * usable
  parts.inner = order:take(arrays.where(inside:take(order), 0))
  parts.outer = arrays.where(usable * (1 - arrays.abs(inside)), 0)
  parts.lost = block.size - count - #parts.inner - #parts.outer
  if parts.N and parts.lost > 0 and found.kills == 0 then parts.N = arrays.scale_rows(parts.N, arrays.abs(usable)) end
  return parts
end

---@param block Block
---@param parts table
---@param kills integer
---@param size integer
---@return Operator
local function map_of(block, parts, kills, size)
  local placed = { { operator.placement(parts.inner, block.size), 0, parts.inner_at } }
  placed[2] = { operator.placement(parts.outer, block.size), 0, parts.outer_at }
  if parts.N and kills < parts.N.cols then
    placed[3] = { operator.sparse(operator.columns(parts.N, kills, parts.N.cols - kills)), 0, parts.null_at + kills }
  end
  return operator.join(placed, block.size, size)
end

---Where in x a block's constant is, if anywhere.
---@param column integer
---@param parts table
---@return number?
local function constant_column(column, parts)
  if column == 0 then return parts.N and parts.null_at + 1 end
  local place = arrays.where(parts.outer, column - 1, column):totable()[1]
  return place and parts.outer_at + place
end

---The rows as one operator on x.
---@param rows Rows
---@param maps Operator[]
---@return Operator
function Layout.in_coordinates(rows, maps)
  local placed, at = {}, 0
  for i, piece in ipairs(rows.pieces) do
    placed[i], at = { piece.A, 0, at }, at + piece.A.cols
  end
  return operator.compose(operator.join(placed, #rows.b, at), operator.stack(maps))
end

---@param blocks Block[]
---@param groups Rows[] without weights
---@param plan Plan
---@param carriers integer[] the blocks that could carry a constant, in the order of their claim to it
---@return Layout
function Layout.new(blocks, groups, plan, carriers)
  local self = { blocks = blocks, rows = groups, lost = 0, inner = 0, outputs = {}, maps = {}, slabs = {} }
  self.seen, self.constants, self.shifts, self.sides = {}, {}, {}, {}
  self.dual = plan.method == "kernel" and plan.main or nil
  local found, parts = survey(blocks, groups, plan), {}
  for j, block in ipairs(blocks) do
    parts[j] = divide(block, found[j], plan.structured[j] or false, #carriers > 1 and not found[j].penalized)
    parts[j].inner_at, self.inner, self.lost = self.inner, self.inner + #parts[j].inner, self.lost + parts[j].lost
    self.seen[j] = block.uniform and found[j].data:max() * arrays.ones(block.size) or found[j].data
  end
  self.size = self.inner
  for _, part in ipairs(parts) do
    part.outer_at, part.null_at = self.size, self.size + #part.outer
    self.size = part.null_at + (part.N and part.N.cols or 0)
  end
  for j, block in ipairs(blocks) do
    self.outputs[j] = map_of(block, parts[j], 0, self.size)
  end
  for _, j in ipairs(carriers) do
    local at = j ~= self.dual and constant_column(blocks[j].constant, parts[j])
    if j == self.dual then
      self.constants[#self.constants + 1] = { block = j, vector = arrays.ones(blocks[j].size) }
    elseif at then
      local vector = arrays.flat(operator.dense(operator.columns(self.outputs[j], at - 1, 1)))
      self.constants[#self.constants + 1] = { block = j, column = math.tointeger(at), vector = vector }
    end
  end
  for k, group in ipairs(groups) do
    local maps = {}
    for i, piece in ipairs(group.pieces) do
      local j, kills = piece.block, math.min(piece.kills or 0, found[piece.block].kills)
      maps[i] = kills == 0 and self.outputs[j] or map_of(blocks[j], parts[j], kills, self.size)
    end
    self.maps[k] = maps
    self.sides[k] = group.b
    self.slabs[k] = {
      A = Layout.in_coordinates(group, maps),
      long = plan.long[k],
      hard = group.role == "equality",
      data = group.role == "loss",
      dual = group.dual,
    }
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
      local A = most and slab.A.rows > most and operator.take_rows(slab.A, arrays.spread(slab.A.rows, most)) or slab.A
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
    if self.rows[k].role == role then arrays.place(total, operator.column_squares(slab.A), 0, 0, 1) end
  end
  return total
end

---The columns that no penalty touches.
---@return Array
function Layout:free() return arrays.where(self:squares "penalty", -1, 0) end

---Norms of the columns of x that follow from squared norms of the blocks' own.
---@param squares_of fun(j: integer): Array?
---@return Array
function Layout:norms(squares_of)
  local total = arrays.zeros(self.size)
  for j, output in ipairs(self.outputs) do
    arrays.place(total, operator.column_squares(output, squares_of(j)), 0, 0, 1)
  end
  return arrays.sqrt(total)
end

---Finds the penalties' null space by pivoted QR, where it is not known, and gives it columns of its own.
function Layout:find_null_space()
  local held, rows = arrays.where(self:squares "penalty", 0), {}
  for k, slab in ipairs(self.slabs) do
    local A = self.rows[k].role == "penalty" and operator.dense(operator.take_columns(slab.A, held))
    if A then rows[#rows + 1] = arrays.scale_rows(A, arrays.reciprocal(arrays.sqrt(arrays.row_products(A)))) end
  end
  local S = arrays.stack(rows)
  local split = rank.dependence(S, arrays.sqrt(arrays.column_squares(S)), 1e-13)
  if not split then return end
  local n, pins = self.size, held:take(split.lost)
  local rest = arrays.others(pins, n)
  local kept = operator.compose(operator.placement(rest, n), operator.selection(rest, n))
  local null = operator.compose(arrays.accumulate(rank.null_space(split), held, n), operator.selection(pins, n))
  self:change(operator.join({ { kept, 0, 0 }, { null, 0, 0 } }, n, n), kept)
end

local DATA = { loss = true, equality = true }

-- The share of its size below which the data do not see a constant, or cannot tell it from others.
local UNSEEN = 1e-9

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

---The functional of x that gives a function's mean, in units of its constant.
---@param constant { block: integer, vector: Array }
---@param mean fun(block: integer): Array
---@return Array
function Layout:level(constant, mean)
  local functional = mean(constant.block)
  return operator.apply(self.outputs[constant.block], functional, true) / functional:dot(constant.vector)
end

---Where the data cannot tell one function's constant from those of earlier ones, takes it out of x and arranges
---for that function to have mean zero. The dual block cannot give up its own, so it hands the mean on afterwards.
---@param mean fun(block: integer): Array the functional that averages a block's function over its sites
function Layout:share_constants(mean)
  if self.dual and #self.constants < 2 then return end
  local penalties = self:squares "penalty"
  local sizes = self:norms(function(j) return self.seen[j] end)
  local kept, columns, dropped, dual, heir = {}, {}, {}, nil, nil
  for _, constant in ipairs(self.constants) do
    if constant.block == self.dual then
      dual, kept[1], columns[1] = constant, self.dual, self:image(constant.vector, DATA)
    end
  end
  local before_dual = dual ~= nil
  for _, constant in ipairs(self.constants) do
    local j, at = constant.block, constant.column
    before_dual = before_dual and j ~= self.dual
    if at and penalties[at] == 0 then
      local column = self:columns(arrays.array { at }, DATA):col(1)
      local earlier = #kept > 0 and arrays.beside(columns)
      local shares = earlier and earlier:solve(column) or arrays.zeros(0)
      local left = earlier and column - earlier * shares or column
      local unseen = column:norm() <= UNSEEN * sizes[at]
      if left:norm() > UNSEEN * sizes[at] + self:noise() * column:norm() then
        kept[#kept + 1] = j
        columns[#columns + 1] = column
      else
        local level = self:level(constant, mean)
        self.shifts[j] = -level
        dropped[#dropped + 1] = at
        self.loose_constant = self.loose_constant or unseen
        for i, other in ipairs(kept) do
          self.shifts[other] = (self.shifts[other] or 0) + shares[i] * level
        end
        if before_dual and #kept == 1 and not (heir or unseen) then heir = { block = j, share = shares[1] } end
      end
    end
  end
  if dual and heir then
    local level = self:level(dual, mean)
    self.shifts[heir.block] = self.shifts[heir.block] + (level + self.shifts[self.dual]) / heir.share
    self.shifts[self.dual] = -level
  end
  if #dropped > 0 then self:change(operator.placement(arrays.others(arrays.array(dropped), self.size), self.size)) end
end

---The share of a column below which what is left of it is rounding.
---@return number
function Layout:noise()
  local noise = 0
  for _, list in ipairs { self.blocks, self.rows } do
    for _, item in ipairs(list) do
      noise = math.max(noise, item.noise or 0)
    end
  end
  return 1e-13 + 16 * noise
end

---Confines the border's unpenalized columns to the solutions of least norm, if the data leave them a choice.
function Layout:drop_undetermined()
  local free = self:free()
  free = free:take(arrays.where(free, self.inner))
  if #free == 0 then return end
  local sizes = self:norms(function(j) return self.seen[j] end)
  local split
  -- Columns that are independent on some rows are so on all.
  for _, most in ipairs { self.dual and math.maxinteger or 4 * #free + 1000, math.maxinteger } do
    local columns = self:columns(free, DATA, most)
    if self.dual then
      local P = self:image(self:kernel_block():free_values(), DATA)
      if P.cols > 0 then columns = columns - P * P:solve(columns) end
    end
    split = rank.dependence(columns, sizes:take(free), self:noise())
    if not split then return end
  end
  local metric = self:norms(function(j) return self.blocks[j].metric and self.blocks[j].metric ^ 2 end):take(free)
  local n, rest, r = self.size, arrays.others(free, self.size), #split.kept
  local least = operator.compose(operator.placement(free, n), operator.sparse(rank.least_norm(split, metric)))
  self:change(operator.join({ { operator.placement(rest, n), 0, 0 }, { least, 0, #rest } }, n, #rest + r))
  self.lost = self.lost + #split.lost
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
  local transform, constant = self.blocks[j].transform, self.shifts[j] and self:constant(j)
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
    local both = extended and refine.apply(output, extended)
    z[j] = both and both:col(1) or operator.apply(output, x)
    if self.shifts[j] then z[j] = z[j] + self.shifts[j]:dot(x) * self:constant(j) end
    if both and self.blocks[j].extended then low[j] = both:col(2) end
  end
  return z, low
end

---The dual block's own coefficients, with its shift.
---@param own Array
---@param x Array
---@return Array
function Layout:shifted(own, x)
  local shift = self.shifts[self.dual]
  return shift and own + shift:dot(x) * self:kernel_block().natural:level() or own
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
