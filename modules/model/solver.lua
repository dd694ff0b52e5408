-- `solver`: names that force a solver.
local check = require "base.check"

local Solver = require "base.class" "a solver"

---@return string
function Solver:__tostring() return "solver." .. self.name end

local solver = {}

-- Singular values below this share of the largest have fewer than four digits, and are cut off by default.
local RCOND = 1e-12

for name in ("direct newton interior_point coordinate_descent total_variation krylov first_order"):gmatch "%S+" do
  solver[name] = function() return setmetatable({ name = name }, Solver) end
end

---@param options? { rcond?: number }
---@return table
function solver.svd(options)
  local rcond = check.finite("solver.svd", "rcond", check.options("solver.svd", options, { "rcond" }).rcond or RCOND)
  if rcond < 0 or rcond >= 1 then check.fail("solver.svd: rcond must be at least 0 and below 1, not %g", rcond) end
  return setmetatable({ name = "svd", rcond = rcond }, Solver)
end

---The solver that an option names, if any.
---@param who string
---@param value any
---@return table?
local function given(who, value)
  for _, make in pairs(solver) do
    if value == make then return make() end
  end
  if value ~= nil and getmetatable(value) ~= Solver then
    check.fail(
      "%s: solver must be one such as solver.direct() or solver.svd{ rcond = 1e-10 }, not %s",
      who,
      check.describe(value)
    )
  end
  return value
end

return { names = check.namespace("solver", solver), given = given }
