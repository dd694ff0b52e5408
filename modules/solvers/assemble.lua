-- Turns groups of terms into rows over the coefficients of their bases.
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"

---@class Assembly
---@field blocks Basis[]
---@field index table<Unknown, integer>
---@field designs table<integer, Operator[]> by block, its plain values at the problem's sites
---@field who string
local Assembly = require "base.class"()

---@param problem Problem
---@param blocks Basis[]
---@return Assembly
function Assembly.new(problem, blocks)
  local index = {}
  for j, unknown in ipairs(problem.unknowns) do
    index[unknown] = j
  end
  return setmetatable({ blocks = blocks, index = index, designs = {}, who = problem.who }, Assembly)
end

---@param part Part
---@return Operator, Array? low
function Assembly:operator(part)
  local j = self.index[part.unknown]
  local basis = self.blocks[j]
  if not part.sites then return operator.scale_rows(part.map or operator.identity(basis.size), part.scale) end
  local plain = not part.map and (part.scale == 1 or part.scale == -1)
  local A, low = basis:design(part.sites, part.derivative, 1, plain and basis.extended)
  if operator.is_dense(A) and basis.kind ~= "linear" and arrays.flaws(A) then
    local row = arrays.others(arrays.where(arrays.flaws(A), -1, 0), A.rows)[1]
    check.fail(
      "%s: a function of space.%s is infinite or undefined at the site %g",
      self.who,
      basis.kind,
      part.sites:get(row, 1)
    )
  end
  if not part.derivative then
    self.designs[j] = self.designs[j] or {}
    table.insert(self.designs[j], A)
  end
  return operator.scale_rows(part.map and operator.compose(part.map, A) or A, part.scale), low and low * part.scale
end

---Whether a penalty of this part alone is known to vanish on nothing but what it leaves out, or on polynomials.
---@param part Part
---@param A Operator
---@return boolean definite, integer? kills
local function null_space_of(part, A)
  local scale = part.scale
  if part.differences and arrays.abs(arrays.array(type(scale) == "number" and { scale } or scale)):min() > 0 then
    return true, math.min(part.differences, A.cols)
  end
  return operator.width(A) <= 1
end

---The rows of a regularizer or a constraint on a function itself.
---@param term ProblemTerm
---@return ConvexGroup
function Assembly:function_rows(term)
  local j, atom = self.index[term.unknown], term.atom
  local block = self.blocks[j]
  local rough = atom.rows and atom.rows(block.natural or block, atom) or block:roughness(atom.kind, atom.order)
  local A = rough.A
  if atom.rows and block.transform then
    A = operator.compose(A, block.transform)
    A = require("linalg.patterns").from_dense(A, 0.05) or A
  end
  local rows =
    { role = term.role, pieces = { { block = j, A = A, kills = rough.kills } }, b = rough.b or arrays.zeros(A.rows) }
  rows.weights, rows.definite, rows.labels, rows.image = rough.weights, rough.definite, rough.labels, rough.image
  rows.g, rows.coefficients = rough.summed and require("losses.catalog").absolute() or atom.g, rough.coefficients
  return rows
end

---@param group TermGroup
---@return ConvexGroup
function Assembly:rows(group)
  local first = group.members[1].term
  if first.unknown then return self:function_rows(first) end
  local pieces, by_block = {}, {}
  for _, member in ipairs(group.members) do
    for _, part in ipairs(member.term.parts) do
      local j = self.index[part.unknown]
      if not by_block[j] then
        by_block[j], pieces[#pieces + 1] = {}, { block = j }
      end
      local A, low = self:operator(part)
      table.insert(by_block[j], { A, member.skip, 0, low = low })
    end
  end
  for _, piece in ipairs(pieces) do
    local placed = by_block[piece.block]
    piece.A = operator.join(placed, group.rows, self.blocks[piece.block].size)
    piece.low = piece.A == placed[1][1] and placed[1].low or nil
  end
  local rows = { role = group.role, pieces = pieces, b = group.b, weights = group.weights }
  rows.g, rows.labels, rows.image = first.atom.g, first.labels, first.image
  if group.role == "penalty" then
    rows.definite = false
    if #pieces == 1 then
      rows.definite, pieces[1].kills = null_space_of(#first.parts == 1 and first.parts[1] or {}, pieces[1].A)
    end
  end
  return rows
end

---The blocks that could carry a shared constant: scalar variables first, then functions as they were written.
---@return integer[]
function Assembly:carriers()
  local carriers, scalars = {}, 0
  for j, block in ipairs(self.blocks) do
    if block.constant and block.kind == "variable" then
      scalars = scalars + 1
      table.insert(carriers, scalars, j)
    elseif block.constant then
      carriers[#carriers + 1] = j
    end
  end
  return #carriers > scalars and carriers or {}
end

---The functional that averages a block's function over its sites.
---@param j integer
---@param sites? Array
---@return Array
function Assembly:mean(j, sites)
  if not sites then return arrays.ones(1) end
  local total, rows = arrays.zeros(self.blocks[j].size), 0
  for _, A in ipairs(self.designs[j] or { (self.blocks[j]:design(sites)) }) do
    total, rows = total + operator.apply(A, arrays.ones(A.rows), true), rows + A.rows
  end
  return total / rows
end

return Assembly
