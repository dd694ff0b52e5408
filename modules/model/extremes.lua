-- A fitted function's least or greatest value in the box of its data. Powell's method finishes the few deepest dips,
-- since it follows a slanting valley where a compass cannot.
local arrays = require "linalg.arrays"
local dips = require "spaces.dips"
local native = require "solvers.native"

-- Powell's first step and its accuracy, as shares of the box.
local FIRST_STEP, ACCURACY = 1e-2, 1e-9

---@param basis Basis
---@param z Array
---@param sites Array whose box is searched
---@param sign 1|-1 for the least value, and for the greatest
---@return Array site, number value
return function(basis, z, sites, sign)
  local U, values, placed = dips.deepest(basis, z, sites, sign)
  local best, value, d = U:take { 1 }, values[1], basis.dimension
  for i = 1, d > 1 and U.rows or 0 do
    native.minimize(function(shares)
      local here = arrays.array { shares }
      local own = arrays.lesser(sign * basis:values(z, placed(here)), 1 / arrays.TINY)[1]
      if own < value then
        best = here
        value = own
      end
      return own - values[i]
    end, U:row(i):totable(), arrays.zeros(d):totable(), arrays.ones(d):totable(), ACCURACY, FIRST_STEP)
  end
  return placed(best):row(1), sign * value
end
