-- The kernel under a functional in each of its arguments. A derivative in the user's coordinates is a sum of
-- derivatives in the kernel's, each of which is a side for kernels/functionals.h.
local arrays = require "linalg.arrays"
local boxes = require "spaces.boxes"
local check = require "base.check"
local functionals = require "linalg.functionals"
local native = require "kernels.native"

---Functionals of one kind, among others.
---@class Kind
---@field sites Array or boxes
---@field functional? Functional
---@field rows Array rising
---@field factors Array

---@class Side
---@field points Array
---@field sites Array
---@field halves? Array
---@field orders Array by the kernel's axis
---@field rows Array
---@field factors Array

local gram = {}

---@param frame Frame
---@param X Array
---@param orders integer[] by the user's axis
---@param count integer of the kernel's axes
---@return { orders: Array, factor: number|Array }[]
local function chain_rule(frame, X, orders, count)
  if frame.sphere and functionals.order(orders) > 1 then check.fail "on a sphere an rbf has first derivatives only" end
  local terms = { { orders = arrays.zeros(count), factor = 1 } }
  for axis, order in ipairs(orders) do
    for _ = 1, order do
      local longer, seen = {}, {}
      for _, term in ipairs(terms) do
        for _, along in ipairs(frame:rates(X, axis)) do
          local own = term.orders + arrays.marks(arrays.array { along.axis }, count)
          local key = table.concat(own:totable(), " ")
          if not seen[key] then
            seen[key] = { orders = own, factor = 0 }
            table.insert(longer, seen[key])
          end
          seen[key].factor = seen[key].factor + term.factor * along.rate
        end
      end
      terms = longer
    end
  end
  return terms
end

---@param frame Frame
---@param kinds Kind[]
---@return Side[]
function gram.sides(frame, kinds)
  local sides = {}
  for _, kind in ipairs(kinds) do
    local sites, halves = kind.sites, nil
    if kind.functional == functionals.MEANS then
      local low, high = boxes.corners(sites)
      frame:points(arrays.stack { low, high }) -- refuses a box that reaches beyond a pole
      sites = (low + high) / 2
      halves = (high - low) / 2
    end
    local points = frame:points(sites)
    for _, term in ipairs(chain_rule(frame, sites, kind.functional or {}, points.cols)) do
      local side = { points = points, sites = sites, halves = halves, orders = term.orders, rows = kind.rows }
      side.factors = term.factor * kind.factors
      table.insert(sides, side)
    end
  end
  return sides
end

---@param X Array
---@param functional? Functional
---@return Kind[] just those functionals
function gram.kinds(X, functional)
  return { { sites = X, functional = functional, rows = arrays.range(1, X.rows), factors = arrays.ones(X.rows) } }
end

---Adds to K the kernel under each pair of functionals. It is symmetric if the two lists are one.
---@param K Array
---@param rbf RbfBasis
---@param first Side[]
---@param second Side[]
---@return Array K
function gram.add(K, rbf, first, second)
  local frame, symmetric = rbf.frame, first == second
  local map = rbf.integrates
    and (frame.sphere or frame:gradient(arrays.eye(rbf.dimension), arrays.eye(rbf.dimension)):t())
  for _, a in ipairs(first) do
    for _, b in ipairs(second) do
      native.add_pairs(rbf.kernel, K, a, b, symmetric, map)
    end
  end
  return K
end

return gram
