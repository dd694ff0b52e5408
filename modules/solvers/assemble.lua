-- Gives a problem's terms their operators over the coefficients of its blocks.
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local check = require "base.check"
local intervals = require "spaces.intervals"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"
local regressor = require "solvers.regressor"

---@class Assembly
---@field problem Problem
---@field blocks Basis[]
---@field uses Use[]
---@field index table<Unknown, integer>
---@field designs table<integer, Operator[]> by block, its plain values at the problem's sites
local Assembly = require "base.class"()

-- The share of its entries below which a dense operator is quicker as a sparse one.
local SPARSE_SHARE = 0.05

---@param problem Problem
---@param blocks Basis[]
---@param uses Use[]
---@return Assembly
function Assembly.new(problem, blocks, uses)
  local index = {}
  for j, unknown in ipairs(problem.unknowns) do
    index[unknown] = j
  end
  return setmetatable({ problem = problem, blocks = blocks, uses = uses, index = index, designs = {} }, Assembly)
end

---@param part Part
---@return Operator, Array? low
function Assembly:operator(part)
  local j = self.index[part.unknown]
  local block = self.blocks[j]
  local column = regressor(part)
  if column then return arrays.reshape(column, #column, 1) end
  if not part.sites then return operator.scale_rows(part.map or operator.identity(block.size), part.scale) end
  local integral = intervals.is(part)
  part = intervals.resolved(part, block.natural or block)
  local plain = not part.map and (part.scale == 1 or part.scale == -1)
  local A, low = block:design(part.sites, part.derivative, plain and block.extended)
  local flaws = operator.is_dense(A) and not block.finite and arrays.flaws(A)
  if flaws then
    local site = part.sites:get(arrays.others(arrays.zeros_of(flaws), A.rows)[1], 1)
    local sentence = "%s: a function of space.%s is infinite or undefined at the site %g"
    check.fail(sentence, self.problem.who, block.kind, site)
  end
  if not (part.derivative or integral) then
    self.designs[j] = self.designs[j] or {}
    table.insert(self.designs[j], A)
  end
  return operator.scale_rows(part.map and operator.compose(part.map, A) or A, part.scale), low and low * part.scale
end

---Whether a penalty of this part alone is known to vanish on nothing but what it leaves out, or on polynomials.
---@param part? Part
---@param A Operator
---@return boolean definite, integer? kills
local function null_space_of(part, A)
  if part and part.differences then
    local scale = part.scale
    local least = type(scale) == "number" and math.abs(scale) or arrays.abs(scale):min()
    if least > 0 then return true, math.min(part.differences, A.cols) end
  end
  return operator.width(A) <= 1
end

---A constraint between two functions.
---@param term Term
---@param clause table
---@return Term
function Assembly:of_pair(term, clause)
  local j, k = self.index[clause.unknown], self.index[clause.other]
  local A, B = clause.rows(self.blocks[j], self.blocks[k])
  return term:with { pieces = { { block = j, A = A }, { block = k, A = B } }, b = arrays.zeros(A.rows) }
end

---A regularizer or a constraint on a function itself.
---@param term Term
---@return Term
function Assembly:of_function(term)
  local j, clause = self.index[term.unknown], term.members[1].clause
  if clause.other then return self:of_pair(term, clause) end
  local block = self.blocks[j]
  local rough = clause.rows and clause.rows(block.transform and block.natural or block, clause)
    or block:roughness(clause.kind, clause.order)
  local A = rough.A
  if clause.rows and block.transform then
    A = operator.compose(A, block.transform)
    A = patterns.from_dense(A, SPARSE_SHARE) or A
  end
  local bound = term:with {
    pieces = { { block = j, A = A, kills = rough.kills, spectrum = rough.spectrum } },
    b = rough.b or arrays.zeros(A.rows),
    loss = rough.loss,
    weights = rough.weights,
    labels = rough.labels,
    image = rough.image,
    coefficients = rough.coefficients,
    dual = rough.dual,
    logdet = rough.logdet,
  }
  bound.definite = rough.definite
  return bound
end

---@param term Term
---@return Term
function Assembly:of_parts(term)
  if term.raw then return term:on(self:of_parts(term.raw)) end
  local pieces, by_block = {}, {}
  for _, part in ipairs(term.parts) do
    local j = self.index[part.unknown]
    if not by_block[j] then
      by_block[j] = {}
      pieces[#pieces + 1] = { block = j }
    end
    local A, low = self:operator(part)
    table.insert(by_block[j], { A, part.skip, 0, low = low })
  end
  for _, piece in ipairs(pieces) do
    local placed = by_block[piece.block]
    piece.A = operator.join(placed, #term.b, self.blocks[piece.block].size)
    if not self.problem.iterates then piece.A = operator.stored(piece.A) end
    piece.low = piece.A == placed[1][1] and placed[1].low or nil
  end
  local bound = term:with { pieces = pieces }
  if term.role == "penalty" and #pieces == 1 then
    bound.definite, pieces[1].kills = null_space_of(#term.parts == 1 and term.parts[1] or nil, pieces[1].A)
  elseif term.role == "penalty" then
    bound.definite = false
  end
  return bound
end

---The kernel back end finds a function by its norm. Where the problem has none, it is added with the factor 0.
---@return Term[]
function Assembly:terms()
  local terms = {}
  for k, term in ipairs(self.problem.terms) do
    terms[k] = term.unknown and self:of_function(term) or self:of_parts(term)
  end
  for j, block in ipairs(self.blocks) do
    if block.smoother and #self.uses[j].penalties == 0 then
      local members = { { clause = { kind = "smoothness", smooths = true } } }
      local norm =
        { role = "penalty", factor = 0, unknown = self.problem.unknowns[j], members = members, vacant = true }
      terms[#terms + 1] = self:of_function(Term.new(norm))
    end
  end
  return terms
end

---The blocks that could carry a shared constant: scalar variables first, then functions as they were written.
---@return integer[]
function Assembly:carriers()
  local carriers, scalars = {}, 0
  for j, block in ipairs(self.blocks) do
    if block.constant and block.dimension == 0 then
      scalars = scalars + 1
      table.insert(carriers, scalars, j)
    elseif block.constant or block.holds_constant then
      carriers[#carriers + 1] = j
    end
  end
  return #carriers > scalars and carriers or {}
end

---The functional that averages a block's function over its sites.
---@param j integer
---@return Array
function Assembly:mean(j)
  local sites = self.uses[j].sites
  if not sites then return arrays.ones(1) end
  local total, rows = arrays.zeros(self.blocks[j].size), 0
  for _, A in ipairs(self.designs[j] or { (self.blocks[j]:design(sites)) }) do
    total = total + operator.apply(A, arrays.ones(A.rows), true)
    rows = rows + A.rows
  end
  return total / rows
end

return Assembly
