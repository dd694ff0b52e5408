-- Gathers a problem's terms into groups that share a multiplier, so that a thousand terms cost what one does.
local arrays = require "linalg.arrays"
local operator = require "linalg.operator"

---A problem as the solvers see it: numbers and operators, with the deleted rows gone.
---@class Problem
---@field who string the function that the user called
---@field unknowns Unknown[]
---@field terms ProblemTerm[]
---@field autos Auto[]
---@field notes string[]
---@field tolerance number
---@field bound? { limit: number } on the terms that have it for their auto
---@field solver? { name: string, rcond?: number }
---@field tolerance_given? boolean

---Rows `parts - b`, or a regularizer of the function `unknown`.
---@class ProblemTerm
---@field atom table what the user wrote
---@field role "loss"|"penalty"|"equality"|"bound"
---@field factor number
---@field auto? Auto
---@field parts? Part[]
---@field b? Array
---@field weights? Array
---@field labels? Array
---@field image? table
---@field unknown? Unknown

---@class TermGroup
---@field role "loss"|"penalty"|"equality"|"bound"
---@field factor number
---@field auto? Auto
---@field members { term: ProblemTerm, skip: integer }[]
---@field rows integer
---@field b? Array
---@field weights? Array

local groups = {}

---Terms with the same key can share a group. A penalty with a polynomial null space stays apart from others, and
---so do a few rows that touch many unknowns.
---@param term ProblemTerm
---@return any
local function key_of(term)
  if term.unknown or not term.atom.g.key or term.image then return term end
  local long = false
  for _, part in ipairs(term.parts) do
    if term.role == "penalty" and part.differences then return term end
    long = long or part.map ~= nil and operator.entries(part.map) > 64 * part.map.rows
  end
  return ("%s %s %p %s %p"):format(
    term.atom.g.key,
    term.role,
    term.auto,
    long,
    term.role == "penalty" and term.parts[1].unknown or nil
  )
end

---@param group TermGroup
local function stack_rows(group)
  local sides, weights, weighted = {}, {}, false
  for i, member in ipairs(group.members) do
    sides[i] = member.term.b
    weighted = weighted or member.term.weights ~= nil or member.term.factor ~= group.factor
  end
  for i, member in ipairs(weighted and group.members or {}) do
    weights[i] = member.term.factor / group.factor * (member.term.weights or arrays.ones(#member.term.b))
  end
  group.b, group.weights = arrays.stack(sides), weighted and arrays.stack(weights) or nil
end

---The groups, and the main one, whose multiplier is taken as the unit: the loss with the most rows if there is one.
---@param problem Problem
---@return TermGroup[], integer
function groups.of(problem)
  local list, by_key, most = {}, {}, {}
  for _, term in ipairs(problem.terms) do
    local key = key_of(term)
    local group = by_key[key] or { role = term.role, auto = term.auto, members = {}, rows = 0 }
    if not by_key[key] then
      by_key[key], list[#list + 1] = group, group
    end
    local rows = term.b and #term.b or 0
    if rows > (most[group] or -1) then
      most[group], group.factor = rows, term.factor
    end
    group.members[#group.members + 1], group.rows = { term = term, skip = group.rows }, group.rows + rows
  end
  local main, claim = 1, -math.huge
  for k, group in ipairs(list) do
    if group.members[1].term.b then stack_rows(group) end
    local own = group.role == "loss" and group.rows or group.role == "penalty" and -1 or -2
    if own > claim then
      main, claim = k, own
    end
  end
  return list, main
end

---Each member's weighted sum of squares, under its atom, from the group's residuals.
---@param group TermGroup
---@param residual Array
---@param values table<table, number>
function groups.record(group, residual, values)
  for _, member in ipairs(group.role ~= "equality" and group.members or {}) do
    local term = member.term
    values[term.atom] = arrays.squares(arrays.rows(residual, member.skip, #term.b), term.weights)
  end
end

---Which of `folds` interleaved folds a row is held out in: the indices for one fold, among `count` rows that
---follow `skip` others.
---@param fold integer
---@param folds integer
---@param skip integer
---@param count integer
---@return Array
function groups.held_rows(fold, folds, skip, count) return arrays.range((fold - 1 - skip) % folds + 1, count, folds) end

---The weights with zeros in the held rows.
---@param weights? Array
---@param held Array
---@param count integer
---@return Array
function groups.without(weights, held, count)
  return (weights or 1) * (1 - arrays.accumulate(arrays.ones(#held), held, count))
end

return groups
