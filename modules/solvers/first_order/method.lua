-- The method for problems that are too large to factor. It only multiplies by their operators.
local Conjugate = require "solvers.first_order.conjugate"
local Fit = require "solvers.fit"
local MatrixFree = require "linalg.matrix_free"
local Splitting = require "solvers.first_order.splitting"
local arrays = require "linalg.arrays"
local clamp = require "base.clamp"
local copy = require "base.copy"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local response = require "solvers.first_order.response"

---@class FreeStage: Stage
---@field identity boolean whether A is
---@field squares boolean whether it is a sum of squares that the back end's transform diagonalizes
---@field variation? table for the loop over an image's total variation

---@class FirstOrder: Solver
---@field model Model
---@field terms Term[] with their rows as the atoms need them
---@field backend MatrixFree
---@field stages FreeStage[] without their atoms
---@field quadratic boolean whether every term is a sum of squares
---@field engine? Splitting|Conjugate as the last solve left it
local FirstOrder = require "base.class"()

-- The gap of a fit that is only to be scored. The objective itself is then within about a third of that.
local ROUGH = 1e-3

-- Some ten times the steps that deblurring and tomography take, to the default tolerance and to that gap.
local MOST_STEPS, MOST_ROUGH_STEPS = 20000, 2000

-- Kinks in both the loss and the regularizer can take ten times more again.
local UTMOST_STEPS = 500000

-- A transform treats all columns alike. Where one's squared norm is so many times their mean, scaling them does more.
local UNEVEN = 10

---Whether a penalty takes a vector's differences, and the data weigh its entries about evenly.
---@param model Model
---@param j integer
---@return boolean
local function is_signal(model, j)
  local differenced, squares = false, nil
  for _, term in ipairs(model.terms) do
    for _, piece in ipairs(term.pieces) do
      if piece.block == j and (piece.kills or 0) > 0 then differenced = true end
      if piece.block == j and term.role == "loss" then
        squares = arrays.plus(squares, operator.column_squares(piece.A, term.weights))
      end
    end
  end
  return differenced and (not squares or squares:max() <= UNEVEN * squares:mean())
end

