-- The coordinates x in which a least-squares problem is solved, and its rows in them.
--
-- A block's coefficients are z = E u + N beta: N holds the polynomials that its penalties annihilate, and E all
-- but as many entries. A penalty is never applied to N, so its null space is exact however large its multiplier.
-- Structured columns come first in x, and the border last. Directions that nothing determines are taken out.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"
local rank = require "linalg.rank"

---@class Layout
---@field blocks Basis[]
---@field groups Group[]
---@field size integer of x
---@field inner integer structured columns
---@field outputs Operator[] by block, the map from x to z
---@field maps Operator[][] by group and piece, the same without what that piece annihilates
---@field slabs Slab[]
---@field seen Array[] by block, the squared norms of its columns in the data's rows
---@field constants { block: integer, column: integer, vector: Array }[] of the blocks that have one
---@field shifts table<integer, Array> by block: z gains its constant vector times this dotted with x
---@field lost integer undetermined directions, apart from constants that functions share
---@field loose_constant? boolean whether the data do not determine some function's constant at all
local Layout = require "base.class"()

---What the rows say of each block's columns.
---@param blocks Basis[]
---@param groups Group[]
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
---@param block Basis
---@param found table
---@param structured boolean
---@param shares boolean whether it may have to give up its constant
---@return { inner: Array, outer: Array, N?: Array, lost: integer }
local function divide(block, found, structured, shares)
  local count, parts = math.max(found.kills, shares and block.constant == 0 and 1 or 0), {}
  local usable = arrays.sign(found.all)
  -- A constant that no row sees stays for now, so that its function can be given mean zero.
  if (block.constant or 0) > 0 and block.kind ~= "variable" then usable[block.constant] = 1 end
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

---@param block Basis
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

---@param blocks Basis[]
---@param groups Group[] without weights
---@param plan Plan
---@param carriers integer[] the blocks that could carry a constant, in the order of their claim to it
---@return Layout
function Layout.new(blocks, groups, plan, carriers)
  local self = { blocks = blocks, groups = groups, lost = 0, inner = 0, outputs = {}, maps = {}, slabs = {} }
  self.seen, self.constants, self.shifts = {}, {}, {}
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
    local column, part = blocks[j].constant, parts[j]
    local at = column == 0 and part.N and part.null_at + 1 or arrays.where(part.outer, column - 1, column):totable()[1]
    if at then
      at = column == 0 and at or part.outer_at + at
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
    local A = Layout.in_coordinates(group, maps)
    self.maps[k], self.slabs[k] = maps, { A = A, b = group.b, long = plan.long[k], hard = group.role == "equality" }
  end
  return setmetatable(self, Layout)
end

---Changes coordinates to x = W y. The penalties take `penalty` for W, if it is given.
---@param W Operator
---@param penalty? Operator
function Layout:change(W, penalty)
  for k, slab in ipairs(self.slabs) do
    local map = self.groups[k].role == "penalty" and penalty or W
    slab.A, slab.gram = operator.compose(slab.A, map), nil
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
    if roles[self.groups[k].role] then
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
    if self.groups[k].role == role then arrays.place(total, operator.column_squares(slab.A), 0, 0, 1) end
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
    local A = self.groups[k].role == "penalty" and operator.dense(operator.take_columns(slab.A, held))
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

---Where the data cannot tell one function's constant from those of earlier ones, takes it out of x and arranges
---for that function to have mean zero.
---@param mean fun(block: integer): Array the functional that averages a block's function over its sites
function Layout:share_constants(mean)
  local penalties, sizes = self:squares "penalty", self:norms(function(j) return self.seen[j] end)
  local kept, columns, dropped = {}, {}, {}
  for _, constant in ipairs(self.constants) do
    local j, at = constant.block, constant.column
    if penalties[at] == 0 then
      local column = self:columns(arrays.array { at }, DATA):col(1)
      local earlier = #kept > 0 and arrays.beside(columns)
      local shares = earlier and earlier:solve(column) or arrays.zeros(0)
      if (earlier and column - earlier * shares or column):norm() > 1e-9 * sizes[at] + self:noise() * column:norm() then
        kept[#kept + 1], columns[#columns + 1] = j, column
      else
        local functional = mean(j)
        local level = operator.apply(self.outputs[j], functional, true) / functional:dot(constant.vector)
        self.shifts[j], dropped[#dropped + 1] = -level, at
        self.loose_constant = self.loose_constant or column:norm() <= 1e-9 * sizes[at]
        for i, other in ipairs(kept) do
          self.shifts[other] = (self.shifts[other] or 0) + shares[i] * level
        end
      end
    end
  end
  if #dropped > 0 then self:change(operator.placement(arrays.others(arrays.array(dropped), self.size), self.size)) end
end

---The share of a column below which what is left of it is rounding.
---@return number
function Layout:noise()
  local noise = 0
  for _, list in ipairs { self.blocks, self.groups } do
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
  local sizes = self:norms(function(j) return self.seen[j] end)
  local split
  -- Columns that are independent on some rows are so on all.
  for _, most in ipairs { 4 * #free + 1000, math.maxinteger } do
    split = rank.dependence(self:columns(free, DATA, most), sizes:take(free), self:noise())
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

return Layout
