-- A basis is a space once a problem has fixed its knots, centers or range. This is what every basis offers.
local arrays = require "linalg.arrays"
local check = require "base.check"
local functionals = require "linalg.functionals"
local operator = require "linalg.operator"

---How a problem uses an unknown function.
---@class Use
---@field sites Array every site, a row each
---@field basis_sites Array those that get a knot or a center; the same array if all do
---@field shaped? boolean whether its shape is bound
---@field penalties Clause[] regularizers of the function itself, with a positive multiplier
---@field penalized? boolean whether any regularizer involves it
---@field parts { term: Term, part: PlacedPart, sites: Array }[] where it is used, in the order of the sites
---@field basis_parts { term: Term, part: PlacedPart, sites: Array }[] those whose sites are the `basis_sites`
---@field single boolean whether it falls short of `pointwise` only in rows that take one derivative or integral each
---@field pointwise boolean whether each row, but for equalities, takes one of its values under a loss that is a sum
---@field plain_equalities boolean whether the equalities do too
---@field together boolean whether the sites were written as one matrix
---@field axis? integer for a factor of a product, which of the written coordinates its sites are
---@field cache table for what a space finds out about the sites
---@field who string and the rest is true of the whole problem
---@field solver? string the one that the user forces
---@field additive boolean whether it has other functions
---@field autos integer how many it leaves open
---@field quadratic boolean whether every term is
---@field smooth boolean whether every term is quadratic, or else smooth
---@field bounded boolean whether a term has a bound
---@field losses integer terms
---@field equalities integer rows
---@field folds? boolean whether its rule holds out folds
---@field leverages? boolean whether its rule asks for leverages

---What tuning has chosen for one unknown.
---@class BasisSetting
---@field resolution? Resolution
---@field parameters? number[]

---The rows of a regularizer, whose value is the weighted sum of their squares.
---@class Roughness
---@field A Operator
---@field weights? Array
---@field labels? Array by row, its norm
---@field b? Array what a constraint compares the rows with
---@field image? table
---@field loss? Loss in place of the term's own
---@field dual? boolean whether that is a kernel's norm
---@field coefficients? Array which of the user's coefficients each row is, where that is no entry of z
---@field kills? integer how many columns of the basis's `polynomials` are its null space
---@field logdet? number of the rows' Gram matrix off that space, where parameters change it
---@field spectrum? AxisSpectrum
---@field definite? boolean false if it may also vanish elsewhere, other than on columns that it leaves out

---@class Basis: Block
---@field kind string the space's name
---@field design fun(self: Basis, X: Array, functional?: Functional, extended?: boolean): Operator, Array?
---@field integrates? boolean whether that takes means over boxes; those of any other come from its values
---@field cols? integer if its coefficients are an image
---@field finite? boolean whether it is finite at any finite site
---@field periods? table<integer, number> by axis
---@field labels? table<integer, Labels> by axis, where a coordinate is labels
---@field smoothness? fun(self: Basis, k?: integer): Roughness
---@field nullity? fun(self: Basis): integer how many of its `polynomials` a smoothness can leave free
---@field shape? fun(self: Basis, order: integer, axis?: integer): Operator rows that bound a derivative everywhere
---@field first_coefficient? integer the one of the user's that `ridge` starts at, where its rows are no entries of z
---@field with_zeros? fun(self: Basis, columns: Array): Basis the same, with those coefficients read as 0
---@field rounding? fun(self: Basis, z: Array): number how far rounding the coefficients may move the function
---@field saved? fun(self: Basis): table
---@field label? fun(self: Basis, i: integer): string what the user's i-th coefficient multiplies, if that can be said
---@field note? string for the user
---@field stands_in? boolean for another block, while lambda is searched for
---@field finer? fun(self: Basis, evidence: Evidence): Resolution?, string?, boolean? where it could be finer:
---what it wants next; or else a note, and whether it stops short
---@field available? integer the most that it could grow to
---@field hides? fun(self: Basis, use: Use, pulls: Array): boolean whether other parameters might fit what is left
---@field forms? fun(self: Basis, use: Use, border: integer): function[] what makes the blocks that may stand for it
---@field natural? Basis for such a block, the basis that it stands for
---@field expansion? fun(self: Basis, z: Array): Array that basis's coefficients, where no `transform` gives them
---@field nodal? Basis whose coefficients a posterior is of, if not this one's
---@field holds_constant? boolean whether that has a constant, though the block has no column for it
---@field remainder? fun(self: Basis): (fun(scale: number): Kriging)? the part of the posterior beyond the block's span
---@field tolerance? number in place of the problem's default
---@field solver? string the name that a solution is to give, with its `method` and a `remark`
---@field method? string
---@field remark? string
local Basis = {}

-- Entries of a dense design that are made at once.
local BATCH = 1 << 20

-- Rows below which a batch costs more in calls than in numbers.
local FEWEST_ROWS = 64

---A class of bases that inherits the defaults below.
---@param kind string
---@return any
function Basis.class(kind)
  local class = require "base.class"()
  for name, method in pairs(Basis) do
    class[name] = method
  end
  class.kind = kind
  return class
