-- A term is rows A z - b under a loss, times a multiplier. It is the one record of that from the compiler to the back
-- ends, and is never changed: `with` and `take` make new ones. Assembly gives it its `pieces`.
local arrays = require "linalg.arrays"
local compress = require "linalg.compress"
local copy = require "base.copy"
local operator = require "linalg.operator"

---A problem as the solvers see it: numbers and operators, with the deleted rows gone.
---@class Problem
---@field who string the function that the user called
---@field unknowns Unknown[]
---@field terms Term[] the objective's first
---@field singles Term[] the same before they were gathered, one for each clause
---@field autos Auto[]
---@field notes string[]
---@field tolerance number
---@field tolerance_given? boolean
---@field iterates? boolean whether it is too large to factor, and left to the first-order method
---@field bound? { limit: number } on the terms that have it for their auto
---@field solver? { name: string, rcond?: number }
---@field sigma? number the noise, if the user knows it
---@field distinct? fun(): Problem? the same without its copied rows, if it has any
---@field edited fun(edit: fun(term: Term): Term): Problem the same with each clause's term as `edit` gives it back
---@field with_singles fun(problem: Problem, singles: Term[]): Problem
---@field statement? Statement if it is only the first of the problems that a function of parameters states
---@field correlations? table<Auto, number> those that have been chosen
---@field variance? Variance that has been fitted
---@field pool? Pool the one unknown that stands for many small variables
---@field copies? integer how many of those have been left out

---One loss, regularizer or constraint as the user wrote it, and its rows within a term.
---@class Member
---@field clause table
---@field skip integer
---@field count integer
---@field weights? Array its own
---@field written integer its rows before any were deleted
---@field kept? Array which of those are left, if not all

---@class PlacedPart: Part
---@field skip integer the term's rows above it
---@field count integer

---@class Term: Rows
---@field role "loss"|"penalty"|"equality"|"bound"|"cost"
---@field loss Loss
---@field factor number
---@field auto? Auto
---@field members Member[]
---@field parts? PlacedPart[] what the rows are made of
---@field unknown? Unknown or else the function that it is of, whose basis supplies them
---@field labels? Array by row, its norm, or its response
---@field outputs? Array data of several outputs, a column each, for which b stands in the choice of what they share
---@field near? Array residuals that are known to be close to the answer's
---@field starts? Array of the norms, once the rows are in their order
---@field image? table the shape of the image whose total variation it is
---@field coefficients? Array which of a function's own coefficients each row is
---@field origin? Array which of the assembled rows each is, once some have been taken
---@field holds_data? boolean whether its rows are data, though they are written as bounds
---@field series? Series the correlation of its rows' noise
---@field raw? Term the term with such rows, if this one's are those made independent
---@field whitening? Operator from its rows to those
---@field logdet? number that of their correlation matrix
---@field varies? boolean whether its weights are fitted
local Term = require "base.class"()

-- The fields that have an entry for each row.
local BY_ROW = { "b", "weights", "labels", "coefficients", "near", "outputs" }

-- Entries a row from which rows are long, and spoil the structure of any that they are stacked with.
local LONG = 64

-- Rows from which a term costs more to stack with others than to treat apart.
local MANY_ROWS = 1e4

---@param fields table
---@return Term
function Term.new(fields) return setmetatable(fields, Term) end

Term.with = copy

---@param rows Array
---@return Term
function Term:take(rows)
  local changes = { pieces = {}, origin = self.origin and self.origin:take(rows) or rows }
  for i, piece in ipairs(self.pieces) do
    changes.pieces[i] = { block = piece.block, kills = piece.kills, A = operator.take_rows(piece.A, rows) }
  end
  changes.series = self.series and self.series:take(rows)
  for _, name in ipairs(BY_ROW) do
    changes[name] = self[name] and self[name]:take(rows)
  end
  return self:with(changes)
end

---@param M Operator
---@param A Operator
---@return Operator
local function product(M, A)
  if operator.free(A) then return operator.compose(M, A) end
  A = operator.stored(A)
  return operator.compose(M, operator.is_implicit(A) and operator.dense(A) or A)
end

---The parts of an operator times some rows.
---@generic P: Part
---@param M Operator
---@param parts P[] each of all those rows
---@return P[]
function Term.through(M, parts)
  local list = {}
  for i, part in ipairs(parts) do
    local map = part.map or operator.identity(M.cols)
    list[i] = copy(part, { map = product(M, operator.scale_rows(map, part.scale)), scale = 1, differences = false })
  end
  return list
end

---The term of one clause, with the same value from rows whose noise is independent.
---@return Term
function Term:whitened()
  if not self.series then return self end
  local L, weights, logdet = self.series:whitening(self.weights)
  local changes = { raw = self, series = false, weights = weights, whitening = L, logdet = logdet }
  changes.parts = not self.origin and Term.through(L, self.parts) or nil
  changes.b = operator.apply(L, self.b)
  local term = self:with(changes)
  return self.pieces and term:on(self) or term
