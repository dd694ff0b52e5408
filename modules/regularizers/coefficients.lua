-- The rows that a regularizer of a function's coefficients sees: all but the constant, or the rbf's polynomial.
local arrays = require "linalg.arrays"
local check = require "base.check"

---@param basis Basis
---@param atom Atom
---@return Roughness
return function(basis, atom)
  local rows = basis:ridge()
  local count = rows.A.rows
  for _, name in ipairs { "labels", "weights" } do
    if atom[name] and #atom[name] ~= count then
      check.fail("%s: %d %s, but the function has %d coefficients to regularize", atom.name, #atom[name], name, count)
    end
  end
  local kept = atom.weights and arrays.where(atom.weights, 0) or arrays.range(1, count)
  local first = basis.kind == "polynomial" and 1 or basis.kind == "rbf" and 0
  return {
    A = require("linalg.operator").take_rows(rows.A, kept),
    definite = rows.definite ~= false and not (first and #kept < count),
    weights = atom.weights and atom.weights:take(kept),
    labels = atom.labels and atom.labels:take(kept),
    coefficients = first and kept + first or nil,
  }
end
