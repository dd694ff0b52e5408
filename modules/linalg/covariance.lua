-- The covariance of a vector that a least-squares problem determines, kept as a root:
--
--     (E + C S') R^-1 (I - Y Y')^(1/2) xi  +  Z eta,     xi and eta white.
--
-- Z is dense. The first part is there only if the problem has a structured block, whose factor is R: E picks the
-- vector's entries out of that block, C S' moves constants between functions, and Y comes from long rows.
-- With G below it, Y has orthonormal columns: I - Y Y' is the leading block of a projection.
local Triangle = require "linalg.triangle"
local arrays = require "linalg.arrays"
local copy = require "base.copy"
local dense = require "linalg.dense"
local operator = require "linalg.operator"

---@class Covariance
---@field root Array Z
---@field inner? Root R
---@field select? Operator E; nil for the leading entries
---@field minus? Array Y
---@field slack? Array G
---@field constant? Array C
---@field shift? Array S
---@field solved_minus? Array R^-1 Y, kept once it has been needed
local Covariance = require "base.class"()

-- Numbers in one dense intermediate result, 32 MB of them; and the fewest rows that are worth a call.
local BATCH, LEAST_ROWS = 1 << 22, 16

-- From this many columns, and as many uses of each row, a root is worth transposing so that its rows add as vectors.
local WIDE = 16

-- The share of a variance that may be left of a subtraction before it is worked out without one.
local CANCELLED = 1e-4

---@param fields table
---@return Covariance
function Covariance.new(fields) return setmetatable(fields, Covariance) end

---The same covariance, with no more columns in its root than rows.
---@return Covariance
function Covariance:compact()
  if self.root.cols <= self.root.rows then return self end
  return copy(self, { root = Triangle.of(self.root:t()):t() })
end

---Applies `forms` to the rows of A a few at a time, where each needs `cost` numbers of working space.
---@param A Operator
---@param cost integer
---@param forms fun(rows: Operator): Array
---@return Array
local function in_batches(A, cost, forms)
  local step = math.max(BATCH // math.max(cost, 1), LEAST_ROWS)
  if A.rows <= step then return forms(A) end
  local parts = {}
  for first = 1, A.rows, step do
    parts[#parts + 1] = forms(operator.take_rows(A, arrays.range(first, math.min(first + step - 1, A.rows))))
  end
  return arrays.stack(parts)
end

---@param A Operator
---@param Z Array
---@return Array
local function row_squares(A, Z)
  if Z.cols >= WIDE and operator.is_sparse(A) and A.entries > WIDE * Z.rows then
    local rows_of = Z:t()
    return in_batches(
      A,
      Z.cols,
      function(rows) return arrays.column_squares(operator.compose(rows_of, operator.transpose(rows))) end
    )
  end
  return in_batches(A, Z.cols, function(rows) return arrays.row_products(operator.apply(rows, Z)) end)
end

---(I - Y Y') B. That is the top of a projection of [B; 0], and projecting twice takes out what rounding left of
---the part that heavy rows cancel.
---@param B Array
---@return Array
function Covariance:reduce(B)
  local Y, slack = self.minus, self.slack
  if not (Y and slack) then return B end
  local along = dense.product(Y, B, true)
  B = B - Y * along
  return B - Y * (dense.product(Y, B, true) - dense.product(slack, slack * along, true))
end

---The forms of (I - Y Y') between R^-T A' and itself, as sums of squares, at the price of a solve for each row.
---@param A Operator over the structured block
---@return Array
function Covariance:solved_forms(A)
  local inner = assert(self.inner)
  local Y = self.minus
  return in_batches(A, inner.size, function(rows)
    local W = inner:half(operator.dense(operator.transpose(rows)))
    if not Y then return arrays.column_squares(W) end
    local along = dense.product(Y, W, true)
    return arrays.column_squares(W - Y * along) + arrays.column_squares(self.slack * along)
  end)
end

---@param A Operator over the structured block
---@return Array
function Covariance:inner_forms(A)
  local inner = assert(self.inner)
  local whole = inner.forms and not operator.is_dense(A) and inner:forms(A --[[@as Sparse]])
  if not whole then return self:solved_forms(A) end
  if not self.minus then return whole end
  self.solved_minus = self.solved_minus or inner:back(self.minus)
  local forms = whole - row_squares(A, self.solved_minus)
  local unsure = arrays.where(CANCELLED * whole - forms, 0)
  if #unsure == 0 then return forms end
  local solved = self:solved_forms(operator.take_rows(A, unsure))
  return forms + arrays.accumulate(solved - forms:take(unsure), unsure, #forms)
end

---The variance of each row of B times the vector.
---@param B Operator
---@param solved? boolean whether to take a solve for each row, in which nothing cancels
---@return Array
function Covariance:forms(B, solved)
  local forms = row_squares(B, self.root)
  if not self.inner then return forms end
  local A = self.select and operator.compose(B, self.select) or operator.columns(B, 0, self.inner.size)
  forms = forms + (solved and self:solved_forms(A) or self:inner_forms(A))
  if not self.shift then return forms end
  local levels = operator.apply(B, self.constant)
  local moved = self.inner:back(self:reduce(self.inner:half(self.shift)))
  local cross = 2 * operator.apply(A, moved) + dense.product(levels, dense.product(self.shift, moved, true))
  return forms + arrays.row_products(levels, cross)
end

---The leverages of the problem's own rows. Under weights far apart the entries of a sparse inverse cancel, which shows
---as a leverage beyond 0 or 1; the rows that count are then solved for.
---@param B Operator
---@param weights Array
---@return Array
function Covariance:leverages(B, weights)
  local h = weights * self:forms(B)
  if #h == 0 or h:min() >= -CANCELLED and h:max() <= 1 + CANCELLED then return h end
  local unsure = arrays.where(arrays.abs(h), CANCELLED)
  local solved = weights:take(unsure) * self:forms(operator.take_rows(B, unsure), true)
  return h * (1 - arrays.marks(unsure, #h)) + arrays.accumulate(solved, unsure, #h)
end

---The covariance of B times the vector.
---@param B Operator
---@return Array
function Covariance:matrix(B)
  local along = operator.apply(B, self.root)
  local C = dense.product(along, along, false, true)
  if not self.inner then return C end
  local A = self.select and operator.compose(B, self.select) or operator.columns(B, 0, self.inner.size)
  local rows = operator.dense(operator.transpose(A))
  if self.shift then rows = rows + dense.product(self.shift, operator.apply(B, self.constant), false, true) end
  local W = self.inner:half(rows)
  return C + dense.product(W, self:reduce(W), true)
end

---Noise with the covariance I - Y Y': the leading rows of white noise, once [Y; G] is projected out.
---@param count integer
---@param rng Random
---@return Array
function Covariance:inner_noise(count, rng)
  local noise = rng:normal(self.inner.size, count)
  local Y, G = self.minus, self.slack
  if not (Y and G) then return noise end
  return noise - Y * (dense.product(Y, noise, true) + dense.product(G, rng:normal(G.rows, count), true))
end

---Draws of the vector, a column each.
---@param count integer
---@param rng Random
---@return Array
function Covariance:draw(count, rng)
  local draws = self.root * rng:normal(self.root.cols, count)
  if not self.inner then return draws end
  local u = self.inner:back(self:inner_noise(count, rng))
  draws = draws + operator.apply(assert(self.select), u)
  if not self.shift then return draws end
  return draws + dense.product(self.constant, dense.product(u, self.shift, true), false, true)
end

return Covariance
