-- Where a fitted function was fitted.
local arrays = require "linalg.arrays"
local captions = require "data.captions"
local check = require "base.check"
local missing = require "model.missing"

local support = {}

---@param problem table
---@return Clause[] with an expression each
function support.clauses(problem)
  local list = {}
  for _, entry in ipairs { { term = problem.objective }, table.unpack(problem.constraints) } do
    for _, item in ipairs(entry.term and entry.term.items or { { clause = entry, factor = 1 } }) do
      list[#list + 1] = item.factor > 0 and item.clause.expression and item.clause or nil
    end
  end
  return list
end

---Every set of sites at which a function's problem used it. A saved function has none.
---@param g Fitted
---@param constraints_too? boolean or else only a constraint's for want of others
---@return Array[]
function support.sites(g, constraints_too)
  local origin, list = rawget(g, "origin"), {}
  for _, clause in ipairs(origin and support.clauses(origin.problem) or {}) do
    local e = assert(clause.expression)
    local counts = clause.role or #list == 0 or constraints_too and clause.name == "equals"
    for _, part in ipairs(counts and e.parts or {}) do
      if part.unknown == origin.unknown then
        local kept = not part.map and missing.kept_rows("plot", e, clause.weights)
        list[#list + 1] = kept and captions.carry(part.sites:take(kept), part.sites) or part.sites
      end
    end
  end
  return list
end

---Sites whose box is that of the function's data, or else of what its basis covers.
---@param g Fitted
---@param who string
---@return Array
function support.of(g, who)
  local list = support.sites(g, true)
  if #list == 0 then list[1] = g.basis:covers() end
  if #list == 0 then check.fail("%s: this function was read from a file, and has no range of its own", who) end
  local X = g.basis:within(arrays.stack(list))
  local flaws = arrays.flaws(X)
  return flaws and X:take(arrays.zeros_of(flaws)) or X
end

return support
