-- What the least-squares back ends return: a factor of H = sum_k A_k'W_k A_k. It holds no right side.
--
-- The unknowns are x = (u, beta): a structured block, which may be empty, and a dense border. The block's factor
-- is `inner`, less what long rows take away (`minus`); X regresses the border's columns on the block's, and
-- `border` factors their Schur complement.
local Covariance = require "linalg.covariance"
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---A term's operator in the coordinates x.
---@class Slab
---@field A Operator
---@field long? boolean whether its rows are few and would spoil the block's structure
---@field hard? boolean whether it stands for equalities
---@field data? boolean whether it stands for a loss
---@field dual? boolean whether it stands for a kernel's norm of its rows

---W_k: one number for the slab, or one for each of its rows.
---@alias Weights (number|Array)[]

---The least of sum_k |A_k x - b_k|^2_W for one right side.
---@class Estimate
---@field x fun(): Array
---@field values number[] each slab's part of that sum

---@class Factor
---@field slabs Slab[]
---@field weights any[] as used: a back end may choose its own for equalities
---@field logdet number
---@field border Root
---@field inner? Root
---@field minus? Array
---@field slack? Array
---@field X? Array
---@field count? integer the rows that count as data, where that is not all of them
---@field lost? integer directions that a truncating back end cut off
---@field turn? fun(sides: Array[]): Array Q'b, where the factor has kept Q
---@field project? fun(e: Array, g: Array): Array, Array for the weighted rows B: x and v = B x + e, with B'v + g = 0
---@field grams? table<integer, Sparse> by slab, A'A on the block, which gives a trace without a pass over the rows
---@field whole? Covariance
local Factor = require "base.class"()

-- How many times more than everything else long equalities weigh.
local HEAVY = 1e9

-- A correction that would lower the objective by less than this share changes no score.
local SETTLED = 1e-14

-- Where the objective's two forms agree to this share of |r| |b|, x errs by about that share of the residuals, and the
-- objective by its square.
local AGREEMENT = 1e-9

-- Each correction gains the digits that the factor has, so more than a few never help.
local MOST_CORRECTIONS = 6

---@param fields table
---@return Factor
function Factor.new(fields)
  fields.logdet = (fields.logdet or 0) + fields.border.logdet + (fields.inner and fields.inner.logdet or 0)
  return setmetatable(fields, Factor)
end

---A slab's columns in the block, and those in the border.
---@param slab Slab
---@param size integer
---@return Operator, Array
function Factor.split(slab, size)
  if size == slab.A.cols then return slab.A, arrays.empty(slab.A.rows, 0) end
  local border = operator.dense(operator.columns(slab.A, size, slab.A.cols - size))
  return operator.columns(slab.A, 0, size), border
end

---A slab that is not long, with its place among them all.
---@class ShortSlab
---@field k integer
---@field A Sparse its columns in the block
---@field B Array those in the border

