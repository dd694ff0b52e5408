-- An rbf function as its values at its centers, which is how the kernel back end sees it. Only rows at those
-- centers, and its smoothness, can be written in this block.
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local norm = require "losses.kernel_norm"
local operator = require "linalg.operator"

---@class DualBlock: Basis, KernelBlock
---@field natural RbfBasis
---@field Smoother table the class that solves its system
---@field sites Array the problem's
---@field last? { smoother: Smoother, omega: Array, centers: Array, many: boolean }
local Values = Basis.class "rbf"

-- Standard errors need the smoother's fit to the border's columns no closer than this.
local COLUMN_TOLERANCE = 1e-6

---@param rbf RbfBasis
---@param use Use
---@param Smoother table
---@return DualBlock
function Values.new(rbf, use, Smoother)
  local self = { natural = rbf, size = rbf.centers.rows, dimension = rbf.dimension, sites = use.sites }
  self.Smoother = Smoother
  self.holds_constant = rbf.polynomial.size > 0
  return setmetatable(self, Values)
end

---@param X Array some of the centers
---@param functional? Functional what they stand for
---@return Sparse
function Values:design(X, functional)
  local rbf, own = self.natural, self.natural.representers
  if own then
    local index = own:find(rbf.frame, own.of(X, functional))
    return operator.selection(index, self.size, 1 / own.factors:take(index))
  end
  if X == self.sites then return operator.selection(rbf.group, self.size) end
  local index = arrays.distinct(rbf.frame:places(arrays.stack { rbf.centers, X }))
  return operator.selection(arrays.rows(index, self.size, X.rows), self.size)
end

---The rows are the values themselves; the kernel's norm of them is left to the back end.
---@return Roughness
function Values:smoothness() return { A = operator.identity(self.size), loss = norm(self.natural), dual = true } end

---@return number
function Values:kernel_size() return self.natural:kernel_size() end

---The polynomials, which the norm leaves free.
---@return Array
function Values:free_values() return (self.natural:own_polynomial()) end

---@param z Array the function's own coefficients
---@param indices Array
---@return Array
function Values:at_centers(z, indices)
  local rbf, own = self.natural, self.natural.representers
  if not own then return rbf:values(z, rbf.centers:take(indices)) end
  return own:take(indices):rows_of(function(X, functional) return rbf:values(z, X, functional) end)
end

---A smoother on the centers that have a weight, and those centers in its order.
---@param Smoother table
---@param rbf RbfBasis
---@param omega Array
---@param use SmootherUse
---@param earlier? Smoother on all the centers
---@return Smoother, Array
local function smoother_on(Smoother, rbf, omega, use, earlier)
  local live = arrays.where(omega, 0)
  local weights = (omega:min() ~= 1 or omega:max() ~= 1) and omega:take(live) or nil
  local whole = #live == #omega
  local smoother = Smoother.new(whole and rbf or rbf:on_centers(live), weights, use, whole and earlier or nil)
  return smoother, live:take(smoother.order)
end

---Other data under the same weights find their smoother factored already.
---@param omega Array
---@param shape BackendShape
---@param passing boolean
---@return Smoother, Array centers
function Values:smoother(omega, shape, passing)
  -- Rows that are met exactly need no weights, and those of derivatives and integrals would only carry their units.
  if shape.interpolates and self.natural.representers then omega = arrays.sign(omega) end
  local last, many = self.last, shape.solves > 1 and not passing
  if last and last.many and many and arrays.largest(last.omega - omega) == 0 then return last.smoother, last.centers end
  local use = { tolerance = shape.tolerance, many = many, leverages = shape.leverages, rcond = shape.rcond }
  use.passing = passing
  local earlier = last and #last.centers == self.size and last.smoother or nil
  local smoother, centers = smoother_on(self.Smoother, self.natural, omega, use, earlier)
  self.last = { smoother = smoother, omega = omega, centers = centers, many = many }
  return smoother, centers
end

---What fits columns of data at the centers: it returns the coefficients and the values. It holds no factor meanwhile.
---@param omega Array
---@param lambda number
---@return fun(Y: Array): Array, Array
function Values:column_fitter(omega, lambda)
  local Smoother, rbf = self.Smoother, self.natural
  return function(Y)
    local coefficients, values = arrays.zeros(rbf.size, Y.cols), arrays.zeros(Y.rows, Y.cols)
    if Y.cols == 0 then return coefficients, values end
    local smoother, centers = smoother_on(Smoother, rbf, omega, { tolerance = COLUMN_TOLERANCE })
    local inverse, none = assert(smoother:at(lambda, true)), arrays.zeros(0)
    local border = { Y = arrays.zeros(#centers, 0), E = arrays.zeros(0, 0), solve = function() return none end }
    function border.correct(r) return inverse.apply(r), none end
    for j = 1, Y.cols do
      local smoothed = smoother:solve(inverse, border, Y:col(j):take(centers), none)
      arrays.place(coefficients, arrays.stack { arrays.accumulate(smoothed.c, centers, Y.rows), smoothed.d }, 0, j - 1)
      arrays.place(values, arrays.accumulate(smoothed.values, centers, Y.rows), 0, j - 1)
    end
    return coefficients, values
  end
end

return Values
