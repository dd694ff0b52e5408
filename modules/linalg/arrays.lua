-- The array functions that the numerical layers use, under one name.
local arrays = {}

for _, module in ipairs { "data.native", "linalg.blocks", "linalg.indices" } do
  for name, value in pairs(require(module)) do
    arrays[name] = value
  end
end

arrays.EPSILON = 2 ^ -52

-- The largest finite number.
arrays.LARGEST = 1.7976931348623157e308

-- What keeps a divisor or a logarithm's argument above zero, and changes no other.
arrays.TINY = 1e-300

-- Entries that place a median or a share to about 3%.
local SAMPLE = 1001

-- Errors in a norm gather in single rows, which may have this many times their share.
local GATHERED = 100

-- The rounding in data that have been through a few hundred operations.
local DATA_ROUNDING = 1e-13

---A fixed stream for the solvers' own samples. Its seed is none that a user would pick: if the sites came from
---the same stream, a sample would hold only the least of them.
---@return Random
function arrays.sampler() return arrays.random(0x5eed0bad7e57) end

---Enough of the entries, evenly spread, to judge a median or a share by.
---@param v Array
---@return Array
function arrays.sample_of(v) return v:take(arrays.spread(#v, math.min(#v, SAMPLE))) end

---Adds a multiple of B to A, in place.
---@param A Array
---@param B Array
---@param multiple? number
---@return Array A
function arrays.add(A, B, multiple) return arrays.place(A, B, 0, 0, multiple or 1) end

---A product, which is the array itself if the factor is 1.
---@param v Array
---@param factor number|Array
---@return Array
function arrays.times(v, factor) return factor == 1 and v or v * factor end

---A sum with one more term.
---@param sum? Array nil if it has none yet
---@param term Array
---@return Array
function arrays.plus(sum, term) return sum and sum + term or term end

---The arrays one below the other.
---@param list Array[]
---@return Array
function arrays.stack(list)
  if #list == 1 then return list[1] end
  local rows = 0
  for _, part in ipairs(list) do
    rows = rows + part.rows
  end
  local whole = arrays.empty(rows, arrays.is_matrix(list[1]) and list[1].cols or nil)
  local at = 0
  for _, part in ipairs(list) do
    arrays.place(whole, part, at, 0)
    at = at + part.rows
  end
  return whole
end

---The arrays side by side.
---@param list Array[]
---@return Array
function arrays.beside(list)
  local cols = 0
  for _, part in ipairs(list) do
    cols = cols + part.cols
  end
  local whole = arrays.empty(list[1].rows, cols)
  local at = 0
  for _, part in ipairs(list) do
    arrays.place(whole, part, 0, at)
    at = at + part.cols
  end
  return whole
end

---`count` rows, after the first `skip`.
---@param A Array
---@param skip integer
---@param count integer
---@return Array
function arrays.rows(A, skip, count)
  if count == A.rows then return A end
  if count > 0 then return A:slice(skip + 1, skip + count) end
  return arrays.empty(0, arrays.is_matrix(A) and A.cols or nil)
end

---The elements, column after column.
---@param A Array
---@return Array
function arrays.flat(A) return arrays.reshape(A, A.rows * A.cols) end

---The indices at which a vector without negative entries is zero.
---@param v Array
---@return Array
function arrays.zeros_of(v) return arrays.where(v, -1, 0) end

---1 where a vector without negative entries is zero, and else 0.
---@param v Array
---@return Array
function arrays.is_zero(v) return 1 - arrays.sign(v) end

---A vector without negative entries, with its mean in place of each zero.
---@param v Array
---@param otherwise number what stands in if all are zero
---@return Array
function arrays.filled(v, otherwise) return v + arrays.is_zero(v) * (v:max() > 0 and v:mean() or otherwise) end

---A vector of length n, with 1 at the indices and 0 elsewhere.
---@param indices Array
---@param n integer
---@return Array
function arrays.marks(indices, n) return arrays.sign(arrays.accumulate(arrays.ones(#indices), indices, n)) end

---The geometric mean of the positive entries; 1 of none.
---@param v Array
---@return number
function arrays.typical(v)
  local positive = v:take(arrays.where(v, 0))
  if #positive == 0 then return 1 end
  return math.exp(arrays.log(positive):mean())
end

---The indices from 1 to n that are not listed.
---@param indices Array
---@param n integer
---@return Array
function arrays.others(indices, n) return arrays.zeros_of(arrays.marks(indices, n)) end

---The weighted sum of squares.
---@param v Array
---@param weights? Array
---@return number
function arrays.squares(v, weights) return arrays.column_squares(v, weights):sum() end

---The largest magnitude, or 0 of nothing.
---@param A Array
---@return number
function arrays.largest(A)
  if A.rows * A.cols == 0 then return 0 end
  return A:norm(math.huge)
end

---How far a solution may miss data y under a tolerance: by a share of their spread, and by their own rounding.
---@param y Array
---@param tolerance number
---@return number
function arrays.allowance(y, tolerance)
  return GATHERED * tolerance * arrays.largest(y - y:mean()) + DATA_ROUNDING * arrays.largest(y)
end

---@param v Array
---@return Array
function arrays.positive_part(v) return (v + arrays.abs(v)) / 2 end

---1 / v, with 1 in place of 1 / 0. No entry is negative.
---@param v Array
---@return Array
function arrays.reciprocal(v) return 1 / (v + arrays.is_zero(v)) end

return arrays
