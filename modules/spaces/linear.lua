-- f(x) = b + w'x. With an intercept the columns are centred, which keeps the digits of sites far from the origin.
-- A coordinate of texts stands for a column of 0 and 1 for each of its labels but the first.
local Basis = require "spaces.basis"
local Labels = require "spaces.labels"
local arrays = require "linalg.arrays"
local check = require "base.check"
local codes = require "data.codes"
local functionals = require "linalg.functionals"
local copy = require "base.copy"
local operator = require "linalg.operator"

---@class LinearBasis: Basis
---@field center Array
---@field live Array 0 for a constant column beside an intercept, else 1
---@field spread? Array what a regularizer multiplies each weight by
---@field sparse? boolean whether it was fitted at the rows of a sparse matrix
---@field names? string[] of the coordinates
---@field whole? integer the coordinate that keeps its first label too, for want of an intercept
local Linear = Basis.class "linear"
Linear.finite = true
Linear.regularizers = { ridge = true }

-- Cells that tell whether a column of text is mostly numbers or dates.
local SAMPLED = 200

---The coordinates, before their columns are known.
---@param dimension integer
---@param labels table<integer, Labels>
---@param intercept boolean
---@return LinearBasis
local function new(dimension, labels, intercept)
  local self = setmetatable({ dimension = dimension, constant = intercept and 1 or nil }, Linear)
  self.labels = next(labels) and labels or nil
  self.size = dimension + (self.constant or 0)
  for axis = 1, self.labels and dimension or 0 do
    if labels[axis] then
      self.whole = not intercept and (self.whole or axis) or nil
      self.size = self.size + self:width(axis) - 1
    end
  end
  return self
end

---How many columns a coordinate stands for.
---@param axis integer
---@return integer
function Linear:width(axis)
  local labels = self.labels and self.labels[axis]
  if not labels then return 1 end
  return axis == self.whole and labels.count or labels.count - 1
end

---The place among the weights of a coordinate's first column.
---@param axis integer
---@return integer
function Linear:first_column(axis)
  if not self.labels then return axis end
  local column = 1
  for before = 1, axis - 1 do
    column = column + self:width(before)
  end
  return column
end

---@param X Array
---@return Array a column for each weight
function Linear:columns(X)
  if not self.labels then return X end
  local columns = {}
  for axis = 1, self.dimension do
    local labels, width = self.labels[axis], self:width(axis)
    columns[axis] = X:col(axis)
    if labels then
      columns[axis] = operator.dense(operator.columns(labels:indicators(columns[axis]), labels.count - width, width))
    end
  end
  return arrays.beside(columns)
end

