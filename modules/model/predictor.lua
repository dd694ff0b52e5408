-- The fitted part of a loss as a sum of functions: finds its coordinates, and which of them each function takes.
local Sum = require "model.sum"
local arrays = require "linalg.arrays"
local captions = require "data.captions"
local check = require "base.check"
local codes = require "data.codes"
local expression = require "model.expression"
local operator = require "linalg.operator"

---@alias Coordinate { values: Array, name?: string }

local predictor = {}

-- A column that is taken back out of a product may differ from itself by this share.
local ROUNDING = 4 * arrays.EPSILON

---The loss with the most rows in the main term.
---@param errors Errors
---@return Member
function predictor.main_loss(errors)
  local term = errors.problem.terms[errors.main]
  if term.role ~= "loss" then check.fail "predictor: the problem has no loss" end
  local main = term.members[1]
  for _, member in ipairs(term.members) do
    if member.count > main.count then main = member end
  end
  return main
end

---@param a Coordinate
---@param b Coordinate
---@return boolean
local function same(a, b)
  if a.name and b.name and a.name ~= b.name then return false end
  return #arrays.where(arrays.abs(a.values - b.values) - ROUNDING * arrays.abs(a.values), 0) == 0
end

---The place of a coordinate, which joins the list if it is new.
---@param list Coordinate[]
---@param coordinate Coordinate
---@param taken table<integer, boolean> places that it cannot have
---@return integer
local function place_of(list, coordinate, taken)
  for k, known in ipairs(list) do
    if not taken[k] and same(known, coordinate) then
      known.name = known.name or coordinate.name
      return k
    end
  end
  list[#list + 1] = coordinate
  return #list
end

---What multiplies a variable's entries, if that is the same in every row.
---@param part Part
---@param size integer
---@return Array
local function common_row(part, size)
  local map = part.map or operator.identity(size)
  local probed = operator.apply(map, arrays.sampler():uniform(size))
  if probed:min() ~= probed:max() then
    check.fail "predictor: the rows take different entries of a variable, so a new row has none; use space.linear"
  end
  return operator.apply(map, arrays.marks(arrays.ones(1), map.rows), true)
end

---@param part Part
---@param basis Basis
---@param coordinates Coordinate[]
---@return Summand|table without its place
local function summand_of(part, basis, coordinates)
  local summand = { derivative = part.derivative, scale = part.scale }
  if part.sites and part.map then
    check.fail "predictor: the loss mixes a function's values at several sites, so its rows are no function of one"
  elseif part.sites then
    local names, taken = part.columns and part.columns.names or {}, {}
    summand.columns = arrays.zeros(part.sites.cols)
    for j = 1, part.sites.cols do
      local name = names[j] or captions.of(part.sites, j).name
      local place = place_of(coordinates, { values = part.sites:col(j), name = name }, taken)
      summand.columns[j] = place
      taken[place] = true
    end
  else
    summand.row = common_row(part, basis.size)
  end
  if part.column then
    summand.scale = part.column.times
    local values = part.scale / (summand.scale ~= 0 and summand.scale or 1) --[[@as Array]]
    summand.times = place_of(coordinates, { values = values, name = part.column.name }, {})
  end
  return summand
end

---The known terms of a fit: all of a likelihood's constant, and else what of it is not the data. Those are the arrays
---on the other side from the fit, or the numbers where there are no such arrays.
---@param member Member
---@param e Expression
---@param orientation number
---@param coordinates Coordinate[]
---@return Summand[]
local function offsets_of(member, e, orientation, coordinates)
  local shares, list = expression.shares(e), {}
  if not (member.clause.responses or shares[-orientation]) then return list end
  for _, side in ipairs { 0, 1, -1 } do
    local share = (member.clause.responses or side ~= -orientation) and shares[side]
    local used = share and member.kept and share:take(member.kept) or share
    if used and side == 0 and used:min() == used:max() then
      list[#list + 1] = used[1] ~= 0 and { scale = orientation * used[1] } or nil
    elseif share then
      local sign = side == 0 and 1 or side
      local place = place_of(coordinates, { values = sign * share, name = captions.of(share).name }, {})
      list[#list + 1] = { scale = orientation * sign, times = place }
    end
  end
  return list
end

---@param coordinates Coordinate[]
---@return string[]? unless one has none or two have the same
local function names_of(coordinates)
  local names, seen = {}, {}
  for k, coordinate in ipairs(coordinates) do
    if not coordinate.name or coordinate.name == "" or seen[coordinate.name] then return nil end
    names[k] = coordinate.name
    seen[coordinate.name] = true
  end
  return names
end

---@param coordinates Coordinate[]
---@param kept? Array
---@return Array
local function extents_of(coordinates, kept)
  local columns = {}
  for k, coordinate in ipairs(coordinates) do
    local values = kept and coordinate.values:take(kept) or coordinate.values
    columns[k] = arrays.array { values:min(), values:median(), values:max() }
    if codes.text(values:min()) then columns[k] = arrays.zeros(3) end
  end
  return arrays.beside(columns)
end

---@param member Member
---@param states table<Unknown, State>
---@param pool? Pool
---@return SumBasis, Unknown[] in the order of their coefficients, string[]? names
function predictor.basis(member, states, pool)
  local clause = member.clause
  local e = clause.responses and clause.shown or clause.expression
  local orientation = clause.responses and 1 or expression.orientation(e)
  local unknowns, places, bases, summands, coordinates = {}, {}, {}, {}, {}
  for i, written in ipairs(e.parts) do
    local part = pool and pool:part(written) or written
    local basis = states[part.unknown].basis
    if not places[part.unknown] then
      table.insert(unknowns, part.unknown)
      table.insert(bases, basis)
      places[part.unknown] = #unknowns
    end
    summands[i] = summand_of(part, basis, coordinates)
    summands[i].place = places[part.unknown]
    summands[i].scale = orientation * summands[i].scale
  end
  for _, offset in ipairs(offsets_of(member, e, orientation, coordinates)) do
    table.insert(summands, offset)
  end
  if #coordinates == 0 then check.fail "predictor: the fit is one number for all rows, and no function" end
  return Sum.new(bases, summands, extents_of(coordinates, member.kept)), unknowns, names_of(coordinates)
end

return predictor
