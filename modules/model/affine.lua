-- The algebra of affine expressions: a constant plus parts. They are symbolic, since a function's basis is not known
-- until a problem has been stated. An expression is never changed, and is safe from changes to the user's arrays.
local arrays = require "linalg.arrays"
local captions = require "data.captions"
local check = require "base.check"
local operator = require "linalg.operator"

---scale * (map * base), where the base is a variable's entries or a function's values at sites.
---@class Part: Functionals
---@field unknown Unknown
---@field columns? Columns where the sites came from
---@field column? { name?: string, times: number } where the scale is an array: that many times one of the user's
---@field differences? integer if the map is just that difference of a whole vector

---@class Expression
---@field parts Part[]
---@field constant Array|false
---@field side number the sign with which arrays entered the constant: 0 if none did, and NaN if with both
---@field shares table<integer, Array>|false the constant by that sign, with 0 for numbers, if it is of more than one
---@field length integer
---@field shape "number"|"vector"|"image"
---@field rows integer
---@field cols integer
---@field [string] function its methods, which expression.lua gives it
local Expression = { __name = "an expression", __symbolic = true }

-- A sum's parts are merged each time that they number a multiple of this, so that a short sum prints as it was written.
local MERGE_FROM = 16

-- A sum of so many parts lists them only when asked, so that one built in a loop is not copied at each step.
local DEFER_FROM = 64

---@param parts Part[]
---@param constant? Array|false
---@param rows integer
---@param shape? string
---@param cols? integer
---@return Expression
local function new(parts, constant, rows, shape, cols)
  local self = { parts = parts, constant = constant or false, shape = shape or "vector", rows = rows, cols = cols or 1 }
  self.length = rows * self.cols
  self.side = 0
  self.shares = false
  return setmetatable(self, Expression)
end

---@param e Expression a new one
---@param side number
---@return Expression
local function sided(e, side)
  e.side = side
  return e
end

---@param e Expression
---@return table<integer, Array> its constant, by the sign with which arrays entered it; 0 stands for numbers
local function shares_of(e) return e.shares or { [e.side] = e.constant or nil } end

---Gives a new expression the constant of another, through a linear map.
---@param e Expression
---@param from Expression
---@param map fun(constant: Array): Array
---@param sign? number -1 if the map turns each side into the other
---@return Expression
local function carried(e, from, map, sign)
  e.constant = from.constant and map(from.constant)
  e.shares = from.shares and {}
  for side, share in pairs(from.shares or {}) do
    e.shares[(sign or 1) * side] = map(share)
  end
  return sided(e, (sign or 1) * from.side)
end

---@param value any
---@return boolean
local function is(value) return getmetatable(value) == Expression end

---@param part Part
---@param changes table
---@return Part
local function changed(part, changes)
  changes.unknown = part.unknown
  changes.sites = changes.sites or part.sites
  changes.derivative = part.derivative
  if type(changes.scale) ~= "number" then changes.column = changes.column or part.column end
  changes.columns = part.columns
  return changes
end

---@param part Part
---@param length integer
---@return Operator
local function whole_map(part, length) return operator.scale_rows(part.map or operator.identity(length), part.scale) end

---Mixing rows would turn an infinity into a missing value.
---@param values? Array|number|false
local function refuse_infinite(values)
  local flaws = arrays.is_array(values) and arrays.flaws(values)
  local row = flaws and arrays.where(flaws, 0):totable()[1]
  if row then check.fail("an infinite value in row %d of an expression", row) end
end

