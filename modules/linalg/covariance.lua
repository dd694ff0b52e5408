-- The covariance of a vector that a least-squares problem determines, kept as a root:
--
--     (E + c s') R^-1 (I - Y Y')^(1/2) xi  +  Z eta,     xi and eta white.
--
-- Z is dense. The first part is there only if the problem has a structured block, whose factor is R: E picks the
-- vector's entries out of that block, c s' moves a constant between functions, and Y comes from long rows.
local arrays = require "linalg.arrays"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---@class Covariance
---@field root Array Z
---@field inner? Root R
---@field select? Operator E; nil for the leading entries
---@field minus? Array Y
---@field constant? Array c
---@field shift? Array s
local Covariance = require "base.class"()

-- Numbers in one dense intermediate result.
local BATCH = 1 << 22

---@param fields table
---@return Covariance
function Covariance.new(fields) return setmetatable(fields, Covariance) end

---Applies `forms` to the rows of A a few at a time, where each needs `cost` numbers of working space.
---@param A Operator
---@param cost integer
---@param forms fun(rows: Operator): Array
---@return Array
local function in_batches(A, cost, forms)
  local step, parts = math.max(BATCH // math.max(cost, 1), 16), {}
  if A.rows <= step then return forms(A) end
  for first = 1, A.rows, step do
    parts[#parts + 1] = forms(operator.take_rows(A, arrays.range(first, math.min(first + step - 1, A.rows))))
  end
  return arrays.stack(parts)
end

---@param A Operator
---@param Z Array
---@return Array
local function row_squares(A, Z)
  return in_batches(A, Z.cols, function(rows) return arrays.row_products(operator.apply(rows, Z)) end)
end

---(I - Y Y') B
---@param B Array
---@return Array
function Covariance:reduce(B) return self.minus and B - self.minus * dense.product(self.minus, B, true) or B end

---@param A Operator over the structured block
---@return Array
function Covariance:inner_forms(A)
  local inner = assert(self.inner)
  local forms = inner.forms and not operator.is_dense(A) and inner:forms(A --[[@as Sparse]])
    or in_batches(
      A,
      inner.size,
      function(rows) return arrays.column_squares(inner:half(operator.dense(operator.transpose(rows)))) end
    )
  if not self.minus then return forms end
  self.spread = self.spread or inner:back(self.minus)
  return forms - row_squares(A, self.spread)
end

---The variance of each row of B times the vector.
---@param B Operator
---@return Array
function Covariance:forms(B)
  local forms = row_squares(B, self.root)
  if not self.inner then return forms end
  local A = self.select and operator.compose(B, self.select) or operator.columns(B, 0, self.inner.size)
  forms = forms + self:inner_forms(A)
  if not self.shift then return forms end
  local level, moved = operator.apply(B, self.constant), self.inner:back(self:reduce(self.inner:half(self.shift)))
  return forms + level * (2 * operator.apply(A, moved) + level * self.shift:dot(moved))
end

---With Y'Y = V diag(e) V', the root of I - Y Y' is I - Y V diag(1 / (1 + sqrt(1 - e))) V'Y'.
---@param noise Array
---@return Array
function Covariance:reduced_noise(noise)
  local Y = self.minus
  if not Y then return noise end
  local V = dense.gram(Y)
  local damping = 1 / (1 + arrays.sqrt(arrays.abs(1 - dense.eigenvectors(V))))
  return noise - Y * (V * arrays.scale_rows(dense.product(V, dense.product(Y, noise, true), true), damping))
end

---Draws of the vector, a column each.
---@param count integer
---@param rng Random
---@return Array
function Covariance:draw(count, rng)
  local draws = self.root * rng:normal(self.root.cols, count)
  if not self.inner then return draws end
  local u = self.inner:back(self:reduced_noise(rng:normal(self.inner.size, count)))
  draws = draws + operator.apply(assert(self.select), u)
  return self.shift and draws + dense.product(self.constant, dense.product(u, self.shift, true), false, true) or draws
end

return Covariance
