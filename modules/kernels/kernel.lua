-- A radial function G(r), conditionally positive definite of some order.
local arity = require "base.arity"
local arrays = require "linalg.arrays"
local check = require "base.check"
local dense = require "linalg.dense"
local native = require "kernels.native"

---@class Kernel
---@field name string its constructor in `kernel`
---@field order integer
---@field profile? string the C function that computes it
---@field power? integer
---@field nu? number
---@field width? number nil while it is still to be tuned
---@field has_width? boolean
---@field auto? Auto what stands for the width
---@field smooth number how many derivatives G(|x|) has at 0
---@field reach? number the widths beyond which it is 0 to rounding
---@field compact? boolean whether it ends there with a kink
---@field dimensions? integer the most that it is definite in
---@field in_dimension? fun(d: integer): Kernel for a kernel that depends on the dimension
local Kernel = require "base.class" "a kernel"

-- As in functionals.h: each further axis multiplies the nodes of a rule by six or more.
local MOST_BOX_AXES = 4

-- The entries of a kernel's matrix that are made at once, and the fewest rows for which a product with them is quick.
local BLOCK, FEWEST_ROWS = 1 << 21, 256

---@param fields table
---@return Kernel
function Kernel.new(fields) return setmetatable(fields, Kernel) end

---@param value any
---@return boolean
function Kernel.is(value) return getmetatable(value) == Kernel end

---@return Kernel
function Kernel:copy()
  local copy = {}
  for key, value in pairs(self) do
    copy[key] = value
  end
  return Kernel.new(copy)
end

---The kernel as it is used in d dimensions, with this width if it has none yet.
---@param d integer
---@param width? number
---@return Kernel
function Kernel:resolve(d, width)
  if self.in_dimension then return self.in_dimension(d) end
  if d > (self.dimensions or d) then
    check.fail("%s is positive definite in up to %d dimensions, and the sites have %d", self, self.dimensions, d)
  end
  if self.width or not self.has_width then return self end
  if not width then check.fail("%s has no width yet: give one, or let a fit tune it", self) end
  local copy = self:copy()
  copy.width = width
  return copy
end

---@param r Array
---@return Array
function Kernel:values(r) return native.values(self, r) end

---G(|X_i - Y_j|). Given a square matrix to fill, only its lower triangle need be written.
---@param X Array
---@param Y Array
---@param lower? Array
---@return Array
function Kernel:pairs(X, Y, lower) return native.matrix(self, X, Y, lower) end

---sum_j c_j G(|X_i - C_j|), or its gradient.
---@param X Array
---@param C Array
---@param c Array
---@param gradient? boolean
---@return Array
function Kernel:sum(X, C, c, gradient) return native.sum(self, X, C, c, gradient) end

---The same for many columns of c, by blocks of the kernel's matrix.
---@param X Array
---@param C Array
---@param c Array
---@return Array
function Kernel:sums(X, C, c)
  local sums, step = arrays.empty(X.rows, c.cols), math.max(BLOCK // C.rows, FEWEST_ROWS)
  for skip = 0, X.rows - 1, step do
    local block = self:pairs(C, arrays.rows(X, skip, math.min(step, X.rows - skip)))
    arrays.place(sums, dense.product(block, c, true), skip, 0)
  end
  return sums
end

---The matrix of x_i - y_j.
---@param x Array
---@param y Array
---@return Array
function Kernel.gaps(x, y) return arrays.scale_columns(arrays.take_columns(x, arrays.ones(#y)), arrays.ones(#y), y) end

---@param d integer
---@return boolean whether its means over boxes in that many dimensions are at hand
function Kernel:integrates(d) return self.profile ~= nil and d <= MOST_BOX_AXES end

---L with G = L L' to rounding on the sites, if one has at most `most` columns. The attempt is dropped early where
---the remainder falls too slowly for that.
---@param X Array
---@param most integer
---@param only_pivots? boolean whether to give the sites whose columns span L instead
---@return Array?
function Kernel:low_rank(X, most, only_pivots)
  if self.order > 0 or self.smooth < 4 then return nil end
  most = math.min(most, math.max(100000000 // X.rows, 1)) -- a gigabyte
  local tolerance, remainder, rank, L = 1e-14, arrays.ones(X.rows), 0, arrays.empty(X.rows, 0)
  local pivots = arrays.zeros(most)
  repeat
    L = arrays.place(arrays.empty(X.rows, math.min(math.max(2 * rank, 64), most)), L, 0, 0)
    rank = native.low_rank(self, X, tolerance, L, remainder, rank, pivots)
    local progress = math.log(math.max(remainder:max(), tolerance)) / math.log(tolerance)
    if progress >= 1 then return only_pivots and arrays.rows(pivots, 0, rank) or arrays.cut(L, 0, 0, X.rows, rank) end
  until rank == most or (rank > most / 8 and progress < 0.6 * rank / most)
  return nil
end

---A fast sum at the centers themselves, in up to three dimensions, planned for about that many uses.
---@param C Array
---@param uses number
---@param fewer integer degrees by which its series fall short of the full order; each costs a factor of 4 in accuracy
---@return fun(c: Array): Array
function Kernel:summer(C, uses, fewer)
  local plan = native.plan(self, C, uses, fewer)
  return function(c) return native.planned_sum(plan, c) end
end

---@param X ArrayLike
---@param Y? ArrayLike
---@return Array
function Kernel:matrix(X, Y)
  if not Kernel.is(self) then check.fail "call a kernel's matrix with a colon: k:matrix(X)" end
  X = arrays.array(X)
  Y = Y and arrays.array(Y) or X
  if X.cols ~= Y.cols then check.fail("matrix: sites in %d dimensions beside sites in %d", X.cols, Y.cols) end
  return self:resolve(X.cols):pairs(X, Y)
end

---@param r number|ArrayLike
---@return number|Array
function Kernel:__call(r)
  if self.in_dimension then check.fail("%s depends on the dimension: use its :matrix(X)", self) end
  if type(r) == "number" then return self:resolve(1):values(arrays.array { r })[1] end
  return self:resolve(1):values(arrays.array(r))
end

---@return string
function Kernel:__tostring()
  local shown = {}
  for _, value in ipairs { self.nu or self.name ~= "thin_plate" and self.power or false, self.width or false } do
    shown[#shown + 1] = value and ("%.6g"):format(value) or nil
  end
  return ("kernel.%s(%s)"):format(self.name, self.in_dimension and self.order or table.concat(shown, ", "))
end

return arity.guard("a kernel", Kernel)
