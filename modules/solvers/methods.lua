-- The methods, quickest first. Each module has `accepts(model)`, which gives a Solver, or else nothing and what the
-- problem lacks. A fit that falls short of the tolerance goes on to the next.

---@class Solver
---@field solve fun(self: Solver, multipliers: number[], tolerance: number, rough?: boolean): Fit?
---@field knotted? boolean whether it is a trend filter's, whose solves are far cheaper on all the rows than on folds

---@class MethodEntry
---@field module string
---@field forced table<string, boolean> the names in `solver` that allow it
---@field general? boolean whether it works on any back end
---@field matrix_free? boolean whether it only multiplies by the operators, and so takes what is too large to factor

---@type MethodEntry[]
return {
  { module = "solvers.direct", forced = { direct = true, svd = true, krylov = true } },
  { module = "solvers.first_order.method", forced = { first_order = true }, matrix_free = true },
  { module = "solvers.reweighting", forced = { newton = true, coordinate_descent = true, total_variation = true } },
  { module = "solvers.variation.method", forced = { total_variation = true } },
  { module = "solvers.lasso.method", forced = { coordinate_descent = true } },
  { module = "solvers.interior_point.working_set", forced = {} },
  { module = "solvers.newton", forced = { newton = true, krylov = true }, general = true },
  { module = "solvers.origin", forced = { interior_point = true, krylov = true }, general = true },
  { module = "solvers.interior_point.screening", forced = {}, general = true },
  { module = "solvers.interior_point.method", forced = { interior_point = true, krylov = true }, general = true },
}
