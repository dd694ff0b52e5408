-- Responses far from zero are measured from their level, where the problem has a constant that costs nothing. A solver
-- then has all its digits for what varies, and the certificate cannot take that for the rounding of an exact fit.
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local noise = require "losses.noise"
local operator = require "linalg.operator"

---A model whose block is measured from `size` times its constant.
---@class Levelled: StandIn
---@field block integer
---@field constant Array
---@field size number

local level = {}

-- Data lie far out at this many times their spread. Nearer, they cost the gap too few digits to matter.
local FAR = 1e4

-- The rounding of a long row, as a share of its terms.
local CANCELLED = 1e-13

---@param block Basis
---@return Array? the coefficients of its constant
local function constant_of(block)
  if block.smoother then return block.holds_constant and arrays.ones(block.size) or nil end
  if block.constant and block.constant > 0 then return arrays.marks(arrays.array { block.constant }, block.size) end
  if block.constant or block.dimension == 0 then return arrays.flat((block:polynomials(1))) end
  return nil
end

---A function's values are exactly 1 at its constant. Their rounding, times the level, would part tied data.
---@param image Array
---@return Array
local function whole(image)
  local signs = arrays.sign(image)
  return image + arrays.abs(signs - image):below(CANCELLED) * (signs - image)
end

---What a term's rows make of a block's constant.
---@param term Term
---@param j integer
---@param constant Array
---@return Array? nil if that is zero
local function image_of(term, j, constant)
  for _, piece in ipairs(term.pieces) do
    if piece.block == j and (piece.kills or 0) == 0 and not term.dual then
      local image = operator.apply(piece.A, constant)
      local terms = (operator.column_norms(piece.A) * constant):norm()
      if image:norm() > CANCELLED * terms then return whole(image) end
    end
  end
  return nil
end

---@param v Array
---@return number? its median, if it lies far out
local function far_median(v)
  if #v == 0 then return nil end
  local some = arrays.sample_of(v)
  local middle = some:median()
  return FAR * noise.spread(some) < math.abs(middle) and middle or nil
end

---@param model Model
---@param j integer the block
---@param data integer the term
---@param middle number of its data
---@return Levelled?
local function on_block(model, j, data, middle)
  local constant = constant_of(model.blocks[j])
  if not constant then return nil end
  local images = {}
  for k, term in ipairs(model.terms) do
    images[k] = image_of(term, j, constant)
    if images[k] and term.role == "penalty" then return nil end
  end
  if not images[data] then return nil end
  local some = arrays.sample_of(images[data])
  local unit = some:median()
  if FAR * arrays.abs(some - unit):median() >= math.abs(unit) then return nil end
  local size = middle / unit
  local start = model.purpose.start and copy(model.purpose.start)
  if start then start[j] = start[j] - size * constant end
  local function lowered(term, k) return images[k] and term:with { b = term.b - size * images[k] } or term end
  return { model = model:edited(lowered, { start = start }), block = j, constant = constant, size = size }
end

---@param model Model
---@return integer? the main loss, or an interpolant's first equality
local function data_of(model)
  if model.terms[model.main].role == "loss" then return model.main end
  for k, term in ipairs(model.terms) do
    if term.role == "equality" then return k end
  end
  return nil
end

---Least squares by a factor needs none of this: it refines its answer in extended precision.
---@param model Model
---@return Levelled|false
function level.stand_in(model)
  if model.quadratic and not model.iterates then return false end
  local data = data_of(model)
  local middle = data and far_median(model.terms[data].b)
  if not (data and middle) then return false end
  for j in ipairs(model.blocks) do
    local levelled = on_block(model, j, data, middle)
    if levelled then return levelled end
  end
  return false
end

---@param model Model
---@param levelled Levelled
---@param fit Fit
---@return Fit
function level.restored(model, levelled, fit)
  local j, z, natural = levelled.block, copy(fit.z), copy(fit.natural)
  z[j] = z[j] + levelled.size * levelled.constant
  local rbf = model.blocks[j].natural --[[@as RbfBasis]]
  if natural[j] then natural[j] = natural[j] + levelled.size * rbf:level() end
  return copy(fit, { model = model, z = z, natural = natural })
end

return level
