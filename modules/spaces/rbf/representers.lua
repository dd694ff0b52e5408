-- What each center of an rbf stands for, where that is not always the value there: a derivative, or a mean over a box.
-- The function's terms are then the kernel under those functionals, and the best function of all for data on them is
-- among their sums (Kimeldorf and Wahba, 1971).
local Basis = require "spaces.basis"
local arrays = require "linalg.arrays"
local boxes = require "spaces.boxes"
local check = require "base.check"
local functionals = require "linalg.functionals"
local intervals = require "spaces.intervals"

---A row of each array for each center.
---@class Representers
---@field boxes Array both corners are the site, unless it is a mean
---@field orders Array by axis
---@field factors Array what makes each functional about as large as a value
---@field grouped? Kind[]
local Representers = require "base.class"()

---@param B Array
---@param orders Array
---@param factors Array
---@return Representers
function Representers.new(B, orders, factors)
  return setmetatable({ boxes = B, orders = orders, factors = factors }, Representers)
end

---@param X Array
---@param functional? Functional
---@return Representers
function Representers.of(X, functional)
  local B = functional == functionals.MEANS and X or arrays.beside { X, X }
  local orders = arrays.zeros(X.rows, B.cols // 2)
  for axis, order in ipairs(functional or {}) do
    arrays.place(orders, order * arrays.ones(X.rows), 0, axis - 1)
  end
  return Representers.new(B, orders, arrays.ones(X.rows))
end

---@param list Representers[]
---@return Representers
local function stacked(list)
  local B, orders, factors = {}, {}, {}
  for i, some in ipairs(list) do
    B[i] = some.boxes
    orders[i] = some.orders
    factors[i] = some.factors
  end
  return Representers.new(arrays.stack(B), arrays.stack(orders), arrays.stack(factors))
end

---@param indices Array
---@return Representers
function Representers:take(indices)
  return Representers.new(self.boxes:take(indices), self.orders:take(indices), self.factors:take(indices))
end

---These, and then the values at some sites.
---@param X Array
---@return Representers
function Representers:with_values(X) return stacked { self, Representers.of(X) } end

---@return Array the sites, and the middles of the boxes
function Representers:centers()
  local low, high = boxes.corners(self.boxes)
  return low + (high - low) / 2
end

---@return Array 1 for each mean, else 0
function Representers:spread()
  local low, high = boxes.corners(self.boxes)
  return arrays.sign(arrays.abs(high - low) * arrays.ones(low.cols))
end

---@return integer that of its highest derivative
function Representers:order() return math.floor((self.orders * arrays.ones(self.orders.cols)):max()) end

---@return Kind[]
function Representers:kinds()
  if self.grouped then return self.grouped end
  local spread, kinds = self:spread(), {}
  local group, first = arrays.distinct(arrays.beside { self.orders, spread })
  for number, row in ipairs(first) do
    local rows = arrays.where(group, number - 1, number)
    local kind = { rows = rows, factors = self.factors:take(rows), sites = self.boxes:take(rows) }
    if spread[row] > 0 then
      kind.functional = functionals.MEANS
    else
      kind.sites = boxes.corners(kind.sites)
      kind.functional = functionals.derivative(self.orders:row(row))
    end
    kinds[number] = kind
  end
  self.grouped = kinds
  return kinds
end

---Rows that are equal where the functionals are. Only a value is the same however its place on a sphere is written.
---@param frame Frame
---@return Array
function Representers:keys(frame)
  local other = arrays.sign(self:spread() + arrays.row_products(self.orders))
  return arrays.beside { frame:places(self:centers()), arrays.scale_rows(self.boxes, other) + 0, self.orders }
end

---Where some functionals stand among these, all of which must.
---@param frame Frame
---@param wanted Representers
---@return Array
function Representers:find(frame, wanted)
  local index = arrays.distinct(stacked({ self, wanted }):keys(frame))
  return arrays.rows(index, #self.factors, #wanted.factors)
end

---What a basis makes of each.
---@param design fun(X: Array, functional?: Functional): Array
---@return Array
function Representers:rows_of(design)
  local blocks, rows = {}, {}
  for i, kind in ipairs(self:kinds()) do
    blocks[i] = arrays.scale_rows(design(kind.sites, kind.functional), kind.factors)
    rows[i] = kind.rows
  end
  return arrays.stack(blocks):take(arrays.order(arrays.stack(rows)))
end

---@param kernel Kernel
---@param order integer
---@param who string
local function refuse_rough(kernel, order, who)
  if not kernel.profile then
    check.fail("%s: under kernel.custom a derivative cannot be fitted to data; use a built-in kernel", who)
  end
  local sentence = "%s: %s is too rough for a derivative of order %d as data: a spike of no cost would meet it. Use a "
    .. "smoother kernel, such as kernel.polyharmonic(%d) or %s"
  check.fail(sentence, who, kernel, order, 2 * order + 1, order > 2 and "kernel.gaussian()" or "kernel.matern(5 / 2)")
end

---The functionals that one use of the function calls for. Where the kernel has no term for them, values stand in,
---unless they are data.
---@param placed { term: Term, part: PlacedPart, sites: Array }
---@param kernel Kernel
---@param who string
---@return Representers
local function called_for(placed, kernel, who)
  local part, is_data = placed.part, placed.term.role == "loss" or placed.term.role == "equality"
  if intervals.is(part) then
    local d = part.sites.cols
    if kernel:integrates(d) then return Representers.of(intervals.boxes(part), functionals.MEANS) end
    if is_data and d > 1 then
      local sentence =
        "%s: integrals as data need a built-in kernel in at most 4 dimensions, or else the option centers"
      check.fail(sentence, who)
    end
    return Representers.of(placed.sites)
  end
  local order = functionals.order(part.derivative)
  if 2 * order <= kernel.smooth then return Representers.of(placed.sites, part.derivative) end
  if is_data then refuse_rough(kernel, order, who) end
  return Representers.of(placed.sites)
end

---The distinct functionals that a problem takes, and which of them each of its rows is; nil if all are values.
---@param use Use
---@param kernel Kernel
---@param frame Frame
---@return Representers?, Array? group
function Representers.taken_by(use, kernel, frame)
  local list, plain = {}, true
  for _, placed in ipairs(use.basis_parts) do
    plain = plain and not placed.part.derivative
  end
  if plain then return nil end
  for i, placed in ipairs(use.basis_parts) do
    list[i] = called_for(placed, kernel, use.who)
  end
  local all = stacked(list)
  if all:order() == 0 and all:spread():max() == 0 then return nil end
  local group, first = arrays.distinct(all:keys(frame))
  return all:take(first), group
end

---The same with each derivative taken over half the sites' range, which frees the matrix of the user's units.
---A penalty on the coefficients would see that, and so leaves them as they are.
---@param use Use
---@return Representers
function Representers:balanced(use)
  if #use.penalties > 0 and not Basis.only_smoothness(use, 0) then return self end
  local _, half = Basis.extent(use.sites)
  local lengths = arrays.filled(1 / half, 1) -- their inverses, which are 0 along an axis without a range
  return Representers.new(self.boxes, self.orders, arrays.exp(-(self.orders * arrays.log(lengths))))
end

---@return string such as "12 values and 24 derivatives"
function Representers:describe()
  local means, derivatives = self:spread():sum(), arrays.sign(arrays.row_products(self.orders)):sum()
  local counts, words = { #self.factors - means - derivatives, derivatives, means }, {}
  for i, noun in ipairs { "value", "derivative", "integral" } do
    if counts[i] > 0 then table.insert(words, ("%d %s%s"):format(counts[i], noun, counts[i] == 1 and "" or "s")) end
  end
  return table.concat(words, ", ")
end

return Representers
