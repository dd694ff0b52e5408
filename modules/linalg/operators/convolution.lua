-- The convolution of an image, stored by columns, with centred taps. A vector is an image of one column.
local Free = require "linalg.operators.free"
local arrays = require "linalg.arrays"
local check = require "base.check"
local copy = require "base.copy"
local lazy = require "base.lazy"
local operator = require "linalg.operator"
local patterns = require "linalg.patterns"
local transform = require "linalg.transform"

---@alias Edge "zero"|"periodic"|"reflect"

---@class Convolution: Free
---@field lattice Lattice
---@field taps Array
---@field edge Edge
---@field adjoint boolean
---@field planned fun(): { plan: userdata, spectrum: Array }
local Convolution = Free.class()

local EDGES = { zero = true, periodic = true, reflect = true }

-- A vector's convolution is kept as a band if it has at most so many taps, or entries; or both of the latter two.
local FEW_TAPS, FEW_ENTRIES, BAND_TAPS, BAND_ENTRIES = 64, 4e6, 256, 3e7

-- Products up to which an array is convolved directly, in a tenth of a second. That keeps zeros exact.
local DIRECT_WORK = 1e9

---@param n integer
---@return integer the least length from n on that FFTW is quick at
local function quick_length(n)
  local rest = n
  for _, prime in ipairs { 2, 3, 5 } do
    while rest % prime == 0 do
      rest = rest // prime
    end
  end
  if n == 1 or rest == 1 and n % 2 == 0 then return n end
  return quick_length(n + 1)
end

---@param v Array
---@param period integer
---@return Array
local function modulo(v, period) return v - period * arrays.floor(v / period) end

---@param n integer
---@param half integer
---@param edge Edge
---@return Operator the map that adds `half` values at each end of a vector
local function extension(n, half, edge)
  if edge == "zero" then return operator.placement(arrays.range(half + 1, half + n), n + 2 * half) end
  local at = modulo(arrays.range(1, n + 2 * half) - half - 1, edge == "periodic" and n or 2 * n)
  return operator.selection(1 + arrays.lesser(at, 2 * n - 1 - at), n)
end

