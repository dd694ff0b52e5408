-- The sum of the Euclidean norms of the rows that share a label; without labels, one norm.
local Cones = require "losses.atoms.cones"
local arrays = require "linalg.arrays"
local compress = require "linalg.compress"

local norm = {}

---@param r Array
---@param weights? Array
---@param labels? Array
---@return number
local function value(r, weights, labels)
  if weights then r = r * arrays.sqrt(weights) end
  if not labels then return r:norm() end
  -- Whole labels up to the number of rows, as an image's are, serve as they stand.
  local owner = arrays.stray_index(labels, #labels) and arrays.distinct(labels) or labels
  return arrays.sqrt(arrays.accumulate(r * r, owner, #owner > 0 and owner:max() or 0)):sum()
end

---The rows of each norm together, and their weights taken in. An image has two rows a pixel, in order already.
---@param term Term
---@return Term
local function arrange(term)
  local owner, first = term.labels, arrays.range(1, #term.b, 2)
  if not term.image then
    owner, first = arrays.distinct(term.labels or arrays.ones(#term.b))
  end
  ---@cast owner Array
  if #owner > 1 and arrays.diff(owner):min() < 0 then
    local order = arrays.order(owner)
    term = term:take(order)
    owner = owner:take(order)
    first = select(2, arrays.distinct(owner))
  end
  local plain = compress.weigh(term)
  return term:with {
    pieces = plain.pieces,
    b = plain.b,
    weights = false,
    labels = owner,
    starts = arrays.stack { first - 1, arrays.array { #owner } },
    image = not term.weights and term.image or false,
  }
end

---@return Loss
function norm.new()
  return {
    kind = "cone",
    grouped = true,
    value = value,
    score = arrays.squares,
    arrange = arrange,
    atoms = function(scale, term) return { Cones.new(scale[1], assert(term.starts), assert(term.labels)) } end,
    steepness = function(_, rows) return 1 / math.sqrt(rows) end,
  }
end

return norm
