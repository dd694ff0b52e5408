-- A term is rows A z - b under a loss, times a multiplier. It is the one record of that from the compiler to the back
-- ends, and is never changed: `with` and `take` make new ones. Assembly gives it its `pieces`.
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local operator = require "linalg.operator"

---A problem as the solvers see it: numbers and operators, with the deleted rows gone.
---@class Problem
---@field who string the function that the user called
---@field unknowns Unknown[]
---@field terms Term[] the objective's first
---@field autos Auto[]
---@field notes string[]
---@field tolerance number
---@field tolerance_given? boolean
---@field bound? { limit: number } on the terms that have it for their auto
---@field solver? { name: string, rcond?: number }
---@field sigma? number the noise, if the user knows it
---@field distinct? fun(): Problem? the same without its copied rows, if it has any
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
---@field labels? Array by row, its norm
---@field starts? Array of the norms, once the rows are in their order
---@field image? table the shape of the image whose total variation it is
---@field coefficients? Array which of a function's own coefficients each row is
---@field origin? Array which of the assembled rows each is, once some have been taken
---@field holds_data? boolean whether its rows are data, though they are written as bounds
local Term = require "base.class"()

-- The fields that have an entry for each row.
local BY_ROW = { "b", "weights", "labels", "coefficients" }

-- Entries a row from which rows are long, and spoil the structure of any that they are stacked with.
local LONG = 64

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
  for _, name in ipairs(BY_ROW) do
    changes[name] = self[name] and self[name]:take(rows)
  end
  return self:with(changes)
end

---@param z Array[] by block
---@return Array
function Term:residual(z)
  local r = -self.b
  for _, piece in ipairs(self.pieces) do
    arrays.place(r, operator.apply(piece.A, z[piece.block]), 0, 0, 1)
  end
  return r
end

---@return boolean whether it is part of the objective, and no constraint
function Term:costs() return self.role == "loss" or self.role == "penalty" end

---The atoms of an arranged term.
---@param multiplier number
---@param rows? integer how many stand for it, if they have been shortened and its weights taken in
---@return ConvexAtom[]
function Term:atoms(multiplier, rows)
  local scale = not rows and self.weights or arrays.ones(rows or #self.b)
  return self.loss.atoms(multiplier * scale, self)
end

---Terms with the same key can be one. A penalty with a polynomial null space stays apart from others, and so do a few
---rows that touch many unknowns.
---@param term Term
---@return any
local function key_of(term)
  if term.unknown or not term.loss.key or term.image then return term end
  local long = false
  for _, part in ipairs(term.parts) do
    if term.role == "penalty" and part.differences then return term end
    long = long or part.map ~= nil and operator.entries(part.map) > LONG * part.map.rows
  end
  local unknown = term.role == "penalty" and term.parts[1].unknown or nil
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
  local members, parts, sides, weights, skip = {}, {}, {}, {}, 0
  for i, term in ipairs(list) do
    members[i] = copy(term.members[1], { skip = skip })
    for _, part in ipairs(term.parts) do
      parts[#parts + 1] = copy(part, { skip = skip })
    end
    sides[i] = term.b
    weights[i] = weighted and term.factor / largest.factor * (term.weights or arrays.ones(#term.b))
    skip = skip + #term.b
  end
  local changes = { members = members, parts = parts, b = arrays.stack(sides), factor = largest.factor }
  changes.weights = weighted and arrays.stack(weights)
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