---@param slabs Slab[]
---@param size integer of the block
---@return ShortSlab[]
function Factor.short_parts(slabs, size)
  local parts = {}
  for k, slab in ipairs(slabs) do
    if not slab.long then
      local A, B = Factor.split(slab, size)
      parts[#parts + 1] = { k = k, A = operator.sparse(A), B = B }
    end
  end
  return parts
end

---@param weights number|Array
---@return number|Array
function Factor.roots(weights)
  if type(weights) == "number" then return math.sqrt(weights) end
  return arrays.sqrt(weights)
end

---With A A' = C C': C^-1 A, C^-1 F and log det A A'. Cholesky's method loses the square of C's condition number,
---which further passes win back; a shift carries a pass that would fail (Fukaya and others, 2020).
---@param A Array
---@param F Array
---@return Array?, Array?, number?
local function orthonormal_rows(A, F)
  local lengths = arrays.sqrt(arrays.row_products(A))
  local total = 2 * arrays.log(lengths):sum()
  A, F = arrays.scale_rows(A, 1 / lengths), arrays.scale_rows(F, 1 / lengths)
  for _ = 1, 4 do
    local G = dense.gram(A:t())
    local C = G:copy()
    local logdet = dense.cholesky(C, 0, 0)
    local rcond = logdet and dense.rcond(C, false) or 0
    if rcond < 1e-7 then
      C, logdet = G, dense.cholesky(G, 0, 1e-14 * G.rows)
    end
    if not logdet then return nil end
    A, F, total = dense.solve_triangle(C, "L", A), dense.solve_triangle(C, "L", F), total + logdet
    if rcond > 1e-2 then return A, F, total end
  end
  return nil
end

---By long slab: its columns in the block, those in the border, and the first transposed.
local parted = setmetatable({}, { __mode = "k" })

---Brings in the long rows [U F] by Woodbury's identity. With V = R^-T U' and I + V'V = C C', `minus` is V C^-T and
---`slack` is C^-T.
---@param fields table
---@param X Array
---@param rest Array updated in place
---@return Array? X
local function add_long_rows(fields, X, rest)
  local inner, Vs, Fs = fields.inner, {}, {}
  for k, slab in ipairs(fields.slabs) do
    if slab.long then
      if not parted[slab] then
        local U, F = Factor.split(slab, inner.size)
        parted[slab] = { U, F, operator.dense(operator.transpose(U)) }
      end
      local U, F, transposed = table.unpack(parted[slab])
      local V = inner:half(transposed)
      local reach = slab.hard and arrays.column_squares(V):max() or 0
      if reach > 0 then fields.weights[k] = HEAVY / reach end
      local roots = Factor.roots(fields.weights[k])
      Vs[#Vs + 1] = operator.scale_rows(V:t(), roots)
      Fs[#Fs + 1] = operator.scale_rows(F - operator.apply(U, X), roots)
    end
  end
  if #Vs == 0 then return X end
  local Vt = arrays.stack(Vs)
  local Qt, F, logdet = orthonormal_rows(arrays.beside { Vt, arrays.eye(Vt.rows) }, arrays.stack(Fs))
  if not (Qt and F) then return nil end
  fields.minus = arrays.cut(Qt, 0, 0, Qt.rows, inner.size):t()
  fields.slack = arrays.cut(Qt, 0, inner.size, Qt.rows, Qt.rows):t()
  fields.logdet = logdet
  X = X + inner:back(fields.minus * F)
  dense.fold_rows(rest, F)
  return X
end

---Finishes a factor from that of the structured block.
---@param slabs Slab[]
---@param weights Weights
---@param inner Root
---@param X Array the block's least-squares fit to the border's columns
---@param rest Array the triangle of that fit's residuals
---@return Factor?
function Factor.bordered(slabs, weights, inner, X, rest)
  local fields = { slabs = slabs, weights = table.move(weights, 1, #slabs, 1, {}), inner = inner }
  fields.X = add_long_rows(fields, X, rest)
  fields.border = Triangle.new { matrix = rest }
  if not (fields.X and fields.border) then return nil end
  return Factor.new(fields)
end

---The same from a factor of the block's normal equations. The border's Schur complement comes from residuals, so the
---block's rounding enters it only squared.
---@param slabs Slab[]
---@param weights Weights
---@param parts ShortSlab[]
---@param inner Root
---@param cross Array A'W B
---@return Factor?
function Factor.of_normal(slabs, weights, parts, inner, cross)
  local X = cross.cols > 0 and inner:back(inner:half(cross)) or cross
  local rest = arrays.zeros(X.cols, X.cols)
  for _, part in ipairs(X.cols > 0 and parts or {}) do
    dense.fold_rows(rest, operator.scale_rows(part.B - operator.apply(part.A, X), Factor.roots(weights[part.k])))
  end
  return Factor.bordered(slabs, weights, inner, X, rest)
end

---H^-1 g
---@param g Array
---@return Array
function Factor:solve(g)
  local inner, border = self.inner, self.border
  if not inner then return border:back(border:half(g)) end
  local top = arrays.rows(g, 0, inner.size)
  local u = inner:back(Covariance.reduce(self --[[@as any]], inner:half(top)))
  if self.X.cols == 0 then return u end
  local beta = border:back(border:half(arrays.rows(g, inner.size, self.X.cols) - dense.product(self.X, top, true)))
  return arrays.stack { arrays.add(u, self.X * beta, -1), beta }
end

---By right side, A_k'b_k and |b_k|^2 for each slab: a search asks for them at every lambda.
local pulled = setmetatable({}, { __mode = "k" })

---@param sides Array[]
---@return Array pull sum_k A_k'W_k b_k
---@return number size sum_k |b_k|^2_W
function Factor:pull(sides)
  pulled[sides] = pulled[sides] or {}
  local known = pulled[sides]
  local total, size = arrays.zeros(self.slabs[1].A.cols), 0
  for k, slab in ipairs(self.slabs) do
    if not known[k] then
      known[k] = { size = arrays.squares(sides[k]) }
      known[k].pull = known[k].size > 0 and operator.apply(slab.A, sides[k], true)
    end
    if known[k].pull then arrays.add(total, known[k].pull, self.weights[k]) end
    size = size + self.weights[k] * known[k].size
  end
  return total, size
end

---Each slab's residuals at x and their weighted sum of squares, and the total of those.
---@param x Array
---@param sides Array[]
---@return { x: Array, residuals: Array[], values: number[], total: number }
function Factor:measure(x, sides)
  local point = { x = x, residuals = {}, values = {}, total = 0 }
  for k, slab in ipairs(self.slabs) do
    point.residuals[k] = arrays.place(operator.apply(slab.A, x), sides[k], 0, 0, -1)
    point.values[k] = self.weights[k] * arrays.squares(point.residuals[k])
    point.total = point.total + point.values[k]
  end
  return point
end

---The corrected seminormal equations (Bjorck, 1987).
---@param point { x: Array, residuals: Array[], values: number[], total: number }
---@param sides Array[]
---@return table
function Factor:corrected(point, sides)
  for _ = 1, MOST_CORRECTIONS do
    local gradient = arrays.zeros(#point.x)
    for k, slab in ipairs(self.slabs) do
      arrays.place(gradient, operator.apply(slab.A, point.residuals[k], true), 0, 0, self.weights[k])
    end
    local change = self:solve(gradient)
    if change:dot(gradient) <= SETTLED * point.total then return { x = point.x - change, values = point.values } end
    local new = self:measure(point.x - change, sides)
    local fell = new.total < point.total
    if not fell then break end
    point = new
  end
  return point
end

---Least squares, where each slab has one weight. At the minimum the objective is also |b|^2 - x'A'b, which tells
---whether the seminormal equations need correcting.
---@param sides Array[] b_k
---@return Estimate
function Factor:fit(sides)
  local point
  if self.turn then
    point = self:measure(self.border:back(self.turn(sides)), sides)
  else
    local pull, size = self:pull(sides)
    point = self:measure(self:solve(pull), sides)
    local mismatch = math.abs(point.total - size + point.x:dot(pull)) + arrays.EPSILON * size
    local agrees = mismatch <= AGREEMENT * math.sqrt(point.total * size)
    if not agrees then point = self:corrected(point, sides) end
  end
  local x = point.x
  return { x = function() return x end, values = point.values }
end

---H^-1, as the covariance of x.
---@return Covariance
function Factor:inverse()
  if not self.whole then
    local Z = self.border.inverse and self.border:inverse() or self.border:back(arrays.eye(self.border.size))
    if self.inner then Z = arrays.stack { -(self.X * Z), Z } end
    self.whole = Covariance.new { root = Z, inner = self.inner, minus = self.minus, slack = self.slack }
  end
  return self.whole
end

---The covariance of (M + C S') x.
---@param M Operator
---@param constants? Array C
---@param shifts? Array S
---@return Covariance
function Factor:covariance(M, constants, shifts)
  local Z = self:inverse().root
  local fields = { root = operator.apply(M, Z) }
  if shifts then fields.root = fields.root + dense.product(constants, dense.product(shifts, Z, true)) end
  if not self.inner then return Covariance.new(fields) end
  local picked = operator.columns(M, 0, self.inner.size)
  local moving = shifts and arrays.rows(shifts, 0, self.inner.size)
  if moving and arrays.largest(moving) > 0 then
    fields.constant = constants
    fields.shift = moving
  end
  if fields.shift or operator.entries(picked) > 0 then
    fields.inner = self.inner
    fields.select = picked
    fields.minus = self.minus
    fields.slack = self.slack
  end
  return Covariance.new(fields)
end

---trace(W_k A_k H^-1 A_k'): how many of the unknowns that slab determines.
---@param k integer
---@return number
function Factor:trace(k)
  local weights, A = self.weights[k], self.slabs[k].A
  if type(weights) ~= "number" then return self:inverse():leverages(A, weights):sum() end
  if not (self.grams and self.grams[k]) or self.minus then return weights * self:inverse():forms(A):sum() end
  local inner = self.inner --[[@as SparseRoot]]
  return weights * (inner:trace(self.grams[k]) + Covariance.new { root = self:inverse().root }:forms(A):sum())
end

---The degrees of freedom that some slabs, the data's, have between them.
---@param data table<integer, boolean>
---@return number
function Factor:edf(data)
  local edf = 0
  for k in ipairs(self.slabs) do
    if data[k] then edf = edf + self:trace(k) end
  end
  return edf
end

---The same on demand.
---@param data table<integer, boolean>
---@return fun(): number
function Factor:later_edf(data)
  return function() return self:edf(data) end
end

---The data's rows, less their degrees of freedom.
---@param data table<integer, boolean>
---@param rows integer
---@return number
function Factor:rdf(data, rows) return rows - self:edf(data) end

return Factor