---M e
---@param e Expression
---@param M Operator
---@param shape? string
---@param cols? integer
---@return Expression
local function mapped(e, M, shape, cols)
  local parts = {}
  refuse_infinite(e.constant)
  for i, part in ipairs(e.parts) do
    refuse_infinite(part.scale)
    local simple = type(part.scale) == "number"
    local map = simple and (part.map and operator.compose(M, part.map) or M)
      or operator.compose(M, whole_map(part, e.length))
    parts[i] = changed(part, { map = map, scale = simple and part.scale or 1 })
  end
  return carried(
    new(parts, false, M.rows // (cols or 1), shape, cols),
    e,
    function(c) return operator.apply(M, c) end
  )
end

---A part's rows at the indices.
---@param part Part
---@param indices Array
---@param length integer
---@return Part
local function part_rows(part, indices, length)
  local scale = part.scale
  if type(scale) ~= "number" then scale = scale:take(indices) end
  if part.sites and not part.map then return changed(part, { scale = scale, sites = part.sites:take(indices) }) end
  return changed(
    part,
    { scale = scale, map = part.map and operator.take_rows(part.map, indices) or operator.selection(indices, length) }
  )
end

---@param e Expression
---@param indices Array
---@param shape? string
---@param cols? integer
---@return Expression
local function taken(e, indices, shape, cols)
  local parts = {}
  for i, part in ipairs(e.parts) do
    parts[i] = part_rows(part, indices, e.length)
  end
  return carried(new(parts, false, #indices // (cols or 1), shape, cols), e, function(c) return c:take(indices) end)
end

---A number or an array as an expression without unknowns. Its constant may be the user's own array.
---@param value any
---@return Expression
local function lift(value)
  if is(value) then return value end
  if type(value) == "number" then return new({}, arrays.array { value }, 1, "number") end
  local meta = getmetatable(value)
  if type(meta) == "table" and meta.__hint then check.fail(meta.__hint) end
  local array = arrays.array(value)
  if not arrays.is_matrix(array) then return sided(new({}, array, #array), 1) end
  return sided(new({}, arrays.flat(array), array.rows, array.cols > 1 and "image" or "vector", array.cols), 1)
end

---@param e Expression
---@return string
local function size_of(e) return e.shape == "image" and ("%d by %d"):format(e.rows, e.cols) or tostring(e.length) end

-- By expression of length 1, its last repetition. A function of parameters asks for the same one at every trial.
local repetitions = setmetatable({}, { __mode = "k" })

---@param e Expression of length 1
---@param like Expression
---@return Expression
local function repeated(e, like)
  local last = repetitions[e]
  if last and last.rows == like.rows and last.cols == like.cols and last.shape == like.shape then return last end
  if not e.parts[1] then
    local function spread(c) return arrays.constant(like.length, c[1]) end
    return carried(new({}, false, like.rows, like.shape, like.cols), e, spread)
  end
  last = taken(e, arrays.ones(like.length), like.shape, like.cols)
  repetitions[e] = last
  return last
end

---Two operands in one shape: one of length 1 is repeated.
---@param a Expression
---@param b Expression
---@param verb string
---@return Expression, Expression
local function alike(a, b, verb)
  if a.length == 1 and b.length ~= 1 then return repeated(a, b), b end
  if b.length == 1 and a.length ~= 1 then return a, repeated(b, a) end
  if a.rows ~= b.rows or a.cols ~= b.cols then
    check.fail("cannot %s %s values and %s values", verb, size_of(a), size_of(b))
  end
  return a, b
end

---Joins the parts that act on the same values, so that a sum built in a loop stays short.
---@param parts Part[]
---@param length integer
---@return Part[]
local function merged(parts, length)
  local kept, seen = {}, {}
  for _, part in ipairs(parts) do
    local key = not part.derivative and (part.sites or part.unknown)
    local at = key and seen[key]
    if at then
      local a, b = whole_map(kept[at], length), whole_map(part, length)
      kept[at] = changed(part, { scale = 1, map = operator.join({ { a, 0, 0 }, { b, 0, 0 } }, length, a.cols) })
    else
      kept[#kept + 1] = part
      if key then seen[key] = #kept end
    end
  end
  return kept
end

---@param part Part
---@param factor number|Array
---@param name? string of the column that the factor is
---@return Part
local function scaled(part, factor, name)
  if factor == 1 then return part end
  local changes = { scale = part.scale * factor, map = part.map, differences = part.differences }
  if type(factor) == "number" then
    changes.column = part.column and { name = part.column.name, times = part.column.times * factor }
  elseif part.column then
    changes.column = { times = part.column.times }
  else
    changes.column = { name = name, times = part.scale }
  end
  return changed(part, changes)
end

---@param a number
---@param b number
---@return number the side of a sum
local function common_side(a, b)
  if a == 0 or b == 0 then return a + b end
  return a == b and a or 0 / 0
end

---@param a Expression
---@param b Expression
---@param sign number
---@return table<integer, Array>? those of a + sign b, unless there is just one
local function joined_shares(a, b, sign)
  if not (a.shares or b.shares or a.constant and b.constant and a.side ~= sign * b.side) then return nil end
  local shares = {}
  for side, share in pairs(shares_of(a)) do
    shares[side] = (rawget(a, "pending") or #a.parts > 0) and share or captions.carry(share:copy(), share)
  end
  for side, share in pairs(shares_of(b)) do
    local before = shares[sign * side]
    shares[sign * side] = before and before + sign * share or captions.carry(sign * share, share)
  end
  return shares
end

---a + sign b
---@param a any
---@param b any
---@param sign number
---@return Expression
local function sum(a, b, sign)
  a, b = alike(lift(a), lift(b), sign > 0 and "add" or "subtract")
  local earlier = rawget(a, "pending") or #a.parts >= DEFER_FROM and { parts = a.parts }
  local parts = earlier and {} or table.move(a.parts, 1, #a.parts, 1, {})
  for _, part in ipairs(b.parts) do
    parts[#parts + 1] = scaled(part, sign)
  end
  local constant = b.constant and sign * b.constant
  if a.constant then constant = constant and a.constant + constant or a.constant:copy() end
  if constant and not (a.constant and b.constant) then captions.carry(constant, a.constant or b.constant) end
  local shape = a.shape == "number" and b.shape or a.shape
  if #parts % MERGE_FROM == 0 then parts = merged(parts, a.length) end
  local e = sided(new(parts, constant, a.rows, shape, a.cols), common_side(a.side, sign * b.side))
  e.shares = joined_shares(a, b, sign) or false
  if earlier then
    rawset(e, "pending", { earlier = earlier, parts = parts })
    e.parts = nil
  end
  return e
end

---@param e Expression a long sum
---@return Part[]
local function list_parts(e)
  local lists, parts = {}, {}
  local link = rawget(e, "pending")
  while link do
    lists[#lists + 1] = link.parts
    link = link.earlier
  end
  for i = #lists, 1, -1 do
    table.move(lists[i], 1, #lists[i], #parts + 1, parts)
  end
  rawset(e, "parts", merged(parts, e.length))
  rawset(e, "pending", nil)
  return e.parts
end

---@param e Expression
---@param by any
---@return Expression
local function times(e, by)
  if is(by) then check.fail "a product of unknowns is not affine: multiply an expression only by numbers and arrays" end
  local factor, shape, sign = by, e.shape, 1
  local name = arrays.is_array(by) and captions.of(by).name or nil
  if type(by) ~= "number" then
    e, by = alike(e, lift(by), "multiply")
    factor = by.constant
    shape = e.shape == "number" and by.shape or e.shape
  elseif by < 0 then
    sign = -1
  end
  local parts = {}
  for i, part in ipairs(e.parts) do
    parts[i] = scaled(part, factor, name)
  end
  return carried(new(parts, false, e.rows, shape, e.cols), e, function(c) return c * factor end, sign)
end

---The sign that turns a residual into fitted less observed: -1 for y - f(x). Where the data entered on both sides or
---on neither, the fit is taken to be subtracted only if all of its parts are.
---@param e Expression
---@return number
local function orientation(e)
  if math.abs(e.side) == 1 then return -e.side end
  for _, part in ipairs(e.parts) do
    if (part.column and part.column.times or part.scale) > 0 then return 1 end
  end
  return -1
end

return {
  Expression = Expression,
  carried = carried,
  is = is,
  lift = lift,
  list_parts = list_parts,
  mapped = mapped,
  new = new,
  orientation = orientation,
  part_rows = part_rows,
  refuse_infinite = refuse_infinite,
  shares = shares_of,
  size_of = size_of,
  sum = sum,
  taken = taken,
  times = times,
}