end

---Calls `rows` on the sites a batch at a time, and stacks what it returns.
---@param X Array
---@param width integer numbers of working space for each site
---@param rows fun(X: Array): Array
---@return Array
function Basis.in_batches(X, width, rows)
  local step = math.max(BATCH // math.max(width, 1), FEWEST_ROWS)
  if X.rows <= step then return rows(X) end
  local out
  for skip = 0, X.rows - 1, step do
    local part = rows(arrays.rows(X, skip, math.min(step, X.rows - skip)))
    out = out or arrays.empty(X.rows, arrays.is_matrix(part) and part.cols or nil)
    arrays.place(out, part, skip, 0)
  end
  return out
end

---The sites, with those at which the function has no value missing.
---@param X Array
---@return Array
function Basis:within(X)
  for axis, labels in pairs(self.labels or {}) do
    X = labels:without_deleted(X, axis)
  end
  return X
end

---In words, for a printout.
---@param _place fun(value: number, axis: integer): string writes a coordinate
---@return string
function Basis:describe(_place)
  return ("%s, %d coefficient%s"):format(self.kind, self.size, self.size == 1 and "" or "s")
end

---What a printout calls a coordinate that has no name.
---@param axis integer
---@return string
function Basis:letter(axis) return self.dimension > 3 and "x" .. axis or ("xyz"):sub(axis, axis) end

---Numbers in one row of the design.
---@return integer
function Basis:row_cost() return self.size end

---What a functional makes of the function with coefficients z.
---@param z Array
---@param X Array
---@param functional? Functional
---@return Array
function Basis:values(z, X, functional)
  return Basis.in_batches(
    X,
    self:row_cost(),
    function(rows) return operator.apply(self:design(rows, functional), z) end
  )
end

---@param z Array
---@param X Array
---@return Array
function Basis:gradient(z, X)
  local columns = {}
  for axis = 1, self.dimension do
    local labelled = self.labels and self.labels[axis]
    columns[axis] = labelled and 0 / arrays.zeros(X.rows) or self:values(z, X, functionals.along(axis, self.dimension))
  end
  return arrays.beside(columns)
end

---The coefficients as the user sees them.
---@param z Array
---@param _low? Array what rounding took from z
---@return Array
function Basis:coefficients(z, _low) return z:copy() end -- luacheck: ignore self

---The coefficients without the constant.
---@return Roughness
function Basis:ridge()
  local all = arrays.range(1, self.size)
  return {
    A = operator.selection(
      (self.constant or 0) > 0 and arrays.others(arrays.array { self.constant }, #all) or all,
      #all
    ),
  }
end

---@param kind "ridge"|"smoothness"
---@param k? integer
---@return Roughness
function Basis:roughness(kind, k) return self[kind](self, k) end

---The value of a regularizer.
---@param z Array
---@param kind "ridge"|"smoothness"
---@param k? integer
---@return number
function Basis:penalty(z, kind, k)
  local rows = self:roughness(kind, k)
  return arrays.squares(operator.apply(rows.A, z), rows.weights)
end

---Where along an axis the function is not smooth, or changes its scale: quadrature splits there.
---@param _axis integer
---@return Array
function Basis:breaks(_axis) return arrays.zeros(0) end -- luacheck: ignore self

---Its degree between those breaks, if it is a polynomial there.
---@return integer?
function Basis:piece_degree() return nil end -- luacheck: ignore self

---The largest magnitude that a coordinate can have.
---@param _axis integer
---@return number
function Basis:farthest(_axis) return math.huge end -- luacheck: ignore self

---Sites whose box is the range that it was made for, if it remembers one.
---@return Array?
function Basis:covers() return nil end -- luacheck: ignore self

---The midpoint and half-width of each coordinate's range, and the sites' rounding relative to it. A range that is
---only rounding counts as none, and gets an infinite half-width.
---@param X Array
---@return Array center, Array half, number noise
function Basis.extent(X) return Basis.extent_between(arrays.column_ranges(X)) end

---The same, from the ends of the ranges.
---@param low Array
---@param high Array
---@return Array center, Array half, number noise
function Basis.extent_between(low, high)
  local center, half, noise = low / 2 + high / 2, high / 2 - low / 2, 0
  for k = 1, #half do
    local rounding = arrays.EPSILON * math.abs(center[k])
    if half[k] <= 2 * rounding then half[k] = math.huge end
    noise = math.max(noise, rounding / half[k])
  end
  return center, half, noise
end

---The order of a function's smoothness, if nothing else regularizes it: its basis is then no part of the problem.
---@param use Use
---@param usual integer the order that one left out stands for
---@return integer?
function Basis.only_smoothness(use, usual)
  local order
  for _, penalty in ipairs(use.penalties) do
    if not penalty.smooths then return nil end
    order = math.max(order or 0, penalty.order or usual)
  end
  return order
end

---@param use Use
---@param kind string
function Basis.need_one_dimension(use, kind)
  if use.sites.cols ~= 1 then
    check.fail("space.%s takes sites in 1 dimension, and these have %d; space.rbf takes any", kind, use.sites.cols)
  end
end

return Basis