---Text is labels, unless most of it is numbers or dates: then the rest is a fault in the data.
---@param _options table
---@param _axis integer
---@param texts string[]
---@return boolean
function Linear.takes_text(_options, _axis, texts)
  local dialect, lead = { separator = ";", missing = {} }, 0
  for _, row in ipairs(arrays.spread(#texts, math.min(#texts, SAMPLED))) do
    local cell = { texts[row] }
    if arrays.find_cell(cell, dialect, arrays.cell.TEXT) then
      lead = lead + 1
    elseif not arrays.find_cell(cell, dialect, arrays.cell.EMPTY + arrays.cell.MISSING) then
      lead = lead - 1
    end
  end
  return lead >= 0
end

---@param options? table
---@return table
function Linear.options(options)
  options = check.options("space.linear", options, { "intercept", "standardize" })
  return {
    intercept = check.boolean("space.linear", "intercept", options.intercept, true),
    standardize = check.boolean("space.linear", "standardize", options.standardize, false),
  }
end

---The values at the rows of a sparse matrix, which is never made dense: the value at the origin, plus the matrix times
---the weights.
---@param S Sparse
---@param intercept boolean
---@param fields table of each part
---@return Part[]
function Linear.at_sparse(S, intercept, fields)
  local skip = intercept and 1 or 0
  local weights = copy(fields, { map = operator.join({ { S, 0, skip } }, S.rows, skip + S.cols) })
  local origin = copy(fields, { sites = arrays.zeros(1, S.cols), map = operator.selection(arrays.ones(S.rows), 1) })
  return { weights, origin }
end

---Centring would fill a sparse matrix, so its columns stay as they are.
---@param options table
---@param S Operator the sites, after a column for any intercept
---@param dimension integer
---@return LinearBasis
local function on_sparse(options, S, dimension)
  local self = new(dimension, {}, options.intercept)
  self.sparse = true
  self.center = arrays.zeros(dimension)
  self.live = arrays.ones(dimension)
  self.noise = 0
  if options.standardize then
    local mean = self:weights(operator.apply(S, arrays.ones(S.rows), true)) / S.rows
    self.spread = arrays.sqrt(arrays.positive_part(self:weights(operator.column_squares(S)) / S.rows - mean ^ 2))
  end
  return self
end

---@param options table
---@param use Use
---@return LinearBasis
function Linear.bind(options, use)
  local sparse = {}
  for _, placed in ipairs(use.parts) do
    if not placed.sites then sparse[#sparse + 1] = placed.part.map end
  end
  if sparse[1] then return on_sparse(options, operator.stack(sparse), use.sites.cols) end
  local labels, low, high = {}, arrays.column_ranges(use.sites)
  for axis, least in ipairs(low) do
    if codes.text(least) then labels[axis] = Labels.of(use, axis) end
  end
  local self = new(use.sites.cols, labels, options.intercept)
  local X = self:columns(use.sites)
  if X.cols == 0 then check.fail("%s: the sites of space.linear are all one label, so it has no weight", use.who) end
  if self.labels then
    low, high = arrays.column_ranges(X)
  end
  local _, half, noise = Basis.extent_between(low, high)
  local mean, varies = operator.apply(X, arrays.ones(X.rows), true) / X.rows, arrays.sign(1 / half)
  self.names = use.cache.names
  if options.intercept then
    self.center, self.live, self.noise = mean, varies, noise
  else
    self.center, self.live, self.noise = 0 * mean, arrays.ones(X.cols), 0
  end
  if options.standardize then
    self.spread = arrays.sqrt(arrays.column_squares(arrays.scale_columns(X, varies, mean)) / X.rows)
  end
  return self
end

---@param X Array
---@return Array
function Linear:within(X)
  for axis, least in ipairs((arrays.column_ranges(X))) do
    if codes.text(least) and not (self.labels and self.labels[axis]) then
      check.fail("space.linear: coordinate %d was fitted as numbers, and holds '%s'", axis, codes.text(least))
    end
  end
  return Basis.within(self, X)
end

---@param X Array
---@param orders? Functional
---@return Operator
function Linear:design(X, orders)
  local skip = self.constant or 0
  if not orders then
    local B = arrays.scale_columns(self:columns(X), self.live, self.center, skip)
    return self.sparse and operator.sparse(B) or B
  end
  for labelled in pairs(self.labels or {}) do
    if orders[labelled] > 0 then Labels.refuse_derivative() end
  end
  local k, axis = functionals.order(orders), math.floor(arrays.where(arrays.array(orders), 0)[1])
  local B, column = arrays.zeros(X.rows, self.size), self:first_column(axis)
  return arrays.place(B, (k == 1 and self.live[column] or 0) + 0 * X:col(axis), 0, skip + column - 1)
end

---@return integer
function Linear.piece_degree() return 1 end

---@param z Array
---@return Array
function Linear:weights(z) return arrays.rows(z, self.constant or 0, #self.center) end

---@param z Array
---@param S Sparse
---@return Array
function Linear:sparse_values(z, S)
  return operator.apply(S, self.live * self:weights(z)) + self:values(z, arrays.zeros(1, S.cols))[1]
end

---@param z Array
---@param X Array
---@return Array
function Linear:gradient(z, X)
  if self.labels then return Basis.gradient(self, z, X) end
  return arrays.scale_columns(1 + 0 * X, self:weights(z))
end

---@param z Array
---@return Array
function Linear:coefficients(z)
  z = z:copy()
  if self.constant then z[1] = z[1] - self.center:dot(self:weights(z)) end
  return z
end

---@return Roughness
function Linear:ridge()
  return { A = operator.selection(arrays.range(self.size - #self.center + 1, self.size), self.size, self.spread) }
end

---@param i integer
---@return string
function Linear:label(i)
  local column, axis = i - (self.constant or 0), 1
  if column == 0 then return "intercept" end
  while column > self:width(axis) do
    column = column - self:width(axis)
    axis = axis + 1
  end
  local name, labels = self.names and self.names[axis] or self:letter(axis), self.labels and self.labels[axis]
  if not labels then return name end
  return ("%s=%s"):format(name, labels:spelt(column + labels.count - self:width(axis)))
end

---@return table
function Linear:saved()
  local texts = self.labels and {}
  for axis = 1, texts and self.dimension or 0 do
    if self.labels[axis] then
      table.insert(assert(texts), { coordinate = axis, levels = self.labels[axis]:listed() })
    end
  end
  return {
    texts = texts,
    dimension = texts and self.dimension,
    intercept = self.constant ~= nil,
    center = self.center,
    live = self.live,
    spread = self.spread,
    names = self.names,
  }
end

---@param saved Saved
---@return LinearBasis
function Linear.restore(saved)
  local center, labels = saved:vector "center", {}
  local dimension = #center
  if saved:has "texts" then
    local entries = saved:parts "texts"
    dimension = saved:integer("dimension", 1, #center + #entries)
    for _, entry in ipairs(entries) do
      labels[entry:integer("coordinate", 1, dimension)] = Labels.restore(entry)
    end
  end
  local self = new(dimension, labels, saved:boolean "intercept")
  saved:require(#center > 0 and #center == self.size - (self.constant or 0), "center")
  self.center = center
  self.live = saved:vector("live", #center)
  self.spread = saved:has "spread" and saved:vector("spread", #center) or nil
  self.names = saved:has "names" and saved:texts("names", dimension) or nil
  return self
end

return Linear
