-- The rows of total variation: k-th differences in one dimension, and the forward-difference gradient in more.
local absolute = require "losses.absolute"
local arrays = require "linalg.arrays"
local check = require "base.check"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"

local variation = {}

---A row for each node and axis, the axis running fastest. A row across the far edge is empty.
---@param axes { points: integer, periodic?: boolean }[]
---@param steps number[] what multiplies the differences along each
---@return Operator rows, Array node of each row
function variation.gradient(axes, steps)
  local points, periodic = {}, {}
  for j, axis in ipairs(axes) do
    points[j] = axis.points
    periodic[j] = axis.periodic and 1 or 0
  end
  return patterns.gradient(arrays.array(points), arrays.array(steps), arrays.array(periodic))
end

---@param grid GridBasis
---@param clause Clause
---@return Roughness
local function along_line(grid, clause)
  local k, axis = clause.order or 1, grid.axes[1]
  local A = operator.difference(axis.points, k, axis.periodic)
  if clause.weights and #clause.weights ~= A.rows then
    check.fail("reg.tv: %d differences but %d weights", A.rows, #clause.weights)
  end
  local weights = grid.spacing(axis) ^ (1 - k) * (clause.weights or arrays.ones(A.rows))
  local kept = arrays.where(weights, 0)
  if #kept == A.rows then return { A = A, weights = weights, kills = #grid:exponents(k), loss = absolute.new() } end
  return { A = operator.take_rows(A, kept), weights = weights:take(kept), definite = false, loss = absolute.new() }
end

---@param grid GridBasis
---@param clause Clause
---@return Roughness
function variation.of_grid(grid, clause)
  local axes, volume, steps = grid.axes, 1, {}
  if #axes == 1 then return along_line(grid, clause) end
  if (clause.order or 1) ~= 1 or clause.weights then
    check.fail("reg.tv of a grid in %d dimensions takes no weights, and no order but 1", #axes)
  end
  for _, axis in ipairs(axes) do
    volume = volume * grid.spacing(axis)
  end
  for j, axis in ipairs(axes) do
    steps[j] = volume / grid.spacing(axis)
  end
  local A, nodes = variation.gradient(axes, steps)
  local image = #axes == 2
    and { rows = axes[1].points, cols = axes[2].points, steps = steps, periodic = axes[1].periodic or axes[2].periodic }
  return { A = A, labels = clause.loss.grouped and nodes or nil, kills = 1, image = image or nil }
end

return variation