---The image or signal that a block is, if its shape or an operator says so.
---@param model Model
---@param j integer
---@return Lattice?
local function lattice_of(model, j)
  local size, cols = model.blocks[j].size, model.blocks[j].cols
  local found = cols and { rows = size // cols, cols = cols, periodic = false }
  for _, term in ipairs(model.terms) do
    for _, piece in ipairs(term.pieces) do
      local own = piece.block == j and operator.lattice(piece.A)
      if own and own.rows * own.cols == size then return own end
      local image = piece.block == j and term.image
      if image then found = { rows = image.rows, cols = image.cols, periodic = false } end
    end
  end
  return found or is_signal(model, j) and { rows = size, cols = 1, periodic = false } or nil
end

---@param model Model
---@return FirstOrder?
function FirstOrder.accepts(model)
  if not model.iterates then return nil end
  local self = { model = model, terms = {}, stages = {}, quadratic = true }
  local shapes, offsets, size, slabs = {}, {}, 0, {}
  for j, block in ipairs(model.blocks) do
    shapes[j] = { size = block.size, lattice = lattice_of(model, j) }
    offsets[j] = size
    size = size + block.size
  end
  for k, term in ipairs(model.terms) do
    self.terms[k] = not term.loss.split and term.loss.arrange and term.loss.arrange(term) or term
    self.quadratic = self.quadratic and term:costs() and term.loss.quadratic or false
  end
  for k, term in ipairs(self.terms) do
    local placed = {}
    for i, piece in ipairs(term.pieces) do
      placed[i] = { piece.A, 0, offsets[piece.block] }
    end
    local A = operator.join(placed, #term.b, size)
    slabs[k] = { A = A, pieces = term.pieces, image = term.image, weights = self.quadratic and term.weights or nil }
    self.stages[k] = { A = A, b = term.b, role = term.role, sizes = operator.column_norms(A) }
    self.stages[k].identity = operator.is_identity(A)
  end
  self.backend = MatrixFree.new(slabs, shapes)
  for k, term in ipairs(self.terms) do
    self.stages[k].squares = self.backend.exact[k] and term:costs() and term.loss.quadratic and not term.weights
  end
  return setmetatable(self, FirstOrder)
end

---@param multipliers number[]
---@return FreeStage[]
function FirstOrder:staged(multipliers)
  local stages = {}
  for k, term in ipairs(self.terms) do
    local image, split, multiplier = term.image, term.loss.split, math.max(multipliers[k], arrays.TINY ^ 0.25)
    stages[k] = copy(self.stages[k], { atoms = split and split(multiplier, term) or term:atoms(multiplier) })
    if image and term.starts and #self.model.blocks == 1 then
      stages[k].variation = copy(image, { down = image.steps[1], across = image.steps[2], bound = multiplier })
    end
  end
  return stages
end

---@class RoughInverse
---@field back fun(r: Array): Array the unknowns that would give such values
---@field hidden fun(r: Array): Array what those leave of the values

---Of the main loss's operator, and the same for all multipliers: its adjoint over its symbol.
---@param ridge number what is added to that symbol
---@return RoughInverse? nil if no transform tells what the operator hides
function FirstOrder:inverse(ridge)
  local backend, k = self.backend, self.model.main
  local weights, factors, known = self.terms[k].weights, {}, false
  for j, block in ipairs(backend.blocks) do
    local symbol = backend:symbol({ [k] = weights and not self.quadratic and weights:mean() or 1 }, j)
    factors[j] = 1 / (symbol + ridge)
    known = known or block.lattice ~= nil
  end
  if not known then return nil end
  local function back(r) return backend:filtered(backend:pull(k, arrays.times(r, weights or 1)), factors) end
  return { back = back, hidden = function(r) return r - operator.apply(self.stages[k].A, back(r)) end }
end

---@return string
function FirstOrder:describe()
  local exact, transform = true, nil
  for k in ipairs(self.terms) do
    exact = exact and self.backend.covered[k]
  end
  for _, block in ipairs(self.backend.blocks) do
    transform = transform or block.lattice and (block.lattice.periodic and "Fourier" or "cosine")
  end
  local name = self.quadratic and "conjugate gradients" or "primal-dual splitting"
  if not transform then return name end
  return ("%s, %s by the %s transform"):format(name, exact and "diagonalized" or "preconditioned", transform)
end

---@param multipliers number[]
---@param tolerance number
---@param rough? boolean
---@return Fit
function FirstOrder:solve(multipliers, tolerance, rough)
  local stages, terms, model = self:staged(multipliers), self.terms, self.model
  local engine = self.engine and self.engine:moved(multipliers)
    or (self.quadratic and Conjugate or Splitting).new(self.backend, stages, multipliers)
  self.engine = engine
  if rough then tolerance = math.max(tolerance, ROUGH) end
  local most, utmost = rough and MOST_ROUGH_STEPS or MOST_STEPS, not rough and UTMOST_STEPS or nil
  ---@cast engine Splitting conjugate gradients take the same, but for the last
  local x, verdict, steps = engine:solve(stages, tolerance, most, utmost)
  local fit = { model = model, multipliers = multipliers, z = {}, residuals = {}, steps = steps }
  fit.solver = "first_order"
  for j, block in ipairs(self.backend.blocks) do
    fit.z[j] = arrays.rows(x, block.skip, block.size)
  end
  for k, term in ipairs(model.terms) do
    if stages[k].b == term.b then fit.residuals[k] = verdict.residuals[k] end
  end
  fit.verdict = copy(verdict, { residuals = false, pull = false })
  fit.infeasible = verdict.infeasible
  fit.why = self:describe()
  local function again(shaken) return (engine:moved(multipliers):solve(shaken, ROUGH, MOST_ROUGH_STEPS)) end
  local responded, rows = lazy(function() return response.of(again, stages, terms, x) end), model.rows
  fit.response = responded
  fit.inverse = function(ridge) return self:inverse(ridge) end
  fit.later_edf = function() return clamp(responded().edf, 0, math.min(rows, #x)) end
  fit.posterior = self.quadratic and response.posterior(self.backend, multipliers) or nil
  return Fit.new(fit)
end

return FirstOrder
