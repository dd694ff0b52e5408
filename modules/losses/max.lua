-- max |w r|, which is the least t with -t <= w r <= t.
local Peak = require "losses.atoms.peak"
local absolute = require "losses.absolute"
local arrays = require "linalg.arrays"
local compress = require "linalg.compress"
local constraint = require "losses.constraint"
local operator = require "linalg.operator"

local max = {}

---@param term Term
---@param block integer t's
---@return Term[]
local function epigraph(term, block)
  local list, rows = {}, compress.scaled(term, term.weights or 1)
  for i, side in ipairs { { "at_most", -1 }, { "at_least", 1 } } do
    local pieces = { table.unpack(rows.pieces) }
    pieces[#pieces + 1] = { block = block, A = side[2] * arrays.ones(#term.b, 1) }
    local bound = { role = "bound", loss = constraint(side[1]), pieces = pieces, b = rows.b, weights = false }
    bound.holds_data = term.role == "loss"
    bound.definite = true
    list[i] = term:with(bound)
  end
  local t = { { block = block, A = operator.identity(1) } }
  local cost = { role = "cost", loss = absolute.new(), pieces = t, b = arrays.zeros(1), weights = false }
  cost.definite = true
  list[3] = term:with(cost)
  return list
end

---@return Loss
function max.new()
  return {
    kind = "max",
    value = function(r, weights) return arrays.largest(weights and weights * r or r) end,
    score = arrays.squares,
    epigraph = epigraph,
    split = function(multiplier, term) return { Peak.new(multiplier, term.weights or arrays.ones(#term.b)) } end,
    steepness = function(_, rows) return 1 / math.sqrt(rows) end,
  }
end

return max