---@param n integer
---@param taps Array
---@param edge Edge
---@return Operator the convolution of a vector
local function band(n, taps, edge)
  local backwards, half = taps:take(#taps + 1 - arrays.range(1, #taps)), #taps // 2
  if edge == "zero" then return patterns.stencil(n, n, backwards, -half) end
  return operator.compose(patterns.stencil(n, n + 2 * half, backwards), extension(n, half, edge))
end

---@param lattice Lattice
---@param taps Array
---@param edge Edge
---@return { plan: userdata, spectrum: Array }
local function planned(lattice, taps, edge)
  local lengths, places = {}, {}
  for axis, side in ipairs { "rows", "cols" } do
    local n, count = lattice[side], taps[side]
    lengths[axis] = edge == "periodic" and quick_length(n) == n and n or quick_length(n + count - 1)
    places[axis] = modulo(arrays.range(1, count) - count // 2 - 1, lengths[axis])
  end
  local rows, cols = lengths[1], lengths[2]
  local wrapped = arrays.accumulate(arrays.flat(taps), 1 + arrays.mesh(places[1], places[2]) * { 1, rows }, rows * cols)
  local spectrum = transform.forward(transform.plan(rows, cols, "zero"), wrapped)
  return { plan = transform.plan(lattice.rows, lattice.cols, edge, rows, cols), spectrum = spectrum }
end

---@param rows integer
---@param cols integer
---@param taps Array
---@param edge Edge
---@return Convolution
function Convolution.new(rows, cols, taps, edge)
  local lattice = { rows = rows, cols = cols, periodic = edge == "periodic" }
  local self = { rows = rows * cols, cols = rows * cols, lattice = lattice, taps = taps, edge = edge, adjoint = false }
  self.entries = 1.0 * self.rows * math.min(taps.rows, rows) * math.min(taps.cols, cols)
  self.planned = lazy(function() return planned(lattice, taps, edge) end)
  return setmetatable(self, Convolution)
end

---@param x Array
---@param transpose? boolean
---@return Array
function Convolution:product(x, transpose)
  local made = self.planned()
  return transform.convolve(made.plan, x, made.spectrum, self.adjoint ~= (transpose or false))
end

---@return Convolution
function Convolution:transposed() return copy(self, { adjoint = not self.adjoint }) end

---@param weights? Array
---@return Array
function Convolution:column_squares(weights)
  if not weights then return arrays.squares(self.taps) * arrays.ones(self.cols) end
  local squared = Convolution.new(self.lattice.rows, self.lattice.cols, self.taps ^ 2, self.edge)
  return arrays.abs(squared:product(weights, not self.adjoint))
end

---@return Operator
function Convolution:formed()
  local rows, cols, taps, parts = self.lattice.rows, self.lattice.cols, self.taps, {}
  local across = extension(cols, taps.cols // 2, self.edge)
  for j = 1, taps.cols do
    local shift = operator.take_rows(across, arrays.range(1, cols) + taps.cols - j)
    parts[j] = { operator.kronecker(shift, band(rows, taps:col(j), self.edge)), 0, 0 }
  end
  local A = operator.join(parts, self.rows, self.cols)
  return self.adjoint and operator.transpose(A) or A
end

---@param taps any
---@param options any
---@return Array, Edge
local function arguments(taps, options)
  local edge = check.options("convolve", options, { "edge" }).edge
  if edge ~= nil and not EDGES[edge] then
    check.fail('convolve: the edge is "zero", "periodic" or "reflect", not %s', check.describe(edge))
  end
  local meta = getmetatable(taps)
  if type(meta) == "table" and meta.__convolve then
    check.fail "convolve: the taps must be numbers; an expression goes first, as in convolve(v, taps)"
  end
  taps = arrays.array(taps)
  if taps.rows % 2 == 0 or taps.cols % 2 == 0 then
    local size = arrays.is_matrix(taps) and ("%d by %d"):format(taps.rows, taps.cols) or taps.rows
    check.fail("convolve: the taps need an odd length, to have a centre, but are %s; add a zero", size)
  end
  return taps, edge or "zero"
end

---The operator of `convolve` on an expression of this size.
---@param rows integer
---@param cols integer
---@param given any
---@param options any
---@return Operator
function Convolution.written(rows, cols, given, options)
  local taps, edge = arguments(given, options)
  if arrays.flaws(taps) then check.fail "convolve: the taps of an expression must be finite" end
  if cols == 1 and taps.cols > 1 then check.fail "convolve: a vector takes a vector of taps; reshape makes an image" end
  local A = Convolution.new(rows, cols, taps:copy(), edge)
  local banded = #taps <= FEW_TAPS or A.entries <= FEW_ENTRIES or #taps <= BAND_TAPS and A.entries <= BAND_ENTRIES
  return cols == 1 and banded and band(rows, arrays.flat(taps), edge) or A
end

---@param A Array
---@param taps Array
---@param edge Edge
---@return Array
local function directly(A, taps, edge)
  if edge == "zero" then return arrays.convolve(A, taps) end
  local above, before = taps.rows // 2, taps.cols // 2
  local taller = operator.apply(extension(A.rows, above, edge), arrays.reshape(A, A.rows, A.cols))
  local wider = operator.compose(taller, operator.transpose(extension(A.cols, before, edge)))
  return arrays.cut(arrays.convolve(wider, taps), above, before, A.rows, A.cols)
end

---`convolve` on an array. A transform would spread a missing value over all of it.
---@param a ArrayLike
---@param given any
---@param options any
---@return Array
function Convolution.of_array(a, given, options)
  local A, taps, edge = arrays.array(a), arguments(given, options)
  if A.rows * A.cols == 0 then return A:copy() end
  local C = Convolution.new(A.rows, A.cols, taps, edge)
  local result
  if C.entries <= DIRECT_WORK or arrays.flaws(A) or arrays.flaws(taps) then
    result = directly(A, taps, edge)
  else
    result = C:product(arrays.flat(A))
    if A:min() >= 0 and taps:min() >= 0 then result = arrays.positive_part(result) end
  end
  return arrays.reshape(result, A.rows, arrays.is_matrix(A) and A.cols or nil)
end

return Convolution
