-- What every least-squares back end returns: the factor of H = sum_k a_k A_k'A_k and the minimizer of
-- sum_k a_k |A_k x - b_k|^2.
--
-- The unknowns are x = (u, beta): a structured block, which may be empty, and a dense border. The block's factor
-- is `inner`, less what long rows take away (`minus`); X regresses the border's columns on the block's, and
-- `border` factors their Schur complement.
local Covariance = require "linalg.covariance"
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---Rows that share a multiplier.
---@class Slab
---@field A Operator
---@field b Array
---@field long? boolean whether its rows are few and would spoil the block's structure
---@field gram? Array A'A, once the dense back end has needed it
---@field hard? boolean whether it stands for equalities
---@field stage? Stage the same rows, as the interior-point method keeps them

---A back end is made from slabs and the size of the structured block.
---@class Backend
---@field name string
---@field factor fun(self: Backend, multipliers: number[]): Factor? nil if H is singular
---@field reweighted? fun(self: Backend, weights: Array[]): Factor? the same with a weight for each row of each slab

---@class Factor
---@field slabs Slab[]
---@field multipliers number[] as used: a back end may choose its own for equalities
---@field x Array
---@field logdet number
---@field border Root
---@field inner? Root
---@field minus? Array
---@field slack? Array
---@field X? Array
---@field lost? integer directions that a truncating back end cut off
---@field project? fun(e: Array, g: Array): Array, Array for the weighted rows B: x and v = B x + e, with B'v + g = 0
---@field edf? fun(): number where the back end has its own way to it
---@field whole? Covariance
local Factor = require "base.class"()

-- How many times more than everything else long equalities weigh.
local HEAVY = 1e9

---@param fields table
---@return Factor
function Factor.new(fields)
  fields.logdet = (fields.logdet or 0) + fields.border.logdet + (fields.inner and fields.inner.logdet or 0)
  return setmetatable(fields, Factor)
end

---A slab's columns in the block, and its dense rest: the border's columns and then b.
---@param slab Slab
---@param size integer
---@return Operator, Array
function Factor.split(slab, size)
  local border = operator.dense(operator.columns(slab.A, size, slab.A.cols - size))
  return operator.columns(slab.A, 0, size), arrays.beside { border, slab.b }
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
      if not slab.parts then
        local U, F = Factor.split(slab, inner.size)
        slab.parts = { U, F, operator.dense(operator.transpose(U)) }
      end
      local U, F, V = slab.parts[1], slab.parts[2], inner:half(slab.parts[3])
      local reach = slab.hard and arrays.column_squares(V):max() or 0
      if reach > 0 then fields.multipliers[k] = HEAVY / reach end
      local root = math.sqrt(fields.multipliers[k])
      Vs[#Vs + 1], Fs[#Fs + 1] = root * V:t(), root * (F - operator.apply(U, X))
    end
  end
  if #Vs == 0 then return X end
  local Vt = arrays.stack(Vs)
  local Qt, F, logdet = orthonormal_rows(arrays.beside { Vt, arrays.eye(Vt.rows) }, arrays.stack(Fs))
  if not (Qt and F) then return nil end
  fields.minus, fields.slack =
    arrays.cut(Qt, 0, 0, Qt.rows, inner.size):t(), arrays.cut(Qt, 0, inner.size, Qt.rows, Qt.rows):t()
  fields.logdet = logdet
  X = X + inner:back(fields.minus * F)
  dense.fold_rows(rest, F)
  return X
end

---Finishes a factor from that of the structured block.
---@param slabs Slab[]
---@param multipliers number[]
---@param inner Root
---@param X Array the block's least-squares fit to the border's columns and to b
---@param rest Array the triangle of those fits' residuals
---@return Factor?
function Factor.bordered(slabs, multipliers, inner, X, rest)
  local fields = { slabs = slabs, multipliers = table.move(multipliers, 1, #slabs, 1, {}), inner = inner }
  local q, whole = rest.cols - 1, add_long_rows(fields, X, rest)
  fields.border = Triangle.new { matrix = arrays.cut(rest, 0, 0, q, q) }
  if not (whole and fields.border) then return nil end
  local beta = fields.border:back(arrays.rows(rest:col(q + 1), 0, q))
  fields.X = arrays.cut(whole, 0, 0, inner.size, q)
  fields.x = arrays.stack { whole:col(q + 1) - fields.X * beta, beta }
  return Factor.new(fields)
end

---H^-1 g
---@param g Array
---@return Array
function Factor:solve(g)
  local inner, border = self.inner, self.border
  if not inner then return border:back(border:half(g)) end
  local top = arrays.rows(g, 0, inner.size)
  local beta = border:back(border:half(arrays.rows(g, inner.size, self.X.cols) - dense.product(self.X, top, true)))
  return arrays.stack {
    inner:back(Covariance.reduce(self --[[@as any]], inner:half(top))) - self.X * beta,
    beta,
  }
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

---The covariance of (M + c s') x.
---@param M Operator
---@param constant? Array c
---@param shift? Array s
---@param passing? boolean whether it is soon dropped, and so not worth making small
---@return Covariance
function Factor:covariance(M, constant, shift, passing)
  local Z = self:inverse().root
  local root = operator.apply(M, Z)
  if shift then root = root + dense.product(constant, dense.product(Z, shift, true), false, true) end
  if root.cols > root.rows and not passing then root = Triangle.of(root:t()):t() end
  local fields = { root = root }
  if self.inner then
    local select = operator.columns(M, 0, self.inner.size)
    shift = shift and arrays.rows(shift, 0, self.inner.size)
    if shift and arrays.largest(shift) > 0 then
      fields.constant, fields.shift = constant, shift
    end
    if fields.shift or operator.entries(select) > 0 then
      fields.inner, fields.select, fields.minus, fields.slack = self.inner, select, self.minus, self.slack
    end
  end
  return Covariance.new(fields)
end

---a_k |A_k x - b_k|^2
---@param k integer
---@return number
function Factor:value(k)
  return self.multipliers[k] * arrays.squares(operator.apply(self.slabs[k].A, self.x) - self.slabs[k].b)
end

---a_k trace(A_k H^-1 A_k'): how many of the unknowns that slab determines.
---@param k integer
---@return number
function Factor:trace(k) return self.multipliers[k] * self:inverse():forms(self.slabs[k].A):sum() end

return Factor
