-- The rows that a regularizer of a function's coefficients sees: all but the constant, or the rbf's polynomial.
local arrays = require "linalg.arrays"
local check = require "base.check"

---@param basis Basis
---@param clause Clause
---@return Roughness
return function(basis, clause)
  local rows = basis:ridge()
  local count = rows.A.rows
  for _, name in ipairs { "labels", "weights" } do
    if clause[name] and #clause[name] ~= count then
      check.fail(
        "%s: %d %s, but the function has %d coefficients to regularize",
        clause.name,
        #clause[name],
        name,
        count
      )
    end
  end
  local kept = clause.weights and arrays.where(clause.weights, 0) or arrays.range(1, count)
  local first = basis.first_coefficient and basis.first_coefficient - 1
  return {
    A = require("linalg.operator").take_rows(rows.A, kept),
    definite = rows.definite ~= false and not (first and #kept < count),
    weights = clause.weights and clause.weights:take(kept),
    labels = clause.labels and clause.labels:take(kept),
    coefficients = first and kept + first or nil,
  }
end
