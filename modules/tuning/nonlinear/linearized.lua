-- A problem with its parameters' change as one more unknown: each row r becomes r + J shift. The shift is in the units
-- of the residuals.
local Term = require "solvers.term"
local arrays = require "linalg.arrays"
local constraint = require "losses.constraint"
local copy = require "base.copy"
local functionals = require "linalg.functionals"
local intervals = require "spaces.intervals"
local operator = require "linalg.operator"
local regressor = require "solvers.regressor"
local squared = require "losses.squared"

local linearized = {}

-- The relative error of a derivative. Columns that differ by no more do not determine their parameters.
local NOISE = 1e-9

---@param rows { parts: Part[], b: Array }
---@param states table<Unknown, State>
---@param sizes? number[] gains the norm of each thing that they are the sum of
---@return Array
function linearized.residuals(rows, states, sizes)
  local r = -rows.b
  if sizes then table.insert(sizes, r:norm()) end
  for _, part in ipairs(rows.parts) do
    local state = states[part.unknown]
    if part.sites then
      part = intervals.resolved(copy(part, { sites = state.basis:within(part.sites) }), state.basis)
    end
    local column = regressor(part)
    local values, times = column or functionals.apply(state.basis, part, state.z), column and state.z[1] or 1
    arrays.add(r, values, times)
    if sizes then table.insert(sizes, math.abs(times) * values:norm()) end
  end
  return r
end

---The residuals of all clauses that have rows, one below the other.
---@param singles Term[]
---@param states table<Unknown, State>
---@param sizes? number[]
---@return Array
function linearized.stacked(singles, states, sizes)
  local list = {}
  for _, term in ipairs(singles) do
    list[#list + 1] = term.parts and linearized.residuals(term.raw or term, states, sizes)
  end
  return arrays.stack(list)
end

---What each of those rows counts for in the objective. A constraint's counts for nothing.
---@param singles Term[]
---@return Array
function linearized.weights(singles)
  local list = {}
  for _, term in ipairs(singles) do
    local factor = term:costs() and term.factor or 0
    list[#list + 1] = term.parts and factor * ((term.raw or term).weights or arrays.ones(#term.b))
  end
  return arrays.stack(list)
end

---@param singles Term[]
---@param J Array for their stacked rows
---@param shift Unknown
---@return Term[], table<Clause, Array> the rows of J, for each clause that has any
function linearized.terms(singles, J, shift)
  local list, by_clause, skip = {}, {}, 0
  for k, term in ipairs(singles) do
    local count = term.parts and #term.b or 0
    local own, raw = arrays.rows(J, skip, count), term.raw or term
    list[k] = term
    if count > 0 and (arrays.largest(own) > 0 or not term.parts[1]) then
      local parts = { table.unpack(raw.parts) }
      parts[#parts + 1] = { unknown = shift, map = own, scale = 1, skip = 0, count = count }
      list[k] = raw:with({ parts = parts, noise = NOISE }):whitened()
      by_clause[term.members[1].clause] = own
    end
    skip = skip + count
  end
  return list, by_clause
end

---@param problem Problem|table
---@param singles Term[]
---@return Problem|table? with those of them that an unknown enters; nil if there is none
function linearized.convex_part(problem, singles)
  local list = {}
  for _, term in ipairs(singles) do
    list[#list + 1] = (term.unknown or term.parts[1]) and term or nil
  end
  return list[1] and problem:with_singles(list)
end

---@param problem Problem|table
---@param singles Term[] that the shift enters
---@param shift Unknown
---@param more Term[]
---@return Problem|table
function linearized.problem(problem, singles, shift, more)
  local list, all = { table.unpack(singles) }, { table.unpack(problem.unknowns) }
  all[#all + 1] = shift
  return copy(problem, { unknowns = all }):with_singles(table.move(more, 1, #more, #list + 1, list))
end

---@param shift Unknown
---@param fields table the term's
---@param map Operator
---@return Term
local function on_shift(shift, fields, map)
  local term, count = Term.new(fields), map.rows
  term.parts = { { unknown = shift, map = map, scale = 1, skip = 0, count = count } }
  term.members = { { clause = { name = "bounds on the parameters" }, skip = 0, count = count, written = count } }
  return term
end

---@param shift Unknown
---@param damping number
---@return Term
function linearized.ridge(shift, damping)
  local size = shift.options.size
  local fields = { role = "penalty", factor = damping, loss = squared.new(), b = arrays.zeros(size) }
  return on_shift(shift, fields, operator.identity(size))
end

---@param shift Unknown
---@param i integer
---@param kind "at_least"|"at_most"|"equals"
---@param level number
---@return Term
function linearized.limit(shift, i, kind, level)
  local role = kind == "equals" and "equality" or "bound"
  local fields = { role = role, factor = 1, loss = constraint(kind), b = arrays.array { level } }
  return on_shift(shift, fields, operator.selection(arrays.array { i }, shift.options.size))
end

return linearized
