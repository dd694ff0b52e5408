-- The method for problems that are too large to factor. It only multiplies by their operators.
local Conjugate = require "solvers.first_order.conjugate"
local Covariance = require "linalg.covariance"
local Fit = require "solvers.fit"
local MatrixFree = require "linalg.matrix_free"
local Splitting = require "solvers.first_order.splitting"
local arrays = require "linalg.arrays"
local certificate = require "solvers.certificate"
local clamp = require "base.clamp"
local copy = require "base.copy"
local lazy = require "base.lazy"
local noise = require "losses.noise"
local note = require "base.note"
local operator = require "linalg.operator"

---@class FreeStage: Stage
---@field identity boolean whether A is
---@field squares boolean whether it is a sum of squares that the back end's transform diagonalizes
---@field variation? table for the loop over an image's total variation

---How a fit follows a little noise in its data.
---@class Response
---@field probe Array[] by loss, the noise, of variance 1 on a row of weight 1
---@field moved Array[] by loss, the change in the fitted values for each unit of it
---@field edf number

---@class FirstOrder: Solver
---@field model Model
---@field terms Term[] with their rows as the atoms need them
---@field backend MatrixFree
---@field stages FreeStage[] without their atoms
---@field quadratic boolean whether every term is a sum of squares
---@field engine? Splitting|Conjugate as the last solve left it
local FirstOrder = require "base.class"()

-- The gap of a fit that is only to be scored. The objective itself is then within about a third of that.
FirstOrder.ROUGH = 1e-3

-- A probe moves the data by this share of the residuals: little beside the noise, and much beside the solver's error.
local PROBE_SIZE = 0.3

-- Draws that estimate a posterior: as many as these numbers hold, within these limits; and the accuracy of each.
local DRAWN, FEWEST_DRAWS, MOST_DRAWS, DRAW_ACCURACY = 1 << 24, 50, 400, 1e-4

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
  return found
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
    self.stages[k] = { A = A, b = term.b, role = term.role, sizes = arrays.sqrt(operator.column_squares(A)) }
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

---@param term Term
---@return Array|number the noise of each row, if that of a row of weight 1 is 1
local function deviations(term)
  local variances = term.loss.family and term.loss.family.variance(term.labels) or 1
  return (variances / (term.weights or 1)) ^ 0.5
end

---By one fixed random probe: Ramani, Blu and Unser, "Monte-Carlo SURE".
---@param engine Splitting|Conjugate
---@param stages FreeStage[]
---@param terms Term[]
---@param x Array
---@return Response
local function response(engine, stages, terms, x)
  local rng, shaken, found = arrays.sampler(), copy(stages), { probe = {}, moved = {}, edf = 0 }
  local signs, size = {}, math.huge
  for k, term in ipairs(terms) do
    if term.role == "loss" then
      local r, spread = operator.apply(stages[k].A, x) - term.b, deviations(term) * arrays.ones(#term.b)
      signs[k] = arrays.sign(rng:uniform(#r) - 0.5) * arrays.sign(spread)
      found.probe[k] = signs[k] * spread
      local usual = noise.of(arrays.sample_of(r * arrays.reciprocal(spread)))
      size = math.min(size, PROBE_SIZE * math.max(usual, 1e-3 * noise.spread(arrays.sample_of(term.b)) / spread:mean()))
    end
  end
  for k, probe in pairs(found.probe) do
    shaken[k] = copy(stages[k], { b = stages[k].b + size * probe })
  end
  local other = engine:moved(engine.multipliers):solve(shaken, certificate.floors(shaken), FirstOrder.ROUGH)
  local change = (other - x) / size
  for k, probe in pairs(found.probe) do
    found.moved[k] = operator.apply(stages[k].A, change)
    found.edf = found.edf + (signs[k] * arrays.reciprocal(arrays.abs(probe))):dot(found.moved[k])
  end
  return found
end

---@param backend MatrixFree
---@param multipliers number[]
---@return fun(blocks: integer[], variance: number): Posterior
local function posterior_of(backend, multipliers)
  local root = lazy(function()
    local count, rng = math.floor(clamp(DRAWN // backend.size, FEWEST_DRAWS, MOST_DRAWS)), arrays.sampler()
    local draws = arrays.empty(backend.size, count)
    for i = 1, count do
      arrays.place(draws, backend:draw(multipliers, rng, DRAW_ACCURACY) / math.sqrt(count), 0, i - 1)
    end
    local sentence = "the problem is too large to factor, so its errors are estimated from %d draws, to about %.0f%%"
    note(sentence:format(count, 100 / math.sqrt(2 * count)))
    return draws
  end)
  return function(blocks, variance)
    local parts = {}
    for i, j in ipairs(blocks) do
      parts[i] = arrays.rows(root(), backend.blocks[j].skip, backend.blocks[j].size)
    end
    return { covariance = Covariance.new { root = arrays.stack(parts) }, variance = variance, krigings = {} }
  end
end

---A rough inverse of the main loss's operator, which is the same for all multipliers: its adjoint over its symbol.
---@param ridge number what is added to that symbol
---@return (fun(r: Array): Array)? nil if no transform tells what the operator hides
function FirstOrder:inverse(ridge)
  local backend, k = self.backend, self.model.main
  local weights, factors, known = self.terms[k].weights, {}, false
  for j, block in ipairs(backend.blocks) do
    local symbol = backend:symbol({ [k] = weights and not self.quadratic and weights:mean() or 1 }, j)
    factors[j] = 1 / (symbol + ridge)
    known = known or block.lattice ~= nil
  end
  if not known then return nil end
  return function(r) return backend:filtered(backend:pull(k, weights and weights * r or r), factors) end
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
  if rough then tolerance = math.max(tolerance, FirstOrder.ROUGH) end
  local x, verdict, steps = engine:solve(stages, certificate.floors(stages), tolerance)
  local fit = { model = model, multipliers = multipliers, z = {}, residuals = {}, steps = steps }
  fit.solver = "first_order"
  for j, block in ipairs(self.backend.blocks) do
    fit.z[j] = arrays.rows(x, block.skip, block.size)
  end
  for k, term in ipairs(model.terms) do
    if stages[k].b == term.b then fit.residuals[k] = verdict.residuals[k] end
  end
  fit.verdict = copy(verdict, { residuals = false, pull = false })
  fit.why = self:describe()
  local responded, rows = lazy(function() return response(engine, stages, terms, x) end), model.rows
  fit.response = responded
  fit.inverse = function(ridge) return self:inverse(ridge) end
  fit.later_edf = function() return clamp(responded().edf, 0, math.min(rows, #x)) end
  fit.posterior = self.quadratic and posterior_of(self.backend, multipliers) or nil
  return Fit.new(fit)
end

return FirstOrder
