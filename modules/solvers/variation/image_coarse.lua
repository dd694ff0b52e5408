-- An image's problem at half its size. Under a large lambda the tensions must build up across wide regions, which takes
-- steps in proportion to their width, so they start from those of the coarser image.
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local operator = require "linalg.operator"

local coarse = {}

---@param n integer
---@return Operator which gives each pixel of a line the value of its pair
local function pixels(n) return operator.selection(arrays.floor((arrays.range(1, n) + 1) / 2), (n + 1) // 2) end

---@param n integer
---@return Operator which gives the gap within a pair the mean of the gaps around it. The far edge gets nothing.
local function gaps(n)
  local i = arrays.range(1, n)
  local before = operator.selection(arrays.greater(arrays.floor(i / 2), 1), (n + 1) // 2, i:above(1))
  return operator.scale_rows(operator.join({ { before, 0, 0 }, { pixels(n), 0, 0 } }, n, before.cols), i:below(n) / 2)
end

---@param down Operator
---@param across Operator
---@param values Array flat
---@return Array
local function mapped(down, across, values)
  local columns = operator.apply(down, arrays.reshape(values, down.cols, across.cols))
  return arrays.flat(operator.dense(operator.compose(columns, operator.transpose(across))))
end

---Its variation counts half as much as the whole image's.
---@param image table as solvers.variation takes it, without costs
---@return table
function coarse.image(image)
  local down, across = operator.transpose(pixels(image.rows)), operator.transpose(pixels(image.cols))
  local weight = mapped(down, across, image.weight)
  local target = mapped(down, across, image.weight * image.target) * arrays.reciprocal(weight)
  return copy(image, { rows = down.rows, cols = across.rows, weight = weight / 2, target = target })
end

---@param image table
---@param z Array of the coarse image
---@param tension Array likewise
---@return Array z, Array tension
function coarse.refined(image, z, tension)
  local m, n = image.rows, image.cols
  local downward = operator.kronecker(gaps(m), operator.selection(arrays.array { 1, 2 }, 2, arrays.array { 1, 0 }))
  local sideways = operator.kronecker(pixels(m), operator.selection(arrays.array { 1, 2 }, 2, arrays.array { 0, 1 }))
  return mapped(pixels(m), pixels(n), z), mapped(downward, pixels(n), tension) + mapped(sideways, gaps(n), tension)
end

return coarse