end

---A whitened term with its operators.
---@param raw Term its raw one with them
---@return Term
function Term:on(raw)
  local pieces = {}
  for i, piece in ipairs(raw.pieces) do
    pieces[i] = { block = piece.block, A = product(self.whitening, piece.A) }
  end
  return self:with { raw = raw, pieces = pieces, definite = raw.definite }
end

---@param factors Array by row
---@return Term with each residual times its factor
function Term:scaled(factors) return self:with(compress.scaled(self, factors)) end

---@param z Array[] by block
---@return Array
function Term:residual(z)
  local r = -self.b
  for _, piece in ipairs(self.pieces) do
    arrays.place(r, operator.apply(piece.A, z[piece.block]), 0, 0, 1)
  end
  return r
end

---@return boolean whether its responses are two classes, which a fit could separate
function Term:has_classes()
  local family = self.loss.family
  return family ~= nil and family.separable == true and self.labels:dot(1 - self.labels) == 0
end

---@return boolean whether it is part of the objective, and no constraint
function Term:costs() return self.role == "loss" or self.role == "penalty" end

---@return boolean
function Term:penalizes() return self.role == "penalty" end

---@return boolean
function Term:bounds() return self.role == "bound" end

---@return boolean whether its loss is a deviance
function Term:likely() return self.loss.family ~= nil end

---@return boolean whether its loss leaves a parameter to the noise
function Term:unclosed() return self.loss.close ~= nil end

---@param terms Term[]
---@param test fun(term: Term, k: integer): any
---@return Term? the first that passes
function Term.find(terms, test)
  for k, term in ipairs(terms) do
    if test(term, k) then return term end
  end
  return nil
end

---The atoms of an arranged term.
---@param multiplier number
---@param rows? integer how many stand for it, if they have been shortened and its weights taken in
---@return ConvexAtom[]
function Term:atoms(multiplier, rows)
  local weights = not rows and self.weights
  return self.loss.atoms(weights and multiplier * weights or arrays.constant(rows or #self.b, multiplier), self)
end

---Terms with the same key can be one. A penalty with a polynomial null space stays apart from others, and so do a few
---rows that touch many unknowns, and the differences of a long signal.
---@param term Term
---@return any
local function key_of(term)
  if term.unknown or not term.loss.key or term.image or term.raw or term.varies then return term end
  local long = false
  for _, part in ipairs(term.parts) do
    if part.differences and (term.role == "penalty" or #term.b >= MANY_ROWS) then return term end
    long = long or part.map ~= nil and operator.entries(part.map) > LONG * part.map.rows
  end
  local unknown = term.role == "penalty" and term.parts[1] and term.parts[1].unknown or nil
  return ("%s %s %p %s %p"):format(term.loss.key, term.role, term.auto, long, unknown)
end

---The terms one below the other, with the factor of the one that has most rows.
---@param list Term[]
---@return Term
local function stacked(list)
  if #list == 1 then return list[1] end
  local largest, weighted = list[1], false
  for _, term in ipairs(list) do
    if #term.b > #largest.b then largest = term end
    weighted = weighted or term.weights ~= nil or term.factor ~= list[1].factor
  end
  local members, parts, sides, weights, labels, skip = {}, {}, {}, {}, {}, 0
  for i, term in ipairs(list) do
    members[i] = copy(term.members[1], { skip = skip })
    for _, part in ipairs(term.parts) do
      parts[#parts + 1] = copy(part, { skip = skip })
    end
    sides[i] = term.b
    labels[i] = term.labels
    weights[i] = weighted and term.factor / largest.factor * (term.weights or arrays.ones(#term.b))
    skip = skip + #term.b
  end
  local changes = { members = members, parts = parts, b = arrays.stack(sides), factor = largest.factor }
  changes.weights = weighted and arrays.stack(weights)
  changes.labels = labels[1] and arrays.stack(labels)
  return list[1]:with(changes)
end

---Gathers the terms that can share a multiplier, so that a thousand cost what one does.
---@param terms Term[] of one member each
---@return Term[]
function Term.gather(terms)
  local lists, by_key = {}, {}
  for _, term in ipairs(terms) do
    local key = key_of(term)
    if not by_key[key] then
      by_key[key] = {}
      lists[#lists + 1] = by_key[key]
    end
    table.insert(by_key[key], term)
  end
  local gathered = {}
  for k, list in ipairs(lists) do
    gathered[k] = stacked(list)
  end
  return gathered
end

---The term whose multiplier is the unit: the loss with the most rows, or else the first penalty.
---@param terms Term[]
---@return integer
function Term.main(terms)
  local main, claim = 1, -math.huge
  for k, term in ipairs(terms) do
    local own = -2
    if term.role == "penalty" then own = -1 end
    if term.role == "loss" then own = #term.b end
    if own > claim then
      main, claim = k, own
    end
  end
  return main
end

return Term
